//! The forms in which an alert can be given.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::Value;

use super::stand_in::{self, Account};
use crate::alert::Alert;
use crate::error::{Error, Result};
use crate::model::Level;
use crate::os::{digest, files};
use crate::project::{BusinessDate, Project};
use crate::runs;
use crate::sensitive::mask_personal;
use crate::task::Context;
use crate::value::json_text;

#[derive(Args)]
pub struct Input {
    /// P0 calls everyone, P1 calls those on call and the owner, and P2 and P3 call nobody
    #[arg(long, required_unless_present_any = ["result", "title", "resolved"])]
    level: Option<Level>,

    /// What the alert is about
    #[arg(long, required_unless_present_any = ["result", "title"], value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    task: Option<String>,

    /// The text, or - for standard input [default: standard input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    message: Option<String>,

    /// The kind of event, shown in the title [default: notice]
    #[arg(long = "type", value_name = "TEXT")]
    kind: Option<String>,

    /// The business date that it concerns
    #[arg(long, value_name = "D")]
    pub date: Option<BusinessDate>,

    /// The db.table that it concerns, which decides its owner
    #[arg(long, value_name = "NAME")]
    table: Option<String>,

    /// A link to the log
    #[arg(long, value_name = "URL")]
    link: Option<url::Url>,

    /// End this task's alerts for the date, with a recovery notice
    #[arg(long, conflicts_with = "message")]
    resolved: bool,

    /// Another task's result line: the JSON itself, a file that ends in it, or - for standard input
    #[arg(long, value_name = "JSON|FILE", conflicts_with_all = ["message", "title"])]
    result: Option<String>,

    /// For a scheduler's callback: send nothing if this try of the task has alerted by itself
    #[arg(long, conflicts_with = "resolved")]
    unless_told: bool,

    /// The title of DolphinScheduler's script alert
    #[arg(short, allow_hyphen_values = true, requires = "content")]
    title: Option<String>,

    /// Its content
    #[arg(short, allow_hyphen_values = true, requires = "title")]
    content: Option<String>,
}

pub enum Given {
    Alert(Box<Alert>),
    /// The work of this subject has succeeded.
    Success(String),
    Told,
}

/// DolphinScheduler passes the alert instance's "user params" as one word after -p. They are more of our flags.
pub fn respell(arguments: &mut Vec<OsString>) {
    if let [_, t, _, c, _, p, words] = &arguments[..]
        && [t, c, p] == ["-t", "-c", "-p"]
    {
        let words = shlex::split(&words.to_string_lossy()).unwrap_or_default();
        // An instance without any passes `null`.
        arguments.splice(5.., words.into_iter().filter(|word| word != "null").map(OsString::from));
    }
}

fn standard_input() -> Result<String> {
    let is_piped = !std::io::IsTerminal::is_terminal(&std::io::stdin());
    let text =
        is_piped.then(|| files::read_text("/dev/stdin".as_ref())).transpose()?.filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| Error::invalid("there is no message").hint("pass --message, or pipe one in"))
}

impl Input {
    pub fn read(&self, context: &Context) -> Result<Given> {
        let Context { project, state, run_key, try_number, .. } = context;
        // If the state database is down, a second alert is better than none.
        let of_try = match self.unless_told.then(|| stand_in::of_this_try(context).ok()).flatten() {
            Some(Account::Told) => return Ok(Given::Told),
            Some(Account::Untold(run)) => run.map(|run| *run),
            None => None,
        };
        let (fields, message) = match (&self.result, &self.content, self.message.as_deref()) {
            (Some(result), ..) => Self::of_result(result, project)?,
            (_, Some(content), _) => Self::of_dolphinscheduler(self.title.as_deref().unwrap_or_default(), content),
            _ if self.resolved => (Value::Null, String::new()),
            (.., None | Some("-")) => (Value::Null, standard_input()?),
            (.., Some(message)) => (Value::Null, message.to_owned()),
        };
        let field = |name: &str| fields[name].as_str().map(str::to_owned);
        let (task, date) = (
            self.task.clone().or(field("task")).unwrap_or_default(),
            self.date.map(|date| date.to_string()).or(field("date")),
        );
        // A result line does not say which command gave it, and the record of its run does.
        let run = field("run").filter(|_| self.task.is_none());
        let recorded = run.as_ref().and_then(|id| runs::find(state, id).ok()?).or(of_try);
        let by_name = || digest([task.as_str(), date.as_deref().unwrap_or_default()].into_iter().chain(run.as_deref()));
        let subject = recorded.as_ref().map_or_else(by_name, |run| run.subject.clone());
        if self.resolved || fields["has_succeeded"] == true {
            return Ok(Given::Success(subject));
        }
        let kind = self.kind.clone().or(field("kind")).unwrap_or("notice".into());
        let others = fields["other_tables"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let alert = Alert::new(self.level.unwrap_or(Level::P1), &task, &kind, &message, project)
            .with("date", date)
            .with("hint", field("hint"))
            .with("run", run_key.as_ref())
            .with("try", *try_number)
            .with("exit_code", fields["exit_code"].as_i64().filter(|&code| code != 0))
            .about(self.table.as_deref().or(fields["table"].as_str()).into_iter().chain(others), project)
            .linking(self.link.as_ref());
        let alert = recorded.iter().fold(alert, |alert, run| alert.rerun_by(&run.command, project));
        Ok(Given::Alert(Box::new(alert.of_subject(subject))))
    }

    fn of_result(given: &str, project: &Project) -> Result<(Value, String)> {
        let text = match given {
            "-" => standard_input().unwrap_or_default(),
            json if json.trim_start().starts_with('{') => json.to_owned(),
            file => files::read_text(&project.locate(&PathBuf::from(file)))?,
        };
        let last = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        let result = serde_json::from_str::<Value>(&text)
            .or_else(|_| serde_json::from_str(last))
            .ok()
            .filter(|result| result["exit_code"].is_i64());
        let result = result.ok_or_else(|| {
            Error::invalid("that is not a task's result line").hint("it is the last line that the task printed")
        })?;
        let (error, code) = (&result["error"], &result["exit_code"]);
        let fields = serde_json::json!({
            "task": result["task"], "date": result["date"], "kind": result["status"], "exit_code": code, "has_succeeded": code == 0,
            "hint": error["hint"], "table": error["table"], "other_tables": error["other_tables"], "run": result["run_id"],
        });
        Ok((fields, error["message"].as_str().map_or_else(|| lines_of(&result["summary"]), str::to_owned)))
    }

    /// The content is usually a JSON array of objects, whose keys differ between versions.
    fn of_dolphinscheduler(title: &str, content: &str) -> (Value, String) {
        let parsed: Value = serde_json::from_str(content).unwrap_or_default();
        let items = parsed.as_array().map_or(std::slice::from_ref(&parsed), Vec::as_slice);
        let first = |keys: &[&str]| keys.iter().find_map(|key| items.first()?[key].as_str());
        let state = first(&["taskState", "processState", "workflowExecutionStatus", "workflowState"]);
        let fields = serde_json::json!({
            "task": first(&["processName", "workflowInstanceName", "workflowName"]).unwrap_or("DolphinScheduler"),
            "kind": title,
            "has_succeeded": state == Some("SUCCESS"),
        });
        let text = if items.iter().all(Value::is_object) {
            items.iter().map(lines_of).collect::<Vec<_>>().join("\n")
        } else {
            content.to_owned()
        };
        (fields, mask_personal(&text))
    }
}

fn lines_of(object: &Value) -> String {
    let line = |(key, value): (&String, &Value)| format!("{key}: {}", json_text(value));
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}
