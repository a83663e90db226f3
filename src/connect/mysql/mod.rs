//! MySQL and MariaDB, and the servers that speak their protocol.

mod client;
mod errors;
mod login;
mod rows;
mod server;
mod truncate;
mod wire;

use mysql_common::constants::ColumnFlags;
use mysql_common::packets::Column;

use self::client::{Answer, Client};
use self::login::Login;
use self::rows::Decoder;
use self::wire::malformed;
use super::dialects::mysql::MySqlDialect;
use super::{Conflict, Database, Dialect, OnBatch, Param, Purpose, Row, ServerColumn, Session, Target, params};
use crate::error::{Error, Kind, Result};
use crate::os::interrupt::{self, OnStop};
use crate::project::{Endpoint, ServerAddress};

pub struct MySql {
    client: Client,
    login: Login,
    id: u32,
    /// False once the server has turned LOAD DATA LOCAL down, as MySQL 8 does by default.
    may_load: bool,
    _cancel: Option<OnStop>,
}

/// Ends a connection from outside, since the server goes on with a statement after its client has gone.
fn kill(login: &Login, id: u32) {
    if let Err(error) = login.connect().and_then(|(wire, _)| Client::new(wire).send(&format!("KILL {id}"), &[])) {
        tracing::debug!("could not cancel the statement on the server: {error}");
    }
}

/// The database, if it is named, and the table.
fn name_parts(table: &str) -> (Option<String>, String) {
    let unquoted = table.replace('`', "");
    unquoted.split_once('.').map_or((None, unquoted.clone()), |(database, table)| (Some(database.into()), table.into()))
}

impl MySql {
    pub fn open(address: &ServerAddress, endpoint: &Endpoint, purpose: Purpose) -> Result<Self> {
        let (user, patience) = (endpoint.user.clone().unwrap_or_default(), purpose.patience(endpoint));
        let login = Login { address: address.clone(), user, password: endpoint.revealed_password()?, patience };
        let (wire, id) = login.connect()?;
        let cancel = (purpose != Purpose::State)
            .then(|| login.clone())
            .map(|login| interrupt::on_stop(move || kill(&login, id)));
        let mut server = MySql { client: Client::new(wire), login, id, may_load: true, _cancel: cancel };
        // The server drops a client that pauses for a minute, as ours does while a slow writer catches up.
        // Proxies and look-alikes may know only the first setting.
        server
            .execute("SET NAMES utf8mb4, SESSION net_write_timeout = 3600")
            .or_else(|_| server.execute("SET NAMES utf8mb4"))?;
        Ok(server)
    }

    /// Whether the server can prepare it. If not, running it as text gives the rows, or the reason.
    fn prepares(&mut self, sql: &str) -> Result<bool> {
        match self.client.prepare(sql) {
            Err(error) if !error.message.starts_with("MySQL error") => Err(error),
            prepared => Ok(prepared.is_ok()),
        }
    }

    fn columns(&mut self, query: &str) -> Result<Vec<Column>> {
        let prepares = self.prepares(query)?;
        // MySQL knows the columns of a SHOW only once it has run.
        let is_show = prepares && query.starts_with("SHOW ");
        if prepares && !is_show {
            return Ok(self.client.prepare(query)?.columns.clone());
        }
        // Without preparing, only a query that gives no rows is cheap to ask.
        let answer = (is_show || query.ends_with("WHERE 1 = 0")).then(|| self.client.send(query, &[])).transpose()?;
        let Some(Answer::Rows(columns)) = answer else { return Ok(Vec::new()) };
        self.client.drain(Answer::Rows(Vec::new())).map(|_| columns)
    }

    fn stream(&mut self, mut decoder: Decoder, on_batch: OnBatch) -> Result<()> {
        while let Some(packet) = self.client.next_row()? {
            if decoder.push(packet).ok_or_else(malformed)? {
                decoder.take_batch()?.map_or(Ok(()), &mut *on_batch)?;
            }
        }
        decoder.take_batch()?.map_or(Ok(()), on_batch)
    }
}

