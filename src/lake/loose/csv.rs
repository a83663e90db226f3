//! CSV with a header, as people save it.

use arrow::array::{Array, AsArray, BooleanArray};
use arrow::compute::{filter, nullif};
use jiff::tz::TimeZone;

use super::typing::Numbers;
use super::{CellBatches, ReadOptions, Text, text_of};
use crate::error::{At, Error, Result};
use crate::lake::DataFile;
use crate::lake::text::{Quoting, TextBatch, TextDialect, TextReader};
use crate::sensitive::looks_personal;
use crate::value::calendar::parse_as_saved;
use crate::value::number::is_number;

/// Of two that are as frequent, the later wins.
const DELIMITERS: [&str; 5] = ["|", ";", ",", "\t", "\u{1}"];
const MAX_COLUMNS: usize = 16_384;
const TITLE_HINT: &str =
    "if a title comes before the header, set `read: { skip_lines: 1 }`; `delimiter` and `quoted` go there too";

#[derive(Debug)]
pub struct Csv {
    dialect: TextDialect,
    /// In lower case.
    pub names: Vec<String>,
}

/// The reader's own hints are for DataX jobs.
fn with_our_hint(error: Error) -> Error {
    match error.hint {
        Some(_) => error.hint("`read:` takes `encoding`, such as gbk, and `quoted: false` where a quote is only text; UTF-16 has to be saved as UTF-8"),
        None => error,
    }
}

/// The first records that are not empty, each with its line and its number of fields.
fn first_records(file: &DataFile, dialect: &TextDialect, fields: usize) -> Result<Vec<(u64, Vec<String>)>> {
    let reader = TextReader::new(text_of(file)?, file.path.display(), dialect.clone(), (0..fields).collect());
    let mut records = Vec::new();
    for batch in reader.in_batches_of(1) {
        let TextBatch { columns, lines } = batch.map_err(with_our_hint)?;
        let (line, width) = lines[0];
        records.extend(
            (width > 0).then(|| (line, columns.iter().take(width).map(|cells| cells.value(0).into()).collect())),
        );
        if records.len() == 2 {
            break;
        }
    }
    Ok(records)
}

fn names_in(header: &[String]) -> Result<Vec<String>> {
    let no_header = "for a file with no header, name its columns: `read: { columns: [id, amount] }`";
    let is_value = |name: &&String| is_number(name.trim()) || parse_as_saved(name, &TimeZone::UTC).is_some();
    // Names are shown in messages, where a row's values must not be.
    if header.iter().any(|name| looks_personal(name))
        || 3 * header.iter().filter(is_value).count() >= header.len().max(1)
    {
        return Err(Error::failed("this line looks like data, not a header").hint(no_header));
    } else if header.len() > 2 && header[1..].iter().all(|name| name.trim().is_empty()) {
        return Err(Error::failed("the header names only its first column").hint(TITLE_HINT));
    }
    let name = |(at, name): (usize, &String)| {
        if name.trim().is_empty() { format!("_c{at}") } else { name.trim().to_lowercase() }
    };
    let (names, mut seen): (Vec<String>, _) =
        (header.iter().enumerate().map(name).collect(), std::collections::HashSet::new());
    match names.iter().position(|name| !seen.insert(name)) {
        Some(again) => {
            Err(Error::failed(format!("column {} of the header repeats an earlier name", again + 1)).hint(no_header))
        }
        None => Ok(names),
    }
}

