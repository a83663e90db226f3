//! An empty database for one test, reached without dwtasks.

use std::cell::RefCell;

use mysql::prelude::Queryable;
use rusqlite::types::ValueRef;
use serde_json::{Value, json};

use super::Sandbox;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Server {
    Sqlite,
    MariaDb,
    MySql,
    Postgres,
}

/// Declares a test for SQLite and for each of the servers, from functions that take the kind.
macro_rules! on_each_server {
    ([$($module:ident: $server:ident),*], $tests:tt) => {
        $crate::support::on_each_server!(on_sqlite: Sqlite, test, $tests);
        $($crate::support::on_each_server!($module: $server, ignore, $tests);)*
    };
    ($module:ident: $server:ident, $when:ident, [$($test:ident),* $(,)?]) => {
        mod $module {
            $($crate::support::on_each_server!($when $test $server);)*
        }
    };
    (test $test:ident $server:ident) => {
        #[test]
        fn $test() {
            super::$test($crate::support::Server::$server)
        }
    };
    (ignore $test:ident $server:ident) => {
        #[test]
        #[ignore = "needs a server: run scripts/test"]
        fn $test() {
            super::$test($crate::support::Server::$server)
        }
    };
}
pub(crate) use on_each_server;

pub struct Database {
    /// As dwtasks.yaml takes it, with the login.
    pub url: String,
    connection: RefCell<Connection>,
}

enum Connection {
    Sqlite(rusqlite::Connection),
    MySql(mysql::Conn),
    Postgres(tokio::runtime::Runtime, tokio_postgres::Client),
}

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("scripts/test sets {name}"))
}

impl Database {
    pub fn new(server: Server, sandbox: &Sandbox) -> Self {
        let name = format!("test_{:016x}", getrandom::u64().unwrap());
        let (url, connection) = match server {
            Server::Sqlite => {
                let path = sandbox.path(&name);
                sandbox.write(&name, "");
                (format!("sqlite:{}", path.display()), Connection::Sqlite(rusqlite::Connection::open(path).unwrap()))
            }
            Server::Postgres => {
                let (url, runtime) = (setting("DWTASKS_TEST_POSTGRES"), tokio::runtime::Runtime::new().unwrap());
                let connect = |database: &str| {
                    let (client, connection) = runtime
                        .block_on(tokio_postgres::connect(&format!("{url}/{database}"), tokio_postgres::NoTls))
                        .unwrap();
                    runtime.spawn(connection);
                    client
                };
                runtime.block_on(connect("postgres").batch_execute(&format!("CREATE DATABASE {name}"))).unwrap();
                let client = connect(&name);
                (format!("{url}/{name}"), Connection::Postgres(runtime, client))
            }
            Server::MariaDb | Server::MySql => {
                let url = setting(if server == Server::MySql { "DWTASKS_TEST_MYSQL8" } else { "DWTASKS_TEST_MYSQL" });
                let mut connection = mysql::Conn::new(&*format!("{url}?prefer_socket=false")).unwrap();
                connection.query_drop(format!("CREATE DATABASE {name}; USE {name}")).unwrap();
                (format!("{url}/{name}"), Connection::MySql(connection))
            }
        };
        Database { url, connection: RefCell::new(connection) }
    }

    /// Runs statements, and gives the last one's rows with `|` between fields.
    #[track_caller]
    pub fn sql(&self, script: &str) -> Vec<String> {
        let statements = script.split(";\n").filter(|sql| !sql.trim().is_empty());
        statements.fold(Vec::new(), |_, sql| self.rows(sql)).iter().map(|row| row.join("|")).collect()
    }

    fn rows(&self, sql: &str) -> Vec<Vec<String>> {
        match &mut *self.connection.borrow_mut() {
            Connection::Sqlite(connection) => {
                let cell = |value: ValueRef| match value {
                    ValueRef::Null => "NULL".into(),
                    ValueRef::Integer(number) => number.to_string(),
                    ValueRef::Real(number) => number.to_string(),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
                };
                let mut statement = connection.prepare(sql).unwrap();
                let width = statement.column_count();
                let rows =
                    statement.query_map([], |row| Ok((0..width).map(|at| cell(row.get_ref_unwrap(at))).collect()));
                rows.unwrap().map(Result::unwrap).collect()
            }
            Connection::Postgres(runtime, client) => {
                let row = |message: tokio_postgres::SimpleQueryMessage| match message {
                    tokio_postgres::SimpleQueryMessage::Row(row) => {
                        Some((0..row.len()).map(|at| row.get(at).unwrap_or("NULL").into()).collect())
                    }
                    _ => None,
                };
                runtime.block_on(client.simple_query(sql)).unwrap().into_iter().filter_map(row).collect()
            }
            Connection::MySql(connection) => {
                let cell = |value| mysql::from_value::<Option<String>>(value).unwrap_or("NULL".into());
                connection.query_map(sql, |row: mysql::Row| row.unwrap().into_iter().map(cell).collect()).unwrap()
            }
        }
    }

    /// A table `numbers(id, label)` with the ids 1 to `rows`, and a label `n<id>` for each.
    pub fn numbers(&self, rows: u64) {
        self.sql("CREATE TABLE numbers (id INTEGER PRIMARY KEY, label VARCHAR(20))");
        for ids in Vec::from_iter(1..=rows).chunks(10_000) {
            let values: Vec<_> = ids.iter().map(|id| format!("({id}, 'n{id}')")).collect();
            self.sql(&format!("INSERT INTO numbers VALUES {}", values.join(",")));
        }
    }

    fn plugin(&self, name: &str, table: &str, jdbc_url: impl Fn(String) -> Value) -> Value {
        let url = url::Url::parse(&self.url).unwrap();
        let login = format!("{}:{}@", url.username(), url.password().unwrap_or_default());
        let connection =
            json!({ "jdbcUrl": jdbc_url(format!("jdbc:{}", self.url.replace(&login, ""))), "table": [table] });
        json!({
            "name": name,
            "parameter": { "username": url.username(), "password": url.password(), "column": ["*"], "connection": [connection] },
        })
    }

    pub fn reader(&self, table: &str) -> Value {
        self.plugin("rdbmsreader", table, |url| json!([url]))
    }

    pub fn writer(&self, table: &str) -> Value {
        self.plugin("rdbmswriter", table, |url| json!(url))
    }
}
