//! Types for columns of text. SQL needs them, or `paid <= amount` would compare letters.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringArray, TimestampMicrosecondArray};
use indexmap::IndexMap;
use jiff::tz::TimeZone;

use super::{Records, json, text_of};
use crate::error::{Error, Result};
use crate::lake::DataFile;
use crate::model::{Column, ColumnType};
use crate::value::{Reading, calendar, number, parse_column};

/// Room for any amount of money, and for its sum.
const FRACTION: ColumnType = ColumnType::Decimal(28, 10);

/// The ways to read a column, each under a name of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// A value that is not of the type is an error.
    Typed,
    Written,
    /// A value that is no time is NULL.
    Time,
}

const ENDINGS: [(View, &str); 2] = [(View::Written, " (as written)"), (View::Time, " (as a time)")];

impl View {
    pub fn name_for(self, column: &str) -> String {
        format!("{column}{}", ENDINGS.iter().find(|(view, _)| *view == self).map_or("", |(_, ending)| ending))
    }

    /// With the column's own name.
    pub(super) fn of(name: &str) -> (View, &str) {
        ENDINGS
            .iter()
            .find_map(|(view, ending)| Some((*view, name.strip_suffix(ending)?)))
            .unwrap_or((View::Typed, name))
    }

    pub(super) fn others(column: &Column) -> [Column; 2] {
        [(View::Written, ColumnType::String), (View::Time, ColumnType::Timestamp)]
            .map(|(view, column_type)| Column::new(view.name_for(&column.name), column_type))
    }
}

/// An error comes with its row.
pub fn typed(text: &StringArray, column: &Column, zone: &TimeZone) -> Result<ArrayRef, (usize, Error)> {
    let values = if column.column_type.is_temporal() {
        let times = text.iter().map(|cell| calendar::parse_as_saved(cell?, zone).map(calendar::to_micros));
        let times: TimestampMicrosecondArray = times.collect();
        match column.column_type {
            ColumnType::Date => Arc::new(times.unary::<_, arrow::datatypes::Date32Type>(calendar::day_of)) as ArrayRef,
            _ => Arc::new(times),
        }
    } else {
        parse_column(text, column.column_type, Reading::Exact)
    };
    let is_unfit = |&row: &usize| values.is_null(row) && !text.value(row).trim().is_empty();
    let is_strict = values.null_count() > text.null_count() && View::of(&column.name).0 == View::Typed;
    match is_strict.then(|| (0..text.len()).find(is_unfit)).flatten() {
        None => Ok(values),
        Some(row) => {
            let error =
                Error::failed(format!("this `{}` is not a {}, as its others are", column.name, column.column_type));
            Err((
                row,
                error.hint(format!(
                    "if it may be, give the column's type: `read: {{ types: {{ {}: string }} }}`",
                    column.name
                )),
            ))
        }
    }
}

/// What a file's first rows suggest.
pub struct Sample {
    pub rows: usize,
    columns: Vec<Column>,
}

impl Sample {
    pub fn of(file: &DataFile, records: &Records) -> Result<Sample> {
        let has_text: IndexMap<String, bool> = match records {
            Records::Csv(csv) => csv.names.iter().map(|name| (name.clone(), false)).collect(),
            Records::Json => json::keys(text_of(file)?, file)?,
        };
        let first = records.cells(text_of(file)?, file, 0, has_text.keys().cloned().collect())?.next().transpose()?;
        let (cells, lines) = first.unwrap_or_default();
        let column = |(at, (name, has_text)): (usize, (&String, &bool))| {
            let suggested = cells.get(at).map(suggested).filter(|found| !has_text || found.is_temporal());
            Column::new(name, suggested.unwrap_or(ColumnType::String))
        };
        Ok(Sample { rows: lines.len(), columns: has_text.iter().enumerate().map(column).collect() })
    }

    /// A column that the first rows of JSON lack may be named too.
    pub fn with(mut self, types: &IndexMap<String, ColumnType>) -> Vec<Column> {
        for (name, column_type) in types {
            let name = name.to_lowercase();
            match self.columns.iter_mut().find(|column| column.name == name) {
                Some(column) => column.column_type = *column_type,
                None => self.columns.push(Column::new(name, *column_type)),
            }
        }
        self.columns
    }
}

/// The type of at least half the values, so that a few bad ones are reported rather than turning numbers into text.
fn suggested(cells: &StringArray) -> ColumnType {
    let values: Vec<&str> = cells.iter().flatten().map(str::trim).filter(|cell| !cell.is_empty()).collect();
    let most = |is_kind: &dyn Fn(&str) -> bool| {
        let found: Vec<&str> = values.iter().copied().filter(|value| is_kind(value)).collect();
        (!found.is_empty() && 2 * found.len() >= values.len()).then_some(found)
    };
    if let Some(numbers) = most(&number::is_number) {
        let shape = |number: &str| {
            let unsigned = number.trim_start_matches('-');
            let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
            let is_plain = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
            match fraction.len() {
                // A code, whose zeros count, or a phone number.
                0 if whole.len() > 1 && whole.starts_with(['0', '+']) || whole.len() > 38 => 4,
                0 if number.parse::<i64>().is_ok() => 0,
                0 if is_plain => 2,
                ..=10 if is_plain && whole.len() <= 18 => 1,
                _ => 3,
            }
        };
        let types = [ColumnType::BigInt, FRACTION, ColumnType::Decimal(38, 0), ColumnType::Double, ColumnType::String];
        types[numbers.into_iter().map(shape).max().unwrap_or(0)]
    } else if let Some(times) = most(&|value| calendar::parse_as_saved(value, &TimeZone::UTC).is_some()) {
        if times.iter().any(|time| time.contains(':')) { ColumnType::Timestamp } else { ColumnType::Date }
    } else if most(&|value| ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word))).is_some() {
        ColumnType::Boolean
    } else {
        ColumnType::String
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_takes_the_type_of_most_of_its_values() {
        let cases = [
            ("1|-2|n/a|", "bigint"),
            ("1|2.50", "decimal(28,10)"),
            ("1|1e3", "double"),
            ("1|12345678901234567890", "decimal(38,0)"),
            ("100|007", "string"),
            ("+8613812345678", "string"),
            ("2024/1/5|2024-01-15", "date"),
            ("2024/1/5 9:05|soon", "timestamp"),
            ("TRUE|false", "boolean"),
            ("a|b|1", "string"),
            ("", "string"),
        ];
        for (values, expected) in cases {
            assert_eq!(suggested(&StringArray::from_iter_values(values.split('|'))).to_string(), expected, "{values}");
        }
    }
}