impl Csv {
    pub fn of(file: &DataFile, options: &ReadOptions) -> Result<Csv> {
        let label = options.encoding.as_deref().unwrap_or("utf-8");
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).filter(|found| found.is_ascii_compatible());
        let encoding = encoding
            .ok_or_else(|| Error::invalid(format!("`{label}` is not an encoding that we read, such as gbk")))?;
        let mut whole_lines =
            TextDialect { encoding, header_lines: options.skip_lines, ..TextDialect::plain("\n", None) };
        let mut lines = first_records(file, &whole_lines, 1)?;
        // Excel's note of the delimiter.
        if let Some((line, _)) = lines.first().filter(|(_, text)| text[0].len() == 5 && text[0].starts_with("sep=")) {
            whole_lines.header_lines = *line as usize;
            lines = first_records(file, &whole_lines, 1)?;
        }
        let lines: Vec<String> = lines.into_iter().flat_map(|line| line.1).collect();
        let most_frequent = |line: &String| {
            let unquoted: String = line.split('"').step_by(2).collect();
            DELIMITERS
                .into_iter()
                .filter(|found| unquoted.contains(found))
                .max_by_key(|found| unquoted.matches(found).count())
        };
        let delimiter = options.delimiter.as_deref().or_else(|| lines.iter().find_map(most_frequent)).unwrap_or(",");
        if delimiter.is_empty() || delimiter.contains(['"', '\n', '\r']) {
            return Err(Error::invalid("`delimiter` is empty, or holds a quote or a line break"));
        }
        let header = lines.first().map_or("", String::as_str);
        let mut dialect = TextDialect {
            delimiter: delimiter.into(),
            quoting: if options.quoted == Some(false) { Quoting::None } else { Quoting::Csv },
            trims: header.contains(&format!("{delimiter} ")),
            skips_empty_rows: true,
            ..whole_lines
        };
        let width = lines.iter().map(|line| line.matches(delimiter).count() + 1).max().unwrap_or(0);
        if width > MAX_COLUMNS {
            return Err(Error::invalid(format!("{} has more than {MAX_COLUMNS} columns", file.path.display())));
        }
        let names = match &options.columns {
            Some(names) => names.iter().map(|name| name.to_lowercase()).collect(),
            None => {
                let (line, written) =
                    first_records(file, &dialect, MAX_COLUMNS.min(2 * width))?.into_iter().next().unwrap_or_default();
                dialect.header_lines = dialect.header_lines.max(line as usize);
                names_in(&written).at(format!("{}:{line}", file.path.display()))?
            }
        };
        dialect.null = Some(options.null_text.clone().unwrap_or_default());
        Ok(Csv { dialect, names })
    }

    /// Spreadsheets turn to semicolons where the comma is the decimal mark.
    pub fn numbers(&self) -> Numbers {
        if self.dialect.delimiter == ";" { Numbers::WithComma } else { Numbers::WithPoint }
    }

    pub fn delimiter_before_quotes(&self) -> Option<u8> {
        self.dialect.delimiter.bytes().last().filter(|_| self.dialect.quoting != Quoting::None)
    }

    pub fn cells(&self, input: Text, file: &DataFile, lines_before: u64, wanted: &[String]) -> Result<CellBatches> {
        let (path, width) = (file.path.display().to_string(), self.names.len());
        if width == 0 {
            return Ok(Box::new(std::iter::empty()));
        }
        // As in the other formats, a column that this file lacks is NULL.
        let positions =
            wanted.iter().map(|wanted| self.names.iter().position(|name| name == wanted).unwrap_or(width)).collect();
        let reader = TextReader::new(input, &path, self.dialect.clone(), positions).after(lines_before);
        let is_empty_null = self.dialect.null.as_deref() == Some("");
        Ok(Box::new(reader.map(move |batch| {
            let TextBatch { mut columns, mut lines } = batch.map_err(with_our_hint)?;
            if let Some((line, fields)) = lines.iter().find(|(_, fields)| ![0, width].contains(fields)) {
                let message = format!("{path}:{line} has {fields} fields, and the header has {width}");
                return Err(Error::failed(message).hint(TITLE_HINT));
            }
            // In a file of one column, an empty line is how NULL is written.
            if width > 1 && lines.iter().any(|(_, fields)| *fields == 0) {
                let kept: BooleanArray = lines.iter().map(|(_, fields)| *fields > 0).collect();
                let kept = |cells: &dyn Array| Ok(filter(cells, &kept)?.as_string().clone());
                columns = columns.iter().map(|cells| kept(cells)).collect::<Result<_>>()?;
                lines.retain(|(_, fields)| *fields > 0);
            }
            // A program that quotes every field quotes those that are missing too.
            for cells in columns.iter_mut().filter(|_| is_empty_null) {
                *cells = nullif(cells, &BooleanArray::from_unary(&*cells, str::is_empty))?.as_string().clone();
            }
            Ok((columns, lines.into_iter().map(|(line, _)| line).collect()))
        })))
    }
}
