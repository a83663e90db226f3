//! `classify`: labels columns as SPI, PII or NON_SENSITIVE.

mod inventory;

use std::path::PathBuf;
use std::sync::Mutex;

use clap::Parser;
use serde::Serialize;
use serde_json::json;

use crate::connect::ListedColumn;
use crate::error::{Error, Result};
use crate::labels::{self, Labelled};
use crate::model::Label;
use crate::os::lock;
use crate::sensitive::{ColumnFacts, Judgement, NameRules};
use crate::task::{self, Context, Report, Task};
use crate::warehouse;

/// Label columns as SPI, PII or NON_SENSITIVE, from their names, types and comments
#[derive(Parser)]
#[command(name = "classify")]
pub struct Classify {
    /// Connections of the project [default: the warehouse]
    #[arg(value_name = "CONNECTION")]
    connections: Vec<String>,

    /// Read the columns from a CSV file with the header database,schema,table,column,data_type,comment
    #[arg(long, value_name = "FILE.csv", conflicts_with = "connections")]
    inventory: Option<PathBuf>,

    /// Only this table, as `table` or `db.table`
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,

    /// Write every column with its label to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    labels: Option<PathBuf>,
}

/// One way to judge a column.
trait Classifier {
    fn classify(&self, column: &ListedColumn) -> Result<Judgement>;
}

impl Classifier for NameRules {
    fn classify(&self, column: &ListedColumn) -> Result<Judgement> {
        Ok(self.judge(&ColumnFacts {
            table: &column.table,
            name: &column.column,
            data_type: &column.data_type,
            comment: &column.comment,
        }))
    }
}

#[derive(Serialize)]
struct Judged {
    #[serde(flatten)]
    entry: ListedColumn,
    #[serde(flatten)]
    judgement: Judgement,
}

#[derive(Default, Serialize)]
pub struct Classified {
    columns: Vec<Judged>,
}

impl Classify {
    fn judge(&self, mut entries: Vec<ListedColumn>, classifier: &dyn Classifier) -> Result<Vec<Judged>> {
        entries.retain(|entry| self.tables.is_empty() || self.tables.iter().any(|name| entry.is_of(name)));
        entries.into_iter().map(|entry| Ok(Judged { judgement: classifier.classify(&entry)?, entry })).collect()
    }

    /// Classifying nothing must not look like finding nothing.
    fn check_selection<'a>(&self, entries: impl Iterator<Item = &'a ListedColumn> + Clone) -> Result<()> {
        if let Some(name) = self.tables.iter().find(|name| !entries.clone().any(|entry| entry.is_of(name))) {
            let known: std::collections::BTreeSet<String> = entries.map(ListedColumn::table_name).collect();
            return Err(Error::refused(format!("there is no table {name}")).suggest(name, known));
        }
        if entries.clone().next().is_none() {
            tracing::warn!("there are no columns to classify");
        }
        Ok(())
    }

    fn of_connections(&self, context: &Context, classifier: &dyn Classifier, report: &Mutex<Classified>) -> Result<()> {
        let project = &context.project;
        let names = if self.connections.is_empty() {
            vec![project.warehouse_name()?.to_owned()]
        } else {
            self.connections.clone()
        };
        let discover = |name: &String| warehouse::open(project, name)?.columns();
        let found = names.iter().map(discover).collect::<Result<Vec<Vec<ListedColumn>>>>()?;
        self.check_selection(found.iter().flatten())?;
        for (name, entries) in names.iter().zip(found) {
            let judged = self.judge(entries, classifier)?;
            let mut tables: Vec<String> = judged.iter().map(|judged| judged.entry.table_name()).collect();
            tables.dedup();
            let labels = judged.iter().map(|Judged { entry, judgement }| Labelled {
                table: entry.table_name(),
                column: &entry.column,
                judgement,
            });
            labels::store(&context.state, name, (!self.tables.is_empty()).then_some(&tables), labels)?;
            lock(report).columns.extend(judged);
        }
        Ok(())
    }
}

impl Task for Classify {
    type Report = Classified;

    fn run(&self, context: &Context, report: &Mutex<Classified>) -> Result<()> {
        let classifier = NameRules::built_in()?;
        match &self.inventory {
            Some(path) => {
                let entries = inventory::read(&context.project.locate(path))?;
                self.check_selection(entries.iter())?;
                let judged = self.judge(entries, &classifier)?;
                lock(report).columns = judged;
            }
            None => self.of_connections(context, &classifier, report)?,
        }
        self.labels.as_ref().map_or(Ok(()), |path| inventory::write_labels(path, &lock(report).columns))
    }
}

impl Report for Classified {
    fn summary(&self) -> serde_json::Value {
        let count = |is: fn(&Judgement) -> bool| self.columns.iter().filter(|judged| is(&judged.judgement)).count();
        json!({
            "columns": self.columns.len(),
            "spi": count(|judgement| judgement.label == Label::Spi),
            "pii": count(|judgement| judgement.label == Label::Pii),
            "review": count(|judgement| judgement.review),
        })
    }

    fn text(&self) -> String {
        const MOST_SHOWN: usize = 200;
        let sensitive = self.columns.iter().filter(|judged| judged.judgement.label != Label::NonSensitive);
        let row = |Judged { entry, judgement }: &Judged| {
            let label = format!("{}{}", judgement.label, if judgement.review { " (review)" } else { "" });
            [
                format!("{}.{}", entry.table_name(), entry.column),
                label,
                judgement.info_type.clone().unwrap_or_default(),
                judgement.reason.clone(),
            ]
        };
        let table = task::table(["column", "label", "type", "reason"], sensitive.clone().take(MOST_SHOWN).map(row));
        format!(
            "{table}{} of {} columns are sensitive; --labels FILE lists them all\n",
            sensitive.count(),
            self.columns.len()
        )
    }
}
