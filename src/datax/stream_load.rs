//! The parameters of doriswriter, with those of its earlier plugin, and of starrockswriter.

use url::Url;

use super::section::Section;
use super::{ErrorLimit, Settings, Surroundings, database, text_keys};
use crate::error::{Error, Result};
use crate::lake::text::TextDialect;
use crate::project::{Endpoint, Secret};

pub struct StreamLoadWriter {
    pub hosts: Vec<Url>,
    pub database: String,
    pub table: String,
    pub user: String,
    pub password: Option<Secret>,
    /// For preSql, postSql and the columns of `*`.
    pub endpoint: Option<Endpoint>,
    pub columns: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub headers: Vec<(String, String)>,
    /// `None` for JSON.
    pub csv: Option<TextDialect>,
    pub label_prefix: String,
    pub batch_rows: usize,
    pub batch_bytes: usize,
}

/// A separator may be written as `\x01` or `\x0102`, and goes in its header in that form.
fn separator(written: &str) -> Option<String> {
    match written.get(..2).filter(|start| start.eq_ignore_ascii_case("\\x")) {
        Some(_) => String::from_utf8(hex::decode(&written[2..]).ok()?).ok(),
        None => Some(written.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")),
    }
    .filter(|text| !text.is_empty())
}

impl StreamLoadWriter {
    pub(super) fn plan(
        parameters: &Section,
        is_doris: bool,
        surroundings: Surroundings,
        settings: &mut Settings,
    ) -> Result<Self> {
        parameters.ignore(&["flushInterval", "flushQueueLength", "maxRetries", "connectTimeout"]);
        let connection = if parameters.get("connection").is_null() {
            None
        } else {
            parameters.sections("connection")?.into_iter().next()
        };
        let either = |inner, outer| {
            Ok::<_, Error>(
                connection
                    .as_ref()
                    .map_or(Ok(Vec::new()), |connection| connection.texts(inner))?
                    .into_iter()
                    .chain(parameters.text(outer)?)
                    .next(),
            )
        };
        let (database, table) = (either("selectedDatabase", "database")?, either("table", "table")?);
        let (database, table) = (
            database.ok_or_else(|| parameters.missing("database"))?,
            table.ok_or_else(|| parameters.missing("table"))?,
        );
        let host = |text: &String| {
            Url::parse(&if text.contains("://") { text.clone() } else { format!("http://{text}") })
                .map_err(|_| parameters.wrong("loadUrl", "must list host:port"))
        };
        let hosts =
            [parameters.texts("loadUrl")?, parameters.texts("feLoadUrl")?, parameters.texts("beLoadUrl")?].concat();
        let mut headers = parameters.section("loadProps")?.members()?;
        headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        if let Some(end) = parameters.raw_text("lineDelimiter")? {
            headers.push(("line_delimiter".into(), end));
        }
        let csv = format(parameters, &mut headers, is_doris)?;
        // The server's default turns a value that it cannot read into NULL.
        let defaults = [("strict_mode", "true"), ("two_phase_commit", "false")];
        for (name, value) in defaults.into_iter().take(1 + usize::from(is_doris)) {
            if !headers.iter().any(|(given, _)| given == name) {
                headers.push((name.into(), value.into()));
            }
        }
        let ratio =
            headers.iter().find(|(name, _)| name == "max_filter_ratio").and_then(|(_, ratio)| ratio.parse().ok());
        settings.error_limit = settings.error_limit.or(ratio.map(ErrorLimit::Fraction));
        if headers.iter().any(|(name, value)| name == "two_phase_commit" && value != "false") {
            return Err(Error::invalid("with two_phase_commit, nothing would ever be committed"));
        }
        let sizes = [
            parameters.number("batchSize")?,
            parameters.number("maxBatchSize")?,
            parameters.number("maxBatchByteSize")?,
        ];
        let qualified = format!("`{database}`.`{table}`");
        let writer = StreamLoadWriter {
            hosts: hosts.iter().map(host).collect::<Result<_>>()?,
            user: parameters.required_text("username")?,
            password: database::password(parameters, surroundings)?,
            endpoint: either("jdbcUrl", "jdbcUrl")?
                .map(|url| database::endpoint(&url, parameters, surroundings, settings))
                .transpose()?,
            columns: parameters.required_texts("column")?.iter().map(|name| name.replace('`', "")).collect(),
            before: database::statements(parameters, "preSql", &qualified)?,
            after: database::statements(parameters, "postSql", &qualified)?,
            label_prefix: parameters
                .text("labelPrefix")?
                .unwrap_or(if is_doris { "datax_doris_writer_" } else { "" }.into()),
            batch_rows: parameters.number("maxBatchRows")?.unwrap_or(500_000),
            batch_bytes: sizes.into_iter().flatten().next().unwrap_or(if is_doris { 90 << 20 } else { 5 << 20 }),
            database,
            table,
            headers,
            csv,
        };
        match writer.before.len() + writer.after.len() > 0 || writer.columns == ["*"] {
            _ if writer.hosts.is_empty() => Err(parameters.missing("loadUrl")),
            true if writer.endpoint.is_none() => Err(parameters.missing("jdbcUrl")),
            _ => Ok(writer),
        }
    }
}

fn format(parameters: &Section, headers: &mut Vec<(String, String)>, is_doris: bool) -> Result<Option<TextDialect>> {
    let format = headers.iter().find(|(name, _)| name == "format").map(|(_, format)| format.to_ascii_lowercase());
    if format.as_deref() == Some("json") {
        headers.retain(|(name, _)| {
            !["strip_outer_array", "read_json_by_line", "line_delimiter", "row_delimiter"].contains(&name.as_str())
        });
        headers.push(("strip_outer_array".into(), "true".into()));
        return Ok(None);
    } else if let Some(other) = format.filter(|format| format != "csv") {
        return Err(Error::unsupported(format!("the Stream Load format `{other}`")));
    }
    let mut dialect = TextDialect {
        on_delimiter: text_keys::on_delimiter(parameters)?,
        ..TextDialect::plain("\t", Some("\\N".into()))
    };
    for (name, value) in headers {
        let mark = match name.as_str() {
            "column_separator" => &mut dialect.delimiter,
            "line_delimiter" | "row_delimiter" => {
                *name = if is_doris { "line_delimiter" } else { "row_delimiter" }.into();
                &mut dialect.line_end
            }
            _ => continue,
        };
        *mark = separator(value).ok_or_else(|| parameters.wrong("loadProps", format!("has a wrong {name}")))?;
        if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            *value = format!("\\x{}", hex::encode(&mark));
        }
    }
    if dialect.on_delimiter == crate::lake::text::OnDelimiter::Escape {
        return Err(parameters.wrong("onDelimiter", "cannot be escape here").hint("set loadProps.format to json"));
    }
    Ok(Some(dialect))
}
