//! How an engine spells things. Shared code asks here, and never compares vendor names.

use super::Target;
use crate::error::{Error, Result};

/// What becomes of a row whose key exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conflict {
    Fail,
    Ignore,
    Replace,
    /// By these columns, or by the primary key if there are none.
    Update(Vec<String>),
}

pub trait Dialect: Sync {
    fn quote_name(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn quote_text(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }

    /// For the parameter of this number, from 1.
    fn placeholder(&self, _number: usize) -> String {
        "?".into()
    }

    /// How many parameters an INSERT may have. With 1, it takes one row at a time.
    fn most_params(&self) -> usize {
        32_000
    }

    /// What `Database::load` wants before bytes in hex; `None` where it takes them as they are.
    fn hex_prefix(&self) -> Option<&'static str> {
        None
    }

    /// A query for the engine's own clock, in milliseconds since 1970.
    fn clock_query(&self) -> Result<&'static str> {
        Err(Error::unsupported("reading this engine's clock"))
    }

    /// A query for the names of a table's primary key, where an upsert has to name them.
    fn primary_key_query(&self) -> Option<&'static str> {
        None
    }

    /// The start of an INSERT that skips rows whose key exists.
    fn insert_ignoring(&self) -> &'static str {
        "INSERT IGNORE"
    }

    /// An INSERT that leaves a row whose key exists as it is, and locks it. `column` is any of the table's.
    fn locking_insert(&self, table: &str, values: &str, _column: &str) -> String {
        format!("{} INTO {table} VALUES {values}", self.insert_ignoring())
    }

    /// The verb of an INSERT, and what follows its rows.
    fn insert_parts(&self, target: &Target) -> Result<(&'static str, String)> {
        match target.conflict {
            Conflict::Fail => Ok(("INSERT", String::new())),
            _ => Err(Error::unsupported("a writeMode other than insert on this engine")),
        }
    }

    /// Whether this statement ends an open transaction, or cannot run in one.
    fn needs_own_transaction(&self, sql: &str) -> bool {
        !["DELETE", "INSERT", "REPLACE", "UPDATE", "MERGE", "SELECT", "WITH", "SET"].contains(&first_word(sql).as_str())
            || sql
                .trim_end_matches(|c: char| c == ';' || c.is_whitespace())
                .split(';')
                .skip(1)
                .any(|next| self.needs_own_transaction(next))
    }

    /// The type of a primary key that holds 64-bit integers and nothing else.
    fn integer_key_type(&self) -> &'static str {
        "BIGINT"
    }

    /// The type of a text column of any length, and what follows CREATE TABLE so that keys compare exactly.
    fn long_text_and_table_options(&self) -> (&'static str, &'static str) {
        ("TEXT", "")
    }
}

pub(super) fn in_backticks(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(super) fn with_backslashes(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n").replace('\r', r"\r"))
}

pub fn first_word(sql: &str) -> String {
    sql.trim_start().chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_ascii_uppercase()
}
