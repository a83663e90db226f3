//! Each write of a script is recorded before it is sent, and again when it has ended.

use std::collections::{BTreeMap, BTreeSet};

use super::resume::{self, Earlier};
use super::runner::Runner;
use super::{Repeat, Script, Statement};
use crate::connect::{Fate, OnNamed, params};
use crate::error::{Error, Result};
use crate::hiveql::{Cleared, Effect};
use crate::os::{digest, interrupt};
use crate::state::{Lease, State};

const SENT: &str = "sent";
const DONE: &str = "done";
/// Done, and so was the rest of its script.
const FINISHED: &str = "finished";
/// Finished, and so was the run that it was part of.
const CLOSED: &str = "closed";
const REPEATABLE: &str = "repeatable";
const GUARDED: &str = "guarded";

/// One try at a script.
pub struct Attempt<'a> {
    pub state: &'a State,
    /// Stands for the script, its parameters and its date.
    pub identity: String,
    /// Without a date, the same text may be meant to run every night.
    pub has_date: bool,
    pub run_key: Option<&'a str>,
    /// When the backfill that this belongs to was first started, on the state database's clock.
    pub backfill_start: Option<i64>,
    /// Whether other runs have been at work since its last try, and may have refilled a scratch table.
    pub is_disturbed: bool,
    /// Runs every statement, whatever has gone before.
    pub force: bool,
}

struct Entry {
    tables_key: String,
    is_guarded: bool,
    status: String,
    run_key: String,
    place: String,
    operation: String,
    recorded_at: i64,
}

impl Entry {
    fn is_finished(&self) -> bool {
        self.status == FINISHED || self.status == CLOSED
    }
}

/// A script's record. Until it is closed, the next run for its date is a second try.
pub struct Page(String);

impl Page {
    pub fn close(self, state: &State) {
        let sql = "UPDATE dwtasks_statements SET status = ? WHERE script_key = ? AND status = ?";
        if let Err(error) = state.run(sql, params![CLOSED, &self.0, FINISHED]) {
            tracing::warn!("the run has finished, but a later one would not know: {error}");
        }
    }
}

pub struct Journal<'a>(Option<Book<'a>>);

struct Book<'a> {
    attempt: &'a Attempt<'a>,
    key: String,
    run_key: String,
    lease: Lease,
    earlier: BTreeMap<String, Entry>,
    /// The statements of the open transaction, which are done when it commits.
    uncommitted: Option<Vec<String>>,
}

/// Forcing a whole layer would repeat the scripts that have finished.
const FORCE_IT: &str = "run this script alone with --force";

fn unknown_outcome(what: String) -> Error {
    Error::refused(format!("{what}, so its rows may be there"))
        .hint(format!("look for them, delete any, and {FORCE_IT}"))
}

impl<'a> Journal<'a> {
    /// Takes the script's lease, and sees to whatever an earlier try has left running.
    pub fn open(script: &Script, attempt: Option<&'a Attempt>, runner: &mut Runner) -> Result<Self> {
        let is_embedded = runner.is_embedded();
        let needs_it = |attempt: &&Attempt| {
            // The embedded engine's writes end with its process, and have locks of their own.
            let records_all = !is_embedded || attempt.backfill_start.is_some();
            script
                .statements
                .iter()
                .any(|statement| statement.is_guarded() || records_all && statement.repeat != Repeat::Always)
        };
        let Some(attempt) = attempt.filter(needs_it) else { return Ok(Journal(None)) };
        let key = digest([&attempt.identity, &script.warehouse.address.to_string()]);
        let mut book = Book {
            lease: Lease::acquire(attempt.state, &key)?,
            run_key: attempt.run_key.map(|key| digest([key])).unwrap_or_default(),
            earlier: BTreeMap::new(),
            uncommitted: None,
            attempt,
            key,
        };
        book.settle(script, runner)?;
        Ok(Journal(Some(book)))
    }

    /// The indexes of the statements to leave out.
    pub fn resume(&mut self, script: &Script) -> Result<BTreeSet<usize>> {
        self.0.as_mut().map_or(Ok(BTreeSet::new()), |book| book.resume(script))
    }

    pub fn record<T>(&mut self, statement: &Statement, send: impl FnOnce(OnNamed) -> Result<T>) -> Result<T> {
        match &mut self.0 {
            Some(book) => book.record(statement, send),
            None => send(&mut |_| {}),
        }
    }

