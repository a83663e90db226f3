//! Alerts that are not delivered yet. Whoever is sending one holds a claim on it, which runs out if they die.

use std::time::Duration;

use super::Alert;
use crate::connect::params;
use crate::error::Result;
use crate::state::State;

/// Longer than any sending takes.
const CLAIM: Duration = Duration::from_secs(60);

pub struct Outbox<'a> {
    pub state: &'a State,
    pub channel: &'a str,
}

impl Outbox<'_> {
    /// Stores the alert, claimed, in place of an equal one that still waits.
    pub fn put(&self, alert: &Alert) -> Result<()> {
        let (now, text) = (self.state.now()?, serde_json::to_string(alert)?);
        let sql = "REPLACE INTO dwtasks_outbox (channel, fingerprint, alert, queued_at, claimed_until, attempts) VALUES (?, ?, ?, ?, ?, 0)";
        self.state
            .run(sql, params![self.channel, &alert.fingerprint(), &text, now, now + CLAIM.as_millis() as i64])
            .map(drop)
    }

    /// Claims the alert that has waited longest. One that a channel keeps refusing goes behind the others.
    pub fn claim_next(&self) -> Result<Option<Alert>> {
        let now = self.state.now()?;
        let due = "SELECT fingerprint, alert FROM dwtasks_outbox WHERE channel = ? AND claimed_until <= ? ORDER BY attempts, queued_at LIMIT 1";
        let claim =
            "UPDATE dwtasks_outbox SET claimed_until = ? WHERE channel = ? AND fingerprint = ? AND claimed_until <= ?";
        while let Some(row) = self.state.fetch(due, params![self.channel, now])?.pop() {
            if self.state.run(claim, params![now + CLAIM.as_millis() as i64, self.channel, row.text(0), now])? == 1 {
                return Ok(Some(serde_json::from_str(row.text(1))?));
            }
        }
        Ok(None)
    }

    pub fn remove(&self, alert: &Alert) -> Result<()> {
        self.state
            .run(
                "DELETE FROM dwtasks_outbox WHERE channel = ? AND fingerprint = ?",
                params![self.channel, &alert.fingerprint()],
            )
            .map(drop)
    }

    /// Gives up the claim. With `rest`, all that waits for this channel is left alone for so long.
    pub fn keep(&self, alert: &Alert, rest: Option<Duration>) -> Result<()> {
        let sql = "UPDATE dwtasks_outbox SET attempts = attempts + 1, claimed_until = 0 WHERE channel = ? AND fingerprint = ?";
        self.state.run(sql, params![self.channel, &alert.fingerprint()])?;
        if let Some(rest) = rest {
            let until = self.state.now()? + rest.as_millis() as i64;
            self.state
                .run("UPDATE dwtasks_outbox SET claimed_until = ? WHERE channel = ?", params![until, self.channel])?;
        }
        Ok(())
    }
}
