//! Store, send, and report. Channels go side by side, so a broken one delays no other.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::incidents::{self, Incidents};
use super::sender::{Delivery, Errand, Sender};
use super::{Alert, Event, outbox, routing};
use crate::error::{Error, Result};
use crate::os::interrupt::fault_point;
use crate::project::{Address, Project};
use crate::state::State;

/// No attempt starts later than this. It is longer than a robot's interval, so the last of a burst sees the digest go.
const BUDGET: Duration = Duration::from_secs(8);

pub struct Dispatcher<'a> {
    project: &'a Project,
    state: &'a State,
}

impl<'a> Dispatcher<'a> {
    pub fn new(project: &'a Project, state: &'a State) -> Self {
        Dispatcher { project, state }
    }

    fn spool_file(&self) -> PathBuf {
        self.project.work_folder.join(format!("alert-spool-{}.db", crate::os::host_name()))
    }

    /// This host's stand-in for the state database. It has the same tables, and so folds alike.
    fn spool(&self) -> State {
        let mut spool = State::new(Address::Sqlite(self.spool_file()).into());
        spool.is_spool = true;
        spool
    }

    /// The state database, and the spool once it has been used.
    fn stores(&self) -> Vec<State> {
        [self.state.clone()].into_iter().chain(self.spool_file().exists().then(|| self.spool())).collect()
    }

    /// Sends it to every channel that it is routed to, unless it is a repeat or silenced.
    pub fn raise(&self, alert: &Alert) -> Result<Vec<Delivery>> {
        let channels = routing::channels_for(alert, self.project)?;
        Ok(self.store_and_send(alert, &channels, |state| Incidents::new(self.project, state)?.raise(alert)))
    }

    /// Stores it for `flush` to send.
    pub fn enqueue(&self, alert: &Alert) -> Result<()> {
        routing::channels_for(alert, self.project)?;
        Incidents::new(self.project, self.state)?.raise(alert).map(drop)
    }

    /// The same for a notice, to channels of the caller's choice.
    pub fn enqueue_notice(&self, notice: &Alert, channels: &[String]) -> Result<()> {
        let (notice, now) = (notice.again(Event::Notice), self.state.now()?);
        self.state.transaction(|database| {
            channels.iter().try_for_each(|channel| outbox::put(database, channel, &notice, self.project, now))
        })
    }

    fn store_and_send(
        &self,
        alert: &Alert,
        channels: &[&String],
        store: impl Fn(&State) -> Result<Option<Alert>>,
    ) -> Vec<Delivery> {
        // The second try is for the loser of a deadlock.
        let stored = store(self.state)
            .or_else(|_| store(self.state))
            .map(|queued| (self.state.clone(), queued))
            .or_else(|error| {
                tracing::warn!("the alert is kept on this host: {error}");
                let spool = self.spool();
                store(&spool).map(|queued| (spool, queued))
            });
        fault_point("stored");
        match stored {
            // For a repeat, the first may still be waiting.
            Ok((state, queued)) => self.send(
                &state,
                channels,
                Errand::Own(&outbox::fingerprint(queued.as_ref().unwrap_or(alert))),
                queued.is_none(),
            ),
            Err(error) => {
                tracing::warn!("the alert cannot be kept for later: {error}");
                self.send_unrecorded(alert, channels)
            }
        }
    }

    /// Ends the subject's incidents, and queues the notice of that for `flush` or `send_in_passing`.
    pub fn recover(&self, subject: &str) -> Result<bool> {
        let ended = self.stores().into_iter().map(|state| Incidents::new(self.project, &state)?.recover(subject));
        Ok(Vec::from_iter(ended).into_iter().collect::<Result<Vec<_>>>()?.iter().any(Option::is_some))
    }

    /// By the start of its id, or with `None` all of them. Tells how many there were.
    pub fn acknowledge(&self, id: Option<&str>) -> Result<u64> {
        let counts = Vec::from_iter(self.stores().iter().map(|state| incidents::acknowledge(state, id)));
        match counts.iter().flatten().sum() {
            0 => counts.into_iter().sum(),
            found => Ok(found),
        }
    }

    /// Sends all that is due, escalations too.
    pub fn flush(&self) -> Vec<Delivery> {
        for state in self.stores() {
            if let Err(error) = Incidents::new(self.project, &state).and_then(|incidents| incidents.follow_up()) {
                tracing::warn!("open alerts were not looked at: {error}");
            }
        }
        self.send_kept(Errand::All)
    }

    /// Sends what waits, if it can go at once.
    pub fn send_in_passing(&self) -> Vec<Delivery> {
        self.send_kept(Errand::InPassing)
    }

    fn send_kept(&self, errand: Errand) -> Vec<Delivery> {
        let of_store = |state: State| {
            let waiting = outbox::waiting_channels(&state).unwrap_or_default();
            self.send(
                &state,
                &Vec::from_iter(self.project.alerts.channels.keys().filter(|name| waiting.contains(name))),
                errand,
                false,
            )
        };
        self.stores().into_iter().flat_map(of_store).collect()
    }

