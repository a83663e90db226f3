//! DingTalk custom robots. A `text` message formats nothing, and calls only those named both in `at` and in the text.

use serde_json::json;
use url::Url;

use super::robot::{self, Robot};
use super::{Channel, Failure, Message};
use crate::error::Error;

const MAX_BODY_BYTES: usize = 20_000;
/// How long a robot is blocked after more than 20 messages in a minute.
const BAN_SECONDS: u16 = 600;

pub struct DingTalk(pub Robot);

fn signed(webhook: &Url, secret: &str, milliseconds: i64) -> Url {
    let (mut url, signature) = (webhook.clone(), robot::signature(secret, &format!("{milliseconds}\n{secret}")));
    url.query_pairs_mut().append_pair("timestamp", &milliseconds.to_string()).append_pair("sign", &signature);
    url
}

impl Channel for DingTalk {
    fn key(&self) -> String {
        self.0.key()
    }

    fn send(&self, message: &Message) -> Result<(), Failure> {
        let (mobiles, users) =
            (message.called(|contacts| &contacts.mobiles), message.called(|contacts| &contacts.dingtalk));
        let ending = self.0.ending(mobiles.iter().chain(&users).map(|person| format!("@{person}")));
        let at = json!({ "atMobiles": mobiles, "atUserIds": users, "isAtAll": message.calls_everyone() });
        let body = |text: &str| {
            json!({ "msgtype": "text", "text": { "content": format!("{text}{ending}") }, "at": at, "msgUuid": message.id() }).to_string()
        };
        // A signature lasts an hour, so each attempt gets its own.
        let sign = |secret: &String| signed(&self.0.webhook, secret, jiff::Timestamp::now().as_millisecond());
        let url = self.0.secret.as_ref().map_or_else(|| self.0.webhook.clone(), sign);
        let reply =
            robot::ask(&url, &body(&message.text(|text| body(text).len() <= MAX_BODY_BYTES)), ["errcode", "errmsg"])?;
        let hint = match reply.code {
            0 => return Ok(()),
            -1 => return Err(Error::unavailable(reply).into()),
            410100 | 130101 => return Err(Failure::throttled(reply, BAN_SECONDS)),
            430101..=430104 => return Err(Failure { is_filtered: true, ..Error::refused(reply).into() }),
            310000 => "check `secret` and `keyword`, the robot's IP list, and this worker's clock",
            300005 | 400101 => "check the access token in the webhook URL",
            400102 | 400106 | 400013 => "the robot is switched off, or it or its group is gone",
            _ => return Err(Error::refused(reply).into()),
        };
        Err(Error::refused(reply).hint(hint).into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signature_is_the_one_that_openssl_computes() {
        let url = super::signed(
            &"https://robot.test/send?access_token=t".parse().unwrap(),
            "SECtest0123456789abcdef",
            1_700_000_000_000,
        );
        let query = "access_token=t&timestamp=1700000000000&sign=%2FlfnxUUu80FwVTsIlv2F1cMGBb%2BPxEKAwYh%2FbsRxXcc%3D";
        assert_eq!(url.query(), Some(query));
    }
}
