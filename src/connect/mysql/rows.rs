//! Rows decoded straight from packets into Arrow columns.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Int64Array, NullBufferBuilder, RecordBatch, TimestampMicrosecondArray};
use mysql_common::constants::ColumnFlags;
use mysql_common::constants::ColumnType::*;
use mysql_common::packets::Column;

use super::wire::Fields;
use crate::connect::text_columns::{Fill, TextColumn};
use crate::connect::{Row, ServerColumn, decimal_type};
use crate::error::Result;
use crate::model::ColumnType;
use crate::value::calendar;

const BINARY_CHARSET: u16 = 63;

pub fn server_column(column: &Column) -> ServerColumn {
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    let column_type = match column.column_type() {
        MYSQL_TYPE_LONGLONG if is_unsigned => ColumnType::Decimal(20, 0),
        MYSQL_TYPE_LONGLONG => ColumnType::BigInt,
        MYSQL_TYPE_LONG if is_unsigned => ColumnType::BigInt,
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_YEAR => ColumnType::Int,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            // The length counts a sign and a point.
            let scale = i64::from(column.decimals());
            decimal_type(i64::from(column.column_length()) - i64::from(!is_unsigned) - i64::from(scale > 0), scale)
        }
        MYSQL_TYPE_FLOAT => ColumnType::Float,
        MYSQL_TYPE_DOUBLE => ColumnType::Double,
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => ColumnType::Date,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => ColumnType::Timestamp,
        MYSQL_TYPE_BIT if column.column_length() == 1 => ColumnType::Boolean,
        MYSQL_TYPE_BIT if column.column_length() < 64 => ColumnType::BigInt,
        MYSQL_TYPE_BIT => ColumnType::Decimal(20, 0),
        MYSQL_TYPE_JSON | MYSQL_TYPE_TIME | MYSQL_TYPE_NULL => ColumnType::String,
        _ if column.character_set() == BINARY_CHARSET => ColumnType::Binary,
        _ => ColumnType::String,
    };
    ServerColumn {
        is_bits: column.column_type() == MYSQL_TYPE_BIT,
        ..ServerColumn::new(column.name_str(), column_type)
    }
}

pub fn is_integer(column: &Column) -> bool {
    matches!(
        column.column_type(),
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
    )
}

/// How a value lies in a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Signed(u8),
    Unsigned(u8),
    Float,
    Double,
    Moment,
    Duration,
    Bits,
    Text,
    MomentAsText,
}

impl Form {
    fn of(column: &Column, is_binary: bool) -> Form {
        let integer = if column.flags().contains(ColumnFlags::UNSIGNED_FLAG) { Form::Unsigned } else { Form::Signed };
        match column.column_type() {
            // An expression over a BIT column may come as digits instead, and then has no table.
            MYSQL_TYPE_BIT if !column.org_table_ref().is_empty() || column.column_length() == 1 => Form::Bits,
            MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => {
                if is_binary {
                    Form::Moment
                } else {
                    Form::MomentAsText
                }
            }
            _ if !is_binary => Form::Text,
            MYSQL_TYPE_TINY => integer(1),
            MYSQL_TYPE_SHORT | MYSQL_TYPE_YEAR => integer(2),
            MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG => integer(4),
            MYSQL_TYPE_LONGLONG => integer(8),
            MYSQL_TYPE_FLOAT => Form::Float,
            MYSQL_TYPE_DOUBLE => Form::Double,
            MYSQL_TYPE_TIME => Form::Duration,
            _ => Form::Text,
        }
    }
}

/// A column is gathered as numbers until a value comes that only text can hold, such as 2024-00-10.
struct Gathering {
    form: Form,
    column_type: ColumnType,
    is_text: bool,
    numbers: Vec<i64>,
    nulls: NullBufferBuilder,
    text: TextColumn,
}

impl Gathering {
    fn starts_as_text(&self) -> bool {
        !matches!(self.form, Form::Signed(_) | Form::Unsigned(_) | Form::Moment)
    }

    #[inline]
    fn push_number(&mut self, number: Option<i64>) {
        if self.is_text {
            return self.push_printed(number);
        }
        self.numbers.push(number.unwrap_or(0));
        self.nulls.append(number.is_some());
    }

