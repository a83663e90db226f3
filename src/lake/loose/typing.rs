//! Types for columns of text. SQL needs them, or `paid <= amount` would compare letters.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::Date32Type;
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use regex::Regex;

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
    /// As written, but a number has no currency sign or thousands separator.
    Plain,
    /// A value that is no time is NULL.
    Time,
}

const OTHERS: [(View, &str, ColumnType); 3] = [
    (View::Written, " (as written)", ColumnType::String),
    (View::Plain, " (plain)", ColumnType::String),
    (View::Time, " (as a time)", ColumnType::Timestamp),
];

impl View {
    pub fn name_for(self, column: &str) -> String {
        format!("{column}{}", OTHERS.iter().find(|other| other.0 == self).map_or("", |other| other.1))
    }

    /// With the column's own name.
    pub(super) fn of(name: &str) -> (View, &str) {
        OTHERS
            .iter()
            .find_map(|(view, ending, _)| Some((*view, name.strip_suffix(ending)?)))
            .unwrap_or((View::Typed, name))
    }

    pub(super) fn others(column: &Column) -> [Column; 3] {
        OTHERS.map(|(view, _, column_type)| Column::new(view.name_for(&column.name), column_type))
    }
}

/// How a file groups its digits and starts a fraction.
#[derive(Clone, Copy)]
pub enum Numbers {
    /// `1,200.50`
    WithPoint,
    /// `1.200,50`, or else as the other.
    WithComma,
}

impl Numbers {
    /// `¥1,200.50` as `1200.50`.
    fn plain(self, cell: &str) -> Cow<'_, str> {
        static FORMS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [("[.]", ",[0-9]+"), (",", "([.][0-9]+)?")].map(|(group, fraction)| {
                let pattern = format!("^ *[-−]?[¥￥$€£]?-?([1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[0-9]+){fraction} *$");
                Regex::new(&pattern).expect("a valid pattern")
            })
        });
        let without = |group| cell.replace([group, '¥', '￥', '$', '€', '£'], "").replace('−', "-");
        match self {
            Numbers::WithComma if FORMS[0].is_match(cell) => without('.').replace(',', ".").into(),
            _ if FORMS[1].is_match(cell) => without(',').into(),
            _ => cell.into(),
        }
    }

    fn all_plain(self, text: &StringArray) -> StringArray {
        let is_plain = text.value_data().is_ascii() && memchr::memchr2(b',', b'$', text.value_data()).is_none();
        if is_plain { text.clone() } else { text.iter().map(|cell| Some(self.plain(cell?))).collect() }
    }
}

/// An error comes with its row.
pub fn typed(
    text: &StringArray,
    column: &Column,
    numbers: Numbers,
    zone: &TimeZone,
) -> Result<ArrayRef, (usize, Error)> {
    let (view, Column { name, column_type, .. }) = (View::of(&column.name).0, column);
    let times = || {
        TimestampMicrosecondArray::from_iter(
            text.iter().map(|cell| calendar::parse_as_saved(cell?, zone).map(calendar::to_micros)),
        )
    };
    let values: ArrayRef = match *column_type {
        ColumnType::Timestamp => Arc::new(times()),
        ColumnType::Date => Arc::new(times().unary_opt::<_, Date32Type>(|micros| {
            (micros % calendar::MICROS_PER_DAY == 0).then(|| calendar::day_of(micros))
        })),
        other if other.is_numeric() || view == View::Plain => {
            parse_column(&numbers.all_plain(text), other, Reading::Exact)
        }
        other => parse_column(text, other, Reading::Exact),
    };
    let is_unfit = |&row: &usize| values.is_null(row) && !text.value(row).trim().is_empty();
    let is_strict = values.null_count() > text.null_count() && view == View::Typed;
    is_strict.then(|| (0..text.len()).find(is_unfit)).flatten().map_or(Ok(Arc::clone(&values)), |row| {
        let hint = format!("if it may be, give the column's type, as in `read: {{ types: {{ {name}: string }} }}`");
        Err((row, Error::failed(format!("this `{name}` is not a {column_type}, as its others are")).hint(hint)))
    })
}

