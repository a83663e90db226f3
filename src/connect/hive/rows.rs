//! A result's columns, and each fetch as an Arrow batch.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, nullif};
use arrow::datatypes::DataType;

use super::rpc::not_hive;
use super::value::Value;
use crate::connect::decimal_type;
use crate::error::Result;
use crate::model::{Column, ColumnType};
use crate::value::batch_of;

/// From a TTableSchema. Arrays, maps and structs arrive as the text that Hive prints.
pub fn columns(schema: &Value) -> Vec<Column> {
    let column = |described: &Value| {
        let entry = described[2][1].items().first().map_or(&Value::Absent, |entry| &entry[1]);
        let size = |name| entry[2][1].entry(name)[1].number().map(i64::from);
        let column_type = match entry[1].number() {
            Some(0) => ColumnType::Boolean,
            Some(1) => ColumnType::TinyInt,
            Some(2) => ColumnType::SmallInt,
            Some(3) => ColumnType::Int,
            Some(4) => ColumnType::BigInt,
            Some(5) => ColumnType::Float,
            Some(6) => ColumnType::Double,
            Some(8) => ColumnType::Timestamp,
            Some(9) => ColumnType::Binary,
            Some(15) => decimal_type(size("precision").unwrap_or(0), size("scale").unwrap_or(0)),
            Some(17) => ColumnType::Date,
            _ => ColumnType::String,
        };
        Column::new(described[1].text(), column_type)
    };
    schema[1].items().iter().map(column).collect()
}

/// From a TRowSet. `None` once there are no more rows: the flag that should say so is always false.
pub fn batch(row_set: &Value, columns: &[Column]) -> Result<Option<RecordBatch>> {
    if !row_set[4].bytes().is_empty() || !row_set[2].items().is_empty() {
        return Err(not_hive("its rows are not in columns")
            .hint("add ?hive.server2.thrift.resultset.serialize.in.tasks=false to the URL"));
    }
    let sent = row_set[3].items();
    let arrays = sent.iter().zip(columns).map(|(sent, column)| array(sent, column.column_type));
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    match arrays.first().map_or(0, |first| first.len()) {
        0 => Ok(None),
        rows if sent.len() == columns.len() && arrays.iter().all(|array| array.len() == rows) => {
            batch_of(arrays, rows).map(Some)
        }
        _ => Err(not_hive("its columns differ from those that it described")),
    }
}

fn array(sent: &Value, column_type: ColumnType) -> Result<ArrayRef> {
    // A union, with a member for each type.
    let member = if let Value::Struct(members) = sent { members.first().map(|(_, member)| member) } else { None };
    let Some((Value::Scalars(values), nulls)) = member.map(|member| (&member[1], member[2].bytes())) else {
        return Err(not_hive("a column has no values"));
    };
    let values = match (values.data_type(), column_type) {
        (DataType::Float64, ColumnType::Float) => cast(values, &DataType::Float32)?,
        (DataType::Utf8, ColumnType::Binary) => cast(values, &DataType::Binary)?,
        // Hive 2 ends a whole second as java.sql.Timestamp does.
        (DataType::Utf8, ColumnType::Timestamp)
            if values.as_string::<i32>().iter().flatten().any(|time| time.ends_with(".0")) =>
        {
            let times = values.as_string::<i32>().iter().map(|time| time.map(|time| time.trim_end_matches(".0")));
            Arc::new(times.collect::<StringArray>())
        }
        _ => values.clone(),
    };
    if nulls.iter().all(|&bits| bits == 0) {
        return Ok(values);
    }
    // The bitmap ends at its last NULL.
    let mut nulls = nulls.to_vec();
    nulls.resize(values.len().div_ceil(8), 0);
    Ok(nullif(&values, &BooleanArray::new(BooleanBuffer::new(nulls.into(), 0, values.len()), None))?)
}
