//! The record of every run, and of how each layer stands for a date.

mod layers;

use std::time::Duration;

pub use layers::{LayerStatus, layer_statuses, record_step};

use crate::connect::params;
use crate::error::Result;
use crate::model::RunId;
use crate::os::{digest, has_ended, host_name};
use crate::project::BusinessDate;
use crate::state::State;

pub const BETWEEN_SIGNS_OF_LIFE: Duration = Duration::from_secs(30);
/// After this long without one, a run on another host is taken for dead.
const SILENCE_MILLIS: i64 = 5 * 60 * 1000;

pub struct Start<'a> {
    pub id: &'a RunId,
    pub task: &'a str,
    pub date: Option<BusinessDate>,
    /// The same for every try of this run of this command.
    pub try_key: Option<String>,
    /// The same for every run of this command.
    pub subject: &'a str,
    /// Without secrets.
    pub command: &'a str,
}

/// Counts this run's tries so far, this one included.
pub fn start(state: &State, Start { id, task, date, try_key, subject, command }: Start) -> Result<u32> {
    let (date, host, pid, now) =
        (date.map(|date| date.to_string()), host_name(), i64::from(std::process::id()), state.now()?);
    state.transaction(|database| {
        database.run(
            "INSERT INTO dwtasks_runs (run_id, task, run_key, business_date, host, pid, started_at, status) \
             VALUES (?, ?, ?, ?, ?, ?, ?, 'running')",
            params![id.as_str(), task, try_key.as_ref(), date.as_ref(), &host, pid, now],
        )?;
        let note = "INSERT INTO dwtasks_run_notes (run_id, subject_key, command, seen_at) VALUES (?, ?, ?, ?)";
        database.run(note, params![id.as_str(), subject, command, now])
    })?;
    let Some(key) = try_key else { return Ok(1) };
    Ok(state.fetch("SELECT COUNT(*) FROM dwtasks_runs WHERE run_key = ?", params![&key])?[0].integer(0)? as u32)
}

pub fn note_try(state: &State, id: &RunId, run_key: &str, number: u32) -> Result<()> {
    let sql = "INSERT INTO dwtasks_tries (run_id, key_digest, run_key, try_number, recorded_at) VALUES (?, ?, ?, ?, ?)";
    state.run(sql, params![id.as_str(), &digest([run_key]), run_key, i64::from(number), state.now()?]).map(drop)
}

pub fn show_life(state: &State, id: &RunId) -> Result<()> {
    state.run("UPDATE dwtasks_run_notes SET seen_at = ? WHERE run_id = ?", params![state.now()?, id.as_str()]).map(drop)
}

pub fn finish(state: &State, id: &RunId, status: &str, exit_code: i32, result: &str) -> Result<()> {
    let sql = "UPDATE dwtasks_runs SET finished_at = ?, status = ?, exit_code = ?, result = ? WHERE run_id = ?";
    state.run(sql, params![state.now()?, status, i64::from(exit_code), result, id.as_str()]).map(drop)
}

#[derive(serde::Serialize)]
pub struct Run {
    pub id: String,
    pub task: String,
    pub date: Option<String>,
    pub host: String,
    pub status: String,
    pub command: String,
    pub started_at: i64,
    /// The scheduler's run and task, and which try of them it was.
    pub key: Option<String>,
    pub try_number: Option<u32>,
    #[serde(skip)]
    pub subject: String,
    /// It is recorded as running, and is not.
    #[serde(skip)]
    pub is_gone: bool,
    /// Its last sign of life, where only the age of that says that it is gone.
    #[serde(skip)]
    silent_since: Option<i64>,
}

