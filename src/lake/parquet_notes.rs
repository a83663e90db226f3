//! What a Parquet file says for certain about a column of a row group, without its rows being read.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringBuilder};
use arrow::datatypes::DataType;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::parquet::ParquetFile;
use crate::model::{Column, ColumnType};

pub struct Notes<'a> {
    /// The rows that are not NULL.
    pub values: u64,
    pub nulls: u64,
    file: &'a ParquetFile,
    group: &'a RowGroupMetaData,
    chunk: &'a ColumnChunkMetaData,
    statistics: StatisticsConverter<'a>,
}

impl ParquetFile {
    /// `None` where the file does not say, or where reading would convert the values, and so might refuse one.
    pub fn notes(&self, row_group: usize, column: &Column) -> Option<Notes<'_>> {
        let schema = self.metadata.schema();
        let field = schema.field(self.position(&column.name)?);
        let is_as_stored = match (field.data_type(), column.column_type) {
            (_, ColumnType::Varchar(_)) => false,
            (DataType::Timestamp(..), ColumnType::Timestamp) => true,
            (stored, wanted) => *stored == wanted.arrow(),
        };
        let statistics = StatisticsConverter::try_new(field.name(), schema, self.metadata.parquet_schema()).ok()?;
        let group = self.metadata.metadata().row_group(row_group);
        let chunk = group.column(statistics.parquet_column_index().filter(|_| is_as_stored)?);
        let is_required = chunk.column_descr().max_def_level() == 0;
        let nulls = if is_required { 0 } else { chunk.statistics()?.null_count_opt()? };
        Some(Notes {
            values: (group.num_rows() as u64).checked_sub(nulls)?,
            nulls,
            file: self,
            group,
            chunk,
            statistics,
        })
    }
}

impl Notes<'_> {
    /// The least and the greatest. Not of floats, whose NaN they leave out, nor of text, which they may cut short.
    pub fn extremes(&self) -> Option<ArrayRef> {
        let stored = self.statistics.arrow_field().data_type();
        let is_exact = stored.is_integer()
            || stored.is_decimal()
            || [ColumnType::Date.arrow(), ColumnType::Timestamp.arrow()].contains(stored);
        // The old fields hold bytes in an order that is wrong for decimals.
        self.chunk.statistics().filter(|found| is_exact && !found.is_min_max_deprecated())?;
        let ends =
            [self.statistics.row_group_mins([self.group]).ok()?, self.statistics.row_group_maxes([self.group]).ok()?];
        arrow::compute::concat(&[&ends[0], &ends[1]]).ok().filter(|both| both.null_count() == 0)
    }

    /// Text that includes every row's, where all pages draw on a dictionary.
    pub fn dictionary(&self) -> Option<ArrayRef> {
        use Encoding::{PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
        let mut encodings = self.chunk.page_encoding_stats_mask().unwrap_or(self.chunk.encodings_mask()).encodings();
        let is_whole = encodings.all(|encoding| matches!(encoding, PLAIN_DICTIONARY | RLE_DICTIONARY | RLE));
        if !is_whole || *self.statistics.arrow_field().data_type() != DataType::Utf8 {
            return None;
        }
        let (file, rows) = (Arc::new(self.file.file.open().ok()?), self.group.num_rows() as usize);
        let page = SerializedPageReader::new(file, self.chunk, rows, None).ok()?.get_next_page().ok()??;
        let Page::DictionaryPage { buf, num_values, .. } = page else { return None };
        let (mut values, mut rest) = (StringBuilder::new(), &buf[..]);
        for _ in 0..num_values {
            let (length, after) = rest.split_first_chunk()?;
            let (value, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            values.append_value(std::str::from_utf8(value).ok()?);
            rest = after;
        }
        Some(Arc::new(values.finish()))
    }
}
