//! DingTalk custom robots. A `text` message formats nothing, and calls only those named in `at`.

use std::time::Duration;

use base64::Engine;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use url::Url;

use super::robot::{self, Robot};
use super::{Alert, Channel, Failure};
use crate::error::Error;

const MAX_BODY_BYTES: usize = 20_000;
/// How long a robot is blocked after more than 20 messages in a minute.
const BAN: Duration = Duration::from_secs(600);

pub struct DingTalk {
    pub robot: Robot,
    pub secret: Option<String>,
    pub keyword: Option<String>,
}

fn signed(webhook: &Url, secret: &str, milliseconds: i64) -> Url {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
    mac.update(format!("{milliseconds}\n{secret}").as_bytes());
    let signature = base64::engine::general_purpose::STANDARD.encode(mac.finalize().into_bytes());
    let mut url = webhook.clone();
    url.query_pairs_mut().append_pair("timestamp", &milliseconds.to_string()).append_pair("sign", &signature);
    url
}

impl Channel for DingTalk {
    fn send(&self, alert: &Alert) -> Result<(), Failure> {
        let mobiles = self.robot.mobiles_for(alert);
        let keyword = self.keyword.iter().map(|keyword| format!("\n{keyword}"));
        let ending: String = keyword.chain(mobiles.iter().map(|mobile| format!("\n@{mobile}"))).collect();
        let body = |text: &str| {
            let at = json!({ "atMobiles": mobiles, "isAtAll": alert.calls_everyone() });
            json!({ "msgtype": "text", "text": { "content": format!("{text}{ending}") }, "at": at, "msgUuid": alert.id }).to_string()
        };
        // A signature lasts an hour, so each attempt gets its own.
        let sign =
            |secret: &String| signed(&self.robot.webhook, secret.trim(), jiff::Timestamp::now().as_millisecond());
        let url = self.secret.as_ref().map_or_else(|| self.robot.webhook.clone(), sign);
        let reply = robot::post(&url, &body(&alert.text(|text| body(text).len() <= MAX_BODY_BYTES)))?;
        match reply.errcode {
            0 => Ok(()),
            -1 => Err(Error::unavailable(reply).into()),
            410100 | 130101 => Err(Failure { error: Error::unavailable(reply), rest: Some(BAN) }),
            310000 => Err(Error::refused(reply)
                .hint("check `secret` and `keyword`, the robot's IP list, and this worker's clock")
                .into()),
            300005 | 400101 => Err(Error::refused(reply).hint("check the access token in the webhook URL").into()),
            _ => Err(Error::refused(reply).into()),
        }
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
