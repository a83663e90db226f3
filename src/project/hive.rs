//! A HiveServer2's URL, as beeline takes it: `hive2://user@host:port/database;option=…?setting=…#variable=…`.

use std::path::Path;
use std::time::Duration;

use jiff::tz::TimeZone;

use super::connection::{Address, Endpoint, ServerAddress, TlsMode, malformed};
use crate::error::{Error, Result};

/// The most that Hive gives by default.
const USUAL_FETCH_ROWS: u32 = 10_000;
/// Options that `Endpoint::server` reads.
const OF_ANY_SERVER: [&str; 6] = ["user", "password", "ssl", "sslMode", "sslrootcert", "socketTimeout"];
const OWN: [&str; 9] = [
    "auth",
    "principal",
    "transportMode",
    "httpPath",
    "fetchSize",
    "hive.server2.proxy.user",
    "sslTrustStore",
    "serviceDiscoveryMode",
    "zooKeeperNamespace",
];
/// They tune the JDBC driver, or say what the server decides.
const IGNORED: [&str; 7] =
    ["saslQop", "sasl.qop", "retries", "cookieAuth", "cookieName", "kerberosAuthType", "trustStorePassword"];

#[derive(Clone, Debug)]
pub struct HiveAddress {
    pub server: ServerAddress,
    /// With it, `server` is only the first ZooKeeper.
    pub discovery: Option<Discovery>,
    pub auth: HiveAuth,
    /// `None` for the binary transport.
    pub http_path: Option<String>,
    pub fetch_rows: u32,
    /// As the server takes them when a session opens.
    pub settings: Vec<(String, String)>,
    /// The URL of the folder that holds its databases, where the project says.
    pub files: Option<String>,
    /// The zone in which it reads Parquet, where the project says.
    pub zone: Option<TimeZone>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HiveAuth {
    NoSasl,
    /// SASL PLAIN, which servers with NONE, LDAP, PAM and CUSTOM all take.
    Password,
    /// To the server of this principal, in which `_HOST` stands for its name.
    Kerberos(String),
}

#[derive(Clone, Debug)]
pub struct Discovery {
    pub hosts: Vec<(String, u16)>,
    pub namespace: String,
}

impl HiveAddress {
    /// The server of an entry in ZooKeeper: `host:port`, or its settings. What the URL says comes first.
    pub fn as_listed(&self, entry: &str) -> Option<HiveAddress> {
        let listed = |key: &str| {
            pairs(entry).find(|(name, _)| name.strip_prefix("hive.server2.") == Some(key)).map(|pair| pair.1)
        };
        let is = |key: &str, value: &str| listed(key).is_some_and(|found| found.eq_ignore_ascii_case(value));
        let settings = listed("thrift.bind.host").zip(listed("thrift.http.port").or(listed("thrift.port")));
        let (host, port) = settings.or(entry.rsplit_once(':'))?;
        let mut found = HiveAddress { discovery: None, ..self.clone() };
        (found.server.host, found.server.port) = (host.to_owned(), port.parse().ok()?);
        found.http_path =
            found.http_path.or(listed("thrift.http.path").filter(|_| is("transport.mode", "http")).map(String::from));
        if found.server.tls == TlsMode::Disabled && is("use.SSL", "true") {
            found.server.tls = TlsMode::VerifyIdentity;
        }
        found.auth = match (found.auth, listed("authentication.kerberos.principal")) {
            (HiveAuth::Password, Some(principal)) if is("authentication", "kerberos") => {
                HiveAuth::Kerberos(principal.into())
            }
            (HiveAuth::Password, _) if is("authentication", "nosasl") => HiveAuth::NoSasl,
            (given, _) => given,
        };
        Some(found)
    }

    pub fn principal(&self) -> Option<String> {
        let HiveAuth::Kerberos(principal) = &self.auth else { return None };
        Some(principal.replace("_HOST", &self.server.host.to_lowercase()))
    }
}

/// The URL's start with only its first host, and the others, if it asks for discovery.
fn discovery(place: &str, mode: Option<&str>, namespace: Option<&str>) -> Result<(String, Option<Discovery>)> {
    let start = place.rfind('@').or(place.find("//").map(|at| at + 1)).ok_or_else(malformed)? + 1;
    let hosts = place[start..].split('/').next().unwrap_or_default();
    match mode.map(str::to_ascii_lowercase).as_deref() {
        None | Some("none") if hosts.contains(',') => {
            Err(Error::invalid("several hosts need ;serviceDiscoveryMode=zooKeeper"))
        }
        None | Some("none") => Ok((place.to_owned(), None)),
        Some("zookeeper") => {
            let host = |written: &str| {
                let (name, port) = written.trim().rsplit_once(':').unwrap_or((written.trim(), "2181"));
                Ok((name.trim_matches(['[', ']']).to_owned(), port.parse().map_err(|_| malformed())?))
            };
            let namespace = namespace.unwrap_or("hiveserver2").trim_matches('/').to_owned();
            let found = Discovery { hosts: hosts.split(',').map(host).collect::<Result<_>>()?, namespace };
            Ok((place.replacen(hosts, hosts.split(',').next().unwrap_or_default(), 1), Some(found)))
        }
        Some(other) => Err(Error::unsupported(format!("serviceDiscoveryMode={other}"))),
    }
}

fn pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = list.split(';').filter(|pair| !pair.trim().is_empty());
    pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).map(|(key, value)| (key.trim(), value))
}

