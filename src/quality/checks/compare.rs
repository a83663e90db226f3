//! `compare`: two tables have the same rows.

use std::rc::Rc;

use serde_json::json;

use super::{Check, Finding, Measured, Plan, rule_keys};
use crate::error::{At, Error, Result};
use crate::lake::loose::View;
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
        /// Likewise those to compare. By default, all that both tables have, except partition keys. One that only one has is a warning.
        columns: Option<Pairs>,
        /// Columns of either table to leave out of that default.
        except: Option<Names>,
    }
);

/// Text beside a number or a time is read as one, since loads change types.
fn value_type(left: ColumnType, right: ColumnType) -> ColumnType {
    let either = |is_it: fn(ColumnType) -> bool| is_it(left) || is_it(right);
    match left.shared_with(right) {
        common if common != ColumnType::String => common,
        _ if either(|side| matches!(side, ColumnType::Float | ColumnType::Double)) => ColumnType::Double,
        _ if either(ColumnType::is_numeric) => ColumnType::Decimal(38, 18),
        _ if either(ColumnType::is_temporal) => ColumnType::Timestamp,
        _ if either(|side| side == ColumnType::Boolean) => ColumnType::Boolean,
        text => text,
    }
}

/// The type that a side's values are read in. A text file's numbers are read exactly, whatever else its column holds.
fn declared(scope: &Scope, name: &str) -> Result<ColumnType> {
    scope
        .find(name)
        .map(|column| column.column_type)
        .map(|found| if scope.is_text_file() && found.is_numeric() { ColumnType::Decimal(38, 18) } else { found })
}

/// Columns as ours and theirs, the key first.
struct Columns {
    pairs: Vec<[String; 2]>,
    /// Those that only one side has, where `columns` does not say which to compare.
    unpaired: Vec<String>,
}

impl Compare {
    fn columns(&self, scope: &Scope, other: &Scope) -> Result<Columns> {
        let found = |(ours, theirs): (&str, &str)| Ok([scope.find(ours)?.name, other.find(theirs)?.name]);
        let mut pairs =
            self.key.both().chain(self.columns.iter().flat_map(Pairs::both)).map(found).collect::<Result<Vec<_>>>()?;
        let except = self.except.iter().flat_map(|names| &names.0);
        except.clone().try_for_each(|name| other.find(name).or_else(|_| scope.find(name)).map(drop))?;
        let keys = [scope, other].into_iter().flat_map(|side| &side.partition).map(|(key, _)| key);
        let taken: Vec<String> =
            except.chain(keys).chain(pairs.iter().flatten()).map(|name| name.to_lowercase()).collect();
        let rest = |side: &Scope| {
            let names = side.table.columns.iter().map(|column| column.name.clone());
            Vec::from_iter(names.filter(|name| self.columns.is_none() && !taken.contains(&name.to_lowercase())))
        };
        let lacked =
            |side, by: &Scope| Vec::from_iter(rest(side).into_iter().filter(|name| by.table.column(name).is_err()));
        let unpaired = [lacked(scope, other), lacked(other, scope)].concat();
        pairs.extend(
            rest(scope)
                .into_iter()
                .filter_map(|name| Some([name.clone(), other.table.column(&name).ok()?.name.clone()])),
        );
        if pairs.len() == self.key.0.len() && !unpaired.is_empty() && !scope.is_assumed {
            return Err(Error::invalid("the two share no column but the key")
                .hint("pair them under `columns`, or name the key there to compare it alone"));
        }
        Ok(Columns { pairs, unpaired })
    }
}

/// What a side selects for a column. Values are converted as they arrive, so none is lost to a cast.
fn selected(scope: &Scope, name: &str, compared: ColumnType) -> Result<String> {
    let (column, stored) = scope.column(name)?;
    Ok(match scope.is_text_file() {
        true if compared.is_temporal() => {
            format!("coalesce(CAST({} AS string), {column})", scope.column_as(name, ColumnType::Timestamp)?)
        }
        true if compared.is_numeric() => scope.view(View::Plain, &scope.find(name)?),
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
        let (Columns { pairs, unpaired }, keys) = (self.columns(scope, &other)?, self.key.0.len());
        let (mut types, mut ours, mut theirs, mut are_alike) = (Vec::new(), Vec::new(), Vec::new(), true);
        for (at, [our_name, their_name]) in pairs.iter().enumerate() {
            let (left, right) = (declared(scope, our_name)?, declared(&other, their_name)?);
            // The key 007 is not the key 7.
            let is_code = at < keys && (scope.column(our_name)?.1.is_text() || other.column(their_name)?.1.is_text());
            let compared = Some(value_type(left, right))
                .filter(|found| !(is_code && found.is_numeric()))
                .unwrap_or(ColumnType::String);
            are_alike &= left == right;
            types.push(compared);
            ours.push(selected(scope, our_name, compared)?);
            theirs.push(selected(&other, their_name, compared)?);
        }
        let sides = [Stream::of_rows(scope, &ours, true)?, Stream::of_rows(&other, &theirs, false)?];
        let is_remote = matches!(scope.site.access, Access::Server(_) | Access::Unopened);
        let streams = if scope.is_beside(&other) && is_remote && are_alike {
            vec![Stream::unequal(&sides, types.len())]
        } else {
            sides.into()
        };
        let matching = Rc::new(Matching { streams, names: pairs, types, keys, needs_only_a_match: false });
        let (queries, probes) = (matching.queries(), vec![scope.counts(&["*"])?, other.counts(&["*"])?]);
        let judge = move |measured: Measured| {
            let (outcome, rows) = (matching.run()?, measured.count(0)?.max(measured.count(1)?));
            let (failing, columns) =
                (outcome.only_here + outcome.only_there + outcome.changed, matching.names.len() - keys);
            let masker = scope.masker();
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
                doubt: (rows == 0 && !measured.is_empty).then(|| "neither side has a row".into()).or((!unpaired
                    .is_empty())
                .then(|| {
                    format!(
                        "only one side has {}; pair them under `columns`, or name them in `except`",
                        unpaired.join(", ")
                    )
                })),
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
