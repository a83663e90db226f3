//! Sending one channel's outbox. Whoever holds the robot's lease sends for all, and the others wait to see theirs go.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::Alert;
use super::channels::{self, Channel, Failure};
use super::outbox::{Outbox, Waiting};
use super::pace::Pace;
use super::render::Message;
use crate::error::{Error, Kind, Result};
use crate::os::interrupt::fault_point;
use crate::project::Project;
use crate::state::{Lease, State};

const TRIES: u32 = 3;
/// More than this many waiting at once are a burst.
const MOST_SENT_APART: usize = 3;
/// A channel that keeps failing is not tried by every task that passes.
const FAILURES_BEFORE_PAUSE: i64 = 2;
const PAUSE_MILLIS: i64 = 5 * 60 * 1000;

#[derive(Clone, Default, Serialize)]
pub struct Delivery {
    pub channel: String,
    pub delivered: bool,
    /// Kept for a later task or `notify watch` to send.
    pub queued: bool,
    /// A repeat, or silenced.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub suppressed: bool,
    pub error: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand<'a> {
    /// Until the message of this fingerprint has gone.
    Own(&'a str),
    /// Until nothing waits.
    All,
    /// What can go at once, for a task that has nothing of its own to say.
    InPassing,
}

pub struct Sender<'a> {
    pub project: &'a Project,
    pub outbox: Outbox<'a>,
    /// Nothing starts after it.
    pub deadline: Instant,
    /// What has been sent, and last what could not be.
    pub sent: Vec<Waiting>,
    pub failed: Vec<Waiting>,
}

impl<'a> Sender<'a> {
    pub fn new(project: &'a Project, state: &'a State, channel: &'a str, deadline: Instant) -> Self {
        Sender { project, outbox: Outbox { state, channel }, deadline, sent: Vec::new(), failed: Vec::new() }
    }

    fn can_wait(&self, pause: Duration) -> bool {
        Instant::now() + pause < self.deadline
    }

    fn is_wanted(&self, errand: Errand) -> Result<bool> {
        match errand {
            Errand::Own(fingerprint) => Ok(self.outbox.is_due(fingerprint)? == Some(true)),
            _ => Ok(!self.outbox.due()?.is_empty()),
        }
    }

    /// An error is the channel's, or the state database's.
    pub fn run(&mut self, errand: Errand) -> Result<()> {
        if !self.is_wanted(errand)? {
            return Ok(());
        }
        let channel = channels::open(&self.project.alerts.channels[self.outbox.channel].settings);
        let channel = channel.inspect_err(|_| self.failed = self.outbox.due().unwrap_or_default())?;
        loop {
            if let Ok(_lease) = Lease::attempt(self.outbox.state, &channel.key())? {
                return self.drain(channel.as_ref(), errand);
            }
            let pause = Duration::from_millis(fastrand::u64(100..400));
            if errand == Errand::InPassing || !self.can_wait(pause) {
                return Ok(());
            }
            sleep(pause);
            if !self.is_wanted(errand)? {
                return Ok(());
            }
        }
    }