fn select(state: &State, condition: &str, params: &[crate::connect::Param]) -> Result<Vec<Run>> {
    let sql = format!(
        "SELECT r.run_id, r.task, r.host, r.status, n.command, n.subject_key, r.business_date, r.started_at, r.pid, n.seen_at, \
         t.run_key, t.try_number FROM dwtasks_runs r JOIN dwtasks_run_notes n ON n.run_id = r.run_id \
         LEFT JOIN dwtasks_tries t ON t.run_id = r.run_id WHERE {condition} ORDER BY r.started_at"
    );
    let (now, here) = (state.now()?, host_name());
    let run = |row: crate::connect::Row| {
        let [id, task, host, status, command, subject] = std::array::from_fn(|at| row.text(at).to_owned());
        let has_ended_here = host == here && has_ended(row.integer(8)?);
        let silent_since = Some(row.integer(9)?).filter(|seen| !has_ended_here && now - seen > SILENCE_MILLIS);
        let is_gone = status == "running" && (has_ended_here || silent_since.is_some());
        Ok(Run {
            date: row.get(6).map(String::from),
            started_at: row.integer(7)?,
            key: row.get(10).map(String::from),
            try_number: row.text(11).parse().ok(),
            id,
            task,
            host,
            status,
            command,
            subject,
            is_gone,
            silent_since,
        })
    };
    state.fetch(&sql, params)?.into_iter().map(run).collect()
}

pub fn find(state: &State, id: &str) -> Result<Option<Run>> {
    Ok(select(state, "r.run_id = ?", params![id])?.pop())
}

pub fn of_key(state: &State, run_key: &str) -> Result<Vec<Run>> {
    select(state, "t.key_digest = ?", params![&digest([run_key])])
}

/// The last run of each command for this day or its hours.
pub fn of_day(state: &State, day: &str) -> Result<Vec<Run>> {
    let runs = select(state, "r.business_date LIKE ?", params![&format!("{day}%")])?;
    let died = |run: Run| Run { status: if run.is_gone { "died".into() } else { run.status }, ..run };
    Ok(runs
        .into_iter()
        .map(|run| (run.subject.clone(), died(run)))
        .collect::<indexmap::IndexMap<_, _>>()
        .into_values()
        .collect())
}

/// The latest days that runs were for, oldest first.
pub fn latest_days(state: &State, most: usize) -> Result<Vec<String>> {
    let sql = format!("SELECT DISTINCT SUBSTR(business_date, 1, 10) FROM dwtasks_steps ORDER BY 1 DESC LIMIT {most}");
    Ok(state.fetch(&sql, &[])?.iter().rev().map(|row| row.text(0).to_owned()).collect())
}

/// Those that ended without a word. Each is given until `bury` has been called for it.
pub fn dead(state: &State) -> Result<Vec<Run>> {
    let gone = |runs: Vec<Run>| runs.into_iter().filter(|run| run.is_gone);
    let mut first = Vec::new();
    for run in gone(select(state, "r.status = 'running'", &[])?) {
        // After an outage of the state database, every live run is silent until its next sign.
        match run.silent_since.map(|seen| format!("silent {} {seen}", run.id)) {
            Some(mark) if !state.is_marked(&mark)? => state.mark(&mark)?,
            _ => first.push(run.id),
        }
    }
    // One may have finished between the reading of its row and the look for its process.
    Ok(gone(select(state, "r.status = 'running'", &[])?).filter(|run| first.contains(&run.id)).collect())
}

impl Run {
    /// To its end, so that the later run has spoken for it.
    pub fn has_been_run_again(&self, state: &State) -> Result<bool> {
        Ok(!select(
            state,
            "n.subject_key = ? AND r.started_at > ? AND r.finished_at IS NOT NULL",
            params![&self.subject, self.started_at],
        )?
        .is_empty())
    }

    /// Whether its alert was sent, kept for later, or folded into another.
    pub fn has_alerted_of_failure(&self, state: &State) -> Result<bool> {
        let rows =
            state.fetch("SELECT result FROM dwtasks_runs WHERE run_id = ? AND exit_code <> 0", params![&self.id])?;
        let result = rows.first().and_then(|row| serde_json::from_str::<serde_json::Value>(row.text(0)).ok());
        Ok(result.is_some_and(|result| result["alerts"].is_array()))
    }

    pub fn bury(&self, state: &State) -> Result<()> {
        state
            .run("UPDATE dwtasks_runs SET status = 'died' WHERE run_id = ? AND status = 'running'", params![&self.id])
            .map(drop)
    }
}
