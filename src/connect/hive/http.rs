//! The HTTP transport: a POST for each call.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use url::Url;

use super::gssapi::Kerberos;
use super::rpc::{Login, MISMATCH, Transport, WRONG_LOGIN, not_hive};
use crate::connect::tls;
use crate::error::{Error, Result};
use crate::project::TlsMode;

pub struct Http {
    agent: ureq::Agent,
    url: Url,
    login: Login,
    /// They spare the server a login for each call, and keep a gateway on one server.
    cookies: IndexMap<String, String>,
    answer: Vec<u8>,
}

impl Http {
    pub fn open(login: &Login, path: &str) -> Result<Self> {
        let server = &login.address.server;
        let scheme = if server.tls == TlsMode::Disabled { "http" } else { "https" };
        let host = if server.host.contains(':') { format!("[{}]", server.host) } else { server.host.clone() };
        let url = format!("{scheme}://{host}:{}/{}", server.port, path.trim_start_matches('/'));
        Ok(Http {
            agent: tls::server_agent(server, login.patience)?,
            url: Url::parse(&url).map_err(Error::invalid)?,
            login: login.clone(),
            cookies: IndexMap::new(),
            answer: Vec::new(),
        })
    }

    fn authorization(&self) -> Result<String> {
        Ok(match self.login.address.principal() {
            Some(principal) => {
                format!("Negotiate {}", STANDARD.encode(Kerberos::to(&principal)?.step(&[])?.0))
            }
            None => format!("Basic {}", STANDARD.encode(format!("{}:{}", self.login.user, self.login.password))),
        })
    }
}

impl Transport for Http {
    fn send(&mut self, request: &[u8]) -> Result<()> {
        let no_answer = |cause| match cause {
            ureq::Error::Protocol(cause) => not_hive(cause),
            cause => Error { in_doubt: true, ..tls::no_answer(&self.url, cause) },
        };
        let mut post = self
            .agent
            .post(self.url.as_str())
            .content_type("application/x-thrift")
            .header("Authorization", self.authorization()?)
            .header("X-XSRF-HEADER", "true");
        if !self.cookies.is_empty() {
            post = post.header("Cookie", self.cookies.values().cloned().collect::<Vec<_>>().join("; "));
        }
        let mut response = post.send(request).map_err(no_answer)?;
        let answered = format!("the server answered HTTP {}", response.status());
        match response.status().as_u16() {
            200 => {}
            401 | 403 => return Err(Error::refused(answered).hint(WRONG_LOGIN)),
            408 | 429 | 500.. => return Err(Error { in_doubt: true, ..Error::unavailable(answered) }),
            _ => return Err(Error::refused(answered).hint(MISMATCH)),
        }
        for set in
            response.headers().get_all("Set-Cookie").iter().filter_map(|set| set.to_str().ok()?.split(';').next())
        {
            self.cookies.insert(set.split('=').next().unwrap_or_default().to_owned(), set.to_owned());
        }
        self.answer = response.body_mut().with_config().read_to_vec().map_err(no_answer)?;
        Ok(())
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        Some(std::mem::take(&mut self.answer)).filter(|rest| !rest.is_empty()).ok_or_else(|| not_hive("it ends early"))
    }
}
