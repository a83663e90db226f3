//! Where a connection points: our own URLs and the JDBC ones in DataX jobs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::hive::{self, HiveAddress};
use super::odbc::OdbcAddress;
use super::secret::{Secret, SecretEntry};
use super::yaml::Short;
use crate::error::{Error, Result};

/// A query may run for long before its first row.
pub const USUAL_PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub address: Address,
    pub user: Option<String>,
    pub password: Option<Secret>,
    /// How long the server may stay silent.
    pub patience: Duration,
    /// The zone in which times that have one are read and written.
    pub zone: Option<String>,
    /// Whether such times keep their offset, for a writer that knows it.
    pub keeps_offsets: bool,
}

#[derive(Clone, Debug)]
pub enum Address {
    /// The embedded warehouse in this folder.
    Lake(PathBuf),
    Sqlite(PathBuf),
    MySql(ServerAddress),
    Postgres(ServerAddress),
    Hive(HiveAddress),
    Odbc(OdbcAddress),
    /// A kind that a project may already name, and that is refused when used.
    Other(String),
}

#[derive(Clone, Debug)]
pub struct ServerAddress {
    pub host: String,
    pub port: u16,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub tls: TlsMode,
    /// A file of the certificates to trust, in place of the system's.
    pub authority: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

/// Each as Connector/J spells it, and as PostgreSQL does.
const TLS_MODES: [([&str; 2], TlsMode); 6] = [
    (["DISABLED", "disable"], TlsMode::Disabled),
    (["PREFERRED", "prefer"], TlsMode::Preferred),
    (["PREFERRED", "allow"], TlsMode::Preferred),
    (["REQUIRED", "require"], TlsMode::Required),
    (["VERIFY_CA", "verify-ca"], TlsMode::VerifyCa),
    (["VERIFY_IDENTITY", "verify-full"], TlsMode::VerifyIdentity),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConnectionEntry {
    url: Option<String>,
    odbc: Option<SecretEntry>,
    /// The start of the JDBC URLs that this ODBC connection stands for.
    jdbc: Option<String>,
    password: Option<SecretEntry>,
    /// These two spare a HiveServer2 the question.
    files: Option<String>,
    timezone: Option<String>,
}

impl ConnectionEntry {
    pub(super) fn resolve(self, folder: &Path) -> Result<Endpoint> {
        let mut endpoint = match (self.url, self.odbc, self.jdbc) {
            (Some(url), None, None) => Endpoint::parse(&url, folder)?,
            (None, Some(attributes), jdbc) => {
                Address::Odbc(OdbcAddress::named(Secret::resolve(attributes, folder)?, jdbc)).into()
            }
            _ => return Err(Error::invalid("a connection has either `url`, or `odbc` and perhaps `jdbc`")),
        };
        match (&mut endpoint.address, self.files, self.timezone) {
            (Address::Hive(address), files, zone) => {
                (address.files, address.zone) = (files, zone.as_deref().map(crate::value::zones::of_java).transpose()?);
            }
            (_, None, None) => {}
            _ => return Err(Error::invalid("only a hive2 connection has `files` and `timezone`")),
        }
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
            Address::Sqlite(_) | Address::MySql(_) | Address::Postgres(_) => Ok(endpoint),
            other => Err(Error::unsupported(format!("keeping state in {other}"))
                .hint("use sqlite:PATH, mysql://… or postgresql://…")),
        }
    }
}

impl From<Address> for Endpoint {
    fn from(address: Address) -> Self {
        Endpoint { address, user: None, password: None, patience: USUAL_PATIENCE, zone: None, keeps_offsets: false }
    }
}

/// It never quotes the URL, which may hold a password.
pub(super) fn malformed() -> Error {
    Error::invalid("the URL is malformed")
        .hint("it looks like mysql://user@host:3306/db, hive2://host:10000/, sqlite:PATH or file:PATH")
}

impl Endpoint {
    pub fn parse(url: &str, folder: &Path) -> Result<Endpoint> {
        let url = url.trim();
        let url = url.strip_prefix("jdbc:").unwrap_or(url);
        let (scheme, rest) = url.split_once(':').ok_or_else(malformed)?;
        let local_path = || folder.join(rest.strip_prefix("//").unwrap_or(rest));
        let server = |kind: fn(ServerAddress) -> Address, port, timeout_unit| {
            Self::server(url, folder, port, timeout_unit).map(|(address, endpoint)| endpoint(kind(address)))
        };
        match scheme.to_ascii_lowercase().as_str() {
            "file" => Ok(Address::Lake(local_path()).into()),
            "sqlite" => Ok(Address::Sqlite(local_path()).into()),
            "mysql" | "mariadb" | "postgresql" | "postgres"
                if !rest.starts_with("//")
                    || rest[2..]
                        .split('/')
                        .next()
                        .is_some_and(|hosts| hosts.rsplit('@').take(1).any(|hosts| hosts.contains(','))) =>
            {
                Err(Error::unsupported("a URL with several hosts or a mode").hint("list each host as a URL of its own"))
            }
            "mysql" | "mariadb" => server(Address::MySql, 3306, Duration::from_millis),
            "doris" | "starrocks" => server(Address::MySql, 9030, Duration::from_millis),
            "postgresql" | "postgres" | "greenplum" => server(Address::Postgres, 5432, Duration::from_secs),
            "hive2" | "kyuubi" => hive::endpoint(url, folder),
            "odbc" | "oracle" | "sqlserver" => Ok(Address::Odbc(OdbcAddress::of_jdbc(url)?).into()),
            other if other.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => {
                Ok(Address::Other(other.into()).into())
            }
            _ => Err(malformed()),
        }
    }

