//! Rows into a database. preSql, the rows and postSql share one connection and one transaction.

use std::sync::Mutex;

use super::Ledger;
use crate::connect::{self, Cells, Conflict, Database, Dialect, Inserter, Purpose, Target, params};
use crate::datax::DatabaseWriter;
use crate::error::{At, Error, Kind, Result};
use crate::flow::{Committed, Rows, Sink, Writer, accepted_rows};
use crate::model::Column;
use crate::os::interrupt::{commit_guard, fault_point};
use crate::os::{digest, lock};
use crate::state::{Lease, State};
use crate::value::Rejection;

pub struct DatabaseSink<'a> {
    job: &'a DatabaseWriter,
    dialect: &'static dyn Dialect,
    target: Target,
    columns: Vec<Column>,
    inserter: Inserter,
    before: Vec<String>,
    can_roll_back: bool,
    ledger: Ledger,
    connection: Mutex<Connection>,
    lease: Lease,
}

struct Connection {
    database: Box<dyn Database>,
    has_begun: bool,
}

impl Connection {
    fn run_all(&mut self, statements: &[String]) -> Result<()> {
        for sql in statements {
            if self.database.dialect().needs_own_transaction(sql) {
                self.database.commit()?;
                self.database.execute(sql)?;
                self.database.begin()?;
            } else {
                self.database.execute(sql)?;
            }
        }
        Ok(())
    }
}

/// With the key filled in, where the server needs it named.
fn conflict_of(job: &DatabaseWriter, database: &mut dyn Database) -> Result<Conflict> {
    let dialect = database.dialect();
    let Some(query) = dialect.primary_key_query().filter(|_| job.conflict == Conflict::Update(Vec::new())) else {
        return Ok(job.conflict.clone());
    };
    let key: Vec<String> =
        database.fetch(query, params![&job.table])?.iter().map(|row| dialect.quote_name(row.text(0))).collect();
    match key.is_empty() {
        true => Err(Error::invalid(format!("{} has no primary key to update by", job.table))
            .hint("name a unique key: \"writeMode\": \"update (a, b)\"")),
        false => Ok(Conflict::Update(key)),
    }
}

impl<'a> DatabaseSink<'a> {
    pub fn open(job: &'a DatabaseWriter, state: &State, ledger: Ledger) -> Result<Self> {
        let name = digest([job.endpoint.address.to_string(), job.table.replace(['`', '"'], "").to_lowercase()]);
        let lease = Lease::acquire(state, &name).at(&job.table)?;
        let mut database = connect::open(&job.endpoint, Purpose::Write)?;
        job.session.iter().try_for_each(|sql| database.execute(sql))?;
        let columns = connect::columns_of(database.as_mut(), &job.table, &job.columns.join(","))?;
        let target = Target { table: job.table.clone(), columns, conflict: conflict_of(job, database.as_mut())? };
        let (dialect, can_roll_back) = (database.dialect(), database.can_roll_back(&job.table)?);
        let inserter = Inserter::new(&target, dialect)?;
        let before = job
            .before
            .iter()
            .map(|sql| Ok(database.stand_in(sql, &target)?.unwrap_or(sql.clone())))
            .collect::<Result<_>>()?;
        Ok(DatabaseSink {
            // A statement that fails half-way would leave some of its rows behind in such a table.
            inserter: if can_roll_back { inserter } else { inserter.row_by_row() },
            columns: target.columns.iter().map(|column| Column::new(&column.name, column.column_type)).collect(),
            connection: Mutex::new(Connection { database, has_begun: false }),
            job,
            dialect,
            target,
            before,
            can_roll_back,
            ledger,
            lease,
        })
    }

    /// Put off until there are rows, so that a source that cannot be read costs no TRUNCATE.
    fn begin(&self, connection: &mut Connection) -> Result<()> {
        if !connection.has_begun {
            if !self.is_atomic() {
                self.ledger.sending()?;
            }
            connection.database.begin()?;
            connection.run_all(&self.before).at("preSql")?;
            connection.has_begun = true;
        }
        Ok(())
    }
}

impl Sink for DatabaseSink<'_> {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn is_atomic(&self) -> bool {
        self.can_roll_back
            && !self.before.iter().chain(&self.job.after).any(|sql| self.dialect.needs_own_transaction(sql))
    }

    fn writer(&self) -> Box<dyn Writer + '_> {
        Box::new(self)
    }

    fn commit(self: Box<Self>) -> Result<Committed> {
        let mut connection = lock(&self.connection);
        self.begin(&mut connection)?;
        self.lease.confirm()?;
        connection.run_all(&self.job.after).at("postSql")?;
        fault_point("staged");
        let _commit = commit_guard();
        self.ledger.sending()?;
        connection.database.commit().map_err(|error| match error.kind {
            Kind::Unavailable if self.ledger.matters() => {
                Error::refused(format!("the commit's outcome is unknown: {error}"))
                    .hint(format!("look for the rows in {} before running it again", self.job.table))
            }
            _ => error,
        })?;
        fault_point("swapped");
        self.ledger.done();
        Ok(Committed { atomic: self.is_atomic(), ..Committed::default() })
    }
}

impl Writer for &DatabaseSink<'_> {
    fn write(&mut self, Rows { batch, rejections, .. }: &mut Rows) -> Result<()> {
        let cells = Cells::of(batch, &self.target.columns, self.job.empty_as_null, rejections)?;
        let rows = accepted_rows(batch.num_rows(), rejections);
        if rows.is_empty() {
            return Ok(());
        }
        let lines = self.can_roll_back.then(|| cells.lines(&rows, self.dialect));
        let mut connection = lock(&self.connection);
        self.begin(&mut connection)?;
        // Statements are slower, but tell which rows are at fault.
        if !lines.map_or(Ok(false), |lines| connection.database.load(&self.target, &lines, rows.len()))? {
            let refused = self.inserter.insert(connection.database.as_mut(), &cells, &rows)?;
            rejections.extend(refused.into_iter().map(|(row, error)| Rejection { row, reason: error.message }));
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