    #[inline(never)]
    fn push_printed(&mut self, number: Option<i64>) {
        let _ = match (number, number.filter(|_| self.form == Form::Moment).and_then(calendar::from_micros)) {
            (None, _) => Ok(()),
            (_, Some(time)) if self.column_type == ColumnType::Date => write!(self.text.bytes, "{}", time.date()),
            (_, Some(time)) => write!(self.text.bytes, "{}", calendar::timestamp_text(time)),
            (Some(number), None) => write!(self.text.bytes, "{number}"),
        };
        self.text.end_value(number.is_some());
    }

    fn turn_to_text(&mut self) {
        self.is_text = true;
        let nulls = self.nulls.finish();
        for (row, number) in std::mem::take(&mut self.numbers).into_iter().enumerate() {
            self.push_printed(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(number));
        }
    }

    #[inline(never)]
    fn push_text(&mut self, text: std::fmt::Arguments) {
        if !self.is_text {
            self.turn_to_text();
        }
        let _ = self.text.bytes.write_fmt(text);
        self.text.end_value(true);
    }

    /// As the server prints it, but with every digit.
    fn push_real<F: std::fmt::Display + std::fmt::LowerExp + Into<f64> + Copy>(&mut self, value: F) {
        match value.into() == 0.0 || (1e-15..1e15).contains(&value.into().abs()) {
            true => self.push_text(format_args!("{value}")),
            false => self.push_text(format_args!("{value:e}")),
        }
    }

    #[inline]
    fn push_moment(&mut self, bytes: &[u8]) -> Option<()> {
        let mut full = [0; 11];
        match bytes.len() {
            7 => full[..7].copy_from_slice(bytes),
            other => full.get_mut(..other)?.copy_from_slice(bytes),
        }
        let [year_low, year_high, month, day, hour, minute, second, micros @ ..] = full;
        let (year, micros) = (u16::from_le_bytes([year_low, year_high]), u32::from_le_bytes(micros));
        let seconds = i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second);
        match calendar::days_of(year.into(), month, day) {
            Some(days) => self.push_number(Some(
                (i64::from(days) * 86_400 + seconds) * calendar::MICROS_PER_SECOND + i64::from(micros),
            )),
            // MySQL's spelling of "no date".
            None if full == [0; 11] => self.push_number(None),
            None if self.column_type == ColumnType::Date => {
                self.push_text(format_args!("{year:04}-{month:02}-{day:02}"))
            }
            None => {
                let fraction = fraction(micros);
                self.push_text(format_args!(
                    "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}"
                ));
            }
        }
        Some(())
    }

    fn push_duration(&mut self, bytes: &[u8]) -> Option<()> {
        let mut full = [0; 12];
        full.get_mut(..bytes.len())?.copy_from_slice(bytes);
        let [is_negative, days, _, _, _, hour, minute, second, micros @ ..] = full;
        let (sign, hours) = (if is_negative == 1 { "-" } else { "" }, u32::from(days) * 24 + u32::from(hour));
        self.push_text(format_args!(
            "{sign}{hours:02}:{minute:02}:{second:02}{}",
            fraction(u32::from_le_bytes(micros))
        ));
        Some(())
    }

    #[inline]
    fn push(&mut self, row: &mut Fields) -> Option<()> {
        match self.form {
            Form::Text => self.text.push(Some(row.counted()?)),
            Form::Signed(8) => self.push_number(Some(i64::from_le_bytes(row.array()?))),
            Form::Signed(4) => self.push_number(Some(i32::from_le_bytes(row.array()?).into())),
            Form::Signed(2) => self.push_number(Some(i16::from_le_bytes(row.array()?).into())),
            Form::Signed(_) => self.push_number(Some(i8::from_le_bytes(row.array()?).into())),
            Form::Unsigned(width) => {
                let number =
                    row.bytes(width.into())?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
                match i64::try_from(number) {
                    Ok(number) => self.push_number(Some(number)),
                    Err(_) => self.push_text(format_args!("{number}")),
                }
            }
            Form::Moment => self.push_moment(row.counted()?)?,
            Form::Float => self.push_real(f32::from_le_bytes(row.array()?)),
            Form::Double => self.push_real(f64::from_le_bytes(row.array()?)),
            Form::Duration => self.push_duration(row.counted()?)?,
            Form::Bits => match row.counted()? {
                digit @ (b"0" | b"1") if self.column_type == ColumnType::Boolean => self.text.push(Some(digit)),
                bits => self
                    .push_text(format_args!("{}", bits.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))),
            },
            Form::MomentAsText => {
                self.text.push(Some(row.counted()?).filter(|text| text.iter().any(|byte| matches!(byte, b'1'..=b'9'))))
            }
        }
        Some(())
    }

    fn finish(&mut self) -> ArrayRef {
        let starts_as_text = self.starts_as_text();
        if std::mem::replace(&mut self.is_text, starts_as_text) {
            return self.text.finish(self.column_type);
        }
        let (rows, nulls) = (self.numbers.len(), self.nulls.finish());
        let numbers = std::mem::replace(&mut self.numbers, Vec::with_capacity(rows));
        match self.column_type {
            ColumnType::Date => Arc::new(Date32Array::new(numbers.into_iter().map(calendar::day_of).collect(), nulls)),
            ColumnType::Timestamp => Arc::new(TimestampMicrosecondArray::new(numbers.into(), nulls)),
            _ => Arc::new(Int64Array::new(numbers.into(), nulls)),
        }
    }
}

