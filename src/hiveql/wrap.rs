//! A user's query, made ready to stand inside another.

use super::lex::{self, Piece};
use super::split::split;
use crate::connect::Lexicon;
use crate::error::{Error, Result};

/// Hive takes no WITH inside parentheses, so that part has to go before the query around it.
#[derive(Debug, PartialEq)]
pub struct Wrappable {
    pub with: String,
    pub select: String,
}

impl Wrappable {
    pub fn of(written: &str, lexicon: &Lexicon) -> Result<Wrappable> {
        let statements = split(written, lexicon).map_err(|(why, _)| Error::invalid(why))?;
        let not_a_query = || Error::invalid("it takes one statement, which is a SELECT");
        let [statement] = &statements[..] else { return Err(not_a_query()) };
        let (text, mut at, mut depth, mut has_with) = (statement.text.trim(), 0, 0, false);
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
        Err(not_a_query())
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
    fn only_a_query_is_taken_and_its_with_stays_outside() {
        let wrapped = |sql| Wrappable::of(sql, &LEXICON).map(|query| query.inside("*")).ok();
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
