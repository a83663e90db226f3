//! The rules that a profile suggests: loose enough for another good day, and tight enough for the usual breaks.

use std::collections::HashSet;

use super::profile::{ColumnProfile, Profile};
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::quality::scope::Scope;
use crate::value::calendar;

/// Each with what it is, the narrowest first.
const SHAPES: [(&str, &str); 7] = [
    ("mobile numbers", "^1[3-9][0-9]{9}$"),
    ("ID card numbers", "^[1-9][0-9]{16}[0-9Xx]$"),
    ("email addresses", r"^[^@\s]+@[^@\s]+\.[^@\s]+$"),
    ("UUIDs", "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
    ("times", "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}.*)?$"),
    ("digits", "^[0-9]+$"),
    ("numbers", r"^-?[0-9]+(\.[0-9]+)?$"),
];

pub struct Proposal {
    pub reason: String,
    /// The first that the data passes is taken.
    pub choices: Vec<String>,
    /// Whether it is written as a comment if none does.
    pub is_for_later: bool,
}

fn propose(reason: impl Into<String>, choices: impl IntoIterator<Item = String>) -> Proposal {
    Proposal { reason: reason.into(), choices: choices.into_iter().collect(), is_for_later: false }
}

/// As a YAML scalar that is read back as this text. JSON's strings are YAML's too.
pub fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|letter| letter.is_alphanumeric() || "_./".contains(letter));
    let is_word = ["null", "true", "false", "nan", "inf", "infinity"].contains(&text.to_lowercase().as_str());
    if is_plain && !is_word { text.to_owned() } else { serde_json::json!(text).to_string() }
}

/// The next of 1, 2, 5, 10, 20, ….
fn round_up(value: f64) -> f64 {
    let unit = 10f64.powf(value.max(1.0).log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|step| step * unit).find(|round| *round >= value).unwrap_or(10.0 * unit)
}

impl ColumnProfile {
    fn name(&self) -> String {
        quoted(&self.column.name)
    }

    fn is_named_as_a_key(&self) -> bool {
        let name = self.column.name.to_lowercase();
        ["id", "no", "key", "uuid", "sn"].contains(&name.rsplit('_').next().unwrap_or_default())
            || name.ends_with("编号")
    }

    fn may_be_unique(&self) -> bool {
        let column_type = self.column.column_type;
        (column_type.is_integer() || column_type.is_text())
            && self.nulls == 0
            && HashSet::<&String>::from_iter(&self.sample).len() == self.sample.len()
    }

    fn is_time(&self) -> bool {
        self.column.column_type.is_temporal()
            || !self.sample.is_empty() && self.sample.iter().all(|value| calendar::parse(value.as_bytes()).is_some())
    }

    fn presence(&self, rows: u64) -> Option<Proposal> {
        let (name, percent) = (self.name(), 100.0 * self.nulls as f64 / rows as f64);
        if self.nulls == 0 {
            let with_blanks =
                self.column.column_type.is_text().then(|| format!("not_null: {{ column: {name}, blanks: true }}"));
            return Some(propose(
                "These are never missing.",
                with_blanks.into_iter().chain([format!("not_null: {name}")]),
            ));
        }
        let tolerated = (2.0 * percent + 1.0).min(percent.midpoint(100.0)).ceil();
        let rule = format!("not_null: {{ column: {name}, tolerate: {tolerated}% }}");
        (tolerated < 100.0).then(|| {
            propose("These are sometimes missing. Far more would mean that a field or a join has broken.", [rule])
        })
    }

    fn values(&self) -> Option<Proposal> {
        let (name, column_type) = (self.name(), self.column.column_type);
        if let Some(codes) = self.codes.as_ref().filter(|_| !self.is_named_as_a_key() && !self.is_time()) {
            let name_says_code = ["status", "state", "type", "flag", "level", "kind", "code", "is_"]
                .iter()
                .any(|word| self.column.name.to_lowercase().contains(word));
            if column_type.is_text() || name_says_code {
                let values: Vec<_> =
                    codes.iter().map(|code| if column_type.is_text() { quoted(code) } else { code.clone() }).collect();
                let rule = format!("accepted_values: {{ column: {name}, values: [{}] }}", values.join(", "));
                return Some(propose("These hold a few codes. Add any that the day did not have.", [rule]));
            }
        }
        let (least, most) = self.extremes.as_ref().map(|(least, most)| (least.float(), most.float()))?;
        if column_type.is_numeric() {
            let min = if least < 0.0 { -round_up(-4.0 * least) } else { 0.0 };
            let rule = format!("range: {{ column: {name}, min: {min}, max: {} }}", round_up(4.0 * most.max(0.0)));
            let reason = "There is room for larger values, and none for a change of sign or of unit.";
            return (!self.is_named_as_a_key() && !self.is_personal).then(|| propose(reason, [rule]));
        }
        let fits = |(_, shape): &&(&str, &str)| {
            let shape = regex::Regex::new(shape).expect("a valid pattern");
            !self.sample.is_empty()
                && 100 * self.sample.iter().filter(|value| shape.is_match(value)).count() >= 95 * self.sample.len()
        };
        let (min, max) = if least == most && self.sample.len() >= 30 {
            (least, most)
        } else {
            (least.min(1.0), round_up(2.0 * most).max(20.0))
        };
        let length = format!("length: {{ column: {name}, min: {min}, max: {max} }}");
        Some(match SHAPES.iter().find(fits).filter(|_| column_type.is_text()) {
            Some((what, shape)) => {
                let rule = |more| format!("pattern: {{ column: {name}, regex: '{shape}'{more} }}");
                propose(
                    format!("These are {what}."),
                    ["", ", tolerate: 1%", ", tolerate: 5%", ", tolerate: 10%"].map(rule),
                )
            }
            None if column_type.is_text() => {
                propose("A value of another length would be from a shifted or cut column.", [length])
            }
            None => return None,
        })
    }

