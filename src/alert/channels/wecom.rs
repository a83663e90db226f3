//! WeCom group robots. Only a `text` message can call people by phone number, or call everyone.

use serde_json::json;

use super::robot::{self, Robot};
use super::{Channel, Failure, Message};
use crate::error::Error;

const MAX_CONTENT_BYTES: usize = 2048;

pub struct WeCom(pub Robot);

impl Channel for WeCom {
    fn key(&self) -> String {
        self.0.key()
    }

    fn send(&self, message: &Message) -> Result<(), Failure> {
        let mut mobiles = message.called(|contacts| &contacts.mobiles);
        mobiles.extend(message.calls_everyone().then_some("@all"));
        let (content, users) =
            (message.text(|text| text.len() <= MAX_CONTENT_BYTES), message.called(|contacts| &contacts.wecom));
        let body = json!({ "msgtype": "text", "text": { "content": content, "mentioned_mobile_list": mobiles, "mentioned_list": users } });
        let reply = robot::ask(&self.0.webhook, &body.to_string(), ["errcode", "errmsg"])?;
        match reply.code {
            0 => Ok(()),
            -1 | 45033 => Err(Error::unavailable(reply).into()),
            45009 => Err(Failure::throttled(reply, 60)),
            93000 => Err(Error::refused(reply).hint("check the key in the webhook URL").into()),
            _ => Err(Error::refused(reply).into()),
        }
    }
}
