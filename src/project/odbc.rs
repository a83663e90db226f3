//! ODBC connections, and the ones that Oracle's and SQL Server's JDBC URLs stand for.

use super::Secret;
use super::connection::malformed;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Oracle,
    SqlServer,
}

#[derive(Clone, Debug)]
pub struct OdbcAddress {
    /// The connection string, without the login.
    pub attributes: Secret,
    /// Whether it leaves out the driver, for us to find the vendor's.
    pub needs_driver: bool,
    pub vendor: Option<Vendor>,
    /// The start of the JDBC URLs that it stands for.
    pub jdbc: Option<String>,
    pub(super) shown: String,
}

fn vendor_of(url: &str) -> Option<Vendor> {
    let names = [("oracle:", Vendor::Oracle), ("sqlserver:", Vendor::SqlServer)];
    names.into_iter().find(|(scheme, _)| url.to_ascii_lowercase().contains(scheme)).map(|(_, vendor)| vendor)
}

impl OdbcAddress {
    pub(super) fn named(attributes: Secret, jdbc: Option<String>) -> Self {
        let shown = match &attributes {
            Secret::Text(text) => {
                let is_place =
                    |pair: &&str| ["dsn", "server", "dbq", "port", "database"].contains(&key_of(pair).as_str());
                format!("odbc:{}", text.split(';').filter(is_place).collect::<Vec<_>>().join(";"))
            }
            _ => jdbc.clone().unwrap_or("an ODBC connection".into()),
        };
        if let Secret::Text(text) = &attributes {
            let passwords = text.split(';').filter(|pair| ["pwd", "password"].contains(&key_of(pair).as_str()));
            passwords.filter_map(|pair| pair.split_once('=')).for_each(|(_, password)| Secret::conceal(password));
        }
        OdbcAddress { attributes, needs_driver: false, vendor: jdbc.as_deref().and_then(vendor_of), jdbc, shown }
    }

    /// `url` is what follows `jdbc:`.
    pub(super) fn of_jdbc(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once(':').ok_or_else(malformed)?;
        let vendor = vendor_of(&format!("{scheme}:"));
        let attributes = match vendor {
            Some(Vendor::Oracle) => oracle(rest.split_once('@').ok_or_else(malformed)?.1),
            Some(Vendor::SqlServer) => sql_server(rest.strip_prefix("//").ok_or_else(malformed)?),
            None if rest.contains('=') => rest.to_owned(),
            None => format!("DSN={rest}"),
        };
        Ok(OdbcAddress { needs_driver: vendor.is_some(), vendor, ..Self::named(Secret::Text(attributes), None) })
    }
}

fn key_of(pair: &str) -> String {
    pair.split('=').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// `host:port:sid` has no short form in Oracle's own client; the others are the same there.
fn oracle(place: &str) -> String {
    match place.split(':').collect::<Vec<_>>()[..] {
        [host, port, sid] if !place.contains(['/', '(']) => {
            format!("DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST={host})(PORT={port}))(CONNECT_DATA=(SID={sid})))")
        }
        _ => format!("DBQ={}", place.trim_start_matches('/')),
    }
}

fn sql_server(place: &str) -> String {
    let mut parts = place.split(';');
    let server = parts.next().unwrap_or_default().replace(':', ",");
    let options: Vec<(String, &str)> =
        parts.filter_map(|pair| Some((key_of(pair), pair.split_once('=')?.1.trim()))).collect();
    let option = |key: &str| options.iter().rev().find(|(name, _)| name == key).map(|(_, value)| *value);
    // DataX's driver encrypts only when asked to, where ODBC Driver 18 does by default.
    let flag = |key| if option(key).is_some_and(|value| !value.eq_ignore_ascii_case("false")) { "yes" } else { "no" };
    let instance = option("instancename").map(|name| format!("\\{name}")).unwrap_or_default();
    let database =
        option("databasename").or(option("database")).map(|name| format!(";Database={name}")).unwrap_or_default();
    format!(
        "Server={server}{instance}{database};Encrypt={};TrustServerCertificate={}",
        flag("encrypt"),
        flag("trustservercertificate")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jdbc_urls_become_connection_strings() {
        let cases = [
            ("oracle:thin:@//db:1521/shop", "DBQ=db:1521/shop"),
            (
                "oracle:thin:@db:1521:orcl",
                "DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=db)(PORT=1521))(CONNECT_DATA=(SID=orcl)))",
            ),
            (
                "sqlserver://db:1433;DatabaseName=shop;encrypt=true",
                "Server=db,1433;Database=shop;Encrypt=yes;TrustServerCertificate=no",
            ),
            ("odbc:shop", "DSN=shop"),
        ];
        for (url, expected) in cases {
            assert_eq!(OdbcAddress::of_jdbc(url).unwrap().attributes.reveal().unwrap(), expected);
        }
        assert_eq!(OdbcAddress::of_jdbc("odbc:DSN=a;PWD=hush-hush").unwrap().shown, "odbc:DSN=a");
    }
}
