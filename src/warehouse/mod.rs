//! One catalog over wherever tables live. Today that is the lake.

pub mod verdicts;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::hiveql::Definitions;
use crate::lake::{Lake, Partition, Snapshot};
use crate::model::{TableDef, TableName};
use crate::os::lock;
use crate::project::{Address, BusinessDate, Project};

const HOUR_KEY: &str = "hour";

/// Partition columns and the values they must have. Those left out may have any.
pub type PartitionSpec = Vec<(String, String)>;

pub trait Catalog: Definitions {
    /// Stands for the data in those partitions, and changes with it; `None` if they hold no files.
    fn version(&self, table: &TableDef, spec: &PartitionSpec) -> Result<Option<String>>;

    fn tables(&self) -> Result<Vec<TableDef>> {
        self.table_names()?.iter().filter_map(|name| self.definition(name).transpose()).collect()
    }
}

/// The part of a table that a business date is about: its partition, or all of an unpartitioned table.
pub fn partition_for(project: &Project, table: &TableDef, date: BusinessDate) -> Result<PartitionSpec> {
    let key = project.partition.column.to_lowercase();
    if table.partition_columns.is_empty() {
        Ok(Vec::new())
    } else if table.partition_columns.iter().any(|column| column.name == key) {
        let by_hour = date.is_hourly() && table.partition_columns.iter().any(|column| column.name == HOUR_KEY);
        let hour = by_hour.then(|| (HOUR_KEY.to_owned(), format!("{:02}", date.start().hour())));
        Ok([(key, project.partition_value(date))].into_iter().chain(hour).collect())
    } else {
        Err(Error::invalid(format!("{} is not partitioned by `{key}`", table.name))
            .hint("name its keys under `partition:` in the rule file"))
    }
}

/// The lake, seen through snapshots that stay fixed until they are released.
#[derive(Clone, Debug)]
pub struct LakeCatalog {
    pub lake: Lake,
    pinned: Arc<Mutex<HashMap<PathBuf, Snapshot>>>,
}

impl LakeCatalog {
    pub fn open(project: &Project, connection: &str) -> Result<Self> {
        match &project.connection(connection)?.address {
            Address::Lake(root) => {
                Ok(LakeCatalog { lake: Lake::new(root.clone(), project.ingest.keep_replaced), pinned: Arc::default() })
            }
            other => Err(Error::unsupported(format!("using {other} as a warehouse"))
                .hint("a warehouse is a local folder, file:PATH")
                .at(connection)),
        }
    }

    pub fn of_warehouse(project: &Project) -> Result<Self> {
        Self::open(project, project.warehouse_name()?)
    }

    pub fn snapshot(&self, partition: &Partition) -> Result<Snapshot> {
        let mut pinned = lock(&self.pinned);
        if !pinned.contains_key(&partition.folder) {
            pinned.insert(partition.folder.clone(), Snapshot::of(&partition.folder)?);
        }
        Ok(pinned[&partition.folder].clone())
    }

    /// The table whose files lie in or below this folder, if it can be told.
    pub fn table_at(&self, folder: &std::path::Path) -> Option<TableDef> {
        self.tables().ok()?.into_iter().find(|table| folder.starts_with(self.lake.table_folder(table)))
    }

    pub fn release(&self) {
        lock(&self.pinned).clear();
    }
}

impl Definitions for LakeCatalog {
    fn databases(&self) -> Result<Vec<String>> {
        self.lake.databases()
    }

    fn table_names(&self) -> Result<Vec<TableName>> {
        self.lake.table_names()
    }

    fn definition(&self, name: &TableName) -> Result<Option<TableDef>> {
        self.lake.definition(name)
    }

    fn stored_location(&self, written: &str, external: bool) -> Result<String> {
        self.lake.stored_location(written, external)
    }
}

impl Catalog for LakeCatalog {
    fn version(&self, table: &TableDef, spec: &PartitionSpec) -> Result<Option<String>> {
        let mut files = Vec::new();
        for partition in self.lake.partitions(table)? {
            let mut keys = table.partition_columns.iter().zip(&partition.values);
            let fits = |(key, value): (&crate::model::Column, &Option<String>)| {
                let same = |wanted: &str, found: &str| {
                    wanted == found
                        || key.column_type.is_integer()
                            && wanted.parse::<i64>().is_ok_and(|wanted| found.parse() == Ok(wanted))
                };
                spec.iter().all(|(name, wanted)| {
                    *name != key.name || value.as_deref().is_some_and(|found| same(wanted, found))
                })
            };
            if keys.all(fits) {
                files.extend(self.snapshot(&partition)?.files);
            }
        }
        Ok((!files.is_empty()).then(|| Snapshot::version(&files)))
    }
}
