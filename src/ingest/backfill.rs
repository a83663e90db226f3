//! How far a range of dates has come, so that the same command goes on where it failed.

use crate::connect::params;
use crate::error::Result;
use crate::state::{Lease, State};

pub struct Backfill<'a> {
    state: &'a State,
    key: String,
    /// On the state database's clock.
    pub started_at: i64,
    pub dates_done: usize,
    _lease: Lease,
}

impl<'a> Backfill<'a> {
    /// `key` stands for the command.
    pub fn open(state: &'a State, key: String, restarts: bool) -> Result<Self> {
        let _lease = Lease::acquire(state, &key)?;
        let sql = "SELECT started_at, dates_done FROM dwtasks_backfills WHERE backfill_key = ?";
        let (started_at, dates_done) = match state.fetch(sql, params![&key])?.pop().filter(|_| !restarts) {
            Some(row) => {
                tracing::warn!(
                    "this backfill goes on where it stopped, after {} dates; --restart runs all of it",
                    row.text(1)
                );
                (row.integer(0)?, row.integer(1)? as usize)
            }
            None => (state.now()?, 0),
        };
        let backfill = Backfill { state, key, started_at, dates_done, _lease };
        backfill.record(dates_done).map(|()| backfill)
    }

    /// For a backfill that no scheduler has given one, so that each try replaces what the last one appended.
    pub fn run_key(&self) -> String {
        format!("backfill/{}/{}", self.key, self.started_at)
    }

    pub fn record(&self, dates_done: usize) -> Result<()> {
        let sql = "REPLACE INTO dwtasks_backfills (backfill_key, started_at, dates_done) VALUES (?, ?, ?)";
        self.state.run(sql, params![&self.key, self.started_at, dates_done as i64]).map(drop)
    }

    pub fn finish(self) -> Result<()> {
        self.state.run("DELETE FROM dwtasks_backfills WHERE backfill_key = ?", params![&self.key]).map(drop)
    }
}
