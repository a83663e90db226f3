//! SQL of any engine, cut only as far as telling words from quotes and comments.

use crate::connect::Lexicon;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Space,
    Comment,
    /// A comment that the engine reads.
    Hint,
    Word,
    Name,
    Text,
    Symbol,
    /// A comment or a quote that runs to the end.
    Unclosed,
}

/// The kind and length of what `rest` starts with. It is not empty.
pub fn next(rest: &str, lexicon: &Lexicon) -> (Piece, usize) {
    let first = rest.chars().next().unwrap_or(' ');
    let run_of = |belongs: fn(char) -> bool| rest.find(|letter| !belongs(letter)).unwrap_or(rest.len());
    let closed = |piece, length: Option<usize>| length.map_or((Piece::Unclosed, rest.len()), |length| (piece, length));
    match first {
        _ if first.is_whitespace() => (Piece::Space, run_of(char::is_whitespace)),
        _ if starts_line_comment(rest, lexicon) => (Piece::Comment, rest.find(['\n', '\r']).unwrap_or(rest.len())),
        '/' if rest.starts_with("/*") => {
            let piece = if rest[2..].starts_with(['+', '!']) { Piece::Hint } else { Piece::Comment };
            closed(piece, comment_length(rest, lexicon.nests_comments))
        }
        '\'' | '"' | '`' => {
            let piece = if lexicon.name_quotes.contains(first) { Piece::Name } else { Piece::Text };
            closed(piece, quoted_length(rest, first, lexicon.escaping_quotes.contains(first)))
        }
        'e' | 'E' if lexicon.has_escape_strings && rest[1..].starts_with('\'') => {
            closed(Piece::Text, quoted_length(&rest[1..], '\'', true).map(|length| length + 1))
        }
        '$' if let Some(tag) = dollar_tag(rest).filter(|_| lexicon.has_dollar_quotes) => {
            closed(Piece::Text, rest[tag.len()..].find(tag).map(|body| body + 2 * tag.len()))
        }
        _ if is_in_word(first) => {
            let length = run_of(|letter| is_in_word(letter) || letter == '$');
            (Piece::Word, length)
        }
        _ => (Piece::Symbol, first.len_utf8()),
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn starts_line_comment(rest: &str, lexicon: &Lexicon) -> bool {
    let is_arithmetic = lexicon.subtracts_negatives
        && rest.strip_prefix("--").is_some_and(|after| after.starts_with(|next: char| next.is_ascii_digit()));
    !is_arithmetic && lexicon.line_comments.iter().any(|start| rest.starts_with(start))
}

fn comment_length(text: &str, nests: bool) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"*/" => (depth, at) = (depth - 1, at + 2),
            b"/*" if nests => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

fn quoted_length(text: &str, quote: char, escapes: bool) -> Option<usize> {
    let mut letters = text.char_indices().skip(1).peekable();
    while let Some((offset, letter)) = letters.next() {
        if letter == quote && letters.next_if(|(_, next)| *next == quote).is_none() {
            return Some(offset + 1);
        } else if letter == '\\' && escapes {
            letters.next();
        }
    }
    None
}

fn dollar_tag(text: &str) -> Option<&str> {
    let end = 1 + text[1..].find(|letter| !is_in_word(letter))?;
    (text[end..].starts_with('$') && !text[1..].starts_with(|first: char| first.is_ascii_digit()))
        .then(|| &text[..=end])
}
