//! Stream Load, the HTTP interface of Doris and StarRocks. A label makes a request safe to send again.

use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use base64::Engine;
use serde_json::Value;
use url::Url;

use super::tls;
use crate::error::{Error, Kind, Result};
use crate::os::unique_token;
use crate::sensitive::mask_personal;

const MAX_REDIRECTS: usize = 3;

pub struct StreamLoad {
    /// The front ends, tried in turn.
    pub hosts: Vec<Url>,
    pub database: String,
    pub table: String,
    pub user: String,
    pub password: String,
    pub headers: Vec<(String, String)>,
    pub label_prefix: String,
    pub patience: Duration,
}

/// The rows that the server left out.
#[derive(Default)]
pub struct Loaded {
    pub rejected: u64,
    pub filtered: u64,
    /// Where it lists the rejected ones.
    pub error_url: String,
}

impl StreamLoad {
    pub fn load(&self, body: &[u8]) -> Result<Loaded> {
        let (mut label, mut hosts) = (self.fresh_label(), self.hosts.iter().cycle());
        let tries = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_times(self.hosts.len().max(3));
        (|| self.attempt(hosts.next().unwrap_or(&self.hosts[0]), &mut label, body))
            .retry(tries)
            .when(|error| error.kind == Kind::Unavailable)
            .call()
    }

    fn fresh_label(&self) -> String {
        format!("{}{}{}", self.label_prefix, unique_token(), unique_token())
    }

    fn url(&self, host: &Url, segments: &[&str]) -> Url {
        let mut url = host.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.clear().extend(["api", &self.database]).extend(segments);
        }
        url
    }

    /// The label stays the same until the server has said that nothing was loaded under it.
    fn attempt(&self, host: &Url, label: &mut String, body: &[u8]) -> Result<Loaded> {
        let reply = self.request(self.url(host, &[&self.table, "_stream_load"]), Some((label, body)))?;
        let text = |key: &str| reply[key].as_str().unwrap_or_default();
        let count = |key: &str| reply[key].as_u64().unwrap_or(0);
        match text("Status") {
            "Success" | "Publish Timeout" => Ok(Loaded {
                rejected: count("NumberFilteredRows"),
                filtered: count("NumberUnselectedRows"),
                error_url: text("ErrorURL").into(),
            }),
            "Label Already Exists" if self.has_committed(host, label)? => {
                if self.headers.iter().any(|(name, _)| name == "max_filter_ratio") {
                    tracing::warn!(
                        "the answer to {label} was lost, so any rows that the server left out of it are not counted"
                    );
                }
                Ok(Loaded::default())
            }
            "Label Already Exists" => {
                *label = self.fresh_label();
                Err(Error::unavailable("the load was aborted"))
            }
            _ => {
                let said = [text("Message"), text("msg"), text("message"), reply["data"].as_str().unwrap_or_default()]
                    .concat();
                let message = format!("Stream Load failed: {}", mask_personal(&said));
                let says = |words: &[&str]| words.iter().any(|word| said.to_lowercase().contains(word));
                Err(if count("NumberFilteredRows") > 0 || !text("ErrorURL").is_empty() {
                    Error::failed(message).hint(format!("the server lists the rows at {}", text("ErrorURL")))
                } else if text("Status") != "Fail"
                    || says(&["denied", "authoriz", "unknown", "not exist", "not found", "analysis"])
                {
                    Error::refused(message)
                } else {
                    Error::unavailable(message)
                })
            }
        }
    }

    fn has_committed(&self, host: &Url, label: &str) -> Result<bool> {
        let (mut url, started) = (self.url(host, &["get_load_state"]), std::time::Instant::now());
        url.query_pairs_mut().append_pair("label", label);
        loop {
            let reply = self.request(url.clone(), None)?;
            // StarRocks has the first key, and Doris the second.
            match reply["state"].as_str().or(reply["data"].as_str()) {
                Some("VISIBLE" | "COMMITTED") => return Ok(true),
                Some("ABORTED") => return Ok(false),
                Some("PREPARE" | "PREPARED" | "PRECOMMITTED") if started.elapsed() < self.patience => {
                    std::thread::sleep(Duration::from_millis(500))
                }
                _ => {
                    return Err(Error::refused(format!("the outcome of the load {label} is unknown"))
                        .hint("look for its rows before running the job again"));
                }
            }
        }
    }

    /// A front end redirects to a back end, which needs the login too. HTTP clients would drop it.
    fn request(&self, mut url: Url, load: Option<(&str, &[u8])>) -> Result<Value> {
        let login = format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(format!("{}:{}", self.user, self.password))
        );
        let agent = tls::http_agent(self.patience);
        for _ in 0..=MAX_REDIRECTS {
            let sent = match load {
                Some((label, body)) => {
                    let request = agent
                        .put(url.as_str())
                        .header("Authorization", &login)
                        .header("Expect", "100-continue")
                        .header("label", label);
                    self.headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send(body)
                }
                None => agent.get(url.as_str()).header("Authorization", &login).call(),
            };
            let mut response = sent.map_err(|cause| tls::no_answer(&url, cause))?;
            let (status, location) = (
                response.status(),
                response.headers().get("Location").and_then(|text| url.join(text.to_str().ok()?).ok()),
            );
            match location
                .filter(|next| status.is_redirection() && (url.scheme() == "http" || next.scheme() == "https"))
            {
                Some(next) => {
                    url = next;
                    let _ = url.set_username("").and_then(|()| url.set_password(None));
                }
                None if status.is_success() => {
                    let reply = response.body_mut().read_to_vec().map_err(|cause| tls::no_answer(&url, cause))?;
                    return serde_json::from_slice(&reply).map_err(|_| {
                        Error::refused("the answer is not Stream Load's").hint("loadUrl is the HTTP port, often 8030")
                    });
                }
                None => {
                    let kind = if status.is_server_error() { Kind::Unavailable } else { Kind::Refused };
                    return Err(Error::new(kind, format!("Stream Load answered HTTP {status}")));
                }
            }
        }
        Err(Error::refused("Stream Load redirects in a circle"))
    }
}
