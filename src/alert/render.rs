//! One message, of one alert or of a digest, from the project's templates.

use std::path::{Path, PathBuf};

use minijinja::Environment;
use serde_json::{Value, json};

use super::{Alert, Event, cut};
use crate::error::{At, Error, Result};
use crate::model::Level;
use crate::os::{digest, files};
use crate::project::yaml::Scalar;
use crate::project::{Alerts, Contacts, Language, Project};

/// More would crowd out the text.
const MAX_CALLED: usize = 20;
/// Of the failure, in the notice of its end.
const MAX_RECALLED_BYTES: usize = 400;
const MAX_DIGEST_LINES: usize = 500;

pub struct Message<'a> {
    /// The most urgent first.
    pub alerts: &'a [Alert],
    settings: &'a Alerts,
    on_call: &'a Contacts,
    /// Leaves out all that came from users, for a robot whose filter has refused it.
    pub is_bare: bool,
}

/// The name's ending turns HTML escaping on.
fn render(name: &str, source: &str, values: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build().map_err(Error::bug)?);
    environment.render_named_str(name, source, minijinja::value::Serde(values)).map_err(Error::invalid)
}

fn of_file(name: &str, file: &Path, values: &Value) -> Result<String> {
    let text = render(name, &files::read_text(file)?, values).at(file.display())?;
    Some(text)
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| Error::invalid("it gives no text").at(file.display()))
}

/// A broken template must not cost an alert.
fn own_or_built_in(name: &str, own: Option<&PathBuf>, built_in: &str, values: &Value) -> String {
    let own = own.and_then(|file| {
        of_file(name, file, values).inspect_err(|error| tracing::warn!("{error}; the built-in one is used")).ok()
    });
    own.unwrap_or_else(|| render(name, built_in, values).unwrap_or_else(|error| format!("{error}\n{values}")))
        .trim()
        .to_owned()
}

pub fn check_templates(project: &Project) -> Result<()> {
    let (alerts, on_call) = ([Alert::new(Level::P3, "notify", "test", "test", project)], Contacts::default());
    let values = Message::new(&alerts, &project.alerts, &on_call).values(usize::MAX);
    project
        .alerts
        .template
        .iter()
        .chain(&project.alerts.email_template)
        .try_for_each(|file| of_file("own", file, &values).map(drop))
}

impl<'a> Message<'a> {
    pub fn new(alerts: &'a [Alert], settings: &'a Alerts, on_call: &'a Contacts) -> Self {
        Message { alerts, settings, on_call, is_bare: false }
    }

