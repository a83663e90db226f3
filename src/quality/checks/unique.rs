//! `unique`. Tools disagree on what a duplicate is, so each count is given by name.

use super::keys::Key;
use super::tally::Tally;
use super::{Check, Finding, Plan, rule_keys};
use crate::error::Result;
use crate::quality::probes::Probe;
use crate::quality::samples::{self, Examples};
use crate::quality::scope::{Scope, one_if};
use crate::quality::written::Names;

rule_keys!(
    /// No key occurs twice. It reports the keys that repeat, the rows involved and the surplus rows, which are what
    /// `tolerate` counts. Text is compared exactly, whatever the column's collation.
    Unique by "column" {
        /// Several make one key.
        #[serde(alias = "columns")]
        column: Names,
        /// Whether NULL counts as a value. By default, a row with a NULL in its key is skipped.
        #[serde(default)]
        nulls_equal: bool,
    }
);

impl Unique {
    /// The figures are the distinct keys and the repeated ones.
    fn on_the_embedded_engine<'a>(key: &Key, scope: &'a Scope<'a>) -> Result<(Probe, Examples<'a>)> {
        let (value, order, rows) = (key.combined(), key.list(), scope.rows()?);
        let probe = scope.fused(&[("count(DISTINCT ", &value), ("dwtasks_repeated(", &value)])?;
        let examples = samples::whole_rows(scope, move |most| {
            let (keys, order) =
                most.map_or(("NULL".into(), String::new()), |most| (most.to_string(), format!(" ORDER BY {order}")));
            let columns = samples::shown_columns(scope).join(", ");
            Ok(format!(
                "SELECT {columns} {rows} AND dwtasks_among_repeats({value}, (SELECT {value} {rows}), {keys}){order}"
            ))
        });
        Ok((probe, examples))
    }

    fn on_a_server<'a>(key: &Key, scope: &'a Scope<'a>) -> Result<(Probe, Examples<'a>)> {
        let groups = format!(
            "SELECT {}, count(*) AS n {} AND {} GROUP BY {}",
            key.named(),
            scope.rows()?,
            key.is_present,
            key.list()
        );
        let repeated = format!("{groups} HAVING count(*) > 1");
        let probe = scope.probe(format!("FROM ({repeated}) r"), ["sum(n - 1)".into(), "count(*)".into()]);
        let same = key.each(" AND ", |at| format!("c.k{at} = r.k{at}"));
        let examples = key.rows_joined(scope, move |most| {
            format!("JOIN ({}) r ON {same}", scope.site.first_rows(&repeated, most.map(|rows| rows.div_ceil(2))))
        })?;
        Ok((probe, examples))
    }
}

impl Check for Unique {
    fn subject(&self) -> String {
        self.column.to_string()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let key = Key::own(scope, &self.column.0)?;
        let key = if self.nulls_equal { key.with_nulls(scope) } else { key };
        let (tolerance, is_embedded) = (self.tolerate.for_counting()?, scope.site.lake().is_some());
        let (repeats, examples) =
            if is_embedded { Self::on_the_embedded_engine(&key, scope) } else { Self::on_a_server(&key, scope) }?;
        Plan::new(vec![scope.counts(&["*", &one_if(&key.is_present)])?, repeats], move |measured| {
            let (rows, checked, keys) = (measured.count(0)?, measured.count(1)?, measured.count(3)?);
            let failing = if is_embedded { checked - measured.count(2)? } else { measured.count(2)? };
            let detail =
                if keys > 0 { format!(" ({keys} keys repeat, in {} rows)", failing + keys) } else { String::new() };
            let mut finding =
                Tally { rows, checked, failing }.finding(&format!("are surplus{detail}"), tolerance, &measured);
            finding.figures["repeated_keys"] = keys.into();
            finding.figures["rows_involved"] = (failing + keys).into();
            Ok(Finding { examples: Some(examples), ..finding })
        })
    }
}
