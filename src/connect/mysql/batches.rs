//! Rows of the text protocol gathered into Arrow columns. Values stay the server's own text, so no digit is lost.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, BinaryBuilder, BooleanArray, RecordBatch, StringArray, UInt64Array};
use mysql::consts::ColumnType::*;
use mysql::{Column, Value};

use crate::error::Result;
use crate::value::{BATCH_BYTES, BATCH_ROWS, batch_of};

const BINARY_CHARSET: u16 = 63;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Integer,
    OtherNumber,
    Date,
    Flag,
    Bits,
    Text,
    Bytes,
}

impl Content {
    pub fn of(column: &Column) -> Content {
        match column.column_type() {
            MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG => {
                Content::Integer
            }
            MYSQL_TYPE_DECIMAL
            | MYSQL_TYPE_NEWDECIMAL
            | MYSQL_TYPE_FLOAT
            | MYSQL_TYPE_DOUBLE
            | MYSQL_TYPE_YEAR
            | MYSQL_TYPE_TIME
            | MYSQL_TYPE_NULL => Content::OtherNumber,
            MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Content::Date,
            MYSQL_TYPE_BIT if column.column_length() == 1 => Content::Flag,
            MYSQL_TYPE_BIT => Content::Bits,
            MYSQL_TYPE_JSON => Content::Text,
            _ if column.character_set() == BINARY_CHARSET => Content::Bytes,
            _ => Content::Text,
        }
    }

    fn column(self, cells: BinaryArray) -> ArrayRef {
        let bits = |cell: &[u8]| cell.iter().fold(0u64, |number, &byte| number << 8 | u64::from(byte));
        match self {
            Content::Bytes => Arc::new(cells),
            // An expression over a BIT column may come as digits instead of bits.
            Content::Flag => {
                Arc::new(cells.iter().map(|cell| Some(!matches!(cell?, [0] | b"0"))).collect::<BooleanArray>())
            }
            Content::Bits => Arc::new(cells.iter().map(|cell| cell.map(bits)).collect::<UInt64Array>()),
            // Text that is not UTF-8 stays bytes, and the writer rejects the rows that hold it.
            _ => StringArray::try_from_binary(cells.clone())
                .map_or_else(|_| Arc::new(cells) as ArrayRef, |text| Arc::new(text)),
        }
    }
}

pub struct BatchBuilder {
    columns: Vec<(Content, BinaryBuilder)>,
    rows: usize,
    bytes: usize,
}

impl BatchBuilder {
    pub fn new(columns: &[Column]) -> Self {
        BatchBuilder {
            columns: columns.iter().map(|column| (Content::of(column), BinaryBuilder::new())).collect(),
            rows: 0,
            bytes: 0,
        }
    }

    pub fn append(&mut self, row: &mysql::Row) {
        for (index, (content, cells)) in self.columns.iter_mut().enumerate() {
            match row.as_ref(index) {
                Some(Value::Bytes(cell)) if !(*content == Content::Date && is_zero_date(cell)) => {
                    self.bytes += cell.len();
                    cells.append_value(cell);
                }
                _ => cells.append_null(),
            }
        }
        self.rows += 1;
    }

    pub fn is_full(&self) -> bool {
        self.rows >= BATCH_ROWS || self.bytes >= BATCH_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn finish(&mut self) -> Result<RecordBatch> {
        let rows = std::mem::take(&mut self.rows);
        self.bytes = 0;
        let column = |(content, cells): &mut (Content, BinaryBuilder)| {
            let next = BinaryBuilder::with_capacity(rows, cells.values_slice().len() * 9 / 8);
            content.column(std::mem::replace(cells, next).finish())
        };
        batch_of(self.columns.iter_mut().map(column).collect(), rows)
    }
}

/// MySQL's spelling of "no date".
fn is_zero_date(cell: &[u8]) -> bool {
    cell.starts_with(b"0000-00-00") && !cell.iter().any(|byte| matches!(byte, b'1'..=b'9'))
}
