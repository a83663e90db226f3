//! Route, store, send, and then forget or keep. Channels go side by side, so a broken one delays no other.

use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ExponentialBuilder};
use serde::Serialize;

use super::outbox::Outbox;
use super::{Alert, Failure};
use crate::error::{Error, Kind, Result};
use crate::project::Alerts;
use crate::state::State;

/// No attempt starts later than this.
const BUDGET: Duration = Duration::from_secs(8);
/// Half of what a robot takes in a minute.
const MOST_KEPT_AT_ONCE: usize = 10;

#[derive(Clone, Serialize)]
pub struct Delivery {
    pub channel: String,
    pub delivered: bool,
    /// Kept for the next alert or `notify watch` to send.
    pub queued: bool,
    pub error: Option<Error>,
}

pub struct Dispatcher<'a> {
    alerts: &'a Alerts,
    state: &'a State,
    started: Instant,
}

impl<'a> Dispatcher<'a> {
    pub fn new(alerts: &'a Alerts, state: &'a State) -> Self {
        Dispatcher { alerts, state, started: Instant::now() }
    }

    /// Sends to every channel that the alert's level is routed to. One that proves to work also gets what it missed.
    pub fn raise(&self, alert: &Alert) -> Result<Vec<Delivery>> {
        let is_routed = |name: &String| {
            self.alerts.routes.iter().any(|route| route.levels.contains(&alert.level) && route.to.contains(name))
        };
        if !self.alerts.channels.keys().any(is_routed) {
            return Err(Error::invalid(format!("no route takes {} alerts", alert.level))
                .hint("add one under `alerts:` in dwtasks.yaml"));
        }
        Ok(self.on_channels(is_routed, |outbox| {
            let stored =
                outbox.put(alert).inspect_err(|error| tracing::warn!("the alert cannot be kept for later: {error}"));
            let first = self.settle(outbox, alert, stored.is_ok());
            let missed = if first.delivered && stored.is_ok() { self.send_kept(outbox) } else { Vec::new() };
            [vec![first], missed].concat()
        }))
    }

    /// Sends what could not be sent before.
    pub fn flush(&self) -> Vec<Delivery> {
        self.on_channels(|_| true, |outbox| self.send_kept(outbox))
    }

    /// Sends to every channel, routed or not, and keeps nothing.
    pub fn prove(&self, alert: &Alert) -> Vec<Delivery> {
        self.on_channels(|_| true, |outbox| vec![self.settle(outbox, alert, false)])
    }

    fn on_channels(
        &self,
        wanted: impl Fn(&String) -> bool,
        work: impl Fn(&Outbox) -> Vec<Delivery> + Sync,
    ) -> Vec<Delivery> {
        let (state, work) = (self.state, &work);
        std::thread::scope(|scope| {
            let channels = self.alerts.channels.keys().filter(|name| wanted(name));
            let threads: Vec<_> =
                channels.map(|channel| (channel, scope.spawn(move || work(&Outbox { state, channel })))).collect();
            let panicked = |channel: &String| {
                vec![Delivery {
                    channel: channel.clone(),
                    delivered: false,
                    queued: false,
                    error: Some(Error::bug("sending panicked")),
                }]
            };
            threads
                .into_iter()
                .flat_map(|(channel, thread)| thread.join().unwrap_or_else(|_| panicked(channel)))
                .collect()
        })
    }

    fn send_kept(&self, outbox: &Outbox) -> Vec<Delivery> {
        let mut deliveries: Vec<Delivery> = Vec::new();
        while deliveries.len() < MOST_KEPT_AT_ONCE
            && self.started.elapsed() < BUDGET
            && deliveries.last().is_none_or(|last| last.delivered)
        {
            match outbox.claim_next().inspect_err(|error| tracing::warn!("kept alerts were not sent: {error}")) {
                Ok(Some(alert)) => deliveries.push(self.settle(outbox, &alert, true)),
                _ => break,
            }
        }
        deliveries
    }

    fn settle(&self, outbox: &Outbox, alert: &Alert, is_stored: bool) -> Delivery {
        let failure = self.send(outbox.channel, alert).err();
        let noted = match &failure {
            _ if !is_stored => Ok(()),
            None => outbox.remove(alert),
            Some(failure) => outbox.keep(alert, failure.rest),
        };
        if let Err(error) = noted {
            tracing::warn!("the alert may be sent again: {error}");
        }
        let error = failure.map(|failure| failure.error);
        match &error {
            None => tracing::info!("alert delivered to {}", outbox.channel),
            Some(error) => tracing::warn!("alert not delivered to {}: {error}", outbox.channel),
        }
        Delivery {
            channel: outbox.channel.to_owned(),
            delivered: error.is_none(),
            queued: error.is_some() && is_stored,
            error,
        }
    }

    fn send(&self, name: &str, alert: &Alert) -> Result<(), Failure> {
        let channel = super::open(&self.alerts.channels[name])?;
        let pauses =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2).with_jitter();
        let is_worth_retrying = |failure: &Failure| {
            failure.error.kind == Kind::Unavailable && failure.rest.is_none() && self.started.elapsed() < BUDGET
        };
        (|| channel.send(alert)).retry(pauses).when(is_worth_retrying).call()
    }
}
