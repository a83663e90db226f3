//! The warehouse's table that a writer's files belong to.

use std::path::Path;

use crate::datax::FileWriter;
use crate::error::{At, Error, Result};
use crate::lake::partition_of;
use crate::project::Project;
use crate::warehouse::{HiveTable, LakeCatalog, Layout, PartitionSpec, ServerCatalog, Table};

pub struct Destination {
    pub table: Table,
    pub layout: Layout,
    /// What the folders between the table's and the writer's say.
    pub partition: PartitionSpec,
    /// Where the table is a server's, with the URL of the writer's folder.
    metastore: Option<(ServerCatalog, String)>,
}

/// The warehouse, if it has a metastore.
pub fn metastore(project: &Project) -> Result<Option<ServerCatalog>> {
    project.has_metastore().then(|| ServerCatalog::open(project, project.warehouse_name()?)).transpose()
}

/// The folder above the `key=value` folders that the path ends in, and their keys and values.
pub fn split_partition(folder: &Path) -> (&Path, PartitionSpec) {
    let mut spec: PartitionSpec = folder.iter().rev().map_while(|part| partition_of(&part.to_string_lossy())).collect();
    spec.reverse();
    (folder.ancestors().nth(spec.len()).unwrap_or(folder), spec)
}

impl Destination {
    pub fn of(writer: &FileWriter, project: &Project) -> Result<Option<Destination>> {
        match LakeCatalog::if_warehouse(project) {
            _ if writer.is_export => Ok(None),
            Some(catalog) => Ok(writer.system.is_local().then(|| Self::in_lake(writer, &catalog)).flatten()),
            None => match (metastore(project)?, &writer.table) {
                (Some(catalog), _) => Self::on_server(writer, catalog, project),
                (None, Some(table)) => {
                    Err(Error::invalid(format!("the warehouse has no metastore to register {table} in")))
                }
                (None, None) => Ok(None),
            },
        }
    }

    fn in_lake(writer: &FileWriter, catalog: &LakeCatalog) -> Option<Destination> {
        let by_layout =
            catalog.lake.layout_of(&writer.folder).and_then(|(name, _)| catalog.lake.definition(&name).ok()?);
        let table = by_layout.filter(|table| table.location.is_none()).or_else(|| catalog.table_at(&writer.folder))?;
        let below = writer.folder.strip_prefix(catalog.lake.table_folder(&table)).ok()?;
        let partition = below.iter().map_while(|part| partition_of(&part.to_string_lossy())).collect();
        Some(Destination {
            table: Table::from(&table),
            layout: Layout::from(&table.format),
            partition,
            metastore: None,
        })
    }

    fn on_server(writer: &FileWriter, catalog: ServerCatalog, project: &Project) -> Result<Option<Destination>> {
        let (folder, partition) = split_partition(&writer.folder);
        let url = writer.system.shown(folder);
        let is_in_warehouse = project.warehouse_folder().is_some_and(|root| url.starts_with(&root));
        let found = writer
            .table
            .as_ref()
            .map_or_else(|| catalog.hive_table_at(&url, is_in_warehouse), |name| catalog.hive_table(name).map(Some))?;
        let Some(HiveTable { table, location, layout, takes_no_files }) = found else { return Ok(None) };
        if !HiveTable::is_same_folder(&location, &url) {
            return Err(Error::invalid(format!("{} lies in {location}, and the job writes below {url}", table.name)));
        } else if let Some(kind) = takes_no_files {
            let error = Error::invalid(format!(
                "{} is {kind}, so it cannot take files that are put into its folder",
                table.name
            ));
            return Err(error.hint("load an external table, and INSERT from that").about(&table.name));
        }
        let metastore = Some((catalog, writer.system.shown(&writer.folder)));
        Ok(Some(Destination { table, layout, partition, metastore }))
    }

    /// The lake needs no telling.
    pub fn register(&self) -> Result<()> {
        let Some((catalog, url)) = &self.metastore else { return Ok(()) };
        catalog
            .register(&self.table, &self.partition, url)
            .at(format!("the files are loaded, but not registered in {}", self.table.name))
    }
}
