//! Secrets: read only when needed, and from then on struck out of everything we print or send.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Deserialize;

use super::yaml::Short;
use crate::error::{Error, Result};
use crate::os::{files, lock};

static REVEALED: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Striking out anything shorter would shred every message, and so spell the secret out.
const SHORTEST_STRUCK: usize = 4;

#[derive(Clone)]
pub enum Secret {
    Text(String),
    Env(String),
    File(PathBuf),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SecretSource {
    pub env: Option<String>,
    pub file: Option<PathBuf>,
}

pub(super) type SecretEntry = Short<SecretSource>;

impl Secret {
    pub(super) fn resolve(entry: SecretEntry, folder: &Path) -> Result<Secret> {
        match entry {
            Short::Scalar(text) => Ok(Secret::Text(text)),
            // A webhook or a signing secret that is pasted here would be echoed as the name.
            Short::Long(SecretSource { env: Some(name), .. }) if name.contains(['/', ':', '=']) || name.len() > 60 => {
                Err(Error::invalid("`env` takes the name of an environment variable, and not its value"))
            }
            Short::Long(SecretSource { env: Some(name), file: None }) => Ok(Secret::Env(name)),
            Short::Long(SecretSource { env: None, file: Some(path) }) => Ok(Secret::File(folder.join(path))),
            Short::Long(_) => Err(Error::invalid("a secret is a string, `{ env: NAME }` or `{ file: PATH }`")),
        }
    }

    pub fn reveal(&self) -> Result<String> {
        let value = match self {
            Secret::Text(text) => text.clone(),
            Secret::Env(name) => std::env::var(name).map_err(|_| {
                Error::invalid(format!("the environment variable {name} is not set"))
                    .hint("export it where the scheduler runs this task")
            })?,
            Secret::File(path) => files::read_text(path)?.trim_end_matches(['\r', '\n']).to_owned(),
        };
        Secret::conceal(&value);
        Ok(value)
    }

    /// A URL that is itself the credential.
    pub fn reveal_url(&self) -> Result<url::Url> {
        let url = url::Url::parse(self.reveal()?.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::invalid("the webhook is not an http or https URL").hint("write the URL itself, or { env: NAME }")
        })?;
        // A reply may quote the token by itself.
        url.query_pairs().for_each(|(_, token)| Secret::conceal(&token));
        url.path().split('/').filter(|part| part.len() >= 16).for_each(Secret::conceal);
        Ok(url)
    }

    /// Has `redact` strike this text out from now on.
    pub fn conceal(text: &str) {
        let mut revealed = lock(&REVEALED);
        if text.len() >= SHORTEST_STRUCK && !revealed.iter().any(|known| known == text) {
            revealed.push(text.to_owned());
            // Longest first, or a secret inside another would leave the rest of that one showing.
            revealed.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    lock(&REVEALED).iter().fold(Cow::Borrowed(text), |text, secret| match text.contains(secret.as_str()) {
        true => Cow::Owned(text.replace(secret.as_str(), "***")),
        false => text,
    })
}
