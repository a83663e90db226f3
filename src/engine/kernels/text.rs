//! Text functions.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray, StringBuilder};
use arrow::datatypes::Int32Type;

use super::matcher::Matcher;

pub fn matches(texts: &StringArray, pattern: &Matcher) -> ArrayRef {
    Arc::new(BooleanArray::from_unary(texts, |text| pattern.is_match(text)))
}

/// NULL if any part is.
pub fn concat(parts: &[ArrayRef]) -> ArrayRef {
    let parts: Vec<&StringArray> = parts.iter().map(|part| part.as_string()).collect();
    joined(parts[0].len(), &parts, |row| parts.iter().all(|part| part.is_valid(row)).then_some(""))
}

/// Leaves out the parts that are NULL.
pub fn concat_ws(separators: &StringArray, parts: &[ArrayRef]) -> ArrayRef {
    let parts: Vec<&StringArray> = parts.iter().map(|part| part.as_string()).collect();
    joined(separators.len(), &parts, |row| separators.is_valid(row).then(|| separators.value(row)))
}

fn joined<'a>(rows: usize, parts: &[&StringArray], separator_of: impl Fn(usize) -> Option<&'a str>) -> ArrayRef {
    let mut out = StringBuilder::new();
    for row in 0..rows {
        let separator = separator_of(row);
        if let Some(separator) = separator {
            for (index, part) in parts.iter().filter(|part| part.is_valid(row)).enumerate() {
                let _ = out
                    .write_str(if index == 0 { "" } else { separator })
                    .and_then(|()| out.write_str(part.value(row)));
            }
        }
        out.append_option(separator.map(|_| ""));
    }
    Arc::new(out.finish())
}

/// Positions count from 1, or from the end if negative; 0 means 1.
pub fn substr(texts: &StringArray, starts: &ArrayRef, lengths: Option<&ArrayRef>) -> ArrayRef {
    let (starts, lengths) =
        (starts.as_primitive::<Int32Type>(), lengths.map(|lengths| lengths.as_primitive::<Int32Type>()));
    let piece = |(row, (text, start)): (usize, (Option<_>, Option<i32>))| {
        let length = lengths.map_or(Some(i32::MAX), |lengths| lengths.is_valid(row).then(|| lengths.value(row)))?;
        Some(piece_of(text?, start?, length.max(0) as usize))
    };
    Arc::new(texts.iter().zip(starts).enumerate().map(piece).collect::<StringArray>())
}

fn piece_of(text: &str, start: i32, length: usize) -> &str {
    let skipped = start.unsigned_abs().saturating_sub(1) as usize;
    let first = if start < 0 { text.char_indices().nth_back(skipped) } else { text.char_indices().nth(skipped) };
    let rest = first.map_or("", |(offset, _)| &text[offset..]);
    rest.char_indices().nth(length).map_or(rest, |(end, _)| &rest[..end])
}

/// Spaces only.
pub fn trim(texts: &StringArray, start: bool, end: bool) -> ArrayRef {
    let trimmed = |text| -> &str {
        let text: &str = if start { str::trim_start_matches(text, ' ') } else { text };
        if end { text.trim_end_matches(' ') } else { text }
    };
    Arc::new(texts.iter().map(|text| text.map(trimmed)).collect::<StringArray>())
}
