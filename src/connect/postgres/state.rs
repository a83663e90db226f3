//! PostgreSQL as the state database. Its queries are written once, as MySQL and SQLite both take them, and respelt here.

use std::sync::LazyLock;

use regex::Regex;
use tokio_postgres::SimpleQueryMessage;

use super::{Postgres, PostgresDialect};
use crate::connect::{Database, Dialect, OnBatch, Param, Row, ServerColumn, Session};
use crate::error::{Error, Result};

pub struct PostgresState(pub Postgres);

/// Values go in as literals: a statement is then one round trip, also through a pooler, and every cell comes back as text.
fn respelt(sql: &str, params: &[Param]) -> String {
    static REPLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^REPLACE INTO (\w+) \(([^)]+)\)").expect("a valid pattern"));
    let sql = if let Some(found) = REPLACE.captures(sql) {
        let columns =
            found[2].split(',').map(|column| format!("{0} = excluded.{0}", column.trim())).collect::<Vec<_>>();
        format!(
            "INSERT{} ON CONFLICT ON CONSTRAINT {}_pkey DO UPDATE SET {}",
            &sql["REPLACE".len()..],
            &found[1],
            columns.join(", ")
        )
    } else if let Some(rest) = sql.strip_prefix(PostgresDialect.insert_ignoring()) {
        format!("INSERT{rest} ON CONFLICT DO NOTHING")
    } else {
        sql.to_owned()
    };
    let literal = |param: &Param| match param {
        Param::Null => "NULL".into(),
        Param::Integer(number) => number.to_string(),
        Param::Real(number) => format!("'{number}'"),
        Param::Text(text) => PostgresDialect.quote_text(&text.replace('\0', "\u{fffd}")),
        Param::Bytes(bytes) => format!("'\\x{}'", hex::encode(bytes)),
    };
    let literals = params.iter().map(literal).chain(std::iter::repeat(String::new()));
    sql.split('?').zip(literals).map(|(piece, literal)| format!("{piece}{literal}")).collect()
}

impl PostgresState {
    fn send(&self, sql: &str, params: &[Param]) -> Result<Vec<SimpleQueryMessage>> {
        self.0.waiter.wait(self.0.client.simple_query(&respelt(sql, params)))
    }
}

impl Session for PostgresState {
    fn dialect(&self) -> &'static dyn Dialect {
        &PostgresDialect
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.0.execute(sql)
    }

    fn query(&mut self, _sql: &str, _on_batch: OnBatch) -> Result<()> {
        Err(Error::bug("the state database streams nothing"))
    }
}

impl Database for PostgresState {
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        let count = |message| if let SimpleQueryMessage::CommandComplete(rows) = message { rows } else { 0 };
        Ok(self.send(sql, params)?.into_iter().map(count).sum())
    }

    fn fetch(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let row = |message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            Some(Row((0..row.len()).map(|column| row.get(column).map(str::to_owned)).collect()))
        };
        Ok(self.send(sql, params)?.into_iter().filter_map(row).collect())
    }

    /// One at a time, as on SQLite. Two CREATE TABLE IF NOT EXISTS at once would fail.
    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN; SELECT pg_advisory_xact_lock(hashtext('dwtasks'))")
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }

    fn describe(&mut self, _query: &str) -> Result<Vec<ServerColumn>> {
        Err(Error::bug("the state database describes nothing"))
    }
}
