//! `notify`: an alert from the command line.

use std::sync::Mutex;

use clap::builder::NonEmptyStringValueParser;
use clap::{Parser, Subcommand};
use serde::Serialize;
use serde_json::json;

use crate::alert::{Alert, Delivery, Dispatcher};
use crate::error::{Error, Kind, Result};
use crate::model::Level;
use crate::os::lock;
use crate::project::BusinessDate;
use crate::task::{self, Context, Report, Role, Task, Unread};

/// Send an alert through the project's routes
#[derive(Parser)]
#[command(name = "notify", subcommand_negates_reqs = true)]
pub struct Notify {
    /// P0 calls everyone, P1 calls the channel's `mobiles`, and P2 and P3 call nobody
    #[arg(long, required = true)]
    level: Option<Level>,

    /// What the alert is about
    #[arg(long, required = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    task: Option<String>,

    #[arg(long, required = true, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    message: Option<String>,

    /// The kind of event, shown in the title
    #[arg(long = "type", value_name = "TEXT", default_value = "notice")]
    kind: String,

    /// The business date that it concerns
    #[arg(long, value_name = "D")]
    date: Option<BusinessDate>,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Send the alerts that could not be sent before; run it from cron
    Watch,
    /// Send a test message to every channel
    Test,
    #[command(hide = true)]
    Ack(Unread),
    #[command(hide = true)]
    Silence(Unread),
}

#[derive(Default, Serialize)]
pub struct Sent {
    deliveries: Vec<Delivery>,
}

impl Task for Notify {
    type Report = Sent;

    const USUAL_ROLE: Role = Role::Attended;

    fn date(&self) -> Option<BusinessDate> {
        self.date
    }

    fn run(&self, context: &Context, report: &Mutex<Sent>) -> Result<()> {
        let project = &context.project;
        if project.alerts.channels.is_empty() {
            return Err(Error::invalid("there is no alert channel")
                .hint("add one under `alerts:` in dwtasks.yaml, and name that file with --project"));
        }
        let dispatcher = Dispatcher::new(&project.alerts, &context.state);
        let deliveries = match (&self.command, self.level, &self.task, &self.message) {
            (Some(Command::Watch), ..) => context.state.now().map(|_| dispatcher.flush())?,
            (Some(Command::Test), ..) => {
                dispatcher.prove(&Alert::new(Level::P3, "notify", "test", "This channel works.", project))
            }
            (Some(Command::Ack(_) | Command::Silence(_)), ..) => {
                return Err(Error::unsupported("acknowledging or silencing an alert"));
            }
            (None, Some(level), Some(task), Some(message)) => {
                let mut alert = Alert::new(level, task, &self.kind, message, project);
                alert.add("Date", self.date);
                dispatcher.raise(&alert)?
            }
            (None, ..) => return Err(Error::bug("required arguments are missing")),
        };
        lock(report).deliveries = deliveries.clone();
        // After a partial delivery, the scheduler's retry would send a second copy to the channels that work.
        if self.command.is_none() && deliveries.iter().any(|delivery| delivery.delivered) {
            return Ok(());
        }
        let failures = deliveries.into_iter().filter_map(|delivery| Some(delivery.error?.at(delivery.channel)));
        failures.min_by_key(|error| error.kind != Kind::Unavailable).map_or(Ok(()), Err)
    }
}

impl Report for Sent {
    fn summary(&self) -> serde_json::Value {
        let count = |is: fn(&&Delivery) -> bool| self.deliveries.iter().filter(is).count();
        // Nothing is held back on purpose: there are no silences or rate limits.
        json!({ "delivered": count(|sent| sent.delivered), "suppressed": 0, "queued": count(|sent| sent.queued) })
    }

    fn text(&self) -> String {
        let result = |sent: &Delivery| sent.error.as_ref().map_or("delivered".into(), Error::to_string);
        task::table(["channel", "result"], self.deliveries.iter().map(|sent| [sent.channel.clone(), result(sent)]))
    }
}
