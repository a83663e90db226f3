//! Lines into columns of text.

use std::io::{self, BufRead};

use arrow::array::{StringArray, StringBuilder};

use super::fields::{Split, split};
use super::{Quoting, TextDialect};
use crate::error::{Error, Result};
use crate::value::{BATCH_BYTES, BATCH_ROWS};

/// DataX's limit for one row.
pub(super) const MAX_RECORD_BYTES: usize = 64 << 20;

pub struct TextBatch {
    /// The wanted fields; NULL where a record is too short.
    pub columns: Vec<StringArray>,
    /// For each record: its line in the file, and how many fields it has. A blank line has none.
    pub lines: Vec<(u64, usize)>,
}

pub struct TextReader<R> {
    input: R,
    name: String,
    dialect: TextDialect,
    positions: Vec<usize>,
    batch_rows: usize,
    lines_read: u64,
    line: Vec<u8>,
}

impl<R: BufRead> TextReader<R> {
    /// Reads the fields at `positions`, in that order.
    pub fn new(input: R, name: impl ToString, dialect: TextDialect, positions: Vec<usize>) -> Self {
        TextReader {
            input,
            name: name.to_string(),
            dialect,
            positions,
            batch_rows: BATCH_ROWS,
            lines_read: 0,
            line: Vec::new(),
        }
    }

    /// For input that starts after so many lines of its file.
    pub fn after(self, lines_read: u64) -> Self {
        TextReader { lines_read, ..self }
    }

    pub fn in_batches_of(self, batch_rows: usize) -> Self {
        TextReader { batch_rows, ..self }
    }

    fn bad_line(&self, line: u64, why: impl std::fmt::Display) -> Error {
        Error::failed(format!("{}:{line}: {why}", self.name))
    }

    /// As in Hadoop, a line ends at LF, CR or CRLF. Gives its ending, or `None` at the end of the file.
    fn read_bytes(&mut self) -> io::Result<Option<&'static str>> {
        self.line.clear();
        while self.line.len() <= MAX_RECORD_BYTES {
            let buffered = self.input.fill_buf()?;
            let Some(end) = memchr::memchr2(b'\n', b'\r', buffered) else {
                let taken = buffered.len();
                if taken == 0 {
                    return Ok((!self.line.is_empty()).then_some(""));
                }
                self.line.extend_from_slice(buffered);
                self.input.consume(taken);
                continue;
            };
            self.line.extend_from_slice(&buffered[..end]);
            let is_line_feed = buffered[end] == b'\n';
            self.input.consume(end + 1);
            let is_pair = !is_line_feed && self.input.fill_buf()?.starts_with(b"\n");
            self.input.consume(usize::from(is_pair));
            return Ok(Some(if is_pair {
                "\r\n"
            } else if is_line_feed {
                "\n"
            } else {
                "\r"
            }));
        }
        Err(io::Error::other("the line is longer than 64 MiB"))
    }

    /// Adds the next line to `record`.
    fn read_line(&mut self, record: &mut String) -> Result<Option<&'static str>> {
        self.lines_read += 1;
        let ending = self
            .read_bytes()
            .map_err(|cause| cause.downcast().unwrap_or_else(|cause| self.bad_line(self.lines_read, cause)))?;
        let encoding = self.dialect.encoding;
        let text = encoding.decode_without_bom_handling_and_without_replacement(&self.line).ok_or_else(|| {
            self.bad_line(self.lines_read, format!("the text is not {}", encoding.name()))
                .hint("check the job's `encoding` and `compress`")
        })?;
        *record += text.strip_prefix('\u{feff}').filter(|_| self.lines_read == 1).unwrap_or(&text);
        Ok(ending)
    }

    /// Adds lines until one ends the record. Splitting afresh after every line would take quadratic time.
    fn continue_record(&mut self, record: &mut String, mut ending: &'static str, start: u64) -> Result<&'static str> {
        loop {
            *record += ending;
            let known = record.len();
            ending = self
                .read_line(record)?
                .filter(|_| record.len() <= MAX_RECORD_BYTES)
                .ok_or_else(|| self.stray_quote(start, "a quote is never closed"))?;
            let in_quotes = format!("{}{}", self.dialect.quote, &record[known..]);
            if !matches!(split(&in_quotes, &self.dialect, &mut Vec::new()), Split::Unclosed) {
                return Ok(ending);
            }
        }
    }

    fn stray_quote(&self, line: u64, why: &str) -> Error {
        self.bad_line(line, why)
            .hint("set csvReaderConfig.useTextQualifier: false if a quote is only text, or true if it is CSV's")
    }

    fn next_batch(&mut self) -> Result<Option<TextBatch>> {
        let mut columns: Vec<StringBuilder> = self.positions.iter().map(|_| StringBuilder::new()).collect();
        let (mut lines, mut bytes, mut record, mut width) = (Vec::new(), 0, String::new(), 0);
        while lines.len() < self.batch_rows && bytes < BATCH_BYTES {
            record.clear();
            let Some(mut ending) = self.read_line(&mut record)? else { break };
            let start = self.lines_read;
            let fields = loop {
                let mut fields = Vec::with_capacity(width);
                match split(&record, &self.dialect, &mut fields) {
                    Split::Whole => break fields,
                    Split::StrayQuote => {
                        return Err(self.stray_quote(start, "a quoted field has text after its closing quote"));
                    }
                    Split::Unclosed => ending = self.continue_record(&mut record, ending, start)?,
                }
            };
            width = fields.len();
            let is_a_row = |line: &str| line.matches(&self.dialect.delimiter).count() + 1 == width;
            if self.dialect.quoting == Quoting::Guessed
                && self.lines_read > start
                && width > 1
                && record.lines().all(is_a_row)
            {
                return Err(self.stray_quote(start, "a quoted field takes in lines that look like rows"));
            }
            if start > self.dialect.header_lines as u64 {
                for (cells, &position) in columns.iter_mut().zip(&self.positions) {
                    cells.append_option(fields.get(position).and_then(Option::as_ref));
                }
                let is_blank = width == 1 && record.trim_start_matches(' ').is_empty()
                    || self.dialect.skips_empty_rows
                        && fields.iter().flatten().all(|field| field.is_empty())
                        && !record.contains(|letter: char| letter.is_alphanumeric());
                lines.push((start, if is_blank { 0 } else { width }));
                bytes += record.len();
            }
        }
        Ok((!lines.is_empty())
            .then(|| TextBatch { columns: columns.iter_mut().map(StringBuilder::finish).collect(), lines }))
    }
}

impl<R: BufRead> Iterator for TextReader<R> {
    type Item = Result<TextBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
