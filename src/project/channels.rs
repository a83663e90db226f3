//! The alert channels, and the people whom they can call.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::secret::{Secret, SecretEntry};
use super::yaml::Scalar;
use crate::error::{Error, Result};

pub struct Channel {
    pub settings: ChannelSettings,
    /// Whom it calls for any P0 or P1.
    pub on_call: Contacts,
    /// The channel that takes what this one could not.
    pub fallback: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contacts {
    pub mobiles: Vec<Scalar>,
    /// User ids on each.
    pub wecom: Vec<Scalar>,
    pub dingtalk: Vec<Scalar>,
    pub feishu: Vec<Scalar>,
    pub email: Vec<Scalar>,
}

#[derive(Clone)]
pub enum ChannelSettings {
    WeCom { webhook: Secret },
    DingTalk(SignedRobot),
    Feishu(SignedRobot),
    Webhook { webhook: Secret, headers: Vec<(String, Secret)> },
    Email(EmailSettings),
}

#[derive(Clone)]
pub struct SignedRobot {
    pub webhook: Secret,
    pub secret: Option<Secret>,
    pub keyword: Option<String>,
}

impl ChannelSettings {
    pub fn secrets(&self) -> Vec<&Secret> {
        match self {
            ChannelSettings::WeCom { webhook } => vec![webhook],
            ChannelSettings::DingTalk(robot) | ChannelSettings::Feishu(robot) => {
                robot.secret.iter().chain([&robot.webhook]).collect()
            }
            ChannelSettings::Webhook { webhook, headers } => {
                headers.iter().map(|(_, value)| value).chain([webhook]).collect()
            }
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

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ChannelKind {
    WeCom,
    DingTalk,
    #[serde(alias = "lark")]
    Feishu,
    Webhook,
    Email,
}

/// Flat rather than a tagged enum, which would lose the line of a misspelt key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChannelEntry {
    kind: ChannelKind,
    fallback: Option<String>,
    webhook: Option<SecretEntry>,
    secret: Option<SecretEntry>,
    keyword: Option<String>,
    mobiles: Option<Vec<Scalar>>,
    users: Option<Vec<Scalar>>,
    headers: Option<IndexMap<String, SecretEntry>>,
    host: Option<String>,
    port: Option<u16>,
    security: Option<SmtpSecurity>,
    username: Option<Scalar>,
    password: Option<SecretEntry>,
    from: Option<String>,
    to: Option<Vec<String>>,
}

fn required<T>(value: Option<T>, key: &str) -> Result<T> {
    value.ok_or_else(|| Error::invalid(format!("this kind of channel needs `{key}`")))
}

impl ChannelEntry {
    pub(super) fn resolve(self, folder: &Path) -> Result<Channel> {
        self.refuse_other_kinds_keys()?;
        let secret = |entry| Secret::resolve(entry, folder);
        let webhook = required(self.webhook, "webhook").and_then(secret);
        let (key, keyword) = (self.secret.map(secret).transpose()?, self.keyword);
        let signed = |webhook| SignedRobot { webhook, secret: key, keyword };
        let settings = match self.kind {
            ChannelKind::WeCom => ChannelSettings::WeCom { webhook: webhook? },
            ChannelKind::DingTalk => ChannelSettings::DingTalk(signed(webhook?)),
            ChannelKind::Feishu => ChannelSettings::Feishu(signed(webhook?)),
            ChannelKind::Webhook => {
                let headers = self.headers.into_iter().flatten().map(|(name, value)| Ok((name, secret(value)?)));
                ChannelSettings::Webhook { webhook: webhook?, headers: headers.collect::<Result<_>>()? }
            }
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
        };
        // Each kind of channel reads only its own list.
        let (mobiles, users) = (self.mobiles.unwrap_or_default(), self.users.unwrap_or_default());
        let on_call =
            Contacts { mobiles, wecom: users.clone(), dingtalk: users.clone(), feishu: users, email: Vec::new() };
        Ok(Channel { settings, on_call, fallback: self.fallback })
    }

    fn refuse_other_kinds_keys(&self) -> Result<()> {
        let own = match self.kind {
            ChannelKind::WeCom => "webhook mobiles users",
            ChannelKind::DingTalk => "webhook mobiles users secret keyword",
            ChannelKind::Feishu => "webhook users secret keyword",
            ChannelKind::Webhook => "webhook headers",
            ChannelKind::Email => "host port security username password from to",
        };
        let given = [
            ("webhook", self.webhook.is_some()),
            ("mobiles", self.mobiles.is_some()),
            ("users", self.users.is_some()),
            ("secret", self.secret.is_some()),
            ("keyword", self.keyword.is_some()),
            ("headers", self.headers.is_some()),
            ("host", self.host.is_some()),
            ("port", self.port.is_some()),
            ("security", self.security.is_some()),
            ("username", self.username.is_some()),
            ("password", self.password.is_some()),
            ("from", self.from.is_some()),
            ("to", self.to.is_some()),
        ];
        match given.iter().find(|(key, is_given)| *is_given && !own.split(' ').any(|known| known == *key)) {
            Some((key, _)) => Err(Error::invalid(format!("`{key}` does not apply to this kind of channel"))
                .hint(format!("it takes: {own}"))),
            None => Ok(()),
        }
    }
}
