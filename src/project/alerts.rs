//! The `alerts:` section: which alert goes where, and when.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use jiff::civil::Time;
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use super::channels::{Channel, ChannelEntry, Contacts};
use super::date::parse_offset;
use super::parse_duration;
use super::secret::{Secret, SecretEntry};
use super::yaml::{self, Scalar};
use crate::error::{At, Error, Result};
use crate::model::Level;

#[derive(Default)]
pub struct Alerts {
    pub channels: IndexMap<String, Channel>,
    pub routes: Vec<Route>,
    /// By owner.
    pub contacts: IndexMap<String, Contacts>,
    pub language: Language,
    pub template: Option<PathBuf>,
    pub email_template: Option<PathBuf>,
    pub log_url: Option<String>,
    pub repeat_after: Option<Length>,
    pub quiet: Option<Quiet>,
    pub escalate: Escalation,
    pub deadlines: Vec<Deadline>,
    pub summary: Option<Summary>,
    pub heartbeat: Option<Secret>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    #[serde(alias = "EN", alias = "en-US", alias = "en_US")]
    En,
    #[serde(alias = "ZH", alias = "zh-CN", alias = "zh_CN", alias = "zh-cn")]
    Zh,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Scalar")]
pub struct Length(pub Duration);

impl TryFrom<Scalar> for Length {
    type Error = Error;

    fn try_from(written: Scalar) -> Result<Self> {
        match written.0.parse::<u32>() {
            Ok(number) => Err(Error::invalid(format!("`{number}` needs a unit, as in {number}m or {number}d"))),
            Err(_) => parse_duration(&written.0).map(Length),
        }
    }
}

/// On the project's clock.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Scalar")]
pub struct TimeOfDay(pub Time);

impl TryFrom<Scalar> for TimeOfDay {
    type Error = Error;

    fn try_from(Scalar(written): Scalar) -> Result<Self> {
        let time = Time::strptime("%H:%M", written.trim().replace('：', ":"));
        time.map(TimeOfDay).map_err(|_| Error::invalid(format!("`{written}` is not a time of day, such as 07:00")))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Scalar")]
pub struct Offset(pub jiff::Span);

impl TryFrom<Scalar> for Offset {
    type Error = Error;

    fn try_from(written: Scalar) -> Result<Self> {
        parse_offset(&written.0).map(Offset)
    }
}

/// In which `*` stands for any text, and letter case does not count.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Pattern(pub String);

impl Pattern {
    /// No patterns take anything.
    pub fn admit<'a>(patterns: &[Pattern], mut names: impl Iterator<Item = &'a String>) -> bool {
        let fits = |pattern: &Pattern, name: &str| {
            let escaped = pattern.0.to_lowercase().split('*').map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
            glob::Pattern::new(&escaped.replace("**", "*")).is_ok_and(|pattern| pattern.matches(&name.to_lowercase()))
        };
        patterns.is_empty() || names.any(|name| patterns.iter().any(|pattern| fits(pattern, name)))
    }
}

/// It takes the alerts that fit all that it names.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub levels: Option<Vec<Level>>,
    #[serde(default)]
    pub tasks: Vec<Pattern>,
    #[serde(default)]
    pub tables: Vec<Pattern>,
    #[serde(default)]
    pub owners: Vec<Pattern>,
    pub to: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quiet {
    pub from: TimeOfDay,
    pub to: TimeOfDay,
    #[serde(default = "low_levels")]
    pub levels: Vec<Level>,
}

fn low_levels() -> Vec<Level> {
    vec![Level::P2, Level::P3]
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Escalation {
    pub after: Length,
    pub levels: Vec<Level>,
    /// Beside the channels that the alert went to.
    pub to: Vec<String>,
}

impl Default for Escalation {
    fn default() -> Self {
        Escalation { after: Length(Duration::from_mins(30)), levels: vec![Level::P0, Level::P1], to: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deadline {
    pub layer: String,
    pub by: TimeOfDay,
    /// From the day of the deadline to the business date. The default is yesterday.
    pub offset: Option<Offset>,
    pub level: Option<Level>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    pub at: TimeOfDay,
    pub to: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AlertsEntry {
    channels: IndexMap<String, Spanned<ChannelEntry>>,
    routes: Vec<Spanned<Route>>,
    contacts: IndexMap<String, Contacts>,
    language: Language,
    template: Option<PathBuf>,
    email_template: Option<PathBuf>,
    log_url: Option<String>,
    repeat_after: Option<Length>,
    quiet: Option<Quiet>,
    escalate: Escalation,
    deadlines: Vec<Spanned<Deadline>>,
    summary: Option<Summary>,
    heartbeat: Option<SecretEntry>,
}

impl AlertsEntry {
    pub(super) fn resolve<L>(self, path: &Path, folder: &Path, layers: &IndexMap<String, L>) -> Result<Alerts> {
        let channels = yaml::check_each(path, self.channels, |entry| entry.resolve(folder))?;
        let exist = |names: &[String]| {
            names.iter().try_for_each(|name| yaml::named(&channels, "alert channel", name).map(drop))
        };
        let route = |route: Route| match route.to.is_empty() {
            true => Err(Error::invalid("this route leads nowhere").hint("to hold alerts back, use `notify silence`")),
            false => exist(&route.to).map(|()| route),
        };
        let deadline = |deadline: Deadline| yaml::named(layers, "layer", &deadline.layer).map(|_| deadline);
        let fallbacks = channels.values().map(|channel| channel.fallback.as_slice());
        let summary = self.summary.iter().map(|summary| &summary.to[..]);
        fallbacks.chain([&self.escalate.to[..]]).chain(summary).try_for_each(exist).at(path.display())?;
        Ok(Alerts {
            routes: self.routes.into_iter().map(|entry| yaml::check(path, entry, route)).collect::<Result<_>>()?,
            deadlines: self
                .deadlines
                .into_iter()
                .map(|entry| yaml::check(path, entry, deadline))
                .collect::<Result<_>>()?,
            heartbeat: self.heartbeat.map(|entry| Secret::resolve(entry, folder)).transpose()?,
            template: self.template.map(|file| folder.join(file)),
            email_template: self.email_template.map(|file| folder.join(file)),
            contacts: self.contacts,
            language: self.language,
            log_url: self.log_url,
            repeat_after: self.repeat_after,
            quiet: self.quiet,
            escalate: self.escalate,
            summary: self.summary,
            channels,
        })
    }
}
