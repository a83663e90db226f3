//! `unique`. Tools disagree on what a duplicate is, so each count is given by name.

use super::keys::Key;
use super::tally::Tally;
use super::{Check, Finding, Plan, rule_keys};
use crate::error::Result;
use crate::quality::probes::{self, Probe};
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

/// How the keys that repeat are counted.
enum Counting {
    /// The figures are the distinct keys and the repeated ones.
    Embedded,
    /// The figures are the surplus rows and the repeated keys.
    Grouped,
    /// The figure is the distinct keys. Only if some repeat are they grouped, by this probe.
    Distinct(Probe),
}

fn on_the_embedded_engine<'a>(key: &Key, scope: &'a Scope<'a>) -> Result<(Probe, Counting, Examples<'a>)> {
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
    Ok((probe, Counting::Embedded, examples))
}

fn on_a_server<'a>(key: &Key, scope: &'a Scope<'a>) -> Result<(Probe, Counting, Examples<'a>)> {
    let rows = format!("{} AND {}", scope.rows()?, key.is_present);
    let repeated = format!("SELECT {}, count(*) AS n {rows} GROUP BY {} HAVING count(*) > 1", key.named(), key.list());
    let grouped = scope.probe(format!("FROM ({repeated}) r"), ["sum(n - 1)".into(), "count(*)".into()]);
    let same = key.each(" AND ", |at| format!("c.k{at} = r.k{at}"));
    let examples = key.rows_joined(scope, move |most| {
        format!("JOIN ({}) r ON {same}", scope.site.first_rows(&repeated, most.map(|rows| rows.div_ceil(2))))
    })?;
    Ok(match &key.values[..] {
        [only] if scope.dialect().counts_distinct_cheaply() => {
            (scope.probe(rows, [format!("count(DISTINCT {only})")]), Counting::Distinct(grouped), examples)
        }
        _ => (grouped, Counting::Grouped, examples),
    })
}

impl Check for Unique {
    fn subject(&self) -> String {
        self.column.to_string()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let key = Key::own(scope, &self.column.0)?;
        let key = if self.nulls_equal { key.with_nulls(scope) } else { key };
        let tolerance = self.tolerate.for_counting()?;
        let (repeats, counting, examples) =
            if scope.site.lake().is_some() { on_the_embedded_engine(&key, scope) } else { on_a_server(&key, scope) }?;
        Plan::new(vec![scope.counts(&["*", &one_if(&key.is_present)])?, repeats], move |measured| {
            let (rows, checked, first) = (measured.count(0)?, measured.count(1)?, measured.count(2)?);
            let (failing, keys) = match counting {
                Counting::Embedded => (checked - first, measured.count(3)?),
                Counting::Grouped => (first, measured.count(3)?),
                Counting::Distinct(_) if first == checked => (0, 0),
                Counting::Distinct(grouped) => {
                    (checked - first, probes::answer(&[&grouped], false).remove(0)?.integer(1)? as u64)
                }
            };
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
