//! Which version of a partition each rule file last judged, and how. `quality-check` writes it, and sensors read it.

use crate::connect::{Database, params};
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
    pub fn record(&self, database: &mut dyn Database, rule_file: &str, passed: bool, run: &RunId) -> Result<()> {
        let sql = "REPLACE INTO dwtasks_verdicts (table_name, business_date, version, rule_file, passed, run_id) VALUES (?, ?, ?, ?, ?, ?)";
        let (table, date) = (self.table.to_string(), self.date.to_string());
        database.run(sql, params![&table, &date, self.version, rule_file, i64::from(passed), run.as_str()]).map(drop)
    }

    /// `None` if this version has been judged, and passed every rule file that judged it.
    pub fn objection(&self, state: &State) -> Result<Option<String>> {
        let sql =
            "SELECT passed, rule_file FROM dwtasks_verdicts WHERE table_name = ? AND business_date = ? AND version = ?";
        let verdicts = state.fetch(sql, params![&self.table.to_string(), &self.date.to_string(), self.version])?;
        Ok(match verdicts.iter().find(|verdict| verdict.text(0) != "1") {
            Some(failed) => {
                Some(format!("has not passed {}; check it by that file again, or load it again", failed.text(1)))
            }
            None => verdicts.is_empty().then(|| "has not passed quality-check".into()),
        })
    }
}
