//! JSON Lines: an object on each line. A nested value is its JSON text, and a number keeps its digits.

use std::borrow::Cow;
use std::fmt;

use arrow::array::StringBuilder;
use indexmap::IndexSet;
use serde::Deserialize;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{CellBatches, Text, text_of};
use crate::error::{Error, Result};
use crate::lake::DataFile;
use crate::lake::text::{TextBatch, TextDialect, TextReader};

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// Hands on each key, in lower case, with its value.
struct Members<F>(F);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((Borrowed(key), value)) = members.next_entry::<_, &RawValue>()? {
            let is_lower = key.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
            self.0(&if is_lower { key } else { key.to_lowercase().into() }, value.get());
        }
        Ok(())
    }
}

fn members<'a>(line: &'a str, each: impl FnMut(&str, &'a str)) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(line);
    serde::Deserializer::deserialize_map(&mut parser, Members(each)).and_then(|()| parser.end())
}

fn lines(input: Text, file: &DataFile, lines_before: u64) -> impl Iterator<Item = Result<TextBatch>> + use<> {
    let reader = TextReader::new(input, file.path.display(), TextDialect::plain("\n", None), vec![0]);
    reader.after(lines_before).map(|batch| batch.map_err(|error| Error { hint: None, ..error }))
}

/// The keys in the first lines.
pub fn keys(file: &DataFile) -> Result<IndexSet<String>> {
    // It names the line of whatever is no object.
    cells(text_of(file)?, file, 0, Vec::new()).next().transpose()?;
    let mut keys = IndexSet::new();
    for line in
        lines(text_of(file)?, file, 0).next().transpose()?.iter().flat_map(|batch| batch.columns[0].iter().flatten())
    {
        let _ = members(line, |key, _| _ = keys.contains(key) || keys.insert(key.to_owned()));
    }
    Ok(keys)
}

pub fn cells(input: Text, file: &DataFile, lines_before: u64, names: Vec<String>) -> CellBatches {
    let path = file.path.display().to_string();
    Box::new(lines(input, file, lines_before).map(move |batch| {
        let batch = batch?;
        let mut columns: Vec<StringBuilder> = names.iter().map(|_| StringBuilder::new()).collect();
        let (mut row, mut numbers) = (vec![None; names.len()], Vec::new());
        for (line, (number, _)) in
            batch.columns[0].iter().flatten().zip(&batch.lines).filter(|(line, _)| !line.trim().is_empty())
        {
            // The library's own message may quote a value.
            let wrong = |error: serde_json::Error| {
                Error::failed(format!("{path}:{number}: this is no JSON object, from character {}", error.column()))
                    .hint("JSON Lines has one whole object on each line, and no [ ] around them")
            };
            members(line, |key, value| {
                names.iter().position(|name| name == key).into_iter().for_each(|at| row[at] = Some(value))
            })
            .map_err(wrong)?;
            for (cells, value) in columns.iter_mut().zip(&mut row) {
                match value.take().filter(|value| *value != "null") {
                    Some(text) if text.starts_with('"') => {
                        cells.append_value(serde_json::from_str::<Borrowed>(text).map_err(wrong)?.0)
                    }
                    other => cells.append_option(other),
                }
            }
            numbers.push(*number);
        }
        Ok((columns.iter_mut().map(StringBuilder::finish).collect(), numbers))
    }))
}
