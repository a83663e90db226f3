//! Talking to SQL engines. Each engine's facts live in its own file.

mod dialect;
mod insert;
mod mysql;
mod sqlite;

use std::time::Duration;

use arrow::array::RecordBatch;
pub use dialect::{Dialect, Hive};
pub use insert::{Cells, Inserter};

use crate::error::{At, Error, Result};
use crate::project::{Address, Endpoint};
use crate::value::as_text;

/// Receives a result batch by batch. An error from it ends the query.
pub type OnBatch<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

/// One conversation with an engine, embedded or remote. A statement is cancelled when the task is stopped.
pub trait Session: Send {
    fn dialect(&self) -> &'static dyn Dialect;

    fn execute(&mut self, sql: &str) -> Result<()>;

    /// Streams a result. A server's values arrive as their exact text, and a column's Arrow type may
    /// differ from batch to batch, so convert them with `value`.
    fn query(&mut self, sql: &str, on_batch: OnBatch) -> Result<()>;
}

/// A small result, whole and as text. As a method, it would link all of Arrow's casts into `notify`.
pub fn rows_of(session: &mut dyn Session, sql: &str) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    session.query(sql, &mut |batch| {
        let columns = batch.columns().iter().map(|column| as_text(column)).collect::<Result<Vec<_>>>()?;
        let mut cells: Vec<_> = columns.iter().map(|column| column.iter()).collect();
        rows.extend(
            (0..batch.num_rows()).map(|_| Row(cells.iter_mut().map(|cells| Some(cells.next()??.to_owned())).collect())),
        );
        Ok(())
    })?;
    Ok(rows)
}

/// A transactional database: what DataX jobs and the state database need beyond a `Session`.
pub trait Database: Session {
    /// Runs a statement with `?` parameters, and counts the rows it matched. Bad data is `Kind::Failed`.
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<u64>;

    fn fetch(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>>;

    /// Starts a transaction that is meant to write. In it, the server rejects values instead of cutting them.
    fn begin(&mut self) -> Result<()>;

    fn commit(&mut self) -> Result<()>;

    /// The columns that `SELECT columns FROM table` gives.
    fn describe(&mut self, table: &str, columns: &str) -> Result<Vec<ServerColumn>>;

    /// The table's primary key, if that is one integer column.
    fn integer_key(&mut self, table: &str) -> Result<Option<String>>;

    fn can_roll_back(&mut self, table: &str) -> Result<bool>;
}

pub struct ServerColumn {
    pub name: String,
    /// Whether the empty string is a value of this column's type.
    pub holds_text: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Param<'_> {
    /// About how much room it takes in a request.
    fn bytes(&self) -> usize {
        match self {
            Param::Text(text) => text.len(),
            Param::Bytes(bytes) => bytes.len(),
            _ => 8,
        }
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Param<'a> {
    fn from(text: &'a T) -> Self {
        Param::Text(text.as_ref())
    }
}

impl From<f64> for Param<'_> {
    fn from(value: f64) -> Self {
        Param::Real(value)
    }
}

impl From<i64> for Param<'_> {
    fn from(value: i64) -> Self {
        Param::Integer(value)
    }
}

impl<'a, T: Into<Param<'a>>> From<Option<T>> for Param<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Param::Null, Into::into)
    }
}

/// Builds a parameter list from values of mixed types.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::connect::Param::from($value)),*] };
}
pub(crate) use params;

#[derive(Clone, Debug, Default)]
pub struct Row(pub Vec<Option<String>>);

impl Row {
    pub fn get(&self, column: usize) -> Option<&str> {
        self.0.get(column)?.as_deref()
    }

    pub fn text(&self, column: usize) -> &str {
        self.get(column).unwrap_or_default()
    }

    /// NULL counts as 0, as the sum of no rows should.
    pub fn integer(&self, column: usize) -> Result<i64> {
        self.get(column)
            .map_or(Ok(0), |text| text.parse().map_err(|_| Error::bug(format!("column {column} is not an integer"))))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Write,
    /// Our own small statements, which must not hold a task up for long.
    State,
}

impl Purpose {
    /// How long the other side may stay silent, or keep us waiting for a lock.
    fn patience(self) -> Duration {
        Duration::from_secs(if self == Purpose::State { 15 } else { 3600 })
    }
}

pub fn dialect_of(address: &Address) -> Result<&'static dyn Dialect> {
    match address {
        Address::Sqlite(_) => Ok(&sqlite::SqliteDialect),
        Address::MySql(_) => Ok(&mysql::MySqlDialect),
        other => Err(unsupported(other)),
    }
}

pub fn open(endpoint: &Endpoint, purpose: Purpose) -> Result<Box<dyn Database>> {
    let opened: Result<Box<dyn Database>> = match &endpoint.address {
        Address::Sqlite(path) => sqlite::Sqlite::open(path, purpose).map(|database| Box::new(database) as _),
        Address::MySql(address) => {
            mysql::MySql::open(address, endpoint, purpose).map(|database| Box::new(database) as _)
        }
        other => return Err(unsupported(other)),
    };
    opened.at(&endpoint.address)
}

fn unsupported(address: &Address) -> Error {
    Error::unsupported(format!("using {address} as a database")).hint("MySQL, MariaDB and SQLite are supported")
}