    /// The address, and what makes the endpoint once its kind is added.
    pub(super) fn server(
        url: &str,
        folder: &Path,
        port: u16,
        timeout_unit: fn(u64) -> Duration,
    ) -> Result<(ServerAddress, impl FnOnce(Address) -> Endpoint + use<>)> {
        let url = Url::parse(url).map_err(|_| malformed())?;
        let decoded = |part: &str| {
            Some(percent_decode_str(part).decode_utf8_lossy().into_owned()).filter(|text| !text.is_empty())
        };
        let option = |key: &str| {
            url.query_pairs()
                .filter(|(name, _)| name.eq_ignore_ascii_case(key))
                .last()
                .map(|(_, value)| value.into_owned())
        };
        let flag = |key: &str| option(key).map(|value| value.eq_ignore_ascii_case("true"));
        let tls = match option("sslMode") {
            Some(mode) => {
                let found =
                    TLS_MODES.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(&mode)));
                let unknown = || {
                    Error::invalid(format!("unknown sslMode `{mode}`"))
                        .suggest(&mode, TLS_MODES.iter().flat_map(|(names, _)| names))
                };
                found.ok_or_else(unknown)?.1
            }
            None if flag("useSSL") == Some(false) => TlsMode::Disabled,
            None if flag("ssl") == Some(true) => TlsMode::VerifyIdentity,
            None if flag("verifyServerCertificate") == Some(true) => TlsMode::VerifyCa,
            None if flag("requireSSL") == Some(true) => TlsMode::Required,
            None => TlsMode::Preferred,
        };
        let address = ServerAddress {
            host: url.host_str().ok_or_else(malformed)?.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(port),
            database: decoded(url.path().trim_matches('/')),
            schema: option("currentSchema"),
            tls,
            authority: option("sslrootcert").or_else(|| option("serverSslCert")).map(|file| folder.join(file)),
        };
        let user = decoded(url.username()).or_else(|| option("user"));
        let password = url.password().and_then(decoded).or_else(|| option("password")).map(Secret::Text);
        let patience = option("socketTimeout")
            .and_then(|count| count.parse::<u32>().ok())
            .filter(|&count| count > 0)
            .map_or(USUAL_PATIENCE, |count| timeout_unit(count.into()));
        Ok((address, move |address: Address| Endpoint { user, password, patience, ..address.into() }))
    }

    /// Empty if there is none.
    pub fn revealed_password(&self) -> Result<String> {
        self.password.as_ref().map_or(Ok(String::new()), Secret::reveal)
    }
}

impl Address {
    /// Where an unqualified table is, as far as the address tells.
    pub fn default_database(&self) -> &str {
        match self {
            Address::Hive(HiveAddress { server, .. }) | Address::MySql(server) => server.database.as_deref(),
            Address::Postgres(server) => server.schema.as_deref().or(Some("public")),
            Address::Odbc(_) => Some("public"),
            _ => None,
        }
        .unwrap_or(crate::model::TableName::DEFAULT_DATABASE)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut server = |scheme, ServerAddress { host, port, database, .. }: &ServerAddress| {
            write!(f, "{scheme}://{host}:{port}/{}", database.as_deref().unwrap_or(""))
        };
        match self {
            Address::MySql(address) => server("mysql", address),
            Address::Postgres(address) => server("postgresql", address),
            Address::Hive(HiveAddress { server: address, discovery, .. }) => {
                server("hive2", address)?;
                discovery.iter().try_for_each(|found| write!(f, ";zooKeeperNamespace={}", found.namespace))
            }
            Address::Lake(folder) => write!(f, "file:{}", folder.display()),
            Address::Sqlite(file) => write!(f, "sqlite:{}", file.display()),
            Address::Odbc(address) => f.write_str(&address.shown),
            Address::Other(kind) => write!(f, "a `{kind}` connection"),
        }
    }
}
