//! The messages that a channel has not taken yet. `claimed_until` is the time before which one is not sent.

use super::{Alert, Event, routing};
use crate::connect::{Database, params};
use crate::error::{Error, Result};
use crate::os::digest;
use crate::project::Project;
use crate::state::State;

/// A digest counts no more at once.
const MAX_TAKEN: usize = 5000;

/// A later word of the same kind about an incident takes the place of one that still waits.
pub fn fingerprint(alert: &Alert) -> String {
    if alert.event == Event::Notice {
        alert.id.clone()
    } else {
        digest([alert.incident_key(), format!("{:?}", alert.event)])
    }
}

pub fn put(database: &mut dyn Database, channel: &str, alert: &Alert, project: &Project, now: i64) -> Result<()> {
    let held_until = routing::held_until(alert, project, jiff::Timestamp::from_millisecond(now).map_err(Error::bug)?);
    let sql = "REPLACE INTO dwtasks_outbox (channel, fingerprint, alert, queued_at, claimed_until, attempts) VALUES (?, ?, ?, ?, ?, 0)";
    database.run(sql, params![channel, &fingerprint(alert), &serde_json::to_string(alert)?, now, held_until]).map(drop)
}

pub fn route(database: &mut dyn Database, alert: &Alert, project: &Project, now: i64) -> Result<()> {
    routing::channels_for(alert, project)?
        .into_iter()
        .try_for_each(|channel| put(database, channel, alert, project, now))
}

/// Takes back a message that still waits, and is true no longer.
pub fn withdraw(database: &mut dyn Database, alert: &Alert, event: Event) -> Result<()> {
    let fingerprint = fingerprint(&alert.again(event));
    // On MySQL, a DELETE that finds nothing locks a gap, and others' inserts deadlock on it.
    for row in database.fetch("SELECT channel FROM dwtasks_outbox WHERE fingerprint = ?", params![&fingerprint])? {
        database.run(
            "DELETE FROM dwtasks_outbox WHERE channel = ? AND fingerprint = ?",
            params![row.text(0), &fingerprint],
        )?;
    }
    Ok(())
}

/// The channels that have something to send now.
pub fn waiting_channels(state: &State) -> Result<Vec<String>> {
    let rows =
        state.fetch("SELECT DISTINCT channel FROM dwtasks_outbox WHERE claimed_until <= ?", params![state.now()?])?;
    Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
}

pub struct Outbox<'a> {
    pub state: &'a State,
    pub channel: &'a str,
}

#[derive(Clone)]
pub struct Waiting {
    pub fingerprint: String,
    pub alert: Alert,
    queued_at: i64,
    /// How often the channel has refused it for good.
    pub refusals: i64,
}

impl Outbox<'_> {
    /// `None` if it is not here, and else whether its time has come.
    pub fn is_due(&self, fingerprint: &str) -> Result<Option<bool>> {
        let sql = "SELECT claimed_until FROM dwtasks_outbox WHERE channel = ? AND fingerprint = ?";
        let row = self.state.fetch(sql, params![self.channel, fingerprint])?.pop();
        row.map(|row| Ok(row.integer(0)? <= self.state.now()?)).transpose()
    }

    /// Oldest first. One that the channel keeps refusing goes behind the others.
    pub fn due(&self) -> Result<Vec<Waiting>> {
        let sql = format!(
            "SELECT fingerprint, alert, queued_at, attempts FROM dwtasks_outbox WHERE channel = ? AND claimed_until <= ? \
             ORDER BY attempts, queued_at LIMIT {MAX_TAKEN}"
        );
        let waiting = |row: &crate::connect::Row| {
            let alert = serde_json::from_str(row.text(1))?;
            Ok(Waiting {
                fingerprint: row.text(0).to_owned(),
                alert,
                queued_at: row.integer(2)?,
                refusals: row.integer(3)?,
            })
        };
        self.state.fetch(&sql, params![self.channel, self.state.now()?])?.iter().map(waiting).collect()
    }

    /// One that has been replaced meanwhile stays.
    pub fn remove(&self, database: &mut dyn Database, sent: &[Waiting]) -> Result<()> {
        self.each(database, "DELETE FROM dwtasks_outbox", sent)
    }

    pub fn note_refusal(&self, database: &mut dyn Database, refused: &[Waiting]) -> Result<()> {
        self.each(database, "UPDATE dwtasks_outbox SET attempts = attempts + 1", refused)
    }

    fn each(&self, database: &mut dyn Database, statement: &str, rows: &[Waiting]) -> Result<()> {
        let sql = format!("{statement} WHERE channel = ? AND fingerprint = ? AND queued_at = ?");
        rows.iter()
            .try_for_each(|row| database.run(&sql, params![self.channel, &row.fingerprint, row.queued_at]).map(drop))
    }
}
