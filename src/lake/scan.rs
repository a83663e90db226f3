//! Reading a table's files as its definition types them.

use std::io::{BufRead, Cursor};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray, UInt32Array, new_null_array};
use arrow::datatypes::SchemaRef;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use jiff::tz::TimeZone;

use super::compress::Compression;
use super::loose::Records;
use super::orc::OrcFile;
use super::parquet::ParquetFile;
use super::parquet_notes::Notes;
use super::text::{Block, Blocks, TextReader};
use super::{DataFile, Partition, Snapshot};
use crate::error::{At, Error, Result};
use crate::model::{Column, ColumnType, FileFormat, TableDef, TextFormat};
use crate::value::{BATCH_BYTES, Reading, convert_exactly, parse_column};

/// A piece of a table that one thread reads.
#[derive(Clone, Debug)]
pub struct Fragment {
    partition_values: Vec<Option<String>>,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    RowGroup(ParquetFile, usize),
    Stripe(OrcFile, usize),
    /// The whole file, or a block of it.
    Text(DataFile, Lines, Option<Block>),
}

#[derive(Clone, Debug)]
enum Lines {
    OfTable(TextFormat),
    Loose(Arc<Records>),
}

/// For each batch: its rows, and its stored columns in the order asked for.
pub(super) type StoredColumns = Box<dyn Iterator<Item = Result<(usize, Vec<ArrayRef>)>> + Send>;

impl Fragment {
    pub fn all_of(table: &TableDef, partition: &Partition, snapshot: &Snapshot) -> Result<Vec<Fragment>> {
        let mut fragments = Vec::new();
        for file in &snapshot.files {
            match &table.format {
                FileFormat::Text(format) => fragments.push(Fragment {
                    partition_values: partition.values.clone(),
                    content: Content::Text(file.clone(), Lines::OfTable(format.clone()), None),
                }),
                FileFormat::Parquet => {
                    fragments.extend(Self::row_groups(&ParquetFile::open(file.clone())?, &partition.values))
                }
            }
        }
        Ok(fragments)
    }

    pub(super) fn row_groups(file: &ParquetFile, keys: &[Option<String>]) -> impl Iterator<Item = Fragment> {
        (0..file.row_groups())
            .map(|group| Fragment { partition_values: keys.to_vec(), content: Content::RowGroup(file.clone(), group) })
    }

    pub(super) fn stripes(file: &OrcFile) -> impl Iterator<Item = Fragment> {
        (0..file.stripes())
            .map(|stripe| Fragment { partition_values: Vec::new(), content: Content::Stripe(file.clone(), stripe) })
    }

    pub(super) fn records(file: &DataFile, records: Arc<Records>) -> Fragment {
        Fragment { partition_values: Vec::new(), content: Content::Text(file.clone(), Lines::Loose(records), None) }
    }

    /// Those of its whole file.
    pub fn bytes(&self) -> u64 {
        match &self.content {
            Content::RowGroup(ParquetFile { file, .. }, _)
            | Content::Stripe(OrcFile { file, .. }, _)
            | Content::Text(file, ..) => file.bytes,
        }
    }

