//! A script cut into statements at the semicolons outside quotes and comments.

#[derive(Debug, PartialEq)]
pub struct Statement {
    /// Where its first word is, from 1.
    pub line: usize,
    /// Without comments, but with their line breaks, so that lines can still be counted.
    pub text: String,
}

/// An unclosed comment is an error, given as its line. An unclosed quote is left to the parser.
pub fn split(script: &str) -> Result<Vec<Statement>, usize> {
    let mut statements = Vec::new();
    let mut current = Statement { line: 1, text: String::new() };
    let (mut rest, mut line) = (script, 1);
    while let Some(first) = rest.chars().next() {
        let is_comment = rest.starts_with("--") || rest.starts_with("/*");
        let length = match first {
            '-' if is_comment => rest.find('\n').unwrap_or(rest.len()),
            '/' if is_comment => rest[2..].find("*/").ok_or(line)? + 4,
            '\'' | '"' | '`' => quoted_length(rest, first),
            _ => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(length);
        let breaks = piece.matches('\n').count();
        if first == ';' {
            statements.push(std::mem::replace(&mut current, Statement { line, text: String::new() }));
        } else if current.text.is_empty() && (is_comment || first.is_whitespace()) {
            current.line = line + breaks;
        } else if is_comment {
            current.text.extend(std::iter::once(' ').chain(std::iter::repeat_n('\n', breaks)));
        } else {
            current.text += piece;
        }
        (rest, line) = (after, line + breaks);
    }
    statements.push(current);
    statements.retain(|statement| !statement.text.is_empty());
    Ok(statements)
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((offset, character)) = characters.next() {
        if character == quote {
            return offset + 1;
        } else if character == '\\' && quote != '`' {
            characters.next();
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::connect::{Dialect, Hive};

    #[test]
    fn comments_go_and_lines_stay() {
        let statements = split("-- it's; a note\r\nSELECT 1 /* a;\n b */ ;\n\n;  SELECT ';--' -- ${x}").unwrap();
        let found: Vec<_> = statements.iter().map(|statement| (statement.line, statement.text.trim_end())).collect();
        assert_eq!(found, [(2, "SELECT 1"), (5, "SELECT ';--'")]);
        assert_eq!(split("SELECT 1;\n/* open"), Err(2));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_literal_or_name_splits_a_statement(texts in prop::collection::vec(r#"[a;'"`\\/*\n中-]{0,8}"#, 1..5)) {
            let written: Vec<_> = texts.iter().map(|text| format!("SELECT {} {}", Hive.quote_text(text), Hive.quote_name(text))).collect();
            let found: Vec<_> = split(&written.join("; -- note ' ;\n")).unwrap().into_iter().map(|statement| statement.text).collect();
            prop_assert_eq!(found, written);
        }
    }
}
