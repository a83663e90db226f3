//! Where a connection points: our own URLs and the JDBC ones in DataX jobs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::secret::{Secret, SecretEntry};
use super::yaml::Short;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub address: Address,
    pub user: Option<String>,
    pub password: Option<Secret>,
}

#[derive(Clone, Debug)]
pub enum Address {
    /// The embedded warehouse in this folder.
    Lake(PathBuf),
    Sqlite(PathBuf),
    MySql(MySqlAddress),
    /// A kind that a project may already name, and that is refused when used.
    Other(String),
}

#[derive(Clone, Debug)]
pub struct MySqlAddress {
    pub host: String,
    pub port: u16,
    pub database: Option<String>,
    pub tls: TlsMode,
    pub socket_timeout: Option<Duration>,
}

/// Connector/J's `sslMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConnectionEntry {
    url: Option<String>,
    odbc: Option<SecretEntry>,
    password: Option<SecretEntry>,
}

impl ConnectionEntry {
    pub(super) fn resolve(self, folder: &Path) -> Result<Endpoint> {
        let mut endpoint = match (self.url, self.odbc) {
            (Some(url), None) => Endpoint::parse(&url, folder)?,
            (None, Some(_)) => Address::Other("odbc".into()).into(),
            _ => return Err(Error::invalid("a connection has either `url` or `odbc`")),
        };
        if let Some(password) = self.password {
            endpoint.password = Some(Secret::resolve(password, folder)?);
        }
        Ok(endpoint)
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct StateEntry(Short<ConnectionEntry>);

impl StateEntry {
    pub(super) fn resolve(self, folder: &Path) -> Result<Endpoint> {
        let endpoint = match self.0 {
            Short::Scalar(url) => Endpoint::parse(&url, folder)?,
            Short::Long(entry) => entry.resolve(folder)?,
        };
        match endpoint.address {
            Address::Sqlite(_) | Address::MySql(_) => Ok(endpoint),
            other => Err(Error::unsupported(format!("keeping state in {other}")).hint("use sqlite:PATH or mysql://…")),
        }
    }
}

impl From<Address> for Endpoint {
    fn from(address: Address) -> Self {
        Endpoint { address, user: None, password: None }
    }
}

impl Endpoint {
    /// Errors never quote the URL, which may hold a password.
    pub fn parse(url: &str, folder: &Path) -> Result<Endpoint> {
        let url = url.trim();
        let url = url.strip_prefix("jdbc:").unwrap_or(url);
        let malformed = || {
            Error::invalid("the URL is malformed")
                .hint("it looks like mysql://user@host:3306/db, sqlite:PATH or file:PATH")
        };
        let (scheme, rest) = url.split_once(':').ok_or_else(malformed)?;
        let local_path = || folder.join(rest.strip_prefix("//").unwrap_or(rest));
        match scheme.to_ascii_lowercase().as_str() {
            "file" => Ok(Address::Lake(local_path()).into()),
            "sqlite" => Ok(Address::Sqlite(local_path()).into()),
            "mysql" | "mariadb" => Self::mysql(&Url::parse(url).map_err(|_| malformed())?),
            other if other.bytes().all(|byte| byte.is_ascii_alphanumeric()) => Ok(Address::Other(other.into()).into()),
            _ => Err(malformed()),
        }
    }

    fn mysql(url: &Url) -> Result<Endpoint> {
        let decoded = |part: &str| {
            Some(percent_decode_str(part).decode_utf8_lossy().into_owned()).filter(|text| !text.is_empty())
        };
        let option =
            |key: &str| url.query_pairs().filter(|(name, _)| name == key).last().map(|(_, value)| value.into_owned());
        let flag = |key: &str| option(key).map(|value| value.eq_ignore_ascii_case("true"));
        let tls = match option("sslMode").map(|mode| mode.to_ascii_uppercase()).as_deref() {
            Some("DISABLED") => TlsMode::Disabled,
            Some("PREFERRED") => TlsMode::Preferred,
            Some("REQUIRED") => TlsMode::Required,
            Some("VERIFY_CA") => TlsMode::VerifyCa,
            Some("VERIFY_IDENTITY") => TlsMode::VerifyIdentity,
            Some(other) => {
                let modes = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"];
                return Err(Error::invalid(format!("unknown sslMode `{other}`")).suggest(other, modes));
            }
            None if flag("useSSL") == Some(false) => TlsMode::Disabled,
            None if flag("verifyServerCertificate") == Some(true) => TlsMode::VerifyCa,
            None if flag("requireSSL") == Some(true) => TlsMode::Required,
            None => TlsMode::Preferred,
        };
        let host = url.host_str().ok_or_else(|| Error::invalid("the MySQL URL names no host"))?;
        let address = MySqlAddress {
            host: host.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(3306),
            database: decoded(url.path().trim_matches('/')),
            tls,
            socket_timeout: option("socketTimeout")
                .and_then(|ms| ms.parse().ok())
                .filter(|&ms| ms > 0)
                .map(Duration::from_millis),
        };
        Ok(Endpoint {
            address: Address::MySql(address),
            user: decoded(url.username()).or_else(|| option("user")),
            password: url.password().and_then(decoded).or_else(|| option("password")).map(Secret::Text),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Address::Lake(folder) => write!(f, "file:{}", folder.display()),
            Address::Sqlite(file) => write!(f, "sqlite:{}", file.display()),
            Address::MySql(MySqlAddress { host, port, database, .. }) => {
                write!(f, "mysql://{host}:{port}/{}", database.as_deref().unwrap_or(""))
            }
            Address::Other(kind) => write!(f, "a `{kind}` connection"),
        }
    }
}
