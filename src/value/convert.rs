//! Conversion for loads: a value either arrives whole, or its row is rejected with a reason.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::{Reading, as_text, parse_column};
use crate::error::Result;
use crate::model::{Column, ColumnType};

/// Why a row of a batch cannot be written. The reason never quotes the value, which may be personal.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    pub row: usize,
    pub reason: String,
}

pub struct Converted {
    pub values: ArrayRef,
    /// The rows whose value did not fit, and is NULL in `values`.
    pub unfit: Vec<usize>,
}

pub fn convert_exactly(column: &ArrayRef, to: ColumnType) -> Result<Converted> {
    let from = column.data_type();
    let values = match to {
        _ if *from == to.arrow() && !matches!(to, ColumnType::Varchar(_)) => Arc::clone(column),
        _ if from.is_integer() && to.is_integer() => cast(column, &to.arrow())?,
        _ if *from == DataType::Boolean && to.is_numeric() => {
            convert_exactly(&cast(column, &DataType::Int8)?, to)?.values
        }
        _ => parse_column(&as_text(column)?, to, Reading::Exact),
    };
    let unfit = match values.null_count() > column.logical_null_count() {
        true => (0..column.len()).filter(|&row| values.is_null(row) && column.is_valid(row)).collect(),
        false => Vec::new(),
    };
    Ok(Converted { values, unfit })
}

/// Converts by position. Rejected rows stay in the batch, so that row numbers keep their meaning.
pub fn convert_rows(batch: &RecordBatch, columns: &[Column], rejections: &mut Vec<Rejection>) -> Result<RecordBatch> {
    let mut converted = Vec::with_capacity(columns.len());
    for (values, column) in batch.columns().iter().zip(columns) {
        let Converted { values, unfit } = convert_exactly(values, column.column_type)?;
        let reason = || format!("column `{}`: the value is not a valid {}", column.name, column.column_type);
        rejections.extend(unfit.into_iter().map(|row| Rejection { row, reason: reason() }));
        converted.push(values);
    }
    Ok(RecordBatch::try_new(Column::schema(columns), converted)?)
}

/// Rejects the rows with a value that has no text, such as bytes that are not UTF-8.
pub fn all_as_text(batch: &RecordBatch, rejections: &mut Vec<Rejection>) -> Result<Vec<StringArray>> {
    let as_text: Vec<_> =
        batch.schema_ref().fields().iter().map(|field| Column::new(field.name(), ColumnType::String)).collect();
    Ok(convert_rows(batch, &as_text, rejections)?.columns().iter().map(|column| column.as_string().clone()).collect())
}

#[cfg(test)]
mod tests {
    use arrow::array::{BinaryArray, Float64Array};

    use super::*;

    fn unfit(values: impl Array + 'static, to: &str) -> Vec<usize> {
        convert_exactly(&(Arc::new(values) as ArrayRef), to.parse().unwrap()).unwrap().unfit
    }

    #[test]
    fn nothing_is_cut_to_fit() {
        assert_eq!(
            unfit(StringArray::from(vec![Some("1.00"), Some("1.5"), None, Some("128"), Some("")]), "tinyint"),
            [1, 3, 4]
        );
        assert_eq!(unfit(Float64Array::from(vec![1e7, 0.5, 1e300]), "bigint"), [1, 2]);
        assert_eq!(unfit(StringArray::from(vec!["张三丰", "abcd"]), "varchar(3)"), [1]);
        assert_eq!(unfit(StringArray::from(vec!["1e39", "1e38"]), "float"), [0]);
        assert_eq!(unfit(BinaryArray::from(vec![&b"ok"[..], b"\xff"]), "string"), [1]);
        let times = vec!["2024-01-02 03:04:05.123456", "2024-01-02 03:04:05.1234567", "2024-00-10", "20240102"];
        assert_eq!(unfit(StringArray::from(times), "timestamp"), [1, 2]);
    }
}