    /// `user_id` may refer to the `id` of a table in the same database whose name has the word `user`.
    fn parent(&self, scope: &Scope, tables: &[crate::model::TableName]) -> Option<Proposal> {
        let (own, name) = (&scope.table.name, self.column.name.to_lowercase());
        let stem = name.strip_suffix("_id")?;
        let is_named =
            |table: &str| ["", "s"].iter().any(|plural| format!("_{table}_").contains(&format!("_{stem}{plural}_")));
        let mut parents: Vec<_> = tables
            .iter()
            .filter(|table| table.database == own.database && *table != own && is_named(&table.table))
            .collect();
        parents.sort_by_key(|table| (!table.table.ends_with("_info"), table.table.len()));
        let rule = |table| {
            ["id", &name]
                .map(|key| format!("references: {{ column: {}, table: {table}, key: {} }}", self.name(), quoted(key)))
        };
        Some(propose("Every value has a row in the other table.", parents.into_iter().take(2).flat_map(rule)))
    }
}

pub fn of(scope: &Scope, Profile { rows, columns }: &Profile) -> Result<Vec<Proposal>> {
    let listed = |ColumnProfile { column, .. }: &ColumnProfile| match scope.is_text_file() {
        true => quoted(&column.name),
        false => format!("{}: {}", quoted(&column.name), quoted(&scope.table.spelt_type(column))),
    };
    let (open, close) = if scope.is_text_file() { ('[', ']') } else { ('{', '}') };
    let listed: String = columns.iter().map(|column| format!("\n        {},", listed(column))).collect();
    let keys = columns
        .iter()
        .enumerate()
        .filter(|(at, column)| column.may_be_unique() && (*at == 0 || column.is_named_as_a_key()));
    let times = columns.iter().filter(|column| column.is_time() && !column.is_personal);
    let fresh = |within| {
        times.clone().map(move |column| format!("freshness: {{ column: {}, within: {within} }}", column.name()))
    };
    let count = format!("row_count: {{ min: {}, max: {} }}", rows / 2 + 1, 2 * rows - 1);
    let mut proposals = vec![
        propose(
            "A column that goes, or changes its type, breaks what reads it.",
            [format!("schema:\n      columns: {open}{listed}\n      {close}")],
        ),
        propose(
            format!("It had {rows} rows. Half a load fails, and so does a double one. Raise the bounds as it grows."),
            [count],
        ),
        Proposal {
            is_for_later: true,
            ..propose(
                "This follows the trend and the weekly cycle, once there are seven earlier dates.",
                ["anomaly: { severity: warn }".into()],
            )
        },
        propose(
            "The key. A repeated load or a join that multiplies rows shows here.",
            keys.take(3).map(|(_, key)| format!("unique: {}", key.name())),
        ),
        propose("A source that has stopped shows as a day that ends early.", ["3h", "1d"].into_iter().flat_map(fresh)),
    ];
    let tables = match scope.site.table_names() {
        Err(Error { is_unsupported: true, .. }) => Vec::new(),
        other => other?,
    };
    let mut of_columns: Vec<_> = columns
        .iter()
        .filter(|column| column.column.column_type != ColumnType::Binary)
        .flat_map(|column| [column.presence(*rows), column.values(), column.parent(scope, &tables)])
        .flatten()
        .collect();
    let order: indexmap::IndexSet<String> = of_columns.iter().map(|proposal| proposal.reason.clone()).collect();
    of_columns.sort_by_key(|proposal| order.get_index_of(&proposal.reason));
    proposals.extend(of_columns);
    Ok(proposals)
}
