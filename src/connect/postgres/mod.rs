//! PostgreSQL.

mod copy;
mod server;
pub mod state;

use std::error::Error as _;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::{FutureExt, SinkExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::dialects::postgres::PostgresDialect;
use super::{
    CONNECT_TIMEOUT, Conflict, Database, Dialect, OnBatch, Param, Purpose, Row, ServerColumn, Session, Target, params,
    tls,
};
use crate::error::{Error, Kind, Result};
use crate::os::interrupt::{self, OnStop};
use crate::project::{Endpoint, ServerAddress, TlsMode};
use crate::sensitive::mask_personal;

pub struct Postgres {
    client: Client,
    waiter: Waiter,
    keeps_offsets: bool,
    /// The statement that was prepared last, since a load runs one many times.
    prepared: Option<(String, Statement)>,
    cancel: Canceller,
    _on_stop: Option<OnStop>,
}

struct Waiter {
    runtime: Runtime,
    patience: Duration,
}

impl Waiter {
    fn new(patience: Duration) -> Result<Self> {
        Ok(Waiter { runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?, patience })
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let waited = self.runtime.block_on(async { tokio::time::timeout(self.patience, work).await });
        waited.map_err(|_| super::stalled(self.patience))?.map_err(translate)
    }

    /// Most rows have already arrived with the one before, and need no timer.
    #[inline]
    fn next<T>(&self, mut row: impl Future<Output = Result<T, tokio_postgres::Error>> + Unpin) -> Result<T> {
        (&mut row).now_or_never().map_or_else(|| self.wait(row), |row| row.map_err(translate))
    }
}

#[derive(Clone)]
struct Canceller(tokio_postgres::CancelToken, MakeRustlsConnect);

impl Canceller {
    fn cancel(self) {
        if let Err(error) = Waiter::new(CONNECT_TIMEOUT).and_then(|waiter| waiter.wait(self.0.cancel_query(self.1))) {
            tracing::debug!("could not cancel the statement on the server: {error}");
        }
    }
}

fn translate(error: tokio_postgres::Error) -> Error {
    let Some(said) = error.as_db_error() else {
        let cause = format!("{error}{}", error.source().map(|cause| format!(": {cause}")).unwrap_or_default());
        return match error.source().and_then(|cause| cause.downcast_ref()) {
            Some(io) => tls::refusal(io).unwrap_or_else(|| super::lost(cause)),
            None if error.is_closed() => super::lost(cause),
            None => Error::refused(cause),
        };
    };
    let code = said.code().code();
    let message = |text: &str| format!("PostgreSQL error {code}: {text}");
    match &code[..2] {
        // Bad data, a key that an upsert meets twice, or a row too large. These messages may quote the value.
        "22" => {
            Error::failed(message(said.message().split('"').next().unwrap_or_default().trim_end_matches([':', ' '])))
        }
        "21" | "23" | "54" => Error::failed(message(said.message())),
        "40" | "53" => Error::unavailable(message(said.message())),
        // A backend may be ended just after it has committed.
        "08" | "57" => Error { in_doubt: code != "57014", ..Error::unavailable(message(said.message())) },
        _ if code == "55P03" => Error::unavailable(message(said.message())),
        "28" => Error::refused(message(said.message())).hint("check the user name and password"),
        _ => Error::refused(message(&mask_personal(said.message()))),
    }
}

/// Every value travels as text, which the server reads as its column's type, whatever that is.
impl ToSql for Param<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Param::Null => return Ok(IsNull::Yes),
            Param::Integer(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
            Param::Real(number) => out.extend_from_slice(number.to_string().as_bytes()),
            Param::Text(text) => out.extend_from_slice(text.as_bytes()),
            Param::Bytes(bytes) => out.extend_from_slice(format!("\\x{}", hex::encode(bytes)).as_bytes()),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

impl Postgres {
    pub fn open(address: &ServerAddress, endpoint: &Endpoint, purpose: Purpose) -> Result<Self> {
        let mut config = tokio_postgres::Config::new();
        let user = endpoint.user.clone().unwrap_or_default();
        config.host(&address.host).port(address.port).dbname(address.database.as_ref().unwrap_or(&user)).user(&user);
        config
            .password(endpoint.revealed_password()?)
            .application_name("dwtasks")
            .keepalives_idle(Duration::from_secs(60));
        config.ssl_mode(match address.tls {
            TlsMode::Disabled => SslMode::Disable,
            TlsMode::Preferred => SslMode::Prefer,
            _ => SslMode::Require,
        });
        let (tls, mut waiter) =
            (MakeRustlsConnect::new(tls::config(address)?), Waiter::new(endpoint.patience.min(CONNECT_TIMEOUT))?);
        let (client, connection) = waiter.wait(config.connect(tls.clone()))?;
        waiter.runtime.spawn(connection);
        waiter.patience = purpose.patience(endpoint);
        let cancel = Canceller(client.cancel_token(), tls);
        let on_stop = (purpose != Purpose::State)
            .then(|| cancel.clone())
            .map(|cancel| interrupt::on_stop(move || cancel.cancel()));
        let mut server = Postgres {
            client,
            waiter,
            keeps_offsets: endpoint.keeps_offsets,
            prepared: None,
            cancel,
            _on_stop: on_stop,
        };
        let settings = [("TimeZone", &endpoint.zone), ("search_path", &address.schema)];
        let settings =
            settings.iter().filter_map(|(name, value)| Some((name, PostgresDialect.quote_text(value.as_ref()?))));
        let settings: String =
            settings.map(|(name, value)| format!("; SELECT set_config('{name}', {value}, false)")).collect();
        server
            .execute(&format!("SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex{settings}"))?;
        Ok(server)
    }

    /// An error would otherwise spoil the whole transaction.
    fn undoable<T>(&mut self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.execute("SAVEPOINT dwtasks")?;
        let outcome = work(self);
        match &outcome {
            Ok(_) => self.execute("RELEASE dwtasks")?,
            Err(error) if error.kind != Kind::Unavailable => self.execute("ROLLBACK TO dwtasks; RELEASE dwtasks")?,
            Err(_) => {}
        }
        outcome
    }

    fn stream(&self, query: &str, on_batch: OnBatch) -> Result<()> {
        let mut decoder =
            copy::Decoder::new(self.waiter.wait(self.client.prepare(query))?.columns(), self.keeps_offsets);
        // The line break ends any comment in the query.
        let mut lines = std::pin::pin!(self.waiter.wait(self.client.copy_out(&format!("COPY ({query}\n) TO STDOUT")))?);
        while let Some(line) = self.waiter.next(lines.try_next())? {
            decoder.push(&line, on_batch)?;
        }
        decoder.flush(on_batch)
    }
}

fn without_semicolon(query: &str) -> &str {
    query.trim_end().trim_end_matches(';')
}

impl Session for Postgres {
    fn dialect(&self) -> &'static dyn Dialect {
        &PostgresDialect
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.waiter.wait(self.client.batch_execute(sql))
    }

    fn query(&mut self, sql: &str, on_batch: OnBatch) -> Result<()> {
        self.stream(without_semicolon(sql), on_batch).inspect_err(|_| self.cancel.clone().cancel())
    }
}

impl Database for Postgres {
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        let statement = match self.prepared.take().filter(|(known, _)| known == sql) {
            Some(same) => same,
            None => (sql.to_owned(), self.waiter.wait(self.client.prepare(sql))?),
        };
        let statement = self.prepared.insert(statement).1.clone();
        self.undoable(|server| server.waiter.wait(server.client.execute_raw(&statement, params)))
    }

    /// Every column must be text.
    fn fetch(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let rows: Vec<tokio_postgres::Row> =
            self.waiter.wait(async { self.client.query_raw(sql, params).await?.try_collect().await })?;
        Ok(rows.iter().map(|row| Row((0..row.len()).map(|column| row.get(column)).collect())).collect())
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN")
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }

    fn describe(&mut self, query: &str) -> Result<Vec<ServerColumn>> {
        Ok(self
            .waiter
            .wait(self.client.prepare(without_semicolon(query)))?
            .columns()
            .iter()
            .map(copy::server_column)
            .collect())
    }

    fn comments(&mut self, table: &str) -> Result<Vec<Row>> {
        self.fetch("SELECT attname::text, col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = to_regclass($1)", params![table])
    }

    /// In a shared snapshot no row moves, so any integer column will do.
    fn split_key(&mut self, table: &str, wanted: Option<&str>) -> Result<Option<String>> {
        let keys = self.fetch(
            "SELECT a.attname::text FROM pg_attribute a LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisprimary \
             WHERE a.attrelid = to_regclass($1) AND a.atttypid IN (20, 21, 23) AND (lower(a.attname) = lower($2) OR a.attnum = i.indkey[0]) \
             ORDER BY a.attnum = i.indkey[0]",
            params![table, wanted],
        )?;
        Ok(keys.first().map(|key| key.text(0).to_owned()))
    }

    fn share_snapshot(&mut self) -> Result<Option<String>> {
        const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        self.execute(BEGIN)?;
        let id = PostgresDialect.quote_text(self.fetch("SELECT pg_export_snapshot()", &[])?[0].text(0));
        Ok(Some(format!("{BEGIN}; SET TRANSACTION SNAPSHOT {id}")))
    }

    fn load(&mut self, target: &Target, lines: &[u8], _rows: usize) -> Result<bool> {
        if target.conflict != Conflict::Fail {
            return Ok(false);
        }
        let statement = format!("COPY {} ({}) FROM STDIN", target.table, target.list(&PostgresDialect, str::to_owned));
        let loaded = self.undoable(|server| {
            server.waiter.wait(async {
                let mut sink = std::pin::pin!(server.client.copy_in(&statement).await?);
                sink.send(Bytes::copy_from_slice(lines)).await?;
                sink.finish().await
            })
        });
        match loaded {
            Err(error) if error.kind == Kind::Unavailable => Err(error),
            other => Ok(other.is_ok()),
        }
    }
}
