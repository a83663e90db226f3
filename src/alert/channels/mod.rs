//! A file for each kind of channel. A channel makes one attempt and classifies its failure; the sender retries.

mod dingtalk;
mod email;
mod feishu;
mod robot;
mod webhook;
mod wecom;

use std::time::Duration;

use super::pace::Limit;
use super::render::Message;
use crate::error::{Error, Result};
use crate::project::ChannelSettings;

/// For one attempt, so that a dead channel cannot hold a task.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);

pub trait Channel {
    /// The same for channels that lead to one robot, and so share its limit.
    fn key(&self) -> String;

    fn limit(&self) -> Limit {
        Limit::TWENTY_A_MINUTE
    }

    fn send(&self, message: &Message) -> Result<(), Failure>;
}

pub struct Failure {
    /// `Kind::Unavailable` where a retry may help.
    pub error: Error,
    /// For how many seconds the channel must be left alone, where it is throttling us.
    pub rest: Option<u16>,
    /// It was refused for what it says.
    pub is_filtered: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure { error, rest: None, is_filtered: false }
    }
}

impl Failure {
    fn throttled(said: impl std::fmt::Display, rest: u16) -> Self {
        Failure { rest: Some(rest), ..Error::unavailable(said).into() }
    }
}

pub fn open(settings: &ChannelSettings) -> Result<Box<dyn Channel>> {
    Ok(match settings {
        ChannelSettings::WeCom { webhook } => Box::new(wecom::WeCom(robot::Robot::plain(webhook)?)),
        ChannelSettings::DingTalk(signed) => Box::new(dingtalk::DingTalk(robot::Robot::signed(signed)?)),
        ChannelSettings::Feishu(signed) => Box::new(feishu::Feishu(robot::Robot::signed(signed)?)),
        ChannelSettings::Webhook { webhook, headers } => Box::new(webhook::Webhook::new(webhook, headers)?),
        ChannelSettings::Email(settings) => Box::new(email::Email::new(settings)?),
    })
}
