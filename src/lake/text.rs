//! Hive's delimited text: no quoting and no escapes, so a field that starts with `"` is only a field.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};

use arrow::array::{Array, RecordBatch, StringArray, StringBuilder};
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::DataFile;
use crate::error::{Error, Result};
use crate::flow::accepted;
use crate::model::{Column, ColumnType, TextFormat};
use crate::os::files::has_extension;
use crate::value::{BATCH_BYTES, BATCH_ROWS, Rejection, as_text};

/// DataX's limit for one row.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// Loads are bound by compression, and higher levels cost far more time than they save space.
const GZIP_LEVEL: u32 = 2;

pub fn check_columns(columns: &[Column]) -> Result<()> {
    match columns.iter().find(|column| column.column_type == ColumnType::Binary) {
        Some(column) => {
            Err(Error::unsupported(format!("the binary column `{}` in text", column.name)).hint("use Parquet"))
        }
        None => Ok(()),
    }
}

pub struct TextWriter {
    output: Output,
    format: TextFormat,
    lines: Vec<u8>,
}

enum Output {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

impl TextWriter {
    pub fn new(file: File, format: TextFormat, gzip: bool) -> Self {
        let output = match gzip {
            true => Output::Gzip(Box::new(GzEncoder::new(file, flate2::Compression::new(GZIP_LEVEL)))),
            false => Output::Plain(file),
        };
        TextWriter { output, format, lines: Vec::new() }
    }

    pub fn write(&mut self, batch: &RecordBatch, rejections: &mut Vec<Rejection>) -> Result<()> {
        let columns = batch.columns().iter().map(|column| as_text(column)).collect::<Result<Vec<_>>>()?;
        for (cells, field) in columns.iter().zip(batch.schema_ref().fields()) {
            self.reject_unwritable(cells, field.name(), rejections);
        }
        let delimiter = self.format.delimiter.to_string();
        self.lines.clear();
        for (row, _) in accepted(batch.num_rows(), rejections).into_iter().enumerate().filter(|(_, accepted)| *accepted)
        {
            for cells in &columns {
                self.lines.extend_from_slice(
                    if cells.is_valid(row) { cells.value(row) } else { &self.format.null }.as_bytes(),
                );
                self.lines.extend_from_slice(delimiter.as_bytes());
            }
            self.lines.truncate(self.lines.len() - delimiter.len());
            self.lines.push(b'\n');
        }
        Ok(match &mut self.output {
            Output::Plain(file) => file.write_all(&self.lines),
            Output::Gzip(encoder) => encoder.write_all(&self.lines),
        }?)
    }

    /// Values that would read back as something else.
    fn reject_unwritable(&self, cells: &StringArray, column: &str, rejections: &mut Vec<Rejection>) {
        let TextFormat { delimiter, null, .. } = &self.format;
        let first_byte = delimiter.encode_utf8(&mut [0; 4]).as_bytes()[0];
        let may_break = memchr::memchr3(first_byte, b'\n', b'\r', cells.value_data()).is_some();
        for (row, cell) in cells.iter().enumerate() {
            let problem = match cell {
                Some(cell) if may_break && cell.contains(['\n', '\r']) => "holds a line break",
                Some(cell) if may_break && cell.contains(*delimiter) => "holds the field delimiter",
                Some(cell) if cell == null && !null.is_empty() => "is the text that stands for NULL",
                _ => continue,
            };
            rejections.push(Rejection {
                row,
                reason: format!("column `{column}`: the value {problem}, which delimited text cannot store"),
            });
        }
    }

