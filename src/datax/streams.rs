//! The parameters of streamreader and streamwriter.

use std::path::PathBuf;

use super::section::Section;
use super::{Surroundings, local_path};
use crate::error::Result;
use crate::model::{Column, ColumnType};
use crate::value::{JavaPattern, calendar, is_valid};

#[derive(Clone)]
pub struct StreamReader {
    pub rows_per_channel: u64,
    pub columns: Vec<Column>,
    pub values: Vec<Made>,
}

#[derive(Clone)]
pub enum Made {
    Constant(String),
    /// The range of a number, of a time in milliseconds or of a text's length; or the odds of false and true.
    Random(i64, i64),
}

pub struct StreamWriter {
    pub delimiter: String,
    pub prints: bool,
    pub file: Option<PathBuf>,
}

const MAX_RANDOM_LENGTH: i64 = 64 << 20;

fn made(column: &Section, column_type: ColumnType) -> Result<Made> {
    let pattern: JavaPattern = column.text("dateFormat")?.unwrap_or("yyyy-MM-dd HH:mm:ss".into()).parse()?;
    let is_time = column_type == ColumnType::Timestamp;
    if let Some(value) = column.raw_text("value")? {
        let value = if is_time { pattern.parse(&value).map(calendar::timestamp_text) } else { Some(value) };
        return value
            .filter(|value| is_valid(value, column_type))
            .map(Made::Constant)
            .ok_or_else(|| column.wrong("value", "is not of its type"));
    }
    let range = column.text("random")?.ok_or_else(|| column.missing("value"))?;
    let bound = |text: &str| {
        if is_time { Some(calendar::to_micros(pattern.parse(text)?) / 1000) } else { text.trim().parse().ok() }
    };
    let is_length = matches!(column_type, ColumnType::String | ColumnType::Binary);
    let is_sound = |&(low, high): &(i64, i64)| {
        (low <= high || column_type == ColumnType::Boolean) && (!is_length || low >= 0 && high <= MAX_RANDOM_LENGTH)
    };
    let bounds = range.split_once(',').and_then(|(low, high)| bound(low).zip(bound(high))).filter(is_sound);
    bounds
        .map(|(low, high)| Made::Random(low, high))
        .ok_or_else(|| column.wrong("random", "must be two bounds, such as \"0,10\""))
}

impl StreamReader {
    pub(super) fn plan(parameters: &Section) -> Result<Self> {
        let rows_per_channel =
            parameters.number("sliceRecordCount")?.ok_or_else(|| parameters.missing("sliceRecordCount"))?;
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        for column in parameters.sections("column")? {
            let column_type = super::files::flight_type(&column)?;
            values.push(made(&column, column_type)?);
            columns.push(Column::new(format!("_c{}", columns.len()), column_type));
        }
        Ok(StreamReader { rows_per_channel, columns, values })
    }
}

impl StreamWriter {
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings) -> Result<Self> {
        parameters.ignore(&["encoding"]);
        Ok(StreamWriter {
            delimiter: parameters.raw_text("fieldDelimiter")?.unwrap_or("\t".into()),
            prints: parameters.flag("print")?.unwrap_or(true),
            file: parameters
                .text("path")?
                .zip(parameters.text("fileName")?)
                .map(|(path, name)| local_path(&path, surroundings).join(name)),
        })
    }
}
