//! A local stand-in for the chat robots, so that the demo can show an alert as it arrives.

use std::sync::{Arc, Mutex};

use tiny_http::{Response, Server};

use crate::error::{Error, Result};
use crate::os::lock;

pub struct Receiver {
    pub url: String,
    /// Each request's path and body.
    received: Arc<Mutex<Vec<(String, serde_json::Value)>>>,
}

impl Receiver {
    pub fn start() -> Result<Receiver> {
        let server = Server::http("127.0.0.1:0").map_err(Error::unavailable)?;
        let receiver = Receiver { url: format!("http://{}", server.server_addr()), received: Arc::default() };
        let received = Arc::clone(&receiver.received);
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                lock(&received).push((request.url().to_owned(), body));
                let _ = request.respond(Response::from_string(r#"{"errcode":0,"errmsg":"ok"}"#));
            }
        });
        Ok(receiver)
    }

    pub fn take(&self) -> Vec<(String, serde_json::Value)> {
        std::mem::take(&mut lock(&self.received))
    }
}