    pub fn finish(self) -> Option<Page> {
        let book = self.0?;
        if let Err(error) = book.finish() {
            tracing::warn!("the script has finished, but a later run would not know: {error}");
        }
        Some(Page(book.key))
    }
}

impl Book<'_> {
    fn mark(&self, statement: &str, status: &str) -> Result<()> {
        let sql = "UPDATE dwtasks_statements SET status = ? WHERE script_key = ? AND statement_key = ?";
        self.attempt.state.run(sql, params![status, &self.key, statement]).map(drop)
    }

    fn forget(&self, statement: &str) -> Result<()> {
        let sql = "DELETE FROM dwtasks_statements WHERE script_key = ? AND statement_key = ?";
        self.attempt.state.run(sql, params![&self.key, statement]).map(drop)
    }

    fn settle(&mut self, script: &Script, runner: &mut Runner) -> Result<()> {
        let sql = "SELECT statement_key, kind, status, run_key, place, operation, tables_key, recorded_at FROM dwtasks_statements WHERE script_key = ?";
        for row in self.attempt.state.fetch(sql, params![&self.key])? {
            let [key, kind, status, run_key, place, operation, tables_key] =
                std::array::from_fn(|at| row.text(at).to_owned());
            let mut entry = Entry {
                tables_key,
                is_guarded: kind == GUARDED,
                status,
                run_key,
                place,
                operation,
                recorded_at: row.integer(7)?,
            };
            if entry.status == SENT {
                let waits = entry.is_guarded && !self.attempt.force;
                if !entry.operation.is_empty() {
                    tracing::info!(
                        "{}: {} what an earlier try has left",
                        entry.place,
                        if waits { "waiting for" } else { "cancelling" }
                    );
                }
                let statement = script.statements.iter().find(|statement| statement.key == key);
                match runner.settle(&entry.operation, statement, waits)? {
                    Fate::Done => entry.status = self.mark(&key, DONE).map(|()| DONE.into())?,
                    Fate::Failed => {
                        self.forget(&key)?;
                        continue;
                    }
                    Fate::Unknown if waits => {
                        return Err(unknown_outcome(format!(
                            "an earlier try ended during the write at {}",
                            entry.place
                        )));
                    }
                    Fate::Unknown => {}
                }
            }
            self.earlier.insert(key, entry);
        }
        Ok(())
    }

    fn is_of_this_backfill(&self, entry: &Entry) -> bool {
        self.attempt.backfill_start.is_some_and(|start| entry.recorded_at >= start)
    }

    /// A guarded write that has been edited is known only by its tables. In a finished script that is enough.
    fn follow_edits(&mut self, script: &Script) -> Result<()> {
        let current: BTreeSet<&String> = script.statements.iter().map(|statement| &statement.key).collect();
        for statement in script.statements.iter().filter(|statement| statement.is_guarded()) {
            let is_its_old_form = |(key, entry): &(&String, &Entry)| {
                entry.is_guarded
                    && entry.status != SENT
                    && !current.contains(key)
                    && entry.tables_key == statement.tables_key()
            };
            let old = (!self.earlier.contains_key(&statement.key))
                .then(|| self.earlier.iter().find(is_its_old_form))
                .flatten();
            let Some((old_key, entry)) = old.map(|(key, entry)| (key.clone(), entry)) else { continue };
            if entry.status == DONE && !self.attempt.force {
                let message =
                    format!("an earlier try made the write that was at {}, and this may be the same one", entry.place);
                let hint = format!("put that statement back as it was, or {FORCE_IT}, which repeats all of it");
                return Err(Error::invalid(message).hint(hint).at(statement.source.place()));
            } else if entry.is_finished() {
                let sql = "UPDATE dwtasks_statements SET statement_key = ? WHERE script_key = ? AND statement_key = ?";
                self.attempt.state.run(sql, params![&statement.key, &self.key, &old_key])?;
                let moved = self.earlier.remove(&old_key);
                self.earlier.extend(moved.map(|entry| (statement.key.clone(), entry)));
            }
        }
        Ok(())
    }

    /// Whether another date's run may have written over what it wrote.
    fn may_be_stale(&self, statement: &Statement) -> bool {
        self.attempt.is_disturbed && !statement.is_guarded() && statement.outline.clears == Cleared::Everything
    }

    fn earlier(&self, statement: &Statement) -> Earlier {
        let Some(entry) = self.earlier.get(&statement.key) else { return Earlier::NotRun };
        let is_of_this_run = !self.run_key.is_empty() && entry.run_key == self.run_key;
        let is_still_due = self.attempt.has_date && (entry.status != CLOSED || statement.repeat == Repeat::Compounds);
        match self.is_of_this_backfill(entry) {
            _ if entry.status == SENT => Earlier::Started,
            true if statement.is_guarded() => Earlier::Final,
            true if self.may_be_stale(statement) => Earlier::Started,
            true => Earlier::Done,
            false if self.attempt.force => Earlier::Started,
            false if statement.is_guarded() && (is_of_this_run || is_still_due) => Earlier::Final,
            false if statement.is_guarded() && self.attempt.has_date => {
                tracing::warn!(
                    "{}: an earlier run has made this write for the same date, and this one adds to it",
                    statement.source.place()
                );
                Earlier::Started
            }
            // What is done stands only where a script is resumed, which is after its last final write.
            false if entry.status == DONE && self.attempt.backfill_start.is_none() => Earlier::Done,
            false => Earlier::Started,
        }
    }

    fn resume(&mut self, script: &Script) -> Result<BTreeSet<usize>> {
        self.follow_edits(script)?;
        let known: Vec<_> = script.statements.iter().map(|one| (&one.outline, one.repeat, self.earlier(one))).collect();
        let finals = || {
            script
                .statements
                .iter()
                .zip(&known)
                .filter(|(_, (.., earlier))| *earlier == Earlier::Final)
                .map(|(one, _)| one)
        };
        let is_finished = |statement: &&Statement| self.earlier[&statement.key].is_finished();
        let is_new =
            |(_, repeat, earlier): &(_, Repeat, Earlier)| *repeat != Repeat::Always && *earlier == Earlier::NotRun;
        let everything = || Ok((0..known.len()).collect());
        let finished_here = self.earlier.values().find(|entry| entry.is_finished() && self.is_of_this_backfill(entry));
        let is_whole = known
            .iter()
            .all(|(_, repeat, earlier)| *repeat == Repeat::Always || matches!(earlier, Earlier::Done | Earlier::Final));
        if is_whole && finished_here.is_some() {
            return everything();
        } else if let Some(zipper) =
            finals().filter(is_finished).find(|statement| statement.repeat == Repeat::Compounds)
        {
            let table = zipper.outline.writes.first().map_or("", String::as_str);
            tracing::warn!(
                "{} is not run again: it reads {table}, which it has already written for this date; --force runs it",
                script.name
            );
            return everything();
        } else if let Some(entry) = finished_here.filter(|_| known.iter().any(is_new)) {
            self.unsettle_what_followed(entry)?;
        }
        for statement in finals().filter(|statement| !self.is_of_this_backfill(&self.earlier[&statement.key])) {
            tracing::warn!(
                "{} is not run again: an earlier try has made this write; --force repeats it",
                statement.source.place()
            );
        }
        let skipped = resume::skipped(&known, self.attempt.backfill_start.is_some());
        if let Some((index, table)) = resume::misled(&Vec::from_iter(known.iter().map(|known| known.0)), &skipped) {
            let message = format!("it reads a temporary copy of {table}, which an earlier try has changed since");
            let hint = format!("bring {table} back to what it was, and {FORCE_IT}");
            return Err(Error::refused(message).hint(hint).at(script.statements[index].source.place()));
        }
        let kept: BTreeSet<&String> = skipped.iter().map(|&index| &script.statements[index].key).collect();
        // What is about to run again is done no longer, and until it runs, its rows may still be there.
        for key in self.earlier.keys().filter(|key| !kept.contains(key)) {
            if self.earlier[key].is_guarded { self.forget(key) } else { self.unsettle(key) }?;
        }
        Ok(skipped)
    }

    fn unsettle(&self, statement: &str) -> Result<()> {
        let sql = "UPDATE dwtasks_statements SET status = ?, operation = '' WHERE script_key = ? AND statement_key = ?";
        self.attempt.state.run(sql, params![SENT, &self.key, statement]).map(drop)
    }

    /// The scripts that ran after one that has been edited may have read its old rows.
    fn unsettle_what_followed(&self, entry: &Entry) -> Result<()> {
        let sql = "UPDATE dwtasks_statements SET status = ?, operation = '' \
                   WHERE script_key <> ? AND kind = ? AND run_key = ? AND recorded_at >= ?";
        self.attempt.state.run(sql, params![SENT, &self.key, REPEATABLE, &entry.run_key, entry.recorded_at]).map(drop)
    }

    fn enter(&self, statement: &Statement, operation: &str) -> Result<()> {
        let (state, kind) = (self.attempt.state, if statement.is_guarded() { GUARDED } else { REPEATABLE });
        let sql = "REPLACE INTO dwtasks_statements (script_key, statement_key, kind, status, run_key, place, operation, tables_key, recorded_at) \
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let place = statement.source.place();
        state
            .run(
                sql,
                params![
                    &self.key,
                    &statement.key,
                    kind,
                    SENT,
                    &self.run_key,
                    &place,
                    operation,
                    &statement.tables_key(),
                    state.now()?
                ],
            )
            .map(drop)
    }

    fn record<T>(&mut self, statement: &Statement, send: impl FnOnce(OnNamed) -> Result<T>) -> Result<T> {
        let (effect, lasts) = (statement.outline.effect, statement.repeat != Repeat::Always);
        if lasts {
            self.lease.confirm()?;
            self.enter(statement, "")?;
        }
        let outcome = send(&mut |operation| {
            if lasts && let Err(error) = self.enter(statement, operation) {
                tracing::warn!("a retry would not find this statement on the server: {error}");
            }
            if statement.outline.moves_rows {
                interrupt::fault_point("sent");
            }
        });
        if statement.outline.moves_rows {
            interrupt::fault_point("answered");
        }
        let (is_in_transaction, mut ended) = (self.uncommitted.is_some(), self.uncommitted.take().unwrap_or_default());
        ended.extend(lasts.then(|| statement.key.clone()));
        let recorded = match &outcome {
            Ok(_) if effect == Effect::Rollback => ended.iter().try_for_each(|key| self.forget(key)),
            Ok(_) if effect == Effect::Begin || is_in_transaction && effect != Effect::Commit => {
                self.uncommitted = Some(ended);
                Ok(())
            }
            Ok(_) => ended.iter().try_for_each(|key| self.mark(key, DONE)),
            // A transaction that is cut off before its COMMIT is rolled back.
            Err(error) if error.in_doubt && (!is_in_transaction || effect == Effect::Commit) => {
                let is_unrepeatable = statement.is_guarded() || effect == Effect::Commit && self.has_guarded_in_doubt();
                return Err(if is_unrepeatable { unknown_outcome(error.message.clone()) } else { error.clone() });
            }
            // A repeatable one stays as sent, since rows of an earlier try may be there.
            Err(_) => self.withdraw_guarded().and_then(|()| ended.iter().try_for_each(|key| self.unsettle(key))),
        };
        if let Err(error) = recorded {
            tracing::warn!("a retry would not know how {} has ended: {error}", statement.source.place());
        }
        outcome
    }

    fn has_guarded_in_doubt(&self) -> bool {
        let sql = "SELECT 1 FROM dwtasks_statements WHERE script_key = ? AND kind = ? AND status = ?";
        !self.attempt.state.fetch(sql, params![&self.key, GUARDED, SENT]).is_ok_and(|rows| rows.is_empty())
    }

    fn withdraw_guarded(&self) -> Result<()> {
        let sql = "DELETE FROM dwtasks_statements WHERE script_key = ? AND kind = ? AND status = ?";
        self.attempt.state.run(sql, params![&self.key, GUARDED, SENT]).map(drop)
    }

    /// Only guarded writes are remembered beyond a backfill.
    fn finish(&self) -> Result<()> {
        let in_backfill = i64::from(self.attempt.backfill_start.is_some());
        self.attempt.state.transaction(|database| {
            let drop_spent =
                "DELETE FROM dwtasks_statements WHERE script_key = ? AND kind = ? AND (status = ? OR 0 = ?)";
            database.run(drop_spent, params![&self.key, REPEATABLE, SENT, in_backfill])?;
            database
                .run("UPDATE dwtasks_statements SET status = ? WHERE script_key = ?", params![FINISHED, &self.key])
                .map(drop)
        })
    }
}
