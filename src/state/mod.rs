//! The state database: its handle, leases and migrations. Each owner of a table keeps its own queries.

mod lease;
mod migrations;
mod upkeep;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use lease::Lease;

use crate::connect::{self, Database, Param, Row};
use crate::error::{At, Error, Result};
use crate::os::lock;
use crate::project::Endpoint;

/// Servers and proxies drop idle connections, and a load can leave ours idle for hours.
const RECONNECT_AFTER: Duration = Duration::from_secs(30);

/// A cheap handle. It connects, and migrates, on first use.
#[derive(Clone)]
pub struct State {
    endpoint: Endpoint,
    /// One host's stand-in, while the state database is down.
    pub is_spool: bool,
    last: Arc<Mutex<Option<Attempt>>>,
}

struct Attempt {
    /// A failure is remembered too, so that a dead server costs one timeout rather than one for each query.
    connection: Result<Box<dyn Database>>,
    used: Instant,
}

impl State {
    pub fn new(endpoint: Endpoint) -> Self {
        State { endpoint, is_spool: false, last: Arc::default() }
    }

    fn connect(&self) -> Result<Box<dyn Database>> {
        let mut database = connect::open_state(&self.endpoint)?;
        migrations::apply(database.as_mut())?;
        Ok(database)
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut dyn Database) -> Result<T>) -> Result<T> {
        let mut last = lock(&self.last);
        let recent = last.take().filter(|attempt| attempt.used.elapsed() < RECONNECT_AFTER);
        // A remembered failure grows old however often it is met.
        let failed_at = recent.as_ref().filter(|attempt| attempt.connection.is_err()).map(|attempt| attempt.used);
        let mut connection = recent.map_or_else(|| self.connect(), |attempt| attempt.connection);
        let result =
            connection.as_mut().map_err(|error| Error::clone(error)).and_then(|database| work(database.as_mut()));
        // A failed statement may have broken the connection; a fresh one is cheap.
        if result.is_ok() || connection.is_err() {
            *last = Some(Attempt { connection, used: failed_at.unwrap_or_else(Instant::now) });
        }
        result.at("the state database")
    }

    pub fn run(&self, sql: &str, params: &[Param]) -> Result<u64> {
        self.with(|database| database.run(sql, params))
    }

    pub fn fetch(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.with(|database| database.fetch(sql, params))
    }

    /// All of `work` or none of it: on failure the connection is dropped, which rolls back.
    pub fn transaction<T>(&self, work: impl FnOnce(&mut dyn Database) -> Result<T>) -> Result<T> {
        self.with(|database| {
            database.begin()?;
            let outcome = work(database)?;
            database.commit()?;
            Ok(outcome)
        })
    }

    /// The database's own clock, in milliseconds, so that workers whose clocks differ still agree.
    pub fn now(&self) -> Result<i64> {
        self.with(|database| {
            database.fetch(database.dialect().clock_query()?, &[])?.first().map_or(Ok(0), |row| row.integer(0))
        })
    }
}
