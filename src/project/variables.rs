//! The values of `${name}` in jobs, scripts and rules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Span;
use regex::Regex;
use serde::Deserialize;

use super::secret::{Secret, SecretSource};
use super::yaml::{Scalar, Short};
use super::{BusinessDate, Project, date};
use crate::error::{Error, Result};
use crate::value::{DatePattern, calendar};

pub const FROM_DATE: [&str; 4] = ["dt", "hour", "window_start", "window_end"];

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct VariableEntry(Short<LongVariable>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LongVariable {
    env: Option<String>,
    file: Option<PathBuf>,
    offset: Option<Scalar>,
    format: Option<DatePattern>,
}

pub(super) enum Variable {
    Text(String),
    Secret(Secret),
    FromDate { offset: Span, format: Option<DatePattern> },
}

impl VariableEntry {
    pub(super) fn resolve(self, folder: &Path) -> Result<Variable> {
        match self.0 {
            Short::Scalar(text) => Ok(Variable::Text(text)),
            Short::Long(LongVariable { env, file, offset: None, format: None }) => {
                Secret::resolve(Short::Long(SecretSource { env, file }), folder).map(Variable::Secret)
            }
            Short::Long(LongVariable { env: None, file: None, offset, format }) => {
                let offset = offset.map_or(Ok(Span::new()), |offset| date::parse_offset(&offset.0))?;
                Ok(Variable::FromDate { offset, format })
            }
            Short::Long(_) => Err(Error::invalid("a variable is either a secret or a date, not both")),
        }
    }
}

#[derive(Clone)]
enum Value {
    Text(String),
    Secret(Secret),
    NeedsDate,
}

#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, Value>);

impl Project {
    pub fn variables(&self, date: Option<BusinessDate>) -> Variables {
        let from_date =
            |text: &dyn Fn(BusinessDate) -> String| date.map_or(Value::NeedsDate, |date| Value::Text(text(date)));
        let values = [
            from_date(&|date| self.partition_value(date)),
            from_date(&|date| format!("{:02}", date.start().hour())),
            from_date(&|date| calendar::timestamp_text(date.start())),
            from_date(&|date| calendar::timestamp_text(date.end())),
        ];
        let mut variables = Variables(FROM_DATE.into_iter().map(String::from).zip(values).collect());
        variables.set("project_dir", self.folder.display().to_string());
        if let Some(folder) = self.warehouse_folder() {
            variables.set("warehouse_dir", folder);
        }
        for (name, variable) in &self.variables {
            let value = match variable {
                Variable::Text(text) => Value::Text(text.clone()),
                Variable::Secret(secret) => Value::Secret(secret.clone()),
                Variable::FromDate { offset, format } => from_date(&|date| {
                    format
                        .as_ref()
                        .unwrap_or(&self.partition.format)
                        .0
                        .format(date.start().saturating_add(*offset))
                        .to_string()
                }),
            };
            variables.0.insert(name.clone(), value);
        }
        variables
    }

    /// `${dt}`: the date in the project's partition format.
    pub fn partition_value(&self, date: BusinessDate) -> String {
        self.partition.format.0.format(date.start()).to_string()
    }
}

impl Variables {
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), Value::Text(value.into()));
    }

    /// These variables, overridden by `pairs`, of which the last wins.
    pub fn with<'a>(&self, pairs: impl IntoIterator<Item = &'a (String, String)>) -> Variables {
        let mut variables = self.clone();
        pairs.into_iter().for_each(|(name, value)| variables.set(name, value));
        variables
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn secret(&self, name: &str) -> Option<&Secret> {
        match self.0.get(name)? {
            Value::Secret(secret) => Some(secret),
            _ => None,
        }
    }

    /// An empty value is an error too: `dt='${dt}'` would select nothing, and succeed.
    pub fn value(&self, name: &str) -> Result<String> {
        let unresolved = |why: &str| Error::invalid(format!("`${{{name}}}` {why}"));
        let text = match self.0.get(name) {
            Some(Value::Text(text)) => text.clone(),
            Some(Value::Secret(secret)) => secret.reveal()?,
            Some(Value::NeedsDate) => {
                return Err(unresolved("needs a business date")
                    .hint(format!("pass --date or, to `ingest-layer datax`, -p -D{name}=VALUE")));
            }
            None if let Some(variable) = name.strip_prefix("env:") => {
                let value = std::env::var(variable).map_err(|_| unresolved("is not set in the environment"))?;
                // A server's log repeats the statement.
                if ["PASS", "PWD", "SECRET", "TOKEN", "KEY"].iter().any(|word| variable.to_uppercase().contains(word)) {
                    Secret::conceal(&value);
                }
                value
            }
            // A JVM's property, which only the server knows.
            None if name.starts_with("system:") => format!("${{{name}}}"),
            None => {
                let names: Vec<&String> = self.0.keys().collect();
                let nearest =
                    crate::error::nearest(name, &names).map(|near| format!("did you mean `{near}`? Otherwise "));
                let hint = format!(
                    "{}set it under `variables:` or pass it with --param or, to `ingest-layer datax`, with -p",
                    nearest.unwrap_or_default()
                );
                return Err(unresolved("is not defined").hint(hint));
            }
        };
        if text.trim().is_empty() { Err(unresolved("is empty")) } else { Ok(text) }
    }

    /// Fills in every `${name}`, also as Hive's `${hivevar:name}` and `${hiveconf:name}`.
    /// On failure, gives the byte offset of the reference at fault.
    pub fn substitute(&self, text: &str) -> Result<String, (usize, Error)> {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{(?:hivevar:|hiveconf:)?([^}\n]*)\}").expect("a valid pattern"));
        if !text.contains("${") {
            return Ok(text.to_owned());
        }
        let mut filled = String::with_capacity(text.len());
        let mut done = 0;
        for found in REFERENCE.captures_iter(text) {
            let whole = found.get_match();
            filled += &text[done..whole.start()];
            filled += &self.value(&found[1]).map_err(|error| (whole.start(), error))?;
            done = whole.end();
        }
        Ok(filled + &text[done..])
    }

    pub fn fill(&self, text: &str) -> Result<String> {
        self.substitute(text).map_err(|(_, error)| error)
    }

    /// Reads `NAME=VALUE` from a command line.
    pub fn parse_pair(text: &str) -> Result<(String, String)> {
        match text.split_once('=') {
            Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
            _ => Err(Error::invalid("expected NAME=VALUE")),
        }
    }
}
