//! A silence holds back the alerts that it fits, for a reason and for a time.

use serde::{Deserialize, Serialize};

use super::{Alert, routing};
use crate::connect::params;
use crate::error::Result;
use crate::project::Pattern;
use crate::state::State;

#[derive(Serialize, Deserialize)]
pub struct Silence {
    pub id: String,
    pub tasks: Vec<Pattern>,
    pub tables: Vec<Pattern>,
    pub owners: Vec<Pattern>,
    pub reason: String,
    pub by: String,
    /// On the state database's clock.
    pub ends_at: i64,
}

impl Silence {
    pub fn active(state: &State) -> Result<Vec<Silence>> {
        let rows = state
            .fetch("SELECT silence FROM dwtasks_silences WHERE ends_at > ? ORDER BY ends_at", params![state.now()?])?;
        rows.iter().map(|row| Ok(serde_json::from_str(row.text(0))?)).collect()
    }

    pub fn store(&self, state: &State) -> Result<()> {
        let sql = "INSERT INTO dwtasks_silences (silence_id, silence, ends_at) VALUES (?, ?, ?)";
        state.run(sql, params![&self.id, &serde_json::to_string(self)?, self.ends_at]).map(drop)
    }

    /// False if there is none.
    pub fn end(state: &State, id: &str) -> Result<bool> {
        Ok(state.run("DELETE FROM dwtasks_silences WHERE silence_id = ?", params![id])? > 0)
    }

    /// An alert about several tables is held only if each of them is silenced.
    pub fn hold(silences: &[Silence], alert: &Alert) -> bool {
        alert.concerns().all(|concern| {
            silences
                .iter()
                .any(|silence| routing::fits(alert, concern, [&silence.tasks, &silence.tables, &silence.owners]))
        })
    }
}
