//! One writer for a target that has no file to lock. A lease runs out unless its holder keeps renewing it.

use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender};

use super::State;
use crate::connect::params;
use crate::error::{Error, Result};
use crate::os::{has_ended, host_name};

const TERM: Duration = Duration::from_secs(60);

pub struct Lease {
    grant: Grant,
    /// Dropping it ends the renewals.
    _renewals: Sender<()>,
}

#[derive(Clone)]
struct Grant {
    state: State,
    name: String,
    /// Rises with each new holder, so that one who was paused past its term finds out.
    fence: i64,
}

impl Grant {
    fn expire_at(&self, time: i64) -> Result<bool> {
        let sql = "UPDATE dwtasks_leases SET expires_at = ? WHERE name = ? AND fence = ?";
        Ok(self.state.run(sql, params![time, &self.name, self.fence])? == 1)
    }

    fn renew(&self) -> Result<bool> {
        self.expire_at(self.state.now()? + TERM.as_millis() as i64)
    }
}

impl Lease {
    pub fn acquire(state: &State, name: &str) -> Result<Lease> {
        Self::attempt(state, name)?.map_err(|holder| {
            Error::unavailable(format!("another run is writing to it ({holder})"))
                .hint("try again when that run has ended")
        })
    }

    /// The inner error says who holds it.
    pub fn attempt(state: &State, name: &str) -> Result<Result<Lease, String>> {
        let (host, now) = (host_name(), state.now()?);
        let fence = state.with(|database| {
            let select = "SELECT fence, host, pid, expires_at FROM dwtasks_leases WHERE name = ?";
            let mut rows = database.fetch(select, params![name])?;
            if rows.is_empty() {
                let insert = database.dialect().insert_ignoring();
                database.run(&format!("{insert} INTO dwtasks_leases VALUES (?, 0, '', 0, 0)"), params![name])?;
                rows = database.fetch(select, params![name])?;
            }
            let held = rows.first().ok_or_else(|| Error::bug("the lease has no row"))?;
            let (fence, holder_host, pid) = (held.integer(0)?, held.text(1), held.integer(2)?);
            let free = held.integer(3)? <= now || holder_host == host && has_ended(pid);
            let take =
                "UPDATE dwtasks_leases SET fence = ?, host = ?, pid = ?, expires_at = ? WHERE name = ? AND fence = ?";
            let (own_pid, expiry) = (i64::from(std::process::id()), now + TERM.as_millis() as i64);
            let taken = free && database.run(take, params![fence + 1, &host, own_pid, expiry, name, fence])? == 1;
            Ok(if taken { Ok(fence + 1) } else { Err(format!("process {pid} on {holder_host}")) })
        })?;
        let fence = match fence {
            Ok(fence) => fence,
            Err(holder) => return Ok(Err(holder)),
        };
        let grant = Grant { state: state.clone(), name: name.to_owned(), fence };
        let (renewals, ended) = crossbeam_channel::bounded(0);
        let renewed = grant.clone();
        std::thread::spawn(move || {
            while ended.recv_timeout(TERM / 4) == Err(RecvTimeoutError::Timeout) {
                // A missed renewal shows in `confirm`.
                let _ = renewed.renew();
            }
        });
        Ok(Ok(Lease { grant, _renewals: renewals }))
    }

    /// How many have held it, from 1.
    pub fn number(&self) -> i64 {
        self.grant.fence
    }

    /// Call just before publishing.
    pub fn confirm(&self) -> Result<()> {
        if self.grant.renew()? { Ok(()) } else { Err(Error::unavailable("another run has taken over the write")) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // If this fails, the lease runs out by itself.
        let _ = self.grant.expire_at(0);
    }
}
