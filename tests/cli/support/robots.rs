//! WeCom, DingTalk and Feishu robots and a plain webhook, held to their vendors' documented rules. Refusals come with HTTP 200.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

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
    arrivals: HashMap<String, Vec<Instant>>,
    /// Requests past a rate limit.
    excesses: usize,
    dingtalk_banned_at: Option<Instant>,
}

impl Log {
    /// The code that throttles this request.
    fn throttle(&mut self, robot: &str) -> Option<i64> {
        let arrivals = self.arrivals.entry(robot.into()).or_default();
        arrivals.push(Instant::now());
        let within = |seconds| arrivals.iter().filter(|at| at.elapsed() < Duration::from_secs(seconds)).count();
        let code = match robot {
            "wecom" => (within(60) > 20).then_some(45009),
            "dingtalk" => {
                self.dingtalk_banned_at = (within(60) > 20).then(Instant::now).or(self.dingtalk_banned_at);
                self.dingtalk_banned_at.filter(|at| at.elapsed() < Duration::from_mins(10)).map(|_| 410100)
            }
            "feishu" => (within(1) > 5 || within(60) > 100).then_some(11232),
            _ => None,
        };
        code.inspect(|_| self.excesses += 1)
    }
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

    pub fn address(&self) -> String {
        self.server.server_addr().to_string()
    }

    /// P0 and P1 go to WeCom and DingTalk, P2 to WeCom alone, and P3 nowhere.
    pub fn settings(&self) -> String {
        self.routed(
            "[{ levels: [P0, P1], to: [wecom, dingtalk] }, { levels: [P2], to: [wecom] }]",
            &["wecom", "dingtalk"],
        )
    }

    /// More keys of `alerts:` may follow.
    pub fn routed(&self, routes: &str, channels: &[&str]) -> String {
        let (address, token, secret, keyword) = (self.address(), Self::TOKEN, Self::SECRET, Self::KEYWORD);
        let channel = |name: &&str| {
            let keys = match *name {
                "wecom" => format!("key={token}', mobiles: [13800138000]"),
                "dingtalk" => {
                    format!("access_token={token}', secret: {secret}, keyword: {keyword}, mobiles: [13900139000]")
                }
                "feishu" => format!("token={token}', secret: {secret}, keyword: {keyword}, users: [ou_1]"),
                _ => format!("', headers: {{ Authorization: {token} }}"),
            };
            format!("    {name}: {{ kind: {name}, webhook: 'http://{address}/{name}?{keys} }}\n")
        };
        format!("alerts:\n  channels:\n{}  routes: {routes}\n", String::from_iter(channels.iter().map(channel)))
    }

    pub fn excesses(&self) -> usize {
        self.log.lock().unwrap().excesses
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
        self.take(robot).iter().map(|body| text_of(robot, body).unwrap().to_owned()).collect()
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

fn text_of<'a>(robot: &str, body: &'a Value) -> Option<&'a str> {
    let text = match robot {
        "wecom" | "dingtalk" => body["text"]["content"].as_str().filter(|_| body["msgtype"] == "text"),
        "feishu" => body["content"]["text"].as_str().filter(|_| body["msg_type"] == "text"),
        _ => body["text"].as_str(),
    };
    text.filter(|text| !text.is_empty())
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
    let content = text_of(robot, &body);
    let is_authorised =
        request.headers().iter().any(|header| header.field.equiv("Authorization") && header.value == Robots::TOKEN);
    let mut log = log.lock().unwrap();
    log.requests += 1;
    let refusal = log.throttle(robot).or_else(|| log.refusals.get_mut(robot)?.pop_front());
    let code = refusal.unwrap_or_else(|| match robot {
        "wecom" => wecom(&parameter, content),
        "dingtalk" => dingtalk(&parameter, content, bytes.len()),
        "feishu" => feishu(&body, content, bytes.len()),
        "webhook" if !is_authorised => 401,
        _ => 0,
    });
    if code == 0 {
        log.accepted.entry(robot.into()).or_default().push(body.clone());
    }
    let message = if code == 0 { "ok".into() } else { format!("refused {url}") };
    let (reply, status) = match robot {
        "wecom" | "dingtalk" => (json!({ "errcode": code, "errmsg": message }), 200),
        "feishu" => (json!({ "code": code, "msg": message }), 200),
        _ => (Value::Null, code.max(200) as u16),
    };
    // The sender may have been killed.
    let _ = request.respond(Response::from_string(reply.to_string()).with_status_code(status));
}

fn is_signature(signature: &str, key: &str, message: &str) -> bool {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(message);
    base64::engine::general_purpose::STANDARD.decode(signature).is_ok_and(|bytes| mac.verify_slice(&bytes).is_ok())
}

fn feishu(body: &Value, content: Option<&str>, body_bytes: usize) -> i64 {
    let [time, signature] = ["timestamp", "sign"].map(|key| body[key].as_str().unwrap_or_default());
    let age = time.parse().unwrap_or(0i64).abs_diff(jiff::Timestamp::now().as_second());
    match content.filter(|_| body_bytes <= 20_000) {
        None => 9499,
        _ if age > 3600 || !is_signature(signature, &format!("{time}\n{}", Robots::SECRET), "") => 19021,
        Some(content) if !content.contains(Robots::KEYWORD) => 19024,
        Some(_) => 0,
    }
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
    let is_signed =
        is_signature(&parameter("sign"), Robots::SECRET, &format!("{}\n{}", parameter("timestamp"), Robots::SECRET));
    let age = parameter("timestamp").parse().unwrap_or(0i64).abs_diff(jiff::Timestamp::now().as_millisecond());
    match content {
        _ if parameter("access_token") != Robots::TOKEN => 300005,
        _ if body_bytes > 20_000 => 460101,
        None => 40035,
        Some(content) if !is_signed || age > 3_600_000 || !content.contains(Robots::KEYWORD) => 310000,
        Some(_) => 0,
    }
}
