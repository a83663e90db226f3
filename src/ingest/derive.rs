//! With `"column": ["*"]`, a writer takes the source's columns, and the warehouse gets a table for them.

use super::destination::{self, Destination, split_partition};
use super::source::DatabaseSource;
use crate::datax::{DatabaseReader, FileWriter, Job, Reader, Writer};
use crate::error::{Error, Result};
use crate::flow::Source;
use crate::lake::text::{OnDelimiter, Quoting};
use crate::lake::{Encoding, Lake};
use crate::model::{Column, ColumnType, FileFormat, TableDef, TextFormat};
use crate::project::Project;
use crate::warehouse::{HiveTable, LakeCatalog, Layout, Table, find_files};

/// Where the format lacks a type, its values go in as text, whole.
pub fn columns(writer: &FileWriter, source: &[Column]) -> Result<Vec<Column>> {
    let column = |column: &Column| {
        let is_storable = writer.check_columns(std::slice::from_ref(column)).is_ok();
        Column {
            name: column.name.to_lowercase(),
            column_type: if is_storable { column.column_type } else { ColumnType::String },
            ..column.clone()
        }
    };
    let columns: Vec<Column> = source.iter().map(column).collect();
    writer.check_columns(&columns).map(|()| columns)
}

fn layout_of(writer: &FileWriter) -> Option<Layout> {
    match &writer.encoding {
        Encoding::Parquet(..) => Some(Layout::Parquet),
        Encoding::Orc(_) => Some(Layout::Orc),
        Encoding::Text { dialect, .. } => {
            let is_plain = dialect.quoting == Quoting::None && dialect.on_delimiter != OnDelimiter::Escape;
            (is_plain && dialect.delimiter.chars().count() == 1).then(|| Layout::Text {
                delimiter: dialect.delimiter.clone(),
                null: dialect.null.clone().unwrap_or_default(),
            })
        }
    }
}

/// A transformer's result is text, whatever its column was.
pub fn source_columns(job: &Job, source: &dyn Source) -> Vec<Column> {
    let mut columns = source.columns().to_vec();
    for (_, column) in columns.iter_mut().enumerate().filter(|(at, _)| job.edits(*at)) {
        column.column_type = ColumnType::String;
    }
    columns
}

/// Done while planning, so that the same run's SQL can use the table.
pub fn define_table(job: &Job, project: &Project) -> Result<()> {
    let (Reader::Database(reader), Writer::Files(writer @ FileWriter { derives_columns: true, .. })) =
        (&job.reader, &job.writer)
    else {
        return Ok(());
    };
    find_files(project, "warehouse_dir", false)?;
    let (Some(layout), Some(root), false) = (layout_of(writer), project.warehouse_folder(), job.settings.dry_run)
    else {
        return Ok(());
    };
    let root = writer.folder.ancestors().find(|folder| HiveTable::is_same_folder(&writer.system.shown(folder), &root));
    let Some((name, keys)) = root.and_then(|root| Lake::new(root.into(), Default::default()).layout_of(&writer.folder))
    else {
        return Ok(());
    };
    let lake = LakeCatalog::if_warehouse(project);
    if lake.is_some() && layout == Layout::Orc || Destination::of(writer, project)?.is_some() {
        return Ok(());
    }
    let first = DatabaseReader { reads: reader.reads[..1].to_vec(), ..reader.clone() };
    let source = DatabaseSource::open(&first, 1)?;
    let mut columns = columns(writer, &source_columns(job, &source))?;
    source.add_comments(&mut columns)?;
    let partition_columns: Vec<Column> = keys.into_iter().map(|key| Column::new(key, ColumnType::String)).collect();
    writer.check_columns(&[&columns[..], &partition_columns].concat()).map_err(|error| {
        error.hint("a partition key has the name of a source column: list the reader's columns, and rename it with AS")
    })?;
    tracing::info!("defining {name} with the source's {} columns", columns.len());
    let Some(catalog) = lake else {
        let (table, url) =
            (Table::of_hive(&name, columns, partition_columns), writer.system.shown(split_partition(&writer.folder).0));
        let url = if writer.system.is_local() { format!("file://{url}") } else { url };
        return destination::metastore(project)?.map_or(Ok(()), |server| server.create_external(&table, &layout, &url));
    };
    let format = match layout {
        Layout::Text { delimiter, null } => {
            FileFormat::Text(TextFormat { delimiter: delimiter.parse().map_err(Error::bug)?, null, header_lines: 0 })
        }
        _ => FileFormat::Parquet,
    };
    catalog.lake.create_table(&TableDef {
        name,
        comment: None,
        columns,
        partition_columns,
        format,
        external: true,
        location: None,
        properties: Default::default(),
    })
}
