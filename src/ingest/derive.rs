//! With `"column": ["*"]`, a writer takes the source's columns, and the warehouse gets a table for them.

use super::source::DatabaseSource;
use crate::datax::{DatabaseReader, FileWriter, Job, Reader, Writer};
use crate::error::Result;
use crate::flow::Source;
use crate::lake::Encoding;
use crate::lake::text::{OnDelimiter, Quoting};
use crate::model::{Column, ColumnType, FileFormat, TableDef, TextFormat};
use crate::project::Project;
use crate::warehouse::LakeCatalog;

/// The warehouse's table that a writer's files belong to, and how many folders lie between the two.
pub fn table_of(writer: &FileWriter, project: &Project) -> Option<(TableDef, usize)> {
    let catalog = LakeCatalog::of_warehouse(project).ok().filter(|_| writer.system.is_local() && !writer.is_export)?;
    let by_layout = catalog.lake.layout_of(&writer.folder).and_then(|(name, _)| catalog.lake.definition(&name).ok()?);
    let table = by_layout.filter(|table| table.location.is_none()).or_else(|| catalog.table_at(&writer.folder))?;
    let depth = writer.folder.strip_prefix(catalog.lake.table_folder(&table)).ok()?.iter().count();
    Some((table, depth))
}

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

fn format_of(writer: &FileWriter) -> Option<FileFormat> {
    match &writer.encoding {
        Encoding::Parquet(..) => Some(FileFormat::Parquet),
        Encoding::Text { dialect, .. }
            if dialect.quoting == Quoting::None && dialect.on_delimiter != OnDelimiter::Escape =>
        {
            Some(FileFormat::Text(TextFormat {
                delimiter: dialect.delimiter.parse().ok()?,
                null: dialect.null.clone().unwrap_or_default(),
                header_lines: 0,
            }))
        }
        _ => None,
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
    let (Reader::Database(reader), Writer::Files(writer @ FileWriter { derives_columns: true, .. }), Ok(catalog)) =
        (&job.reader, &job.writer, LakeCatalog::of_warehouse(project))
    else {
        return Ok(());
    };
    let is_new = writer.system.is_local() && !job.settings.dry_run && table_of(writer, project).is_none();
    let (Some((name, keys)), Some(format), true) = (catalog.lake.layout_of(&writer.folder), format_of(writer), is_new)
    else {
        return Ok(());
    };
    let first = DatabaseReader { reads: reader.reads[..1].to_vec(), ..reader.clone() };
    let source = DatabaseSource::open(&first, 1)?;
    let mut columns = columns(writer, &source_columns(job, &source))?;
    source.add_comments(&mut columns)?;
    let partition_columns: Vec<Column> = keys.into_iter().map(|key| Column::new(key, ColumnType::String)).collect();
    writer.check_columns(&[&columns[..], &partition_columns].concat()).map_err(|error| {
        error.hint("a partition key has the name of a source column: list the reader's columns, and rename it with AS")
    })?;
    tracing::info!("defining {name} with the source's {} columns", columns.len());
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
