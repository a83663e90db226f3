//! The lines of COPY TO, in which every type is text, gathered into columns.

use tokio_postgres::Column;
use tokio_postgres::types::Type;

use crate::connect::text_columns::{TextColumn, TextRows};
use crate::connect::{OnBatch, ServerColumn, decimal_type};
use crate::error::{Error, Result};
use crate::model::ColumnType;

pub fn server_column(column: &Column) -> ServerColumn {
    let column_type = match *column.type_() {
        Type::BOOL => ColumnType::Boolean,
        Type::INT2 | Type::INT4 => ColumnType::Int,
        Type::INT8 | Type::OID => ColumnType::BigInt,
        Type::FLOAT4 => ColumnType::Float,
        Type::FLOAT8 => ColumnType::Double,
        Type::NUMERIC => {
            let modifier = i64::from(column.type_modifier()) - 4;
            decimal_type(modifier >> 16, modifier & 0xffff)
        }
        Type::DATE => ColumnType::Date,
        Type::TIMESTAMP | Type::TIMESTAMPTZ => ColumnType::Timestamp,
        Type::BYTEA => ColumnType::Binary,
        _ => ColumnType::String,
    };
    ServerColumn::new(column.name(), column_type)
}

pub struct Decoder {
    rows: TextRows,
    /// The columns whose values end in the session zone's offset, which is dropped.
    has_offset: Vec<bool>,
}

impl Decoder {
    pub fn new(columns: &[Column], keeps_offsets: bool) -> Self {
        Decoder {
            rows: TextRows::new(columns.iter().map(|column| server_column(column).column_type)),
            has_offset: columns.iter().map(|column| *column.type_() == Type::TIMESTAMPTZ && !keeps_offsets).collect(),
        }
    }

    /// The server sends each row in a message of its own.
    pub fn push(&mut self, line: &[u8], on_batch: OnBatch) -> Result<()> {
        let malformed = || Error::refused("the server sent a row that does not fit its columns");
        let (mut start, mut ends) = (0, memchr::memchr2_iter(b'\t', b'\n', line));
        let has_escapes = memchr::memchr(b'\\', line).is_some();
        for ((cells, column_type), &has_offset) in self.rows.columns.iter_mut().zip(&self.has_offset) {
            let end = ends.next().ok_or_else(malformed)?;
            match (&line[start..end], column_type) {
                (b"\\N", _) => cells.push(None),
                (flag, ColumnType::Boolean) => cells.push(Some(if flag == b"t" { b"1" } else { b"0" })),
                (digits, ColumnType::Binary) => {
                    cells.push(Some(
                        &hex::decode(digits.get(br"\\x".len()..).unwrap_or(digits)).map_err(|_| malformed())?,
                    ));
                }
                (time, _) if has_offset => cells.push(Some(without_offset(time))),
                (text, _) if has_escapes => push_unescaped(text, cells),
                (text, _) => cells.push(Some(text)),
            }
            start = end + 1;
        }
        if start == line.len() { self.rows.end_row(line.len(), on_batch) } else { Err(malformed()) }
    }

    pub fn flush(&mut self, on_batch: OnBatch) -> Result<()> {
        self.rows.flush(on_batch)
    }
}

/// `infinity` and years BC stay whole, so that no writer takes them for ordinary times.
fn without_offset(time: &[u8]) -> &[u8] {
    let sign =
        time.iter().rposition(|byte| matches!(byte, b'+' | b'-')).filter(|&at| at > 10 && !time.ends_with(b"BC"));
    &time[..sign.unwrap_or(time.len())]
}

fn push_unescaped(mut text: &[u8], cells: &mut TextColumn) {
    while let Some(at) = memchr::memchr(b'\\', text).filter(|at| at + 1 < text.len()) {
        cells.bytes.extend_from_slice(&text[..at]);
        let control = b"btnvfr".iter().position(|&letter| letter == text[at + 1]);
        cells.bytes.push(control.map_or(text[at + 1], |index| 8 + index as u8));
        text = &text[at + 2..];
    }
    cells.push(Some(text));
}
