//! How a run ended, as the result line, as text and as a report.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::log::{harmless, json_line};
use crate::alert::Delivery;
use crate::error::{Error, Result};
use crate::model::RunId;
use crate::os::files;
use crate::project::{BusinessDate, redact};

const MAX_LINE_BYTES: usize = (16 << 10) - 1;

pub struct Outcome {
    pub task: String,
    pub run: RunId,
    pub run_key: Option<String>,
    pub try_number: Option<u32>,
    pub date: Option<BusinessDate>,
    pub duration_ms: u64,
    pub exit_code: i32,
    pub error: Option<Error>,
    pub summary: Value,
    pub alerts: Vec<Delivery>,
}

#[derive(Serialize)]
struct Line<'a> {
    schema: u32,
    task: &'a str,
    status: &'a str,
    exit_code: i32,
    date: Option<BusinessDate>,
    duration_ms: u64,
    run_id: &'a RunId,
    #[serde(skip_serializing_if = "Value::is_null")]
    run_key: Value,
    #[serde(rename = "try", skip_serializing_if = "Option::is_none")]
    try_number: Option<u32>,
    summary: Value,
    error: Value,
    #[serde(skip_serializing_if = "is_empty_list")]
    warnings: Value,
    #[serde(skip_serializing_if = "is_empty_list")]
    alerts: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    details: Value,
}

fn is_empty_list(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
}

/// Strikes out secrets, and keeps each text to `room` bytes and each list to a few items for that room.
fn fitted(value: Value, room: usize) -> Value {
    match value {
        Value::String(text) => crate::alert::cut(&redact(&text), room).into(),
        Value::Array(items) => items.into_iter().take(room / 16).map(|item| fitted(item, room)).collect(),
        Value::Object(members) => members.into_iter().map(|(key, member)| (key, fitted(member, room))).collect(),
        other => other,
    }
}

impl Outcome {
    pub fn status(&self) -> &'static str {
        match &self.error {
            Some(error) => error.kind.status(),
            None if super::log::warnings().is_empty() => "ok",
            None => "warn",
        }
    }

    fn document(&self, room: usize, details: Value) -> Line<'_> {
        Line {
            schema: 1,
            task: &self.task,
            status: self.status(),
            exit_code: self.exit_code,
            date: self.date,
            duration_ms: self.duration_ms,
            run_id: &self.run,
            run_key: fitted(self.run_key.clone().into(), room),
            try_number: self.try_number,
            summary: fitted(self.summary.clone(), room),
            error: fitted(serde_json::json!(self.error), room),
            warnings: fitted(super::log::warnings().into(), room),
            alerts: fitted(serde_json::json!(self.alerts), room),
            truncated: room < usize::MAX,
            details: fitted(details, room),
        }
    }

    pub fn line(&self) -> String {
        let rooms = std::iter::successors(Some(MAX_LINE_BYTES), |room| Some(room * 3 / 4));
        let line = |room| json_line(&serde_json::json!(self.document(room, Value::Null)));
        [usize::MAX].into_iter().chain(rooms).map(line).find(|line| line.len() <= MAX_LINE_BYTES).unwrap_or_default()
    }

    pub fn text(&self, report: &str) -> String {
        let problem = self.error.iter().flat_map(|error| {
            [Some(format!("error: {error}\n")), error.hint.as_ref().map(|hint| format!("hint: {hint}\n"))]
        });
        let seconds = self.duration_ms as f64 / 1000.0;
        let problem: String = problem.flatten().collect();
        harmless(&format!(
            "{report}{problem}{}: {} (exit {}) in {seconds:.2} s",
            self.task,
            self.status(),
            self.exit_code
        ))
    }

    pub fn report(&self, details: Value) -> String {
        serde_json::to_string_pretty(&self.document(usize::MAX, details)).unwrap_or_default()
    }

    pub fn write_report(&self, path: &Path, page: &str, details: Value) -> Result<()> {
        let document = self.document(usize::MAX, details);
        let text = if files::has_extension(path, &["html", "htm"]) {
            // The template's name turns escaping on.
            let context = minijinja::value::Serde(&document);
            minijinja::Environment::new().render_named_str("report.html", page, context).map_err(Error::bug)?
        } else {
            serde_json::to_string_pretty(&document)?
        };
        files::replace(path, text.as_bytes())
    }
}
