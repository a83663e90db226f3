//! Alerts: routing by level, keeping them until they are delivered, and a file for each channel.

mod dingtalk;
mod dispatch;
mod email;
mod message;
mod outbox;
mod robot;
mod wecom;

use std::time::Duration;

pub use dispatch::{Delivery, Dispatcher};
pub use message::{Alert, cut};

use crate::error::{Error, Result};
use crate::project::ChannelSettings;

/// For one attempt, so that a dead channel cannot hold a task.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);

/// A channel makes one attempt and classifies its failure; the dispatcher retries.
trait Channel {
    fn send(&self, alert: &Alert) -> Result<(), Failure>;
}

struct Failure {
    /// `Kind::Unavailable` where a retry may help.
    error: Error,
    /// How long the channel must be left alone, where it is throttling us.
    rest: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure { error, rest: None }
    }
}

fn open(settings: &ChannelSettings) -> Result<Box<dyn Channel>> {
    Ok(match settings {
        ChannelSettings::WeCom { webhook, mobiles } => {
            Box::new(wecom::WeCom { robot: robot::Robot::new(webhook, mobiles)? })
        }
        ChannelSettings::DingTalk { webhook, mobiles, secret, keyword } => Box::new(dingtalk::DingTalk {
            robot: robot::Robot::new(webhook, mobiles)?,
            secret: secret.as_ref().map(|secret| secret.reveal()).transpose()?,
            keyword: keyword.clone(),
        }),
        ChannelSettings::Email(settings) => Box::new(email::Email::new(settings)?),
    })
}
