//! `references`: every key has a row in another table.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::Key;
use super::tally::{RowTest, Tally};
use super::{Check, Finding, Measured, Plan, rule_keys};
use crate::error::{Error, Result};
use crate::lake::loose::ReadOptions;
use crate::model::ColumnType;
use crate::quality::matching::{Matching, Stream};
use crate::quality::rules::{Keys, Source};
use crate::quality::samples::Examples;
use crate::quality::scope::{Scope, one_if};
use crate::quality::written::Names;

rule_keys!(
    /// Every key has a row in a parent. A row with a NULL in its key is skipped.
    References {
        /// Several make one key.
        #[serde(alias = "columns")]
        column: Names,
        /// The parent.
        table: Option<String>,
        /// In place of `table`.
        files: Option<String>,
        /// How to read `files`.
        read: Option<ReadOptions>,
        /// The parent's. By default, that of the table being checked.
        connection: Option<String>,
        /// The parent's columns. By default, those of the same names.
        #[serde(alias = "keys")]
        key: Option<Names>,
        /// Where in the parent to look. `to_date`, the default, is the date's partition and all before it, since a parent
        /// that is loaded by increments has a row only on the days when it changed. `latest` is the last of those.
        #[serde(default)]
        partition: Partitions,
        /// The parent's own `partition:`, where neither the project's nor this file's fits it.
        parent_partition: Option<Keys>,
        /// A condition that the parent's rows must meet.
        parent_filter: Option<String>,
    }
);

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Partitions {
    #[default]
    ToDate,
    Same,
    Latest,
    All,
}

impl References {
    /// With `FROM … WHERE …` for its rows.
    fn parent<'a>(&self, scope: &Scope<'a>) -> Result<(Scope<'a>, String)> {
        let source = Source {
            table: self.table.clone(),
            files: self.files.clone(),
            read: self.read.clone(),
            connection: self
                .connection
                .clone()
                .or_else(|| scope.source.connection.clone().filter(|_| self.files.is_none())),
            partition: self.parent_partition.clone(),
            filter: self.parent_filter.clone(),
        };
        let parent = scope.beside(source, self.partition != Partitions::All)?;
        // Keys that the parent has only taken over from the child, such as a city, narrow nothing but `same`.
        let dated = parent.date_keys()?;
        let fixed =
            parent.partition.iter().filter(|key| !dated.contains(key) && self.parent_partition.is_some()).cloned();
        let of = |partition| Scope { partition, ..parent.clone() }.rows();
        let rows = match self.partition {
            Partitions::Same | Partitions::All => parent.rows()?,
            Partitions::Latest => of(fixed.chain(parent.latest()?).collect())?,
            Partitions::ToDate => format!("{} AND {}", of(fixed.collect())?, parent.to_date()?),
        };
        Ok((parent, rows))
    }
}

impl Check for References {
    fn subject(&self) -> String {
        self.column.to_string()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let ((parent, parent_rows), tolerance) = (self.parent(scope)?, self.tolerate.for_counting()?);
        let (ours, theirs) = (&self.column.0, &self.key.as_ref().unwrap_or(&self.column).0);
        if ours.len() != theirs.len() {
            return Err(Error::invalid("`column` and `key` name different numbers of columns"));
        }
        let types = ours
            .iter()
            .zip(theirs)
            .map(|(ours, theirs)| Ok(scope.column(ours)?.1.shared_with(parent.column(theirs)?.1)));
        let types: Vec<ColumnType> = types.collect::<Result<_>>()?;
        let (key, parent_key) = (Key::of(scope, ours, &types)?, Key::of(&parent, theirs, &types)?);
        let complaint = format!("have no match in {}", parent.name);
        let has_key = one_if(&key.is_present);
        if scope.is_beside(&parent) && scope.site.lake().is_some() {
            let holds = format!("dwtasks_among({}, (SELECT {} {parent_rows}))", key.combined(), parent_key.combined());
            return RowTest { checked: Some(has_key), holds, complaint }.plan(scope, tolerance);
        }
        let counts = scope.counts(&["*", &has_key])?;
        let finding = move |measured: &Measured, failing: u64, examples: Examples<'a>| {
            let tally = Tally { rows: measured.count(0)?, checked: measured.count(1)?, failing };
            Ok(Finding { examples: Some(examples), ..tally.finding(&complaint, tolerance, measured) })
        };
        if scope.is_beside(&parent) {
            let same = key.each(" AND ", |at| format!("c.k{at} = p.k{at}"));
            let unmatched = format!(
                "LEFT JOIN (SELECT DISTINCT {} {parent_rows}) p ON {same} WHERE p.k0 IS NULL",
                parent_key.named()
            );
            let orphans =
                format!("FROM (SELECT {} {} AND {}) c {unmatched}", key.named(), scope.rows()?, key.is_present);
            let examples = key.rows_joined(scope, move |_| unmatched.clone())?;
            let probes = vec![counts, scope.probe(orphans, ["count(*)".into()])];
            return Plan::new(probes, move |measured| finding(&measured, measured.count(2)?, examples));
        }
        let streams = vec![
            Stream::of_keys(scope, &key.values, &format!("{} AND {}", scope.rows()?, key.is_present), true),
            Stream::of_keys(
                &parent,
                &parent_key.values,
                &format!("{parent_rows} AND {}", parent_key.is_present),
                false,
            ),
        ];
        let matching = Rc::new(Matching::of_keys(
            streams,
            ours.iter().zip(theirs).map(|(ours, theirs)| [ours.clone(), theirs.clone()]),
            types,
        ));
        let queries = matching.queries();
        let judge = move |measured: Measured| {
            let outcome = matching.run()?;
            finding(&measured, outcome.only_here, matching.examples(outcome.first))
        };
        Ok(Plan { queries, ..Plan::new(vec![counts], judge)? })
    }
}
