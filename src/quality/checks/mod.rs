//! Each kind of rule, reduced to the figures that it needs, a verdict on them, and its failing rows.

mod aggregate;
mod compare;
mod custom;
mod freshness;
mod history;
mod keys;
mod range;
mod reconcile;
mod references;
mod rows;
mod schema;
mod tally;
mod unique;

use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::baseline::Kept;
use super::figure::{Bounds, Figure};
use super::probes::Probe;
use super::samples::Examples;
use super::scope::Scope;
use super::site::Site;
use super::written::Shortened;
use crate::connect::Row;
use crate::error::Result;
use crate::model::Level;
use crate::project::BusinessDate;

pub trait Check {
    /// What it is about, for its default name.
    fn subject(&self) -> String;

    /// Reads no rows.
    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>>;
}

pub struct Plan<'a> {
    pub probes: Vec<Probe>,
    /// Those that `judge` runs itself, for `--check` to show.
    pub queries: Vec<(Rc<Site>, String)>,
    pub judge: Box<dyn FnOnce(Measured) -> Result<Finding<'a>> + 'a>,
}

impl<'a> Plan<'a> {
    fn new(probes: Vec<Probe>, judge: impl FnOnce(Measured) -> Result<Finding<'a>> + 'a) -> Result<Plan<'a>> {
        Ok(Plan { probes, queries: Vec::new(), judge: Box::new(judge) })
    }
}

pub struct Measured {
    /// Those of its probes, one after another.
    pub figures: Row,
    /// The partition has no rows, and may have none.
    pub is_empty: bool,
}

impl Measured {
    fn count(&self, at: usize) -> Result<u64> {
        // Some drivers give every number a fraction.
        Ok(Figure::found(self.figures.get(at))?.map_or(0.0, |count| count.float()) as u64)
    }
}

#[derive(Default)]
pub struct Finding<'a> {
    pub holds: bool,
    pub message: String,
    /// Something to look into even if the rule holds.
    pub doubt: Option<String>,
    pub figures: serde_json::Value,
    /// What a chart follows from date to date, and what was allowed of it.
    pub figure: Option<Figure>,
    pub allowed: Bounds,
    /// Its figure on earlier dates, where it has had to find that out.
    pub earlier: Vec<(BusinessDate, Figure)>,
    pub kept: Vec<Kept>,
    pub examples: Option<Examples<'a>>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    #[serde(alias = "error", alias = "fail")]
    Block,
    Warn,
}

/// The keys that every rule has, but for `tolerate`.
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    pub name: Option<&'a str>,
    pub filter: Option<&'a str>,
    pub severity: Severity,
    pub level: Option<Level>,
}

/// Declares a rule's keys, with those that all rules have. `#[serde(flatten)]` would let misspelt keys through.
macro_rules! rule_keys {
    ($(#[$about:meta])* $name:ident $(by $main:literal)? { $($keys:tt)* }) => {
        $(#[$about])*
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// What reports, alerts and waivers call it. By default, its kind and subject.
            name: Option<String>,
            /// A condition in SQL. The rule looks only at the rows that meet it.
            filter: Option<String>,
            /// `block` stops the pipeline if the rule is broken, and is the default. `warn` does not.
            #[serde(default)]
            severity: $crate::quality::checks::Severity,
            /// That of the alert if the rule is broken. By default, P1 for `block` and no alert for `warn`.
            level: Option<$crate::model::Level>,
            /// A number or a percentage, which is inclusive. Unless a rule says otherwise, it counts failing rows among
            /// those that were checked.
            #[serde(default)]
            tolerate: $crate::quality::figure::Tolerance,
            $($keys)*
        }

        impl $name {
            pub(super) fn terms(&self) -> $crate::quality::checks::Terms<'_> {
                let (name, filter) = (self.name.as_deref(), self.filter.as_deref());
                $crate::quality::checks::Terms { name, filter, severity: self.severity, level: self.level }
            }
        }

        $(impl $crate::quality::written::HasMainKey for $name {
            const MAIN_KEY: &str = $main;
        })?
    };
}
use rule_keys;

/// Declares each kind of rule under its name.
macro_rules! rules {
    ($($kind:literal => $variant:ident($type:ty) $(.$inner:tt)?,)*) => {
        #[derive(Deserialize, JsonSchema)]
        pub enum Rule {
            $(#[serde(rename = $kind)] $variant($type),)*
        }

        impl Rule {
            pub fn parts(&self) -> (&'static str, Terms<'_>, &dyn Check) {
                match self {
                    $(Rule::$variant(rule) => ($kind, rule$(.$inner)?.terms(), &(*rule)$(.$inner)?),)*
                }
            }
        }
    };
}

rules! {
    "row_count" => RowCount(aggregate::RowCount),
    "not_null" => NotNull(Shortened<rows::NotNull>).0,
    "unique" => Unique(Shortened<unique::Unique>).0,
    "range" => Range(range::Range),
    "accepted_values" => AcceptedValues(rows::AcceptedValues),
    "pattern" => Pattern(rows::Pattern),
    "length" => Length(rows::Length),
    "references" => References(references::References),
    "condition" => Condition(Shortened<rows::Condition>).0,
    "freshness" => Freshness(freshness::Freshness),
    "sql" => Sql(custom::Sql),
    "schema" => Schema(schema::Schema),
    "aggregate" => Aggregate(aggregate::Aggregate),
    "change" => Change(history::Change),
    "anomaly" => Anomaly(Shortened<history::Anomaly>).0,
    "reconcile" => Reconcile(Shortened<reconcile::Reconcile>).0,
    "compare" => Compare(compare::Compare),
}

impl Rule {
    pub fn name(&self) -> String {
        let (kind, terms, check) = self.parts();
        let filter = terms.filter.map(|filter| format!("where {filter}")).unwrap_or_default();
        let name = terms.name.map_or_else(|| format!("{kind} {} {filter}", check.subject()), str::to_owned);
        name.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
