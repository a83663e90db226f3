//! The parameters of the database readers and writers.

use super::section::Section;
use super::{Settings, Surroundings, text, text_keys};
use crate::connect::dialects::hive;
use crate::connect::{Conflict, dialect_of};
use crate::error::{At, Error, Result};
use crate::hiveql::{Effect, Outliner};
use crate::project::{Address, Endpoint, Secret};

const MAX_SHARDS: u32 = 100_000;

#[derive(Clone)]
pub struct DatabaseReader {
    pub reads: Vec<Read>,
    pub session: Vec<String>,
    /// The number of columns, where the job lists them.
    pub width: Option<usize>,
    /// Queries that must each give a single 0 before anything is read.
    pub readiness: Vec<String>,
    pub skips_stale_replicas: bool,
    /// The encoding that text is really in, whatever its column says.
    pub encoding: Option<&'static encoding_rs::Encoding>,
}

#[derive(Clone)]
pub struct Read {
    /// Alternatives: the first that answers is used.
    pub endpoints: Vec<Endpoint>,
    pub selection: Selection,
}

#[derive(Clone)]
pub enum Selection {
    Query(String),
    Table { table: String, columns: String, filter: Option<String>, split_key: Option<String> },
}

pub struct DatabaseWriter {
    pub endpoint: Endpoint,
    pub table: String,
    pub columns: Vec<String>,
    pub conflict: Conflict,
    pub session: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub empty_as_null: bool,
}

/// `None` where an entry may stand for several columns.
pub fn listed_width(columns: &[String]) -> Option<usize> {
    (!columns.iter().any(|column| column.contains([',', '*']))).then_some(columns.len())
}

pub(super) fn password(parameters: &Section, surroundings: Surroundings) -> Result<Option<Secret>> {
    let secret = |text: String| {
        text::secret_name(&text)
            .and_then(|name| surroundings.variables.secret(name))
            .cloned()
            .unwrap_or(Secret::Text(text))
    };
    Ok(parameters.raw_text("password")?.filter(|password| !password.is_empty()).map(secret))
}

pub(super) fn endpoint(
    url: &str,
    parameters: &Section,
    surroundings: Surroundings,
    settings: &Settings,
) -> Result<Endpoint> {
    let mut endpoint = surroundings.project.jdbc_endpoint(url).at("jdbcUrl")?;
    dialect_of(&endpoint.address)?;
    endpoint.user = parameters.text("username")?.or(endpoint.user);
    endpoint.password = password(parameters, surroundings)?.or(endpoint.password);
    endpoint.zone = settings.zone.iana_name().map(str::to_owned);
    if endpoint.user.is_none() && matches!(endpoint.address, Address::MySql(_) | Address::Postgres(_)) {
        return Err(parameters.missing("username"));
    }
    Ok(endpoint)
}