/// Each column with the type that its first values suggest, unless it is `declared`. A column that the first rows of JSON
/// lack may be declared too.
pub fn columns_of(files: &[(&DataFile, Arc<Records>)], declared: &IndexMap<String, ColumnType>) -> Result<Vec<Column>> {
    let mut types = IndexMap::<String, Option<ColumnType>>::new();
    for (file, records) in files {
        match &**records {
            Records::Csv(csv) => types.extend(csv.names.iter().map(|name| (name.clone(), None))),
            Records::Json if types.is_empty() => types.extend(json::keys(file)?.into_iter().map(|name| (name, None))),
            Records::Json => {}
        }
    }
    types.extend(declared.iter().map(|(name, column_type)| (name.to_lowercase(), Some(*column_type))));
    for (file, records) in files {
        // A column that starts empty is followed as far as it takes, so each round asks for fewer.
        for is_first_batch in [true, false] {
            let has = |name: &String| if let Records::Csv(csv) = &**records { csv.names.contains(name) } else { true };
            let unknown: Vec<String> = types
                .iter()
                .filter(|(name, found)| found.is_none() && has(name))
                .map(|(name, _)| name.clone())
                .collect();
            if unknown.is_empty() {
                break;
            }
            for batch in records.cells(text_of(file)?, file, 0, unknown.clone())? {
                for (name, cells) in unknown.iter().zip(batch?.0) {
                    types[name] = types[name].or_else(|| suggested(&records.numbers().all_plain(&cells)));
                }
                if is_first_batch || unknown.iter().all(|name| types[name].is_some()) {
                    break;
                }
            }
        }
    }
    Ok(types.into_iter().map(|(name, found)| Column::new(name, found.unwrap_or(ColumnType::String))).collect())
}

fn number_type(numbers: &[&str]) -> ColumnType {
    let is_padded = |number: &&str| number.len() > 1 && number.starts_with(['0', '+']) && !number.contains('.');
    // Codes and phone numbers, whose zeros count.
    if numbers.iter().any(is_padded)
        && numbers.iter().all(|number| number.len() == numbers[0].len() || number.len() > 6)
    {
        return ColumnType::String;
    }
    let room = |number: &&str| {
        let unsigned = number.trim_start_matches(['-', '+']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let is_plain = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        match (whole.len(), fraction.len()) {
            _ if number.parse::<i64>().is_ok() => 0,
            (..=18, ..=10) if is_plain => 1,
            (..=28, ..=10) if is_plain => 2,
            (_, 0) if is_plain => 4,
            _ => 3,
        }
    };
    [ColumnType::BigInt, FRACTION, ColumnType::Decimal(38, 10), ColumnType::Double, ColumnType::String]
        [numbers.iter().map(room).max().unwrap_or(0)]
}

/// The type of at least half the values, so that a few bad ones are reported rather than turning numbers into text.
fn suggested(cells: &StringArray) -> Option<ColumnType> {
    let values: Vec<&str> = cells.iter().flatten().map(str::trim).filter(|cell| !cell.is_empty()).collect();
    let most = |is_kind: &dyn Fn(&str) -> bool| {
        Some(Vec::from_iter(values.iter().copied().filter(|value| is_kind(value))))
            .filter(|found| 2 * found.len() >= values.len())
    };
    values.first()?;
    Some(if let Some(numbers) = most(&number::is_number) {
        number_type(&numbers)
    } else if let Some(times) = most(&|value| calendar::parse_as_saved(value, &TimeZone::UTC).is_some()) {
        if times.iter().any(|time| time.contains(':')) { ColumnType::Timestamp } else { ColumnType::Date }
    } else if most(&|value| ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word))).is_some() {
        ColumnType::Boolean
    } else {
        ColumnType::String
    })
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
            ("1|12345678901234567890", "decimal(38,10)"),
            ("100|007", "string"),
            ("+8613812345678", "string"),
            ("2024/1/5|2024-01-15", "date"),
            ("2024/1/5 9:05|soon", "timestamp"),
            ("TRUE|false", "boolean"),
            ("a|b|1", "string"),
            ("05|100", "bigint"),
            ("¥1,200.50|$3", "decimal(28,10)"),
            ("1,2|3,4", "string"),
        ];
        for (values, expected) in cases {
            assert_eq!(
                suggested(&Numbers::WithPoint.all_plain(&StringArray::from_iter_values(values.split('|'))))
                    .unwrap()
                    .to_string(),
                expected,
                "{values}"
            );
        }
    }
}
