//! Snowflake as a warehouse.

use super::Odbc;
use crate::connect::dialects::WarehouseDialect;
use crate::connect::dialects::snowflake::{SESSION_QUERY, SnowflakeDialect, cancellation};
use crate::connect::server::{Fate, OnNamed, Output, Server};
use crate::connect::{Dialect, OnBatch, Purpose, Session, rows_of};
use crate::error::{Error, Kind, Result};
use crate::os::interrupt::{self, OnStop};
use crate::project::{Endpoint, OdbcAddress};

pub struct Snowflake {
    connection: Odbc,
    session: i64,
    _on_stop: OnStop,
}

impl Snowflake {
    pub fn open(address: &OdbcAddress, endpoint: &Endpoint) -> Result<Self> {
        let (address, endpoint) = (address.clone(), endpoint.clone());
        let connect = move || Odbc::open(&address, &endpoint, Purpose::Read);
        let mut connection = connect()?;
        let session =
            rows_of(&mut connection, SESSION_QUERY).and_then(|mut rows| rows.pop().unwrap_or_default().integer(0));
        let session = session.map_err(|error| match error.kind {
            Kind::Unavailable => error,
            _ => Error::unsupported("a warehouse over ODBC other than Snowflake").hint(error.message),
        })?;
        // A driver's call cannot be interrupted, so another connection cancels it.
        let on_stop = interrupt::on_stop(move || {
            if let Err(error) = connect().and_then(|mut other| other.execute(&cancellation(session))) {
                tracing::debug!("could not cancel the statement on the server: {error}");
            }
        });
        Ok(Snowflake { connection, session, _on_stop: on_stop })
    }
}

impl Session for Snowflake {
    fn dialect(&self) -> &'static dyn Dialect {
        &SnowflakeDialect
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.connection.execute(sql)
    }

    fn query(&mut self, sql: &str, on_batch: OnBatch) -> Result<()> {
        self.connection.query(sql, on_batch)
    }
}

impl Server for Snowflake {
    fn engine(&self) -> &'static dyn WarehouseDialect {
        &SnowflakeDialect
    }

    fn submit(&mut self, sql: &str, on_named: OnNamed, output: &mut dyn Output) -> Result<Option<u64>> {
        on_named(&self.session.to_string());
        self.connection.submit(sql, output)
    }

    /// It is cancelled either way: waiting would not tell its outcome.
    fn settle(&mut self, name: &str, _waits: bool) -> Result<Fate> {
        match name.parse().map_or(Ok(()), |session| self.execute(&cancellation(session))) {
            Err(error) if error.kind == Kind::Unavailable => Err(error),
            // Any other refusal is for a session that has ended.
            _ => Ok(Fate::Unknown),
        }
    }
}
