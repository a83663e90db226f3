//! The parameters of the database readers and writers. The JDBC URL picks the client, whatever the plugin's name.

use super::section::Section;
use super::{Surroundings, text};
use crate::connect::dialect_of;
use crate::error::{At, Error, Result};
use crate::project::{Address, Endpoint, Secret};

const MAX_SHARDS: u32 = 100_000;

pub struct DatabaseReader {
    pub reads: Vec<Read>,
    pub session: Vec<String>,
    /// The number of columns, where the job lists them.
    pub width: Option<usize>,
}

pub struct Read {
    /// Alternatives: the first that answers is used.
    pub endpoints: Vec<Endpoint>,
    pub selection: Selection,
}

pub enum Selection {
    Query(String),
    Table { table: String, columns: String, filter: Option<String>, split_key: Option<String> },
}

pub struct DatabaseWriter {
    pub endpoint: Endpoint,
    pub table: String,
    pub columns: Vec<String>,
    /// The start of each statement, such as `REPLACE`.
    pub verb: &'static str,
    pub updates_duplicates: bool,
    pub session: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub empty_as_null: bool,
}

/// `None` where an entry may stand for several columns.
pub fn listed_width(columns: &[String]) -> Option<usize> {
    (!columns.iter().any(|column| column.contains([',', '*']))).then_some(columns.len())
}

fn endpoint(url: &str, parameters: &Section, surroundings: Surroundings) -> Result<Endpoint> {
    let mut endpoint = Endpoint::parse(url, surroundings.folder).at("jdbcUrl")?;
    dialect_of(&endpoint.address)?;
    endpoint.user = parameters.text("username")?.or(endpoint.user);
    if let Some(password) = parameters.raw_text("password")?.filter(|password| !password.is_empty()) {
        let deferred = text::secret_name(&password).and_then(|name| surroundings.variables.secret(name)).cloned();
        endpoint.password = Some(deferred.unwrap_or(Secret::Text(password)));
    }
    if endpoint.user.is_none() && matches!(endpoint.address, Address::MySql(_)) {
        return Err(parameters.missing("username"));
    }
    Ok(endpoint)
}

/// A table entry may be a comma list, and `t_[00-31]` stands for a range of shards.
fn expand_tables(entries: &[String]) -> Result<Vec<String>> {
    let mut tables = Vec::new();
    for name in entries.iter().flat_map(|entry| entry.split(',')).map(str::trim).filter(|name| !name.is_empty()) {
        let range = || {
            let (before, rest) = name.split_once('[')?;
            let ((first, last), after) =
                rest.split_once(']').and_then(|(range, after)| Some((range.split_once('-')?, after)))?;
            Some((before, first.parse::<u32>().ok()?, last.parse::<u32>().ok()?, first.len().min(last.len()), after))
        };
        match range() {
            Some((_, first, last, ..)) if first.abs_diff(last) >= MAX_SHARDS => {
                return Err(Error::invalid(format!("`{name}` stands for more than {MAX_SHARDS} tables")));
            }
            Some((before, first, last, width, after)) => {
                tables
                    .extend((first.min(last)..=first.max(last)).map(|shard| format!("{before}{shard:0width$}{after}")));
            }
            None => tables.push(name.to_owned()),
        }
    }
    Ok(tables)
}

impl DatabaseReader {
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings) -> Result<Self> {
        parameters.refuse(&["preSql", "checkSlave", "mandatoryEncoding"])?;
        parameters.ignore(&["fetchSize", "splitFactor"]);
        let (mut reads, mut width) = (Vec::new(), None);
        for connection in parameters.sections("connection")? {
            let urls = connection.required_texts("jdbcUrl")?;
            let endpoints =
                urls.iter().map(|url| endpoint(url, parameters, surroundings)).collect::<Result<Vec<_>>>()?;
            let (tables, queries) = (expand_tables(&connection.texts("table")?)?, connection.texts("querySql")?);
            if tables.is_empty() == queries.is_empty() {
                return Err(connection.wrong("table", "or `querySql` must be given, and not both"));
            }
            let mut selections: Vec<Selection> = queries.into_iter().map(Selection::Query).collect();
            for table in tables {
                let columns = parameters.required_texts("column")?;
                width = listed_width(&columns);
                let filter = parameters.text("where")?.map(|filter| filter.trim_end_matches([';', '；']).to_owned());
                selections.push(Selection::Table {
                    table,
                    columns: columns.join(","),
                    filter,
                    split_key: parameters.text("splitPk")?,
                });
            }
            reads.extend(selections.into_iter().map(|selection| Read { endpoints: endpoints.clone(), selection }));
            connection.ignore(&["driver"]);
            connection.warn_of_unused();
        }
        Ok(DatabaseReader { reads, session: parameters.texts("session")?, width })
    }
}

impl DatabaseWriter {
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings) -> Result<Self> {
        parameters.ignore(&["batchSize", "batchByteSize"]);
        let connections = parameters.sections("connection")?;
        let several = || Error::unsupported("writing to several tables in one job");
        let [connection] = &connections[..] else { return Err(several()) };
        let [table] =
            <[String; 1]>::try_from(expand_tables(&connection.required_texts("table")?)?).map_err(|_| several())?;
        let [url] = &connection.required_texts("jdbcUrl")?[..] else {
            return Err(connection.wrong("jdbcUrl", "must be one URL"));
        };
        let endpoint = endpoint(url, parameters, surroundings)?;
        let mode = parameters.text("writeMode")?.unwrap_or_else(|| "insert".into()).to_ascii_lowercase();
        let (verb, updates_duplicates) = match mode.split_whitespace().collect::<Vec<_>>()[..] {
            ["insert"] => ("INSERT", false),
            ["insert", "ignore"] => (dialect_of(&endpoint.address)?.insert_ignoring(), false),
            ["replace"] => ("REPLACE", false),
            _ if mode.starts_with("update") => ("INSERT", true),
            _ => return Err(parameters.wrong("writeMode", "must be insert, insert ignore, replace or update")),
        };
        let statements =
            |key| Ok::<_, Error>(parameters.texts(key)?.iter().map(|sql| sql.replace("@table", &table)).collect());
        Ok(DatabaseWriter {
            columns: parameters.required_texts("column")?,
            verb,
            updates_duplicates,
            session: parameters.texts("session")?,
            before: statements("preSql")?,
            after: statements("postSql")?,
            empty_as_null: parameters.flag("emptyAsNull")?.unwrap_or(true),
            endpoint,
            table,
        })
    }

    /// Whether running it twice leaves what running it once does.
    pub fn is_repeatable(&self) -> bool {
        let clears =
            |sql: &String| ["delete", "truncate"].iter().any(|verb| sql.to_ascii_lowercase().starts_with(verb));
        self.verb != "INSERT" || self.updates_duplicates || self.before.iter().any(clears)
    }
}

#[cfg(test)]
mod tests {
    use super::expand_tables;

    #[test]
    fn shard_ranges_keep_their_padding() {
        assert_eq!(
            expand_tables(&["a, db.t_[08-10]".into(), "u[9-10]x".into()]).unwrap(),
            ["a", "db.t_08", "db.t_09", "db.t_10", "u9x", "u10x"]
        );
    }
}
