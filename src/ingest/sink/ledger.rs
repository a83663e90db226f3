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
    is_repeatable: bool,
}

impl Ledger {
    pub fn new(context: &Context, is_repeatable: bool, key: Option<String>, target: &str) -> Self {
        let key = key.filter(|_| !is_repeatable);
        Ledger { state: context.state.clone(), run: context.run.clone(), key, target: target.to_owned(), is_repeatable }
    }

    /// Whether sending the rows twice would double them.
    pub fn matters(&self) -> bool {
        !self.is_repeatable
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

    pub fn done(&self) {
        if let Err(error) = self.record("done") {
            tracing::warn!("the rows are written, but a retry would not know: {error}");
        }
    }

    /// For when the server has said that it took nothing. If this fails, a retry only asks for a needless look.
    pub fn withdraw(&self) {
        let _ = self.state.run("DELETE FROM dwtasks_writes WHERE write_key = ?", params![self.key.as_ref()]);
    }

    fn record(&self, status: &str) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let sql = "REPLACE INTO dwtasks_writes (write_key, target, run_id, status, recorded_at) VALUES (?, ?, ?, ?, ?)";
        self.state.run(sql, params![key, &self.target, self.run.as_str(), status, self.state.now()?]).map(drop)
    }
}
