//! Each rule's result, and the gate's verdict.

use serde::Serialize;
use serde_json::json;

use super::checks::Finding;
use super::rules::Severity;
use crate::error::{Error, Result};
use crate::model::TableName;
use crate::task::{self, Report};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Warned,
    Failed,
    /// It could not be evaluated, which stops a pipeline whatever its severity.
    Errored,
}

#[derive(Serialize)]
pub struct RuleResult {
    table: TableName,
    rule: String,
    status: Status,
    message: String,
    figures: serde_json::Value,
    place: String,
    #[serde(skip)]
    error: Option<Error>,
}

#[derive(Default, Serialize)]
pub struct Checked {
    pub rules: Vec<RuleResult>,
}

impl RuleResult {
    pub fn new(table: &TableName, rule: String, place: &str, severity: Severity, finding: Result<Finding>) -> Self {
        let (status, message, figures, error) = match finding {
            Err(error) => (Status::Errored, error.message.clone(), json!(null), Some(error)),
            Ok(Finding { holds, message, doubt, figures }) => {
                let status = match (holds, &doubt) {
                    (true, None) => Status::Passed,
                    (false, _) if severity == Severity::Block => Status::Failed,
                    _ => Status::Warned,
                };
                (status, [message].into_iter().chain(doubt).collect::<Vec<_>>().join("; "), figures, None)
            }
        };
        let result =
            RuleResult { table: table.clone(), rule, status, message, figures, place: place.to_owned(), error };
        if status == Status::Warned {
            tracing::warn!("{}", result.line());
        }
        result
    }

    pub fn blocks(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Errored)
    }

    fn line(&self) -> String {
        format!("{}, {}: {} ({})", self.table, self.rule, self.message, self.place)
    }
}

impl Checked {
    fn with(&self, status: Status) -> impl Iterator<Item = &RuleResult> {
        self.rules.iter().filter(move |result| result.status == status)
    }

    /// Bad data comes before a rule that could not be evaluated, since a retry would not mend it.
    pub fn verdict(&self) -> Result<()> {
        let blocking: Vec<&RuleResult> = self.with(Status::Failed).chain(self.with(Status::Errored)).collect();
        let Some(first) = blocking.first() else { return Ok(()) };
        let lines: Vec<String> = blocking.iter().map(|result| result.line()).collect();
        let cause = first.error.clone().unwrap_or_else(|| {
            Error::failed("").hint("mend the data upstream, load this date again, and rerun the gate")
        });
        let message = format!("{} of {} rules did not pass:\n{}", blocking.len(), self.rules.len(), lines.join("\n"));
        let others =
            blocking.iter().filter(|result| result.table != first.table).map(|result| result.table.to_string());
        let other_tables = Vec::from_iter(std::collections::BTreeSet::from_iter(others));
        Err(Error { message, other_tables, ..cause }.about(&first.table))
    }
}

impl Report for Checked {
    fn summary(&self) -> serde_json::Value {
        let count = |status| self.with(status).count();
        json!({ "passed": count(Status::Passed), "warned": count(Status::Warned), "failed": count(Status::Failed), "errored": count(Status::Errored) })
    }

    fn text(&self) -> String {
        let row = |result: &RuleResult| {
            let status = json!(result.status).as_str().unwrap_or_default().to_owned();
            [result.table.to_string(), result.rule.clone(), status, result.message.clone()]
        };
        task::table(["table", "rule", "result", "finding"], self.rules.iter().map(row))
    }
}
