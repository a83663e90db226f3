//! A HiveServer2's URL, as beeline takes it: `hive2://user@host:port/database;option=…?setting=…#variable=…`.

use std::path::Path;
use std::time::Duration;

use jiff::tz::TimeZone;

use super::connection::{Address, Endpoint, ServerAddress, TlsMode};
use crate::error::{Error, Result};

/// The most that Hive gives by default.
const USUAL_FETCH_ROWS: u32 = 10_000;
/// Options that `Endpoint::server` reads.
const OF_ANY_SERVER: [&str; 6] = ["user", "password", "ssl", "sslMode", "sslrootcert", "socketTimeout"];
const OWN: [&str; 7] =
    ["auth", "principal", "transportMode", "httpPath", "fetchSize", "hive.server2.proxy.user", "sslTrustStore"];
/// They tune the JDBC driver, or say what the server decides.
const IGNORED: [&str; 7] =
    ["saslQop", "sasl.qop", "retries", "cookieAuth", "cookieName", "kerberosAuthType", "trustStorePassword"];

#[derive(Clone, Debug)]
pub struct HiveAddress {
    pub server: ServerAddress,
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
    /// To the server of this principal.
    Kerberos(String),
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
    if place.rsplit('@').take(1).any(|hosts| hosts.contains(',')) || option("serviceDiscoveryMode").is_some() {
        return Err(Error::unsupported("finding HiveServer2 through ZooKeeper")
            .hint("name one server, or a load balancer that keeps a client on one"));
    }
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
        (None | Some("kerberos"), Some(principal)) => {
            HiveAuth::Kerberos(principal.replace("_HOST", &server.host.to_lowercase()))
        }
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
            (address.http_path.as_deref(), &address.auth),
            (Some("gw/hive"), &HiveAuth::Kerberos("hive/edge@A.B".into()))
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
            ["sll=true", "ssl=yes", "transportMode=htp", "serviceDiscoveryMode=zooKeeper", "auth=delegationToken"]
        {
            assert!(parsed(&format!("hive2://edge/;{options}")).is_err(), "{options}");
        }
    }
}
