//! Each kind of rule, reduced to measures, a failing-row predicate and a verdict.

mod freshness;
mod references;
mod row_count;
mod rows;
mod unique;

use serde::Deserialize;

use super::rules::{Severity, Tolerance};
use super::scope::Scope;
use crate::connect::Row;
use crate::error::Result;
use crate::project::yaml::Short;

pub trait Check {
    /// What it is about, for its default name.
    fn subject(&self) -> &str;

    fn measures(&self, scope: &Scope) -> Result<Measures>;

    /// `figures` holds the aggregates' values, then the query's row.
    fn judge(&self, scope: &Scope, rows: u64, figures: &Row) -> Result<Finding>;
}

#[derive(Default)]
pub struct Measures {
    /// Those of a file's rules are computed in one scan.
    pub aggregates: Vec<String>,
    /// For what one scan cannot give. It has one row.
    pub query: Option<String>,
}

#[derive(Default)]
pub struct Finding {
    pub holds: bool,
    pub message: String,
    /// Something to look into even though the rule holds.
    pub doubt: Option<String>,
    pub figures: serde_json::Value,
}

/// Declares a rule's keys, with those that all rules have. `#[serde(flatten)]` would let misspelt keys through.
macro_rules! rule_keys {
    ($name:ident { $($(#[$meta:meta])* $key:ident: $type:ty),* $(,)? }) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            pub name: Option<String>,
            #[serde(default)]
            pub severity: $crate::quality::rules::Severity,
            $($(#[$meta])* $key: $type,)*
        }
    };
}
use rule_keys;

/// A rule that may be written as its one required value, such as `not_null: id`.
#[derive(Deserialize)]
#[serde(from = "Short<T>", bound = "T: Deserialize<'de> + From<String>")]
pub struct Shortened<T>(T);

impl<T: From<String>> From<Short<T>> for Shortened<T> {
    fn from(written: Short<T>) -> Self {
        Shortened(match written {
            Short::Scalar(value) => value.into(),
            Short::Long(rule) => rule,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    RowCount(row_count::RowCount),
    NotNull(Shortened<rows::NotNull>),
    Unique(Shortened<unique::Unique>),
    Range(rows::Range),
    AcceptedValues(rows::AcceptedValues),
    Pattern(rows::Pattern),
    References(references::References),
    Condition(Shortened<rows::Condition>),
    Freshness(freshness::Freshness),
}

impl Rule {
    /// Its name, its severity and its check.
    pub fn parts(&self) -> (String, Severity, &dyn Check) {
        let (kind, name, severity, check): (_, _, _, &dyn Check) = match self {
            Rule::RowCount(rule) => ("row_count", &rule.name, rule.severity, rule),
            Rule::NotNull(Shortened(rule)) => ("not_null", &rule.name, rule.severity, rule),
            Rule::Unique(Shortened(rule)) => ("unique", &rule.name, rule.severity, rule),
            Rule::Range(rule) => ("range", &rule.name, rule.severity, rule),
            Rule::AcceptedValues(rule) => ("accepted_values", &rule.name, rule.severity, rule),
            Rule::Pattern(rule) => ("pattern", &rule.name, rule.severity, rule),
            Rule::References(rule) => ("references", &rule.name, rule.severity, rule),
            Rule::Condition(Shortened(rule)) => ("condition", &rule.name, rule.severity, rule),
            Rule::Freshness(rule) => ("freshness", &rule.name, rule.severity, rule),
        };
        (name.clone().unwrap_or_else(|| format!("{kind} {}", check.subject()).trim_end().to_owned()), severity, check)
    }
}

fn count_where(condition: &str) -> String {
    format!("count(CASE WHEN {condition} THEN 1 END)")
}

/// The verdict of a rule that counts failing rows among those it could check.
#[derive(Clone, Copy)]
struct Tally {
    rows: u64,
    checked: u64,
    failing: u64,
}

impl Tally {
    /// From the measures `checked, failing`.
    fn read(rows: u64, figures: &Row) -> Result<Tally> {
        Ok(Tally { rows, checked: figures.integer(0)? as u64, failing: figures.integer(1)? as u64 })
    }

    fn finding(&self, complaint: &str, tolerance: Option<&Tolerance>) -> Finding {
        let (Tally { rows, checked, failing }, skipped) = (*self, self.rows - self.checked);
        let tolerated = tolerance.map(|tolerance| format!("; {} tolerated", tolerance.written)).unwrap_or_default();
        let nulls = if skipped > 0 { format!("; {skipped} skipped as NULL") } else { String::new() };
        Finding {
            holds: tolerance.map_or(failing == 0, |tolerance| tolerance.allows(failing, checked)),
            message: format!("{failing} of {checked} rows {complaint}{tolerated}{nulls}"),
            doubt: (checked == 0 && rows > 0).then(|| "it checked no row, since all are NULL".into()),
            figures: serde_json::json!({ "checked": checked, "failing": failing, "skipped": skipped }),
        }
    }
}
