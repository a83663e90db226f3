//! A rule file, read and checked as far as it can be without its tables.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::checks::Rule;
use super::written::{HasMainKey, Shortened};
use crate::error::{At, Error, Result};
use crate::lake::loose::ReadOptions;
use crate::project::yaml::{self, Scalar};

/// Partition columns and their values, which may hold variables.
pub type Keys = IndexMap<String, Scalar>;

/// Declares a struct with the keys that say which rows are meant. `#[serde(flatten)]` would let misspelt keys through.
macro_rules! source_keys {
    ($(#[$about:meta])* $name:ident { $($more:tt)* }) => {
        $(#[$about])*
        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// `database.table`, or `schema.table`.
            pub table: Option<String>,
            /// In place of `table`: a file, a folder or a path with `*`, from the project's folder. It may be on
            /// `hdfs://` or `s3://`, and may hold variables.
            pub files: Option<String>,
            /// How to read `files`.
            pub read: Option<ReadOptions>,
            /// The connection that has the table. By default, the warehouse.
            pub connection: Option<String>,
            /// Where the project's own does not fit: `{ column: ds, format: yyyyMMdd }`, or each key with its value, as in
            /// `{ ds: "${dt}", city: hz }`. `{}` is the whole table.
            pub partition: Option<Keys>,
            /// A condition in SQL. Only the rows that meet it are looked at.
            pub filter: Option<String>,
            $($more)*
        }
    };
}

source_keys!(
    /// Rows to compare with.
    #[derive(Clone)]
    Source {}
);

source_keys!(
    /// Rules, and the rows that they are about.
    RuleFile {
        /// Whether a partition with no rows may pass.
        allow_empty: Option<bool>,
        /// Each is checked on every table.
        #[serde(default)]
        #[schemars(with = "Vec<Rule>")]
        rules: Vec<Spanned<Rule>>,
        /// In place of `table`: names, which may hold `*`, or entries with the keys of a whole file. The keys and
        /// rules outside the list hold for all.
        #[serde(default)]
        #[schemars(with = "Vec<Shortened<RuleFile>>")]
        tables: Vec<Spanned<Shortened<RuleFile>>>,
    }
);

impl HasMainKey for Source {
    const MAIN_KEY: &str = "table";
}

impl HasMainKey for RuleFile {
    const MAIN_KEY: &str = "table";
}

impl Source {
    pub fn written_name(&self) -> String {
        self.connection.iter().chain(&self.table).chain(&self.files).cloned().collect::<Vec<_>>().join(":")
    }

    /// As reports, alerts, owners and history know it.
    pub fn name(&self, warehouse: Option<&str>) -> Result<String> {
        match (&self.table, &self.files, &self.connection) {
            (None, None, _) => Err(Error::invalid("`table` is missing").hint("name a `table`, or `files`")),
            (Some(_), Some(_), _) | (None, _, Some(_)) => {
                Err(Error::invalid("`files` goes with neither `table` nor `connection`"))
            }
            (Some(_), ..) if self.read.is_some() => Err(Error::invalid("`read` is for `files`")),
            (None, Some(files), _) => Ok(files.clone()),
            (Some(table), None, connection) => {
                let elsewhere = connection.as_deref().filter(|name| Some(*name) != warehouse);
                let table: crate::model::TableName = table.parse()?;
                Ok(elsewhere.map_or_else(|| table.to_string(), |connection| format!("{connection}:{table}")))
            }
        }
    }
}

/// One table's rules from one file.
#[derive(Clone)]
pub struct Entry {
    pub file: String,
    /// The file, or `file:line`.
    pub place: String,
    pub source: Source,
    pub allow_empty: bool,
    /// Each with its `file:line`.
    pub rules: Vec<(String, Arc<Rule>)>,
}

impl RuleFile {
    fn entry(self, place: String, outer: &Entry) -> Entry {
        let (shared, is_files) = (outer.source.clone(), self.files.is_some());
        let both = |outer: &String, own: &String| format!("({outer}\n) AND ({own}\n)");
        let filter = shared.filter.as_ref().zip(self.filter.as_ref()).map(|(outer, own)| both(outer, own));
        let source = Source {
            table: self.table,
            files: self.files,
            read: self.read.or(shared.read.filter(|_| is_files)),
            connection: self.connection.or(shared.connection.filter(|_| !is_files)),
            partition: self.partition.or(shared.partition),
            filter: filter.or(self.filter).or(shared.filter),
        };
        let own = self
            .rules
            .into_iter()
            .map(|rule| (format!("{}:{}", outer.file, rule.referenced.line()), Arc::new(rule.value)));
        let rules = outer.rules.iter().cloned().chain(own).collect();
        Entry {
            file: outer.file.clone(),
            place,
            source,
            allow_empty: self.allow_empty.unwrap_or(outer.allow_empty),
            rules,
        }
    }
}

/// An entry's table may still be a pattern.
pub fn parse(text: &str, file: &str) -> Result<Vec<Entry>> {
    let mut written: RuleFile = yaml::parse(text, Path::new(file))?;
    let (tables, has_own) = (std::mem::take(&mut written.tables), written.table.is_some() || written.files.is_some());
    let nothing = Entry {
        file: file.into(),
        place: file.into(),
        source: Source::default(),
        allow_empty: false,
        rules: Vec::new(),
    };
    let whole = written.entry(file.into(), &nothing);
    if has_own && !tables.is_empty() {
        return Err(Error::invalid("it has both `tables` and a table of its own").at(file));
    }
    let inner = |table: Spanned<Shortened<RuleFile>>| {
        let place = format!("{file}:{}", table.referenced.line());
        match table.value.0 {
            nested if nested.tables.is_empty() => Ok(nested.entry(place, &whole)),
            _ => Err(Error::invalid("`tables` cannot hold further `tables`")).at(place),
        }
    };
    let entries = if tables.is_empty() { vec![whole] } else { tables.into_iter().map(inner).collect::<Result<_>>()? };
    match entries.iter().find(|entry| entry.rules.is_empty()) {
        Some(idle) => Err(Error::invalid("there are no rules, so nothing would be checked").at(&idle.place)),
        None => Ok(entries),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_file_is_refused_with_its_name_or_keeps_every_rule(
            lines in prop::collection::vec(prop::sample::select(vec![
                "table: t", "tables: [a, b]", "tables:", "- table: c", "rules:", "  rules:", "- not_null: a", "  - unique: [a, b]",
                "- range: { column: a, min: 0 }", "    min: 1", "filter: a > 0", "- {}", "- unique: []", "---",
            ]), 1..7),
        ) {
            let text = lines.join("\n");
            match super::parse(&text, "f.yaml") {
                Err(error) => prop_assert!(error.message.starts_with("f.yaml"), "{}", error),
                Ok(entries) => {
                    let kept: std::collections::BTreeSet<_> = entries.iter().flat_map(|entry| &entry.rules).map(|rule| &rule.0).collect();
                    let written = lines.iter().filter(|line| ["not_null", "unique", "range"].iter().any(|kind| line.contains(kind)));
                    prop_assert_eq!(kept.len(), written.count(), "{}", text);
                }
            }
        }
    }
}
