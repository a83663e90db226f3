//! A layer is done for a date when each of its steps is, whichever runs did them.

use std::collections::HashMap;
use std::fmt;

use crate::connect::params;
use crate::error::Result;
use crate::os::digest;
use crate::project::{BusinessDate, Project};
use crate::state::State;

/// `step` is a `Step::name`.
pub fn record_step(state: &State, date: BusinessDate, step: &str, is_done: bool) {
    let sql = "REPLACE INTO dwtasks_steps (business_date, step_key, status, recorded_at) VALUES (?, ?, ?, ?)";
    let status = if is_done { "done" } else { "failed" };
    if let Err(error) =
        state.now().and_then(|now| state.run(sql, params![&date.to_string(), &digest([step]), status, now]))
    {
        tracing::debug!("{step} is not recorded: {error}");
    }
}

#[derive(serde::Serialize)]
pub struct LayerStatus {
    pub layer: String,
    pub done: usize,
    pub failed: Vec<String>,
    pub waiting: Vec<String>,
}

impl LayerStatus {
    pub fn is_done(&self) -> bool {
        self.failed.is_empty() && self.waiting.is_empty()
    }
}

impl fmt::Display for LayerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.done, self.done + self.failed.len() + self.waiting.len())?;
        if self.failed.is_empty() { Ok(()) } else { write!(f, " ✗ {}", self.failed.join(", ")) }
    }
}

/// For a day of hourly runs, each step counts as it ended in its latest hour.
pub fn layer_statuses(project: &Project, state: &State, day: &str) -> Result<Vec<LayerStatus>> {
    let sql = "SELECT step_key, status FROM dwtasks_steps WHERE business_date LIKE ? ORDER BY business_date";
    let rows = state.fetch(sql, params![&format!("{day}%")])?;
    let ended: HashMap<&str, &str> = rows.iter().map(|row| (row.text(0), row.text(1))).collect();
    let status = |layer: &str| {
        let mut status = LayerStatus { layer: layer.to_owned(), done: 0, failed: Vec::new(), waiting: Vec::new() };
        for name in project.layer_steps(layer)?.iter().map(|step| step.name(project)) {
            match ended.get(digest([&name]).as_str()) {
                Some(&"done") => status.done += 1,
                Some(_) => status.failed.push(name),
                None => status.waiting.push(name),
            }
        }
        Ok(status)
    };
    project.layer_names().map(status).collect()
}
