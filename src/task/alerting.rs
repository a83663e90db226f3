//! What the end of a scheduled run means for its alerts.

use std::io::IsTerminal;

use super::Context;
use super::command::CommandLine;
use super::outcome::Outcome;
use crate::alert::{Alert, Delivery, Dispatcher};
use crate::error::{Error, Kind, Result};
use crate::model::Level;
use crate::os::digest;
use crate::scheduler::Identity;

pub struct Ending<'a> {
    pub context: &'a Context,
    pub outcome: &'a Outcome,
    pub command: &'a CommandLine,
    pub identity: &'a Identity,
    /// This one's number and the most, as far as they are known.
    pub tries: (Option<u32>, Option<u32>),
    /// Of a failure.
    pub level: Level,
    /// Told if there is no failure.
    pub warning: Option<(Level, Error)>,
}

impl Ending<'_> {
    /// A failure raises an alert, and a success ends those of the same work. Either sends what others have left.
    pub fn announce(&self, report: impl FnOnce() -> String) -> Result<Vec<Delivery>> {
        let (Context { project, state, .. }, subject) = (self.context, self.command.subject(self.outcome.date));
        let dispatcher = Dispatcher::new(project, state);
        match &self.outcome.error {
            Some(error) if error.kind == Kind::NotReady => Ok(Vec::new()),
            Some(Error { kind: Kind::Interrupted(_), .. }) if std::io::stderr().is_terminal() => Ok(Vec::new()),
            Some(error) => dispatcher
                .raise(&self.alert(error, self.level, error.kind.status()).of_subject(subject).attaching(report())),
            None => {
                // The runner has already warned of a state database that is down.
                let _ = dispatcher.recover(&subject);
                let Some((level, warning)) = &self.warning else { return Ok(dispatcher.send_in_passing()) };
                // Under the run's own subject, a repeat would first be announced as its recovery.
                dispatcher.raise(
                    &self.alert(warning, *level, "warn").of_subject(digest([&subject, "warn"])).attaching(report()),
                )
            }
        }
    }

    fn alert(&self, error: &Error, level: Level, kind: &str) -> Alert {
        let (project, outcome, (number, most)) = (&self.context.project, self.outcome, self.tries);
        let will_be_retried =
            error.kind == Kind::Unavailable && number.zip(most).is_some_and(|(number, most)| number < most);
        let (level, kind) = if will_be_retried { (Level::P2, "retrying") } else { (level, kind) };
        let of_most = most.map(|most| format!(" of {most}")).unwrap_or_default();
        let mut alert = Alert::new(level, &outcome.task, kind, &error.message, project)
            .with("exit_code", Some(outcome.exit_code))
            .with("hint", error.hint.as_ref())
            .with("date", outcome.date)
            .about(error.table.iter().chain(&error.other_tables).map(String::as_str), project)
            .with("run", self.identity.key.as_ref())
            .with("try", number.map(|number| format!("{number}{of_most}")))
            .rerun_by(&self.command.shown(), project)
            .linking(project.alerts.log_url.as_ref().and_then(|pattern| self.identity.fill(pattern)).as_ref());
        // All that a retry may mend is one notice.
        if will_be_retried {
            alert.likeness.clear();
        }
        alert.aliases = [self.command.head()].into_iter().chain(self.identity.part("task").map(String::from)).collect();
        alert
    }
}
