//! The `alerts:` section: channels, and the routes to them.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::secret::{Secret, SecretEntry};
use super::yaml::{self, Scalar};
use crate::error::{Error, Result};
use crate::model::Level;

#[derive(Default)]
pub struct Alerts {
    pub channels: IndexMap<String, ChannelSettings>,
    pub routes: Vec<Route>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub levels: Vec<Level>,
    pub to: Vec<String>,
}

#[derive(Clone)]
pub enum ChannelSettings {
    WeCom { webhook: Secret, mobiles: Vec<String> },
    DingTalk { webhook: Secret, mobiles: Vec<String>, secret: Option<Secret>, keyword: Option<String> },
    Email(EmailSettings),
}

impl ChannelSettings {
    pub fn secrets(&self) -> Vec<&Secret> {
        match self {
            ChannelSettings::WeCom { webhook, .. } => vec![webhook],
            ChannelSettings::DingTalk { webhook, secret, .. } => secret.iter().chain([webhook]).collect(),
            ChannelSettings::Email(email) => email.login.iter().map(|(_, password)| password).collect(),
        }
    }
}

#[derive(Clone)]
pub struct EmailSettings {
    pub host: String,
    pub port: u16,
    pub security: SmtpSecurity,
    pub login: Option<(String, Secret)>,
    pub from: String,
    pub to: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum SmtpSecurity {
    Tls,
    StartTls,
    None,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AlertsEntry {
    channels: IndexMap<String, Spanned<ChannelEntry>>,
    routes: Vec<Spanned<Route>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ChannelKind {
    WeCom,
    DingTalk,
    Email,
}

/// Flat rather than a tagged enum, which would lose the line of a misspelt key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChannelEntry {
    kind: ChannelKind,
    webhook: Option<SecretEntry>,
    secret: Option<SecretEntry>,
    keyword: Option<String>,
    mobiles: Option<Vec<Scalar>>,
    host: Option<String>,
    port: Option<u16>,
    security: Option<SmtpSecurity>,
    username: Option<Scalar>,
    password: Option<SecretEntry>,
    from: Option<String>,
    to: Option<Vec<String>>,
}

impl AlertsEntry {
    pub(super) fn resolve(self, path: &Path, folder: &Path) -> Result<Alerts> {
        let channels = yaml::check_each(path, self.channels, |entry| entry.resolve(folder))?;
        let route = |route: Route| {
            route.to.iter().try_for_each(|name| yaml::named(&channels, "alert channel", name).map(drop))?;
            Ok(route)
        };
        let routes = self.routes.into_iter().map(|entry| yaml::check(path, entry, route)).collect::<Result<_>>()?;
        Ok(Alerts { channels, routes })
    }
}

fn required<T>(value: Option<T>, key: &str) -> Result<T> {
    value.ok_or_else(|| Error::invalid(format!("this kind of channel needs `{key}`")))
}

impl ChannelEntry {
    fn resolve(self, folder: &Path) -> Result<ChannelSettings> {
        self.refuse_other_kinds_keys()?;
        let secret = |entry| Secret::resolve(entry, folder);
        let mobiles = self.mobiles.into_iter().flatten().map(|mobile| mobile.0).collect();
        Ok(match self.kind {
            ChannelKind::WeCom => {
                ChannelSettings::WeCom { webhook: secret(required(self.webhook, "webhook")?)?, mobiles }
            }
            ChannelKind::DingTalk => ChannelSettings::DingTalk {
                webhook: secret(required(self.webhook, "webhook")?)?,
                mobiles,
                secret: self.secret.map(secret).transpose()?,
                keyword: self.keyword,
            },
            ChannelKind::Email => {
                // Cloud hosts often block port 25, and some Chinese providers offer only 465 and 994.
                let port = self.port.unwrap_or(465);
                let by_port = if matches!(port, 465 | 994) { SmtpSecurity::Tls } else { SmtpSecurity::StartTls };
                let username = self.username.map(|name| name.0);
                let from = required(self.from.or_else(|| username.clone()), "from")?;
                let login = match (username, self.password) {
                    (None, None) => None,
                    (name, password) => Some((required(name, "username")?, secret(required(password, "password")?)?)),
                };
                ChannelSettings::Email(EmailSettings {
                    host: required(self.host, "host")?,
                    port,
                    security: self.security.unwrap_or(by_port),
                    login,
                    from,
                    to: required(self.to.filter(|to| !to.is_empty()), "to")?,
                })
            }
        })
    }

    fn refuse_other_kinds_keys(&self) -> Result<()> {
        let robot = [("webhook", self.webhook.is_some()), ("mobiles", self.mobiles.is_some())];
        let dingtalk = [("secret", self.secret.is_some()), ("keyword", self.keyword.is_some())];
        let email = [
            ("host", self.host.is_some()),
            ("port", self.port.is_some()),
            ("security", self.security.is_some()),
            ("username", self.username.is_some()),
            ("password", self.password.is_some()),
            ("from", self.from.is_some()),
            ("to", self.to.is_some()),
        ];
        let foreign = match self.kind {
            ChannelKind::WeCom => [&dingtalk[..], &email].concat(),
            ChannelKind::DingTalk => email.to_vec(),
            ChannelKind::Email => [robot, dingtalk].concat(),
        };
        match foreign.iter().find(|(_, given)| *given) {
            Some((key, _)) => Err(Error::invalid(format!("`{key}` does not apply to this kind of channel"))),
            None => Ok(()),
        }
    }
}
