//! MySQL and MariaDB.

mod batches;
mod errors;

use std::time::Duration;

use mysql::consts::{CapabilityFlags, ColumnFlags};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, Opts, OptsBuilder, SslOpts, Value};

use self::batches::{BatchBuilder, Content};
use self::errors::translate;
use super::{Database, Dialect, OnBatch, Param, Purpose, Row, ServerColumn, Session, dialect};
use crate::error::{Error, Result};
use crate::os::interrupt::{self, OnStop};
use crate::project::{Endpoint, MySqlAddress, TlsMode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The protocol's own limit. Naming it saves asking the server for its setting.
const MAX_PACKET: usize = 1 << 30;

pub struct MySqlDialect;

impl Dialect for MySqlDialect {
    /// In hex, which means the same with and without NO_BACKSLASH_ESCAPES.
    fn quote_text(&self, text: &str) -> String {
        format!("_utf8mb4 X'{}'", hex::encode(text))
    }

    fn clock_query(&self) -> Result<&'static str> {
        Ok("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000")
    }

    fn on_duplicate_update(&self, quoted_columns: &[String]) -> Result<String> {
        let assignments: Vec<_> = quoted_columns.iter().map(|column| format!("{column}=VALUES({column})")).collect();
        Ok(format!(" ON DUPLICATE KEY UPDATE {}", assignments.join(",")))
    }

    fn commits_by_itself(&self, sql: &str) -> bool {
        !["DELETE", "INSERT", "REPLACE", "UPDATE", "SELECT", "WITH", "SET"].contains(&dialect::first_word(sql).as_str())
    }

    fn long_text_and_table_options(&self) -> (&'static str, &'static str) {
        ("MEDIUMTEXT", " ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin")
    }
}

pub struct MySql {
    connection: Conn,
    options: Opts,
    _cancel: Option<OnStop>,
}

impl MySql {
    pub fn open(address: &MySqlAddress, endpoint: &Endpoint, purpose: Purpose) -> Result<Self> {
        let patience = address.socket_timeout.unwrap_or(purpose.patience());
        let options = OptsBuilder::new()
            .ip_or_hostname(Some(&address.host))
            .tcp_port(address.port)
            .db_name(address.database.as_ref())
            .user(endpoint.user.as_ref())
            .pass(endpoint.password.as_ref().map(|password| password.reveal()).transpose()?)
            .prefer_socket(false)
            .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
            .tcp_keepalive_time_ms(Some(60_000))
            .read_timeout(Some(patience))
            .write_timeout(Some(patience))
            .max_allowed_packet(Some(MAX_PACKET))
            .additional_capabilities(CapabilityFlags::CLIENT_FOUND_ROWS);
        let (mut connection, options) = connect(options, address.tls).map_err(translate)?;
        // The server drops a client that pauses for a minute, as ours does while a slow writer catches up.
        connection.query_drop("SET NAMES utf8mb4, SESSION net_write_timeout = 3600").map_err(translate)?;
        let cancel = (purpose != Purpose::State).then(|| {
            let (options, id) = (options.clone(), connection.connection_id());
            interrupt::on_stop(move || kill(options, id))
        });
        Ok(MySql { connection, options, _cancel: cancel })
    }
}

fn connect(options: OptsBuilder, mode: TlsMode) -> mysql::Result<(Conn, Opts)> {
    let tls = SslOpts::default()
        .with_danger_accept_invalid_certs(!matches!(mode, TlsMode::VerifyCa | TlsMode::VerifyIdentity))
        .with_danger_skip_domain_validation(mode != TlsMode::VerifyIdentity);
    let attempt = |tls: Option<SslOpts>| {
        let options = Opts::from(options.clone().ssl_opts(tls));
        Ok((Conn::new(options.clone())?, options))
    };
    match attempt((mode != TlsMode::Disabled).then_some(tls)) {
        Err(mysql::Error::DriverError(DriverError::TlsNotSupported)) if mode == TlsMode::Preferred => attempt(None),
        other => other,
    }
}

/// Ends a connection from outside, since the server goes on with a statement after its client has gone.
fn kill(options: Opts, connection_id: u32) {
    if let Err(error) = Conn::new(options).and_then(|mut other| other.query_drop(format!("KILL {connection_id}"))) {
        tracing::debug!("could not cancel the statement on the server: {error}");
    }
}

