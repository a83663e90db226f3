//! DolphinScheduler's REST API: form parameters in, and a code with data out.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::definition::Family;
use crate::connect::tls;
use crate::error::{Error, Result};
use crate::value::json_text;

const PATIENCE: Duration = Duration::from_secs(60);
const URL_FORM: &str = "the URL is like http://HOST:12345/dolphinscheduler";

pub struct Client {
    base: Url,
    token: String,
    pub(super) family: Family,
}

/// A refusal comes with HTTP 200, so only its code tells.
pub(super) struct Reply {
    pub code: i64,
    said: String,
    pub data: Value,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Get,
    Post,
    Put,
    Delete,
}

impl Client {
    /// `url` is that of the web page, or its host and port alone.
    pub fn open(url: &Url, token: String) -> Result<Client> {
        if !["http", "https"].contains(&url.scheme()) {
            return Err(Error::invalid("the URL does not start with http:// or https://").hint(URL_FORM));
        }
        let (mut base, path) = (url.clone(), url.path().split("/ui").next().unwrap_or_default().trim_end_matches('/'));
        base.set_path(&format!("{}/", if path.is_empty() { "/dolphinscheduler" } else { path }));
        let client = Client { base, token, family: Family::Process };
        // Before 3.3 this path is taken for a plugin's id, and gets an error's code.
        let is_new = client.ask(Method::Get, "ui-plugins/query-product-info", &Value::Null)?.code == 0;
        Ok(Client { family: if is_new { Family::Workflow } else { Family::Process }, ..client })
    }

    /// `parameters` is an object, whose values that are not text are sent as JSON.
    pub(super) fn ask(&self, method: Method, path: &str, parameters: &Value) -> Result<Reply> {
        let url = self.base.join(path).map_err(Error::bug)?;
        let pairs = parameters.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), json_text(value)));
        let (agent, token) = (tls::http_agent(PATIENCE), &self.token);
        let response = match method {
            Method::Get => agent.get(url.as_str()).header("token", token).query_pairs(pairs).call(),
            Method::Delete => agent.delete(url.as_str()).header("token", token).call(),
            Method::Post => agent.post(url.as_str()).header("token", token).send_form(pairs),
            Method::Put => agent.put(url.as_str()).header("token", token).send_form(pairs),
        };
        let mut response = response.map_err(|cause| tls::no_answer(&url, cause))?;
        let (status, body) =
            (response.status(), response.body_mut().read_to_vec().map_err(|cause| tls::no_answer(&url, cause))?);
        let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let answered = format!("{} answered HTTP {status}", url.path());
        match body["code"].as_i64().filter(|_| status.is_success()) {
            Some(code) => {
                Ok(Reply { code, said: body["msg"].as_str().unwrap_or_default().into(), data: body["data"].take() })
            }
            None if status == 401 => Err(Error::refused("DolphinScheduler does not take the token")
                .hint("make one under Security, Token Manage")),
            None if status.is_server_error() || status == 429 => Err(Error::unavailable(answered)),
            None => Err(Error::refused(format!("{answered}, and not as DolphinScheduler does")).hint(URL_FORM)),
        }
    }

    pub(super) fn call(&self, method: Method, path: &str, parameters: &Value) -> Result<Value> {
        self.ask(method, path, parameters)?.data(path)
    }
}

impl Reply {
    pub fn data(self, path: &str) -> Result<Value> {
        match self.code {
            0 => Ok(self.data),
            code => Err(Error::refused(format!("DolphinScheduler answered {code} to {path}: {}", self.said))),
        }
    }
}
