//! Feishu and Lark custom bots. People are called in the text, and only by their ids.

use serde_json::json;

use super::robot::{self, Robot};
use super::{Channel, Failure, Limit, Message};
use crate::error::Error;

const MAX_BODY_BYTES: usize = 20_000;

pub struct Feishu(pub Robot);

/// Unlike DingTalk's in every part: seconds, the time in the key, and nothing to sign.
fn signature(secret: &str, seconds: i64) -> String {
    robot::signature(&format!("{seconds}\n{secret}"), "")
}

impl Channel for Feishu {
    fn key(&self) -> String {
        self.0.key()
    }

    /// It takes 5 a second and 100 a minute.
    fn limit(&self) -> Limit {
        Limit { burst: 3, interval_millis: 3000 }
    }

    fn send(&self, message: &Message) -> Result<(), Failure> {
        let people =
            message.called(|contacts| &contacts.feishu).into_iter().chain(message.calls_everyone().then_some("all"));
        let (ending, now) =
            (self.0.ending(people.map(|id| format!("<at user_id=\"{id}\"></at>"))), jiff::Timestamp::now().as_second());
        let body = |text: &str| {
            let mut body = json!({ "msg_type": "text", "content": { "text": format!("{text}{ending}") } });
            if let Some(secret) = &self.0.secret {
                (body["timestamp"], body["sign"]) = (now.to_string().into(), signature(secret, now).into());
            }
            body.to_string()
        };
        let reply = robot::ask(
            &self.0.webhook,
            &body(&message.text(|text| body(text).len() <= MAX_BODY_BYTES)),
            ["code", "msg"],
        )?;
        let hint = match reply.code {
            0 => return Ok(()),
            // It also comes from the platform's own load, on the hour.
            11232 => return Err(Error::unavailable(reply).into()),
            19021 => "check `secret`, and this worker's clock",
            19022 => "add this worker's address to the bot's IP list",
            19024 => "set `keyword` to one of the bot's",
            _ => "check the webhook URL",
        };
        Err(Error::refused(reply).hint(hint).into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signature_is_the_one_that_openssl_computes() {
        assert_eq!(
            super::signature("SECtest0123456789abcdef", 1_700_000_000),
            "R9sugg1yeI3YQr9rgdGGtTPc1xPgB+4G136nVzRFCNg="
        );
    }
}