pub(super) fn endpoint(url: &str, folder: &Path) -> Result<Endpoint> {
    let (url, variables) = url.split_once('#').unwrap_or((url, ""));
    let (url, settings) = url.split_once('?').unwrap_or((url, ""));
    let (place, options) = url.split_once(';').unwrap_or((url, ""));
    let option =
        |key: &str| pairs(options).filter(|(name, _)| name.eq_ignore_ascii_case(key)).last().map(|pair| pair.1);
    let (place, discovery) = discovery(place, option("serviceDiscoveryMode"), option("zooKeeperNamespace"))?;
    let known = || OF_ANY_SERVER.iter().chain(&OWN).chain(&IGNORED);
    if let Some((name, _)) = pairs(options).find(|(name, _)| !known().any(|known| known.eq_ignore_ascii_case(name))) {
        // A word with no value may be part of a password.
        let name = if options.contains(&format!("{name}=")) { name } else { "…" };
        return Err(Error::unsupported(format!("the option `{name}` of a hive2 URL")).suggest(name, known()));
    }
    if option("sslTrustStore").is_some() && option("sslrootcert").is_none() {
        return Err(Error::unsupported("a Java trust store")
            .hint("write its certificate to a file with `keytool -exportcert -rfc`, and add ;sslrootcert=FILE"));
    }
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    let uses_tls: Result<bool, _> = option("ssl").unwrap_or("false").to_ascii_lowercase().parse();
    query.append_pair("useSSL", &uses_tls.map_err(|_| Error::invalid("ssl is true or false"))?.to_string());
    query.extend_pairs(OF_ANY_SERVER.iter().filter_map(|key| Some((key, option(key)?))));
    let (mut server, endpoint) =
        Endpoint::server(&format!("{place}?{}", query.finish()), folder, 10_000, Duration::from_millis)?;
    // The protocol has no way to ask whether the server would like TLS.
    if server.tls == TlsMode::Preferred {
        return Err(Error::invalid("a hive2 URL's sslMode must say whether TLS is used"));
    }
    server.database = server.database.filter(|name| name != "default");
    let lower = |key: &str| option(key).map(str::to_ascii_lowercase);
    let auth = match (lower("auth").as_deref(), option("principal")) {
        (Some("nosasl"), _) => HiveAuth::NoSasl,
        (None | Some("kerberos"), Some(principal)) => HiveAuth::Kerberos(principal.into()),
        (None | Some("none" | "ldap" | "plain" | "custom" | "pam"), _) => HiveAuth::Password,
        (Some("kerberos"), None) => return Err(Error::invalid("auth=kerberos needs ;principal=hive/_HOST@REALM")),
        (Some(other), _) => return Err(Error::unsupported(format!("auth={other}"))),
    };
    let http_path = match lower("transportMode").as_deref() {
        None | Some("binary") => None,
        Some("http") => Some(option("httpPath").unwrap_or("cliservice").to_owned()),
        Some(other) => return Err(Error::invalid(format!("transportMode is binary or http, not `{other}`"))),
    };
    let fetch_rows =
        option("fetchSize").map_or(Some(USUAL_FETCH_ROWS), |rows| rows.parse().ok().filter(|&rows| rows > 0));
    let prefixed =
        |prefix: &'static str, list| pairs(list).map(move |(key, value)| (format!("{prefix}{key}"), value.to_owned()));
    let proxy = option("hive.server2.proxy.user").map(|user| ("hive.server2.proxy.user".to_owned(), user.to_owned()));
    let address = HiveAddress {
        fetch_rows: fetch_rows.ok_or_else(|| Error::invalid("fetchSize is a number of rows"))?,
        settings: prefixed("set:hiveconf:", settings).chain(prefixed("set:hivevar:", variables)).chain(proxy).collect(),
        files: None,
        zone: None,
        server,
        discovery,
        auth,
        http_path,
    };
    Ok(endpoint(Address::Hive(address)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(url: &str) -> Result<(HiveAddress, Endpoint)> {
        let endpoint = Endpoint::parse(url, Path::new("/etc"))?;
        let Address::Hive(address) = endpoint.address.clone() else { panic!("{url}") };
        Ok((address, endpoint))
    }

    #[test]
    fn beelines_urls_are_read() {
        let url = "jdbc:hive2://Edge:10001/ods;transportMode=http;httpPath=gw/hive;ssl=true;principal=hive/_HOST@A.B;\
                   user=etl;password=a&b=c?tez.queue.name=etl;x=1#day=7";
        let (address, endpoint) = parsed(url).unwrap();
        assert_eq!((address.server.port, address.server.tls), (10001, TlsMode::VerifyIdentity));
        assert_eq!(
            (address.http_path.as_deref(), address.principal()),
            (Some("gw/hive"), Some("hive/edge@A.B".into()))
        );
        assert_eq!((endpoint.user.as_deref(), endpoint.revealed_password().unwrap().as_str()), (Some("etl"), "a&b=c"));
        assert!(
            address.settings.contains(&("set:hiveconf:tez.queue.name".into(), "etl".into()))
                && address.settings.contains(&("set:hivevar:day".into(), "7".into()))
        );
        assert_eq!(endpoint.address.to_string(), "hive2://Edge:10001/ods");

        let (address, _) = parsed("hive2://etl@edge;auth=noSasl").unwrap();
        assert_eq!(
            (address.server.port, address.server.tls, address.auth),
            (10000, TlsMode::Disabled, HiveAuth::NoSasl)
        );
    }

    #[test]
    fn an_option_that_would_be_overlooked_is_refused() {
        for options in
            ["sll=true", "ssl=yes", "transportMode=htp", "serviceDiscoveryMode=zooKeeperHA", "auth=delegationToken"]
        {
            assert!(parsed(&format!("hive2://edge/;{options}")).is_err(), "{options}");
        }
    }
}
