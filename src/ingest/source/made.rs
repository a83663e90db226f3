//! The made-up rows of streamreader.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray};

use crate::datax::{Made, StreamReader};
use crate::error::Result;
use crate::flow::{Rows, Source};
use crate::model::{Column, ColumnType};
use crate::value::{BATCH_BYTES, BATCH_ROWS, batch_of};

pub struct MadeSource<'a> {
    pub reader: &'a StreamReader,
    pub channels: usize,
}

fn values(made: &Made, column_type: ColumnType, rows: usize) -> ArrayRef {
    let (low, high) = match made {
        Made::Constant(text) => return Arc::new(StringArray::new_repeated(text, rows)),
        Made::Random(low, high) => (*low, *high),
    };
    let numbers = (0..rows).map(|_| fastrand::i64(low..=high));
    match column_type {
        ColumnType::Boolean => Arc::new(BooleanArray::from_iter(
            (0..rows).map(|_| Some(fastrand::f64() * (low as f64 + high as f64) >= low as f64)),
        )),
        ColumnType::Double => Arc::new(Float64Array::from_iter_values(
            (0..rows).map(|_| low as f64 + fastrand::f64() * (high as f64 - low as f64)),
        )),
        ColumnType::Timestamp => {
            Arc::new(TimestampMicrosecondArray::from_iter_values(numbers.map(|millis| millis * 1000)))
        }
        ColumnType::String | ColumnType::Binary => Arc::new(StringArray::from_iter_values(
            numbers.map(|length| (0..length).map(|_| fastrand::alphanumeric()).collect::<String>()),
        )),
        _ => Arc::new(Int64Array::from_iter_values(numbers)),
    }
}

impl Source for MadeSource<'_> {
    fn columns(&self) -> &[Column] {
        &self.reader.columns
    }

    fn parts(&self) -> usize {
        self.channels
    }

    fn read(&self, _part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        // The first row tells how many fit in a batch.
        let (mut left, mut room) = (self.reader.rows_per_channel, 1);
        while left > 0 {
            let rows = left.min(room) as usize;
            let columns = self
                .reader
                .values
                .iter()
                .zip(self.columns())
                .map(|(made, column)| values(made, column.column_type, rows));
            let batch = batch_of(columns.collect(), rows)?;
            room = (BATCH_BYTES as u64 * rows as u64 / crate::flow::data_bytes(&batch).max(1))
                .clamp(1, BATCH_ROWS.min(rows * 64) as u64);
            left -= rows as u64;
            on_rows(batch.into())?;
        }
        Ok(())
    }
}
