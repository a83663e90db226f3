//! Rows into lines. A value that would read back as something else is quoted, mended as the job says, or rejected.

use std::borrow::Cow;

use arrow::array::{Array, RecordBatch, StringArray};

use super::{OnDelimiter, Quoting, TextDialect};
use crate::error::Result;
use crate::flow::accepted_rows;
use crate::value::{Rejection, all_as_text};

pub struct LineWriter {
    dialect: TextDialect,
    lines: Vec<u8>,
}

impl LineWriter {
    pub fn new(dialect: TextDialect) -> Self {
        LineWriter { dialect, lines: Vec::new() }
    }

    pub fn lines(&mut self, batch: &RecordBatch, rejections: &mut Vec<Rejection>) -> Result<&[u8]> {
        let mut columns = all_as_text(batch, rejections)?;
        for (cells, field) in columns.iter_mut().zip(batch.schema_ref().fields()) {
            if self.needs_a_look(cells) {
                let mut writable = |(row, cell)| {
                    self.writable(Option::<&str>::as_ref(&cell)?)
                        .map(Cow::into_owned)
                        .map_err(|problem| {
                            rejections.push(Rejection {
                                row,
                                reason: format!("column `{}`: the value {problem}", field.name()),
                            })
                        })
                        .ok()
                };
                *cells = cells.iter().enumerate().map(&mut writable).collect();
            }
        }
        let TextDialect { delimiter, line_end, null, encoding, .. } = &self.dialect;
        let null = null.as_deref().unwrap_or_default();
        self.lines.clear();
        for row in accepted_rows(batch.num_rows(), rejections) {
            for cells in &columns {
                self.lines.extend_from_slice(if cells.is_valid(row) { cells.value(row) } else { null }.as_bytes());
                match delimiter.as_bytes() {
                    [byte] => self.lines.push(*byte),
                    bytes => self.lines.extend_from_slice(bytes),
                }
            }
            self.lines.truncate(self.lines.len() - delimiter.len());
            self.lines.extend_from_slice(line_end.as_bytes());
        }
        if *encoding != encoding_rs::UTF_8 {
            self.lines = encoding.encode(&String::from_utf8_lossy(&self.lines)).0.into_owned();
        }
        Ok(&self.lines)
    }

    /// False for most columns, after one search of all their bytes.
    fn needs_a_look(&self, cells: &StringArray) -> bool {
        let TextDialect { delimiter, line_end, null, quoting, quote, on_delimiter, encoding, .. } = &self.dialect;
        let (bytes, first) = (cells.value_data(), |text: &str| text.bytes().next().unwrap_or(b'\n'));
        memchr::memchr3(first(delimiter), b'\n', b'\r', bytes).is_some()
            || first(line_end) > b'\r' && bytes.contains(&first(line_end))
            || *quoting != Quoting::None && bytes.contains(&first(&quote.to_string()))
            || *on_delimiter == OnDelimiter::Escape && bytes.contains(&b'\\')
            || *encoding != encoding_rs::UTF_8 && !bytes.is_ascii()
            || null.as_ref().is_some_and(|null| {
                (null.is_empty() || bytes.contains(&first(null))) && cells.iter().any(|cell| cell == Some(null))
            })
    }

    fn writable<'v>(&self, value: &'v str) -> Result<Cow<'v, str>, String> {
        let TextDialect { delimiter, line_end, null, quoting, quote, on_delimiter, encoding, .. } = &self.dialect;
        if *encoding != encoding_rs::UTF_8 && encoding.encode(value).2 {
            return Err(format!("has a character that {} lacks", encoding.name()));
        }
        // With a delimiter of several characters, the end of a value can also start one.
        let has_delimiter = match delimiter.len() {
            1 => value.contains(delimiter.as_str()),
            _ => format!("{value}{delimiter}").find(delimiter) != Some(value.len()),
        };
        let (has_break, is_null) =
            (value.contains(['\n', '\r']) || value.contains(line_end), null.as_deref() == Some(value));
        let without =
            |stand_in| value.replace(delimiter, stand_in).replace(line_end, stand_in).replace(['\n', '\r'], stand_in);
        let mended = match (quoting, on_delimiter) {
            (Quoting::None, OnDelimiter::Escape) => value
                .replace('\\', r"\\")
                .replace(delimiter, &format!("\\{delimiter}"))
                .replace('\n', r"\n")
                .replace('\r', r"\r")
                .into(),
            (Quoting::None, _) if !(has_delimiter || has_break) => Cow::Borrowed(value),
            (Quoting::None, OnDelimiter::Space) => without(" ").into(),
            (Quoting::None, OnDelimiter::Drop) => without("").into(),
            (Quoting::None, OnDelimiter::Reject) => {
                let what = if has_break { "a line break" } else { "the field delimiter" };
                return Err(format!(
                    "holds {what}, which delimited text cannot store; a job's onDelimiter may be escape, space or drop"
                ));
            }
            _ if has_delimiter || has_break || is_null || value.contains(*quote) => {
                format!("{quote}{}{quote}", value.replace(*quote, &format!("{quote}{quote}"))).into()
            }
            _ => Cow::Borrowed(value),
        };
        match null.as_deref() == Some(&*mended) && !(mended.is_empty() || self.dialect.null_is_ambiguous) {
            true => Err("is the text that stands for NULL".into()),
            false => Ok(mended),
        }
    }
}
