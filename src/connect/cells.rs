//! A batch, made ready for a table's columns.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};

use super::{Dialect, Param, ServerColumn};
use crate::error::Result;
use crate::model::ColumnType;
use crate::value::{Rejection, convert_exactly};

/// Columns of integers, bytes or text, each with whether an empty string stands for NULL.
pub struct Cells(Vec<(ArrayRef, bool)>);

impl Cells {
    pub fn of(
        batch: &RecordBatch,
        targets: &[ServerColumn],
        empty_as_null: bool,
        rejections: &mut Vec<Rejection>,
    ) -> Result<Cells> {
        let mut columns = Vec::new();
        for (column, target) in batch.columns().iter().zip(targets) {
            let (from, to) = (column.data_type(), target.column_type);
            let empty_is_null = empty_as_null && !(to.is_text() || to == ColumnType::Binary);
            let sent_as = match from {
                _ if to == ColumnType::Binary => ColumnType::Binary,
                _ if from.is_signed_integer() || *from == DataType::Boolean && !to.is_text() => ColumnType::BigInt,
                // A server would round 1.5 without a word, and take '5' for the bits of a character.
                _ if to.is_integer() || target.is_bits && to != ColumnType::Boolean => ColumnType::BigInt,
                _ if target.is_bits => ColumnType::Boolean,
                _ => ColumnType::String,
            };
            let converted = convert_exactly(column, sent_as)?;
            let is_empty =
                |row| empty_is_null && column.as_string_opt::<i32>().is_some_and(|text| text.value(row).is_empty());
            let reason = || format!("column `{}`: the value is not a valid {to}", target.name);
            let unfit = converted.unfit.into_iter().filter(|&row| !is_empty(row));
            rejections.extend(unfit.map(|row| Rejection { row, reason: reason() }));
            columns.push(match sent_as {
                ColumnType::Boolean => (cast(&converted.values, &DataType::Int64)?, false),
                _ => (converted.values, empty_is_null),
            });
        }
        Ok(Cells(columns))
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Param<'_>> {
        self.0.iter().map(move |(column, empty_is_null)| match column.data_type() {
            _ if column.is_null(row) => Param::Null,
            DataType::Int64 => Param::Integer(column.as_primitive::<Int64Type>().value(row)),
            DataType::Binary => Param::Bytes(column.as_binary::<i32>().value(row)),
            _ => Some(column.as_string::<i32>().value(row)).filter(|text| !(*empty_is_null && text.is_empty())).into(),
        })
    }

    /// These rows in the escaped, tab-separated text that both LOAD DATA and COPY read.
    pub fn lines(&self, rows: &[usize], dialect: &dyn Dialect) -> Vec<u8> {
        let size = |(column, _): &(ArrayRef, bool)| column.get_buffer_memory_size();
        let mut lines = Vec::with_capacity(self.0.iter().map(size).sum());
        for &row in rows {
            for cell in self.row(row) {
                match (cell, dialect.hex_prefix()) {
                    (Param::Null, _) => lines.extend_from_slice(b"\\N"),
                    (Param::Integer(number), _) => {
                        lines.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
                    }
                    (Param::Real(number), _) => lines.extend_from_slice(number.to_string().as_bytes()),
                    (Param::Bytes(bytes), Some(prefix)) => lines.extend([prefix, &hex::encode(bytes)].concat().bytes()),
                    (Param::Bytes(bytes), None) => escape(bytes, &mut lines),
                    (Param::Text(text), _) => escape(text.as_bytes(), &mut lines),
                }
                lines.push(b'\t');
            }
            lines.pop();
            lines.push(b'\n');
        }
        lines
    }
}

fn escape(value: &[u8], lines: &mut Vec<u8>) {
    // Without branches, so that it is vectorized: few values need escaping.
    if !value.iter().fold(false, |found, &byte| found | (byte <= b'\r') | (byte == b'\\')) {
        return lines.extend_from_slice(value);
    }
    for &byte in value {
        match byte {
            b'\\' => lines.extend_from_slice(b"\\\\"),
            b'\t' => lines.extend_from_slice(b"\\t"),
            b'\n' => lines.extend_from_slice(b"\\n"),
            b'\r' => lines.extend_from_slice(b"\\r"),
            _ => lines.push(byte),
        }
    }
}
