//! `schema`: a table's columns and their types, as listed and as they last were.

use indexmap::IndexMap;

use super::{Check, Finding, Plan, rule_keys};
use crate::connect::dialects::listed_type;
use crate::error::{Error, Result};
use crate::os::digest;
use crate::quality::baseline::{self, Kept};
use crate::quality::figure::Bounds;
use crate::quality::scope::Scope;
use crate::quality::written::Pairs;

rule_keys!(
    /// The table has these columns, or still has those that it had. `tolerate` counts differences. It has no use for a
    /// `filter`.
    Schema {
        /// Names, or each name with its type, in Hive's spelling or the engine's. `string` is any text, and a size counts
        /// only where one is given. Put `decimal(16,2)` in quotes.
        columns: Option<Pairs>,
        /// Whether a column that has gone or changed its type since the last run that passed breaks the rule. A new one is
        /// a warning. The default is true without `columns`.
        drift: Option<bool>,
        /// Whether a column that is not listed, or is new, breaks the rule too.
        #[serde(default)]
        exact: bool,
    }
);

/// Each of Hive's names, after the others that engines have for it.
const SYNONYMS: [(&[&str], &str); 9] = [
    (&["varchar", "char", "character", "text", "tinytext", "mediumtext", "longtext", "nvarchar"], "string"),
    (&["integer", "int4", "mediumint"], "int"),
    (&["int8"], "bigint"),
    (&["numeric", "number", "decimalv3", "decimal32", "decimal64", "decimal128"], "decimal"),
    (&["real"], "float"),
    (&["bool"], "boolean"),
    (&["datev2"], "date"),
    (&["datetime", "datetimev2", "timestamptz", "timestamp_ntz", "timestamp_ltz", "timestamp_tz"], "timestamp"),
    (&["varbinary", "bytea", "blob", "mediumblob", "longblob"], "binary"),
];

fn is_of_type(found: &str, expected: &str) -> bool {
    let [found, expected] = [found, expected].map(str::to_lowercase);
    let parts = |spelt: &'_ str| {
        let name = spelt.split(['(', ' ']).next().unwrap_or_default();
        let name = SYNONYMS.iter().find(|(others, _)| others.contains(&name)).map_or(name, |(_, hives)| hives);
        let sizes: Vec<u32> = spelt.split(['(', ',', ')']).filter_map(|size| size.trim().parse().ok()).collect();
        (name.to_owned(), sizes)
    };
    let ((name, sizes), (wanted, wanted_sizes)) = (parts(&found), parts(&expected));
    match wanted.as_str() {
        _ if [&found, &expected].iter().any(|spelt| spelt.contains(['<', '['])) => {
            found.replace(' ', "") == expected.replace(' ', "")
        }
        // MySQL has no other boolean, and Snowflake no other integer.
        "boolean" if found == "tinyint(1)" => true,
        "tinyint" | "smallint" | "int" | "bigint" => name == wanted || found == "number(38,0)",
        _ => name == wanted && sizes.starts_with(&wanted_sizes),
    }
}

/// A text file's type is only what its values suggest.
fn may_be_of_type(found: &str, expected: &str) -> bool {
    let (found, expected) = (listed_type(found), listed_type(expected));
    expected.is_text()
        || found.shared_with(expected) == expected
        || found.is_numeric() && expected.is_numeric() && !expected.is_integer()
}

/// By lower-case name. A type is empty where any will do.
type Columns = IndexMap<String, String>;

/// Those that break the rule whatever `exact` says, and the names that `expected` lacks.
fn differences(
    found: &Columns,
    expected: &Columns,
    fits: fn(&str, &str) -> bool,
    was: &str,
) -> (Vec<String>, Vec<String>) {
    let difference = |(name, wanted): (&String, &String)| match found.get(name) {
        None => Some(format!("`{name}` is missing")),
        Some(now) => {
            (!wanted.is_empty() && !fits(now, wanted)).then(|| format!("`{name}` is {now}, and {was} {wanted}"))
        }
    };
    (
        expected.iter().filter_map(difference).collect(),
        found.keys().filter(|name| !expected.contains_key(*name)).cloned().collect(),
    )
}

