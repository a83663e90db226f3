//! Hive's CAST: what does not fit is NULL, except between integers, which wrap as in Java.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, TimestampMicrosecondArray, new_null_array};
use arrow::compute;
use arrow::datatypes::*;

use super::dates;
use crate::error::Result;
use crate::model::ColumnType;
use crate::value::{Reading, as_text, calendar, parse_column};

/// Up to this many digits, dividing by a power of ten gives the nearest double.
const EXACT_IN_A_DOUBLE: u8 = 15;

pub fn cast(values: &ArrayRef, to: ColumnType) -> Result<ArrayRef> {
    let from = values.data_type();
    let through_text = || Ok(parse_column(&printed(values)?, to, Reading::Hive));
    match (from, to) {
        (DataType::Null, _) => Ok(new_null_array(&to.arrow(), values.len())),
        (DataType::Utf8, ColumnType::Date) => dates::text_to_date(values.as_string(), true),
        (DataType::Utf8, ColumnType::Timestamp) => dates::text_to_timestamp(values.as_string()),
        (DataType::Utf8, _) | (_, ColumnType::String | ColumnType::Varchar(_)) => through_text(),
        (DataType::Float32 | DataType::Float64, ColumnType::Decimal(..))
        | (DataType::Decimal128(..), ColumnType::Float) => through_text(),
        (DataType::Decimal128(precision, _), ColumnType::Double) if *precision > EXACT_IN_A_DOUBLE => through_text(),
        (DataType::Timestamp(..), ColumnType::Date) => {
            Ok(Arc::new(values.as_primitive::<TimestampMicrosecondType>().unary::<_, Date32Type>(calendar::day_of)))
        }
        _ if from.is_floating() && to.is_integer() => {
            // Java saturates at the ends of a long or an int, and only then narrows.
            let whole = |value: f64| if to == ColumnType::BigInt { value as i64 } else { i64::from(value as i32) };
            let doubles = compute::cast(values, &DataType::Float64)?;
            Ok(narrowed(&doubles.as_primitive::<Float64Type>().unary(whole), to))
        }
        _ if from.is_integer() && to.is_integer() => {
            Ok(narrowed(compute::cast(values, &DataType::Int64)?.as_primitive(), to))
        }
        _ => Ok(compute::cast(values, &to.arrow())?),
    }
}

pub fn parsed(text: &StringArray, to: ColumnType) -> ArrayRef {
    if to == ColumnType::Timestamp {
        let time = |cell: Option<&str>| calendar::parse(cell?.trim_matches(' ').as_bytes()).map(calendar::to_micros);
        return Arc::new(text.iter().map(time).collect::<TimestampMicrosecondArray>());
    }
    let numbers = parse_column(text, to, Reading::Exact);
    Arc::new(
        numbers
            .as_primitive::<Float64Type>()
            .unary_opt::<_, Float64Type>(|number| number.is_finite().then_some(number)),
    )
}

pub fn narrowed(values: &arrow::array::Int64Array, to: ColumnType) -> ArrayRef {
    match to {
        ColumnType::TinyInt => Arc::new(values.unary::<_, Int8Type>(|value| value as i8)),
        ColumnType::SmallInt => Arc::new(values.unary::<_, Int16Type>(|value| value as i16)),
        ColumnType::Int => Arc::new(values.unary::<_, Int32Type>(|value| value as i32)),
        _ => Arc::new(values.clone()),
    }
}

/// A cast spells two types unlike a result does: booleans in capitals, and decimals without trailing zeros.
fn printed(values: &ArrayRef) -> Result<StringArray> {
    Ok(match values.data_type() {
        DataType::Boolean => {
            values.as_boolean().iter().map(|value| Some(if value? { "TRUE" } else { "FALSE" })).collect()
        }
        DataType::Decimal128(_, 1..) => {
            as_text(values)?.iter().map(|text| Some(text?.trim_end_matches('0').trim_end_matches('.'))).collect()
        }
        _ => as_text(values)?,
    })
}