    /// Sends to every channel, routed or not, and keeps nothing.
    pub fn prove(&self, alert: &Alert) -> Vec<Delivery> {
        self.send_unrecorded(&alert.again(Event::Notice), &Vec::from_iter(self.project.alerts.channels.keys()))
    }

    fn send_unrecorded(&self, alert: &Alert, channels: &[&String]) -> Vec<Delivery> {
        let deadline = Instant::now() + BUDGET;
        side_by_side(channels, |channel| {
            let error = Sender::new(self.project, self.state, channel, deadline).send_now(alert).err();
            vec![Delivery { channel: channel.clone(), delivered: error.is_none(), error, ..Delivery::default() }]
        })
    }

    fn send(&self, state: &State, channels: &[&String], errand: Errand, is_repeat: bool) -> Vec<Delivery> {
        let deadline = Instant::now() + BUDGET;
        side_by_side(channels, |channel| {
            let mut sender = Sender::new(self.project, state, channel, deadline);
            let error = sender.run(errand).err();
            let mut deliveries = report(&sender, errand, is_repeat, error);
            if let Some(fallback) =
                self.project.alerts.channels[channel].fallback.as_ref().filter(|_| !sender.failed.is_empty())
            {
                deliveries.extend(self.fall_back(&sender, fallback, errand));
            }
            deliveries
        })
    }

    /// What the fallback has taken, or is routed to anyway, the failed channel is not sent later.
    fn fall_back(&self, failed: &Sender, fallback: &String, errand: Errand) -> Vec<Delivery> {
        let (state, mut moved) = (failed.outbox.state, failed.failed.clone());
        let is_routed =
            |alert: &Alert| routing::channels_for(alert, self.project).is_ok_and(|routed| routed.contains(&fallback));
        let new = Vec::from_iter(failed.failed.iter().map(|waiting| &waiting.alert).filter(|alert| !is_routed(alert)));
        let mut sender = Sender::new(self.project, state, fallback, failed.deadline + BUDGET);
        let mut hand_over = || {
            let now = state.now()?;
            state.transaction(|database| {
                new.iter().try_for_each(|alert| outbox::put(database, fallback, alert, self.project, now))
            })?;
            sender.run(Errand::All)?;
            moved.retain(|waiting| sender.outbox.is_due(&waiting.fingerprint).is_ok_and(|due| due.is_none()));
            state.transaction(|database| failed.outbox.remove(database, &moved))
        };
        let error = hand_over().err();
        if new.is_empty() { Vec::new() } else { report(&sender, errand, false, error) }
    }
}

/// One for the errand's own message, or else for each that was sent and for what was not.
fn report(sender: &Sender, errand: Errand, is_repeat: bool, error: Option<Error>) -> Vec<Delivery> {
    let nothing = Delivery { channel: sender.outbox.channel.to_owned(), ..Delivery::default() };
    let delivered = Delivery { delivered: true, ..nothing.clone() };
    let Errand::Own(fingerprint) = errand else {
        let is_left = error.is_some() || errand == Errand::All && sender.outbox.due().is_ok_and(|due| !due.is_empty());
        return vec![delivered; sender.sent.len()]
            .into_iter()
            .chain(is_left.then_some(Delivery { queued: true, error, ..nothing }))
            .collect();
    };
    vec![match sender.outbox.is_due(fingerprint) {
        _ if sender.sent.iter().any(|sent| sent.fingerprint == fingerprint) => delivered,
        Ok(None) if is_repeat => Delivery { suppressed: true, ..nothing },
        // In another process's message.
        Ok(None) => delivered,
        _ => Delivery { queued: true, error, ..nothing },
    }]
}

fn side_by_side(channels: &[&String], work: impl Fn(&String) -> Vec<Delivery> + Sync) -> Vec<Delivery> {
    let work = &work;
    let deliveries: Vec<Delivery> = std::thread::scope(|scope| {
        let threads: Vec<_> = channels.iter().map(|&channel| (channel, scope.spawn(move || work(channel)))).collect();
        let panicked = |channel: &String| {
            vec![Delivery {
                channel: channel.clone(),
                error: Some(Error::bug("sending panicked")),
                ..Delivery::default()
            }]
        };
        threads.into_iter().flat_map(|(channel, thread)| thread.join().unwrap_or_else(|_| panicked(channel))).collect()
    });
    for (index, Delivery { channel, delivered, error, .. }) in deliveries.iter().enumerate() {
        match error {
            Some(error) => tracing::warn!("alert not delivered to {channel}: {error}"),
            None if *delivered && (index == 0 || deliveries[index - 1].channel != *channel) => {
                tracing::info!("alert delivered to {channel}")
            }
            None => {}
        }
    }
    deliveries
}
