//! A column of text read as a type. What does not parse becomes NULL, and the caller decides what that means.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, BooleanArray, PrimitiveArray, StringArray, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::*;
use jiff::civil::DateTime;

use super::{calendar, number};
use crate::model::ColumnType;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// For loads: a value is kept whole or not at all.
    Exact,
    /// For queries: as Hive reads it, dropping fractions and cutting text to length.
    Hive,
}

pub fn parse_column(text: &StringArray, to: ColumnType, reading: Reading) -> ArrayRef {
    match to {
        ColumnType::Void => new_null_array(&DataType::Null, text.len()),
        ColumnType::Boolean => Arc::new(text.iter().map(|cell| boolean(cell?, reading)).collect::<BooleanArray>()),
        ColumnType::TinyInt => integers::<Int8Type>(text, reading),
        ColumnType::SmallInt => integers::<Int16Type>(text, reading),
        ColumnType::Int => integers::<Int32Type>(text, reading),
        ColumnType::BigInt => integers::<Int64Type>(text, reading),
        ColumnType::Float => floats::<Float32Type>(text, reading),
        ColumnType::Double => floats::<Float64Type>(text, reading),
        ColumnType::Decimal(precision, scale) => {
            let values =
                each::<Decimal128Type>(text, |cell| number::decimal(cell.trim_ascii().as_bytes(), precision, scale));
            Arc::new(values.with_data_type(to.arrow()))
        }
        ColumnType::String => Arc::new(text.clone()),
        ColumnType::Varchar(length) => {
            let fit = |cell| fit_length(cell?, length.into(), reading);
            Arc::new(text.iter().map(fit).collect::<StringArray>())
        }
        ColumnType::Binary => Arc::new(BinaryArray::from(text.clone())),
        ColumnType::Date => {
            Arc::new(each::<Date32Type>(text, |cell| Some(calendar::day_of(calendar::to_micros(time(cell, reading)?)))))
        }
        ColumnType::Timestamp => Arc::new(each::<TimestampMicrosecondType>(text, |cell| {
            let time = time(cell, reading).filter(|time| reading == Reading::Hive || time.nanosecond() == 0)?;
            Some(calendar::to_micros(time))
        })),
    }
}

/// Whether a load would take this text as a value of the type, and a query would read it too.
pub fn is_valid(text: &str, column_type: ColumnType) -> bool {
    [Reading::Exact, Reading::Hive]
        .iter()
        .all(|&reading| parse_column(&StringArray::from(vec![text]), column_type, reading).is_valid(0))
}

fn each<T: ArrowPrimitiveType>(text: &StringArray, parse: impl Fn(&str) -> Option<T::Native>) -> PrimitiveArray<T> {
    let mut values = vec![T::Native::default(); text.len()];
    let valid = BooleanBuffer::collect_bool(text.len(), |row| {
        text.is_valid(row) && parse(text.value(row)).map(|value| values[row] = value).is_some()
    });
    PrimitiveArray::new(values.into(), Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0))
}

fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(text: &StringArray, reading: Reading) -> ArrayRef {
    Arc::new(each::<T>(text, |cell| {
        let whole = match number::whole_part(cell.trim_ascii().as_bytes()) {
            Some((_, true)) if reading == Reading::Exact => None,
            Some((whole, _)) => Some(whole),
            None if reading == Reading::Exact => scientific_integer(cell),
            None => None,
        };
        whole?.try_into().ok()
    }))
}

/// A double such as 1.0E7 is an integer, although its text is not.
fn scientific_integer(cell: &str) -> Option<i64> {
    const SCALE: u8 = 19;
    let scaled = number::decimal(cell.as_bytes(), 38, SCALE)?;
    let unit = number::power_of_ten(SCALE);
    (scaled % unit == 0 && scaled != 0).then(|| (scaled / unit).try_into().ok())?
}

fn floats<T: ArrowPrimitiveType<Native: FromStr + Into<f64>>>(text: &StringArray, reading: Reading) -> ArrayRef {
    Arc::new(each::<T>(text, |cell| {
        let cell = cell.trim_ascii();
        // Java takes a type suffix, as in `1.5d`.
        let cell =
            if reading == Reading::Hive { cell.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(cell) } else { cell };
        let value: T::Native = number::is_float_text(cell).then(|| cell.parse().ok())??;
        let overflowed = value.into().is_infinite() && !cell.ends_with("Infinity");
        (reading == Reading::Hive || !overflowed).then_some(value)
    }))
}

fn boolean(cell: &str, reading: Reading) -> Option<bool> {
    match cell {
        _ if cell.eq_ignore_ascii_case("true") => Some(true),
        _ if cell.eq_ignore_ascii_case("false") => Some(false),
        _ if reading == Reading::Exact => cell.parse::<i64>().ok().map(|number| number != 0),
        _ => None,
    }
}

fn fit_length(cell: &str, length: usize, reading: Reading) -> Option<&str> {
    match cell.char_indices().nth(length) {
        None => Some(cell),
        Some((end, _)) => (reading == Reading::Hive).then(|| &cell[..end]),
    }
}

fn time(cell: &str, reading: Reading) -> Option<DateTime> {
    let cell = cell.trim_ascii().as_bytes();
    calendar::parse(cell)
        .or_else(|| calendar::parse_compact(cell).filter(|_| reading == Reading::Exact).map(Into::into))
}