    pub fn finish(self) -> Result<File> {
        match self.output {
            Output::Plain(file) => Ok(file),
            Output::Gzip(encoder) => Ok(encoder.finish()?),
        }
    }
}

pub struct TextBatch {
    /// The wanted fields; NULL where a line is too short.
    pub columns: Vec<StringArray>,
    /// For each line: its number in the file, and how many fields it has. An empty line has none.
    pub lines: Vec<(u64, usize)>,
}

pub struct TextReader {
    input: Box<dyn BufRead + Send>,
    file: DataFile,
    format: TextFormat,
    positions: Vec<usize>,
    line_number: u64,
}

impl TextReader {
    /// Reads the fields at `positions`, in that order.
    pub fn open(file: &DataFile, format: TextFormat, positions: Vec<usize>, gzip: bool) -> Result<Self> {
        if has_extension(
            &file.path,
            &["bz2", "snappy", "lzo", "lzo_deflate", "lz4", "deflate", "zst", "zip", "parquet", "orc"],
        ) {
            return Err(Error::unsupported(format!("reading {} as text", file.path.display()))
                .hint("text may be plain or gzip"));
        }
        let bytes: Box<dyn Read + Send> = match gzip || has_extension(&file.path, &["gz"]) {
            true => Box::new(MultiGzDecoder::new(file.open()?)),
            false => Box::new(file.open()?),
        };
        let input = Box::new(BufReader::with_capacity(256 << 10, bytes));
        Ok(TextReader { input, file: file.clone(), format, positions, line_number: 0 })
    }

    fn bad_line(&self, why: impl std::fmt::Display) -> Error {
        Error::failed(format!("{}:{}: {why}", self.file.path.display(), self.line_number))
    }

    /// As in Hadoop, a line ends at LF, CR or CRLF. Returns false at the end of the file.
    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        while line.len() as u64 <= MAX_LINE_BYTES {
            let buffered = self.input.fill_buf()?;
            let Some(end) = memchr::memchr2(b'\n', b'\r', buffered) else {
                let taken = buffered.len();
                if taken == 0 {
                    return Ok(!line.is_empty());
                }
                line.extend_from_slice(buffered);
                self.input.consume(taken);
                continue;
            };
            line.extend_from_slice(&buffered[..end]);
            let carriage_return = buffered[end] == b'\r';
            self.input.consume(end + 1);
            if carriage_return && self.input.fill_buf()?.starts_with(b"\n") {
                self.input.consume(1);
            }
            return Ok(true);
        }
        Err(io::Error::other("the line is longer than 64 MiB"))
    }

    fn next_batch(&mut self) -> Result<Option<TextBatch>> {
        let mut columns: Vec<StringBuilder> = self.positions.iter().map(|_| StringBuilder::new()).collect();
        let (mut lines, mut bytes) = (Vec::new(), 0);
        let (mut line, mut field_ends) = (Vec::new(), Vec::new());
        let delimiter = self.format.delimiter;
        while lines.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            self.line_number += 1;
            if !self.read_line(&mut line).map_err(|error| self.bad_line(error))? {
                break;
            }
            if self.line_number <= self.format.header_lines as u64 {
                continue;
            }
            let text = simdutf8::basic::from_utf8(&line).map_err(|_| self.bad_line("the text is not UTF-8"))?;
            let text = text.strip_prefix('\u{feff}').filter(|_| self.line_number == 1).unwrap_or(text);
            field_ends.clear();
            field_ends.extend(text.match_indices(delimiter).map(|(end, _)| end).chain([text.len()]));
            for (cells, &position) in columns.iter_mut().zip(&self.positions) {
                let field = field_ends.get(position).map(|&end| match position {
                    0 => &text[..end],
                    _ => &text[field_ends[position - 1] + delimiter.len_utf8()..end],
                });
                cells.append_option(field.filter(|field| *field != self.format.null));
            }
            lines.push((self.line_number, if text.is_empty() { 0 } else { field_ends.len() }));
            bytes += text.len();
        }
        Ok((!lines.is_empty())
            .then(|| TextBatch { columns: columns.iter_mut().map(StringBuilder::finish).collect(), lines }))
    }
}

impl Iterator for TextReader {
    type Item = Result<TextBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
