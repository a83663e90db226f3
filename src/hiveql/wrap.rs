//! A user's SQL, made ready to stand inside ours.

use super::lex::{self, Piece};
use super::split::split;
use crate::connect::Lexicon;
use crate::error::{Error, Result};
use crate::value::calendar;

/// One statement or expression, without its comments. Hive's names in other scripts than Latin get their quotes.
pub fn tidied(written: &str, lexicon: &Lexicon) -> Result<String> {
    let statements = split(written, lexicon).map_err(|(why, _)| Error::invalid(why))?;
    let [statement] = &statements[..] else { return Err(Error::invalid("it takes one expression or query")) };
    let (mut tidy, mut rest) = (String::new(), statement.text.trim());
    while !rest.is_empty() {
        let (piece, length) = lex::next(rest, lexicon);
        let (text, after) = rest.split_at(length);
        match piece {
            Piece::Word if rest.get(..10).is_some_and(|start| calendar::parse(start.as_bytes()).is_some()) => {
                return Err(Error::invalid("a date without quotes is a subtraction").hint("write '${dt}'"));
            }
            Piece::Word if lexicon.has_commands && !text.is_ascii() => tidy += &format!("`{text}`"),
            _ => tidy += text,
        }
        rest = after;
    }
    Ok(tidy)
}

/// Hive takes no WITH inside parentheses, so that part has to go before the query around it.
#[derive(Debug, PartialEq)]
pub struct Wrappable {
    pub with: String,
    pub select: String,
}

impl Wrappable {
    /// Of SQL that is `tidied`.
    pub fn of(text: &str, lexicon: &Lexicon) -> Result<Wrappable> {
        let (mut at, mut depth, mut has_with) = (0, 0, false);
        while at < text.len() {
            let (piece, length) = lex::next(&text[at..], lexicon);
            match (piece, text[at..at + length].to_ascii_uppercase().as_str()) {
                (Piece::Word, "SELECT") if depth == 0 || !has_with => {
                    let (with, select) = text.split_at(if has_with { at } else { 0 });
                    return Ok(Wrappable { with: with.into(), select: select.into() });
                }
                (Piece::Word, "WITH") if at == 0 => has_with = true,
                (Piece::Word, "INSERT" | "UPDATE" | "DELETE" | "MERGE") if depth == 0 => break,
                (Piece::Word, _) if !has_with => break,
                (Piece::Symbol, "(") => depth += 1,
                (Piece::Symbol, ")") => depth -= 1,
                _ => {}
            }
            at += length;
        }
        Err(Error::invalid("it takes a SELECT"))
    }

    pub fn inside(&self, list: &str) -> String {
        format!("{}SELECT {list} FROM ({}) q", self.with, self.select)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connect::dialects::hive::LEXICON;

    #[test]
    fn chinese_names_are_quoted_and_a_bare_date_is_refused() {
        assert_eq!(
            tidied("金额 > 0 AND `状态` = '已付 2024-01-15' -- 注", &LEXICON).unwrap(),
            "`金额` > 0 AND `状态` = '已付 2024-01-15'"
        );
        assert!(tidied("made >= 2024-01-15", &LEXICON).is_err());
    }

    #[test]
    fn only_a_query_is_taken_and_its_with_stays_outside() {
        let wrapped = |sql| {
            tidied(sql, &LEXICON).and_then(|sql| Wrappable::of(&sql, &LEXICON)).map(|query| query.inside("*")).ok()
        };
        assert_eq!(
            wrapped("with a AS (SELECT ')') select 1; -- x").unwrap(),
            "with a AS (SELECT ')') SELECT * FROM (select 1) q"
        );
        assert_eq!(wrapped("(SELECT 1) UNION (SELECT 2)").unwrap(), "SELECT * FROM ((SELECT 1) UNION (SELECT 2)) q");
        for other in ["", "DROP TABLE t", "SELECT 1; SELECT 2", "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a"] {
            assert_eq!(wrapped(other), None, "{other}");
        }
    }
}
