//! What an alert says. Its serialized form is stored in the outbox.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::model::Level;
use crate::os::{digest, host_name, unique_token};
use crate::project::{Project, redact};

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// With at most eight facts, this leaves room for the message in the smallest limit, WeCom's.
const MAX_FACT_BYTES: usize = 160;
const CUT_NOTICE: &str = "… (cut)";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    /// Lets a channel drop a second copy of this very alert.
    pub id: String,
    pub level: Level,
    pub title: String,
    message: String,
    facts: Vec<(String, String)>,
    raised: String,
}

/// At most `room` bytes, ending on a whole character and saying so if any were lost.
pub fn cut(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let notice = if room >= CUT_NOTICE.len() { CUT_NOTICE } else { "" };
    format!("{}{notice}", &text[..text.floor_char_boundary(room - notice.len())])
}

/// Chat clients act on `<@id>` and `<at …>` even in plain text.
fn inert(text: &str) -> String {
    redact(text).replace('<', "＜").replace('>', "＞").replace(|c: char| c.is_control() && c != '\n', " ")
}

fn one_line(text: &str) -> String {
    cut(&inert(text).replace('\n', " "), MAX_FACT_BYTES)
}

impl Alert {
    pub fn new(level: Level, task: &str, kind: &str, message: &str, project: &Project) -> Alert {
        let now = jiff::Timestamp::now().to_zoned_datetime(project.zone());
        Alert {
            id: unique_token(),
            level,
            title: one_line(&format!("[{level}] {task}: {kind}")),
            message: cut(&inert(message.trim()), MAX_MESSAGE_BYTES),
            facts: Vec::new(),
            raised: one_line(&format!("{} on {}", now.strftime("%Y-%m-%d %H:%M:%S %:z"), host_name())),
        }
    }

    pub fn add(&mut self, name: &str, value: Option<impl Display>) {
        self.facts.extend(value.map(|value| (name.to_owned(), one_line(&value.to_string()))));
    }

    /// The same for alerts that differ only in when and where they were raised.
    pub fn fingerprint(&self) -> String {
        digest([&self.title, &self.message].into_iter().chain(self.facts.iter().map(|(_, value)| value)))
    }

    pub fn calls_people(&self) -> bool {
        self.level <= Level::P1
    }

    pub fn calls_everyone(&self) -> bool {
        self.level == Level::P0
    }

    /// The longest text that `fits`. Only the message is cut, so the hint and the facts always arrive.
    pub fn text(&self, fits: impl Fn(&str) -> bool) -> String {
        let facts: String = self.facts.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        let text =
            |room: usize| format!("{}\n{}\n{facts}Raised: {}", self.title, cut(&self.message, room), self.raised);
        let rooms: Vec<usize> = (0..=self.message.len()).collect();
        text(rooms.partition_point(|&room| fits(&text(room))).saturating_sub(1))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_alert_fits_wecom_and_keeps_its_facts(message in "[a<中😀\n]{0,1500}", fact in "[a>中😀\n]{0,200}") {
            let mut alert = Alert::new(Level::P1, &fact, &fact, &message, &Project::empty(".".into()));
            (0..8).for_each(|_| alert.add("Owner", Some(&fact)));
            let text = alert.text(|text| text.len() <= 2048);
            prop_assert!(text.len() <= 2048 && !text.contains(['<', '>']));
            prop_assert_eq!(text.matches("\nOwner: ").count(), 8);
            prop_assert!(text.contains(&alert.message) || text.len() > 2040);
        }
    }
}
