//! One statement on either kind of warehouse.

use std::sync::Mutex;

use super::{Attempt, Statement};
use crate::connect::{self, Fate, OnNamed, Output, Server, first_word};
use crate::engine::{Engine, Written};
use crate::error::{Error, Result};
use crate::flow::Committed;
use crate::hiveql::{Action, Effect};
use crate::os::{digest, interrupt, lock};
use crate::project::{Endpoint, Project};
use crate::warehouse::LakeCatalog;

/// Two CREATE … IF NOT EXISTS of one name, sent at once, fail on Hive, Spark and PostgreSQL alike.
static DEFINING: Mutex<()> = Mutex::new(());

pub struct Runner {
    engine: Kind,
    /// Whether a later try will ask what became of a statement.
    is_recorded: bool,
    is_in_transaction: bool,
}

enum Kind {
    Embedded {
        engine: Engine,
        /// Stands for this script in this run.
        retry_key: Option<String>,
        /// Counted among the INSERTs alone, since a retry has no CREATE TABLE left to do.
        inserts: usize,
    },
    /// A session lasts for one script, and so do its settings, jars and temporary functions.
    Remote(Box<dyn Server>),
}

impl Runner {
    pub fn open(project: &Project, warehouse: &Endpoint, attempt: Option<&Attempt>) -> Result<Runner> {
        let retry_key = attempt.and_then(|attempt| Some(digest([attempt.run_key?, &attempt.identity])));
        let engine = match LakeCatalog::if_warehouse(project) {
            Some(catalog) => Kind::Embedded { engine: Engine::new(catalog, project.zone())?, retry_key, inserts: 0 },
            None => Kind::Remote(connect::open_server(warehouse)?),
        };
        Ok(Runner { engine, is_recorded: attempt.is_some(), is_in_transaction: false })
    }

    pub fn is_embedded(&self) -> bool {
        matches!(self.engine, Kind::Embedded { .. })
    }

    pub fn skip(&mut self, statement: &Statement) {
        if let Kind::Embedded { inserts, .. } = &mut self.engine {
            *inserts += usize::from(statement.outline.moves_rows);
        }
    }

    pub fn run(
        &mut self,
        statement: &Statement,
        on_named: OnNamed,
        output: &mut dyn Output,
    ) -> Result<Option<Written>> {
        // Nothing starts once the task is being stopped.
        drop(interrupt::commit_guard());
        let is_asked_after = self.is_recorded && statement.is_guarded();
        match (&mut self.engine, &statement.planned) {
            (Kind::Embedded { .. }, None) => Ok(None),
            (Kind::Embedded { engine, retry_key, inserts }, Some(planned)) => {
                let retry_key = retry_key.as_ref().map(|key| digest([key, &inserts.to_string()]));
                if let Action::Insert(insert) = &planned.action {
                    *inserts += 1;
                    if is_asked_after {
                        on_named(&engine.version_of(insert)?);
                    }
                }
                engine.run(&planned.action, retry_key.as_deref(), output)
            }
            (Kind::Remote(server), _) => {
                let effect = statement.outline.effect;
                self.is_in_transaction = effect == Effect::Begin
                    || self.is_in_transaction && ![Effect::Commit, Effect::Rollback].contains(&effect);
                // Whoever has the lock may be waiting for this transaction.
                let _alone = (effect == Effect::Define && !self.is_in_transaction).then(|| lock(&DEFINING));
                if is_asked_after {
                    server.keep_running();
                }
                // A procedure may have committed part of its work.
                let is_procedure = ["CALL", "DO", "EXECUTE"].contains(&first_word(&statement.source.text).as_str());
                let rows = server
                    .submit(&statement.source.text, on_named, output)
                    .map_err(|error| Error { in_doubt: error.in_doubt || is_procedure, ..error })?;
                let target = Vec::from_iter(statement.outline.writes.iter().cloned()).join(", ");
                let committed = Committed { atomic: true, ..Committed::default() };
                Ok(statement.outline.moves_rows.then_some(Written { target, rows, committed }))
            }
        }
    }

    /// `statement` is the one that was sent under this name, if the script still has it.
    pub fn settle(&mut self, name: &str, statement: Option<&Statement>, waits: bool) -> Result<Fate> {
        match (
            &mut self.engine,
            statement.and_then(|statement| statement.planned.as_ref()).map(|planned| &planned.action),
        ) {
            (Kind::Remote(_), _) if name.is_empty() => Ok(Fate::Unknown),
            (Kind::Remote(server), _) => server.settle(name, waits),
            // Publishing is all or nothing, and starts after the name is recorded.
            (Kind::Embedded { engine, .. }, Some(Action::Insert(insert))) if !name.is_empty() => {
                Ok(if engine.version_of(insert)? == name { Fate::Failed } else { Fate::Done })
            }
            (Kind::Embedded { .. }, _) => Ok(if name.is_empty() { Fate::Failed } else { Fate::Unknown }),
        }
    }
}
