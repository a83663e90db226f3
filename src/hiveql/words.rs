//! A statement as a row of words, and the table names among them.

use std::collections::BTreeSet;

use super::lex::{self, Piece};
use crate::connect::Lexicon;

/// After one of these, a comma no longer separates tables.
const AFTER_TABLES: [&str; 20] = [
    "where",
    "group",
    "order",
    "having",
    "limit",
    "union",
    "intersect",
    "except",
    "minus",
    "select",
    "insert",
    "set",
    "window",
    "qualify",
    "lateral",
    "cluster",
    "distribute",
    "sort",
    "returning",
    "conflict",
];
const FROM_IN_CALLS: [&str; 5] = ["extract", "substring", "substr", "trim", "overlay"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// These two are without their quotes.
    Name(&'a str),
    Text(&'a str),
    Symbol(&'a str),
}

impl Token<'_> {
    pub fn value(&self) -> &str {
        let (Token::Word(text) | Token::Name(text) | Token::Text(text) | Token::Symbol(text)) = self;
        text
    }

    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Token::Word(text) | Token::Symbol(text) if text.eq_ignore_ascii_case(wanted))
    }

    fn identifier(&self) -> Option<String> {
        matches!(self, Token::Word(_) | Token::Name(_)).then(|| self.value().to_lowercase())
    }
}

/// A phrase is words and symbols with spaces between.
pub struct Words<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    /// That of unqualified names.
    database: String,
}

/// What is known inside one pair of parentheses.
#[derive(Default)]
struct Level {
    lists_tables: bool,
    is_call: bool,
    /// The name that WITH gives to the query in them.
    defines: Option<String>,
}

impl<'a> Words<'a> {
    pub fn new(mut sql: &'a str, lexicon: &Lexicon, database: &str) -> Self {
        let mut tokens = Vec::new();
        while !sql.is_empty() {
            let (piece, length) = lex::next(sql, lexicon);
            let text;
            (text, sql) = sql.split_at(length);
            let inner = text.trim_matches(['\'', '"', '`']);
            tokens.extend(match piece {
                Piece::Word => Some(Token::Word(text)),
                Piece::Name => Some(Token::Name(inner)),
                Piece::Text => Some(Token::Text(inner)),
                Piece::Symbol => Some(Token::Symbol(text)),
                _ => None,
            });
        }
        Words { tokens, at: 0, database: database.to_owned() }
    }

    fn is_at(&self, at: usize, phrase: &str) -> bool {
        phrase
            .split(' ')
            .enumerate()
            .all(|(ahead, word)| self.tokens.get(at + ahead).is_some_and(|token| token.is(word)))
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.tokens.len()
    }

    pub fn advance(&mut self) {
        self.at += 1;
    }

    pub fn previous(&self) -> Option<&Token<'a>> {
        self.tokens.get(self.at.checked_sub(1)?)
    }

    pub fn rest(&self) -> &[Token<'a>] {
        &self.tokens[self.at.min(self.tokens.len())..]
    }

    /// Whether one of them comes next.
    pub fn starts_with(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.is_at(self.at, phrase))
    }

    /// Whether one of them starts the statement.
    pub fn is_led_by(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.is_at(0, phrase))
    }

    /// Anywhere in the statement.
    pub fn has(&self, phrase: &str) -> bool {
        (0..self.tokens.len()).any(|at| self.is_at(at, phrase))
    }

    /// Passes the first of them that comes next.
    pub fn take_any(&mut self, phrases: &[&str]) -> bool {
        let found = phrases.iter().find(|phrase| self.is_at(self.at, phrase));
        self.at += found.map_or(0, |phrase| phrase.split(' ').count());
        found.is_some()
    }

    pub fn skip_past(&mut self, phrases: &[&str]) -> bool {
        while !self.is_at_end() {
            if self.take_any(phrases) {
                return true;
            }
            self.advance();
        }
        false
    }

    fn parts(&mut self) -> Vec<String> {
        let mut parts = Vec::new();
        while let Some(part) = self.rest().first().and_then(Token::identifier) {
            // Hive takes `db.table` in one pair of backticks too.
            parts.extend(part.split('.').map(str::to_owned));
            self.advance();
            if !self.take_any(&["."]) {
                break;
            }
        }
        parts
    }

    pub fn last_part(&mut self) -> Option<String> {
        self.parts().pop()
    }

    /// As `database.table`. A catalog before the two is left out.
    pub fn name(&mut self) -> Option<String> {
        self.take_any(&["only"]);
        let mut parts = self.parts();
        let table = parts.pop()?;
        Some(format!("{}.{table}", parts.last().unwrap_or(&self.database)))
    }

    /// Separated by commas.
    pub fn names(&mut self) -> BTreeSet<String> {
        let first = self.name();
        first.into_iter().chain(std::iter::from_fn(|| self.take_any(&[","]).then(|| self.name())?)).collect()
    }

    /// The tables after FROM, JOIN and USING, and after commas among those. It leaves the position at the start.
    pub fn tables_read(&mut self) -> BTreeSet<String> {
        let (mut tables, mut named_queries) = (BTreeSet::new(), BTreeSet::new());
        let (mut outer, mut level, mut expects_table) = (Vec::new(), Level::default(), false);
        while let Some(&token) = self.rest().first() {
            let follows =
                |words: &[&str]| self.previous().is_some_and(|before| words.iter().any(|word| before.is(word)));
            let expected = std::mem::take(&mut expects_table);
            if token.is("(") {
                let defines = follows(&["as"]).then(|| self.tokens[self.at.saturating_sub(2)].identifier()).flatten();
                let inner = Level { lists_tables: expected, is_call: follows(&FROM_IN_CALLS), defines };
                outer.push(std::mem::replace(&mut level, inner));
                expects_table = expected;
            } else if token.is(")") {
                // Within its own query, the name is still the table's.
                named_queries.extend(std::mem::replace(&mut level, outer.pop().unwrap_or_default()).defines);
            } else if AFTER_TABLES.iter().chain(&["with", "values"]).any(|word| token.is(word)) {
                level.lists_tables = false;
            } else if token.is("from") && !level.is_call && !follows(&["distinct", "delete"])
                || token.is("join")
                || token.is("straight_join")
                || token.is("using") && self.is_led_by(&["merge", "delete"])
            {
                (level.lists_tables, expects_table) = (true, true);
            } else if expected && token.is("[") {
                // Doris's hint on how to join.
                expects_table = self.skip_past(&["]"]);
                continue;
            } else if token.is(",") {
                expects_table = level.lists_tables;
            } else if expected && let Some(first) = token.identifier() {
                let is_named_query = named_queries.contains(&first) && !self.is_at(self.at + 1, ".");
                tables.extend(self.name().filter(|_| !is_named_query && !self.starts_with(&["("])));
                continue;
            }
            self.advance();
        }
        self.at = 0;
        tables
    }
}
