//! WeCom group robots. Only a `text` message can call people by phone number, or call everyone.

use std::time::Duration;

use serde_json::json;

use super::robot::{self, Robot};
use super::{Alert, Channel, Failure};
use crate::error::Error;

const MAX_CONTENT_BYTES: usize = 2048;

pub struct WeCom {
    pub robot: Robot,
}

impl Channel for WeCom {
    fn send(&self, alert: &Alert) -> Result<(), Failure> {
        let everyone = alert.calls_everyone().then_some("@all");
        let called: Vec<&str> = self.robot.mobiles_for(alert).iter().map(String::as_str).chain(everyone).collect();
        let content = alert.text(|text| text.len() <= MAX_CONTENT_BYTES);
        let body = json!({ "msgtype": "text", "text": { "content": content, "mentioned_mobile_list": called } });
        let reply = robot::post(&self.robot.webhook, &body.to_string())?;
        match reply.errcode {
            0 => Ok(()),
            -1 | 45033 => Err(Error::unavailable(reply).into()),
            45009 => Err(Failure { error: Error::unavailable(reply), rest: Some(Duration::from_secs(60)) }),
            93000 => Err(Error::refused(reply).hint("check the key in the webhook URL").into()),
            _ => Err(Error::refused(reply).into()),
        }
    }
}