    pub fn notes(&self, column: &Column) -> Option<Notes<'_>> {
        if let Content::RowGroup(file, group) = &self.content { file.notes(*group, column) } else { None }
    }

    /// A text file as blocks, each of which is read when it is asked for. Anything else stays whole.
    pub fn pieces(&self) -> Box<dyn Iterator<Item = Result<Fragment>> + Send + '_> {
        let Content::Text(file, lines, None) = &self.content else { return Box::new([Ok(self.clone())].into_iter()) };
        let input = match Compression::None.or_by_name(file).and_then(|compression| compression.reader(file)) {
            Ok(input) => input,
            Err(error) => return Box::new([Err(error)].into_iter()),
        };
        let delimiter = if let Lines::Loose(records) = lines { records.delimiter_before_quotes() } else { None };
        Box::new(Blocks::new(input, BATCH_BYTES, delimiter).map(|block| {
            let damaged = |cause| Error::failed(format!("{}: {cause}", file.path.display()));
            let block = block.map_err(|cause| cause.downcast().unwrap_or_else(damaged))?;
            Ok(Fragment {
                content: Content::Text(file.clone(), lines.clone(), Some(block)),
                partition_values: self.partition_values.clone(),
            })
        }))
    }

    /// Batches of the columns at `projection`, counted as `TableDef::all_columns` counts them, and named by `schema`.
    pub fn read(
        &self,
        table: &TableDef,
        projection: &[usize],
        schema: SchemaRef,
        zone: &TimeZone,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let all: Vec<&Column> = table.all_columns().collect();
        let key_value = |index: usize| {
            let value = self.partition_values[index.checked_sub(table.columns.len())?].as_deref();
            Some(parse_column(&StringArray::from(vec![value]), all[index].column_type, Reading::Hive))
        };
        let key_values: Vec<Option<ArrayRef>> = projection.iter().map(|&index| key_value(index)).collect();
        let positions: Vec<usize> = projection.iter().copied().filter(|&index| index < table.columns.len()).collect();
        let columns: Vec<Column> = positions.iter().map(|&index| all[index].clone()).collect();
        let stored = match &self.content {
            Content::RowGroup(file, group) => by_name(&file.names(), &file.file.path, columns, |positions| {
                file.read(*group, positions, zone.clone())
            })?,
            Content::Stripe(file, stripe) => {
                by_name(&file.names, &file.file.path, columns, |positions| file.read(*stripe, positions, zone.clone()))?
            }
            Content::Text(file, lines, block) => {
                let (input, lines_before): (Box<dyn BufRead + Send>, _) = match block {
                    Some(block) => (Box::new(Cursor::new(block.text.clone())), block.lines_before),
                    None => (Compression::None.or_by_name(file)?.reader(file)?, 0),
                };
                match lines {
                    Lines::Loose(records) => records.read((input, lines_before), file, columns, zone)?,
                    Lines::OfTable(format) => {
                        let reader = TextReader::new(input, file.path.display(), format.into(), positions);
                        by_position(reader.after(lines_before), columns)
                    }
                }
            }
        };
        Ok(stored.map(move |batch| {
            let (rows, stored) = batch?;
            let mut stored = stored.into_iter();
            let column = |key_value: &Option<ArrayRef>| match key_value {
                Some(value) => Ok(arrow::compute::take(value, &UInt32Array::from_value(0, rows), None)?),
                None => stored.next().ok_or_else(|| Error::bug("a stored column is missing")),
            };
            let columns = key_values.iter().map(column).collect::<Result<_>>()?;
            Ok(RecordBatch::try_new_with_options(
                Arc::clone(&schema),
                columns,
                &RecordBatchOptions::new().with_row_count(Some(rows)),
            )?)
        }))
    }
}

/// As in Hive, a field that does not parse is NULL.
fn by_position(reader: TextReader<Box<dyn BufRead + Send>>, columns: Vec<Column>) -> StoredColumns {
    Box::new(reader.map(move |batch| {
        let batch = batch?;
        let typed = batch
            .columns
            .iter()
            .zip(&columns)
            .map(|(text, column)| parse_column(text, column.column_type, Reading::Hive));
        Ok((batch.lines.len(), typed.collect()))
    }))
}

/// As in Hive, a column that the file lacks is NULL, since it may have been added to the table later.
fn by_name<B: Iterator<Item = Result<RecordBatch>> + Send + 'static>(
    names: &[String],
    path: &Path,
    columns: Vec<Column>,
    read: impl FnOnce(Vec<usize>) -> Result<B>,
) -> Result<StoredColumns> {
    let names: Vec<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let positions: Vec<Option<usize>> =
        columns.iter().map(|column| names.iter().position(|name| *name == column.name)).collect();
    let (batches, path) = (read(positions.iter().flatten().copied().collect())?, path.to_owned());
    Ok(Box::new(batches.map(move |batch| {
        let batch = batch?;
        let mut found = batch.columns().iter();
        let typed = |(column, position): (&Column, &Option<usize>)| {
            let Some(values) = position.and_then(|_| found.next()) else {
                return Ok(new_null_array(&column.column_type.arrow(), batch.num_rows()));
            };
            if values.data_type().is_nested() && column.column_type == ColumnType::String {
                return printed(values);
            }
            let converted = convert_exactly(values, column.column_type)?;
            if converted.unfit.is_empty() {
                return Ok(converted.values);
            }
            Err(Error::failed(format!(
                "column `{}` holds values that are not of its type, {}",
                column.name, column.column_type
            )))
        };
        Ok((batch.num_rows(), columns.iter().zip(&positions).map(typed).collect::<Result<_>>().at(path.display())?))
    })))
}

/// Lists, maps and structs have no type of ours yet, and as text they can still be counted and shown.
fn printed(values: &ArrayRef) -> Result<ArrayRef> {
    let printer = ArrayFormatter::try_new(values, &FormatOptions::new().with_null("null"))?;
    let cells = (0..values.len()).map(|row| values.is_valid(row).then(|| printer.value(row).to_string()));
    Ok(Arc::new(cells.collect::<StringArray>()))
}
