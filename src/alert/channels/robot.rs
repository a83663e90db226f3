//! What the chat robots share: a secret URL, a JSON request, and a verdict in the reply's body.

use base64::Engine;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;
use url::Url;

use super::SEND_TIMEOUT;
use crate::alert::cut;
use crate::connect::tls;
use crate::error::{Error, Result};
use crate::os::digest;
use crate::project::{Secret, SignedRobot};

const MAX_REPLY_BYTES: u64 = 64 << 10;

pub struct Robot {
    pub webhook: Url,
    pub secret: Option<String>,
    keyword: Option<String>,
}

/// Refusals come with HTTP 200, and successes with a message, so only the code tells.
pub struct Reply {
    pub code: i64,
    said: String,
}

impl std::fmt::Display for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the robot answered {}: {}", self.code, cut(&self.said, 300))
    }
}

impl Reply {
    /// `names` are those of its code and its message.
    pub fn of(body: &Value, names: [&str; 2]) -> Option<Reply> {
        Some(Reply { code: body[names[0]].as_i64()?, said: body[names[1]].as_str().unwrap_or_default().to_owned() })
    }
}

impl Robot {
    pub fn plain(webhook: &Secret) -> Result<Robot> {
        Ok(Robot { webhook: webhook.reveal_url()?, secret: None, keyword: None })
    }

    pub fn signed(SignedRobot { webhook, secret, keyword }: &SignedRobot) -> Result<Robot> {
        let secret = secret.as_ref().map(Secret::reveal).transpose()?.map(|secret| secret.trim().to_owned());
        Ok(Robot { secret, keyword: keyword.clone(), ..Robot::plain(webhook)? })
    }

    pub fn key(&self) -> String {
        digest([self.webhook.as_str()])
    }

    /// What follows the text, whatever has been cut from it: the keyword, and these on a line each.
    pub fn ending(&self, calls: impl Iterator<Item = String>) -> String {
        self.keyword.clone().into_iter().chain(calls).map(|line| format!("\n{line}")).collect()
    }
}

pub fn signature(key: &str, message: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
    mac.update(message.as_bytes());
    base64::engine::general_purpose::STANDARD.encode(mac.finalize().into_bytes())
}

/// Gives the answer's JSON, or null, and the error that its HTTP status stands for.
pub fn post(url: &Url, headers: &[(String, String)], body: &str) -> Result<(Value, Option<Error>)> {
    let (agent, no_answer) = (tls::http_agent(SEND_TIMEOUT), |cause| tls::no_answer(url, cause));
    let request = headers.iter().fold(agent.post(url.as_str()), |request, (name, value)| request.header(name, value));
    let mut response = request.content_type("application/json; charset=utf-8").send(body).map_err(no_answer)?;
    let (status, answer) = (response.status(), response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec());
    let message = format!("the webhook answered HTTP {status}");
    let may_pass = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
    let failure =
        (!status.is_success()).then(|| if may_pass { Error::unavailable(message) } else { Error::refused(message) });
    let answer = match answer {
        Err(ureq::Error::BodyExceedsLimit(_)) => Vec::new(),
        answer => answer.map_err(no_answer)?,
    };
    Ok((serde_json::from_slice(&answer).unwrap_or_default(), failure))
}

pub fn ask(url: &Url, body: &str, names: [&str; 2]) -> Result<Reply> {
    let (answer, failure) = post(url, &[], body)?;
    match (Reply::of(&answer, names), failure) {
        (Some(reply), failure) if failure.is_none() || reply.code != 0 => Ok(reply),
        (_, failure) => Err(failure.unwrap_or_else(|| {
            Error::refused("the answer is not a robot's").hint("check the webhook URL, and any proxy")
        })),
    }
}
