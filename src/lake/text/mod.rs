//! Delimited text: Hive's, in which a field that starts with `"` is only a field, and CSV.

mod blocks;
mod fields;
mod reader;
mod writer;

pub use blocks::{Block, Blocks};
pub use reader::{TextBatch, TextReader};
pub use writer::LineWriter;

use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, TextFormat};

#[derive(Clone, Debug)]
pub struct TextDialect {
    pub delimiter: String,
    pub line_end: String,
    /// Without one, no field is read as NULL, and NULL is written as an empty field.
    pub null: Option<String>,
    /// Whether a value that equals `null` is written all the same.
    pub null_is_ambiguous: bool,
    pub header_lines: usize,
    pub quoting: Quoting,
    pub quote: char,
    /// Whether a backslash, not a second quote, keeps a quote in a quoted field.
    pub backslash_in_quotes: bool,
    pub trims: bool,
    /// Whether a row of nothing but delimiters, as spreadsheets leave, counts as a blank line.
    pub skips_empty_rows: bool,
    pub on_delimiter: OnDelimiter,
    pub encoding: &'static encoding_rs::Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    None,
    /// A quote counts only if it closes on its own line, just before a delimiter.
    WithinLine,
    /// As `Csv`, but a field that swallows what look like whole rows is an error.
    Guessed,
    Csv,
}

/// What becomes of a value that holds the delimiter or a line break, where there is no quoting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDelimiter {
    Reject,
    /// With backslashes, as Hive reads under `ESCAPED BY '\\'` and `serialization.escape.crlf`.
    Escape,
    Space,
    Drop,
}

impl TextDialect {
    pub fn plain(delimiter: impl Into<String>, null: Option<String>) -> Self {
        TextDialect {
            delimiter: delimiter.into(),
            line_end: "\n".into(),
            null,
            null_is_ambiguous: false,
            header_lines: 0,
            quoting: Quoting::None,
            quote: '"',
            backslash_in_quotes: false,
            trims: false,
            skips_empty_rows: false,
            on_delimiter: OnDelimiter::Reject,
            encoding: encoding_rs::UTF_8,
        }
    }
}

impl From<&TextFormat> for TextDialect {
    fn from(format: &TextFormat) -> Self {
        TextDialect {
            header_lines: format.header_lines,
            ..TextDialect::plain(format.delimiter, Some(format.null.clone()))
        }
    }
}

pub fn check_columns(columns: &[Column]) -> Result<()> {
    match columns.iter().find(|column| column.column_type == ColumnType::Binary) {
        Some(column) => {
            Err(Error::unsupported(format!("the binary column `{}` in text", column.name)).hint("use Parquet"))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, StringArray};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_row_reads_back_as_written_or_is_rejected(
            rows in prop::collection::vec(prop::array::uniform2(prop::option::of("[aN中,\"\\\\\r\n ]{0,4}")), 1..5),
            (quoting, on_delimiter) in prop::sample::select(vec![
                (Quoting::None, OnDelimiter::Reject), (Quoting::None, OnDelimiter::Escape), (Quoting::Csv, OnDelimiter::Reject),
            ]),
            encoding in prop::sample::select(vec![encoding_rs::UTF_8, encoding_rs::GBK]),
        ) {
            let dialect = TextDialect { quoting, on_delimiter, encoding, ..TextDialect::plain(",", Some("\\N".into())) };
            let column = |at: usize| Arc::new(rows.iter().map(|row| row[at].clone()).collect::<StringArray>()) as ArrayRef;
            let (batch, mut rejections) = (crate::value::batch_of(vec![column(0), column(1)], rows.len()).unwrap(), Vec::new());
            let text = LineWriter::new(dialect.clone()).lines(&batch, &mut rejections).unwrap().to_vec();
            prop_assert!(rejections.is_empty() || (quoting, on_delimiter) == (Quoting::None, OnDelimiter::Reject));
            let mut read = Vec::new();
            for batch in TextReader::new(&text[..], "", dialect, vec![0, 1]) {
                let columns = batch.unwrap().columns;
                read.extend(columns[0].iter().zip(&columns[1]).map(|(first, second)| [first, second].map(|cell| cell.map(String::from))));
            }
            let kept = crate::flow::accepted(rows.len(), &rejections).into_iter().zip(rows).filter_map(|(kept, row)| kept.then_some(row));
            prop_assert_eq!(read, kept.collect::<Vec<_>>());
        }
    }
}
