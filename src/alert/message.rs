//! What an alert says. Its serialized form is stored. Text is made harmless as it goes in.

use std::fmt::Display;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::model::Level;
use crate::os::{digest, host_name, unique_token};
use crate::project::{Project, redact};
use crate::sensitive::mask_credentials;

const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_REPORT_BYTES: usize = 1 << 20;
/// These leave room for the message in the smallest limit, WeCom's.
const MAX_FACT_BYTES: usize = 120;
const MAX_LONG_FACT_BYTES: usize = 300;
const LONG_FACTS: [&str; 3] = ["hint", "rerun", "command"];
const CUT_NOTICE: &str = "… (cut)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    #[default]
    Raised,
    Escalated,
    Recovered,
    /// It asks for nothing, so it has no incident.
    Notice,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    /// Lets a channel drop a second copy of this very message.
    pub id: String,
    pub level: Level,
    #[serde(default)]
    pub event: Event,
    #[serde(default)]
    pub task: String,
    /// Other names that a route or a silence may know its task by.
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(alias = "title")]
    pub kind: String,
    pub(super) message: String,
    pub(super) facts: Vec<(String, String)>,
    pub(super) raised: String,
    /// The tables at fault after the one among its facts, each with its owner.
    #[serde(default)]
    pub(super) other_tables: Vec<(String, Option<String>)>,
    /// Stands for the work that it is about. A success of that work ends it.
    #[serde(default)]
    pub subject: String,
    /// Alerts of one subject with the same likeness are repeats.
    #[serde(default)]
    pub likeness: String,
    /// How often it has happened.
    #[serde(default)]
    pub times: i64,
    /// The task's full result, for email.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

pub type Concern<'a> = (Option<&'a String>, Option<&'a String>);

/// At most `room` bytes, ending on a whole character and saying so if any were lost.
pub fn cut(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let notice = if room >= CUT_NOTICE.len() { CUT_NOTICE } else { "" };
    format!("{}{notice}", &text[..text.floor_char_boundary(room - notice.len())])
}

/// Even in plain text, chat clients act on `<@id>` and `<at …>`, and make links. Full-width forms read the same, and do neither.
fn inert(text: &str) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(https?|ftp|dingtalk|wxwork|weixin|lark|feishu)://[0-9a-z.@:_-]*|www\.[0-9a-z.-]+|[0-9a-z.-]+\.(com|cn|net|org|io|co|cc|me|top|xyz)/")
            .expect("a valid pattern")
    });
    let text = mask_credentials(&redact(text))
        .replace('<', "＜")
        .replace('>', "＞")
        .replace(|c: char| c.is_control() && c != '\n', " ");
    if !text.contains('/') && !text.to_ascii_lowercase().contains("www.") {
        return text;
    }
    LINK.replace_all(&text, |link: &Captures| link[0].replace(':', "：").replace('.', "．")).into_owned()
}

fn one_line(text: &str, room: usize) -> String {
    cut(&inert(text).replace('\n', " "), room)
}

impl Alert {
    /// Its subject is its task, and its likeness its message, until they are set.
    pub fn new(level: Level, task: &str, kind: &str, message: &str, project: &Project) -> Alert {
        let now = jiff::Timestamp::now().to_zoned_datetime(project.zone());
        let alert = Alert {
            id: unique_token(),
            level,
            event: Event::Raised,
            task: one_line(task, MAX_FACT_BYTES),
            aliases: Vec::new(),
            kind: one_line(kind, MAX_FACT_BYTES),
            message: cut(&inert(message.trim()), MAX_MESSAGE_BYTES),
            facts: Vec::new(),
            other_tables: Vec::new(),
            raised: now.strftime("%Y-%m-%d %H:%M:%S %:z").to_string(),
            subject: digest([task]),
            // Figures and times differ from one repeat to the next.
            likeness: digest([message.replace(|letter: char| letter.is_ascii_digit(), "")]),
            times: 1,
            report: None,
        };
        alert.with("worker", Some(host_name()))
    }

    /// `name` is a template's variable.
    pub fn with(mut self, name: &str, value: Option<impl Display>) -> Alert {
        let room = if LONG_FACTS.contains(&name) { MAX_LONG_FACT_BYTES } else { MAX_FACT_BYTES };
        if let Some(value) = value {
            self.facts.retain(|(other, _)| other != name);
            self.facts.push((name.to_owned(), one_line(&value.to_string(), room)));
        }
        self
    }

    /// The tables, and with them their owners.
    pub fn about<'t>(mut self, mut tables: impl Iterator<Item = &'t str>, project: &Project) -> Alert {
        let first = tables.next();
        self.other_tables = tables.map(|table| (table.to_owned(), project.owner_of(table).map(String::from))).collect();
        self.with("table", first).with("owner", first.and_then(|table| project.owner_of(table)))
    }

    /// Each table with its owner. There is always one, in which either may be unknown.
    pub fn concerns(&self) -> impl Iterator<Item = Concern<'_>> {
        let others = self.other_tables.iter().map(|(table, owner)| (Some(table), owner.as_ref()));
        [(self.fact("table"), self.fact("owner"))].into_iter().chain(others)
    }

    /// A command that has been masked, cut or made harmless would do something else if it were pasted.
    pub fn rerun_by(self, command: &str, project: &Project) -> Alert {
        let place = project.file.as_ref().and_then(|file| Some(shlex::try_quote(file.to_str()?).ok()?.into_owned()));
        let whole = format!("{command}{}", place.map(|file| format!(" --project {file}")).unwrap_or_default());
        let is_exact = !whole.contains("***") && one_line(&whole, MAX_LONG_FACT_BYTES) == whole;
        self.with(if is_exact { "rerun" } else { "command" }, Some(whole))
    }

    /// The one link in a message. A cut one would be of no use, so a long one is left out.
    pub fn linking(mut self, url: Option<&url::Url>) -> Alert {
        self.facts.extend(url.map(|url| ("link".to_owned(), url.to_string())).filter(|(_, url)| url.len() <= 400));
        self
    }

    pub fn of_subject(self, subject: String) -> Alert {
        Alert { subject, ..self }
    }

    pub fn attaching(self, report: String) -> Alert {
        Alert { report: Some(report).filter(|report| report.len() <= MAX_REPORT_BYTES), ..self }
    }

    pub fn fact(&self, name: &str) -> Option<&String> {
        self.facts.iter().find(|(other, _)| other == name).map(|(_, value)| value)
    }

    pub fn incident_key(&self) -> String {
        digest([&self.subject, &self.level.to_string(), &self.kind, &self.likeness])
    }

    /// Short enough to type from a phone.
    pub fn ack_id(&self) -> String {
        self.incident_key()[..8].to_owned()
    }

    /// The same alert, to be sent once more.
    pub fn again(&self, event: Event) -> Alert {
        Alert { id: unique_token(), event, ..self.clone() }
    }

    pub fn first_line(&self) -> String {
        cut(self.message.lines().next().unwrap_or_default(), MAX_FACT_BYTES)
    }

    /// A first call that has gone unheard goes to everyone.
    pub fn calls_everyone(&self) -> bool {
        self.event == Event::Escalated || self.event == Event::Raised && self.level == Level::P0
    }

    pub fn calls_people(&self) -> bool {
        self.calls_everyone() || self.event == Event::Raised && self.level == Level::P1
    }
}
