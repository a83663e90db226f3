//! `unique`. Tools disagree on what a duplicate is, so each count is given by name; `tolerate` bounds the surplus.

use super::{Check, Finding, Measures, Tally, rule_keys};
use crate::connect::Row;
use crate::error::Result;
use crate::quality::rules::Tolerance;
use crate::quality::scope::Scope;

rule_keys!(Unique { column: String, tolerate: Option<Tolerance> });

impl From<String> for Unique {
    fn from(column: String) -> Self {
        Unique { name: None, severity: Default::default(), column, tolerate: None }
    }
}

impl Check for Unique {
    fn subject(&self) -> &str {
        &self.column
    }

    fn measures(&self, scope: &Scope) -> Result<Measures> {
        let (column, _) = scope.column(&self.column)?;
        let repeated = format!(
            "SELECT count(*) AS n {} AND {column} IS NOT NULL GROUP BY {column} HAVING count(*) > 1",
            scope.rows()?
        );
        Ok(Measures {
            aggregates: vec![format!("count({column})")],
            query: Some(format!("SELECT sum(n - 1), count(*) FROM ({repeated}) r")),
        })
    }

    fn judge(&self, _scope: &Scope, rows: u64, figures: &Row) -> Result<Finding> {
        let (tally, keys) = (Tally::read(rows, figures)?, figures.integer(2)? as u64);
        let involved = tally.failing + keys;
        let mut finding =
            tally.finding(&format!("are surplus ({keys} keys repeat, in {involved} rows)"), self.tolerate.as_ref());
        finding.figures["repeated_keys"] = keys.into();
        finding.figures["rows_involved"] = involved.into();
        Ok(finding)
    }
}