pub(super) fn statements(parameters: &Section, key: &'static str, table: &str) -> Result<Vec<String>> {
    Ok(parameters.texts(key)?.iter().map(|sql| sql.replace("@table", table)).collect())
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
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings, settings: &Settings) -> Result<Self> {
        parameters.ignore(&["fetchSize", "splitFactor", "samplePercentage"]);
        let (mut reads, mut width) = (Vec::new(), None);
        for connection in parameters.sections("connection")? {
            let urls = connection.required_texts("jdbcUrl")?;
            let endpoints =
                urls.iter().map(|url| endpoint(url, parameters, surroundings, settings)).collect::<Result<Vec<_>>>()?;
            let (tables, queries) = (expand_tables(&connection.texts("table")?)?, connection.texts("querySql")?);
            if tables.is_empty() == queries.is_empty() {
                return Err(connection.wrong("table", "or `querySql` must be given, and not both"));
            }
            let mut selections: Vec<Selection> = queries.into_iter().map(Selection::Query).collect();
            for table in tables {
                let columns = parameters.required_texts("column")?;
                width = listed_width(&columns);
                let filter = parameters
                    .text("where")?
                    .map(|filter| filter.trim_end_matches([';', '；']).to_owned())
                    .filter(|filter| !filter.is_empty());
                selections.push(Selection::Table {
                    table,
                    columns: format!(
                        "{}{}",
                        parameters.text("hint")?.map(|hint| format!("/*+ {hint} */ ")).unwrap_or_default(),
                        columns.join(",")
                    ),
                    filter,
                    split_key: parameters.text("splitPk")?,
                });
            }
            reads.extend(selections.into_iter().map(|selection| Read { endpoints: endpoints.clone(), selection }));
            connection.ignore(&["driver"]);
            connection.warn_of_unused();
        }
        let reader = DatabaseReader {
            session: parameters.texts("session")?,
            readiness: parameters.texts("preSql")?,
            skips_stale_replicas: parameters.flag("checkSlave")?.unwrap_or(false),
            encoding: text_keys::encoding(parameters, "mandatoryEncoding")?,
            reads,
            width,
        };
        let is_mysql = |endpoint: &Endpoint| matches!(endpoint.address, Address::MySql(_));
        if (reader.skips_stale_replicas || reader.encoding.is_some()) && !reader.endpoints().all(is_mysql) {
            return Err(Error::unsupported("checkSlave or mandatoryEncoding on a server other than MySQL"));
        }
        Ok(reader)
    }

    /// The hivereader that forks of DataX have. It would stage its result in a table; here the rows come straight back.
    pub(super) fn of_hive(parameters: &Section, surroundings: Surroundings, settings: &Settings) -> Result<Self> {
        let queries = parameters.texts("hiveSql")?;
        if queries.is_empty() {
            return Self::plan(parameters, surroundings, settings)
                .map_err(|error| error.hint("or give the reader hiveSql"));
        }
        parameters.ignore(&[
            "defaultFS",
            "hadoopConfig",
            "tempDatabase",
            "tempDatabasePath",
            "tmpDatabase",
            "tmpDatabasePath",
            "fieldDelimiter",
            "nullFormat",
            "haveKerberos",
            "kerberosKeytabFilePath",
            "kerberosPrincipal",
            "username",
            "password",
        ]);
        let endpoint = match parameters.text("jdbcUrl")?.or(parameters.text("hiveJdbcUrl")?) {
            Some(url) => endpoint(&url, parameters, surroundings, settings)?,
            None => surroundings.project.hive_server()?,
        };
        let statements = |script: &str| {
            let found =
                crate::hiveql::split(script, &hive::LEXICON).map_err(|(why, _)| parameters.wrong("hiveSql", why))?;
            Ok(found.into_iter().map(|statement| statement.text))
        };
        let (mut session, mut reads) = (Vec::new(), Vec::new());
        for script in parameters.texts("hiveSetSql")? {
            session.extend(statements(&script)?);
        }
        for script in queries {
            let mut statements = Result::<_>::map(statements(&script), Vec::from_iter)?;
            let query = statements.pop().ok_or_else(|| parameters.wrong("hiveSql", "holds no query"))?;
            // They are run on each connection, so a write would be made several times.
            let mut outliner = Outliner::new(hive::LEXICON, "", Vec::new());
            if statements.iter().any(|sql| outliner.outline(sql).effect != Effect::Session) {
                return Err(Error::unsupported("a statement in hiveSql that is neither a setting nor its last query"));
            }
            session.extend(statements);
            reads.push(Read { endpoints: vec![endpoint.clone()], selection: Selection::Query(query) });
        }
        Ok(DatabaseReader {
            reads,
            session,
            width: None,
            readiness: Vec::new(),
            skips_stale_replicas: false,
            encoding: None,
        })
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.reads.iter().flat_map(|read| &read.endpoints)
    }

    /// Between two PostgreSQL servers a time keeps its offset, which tells apart the two runs of an hour that the clocks repeat.
    pub(super) fn write_to(&mut self, writer: &DatabaseWriter) {
        let keeps_offsets = matches!(writer.endpoint.address, Address::Postgres(_));
        self.reads
            .iter_mut()
            .flat_map(|read| &mut read.endpoints)
            .for_each(|endpoint| endpoint.keeps_offsets = keeps_offsets);
    }

    /// Whether the source's tables, rather than the job, decide the columns' order.
    pub fn takes_all_columns(&self) -> bool {
        static STAR: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(r"(?i)(^|select\s|[,./])\s*\*\s*($|,|from\b)").expect("a valid pattern")
        });
        self.reads.iter().any(|read| match &read.selection {
            Selection::Query(sql) | Selection::Table { columns: sql, .. } => STAR.is_match(sql),
        })
    }
}

