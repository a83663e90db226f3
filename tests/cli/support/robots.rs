//! A WeCom robot and a DingTalk robot, held to their vendors' documented rules. Refusals come with HTTP 200.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use base64::Engine;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use tiny_http::{Method, Request, Response, Server};

pub struct Robots {
    server: Arc<Server>,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    accepted: HashMap<String, Vec<Value>>,
    /// Codes to answer the next requests with.
    refusals: HashMap<String, VecDeque<i64>>,
    requests: usize,
}

impl Robots {
    pub const TOKEN: &str = "693a91f6-7xxx-4bc4";
    pub const SECRET: &str = "SEC0123456789abcdef";
    pub const KEYWORD: &str = "数仓";

    pub fn start() -> Self {
        let robots = Robots { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), log: Arc::default() };
        let (server, log) = (Arc::clone(&robots.server), Arc::clone(&robots.log));
        std::thread::spawn(move || server.incoming_requests().for_each(|request| answer(request, &log)));
        robots
    }

    /// P0 and P1 go to both, P2 to WeCom alone, and P3 nowhere.
    pub fn settings(&self) -> String {
        let (address, token, secret, keyword) = (self.server.server_addr(), Self::TOKEN, Self::SECRET, Self::KEYWORD);
        format!(
            "alerts:
  channels:
    wecom: {{ kind: wecom, webhook: 'http://{address}/wecom?key={token}', mobiles: [13800138000] }}
    dingtalk: {{ kind: dingtalk, webhook: 'http://{address}/dingtalk?access_token={token}', secret: {secret}, keyword: {keyword}, mobiles: [13900139000] }}
  routes: [{{ levels: [P0, P1], to: [wecom, dingtalk] }}, {{ levels: [P2], to: [wecom] }}]
"
        )
    }

    pub fn refuse(&self, robot: &str, codes: &[i64]) {
        self.log.lock().unwrap().refusals.entry(robot.into()).or_default().extend(codes);
    }

    pub fn requests(&self) -> usize {
        self.log.lock().unwrap().requests
    }

    /// The bodies that it has accepted since the last call.
    pub fn take(&self, robot: &str) -> Vec<Value> {
        self.log.lock().unwrap().accepted.remove(robot).unwrap_or_default()
    }

    pub fn texts(&self, robot: &str) -> Vec<String> {
        self.take(robot).iter().map(|body| body["text"]["content"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn only_text(&self, robot: &str) -> String {
        let [text] = self.texts(robot).try_into().unwrap();
        text
    }
}

impl Drop for Robots {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(mut request: Request, log: &Mutex<Log>) {
    let url = url::Url::parse(&format!("http://robot{}", request.url())).unwrap();
    let (robot, mut bytes) = (url.path().trim_start_matches('/'), Vec::new());
    request.as_reader().read_to_end(&mut bytes).unwrap();
    let is_json = |header: &tiny_http::Header| {
        header.field.equiv("Content-Type") && header.value.as_str().starts_with("application/json")
    };
    let is_sound = *request.method() == Method::Post && request.headers().iter().any(is_json);
    let body: Value = serde_json::from_slice(&bytes).ok().filter(|_| is_sound).unwrap_or_default();
    // A parameter that comes twice counts as wrong.
    let parameter = |name: &str| url.query_pairs().filter(|(key, _)| key == name).map(|(_, value)| value).collect();
    let content = body["text"]["content"].as_str().filter(|text| body["msgtype"] == "text" && !text.is_empty());
    let mut log = log.lock().unwrap();
    log.requests += 1;
    let code = log.refusals.get_mut(robot).and_then(VecDeque::pop_front).unwrap_or_else(|| match robot {
        "wecom" => wecom(&parameter, content),
        _ => dingtalk(&parameter, content, bytes.len()),
    });
    if code == 0 {
        log.accepted.entry(robot.into()).or_default().push(body.clone());
    }
    let message = if code == 0 { "ok".into() } else { format!("refused {url}") };
    request.respond(Response::from_string(json!({ "errcode": code, "errmsg": message }).to_string())).unwrap();
}

fn wecom(parameter: &dyn Fn(&str) -> String, content: Option<&str>) -> i64 {
    match content {
        _ if parameter("key") != Robots::TOKEN => 93000,
        None => 44004,
        Some(content) if content.len() > 2048 => 40058,
        Some(_) => 0,
    }
}

fn dingtalk(parameter: &dyn Fn(&str) -> String, content: Option<&str>, body_bytes: usize) -> i64 {
    let mut mac = Hmac::<sha2::Sha256>::new_from_slice(Robots::SECRET.as_bytes()).unwrap();
    mac.update(format!("{}\n{}", parameter("timestamp"), Robots::SECRET).as_bytes());
    let is_signed = base64::engine::general_purpose::STANDARD
        .decode(parameter("sign"))
        .is_ok_and(|signature| mac.verify_slice(&signature).is_ok());
    let age = parameter("timestamp").parse().unwrap_or(0i64).abs_diff(jiff::Timestamp::now().as_millisecond());
    match content {
        _ if parameter("access_token") != Robots::TOKEN => 300005,
        _ if body_bytes > 20_000 => 460101,
        None => 40035,
        Some(content) if !is_signed || age > 3_600_000 || !content.contains(Robots::KEYWORD) => 310000,
        Some(_) => 0,
    }
}