    pub fn bare(&self) -> Message<'a> {
        Message { is_bare: true, ..*self }
    }

    pub fn id(&self) -> String {
        digest(self.alerts.iter().map(|alert| alert.id.as_str()).chain(self.is_bare.then_some("bare")))
    }

    pub fn calls_everyone(&self) -> bool {
        self.alerts.iter().any(Alert::calls_everyone)
    }

    /// The channel's own people and the owners', from the list that `of` picks.
    pub fn called(&self, of: fn(&Contacts) -> &Vec<Scalar>) -> Vec<&'a str> {
        let calling = || self.alerts.iter().filter(|alert| alert.calls_people());
        let owners = calling().flat_map(Alert::concerns).filter_map(|(_, owner)| self.settings.contacts.get(owner?));
        let people = calling().take(1).map(|_| self.on_call).chain(owners).flat_map(of).map(|person| person.0.as_str());
        people.collect::<indexmap::IndexSet<_>>().into_iter().take(MAX_CALLED).collect()
    }

    pub fn values_of(&self, alert: &Alert, message: String) -> Value {
        let asks_for_ack = matches!(alert.event, Event::Raised | Event::Escalated)
            && self.settings.escalate.levels.contains(&alert.level);
        let mut values = json!({
            "level": alert.level, "event": alert.event, "task": alert.task, "kind": alert.kind, "message": message,
            "raised": alert.raised, "times": alert.times, "ack": asks_for_ack.then(|| alert.ack_id()),
        });
        for (name, value) in alert.facts.iter().filter(|_| !self.is_bare) {
            values[name.to_lowercase()] = value.as_str().into();
        }
        if self.is_bare {
            values["message"] = "dwtasks status".into();
        }
        values
    }

    /// `room` is the bytes of one alert's message, or the lines of a digest.
    fn values(&self, room: usize) -> Value {
        let [only] = self.alerts else {
            let lines: Vec<Value> = self
                .alerts
                .iter()
                .take(room.min(MAX_DIGEST_LINES))
                .map(|alert| self.values_of(alert, alert.first_line()))
                .collect();
            let total = self.alerts.len();
            return json!({ "level": self.alerts[0].level, "total": total, "omitted": total - lines.len(), "digest": lines });
        };
        self.values_of(
            only,
            cut(&only.message, if only.event == Event::Recovered { room.min(MAX_RECALLED_BYTES) } else { room }),
        )
    }

    fn text_with(&self, room: usize) -> String {
        let built_in = if self.settings.language == Language::Zh {
            include_str!("templates/zh.txt")
        } else {
            include_str!("templates/en.txt")
        };
        // A template that knows nothing of digests would hide all but a level.
        let knows = |file: &&PathBuf| {
            self.alerts.len() == 1 || files::read_text(file).is_ok_and(|text| text.contains("digest"))
        };
        own_or_built_in("alert.txt", self.settings.template.as_ref().filter(knows), built_in, &self.values(room))
    }

    /// The longest text that `fits`. What gives way is the message, or a digest's last lines, so the facts still arrive.
    pub fn text(&self, fits: impl Fn(&str) -> bool) -> String {
        let longest = |least: usize, most: usize, text: &dyn Fn(usize) -> String| {
            let sizes: Vec<usize> = (least..=most).collect();
            text(least + sizes.partition_point(|&size| fits(&text(size))).saturating_sub(1))
        };
        let (least, most) = if let [only] = self.alerts { (0, only.message.len()) } else { (1, self.alerts.len()) };
        let text = Some(self.text_with(most))
            .filter(|whole| fits(whole))
            .unwrap_or_else(|| longest(least, most, &|room| self.text_with(room)));
        if fits(&text) { text } else { longest(0, text.len(), &|room| cut(&text, room)) }
    }

    pub fn html(&self, text: &str) -> String {
        let ((title, body), mut values) = (text.split_once('\n').unwrap_or((text, "")), self.values(usize::MAX));
        (values["title"], values["body"]) = (title.into(), body.into());
        own_or_built_in(
            "alert.html",
            self.settings.email_template.as_ref(),
            include_str!("templates/email.html"),
            &values,
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 64, ..crate::seeded_cases() })]

        #[test]
        fn any_alert_fits_wecom_and_keeps_its_facts(message in "[a<中😀\n]{0,1500}", fact in "[a>中😀\n]{1,200}", is_chinese: bool, count in 1..60usize) {
            let mut project = Project::empty(".".into());
            project.alerts.language = if is_chinese { Language::Zh } else { Language::En };
            let facts = ["hint", "rerun", "table", "owner", "run"];
            let alert = facts.iter().fold(Alert::new(Level::P1, &fact, &fact, &message, &project), |alert, name| alert.with(name, Some(&fact)));
            let alerts = vec![alert; if count % 2 == 0 { count } else { 1 }];
            let text = Message::new(&alerts, &project.alerts, &Contacts::default()).text(|text| text.len() <= 2048);
            prop_assert!(text.len() <= 2048 && !text.contains(['<', '>']));
            match &alerts[..] {
                [only] => prop_assert!(text.ends_with(&only.ack_id()) && (text.contains(&only.message) || text.len() > 2035), "{}", text),
                all => {
                    let omitted = all.len() - (text.matches("[P1]").count() - 1);
                    prop_assert!(omitted == 0 || text.contains(&format!(" {omitted} ")), "{}", text);
                }
            }
        }
    }
}