fn conflict(parameters: &Section) -> Result<Conflict> {
    let mode = parameters.text("writeMode")?.unwrap_or_else(|| "insert".into());
    let key = mode.split_once('(').map_or("", |(_, key)| key.trim_end_matches(')'));
    match mode.to_ascii_lowercase().split([' ', '(']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        ["insert"] | ["insert", "into"] => Ok(Conflict::Fail),
        ["insert", "ignore", ..] => Ok(Conflict::Ignore),
        ["replace", ..] => Ok(Conflict::Replace),
        ["update" | "upsert", ..] => Ok(Conflict::Update(
            key.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect(),
        )),
        _ => Err(parameters.wrong("writeMode", "must be insert, insert ignore, replace or update")),
    }
}

impl DatabaseWriter {
    /// One for each table.
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings, settings: &Settings) -> Result<Vec<Self>> {
        parameters.ignore(&["batchSize", "batchByteSize"]);
        let (columns, conflict, mut writers) =
            (parameters.required_texts("column")?, conflict(parameters)?, Vec::new());
        if let Some((_, twice)) = columns
            .iter()
            .enumerate()
            .find(|(at, name)| columns[..*at].iter().any(|other| other.eq_ignore_ascii_case(name)))
        {
            return Err(parameters.wrong("column", format!("lists `{twice}` twice")));
        }
        for connection in parameters.sections("connection")? {
            let [url] = &connection.required_texts("jdbcUrl")?[..] else {
                return Err(connection.wrong("jdbcUrl", "must be one URL"));
            };
            let endpoint = endpoint(url, parameters, surroundings, settings)?;
            let target =
                crate::connect::Target { table: String::new(), columns: Vec::new(), conflict: conflict.clone() };
            dialect_of(&endpoint.address)?.insert_parts(&target)?;
            for table in expand_tables(&connection.required_texts("table")?)? {
                writers.push(DatabaseWriter {
                    endpoint: endpoint.clone(),
                    columns: columns.clone(),
                    conflict: conflict.clone(),
                    session: parameters.texts("session")?,
                    before: statements(parameters, "preSql", &table)?,
                    after: statements(parameters, "postSql", &table)?,
                    empty_as_null: parameters.flag("emptyAsNull")?.unwrap_or(true),
                    table,
                });
            }
            connection.warn_of_unused();
        }
        if writers.is_empty() { Err(parameters.missing("table")) } else { Ok(writers) }
    }
}

impl super::Writer {
    /// Whether running it twice leaves what running it once does.
    pub fn is_repeatable(&self) -> bool {
        // Only where a statement starts, since `is_deleted` or the function TRUNCATE() clears nothing.
        let clears = |sql: &String| {
            sql.split(';')
                .any(|statement| ["DELETE", "TRUNCATE"].contains(&crate::connect::first_word(statement).as_str()))
        };
        match self {
            super::Writer::Database(writer) => writer.conflict != Conflict::Fail || writer.before.iter().any(clears),
            super::Writer::StreamLoad(writer) => writer.before.iter().any(clears),
            super::Writer::Files(writer) => writer.mode == super::WriteMode::Truncate,
            super::Writer::Stream(_) => true,
        }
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
