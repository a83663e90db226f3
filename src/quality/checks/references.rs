//! `references`: every key has a row in another table.

use serde::Deserialize;

use super::{Check, Finding, Measures, Tally, rule_keys};
use crate::connect::Row;
use crate::error::{Error, Result};
use crate::model::{ColumnType, TableName};
use crate::quality::rules::Tolerance;
use crate::quality::scope::Scope;

rule_keys!(References {
    column: String,
    table: Option<TableName>,
    files: Option<serde::de::IgnoredAny>,
    key: Option<String>,
    #[serde(default)]
    partition: Partitions,
    tolerate: Option<Tolerance>,
});

/// Where in the parent to look.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Partitions {
    /// A parent that is loaded by increments has a row only in the partitions of the days when it changed.
    #[default]
    ToDate,
    Same,
    All,
}

impl Check for References {
    fn subject(&self) -> &str {
        &self.column
    }

    fn measures(&self, scope: &Scope) -> Result<Measures> {
        let parent = match (&self.table, self.files) {
            (Some(table), None) => scope.catalog.describe(table)?,
            (_, Some(_)) => return Err(Error::unsupported("a reference to `files`")),
            (None, None) => return Err(Error::invalid("`table` is missing")),
        };
        let (column, column_type) = scope.column(&self.column)?;
        let key = parent.column(self.key.as_ref().unwrap_or(&self.column))?;
        let of_date = || parent.partition_for(scope.project, scope.date);
        let parent_rows = match self.partition {
            Partitions::ToDate => parent.rows(scope.dialect, &of_date()?.into_iter().take(1).collect(), "<=")?,
            Partitions::Same => parent.rows(scope.dialect, &of_date()?, "=")?,
            Partitions::All => parent.rows(scope.dialect, &Vec::new(), "")?,
        };
        // Hive compares text with a number as doubles, in which long ids collide.
        let as_text = column_type.is_text() != key.column_type.is_text();
        let comparable =
            |name: &str| if as_text { scope.dialect.cast(name, ColumnType::String) } else { name.to_owned() };
        let parents =
            format!("SELECT DISTINCT {} AS k {parent_rows}", comparable(&scope.dialect.quote_name(&key.name)));
        let children = format!("SELECT {} AS k {} AND {column} IS NOT NULL", comparable(&column), scope.rows()?);
        let query =
            format!("SELECT count(*), count(*) - count(p.k) FROM ({parents}) p RIGHT JOIN ({children}) c ON p.k = c.k");
        Ok(Measures { aggregates: Vec::new(), query: Some(query) })
    }

    fn judge(&self, _scope: &Scope, rows: u64, figures: &Row) -> Result<Finding> {
        let parent = self.table.as_ref().map(TableName::to_string).unwrap_or_default();
        Ok(Tally::read(rows, figures)?.finding(&format!("have no match in {parent}"), self.tolerate.as_ref()))
    }
}