    fn drain(&mut self, channel: &dyn Channel, errand: Errand) -> Result<()> {
        let state = self.outbox.state;
        let mut pace = Pace::load(state, &channel.key(), channel.limit())?;
        if errand == Errand::InPassing
            && pace.failures >= FAILURES_BEFORE_PAUSE
            && state.now()? - pace.tried_at < PAUSE_MILLIS
        {
            return Ok(());
        }
        let mut tries = 0;
        while self.can_wait(Duration::ZERO) {
            let wait = pace.wait(state.now()?);
            if !wait.is_zero() {
                if errand == Errand::InPassing || !self.is_wanted(errand)? {
                    return Ok(());
                } else if !self.can_wait(wait) {
                    return self.throttled(&pace, wait);
                }
                sleep(wait);
            }
            let (mut batch, now) = (self.outbox.due()?, state.now()?);
            let Some(first) = batch.first().map(|first| first.refusals) else { return Ok(()) };
            // One that is refused for what it says must not take newer ones with it.
            batch.retain(|waiting| (waiting.refusals > 0) == (first > 0));
            if batch.len() <= MOST_SENT_APART.min(pace.spare(now)) {
                batch.truncate(1);
            }
            batch.sort_by_key(|waiting| {
                (!waiting.alert.calls_everyone(), !waiting.alert.calls_people(), waiting.alert.level)
            });
            tries += 1;
            match self.attempt(channel, &mut pace, &batch)? {
                Ok(()) => {
                    self.sent.extend(batch);
                    tries = 0;
                }
                Err(Failure { error, rest: None, .. })
                    if error.kind == Kind::Unavailable && tries < TRIES && self.can_wait(Duration::from_secs(1)) =>
                {
                    sleep(Duration::from_millis(fastrand::u64(200..400) * u64::from(tries)));
                }
                Err(Failure { error, rest, .. }) => {
                    pace.failures += 1;
                    rest.into_iter().for_each(|seconds| pace.rest(now, Duration::from_secs(seconds.into())));
                    let refused = if error.kind == Kind::Unavailable { &[] } else { &batch[..] };
                    state.transaction(|database| {
                        pace.store(database).and_then(|()| self.outbox.note_refusal(database, refused))
                    })?;
                    self.failed = self.outbox.due()?;
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Our own pace is no failure, and the robot's ban is one.
    fn throttled(&mut self, pace: &Pace, wait: Duration) -> Result<()> {
        if pace.failures == 0 {
            return Ok(());
        }
        self.failed = self.outbox.due()?;
        Err(Error::unavailable(format!("the channel has failed, and is left alone for {} s", wait.as_secs())))
    }

    /// The outer error is the state database's.
    fn attempt(&self, channel: &dyn Channel, pace: &mut Pace, batch: &[Waiting]) -> Result<Result<(), Failure>> {
        let (state, alerts) = (self.outbox.state, Vec::from_iter(batch.iter().map(|waiting| waiting.alert.clone())));
        let mut send = |message: &Message| {
            // Counted before it is sent, so that a kill cannot leave the limit a message short.
            pace.spend(state.now()?);
            state.with(|database| pace.store(database))?;
            fault_point("paced");
            Ok::<_, Error>(channel.send(message))
        };
        let message = self.message(&alerts);
        let outcome = match send(&message)? {
            Err(failure) if failure.is_filtered => send(&message.bare())?,
            outcome => outcome,
        };
        if outcome.is_ok() {
            fault_point("delivered");
            pace.failures = 0;
            state.transaction(|database| pace.store(database).and_then(|()| self.outbox.remove(database, batch)))?;
        }
        Ok(outcome)
    }

    fn message<'m>(&'m self, alerts: &'m [Alert]) -> Message<'m> {
        Message::new(alerts, &self.project.alerts, &self.project.alerts.channels[self.outbox.channel].on_call)
    }

    /// One attempt, outside the outbox. It counts towards the limit where that can be recorded.
    pub fn send_now(&self, alert: &Alert) -> Result<()> {
        let (channel, state) =
            (channels::open(&self.project.alerts.channels[self.outbox.channel].settings)?, self.outbox.state);
        if let (Ok(mut pace), Ok(now)) = (Pace::load(state, &channel.key(), channel.limit()), state.now()) {
            let wait = pace.wait(now);
            if !self.can_wait(wait) {
                return Err(Error::unavailable(format!(
                    "the robot is left alone for {} s, since it has throttled us",
                    wait.as_secs()
                )));
            }
            sleep(wait);
            pace.spend(now + wait.as_millis() as i64);
            state.with(|database| pace.store(database))?;
        }
        channel.send(&self.message(std::slice::from_ref(alert))).map_err(|failure| failure.error)
    }
}
