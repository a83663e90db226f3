//! SQLite files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{ArrayRef, BinaryBuilder, StringArray};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};

use super::{Database, Dialect, OnBatch, Param, Purpose, Row, ServerColumn, Session, params};
use crate::error::{Error, Result};
use crate::os::files;
use crate::sensitive::mask_personal;
use crate::value::{BATCH_BYTES, BATCH_ROWS, Reading, batch_of, parse_column};

const LONGEST_LOCK_WAIT: Duration = Duration::from_secs(30);

pub struct SqliteDialect;

impl Dialect for SqliteDialect {
    fn quote_text(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }

    fn clock_query(&self) -> Result<&'static str> {
        Ok("SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)")
    }

    fn insert_ignoring(&self) -> &'static str {
        "INSERT OR IGNORE"
    }

    fn on_duplicate_update(&self, quoted_columns: &[String]) -> Result<String> {
        let assignments: Vec<_> = quoted_columns.iter().map(|column| format!("{column}=excluded.{column}")).collect();
        Ok(format!(" ON CONFLICT DO UPDATE SET {}", assignments.join(",")))
    }

    fn integer_key_type(&self) -> &'static str {
        "INTEGER"
    }

    fn commits_by_itself(&self, _sql: &str) -> bool {
        false
    }
}

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn open(path: &Path, purpose: Purpose) -> Result<Self> {
        if purpose == Purpose::State && !path.exists() {
            // SQLite would make it private to this user; its journal copies the mode that we give it.
            files::open_or_create(path)?;
        } else if !path.exists() {
            return Err(Error::refused("the database file does not exist"));
        }
        let access =
            if purpose == Purpose::Read { OpenFlags::SQLITE_OPEN_READ_ONLY } else { OpenFlags::SQLITE_OPEN_READ_WRITE };
        let connection =
            Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX).map_err(translate)?;
        connection.busy_timeout(purpose.patience().min(LONGEST_LOCK_WAIT)).map_err(translate)?;
        // Or a misspelt "column" would be taken for text.
        connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false).map_err(translate)?;
        Ok(Sqlite(connection))
    }
}

fn translate(error: rusqlite::Error) -> Error {
    use ErrorCode::*;
    let message = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => format!("SQLite: {}", mask_personal(msg)),
        other => format!("SQLite: {}", mask_personal(&other.to_string())),
    };
    match error.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked | DiskFull | SystemIoFailure | OutOfMemory) => Error::unavailable(message),
        Some(ConstraintViolation | TypeMismatch | TooBig) => Error::failed(message),
        _ => Error::refused(message),
    }
}

impl rusqlite::ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        let value = match *self {
            Param::Null => ValueRef::Null,
            Param::Integer(number) => ValueRef::Integer(number),
            Param::Real(number) => ValueRef::Real(number),
            Param::Text(text) => ValueRef::Text(text.as_bytes()),
            Param::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(slot)
    }
}

/// Any value may sit in any SQLite column, so cells are gathered as text and typed by what the batch held.
#[derive(Default)]
struct Cells {
    text: BinaryBuilder,
    has_blob: bool,
    has_non_integer: bool,
}

impl Cells {
    fn append(&mut self, value: ValueRef) -> usize {
        let before = self.text.values_slice().len();
        match value {
            ValueRef::Null => self.text.append_null(),
            ValueRef::Integer(number) => self.text.append_value(itoa::Buffer::new().format(number)),
            ValueRef::Real(number) => self.text.append_value(format!("{number:?}")),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => self.text.append_value(bytes),
        }
        self.has_blob |= matches!(value, ValueRef::Blob(_));
        self.has_non_integer |= !matches!(value, ValueRef::Null | ValueRef::Integer(_));
        self.text.values_slice().len() - before
    }

    fn finish(mut self) -> ArrayRef {
        let bytes = self.text.finish();
        match StringArray::try_from_binary(bytes.clone()) {
            Ok(text) if !self.has_non_integer => parse_column(&text, crate::model::ColumnType::BigInt, Reading::Exact),
            Ok(text) if !self.has_blob => Arc::new(text),
            _ => Arc::new(bytes),
        }
    }
}

impl Session for Sqlite {
    fn dialect(&self) -> &'static dyn Dialect {
        &SqliteDialect
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(translate)
    }

    fn query(&mut self, sql: &str, on_batch: OnBatch) -> Result<()> {
        let mut statement = self.0.prepare(sql).map_err(translate)?;
        let width = statement.column_count();
        let mut result = statement.query([]).map_err(translate)?;
        loop {
            let mut columns: Vec<Cells> = (0..width).map(|_| Cells::default()).collect();
            let (mut rows, mut bytes) = (0, 0);
            while rows < BATCH_ROWS
                && bytes < BATCH_BYTES
                && let Some(row) = result.next().map_err(translate)?
            {
                bytes += columns
                    .iter_mut()
                    .enumerate()
                    .map(|(index, cells)| cells.append(row.get_ref_unwrap(index)))
                    .sum::<usize>();
                rows += 1;
            }
            if rows == 0 {
                return Ok(());
            }
            on_batch(batch_of(columns.into_iter().map(Cells::finish).collect(), rows)?)?;
        }
    }
}

impl Database for Sqlite {
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        let in_transaction = !self.0.is_autocommit();
        let changed = self.0.prepare_cached(sql).and_then(|mut statement| statement.execute(params_from_iter(params)));
        match changed.map_err(translate) {
            // After ON CONFLICT ROLLBACK, carrying on would write the remaining rows with no transaction.
            Err(error) if in_transaction && self.0.is_autocommit() && error.kind == crate::error::Kind::Failed => {
                Err(Error::refused(error.message))
            }
            other => other.map(|rows| rows as u64),
        }
    }

    fn fetch(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let cell = |value: ValueRef| match value {
            ValueRef::Null => None,
            ValueRef::Integer(number) => Some(number.to_string()),
            ValueRef::Real(number) => Some(number.to_string()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
        };
        let mut statement = self.0.prepare_cached(sql).map_err(translate)?;
        let width = statement.column_count();
        let row = |row: &rusqlite::Row| Ok(Row((0..width).map(|index| cell(row.get_ref_unwrap(index))).collect()));
        statement.query_map(params_from_iter(params), row).and_then(Iterator::collect).map_err(translate)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE")
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }

    fn describe(&mut self, table: &str, columns: &str) -> Result<Vec<ServerColumn>> {
        let statement = self.0.prepare(&format!("SELECT {columns} FROM {table}")).map_err(translate)?;
        let column = |column: rusqlite::Column| {
            let declared = column.decl_type().unwrap_or("TEXT").to_ascii_uppercase();
            let holds_text = ["CHAR", "CLOB", "TEXT", "BLOB", "STRING"].iter().any(|word| declared.contains(word));
            ServerColumn { name: column.name().to_owned(), holds_text }
        };
        Ok(statement.columns().map(column).collect())
    }

    fn integer_key(&mut self, table: &str) -> Result<Option<String>> {
        let key = self.fetch(
            "SELECT name, upper(type) FROM pragma_table_info(?) WHERE pk > 0",
            params![table.trim_matches(['`', '"'])],
        )?;
        // Only a key declared INTEGER is held to integers; BIGINT would admit NULL and text.
        Ok(match &key[..] {
            [only] if only.text(1) == "INTEGER" => Some(only.text(0).to_owned()),
            _ => None,
        })
    }

    fn can_roll_back(&mut self, _table: &str) -> Result<bool> {
        Ok(true)
    }
}
