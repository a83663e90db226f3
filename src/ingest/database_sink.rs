//! Rows into a database. preSql, the rows and postSql share one connection and one transaction.

use std::sync::Mutex;

use super::ledger::Ledger;
use crate::connect::{self, Cells, Database, Inserter, Purpose};
use crate::datax::DatabaseWriter;
use crate::error::{At, Error, Kind, Result};
use crate::flow::{Committed, Rows, Sink, Writer, accepted};
use crate::os::interrupt::{commit_guard, fault_point};
use crate::os::{digest, lock};
use crate::state::{Lease, State};
use crate::value::Rejection;

pub struct DatabaseSink<'a> {
    job: &'a DatabaseWriter,
    inserter: Inserter,
    /// For each column, whether an empty string becomes NULL.
    empty_is_null: Vec<bool>,
    atomic: bool,
    ledger: Ledger,
    connection: Mutex<Connection>,
    lease: Lease,
}

struct Connection {
    database: Box<dyn Database>,
    has_begun: bool,
}

impl<'a> DatabaseSink<'a> {
    pub fn open(job: &'a DatabaseWriter, state: &State, ledger: Ledger) -> Result<Self> {
        let name = digest([job.endpoint.address.to_string(), job.table.replace(['`', '"'], "").to_lowercase()]);
        let lease = Lease::acquire(state, &name).at(&job.table)?;
        let mut database = connect::open(&job.endpoint, Purpose::Write)?;
        job.session.iter().try_for_each(|sql| database.execute(sql))?;
        let dialect = database.dialect();
        let columns = database.describe(&job.table, &job.columns.join(","))?;
        let names: Vec<String> = columns.iter().map(|column| dialect.quote_name(&column.name)).collect();
        let ending = if job.updates_duplicates { dialect.on_duplicate_update(&names)? } else { String::new() };
        let can_roll_back = database.can_roll_back(&job.table)?;
        let inserter = Inserter::new(job.verb, &job.table, &names, ending);
        Ok(DatabaseSink {
            // A statement that fails half-way would leave some of its rows behind in such a table.
            inserter: if can_roll_back { inserter } else { inserter.row_by_row() },
            empty_is_null: columns.iter().map(|column| job.empty_as_null && !column.holds_text).collect(),
            atomic: can_roll_back && !job.before.iter().chain(&job.after).any(|sql| dialect.commits_by_itself(sql)),
            connection: Mutex::new(Connection { database, has_begun: false }),
            job,
            ledger,
            lease,
        })
    }

    pub fn is_atomic(&self) -> bool {
        self.atomic
    }

    /// Put off until there are rows, so that a source that cannot be read costs no TRUNCATE.
    fn begin(&self, connection: &mut Connection) -> Result<()> {
        if !connection.has_begun {
            if !self.atomic {
                self.ledger.sending()?;
            }
            connection.database.begin()?;
            self.job.before.iter().try_for_each(|sql| connection.database.execute(sql)).at("preSql")?;
            connection.has_begun = true;
        }
        Ok(())
    }
}

impl Sink for DatabaseSink<'_> {
    fn width(&self) -> usize {
        self.empty_is_null.len()
    }

    fn writer(&self) -> Box<dyn Writer + '_> {
        Box::new(self)
    }

    fn commit(self: Box<Self>) -> Result<Committed> {
        let mut connection = lock(&self.connection);
        self.begin(&mut connection)?;
        self.job.after.iter().try_for_each(|sql| connection.database.execute(sql)).at("postSql")?;
        fault_point("staged");
        self.lease.confirm()?;
        let _commit = commit_guard();
        self.ledger.sending()?;
        connection.database.commit().map_err(|error| match error.kind {
            Kind::Unavailable if !self.job.is_repeatable() => {
                Error::refused(format!("the commit's outcome is unknown: {error}"))
                    .hint(format!("look for the rows in {} before running it again", self.job.table))
            }
            _ => error,
        })?;
        fault_point("swapped");
        if let Err(error) = self.ledger.done() {
            tracing::warn!("the rows are written, but a retry would not know: {error}");
        }
        Ok(Committed { atomic: self.atomic, version: None })
    }
}

impl Writer for &DatabaseSink<'_> {
    fn write(&mut self, Rows { batch, rejections }: &mut Rows) -> Result<()> {
        let cells = Cells::of(batch, &self.empty_is_null, rejections)?;
        let rows: Vec<usize> = (0..)
            .zip(accepted(batch.num_rows(), rejections))
            .filter_map(|(row, accepted)| accepted.then_some(row))
            .collect();
        let mut connection = lock(&self.connection);
        self.begin(&mut connection)?;
        let refused = self.inserter.insert(connection.database.as_mut(), &cells, &rows)?;
        rejections.extend(refused.into_iter().map(|(row, error)| Rejection { row, reason: error.message }));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
