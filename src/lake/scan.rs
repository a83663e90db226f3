//! Reading a table's files as its definition types them.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray, UInt32Array, new_null_array};
use arrow::datatypes::SchemaRef;
use jiff::tz::TimeZone;

use super::compress::Compression;
use super::parquet::ParquetFile;
use super::text::TextReader;
use super::{DataFile, Partition, Snapshot};
use crate::error::{At, Error, Result};
use crate::model::{Column, FileFormat, TableDef, TextFormat};
use crate::value::{Reading, convert_exactly, parse_column};

/// A piece of a table that one thread reads.
#[derive(Clone, Debug)]
pub struct Fragment {
    partition_values: Vec<Option<String>>,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    RowGroup(ParquetFile, usize),
    Text(DataFile, TextFormat),
}

/// For each batch: its rows, and its stored columns in the order asked for.
type StoredColumns = Box<dyn Iterator<Item = Result<(usize, Vec<ArrayRef>)>> + Send>;

impl Fragment {
    pub fn all_of(table: &TableDef, partition: &Partition, snapshot: &Snapshot) -> Result<Vec<Fragment>> {
        let mut contents = Vec::new();
        for file in &snapshot.files {
            match &table.format {
                FileFormat::Text(format) => contents.push(Content::Text(file.clone(), format.clone())),
                FileFormat::Parquet => {
                    let file = ParquetFile::open(file.clone())?;
                    contents.extend((0..file.row_groups()).map(|group| Content::RowGroup(file.clone(), group)));
                }
            }
        }
        Ok(contents
            .into_iter()
            .map(|content| Fragment { partition_values: partition.values.clone(), content })
            .collect())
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
            Content::RowGroup(file, group) => by_name(file, *group, columns, zone)?,
            Content::Text(file, format) => {
                let input = Compression::None.or_by_name(file)?.reader(file)?;
                by_position(TextReader::new(input, file.path.display(), format.into(), positions), columns)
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
fn by_position(reader: TextReader<Box<dyn std::io::BufRead + Send>>, columns: Vec<Column>) -> StoredColumns {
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
fn by_name(file: &ParquetFile, group: usize, columns: Vec<Column>, zone: &TimeZone) -> Result<StoredColumns> {
    let positions: Vec<Option<usize>> = columns.iter().map(|column| file.position(&column.name)).collect();
    let batches = file.read(group, positions.iter().flatten().copied().collect(), zone.clone())?;
    let path = file.file.path.clone();
    Ok(Box::new(batches.map(move |batch| {
        let batch = batch?;
        let mut found = batch.columns().iter();
        let typed = |(column, position): (&Column, &Option<usize>)| {
            let Some(values) = position.and_then(|_| found.next()) else {
                return Ok(new_null_array(&column.column_type.arrow(), batch.num_rows()));
            };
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
