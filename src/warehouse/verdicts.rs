//! Which version of a partition each rule file last judged, and how. `quality-check` writes it, and sensors read it.

use crate::connect::params;
use crate::error::Result;
use crate::model::{RunId, TableName};
use crate::project::BusinessDate;
use crate::state::State;

pub struct Judged<'a> {
    pub table: &'a TableName,
    pub date: BusinessDate,
    pub version: &'a str,
}

impl Judged<'_> {
    pub fn record(&self, state: &State, rule_file: &str, passed: bool, run: &RunId) -> Result<()> {
        let sql = "REPLACE INTO dwtasks_verdicts (table_name, business_date, version, rule_file, passed, run_id) VALUES (?, ?, ?, ?, ?, ?)";
        let (table, date, rule_file) = (self.table.to_string(), self.date.to_string(), crate::os::digest([rule_file]));
        state.run(sql, params![&table, &date, self.version, &rule_file, i64::from(passed), run.as_str()]).map(drop)
    }

    /// Whether this version has been judged, and passed every rule file that judged it.
    pub fn has_passed(&self, state: &State) -> Result<bool> {
        let sql = "SELECT passed FROM dwtasks_verdicts WHERE table_name = ? AND business_date = ? AND version = ?";
        let verdicts = state.fetch(sql, params![&self.table.to_string(), &self.date.to_string(), self.version])?;
        Ok(!verdicts.is_empty() && verdicts.iter().all(|verdict| verdict.text(0) == "1"))
    }
}