fn fraction(micros: u32) -> String {
    format!(".{micros:06}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub struct Decoder {
    columns: Vec<Gathering>,
    is_binary: bool,
    fill: Fill,
}

impl Decoder {
    pub fn new(columns: &[Column], is_binary: bool) -> Self {
        let gathering = |column: &Column| {
            let (form, column_type) = (Form::of(column, is_binary), server_column(column).column_type);
            let nulls = NullBufferBuilder::new(0);
            let empty = Gathering {
                form,
                column_type,
                is_text: false,
                numbers: Vec::new(),
                nulls,
                text: TextColumn::default(),
            };
            Gathering { is_text: empty.starts_as_text(), ..empty }
        };
        Decoder { columns: columns.iter().map(gathering).collect(), is_binary, fill: Fill::default() }
    }

    /// Whether the batch is now full; `None` if the packet is malformed.
    #[inline]
    pub fn push(&mut self, packet: &[u8]) -> Option<bool> {
        let mut row = Fields(packet);
        // A binary row starts with a zero byte, two unused bits, and a bit for each NULL.
        let null_bits = if self.is_binary { row.bytes(1 + (self.columns.len() + 9) / 8)? } else { &[] };
        for (bit, column) in (10..).zip(&mut self.columns) {
            let is_null = match null_bits.get(bit / 8) {
                Some(bits) => bits >> (bit % 8) & 1 == 1,
                None => row.0.first() == Some(&0xfb) && row.bytes(1).is_some(),
            };
            if is_null { column.push_number(None) } else { column.push(&mut row)? }
        }
        row.0.is_empty().then(|| self.fill.add_row(packet.len()))
    }

    pub fn take_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.fill.take(self.columns.iter_mut().map(Gathering::finish))
    }

    /// One row by itself, as text.
    pub fn row(&mut self, packet: &[u8]) -> Option<Row> {
        self.push(packet)?;
        let cell = |column: &mut Gathering| {
            column.turn_to_text();
            let cell = column.text.finish(ColumnType::Binary);
            let cell = arrow::array::AsArray::as_binary::<i32>(&cell).iter().next()??;
            Some(String::from_utf8_lossy(cell).into_owned())
        };
        Some(Row(self.columns.iter_mut().map(cell).collect()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_packet_makes_the_decoder_panic(
            types in prop::collection::vec(prop::sample::select(vec![
                MYSQL_TYPE_TINY, MYSQL_TYPE_LONGLONG, MYSQL_TYPE_DOUBLE, MYSQL_TYPE_DATETIME, MYSQL_TYPE_TIME, MYSQL_TYPE_BIT, MYSQL_TYPE_BLOB,
            ]), 1..4),
            packet in prop::collection::vec(prop_oneof![0..14u8, any::<u8>()], 0..24),
            is_binary: bool,
        ) {
            let mut decoder = Decoder::new(&types.into_iter().map(Column::new).collect::<Vec<_>>(), is_binary);
            if decoder.push(&packet).is_some() {
                prop_assert_eq!(decoder.take_batch().unwrap().unwrap().num_rows(), 1);
            }
        }
    }
}
