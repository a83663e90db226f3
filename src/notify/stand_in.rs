//! `--unless-told`: a scheduler's callback speaks for a try only if the task could not.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::runs::{self, Run};
use crate::task::Context;

/// Airflow calls back as soon as it has sent SIGTERM, while the task is still cancelling its work and alerting.
const PATIENCE: Duration = Duration::from_secs(20);

pub enum Account {
    Told,
    /// With the try's run, if it got as far as recording one.
    Untold(Option<Box<Run>>),
}

pub fn of_this_try(Context { state, run_key, try_number, .. }: &Context) -> Result<Account> {
    let (Some(key), started) = (run_key, Instant::now()) else { return Ok(Account::Untold(None)) };
    loop {
        let mut of_key = runs::of_key(state, key)?;
        of_key.retain(|run| run.task != "notify" && try_number.is_none_or(|number| run.try_number == Some(number)));
        match of_key.pop() {
            Some(run) if run.is_gone => {
                // Or `notify watch` would report it again.
                run.bury(state)?;
                return Ok(Account::Untold(Some(run.into())));
            }
            Some(run) if run.status == "running" && started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(200))
            }
            Some(run) if run.status == "died" || run.has_alerted_of_failure(state)? => return Ok(Account::Told),
            other => return Ok(Account::Untold(other.map(Box::new))),
        }
    }
}
