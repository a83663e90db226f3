//! `compare`: two tables have the same rows.

use std::rc::Rc;

use serde_json::json;

use super::keys::common_type;
use super::{Check, Finding, Measured, Plan, rule_keys};
use crate::error::{At, Result};
use crate::model::ColumnType;
use crate::quality::figure::Bounds;
use crate::quality::matching::{Matching, Stream};
use crate::quality::rules::Source;
use crate::quality::scope::Scope;
use crate::quality::site::Access;
use crate::quality::written::{Names, Pairs, Shortened};

const KEYS_IN_A_MESSAGE: usize = 5;

rule_keys!(
    /// Another table has the same rows, matched by a key. It counts and names those that are only here, only there, or
    /// different. NULL equals NULL, and 9.5 equals 9.50. A percentage in `tolerate` is one of the larger side.
    Compare {
        /// A table's name, or its keys as below. The rule's own `filter` does not apply to it.
        with: Shortened<Source>,
        /// Columns, or a map from each of ours to theirs.
        #[serde(alias = "keys")]
        key: Pairs,
        /// Likewise those to compare. By default, all that both tables have, except partition keys.
        columns: Option<Pairs>,
        /// Columns to leave out of that default.
        except: Option<Names>,
    }
);

/// Unlike a key, text beside a number or a time is read as one, since loads change types.
fn value_type(left: ColumnType, right: ColumnType) -> ColumnType {
    let either = |is_it: fn(ColumnType) -> bool| is_it(left) || is_it(right);
    match common_type(left, right) {
        common if common != ColumnType::String => common,
        _ if either(|side| matches!(side, ColumnType::Float | ColumnType::Double)) => ColumnType::Double,
        _ if either(ColumnType::is_numeric) => ColumnType::Decimal(38, 18),
        _ if either(ColumnType::is_temporal) => ColumnType::Timestamp,
        _ if either(|side| side == ColumnType::Boolean) => ColumnType::Boolean,
        text => text,
    }
}

impl Compare {
    /// Each as ours and theirs, the key first.
    fn pairs(&self, scope: &Scope, other: &Scope) -> Result<Vec<[String; 2]>> {
        let found = |(ours, theirs): (&str, &str)| Ok([scope.find(ours)?.name, other.find(theirs)?.name]);
        let mut pairs =
            self.key.both().chain(self.columns.iter().flat_map(Pairs::both)).map(found).collect::<Result<Vec<_>>>()?;
        let left_out = self.except.iter().flat_map(|names| &names.0).chain(scope.partition.iter().map(|(key, _)| key));
        let mut taken = left_out.map(|name| Ok(scope.find(name)?.name)).collect::<Result<Vec<_>>>()?;
        taken.extend(pairs.iter().map(|[ours, _]| ours.clone()));
        let shared =
            scope.table.columns.iter().filter(|column| self.columns.is_none() && !taken.contains(&column.name));
        pairs.extend(
            shared
                .filter_map(|column| Some([column.name.clone(), other.table.column(&column.name).ok()?.name.clone()])),
        );
        Ok(pairs)
    }
}

/// What a side selects for a column. Values are converted as they arrive, so none is lost to a cast.
fn selected(scope: &Scope, name: &str) -> Result<String> {
    let (column, stored) = scope.column(name)?;
    Ok(match scope.find(name)?.column_type {
        declared if scope.is_text_file() && declared.is_temporal() => {
            format!("coalesce(CAST({} AS string), {column})", scope.column_as(name, ColumnType::Timestamp)?)
        }
        _ if stored.is_text() => scope.dialect().exact_text(&column),
        _ => column,
    })
}

impl Check for Compare {
    fn subject(&self) -> String {
        format!("with {}", self.with.0.written_name())
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let (other, tolerance) = (scope.beside(self.with.0.clone(), true).at("with")?, self.tolerate.for_counting()?);
        let pairs = self.pairs(scope, &other)?;
        let (mut types, mut ours, mut theirs, mut are_alike) = (Vec::new(), Vec::new(), Vec::new(), true);
        for [our_name, their_name] in &pairs {
            let (left, right) = (scope.find(our_name)?.column_type, other.find(their_name)?.column_type);
            are_alike &= left == right;
            types.push(value_type(left, right));
            ours.push(selected(scope, our_name)?);
            theirs.push(selected(&other, their_name)?);
        }
        let sides = [Stream::of_rows(scope, &ours, true)?, Stream::of_rows(&other, &theirs, false)?];
        let is_remote = matches!(scope.site.access, Access::Server(_) | Access::Unopened);
        let streams = if scope.is_beside(&other) && is_remote && are_alike {
            vec![Stream::unequal(&sides, types.len())]
        } else {
            sides.into()
        };
        let keys = self.key.0.len();
        let matching = Rc::new(Matching { streams, names: pairs, types, keys, needs_only_a_match: false });
        let (queries, probes) = (matching.queries(), vec![scope.counts(&["*"])?, other.counts(&["*"])?]);
        let judge = move |measured: Measured| {
            let (outcome, rows) = (matching.run()?, measured.count(0)?.max(measured.count(1)?));
            let (failing, columns) =
                (outcome.only_here + outcome.only_there + outcome.changed, matching.names.len() - keys);
            let masker = scope.masker()?;
            let named: Vec<_> =
                outcome.first.iter().take(KEYS_IN_A_MESSAGE).map(|found| matching.describe(found, &masker)).collect();
            let message = match failing {
                0 => format!("all {rows} rows are the same in {}, in their key and {columns} columns", other.name),
                _ => format!(
                    "{failing} of {rows} rows differ from {}: {} only here, {} only there, {} changed{}; first {}",
                    other.name,
                    outcome.only_here,
                    outcome.only_there,
                    outcome.changed,
                    tolerance.remark(true),
                    named.join(", "),
                ),
            };
            Ok(Finding {
                holds: tolerance.allows(failing, rows),
                message,
                doubt: (rows == 0 && !measured.is_empty).then(|| "neither side has a row".into()),
                figures: json!({
                    "checked": rows, "failing": failing, "only_here": outcome.only_here, "only_there": outcome.only_there,
                    "changed": outcome.changed, "columns": columns,
                }),
                figure: Some(failing.into()),
                allowed: Bounds { min: None, max: Some(tolerance.of(&rows.into()).into()) },
                examples: Some(matching.examples(outcome.first)),
                ..Finding::default()
            })
        };
        Ok(Plan { queries, ..Plan::new(probes, judge)? })
    }
}
