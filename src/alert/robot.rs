//! What the chat robots share: a secret URL, a JSON request, and a verdict in the reply's body.

use serde::Deserialize;
use url::Url;

use super::{Alert, SEND_TIMEOUT};
use crate::connect::tls;
use crate::error::{Error, Result};
use crate::project::Secret;

const MAX_REPLY_BYTES: u64 = 64 << 10;

pub struct Robot {
    pub webhook: Url,
    mobiles: Vec<String>,
}

/// Refusals come with HTTP 200, and successes with a message, so only the code tells.
#[derive(Deserialize)]
pub struct Reply {
    pub errcode: i64,
    #[serde(default)]
    errmsg: String,
}

impl std::fmt::Display for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the robot answered {}: {}", self.errcode, super::cut(&self.errmsg, 300))
    }
}

impl Robot {
    pub fn new(webhook: &Secret, mobiles: &[String]) -> Result<Robot> {
        let webhook = Url::parse(webhook.reveal()?.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let webhook = webhook.ok_or_else(|| Error::invalid("the webhook is not an http or https URL"))?;
        // A reply may quote the token by itself.
        webhook.query_pairs().for_each(|(_, token)| Secret::conceal(&token));
        Ok(Robot { webhook, mobiles: mobiles.to_vec() })
    }

    pub fn mobiles_for(&self, alert: &Alert) -> &[String] {
        if alert.calls_people() { &self.mobiles } else { &[] }
    }
}

pub fn post(url: &Url, body: &str) -> Result<Reply> {
    let (agent, no_answer) = (tls::http_agent(SEND_TIMEOUT), |cause| tls::no_answer(url, cause));
    let mut response = agent.post(url.as_str()).content_type("application/json").send(body).map_err(no_answer)?;
    let status = response.status();
    if !status.is_success() {
        let message = format!("the webhook answered HTTP {status}");
        let may_pass = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        return Err(if may_pass { Error::unavailable(message) } else { Error::refused(message) });
    }
    let reply = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(no_answer)?;
    serde_json::from_slice(&reply)
        .map_err(|_| Error::refused("the answer is not a robot's").hint("check the webhook URL, and any proxy"))
}