fn values(params: &[Param]) -> Vec<Value> {
    let value = |param: &Param| match *param {
        Param::Null => Value::NULL,
        Param::Integer(number) => Value::Int(number),
        Param::Real(number) => Value::Double(number),
        Param::Text(text) => Value::Bytes(text.into()),
        Param::Bytes(bytes) => Value::Bytes(bytes.into()),
    };
    params.iter().map(value).collect()
}

impl Session for MySql {
    fn dialect(&self) -> &'static dyn Dialect {
        &MySqlDialect
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        // Each result is read, because dropping them would hide an error in a later statement of the text.
        let mut results = self.connection.query_iter(sql).map_err(translate)?;
        while let Some(mut rows) = results.iter() {
            rows.try_for_each(|row| row.map(drop)).map_err(translate)?;
        }
        Ok(())
    }

    fn query(&mut self, sql: &str, on_batch: OnBatch) -> Result<()> {
        let id = self.connection.connection_id();
        let mut result = self.connection.query_iter(sql).map_err(translate)?;
        if result.columns().as_ref().is_empty() {
            return Err(Error::invalid("the statement is not a query"));
        }
        let mut builder = BatchBuilder::new(result.columns().as_ref());
        let streamed = result.try_for_each(|row| {
            builder.append(&row.map_err(translate)?);
            if builder.is_full() { on_batch(builder.finish()?) } else { Ok(()) }
        });
        match streamed {
            // Dropping the result would otherwise read all the remaining rows.
            Err(_) => kill(self.options.clone(), id),
            Ok(()) if !builder.is_empty() => on_batch(builder.finish()?)?,
            Ok(()) => {}
        }
        streamed
    }
}

impl Database for MySql {
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        self.connection.exec_drop(sql, values(params)).map_err(translate)?;
        Ok(self.connection.affected_rows())
    }

    fn fetch(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let cell = |value: Value| match value {
            Value::NULL => None,
            Value::Bytes(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            number => Some(number.as_sql(true)),
        };
        let row = |row: mysql::Row| Row(row.unwrap().into_iter().map(cell).collect());
        self.connection.exec_map(sql, values(params), row).map_err(translate)
    }

    fn begin(&mut self) -> Result<()> {
        // Unlike BEGIN, this opens a new transaction after a TRUNCATE has committed the first.
        self.execute(
            "SET autocommit = 0, SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
        )
    }

    fn commit(&mut self) -> Result<()> {
        // Turning it back on commits.
        self.execute("SET autocommit = 1")
    }

    fn describe(&mut self, table: &str, columns: &str) -> Result<Vec<ServerColumn>> {
        let result =
            self.connection.query_iter(format!("SELECT {columns} FROM {table} WHERE 1 = 0")).map_err(translate)?;
        let column = |column: &mysql::Column| ServerColumn {
            name: column.name_str().into_owned(),
            holds_text: matches!(Content::of(column), Content::Text | Content::Bytes),
        };
        Ok(result.columns().as_ref().iter().map(column).collect())
    }

    fn integer_key(&mut self, table: &str) -> Result<Option<String>> {
        let result = self.connection.query_iter(format!("SELECT * FROM {table} WHERE 1 = 0")).map_err(translate)?;
        let columns = result.columns();
        let key: Vec<_> =
            columns.as_ref().iter().filter(|column| column.flags().contains(ColumnFlags::PRI_KEY_FLAG)).collect();
        Ok(match key[..] {
            [only] if Content::of(only) == Content::Integer => Some(only.name_str().into_owned()),
            _ => None,
        })
    }

    fn can_roll_back(&mut self, table: &str) -> Result<bool> {
        let unquoted = table.replace('`', "");
        let (database, table) =
            unquoted.split_once('.').map_or((None, &*unquoted), |(database, table)| (Some(database), table));
        let engines = self.fetch(
            "SELECT e.transactions FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine \
             WHERE t.table_schema = COALESCE(?, DATABASE()) AND t.table_name = ?",
            super::params![database, table],
        )?;
        Ok(engines.first().is_some_and(|engine| engine.text(0) == "YES"))
    }
}
