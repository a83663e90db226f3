//! One record, split into its fields.

use std::borrow::Cow;

use super::{OnDelimiter, Quoting, TextDialect};

pub enum Split {
    Whole,
    /// A quoted field goes on in the next line.
    Unclosed,
    /// Something other than a delimiter follows a closing quote.
    StrayQuote,
}

/// The value of the quoted field that starts `text`, and what follows it; `None` if it is not closed.
fn quoted<'t>(text: &'t str, dialect: &TextDialect) -> Option<(String, &'t str)> {
    let (mut value, mut rest) = (String::new(), text.chars());
    rest.next();
    while let Some(character) = rest.next() {
        let is_doubled = character == dialect.quote && rest.as_str().starts_with(dialect.quote);
        match character {
            '\\' if dialect.backslash_in_quotes => value.push(unescaped(rest.next()?)),
            _ if is_doubled => value.extend(rest.next()),
            _ if character == dialect.quote => return Some((value, rest.as_str())),
            other => value.push(other),
        }
    }
    None
}

fn unescaped(character: char) -> char {
    match character {
        'n' => '\n',
        'r' => '\r',
        other => other,
    }
}

/// The field that starts `text`, without its escapes, and where it ends.
fn escaped(text: &str, delimiter: &str) -> (String, usize) {
    let (mut value, mut rest) = (String::new(), text.chars());
    while !rest.as_str().starts_with(delimiter)
        && let Some(character) = rest.next()
    {
        value.push(if character == '\\' { rest.next().map_or(character, unescaped) } else { character });
    }
    (value, text.len() - rest.as_str().len())
}

/// Adds the fields to `fields`, with `None` for NULL.
pub fn split<'t>(record: &'t str, dialect: &TextDialect, fields: &mut Vec<Option<Cow<'t, str>>>) -> Split {
    let delimiter = dialect.delimiter.as_str();
    let plain = |text: &'t str| {
        let text = if dialect.trims { text.trim_matches([' ', '\t']) } else { text };
        (dialect.null.as_deref() != Some(text)).then_some(Cow::Borrowed(text))
    };
    let has_escapes = dialect.on_delimiter == OnDelimiter::Escape && record.contains('\\');
    if let ([byte], false) =
        (delimiter.as_bytes(), has_escapes || dialect.quoting != Quoting::None && record.contains(dialect.quote))
    {
        let mut start = 0;
        for end in memchr::memchr_iter(*byte, record.as_bytes()).chain([record.len()]) {
            fields.push(plain(&record[start..end]));
            start = end + 1;
        }
        return Split::Whole;
    }
    let mut rest = Some(record);
    while let Some(text) = rest {
        // People put a space after the comma, and DataX skips it.
        let start = if delimiter == " " { text } else { text.trim_start_matches(' ') };
        if dialect.quoting != Quoting::None && start.starts_with(dialect.quote) {
            let found = quoted(start, dialect).map(|(value, after)| {
                (value, if after.starts_with(delimiter) { after } else { after.trim_start_matches(' ') })
            });
            match found {
                Some((value, after)) if after.is_empty() || after.starts_with(delimiter) => {
                    fields.push(Some(Cow::Owned(value)));
                    rest = after.strip_prefix(delimiter);
                    continue;
                }
                _ if dialect.quoting == Quoting::WithinLine => {}
                Some(_) if dialect.quoting == Quoting::Guessed && !record.contains(['\n', '\r']) => {}
                Some(_) => return Split::StrayQuote,
                None => return Split::Unclosed,
            }
        }
        let (value, end) = match has_escapes.then(|| escaped(text, delimiter)) {
            Some((value, end)) => (plain(&text[..end]).map(|_| Cow::Owned(value)), end),
            None => {
                let end = text.find(delimiter).unwrap_or(text.len());
                (plain(&text[..end]), end)
            }
        };
        fields.push(value);
        rest = text[end..].strip_prefix(delimiter);
    }
    Split::Whole
}
