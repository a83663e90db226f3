//! How far a range of dates has come, so that the same command goes on where it failed.

use crate::connect::params;
use crate::error::Result;
use crate::state::{Lease, State};
use crate::task::Context;

pub struct Backfill<'a> {
    state: &'a State,
    key: String,
    /// On the state database's clock.
    pub started_at: i64,
    pub dates_done: usize,
    /// Whether other runs have been at work since its last try.
    pub is_disturbed: bool,
    run: &'a str,
    tried_at: i64,
    _lease: Lease,
}

impl<'a> Backfill<'a> {
    /// `key` stands for the command.
    pub fn open(Context { state, run, .. }: &'a Context, key: String, restarts: bool) -> Result<Self> {
        let _lease = Lease::acquire(state, &key)?;
        let (run, now) = (run.as_str(), state.now()?);
        let mut backfill =
            Backfill { state, key, started_at: now, dates_done: 0, is_disturbed: false, run, tried_at: now, _lease };
        let sql = "SELECT started_at, dates_done, run_id, tried_at FROM dwtasks_backfills WHERE backfill_key = ?";
        if let Some(last) = state.fetch(sql, params![&backfill.key])?.pop().filter(|_| !restarts) {
            tracing::warn!(
                "this backfill goes on where it stopped, after {} dates; --from with the date that failed redoes all of that date",
                last.text(1)
            );
            let others = "SELECT 1 FROM dwtasks_runs WHERE task = 'ingest-layer' AND run_id NOT IN (?, ?) \
                          AND COALESCE(finished_at, started_at) > ? LIMIT 1";
            backfill.is_disturbed = !state.fetch(others, params![run, last.text(2), last.integer(3)?])?.is_empty();
            (backfill.started_at, backfill.dates_done) = (last.integer(0)?, last.integer(1)? as usize);
        }
        backfill.record(backfill.dates_done).map(|()| backfill)
    }

    /// For a backfill that no scheduler has given one, so that each try replaces what the last one appended.
    pub fn run_key(&self) -> String {
        format!("backfill/{}/{}", self.key, self.started_at)
    }

    pub fn record(&self, dates_done: usize) -> Result<()> {
        let sql = "REPLACE INTO dwtasks_backfills (backfill_key, started_at, dates_done, run_id, tried_at) VALUES (?, ?, ?, ?, ?)";
        self.state.run(sql, params![&self.key, self.started_at, dates_done as i64, self.run, self.tried_at]).map(drop)
    }

    pub fn finish(self) -> Result<()> {
        self.state.run("DELETE FROM dwtasks_backfills WHERE backfill_key = ?", params![&self.key]).map(drop)
    }
}