impl Session for MySql {
    fn dialect(&self) -> &'static dyn Dialect {
        &MySqlDialect
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        let answer = self.client.send(sql, &[])?;
        self.client.drain(answer).map(drop)
    }

    fn query(&mut self, sql: &str, on_batch: OnBatch) -> Result<()> {
        let is_binary = self.prepares(sql)?;
        let mut answer = Some(if is_binary { self.client.execute(sql, &[])? } else { self.client.send(sql, &[])? });
        let mut has_rows = false;
        while let Some(current) = answer {
            if let Answer::Rows(columns) = current {
                // Closing the socket would stop the server only when it next sends a row.
                self.stream(Decoder::new(&columns, is_binary), on_batch).inspect_err(|_| kill(&self.login, self.id))?;
                has_rows = true;
            }
            answer = self.client.next_answer()?;
        }
        if has_rows { Ok(()) } else { Err(Error::invalid("the statement is not a query")) }
    }
}

impl Database for MySql {
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        let answer = self.client.execute(sql, params)?;
        self.client.drain(answer)
    }

    fn fetch(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let Answer::Rows(columns) = self.client.execute(sql, params)? else { return Ok(Vec::new()) };
        let (mut decoder, mut rows) = (Decoder::new(&columns, true), Vec::new());
        while let Some(packet) = self.client.next_row()? {
            rows.push(decoder.row(packet).ok_or_else(malformed)?);
        }
        Ok(rows)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute(
            "SET autocommit = 0, SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
        )
    }

    fn commit(&mut self) -> Result<()> {
        // Turning it back on commits.
        self.execute("SET autocommit = 1")
    }

    fn describe(&mut self, query: &str) -> Result<Vec<ServerColumn>> {
        Ok(self.columns(query)?.iter().map(rows::server_column).collect())
    }

    fn comments(&mut self, table: &str) -> Result<Vec<Row>> {
        let (database, table) = name_parts(table);
        self.fetch(
            "SELECT column_name, column_comment FROM information_schema.columns WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?",
            params![database.as_ref(), &table],
        )
    }

    /// Connections share no snapshot, so only the primary key will do, which a row does not move along.
    fn split_key(&mut self, table: &str, wanted: Option<&str>) -> Result<Option<String>> {
        let Some(wanted) = wanted else { return Ok(None) };
        let mut key = self.columns(&format!("SELECT * FROM {table} WHERE 1 = 0"))?;
        key.retain(|column| column.flags().contains(ColumnFlags::PRI_KEY_FLAG));
        Ok(match &key[..] {
            [only] if rows::is_integer(only) && only.name_str().eq_ignore_ascii_case(wanted) => {
                Some(only.name_str().into_owned())
            }
            _ => None,
        })
    }

    fn can_roll_back(&mut self, table: &str) -> Result<bool> {
        let (database, table) = name_parts(table);
        let engines = self.fetch(
            "SELECT e.transactions FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine \
             WHERE t.table_schema = COALESCE(?, DATABASE()) AND t.table_name = ?",
            params![database.as_ref(), &table],
        )?;
        Ok(engines.first().is_some_and(|engine| engine.text(0) == "YES"))
    }

    fn stand_in(&mut self, sql: &str, target: &Target) -> Result<Option<String>> {
        truncate::stand_in(self, sql, target)
    }

    /// LOAD DATA LOCAL turns every error into a warning, even in strict mode, so any warning undoes it.
    fn load(&mut self, target: &Target, lines: &[u8], rows: usize) -> Result<bool> {
        let needs_types = target
            .columns
            .iter()
            .any(|column| column.is_bits || column.column_type == crate::model::ColumnType::Binary);
        if !self.may_load || needs_types || matches!(target.conflict, Conflict::Ignore | Conflict::Update(_)) {
            return Ok(false);
        }
        let statement = format!(
            "LOAD DATA LOCAL INFILE 'rows' {} INTO TABLE {} CHARACTER SET utf8mb4 \
             FIELDS TERMINATED BY X'09' ESCAPED BY X'5C' LINES TERMINATED BY X'0A' ({})",
            if target.conflict == Conflict::Replace { "REPLACE" } else { "" },
            target.table,
            target.list(&MySqlDialect, str::to_owned),
        );
        let loaded = self.execute("SAVEPOINT dwtasks").map(|()| self.client.send(&statement, lines));
        match loaded {
            Ok(Ok(Answer::Done { rows: written, warnings: 0 })) if written >= rows as u64 => Ok(true),
            Err(error) | Ok(Err(error)) if error.kind == Kind::Unavailable => Err(error),
            Err(_) => Ok(false),
            Ok(other) => {
                self.may_load = !other.is_err_and(|error| error.kind == Kind::Refused);
                self.execute("ROLLBACK TO SAVEPOINT dwtasks").map(|()| false)
            }
        }
    }
}
