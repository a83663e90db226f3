//! How an engine spells things. Shared code asks here, and never compares vendor names.

use crate::error::{Error, Result};

pub trait Dialect: Sync {
    fn quote_name(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn quote_text(&self, text: &str) -> String;

    /// A query for the engine's own clock, in milliseconds since 1970.
    fn clock_query(&self) -> Result<&'static str> {
        Err(Error::unsupported("reading this engine's clock"))
    }

    /// The start of an INSERT that skips rows whose key exists.
    fn insert_ignoring(&self) -> &'static str {
        "INSERT IGNORE"
    }

    /// What follows an INSERT so that it updates these columns of rows whose key exists.
    fn on_duplicate_update(&self, _quoted_columns: &[String]) -> Result<String> {
        Err(Error::unsupported("an upsert on this engine"))
    }

    /// Whether this statement ends an open transaction by itself.
    fn commits_by_itself(&self, _sql: &str) -> bool {
        true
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

pub struct Hive;

impl Dialect for Hive {
    fn quote_text(&self, text: &str) -> String {
        // `$` is escaped so that the text cannot be taken for a variable.
        format!(
            "'{}'",
            text.replace('\\', r"\\")
                .replace('\'', r"\'")
                .replace('\n', r"\n")
                .replace('\r', r"\r")
                .replace("${", r"$\{")
        )
    }
}

pub(super) fn first_word(sql: &str) -> String {
    sql.trim_start().chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_ascii_uppercase()
}
