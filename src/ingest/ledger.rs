//! A write that cannot be repeated is recorded before it is sent, so that a retry never doubles it.

use crate::connect::params;
use crate::error::{Error, Result};
use crate::model::RunId;
use crate::state::State;
use crate::task::Context;

#[derive(Clone)]
pub struct Ledger {
    state: State,
    run: RunId,
    /// `None` where there is nothing to record: the write can be repeated, or no retry can be recognized.
    key: Option<String>,
    target: String,
}

impl Ledger {
    pub fn new(context: &Context, key: Option<String>, target: &str) -> Self {
        Ledger { state: context.state.clone(), run: context.run.clone(), key, target: target.to_owned() }
    }

    pub fn is_done(&self) -> Result<bool> {
        let Some(key) = &self.key else { return Ok(false) };
        match self.state.fetch("SELECT status, run_id FROM dwtasks_writes WHERE write_key = ?", params![key])?.pop() {
            Some(row) if row.text(0) != "done" => Err(Error::refused(format!(
                "an earlier try ({}) ended while inserting into {}, so its rows may be there",
                row.text(1),
                self.target
            ))
            .hint("look for them, delete any, and run it again with a new --run-key")),
            row => Ok(row.is_some()),
        }
    }

    pub fn sending(&self) -> Result<()> {
        self.record("sending")
    }

    pub fn done(&self) -> Result<()> {
        self.record("done")
    }

    fn record(&self, status: &str) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let sql = "REPLACE INTO dwtasks_writes (write_key, target, run_id, status, recorded_at) VALUES (?, ?, ?, ?, ?)";
        self.state.run(sql, params![key, &self.target, self.run.as_str(), status, self.state.now()?]).map(drop)
    }
}