impl Check for Schema {
    fn subject(&self) -> String {
        String::new()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let (watches_drift, tolerance) = (self.drift.unwrap_or(self.columns.is_none()), self.tolerate.for_counting()?);
        if self.filter.is_some() {
            return Err(Error::invalid("its `filter` would have no effect, since it reads no rows"));
        } else if !watches_drift && self.columns.is_none() {
            return Err(Error::invalid("it needs `columns` or `drift`"));
        }
        Plan::new(Vec::new(), move |_| {
            let table = &scope.table;
            let found: Columns =
                table.all_columns().map(|column| (column.name.to_lowercase(), table.spelt_type(column))).collect();
            let (mut broken, mut finding) = (indexmap::IndexSet::new(), Finding::default());
            broken.extend(
                scope.files.iter().flat_map(|files| files.lacking.values().chain(files.retyped.values())).cloned(),
            );
            if let Some(Pairs(listed)) = &self.columns {
                let listed = listed
                    .iter()
                    .map(|(name, spelt)| (name.to_lowercase(), spelt.clone().unwrap_or_default()))
                    .collect();
                let (wrong, others) = differences(
                    &found,
                    &listed,
                    if scope.is_text_file() { may_be_of_type } else { is_of_type },
                    "must be",
                );
                let others = others
                    .iter()
                    .filter(|name| self.exact && !table.partition_columns().iter().any(|key| key.name == **name));
                broken.extend(wrong.into_iter().chain(others.map(|name| format!("`{name}` is not listed"))));
            }
            if watches_drift {
                // A table has one set of columns for all its dates. Each date's files have their own.
                let (key, date) = (
                    digest(["columns", &scope.name]),
                    (scope.files.is_some() && scope.name.contains("${")).then_some(scope.date),
                );
                if let Some(earlier) = baseline::last_kept(&scope.gate.context.state, &key, date)? {
                    let (wrong, new) =
                        differences(&found, &serde_json::from_str(&earlier)?, |now, before| now == before, "was");
                    let new: Vec<_> = new.iter().map(|name| format!("`{name}` is new")).collect();
                    finding.doubt = (!self.exact && !new.is_empty()).then(|| new.join(", "));
                    broken.extend(wrong.into_iter().chain(new.into_iter().filter(|_| self.exact)));
                }
                // The types of a text file's columns are only what its first rows suggest.
                let kept: Columns = found
                    .iter()
                    .map(|(name, spelt)| {
                        (name.clone(), if scope.is_text_file() { String::new() } else { spelt.clone() })
                    })
                    .collect();
                finding.kept.push(Kept {
                    key,
                    date,
                    needs_a_pass: true,
                    figure: serde_json::to_string(&kept)?,
                    version: String::new(),
                });
            }
            let (broken, columns) = (Vec::from_iter(broken), found.len() as u64);
            let message = if broken.is_empty() {
                format!("{columns} columns, as expected")
            } else {
                broken.join("; ") + &tolerance.remark(false)
            };
            Ok(Finding {
                holds: tolerance.allows(broken.len() as u64, columns),
                message,
                figures: serde_json::json!({ "columns": columns, "differences": broken }),
                figure: Some((broken.len() as u64).into()),
                allowed: Bounds { min: None, max: Some(tolerance.of(&columns.into()).into()) },
                ..finding
            })
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_type_is_known_in_any_engines_spelling() {
        let same = [
            ("character varying(20)", "string"),
            ("varchar(20)", "VARCHAR(20)"),
            ("bigint(20) unsigned", "bigint"),
            ("integer", "int"),
            ("numeric(16,2)", "decimal(16, 2)"),
            ("decimal(16,2)", "decimal"),
            ("timestamp without time zone", "datetime"),
            ("double precision", "double"),
            ("tinyint(1)", "boolean"),
            ("NUMBER(38,0)", "bigint"),
            ("array<int>", "array<int>"),
        ];
        let different = [
            ("int", "bigint"),
            ("decimal(16,2)", "decimal(16,4)"),
            ("string", "varchar(20)"),
            ("integer[]", "int"),
            ("date", "timestamp"),
        ];
        assert_eq!(same.iter().find(|(found, expected)| !super::is_of_type(found, expected)), None);
        assert_eq!(different.iter().find(|(found, expected)| super::is_of_type(found, expected)), None);
    }
}
