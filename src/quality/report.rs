//! Each rule's result, and the gate's verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::checks::{Finding, Severity, Terms};
use super::figure::Figure;
use super::matching::DIFFERENCE;
use super::scope::words;
use super::selection::Selected;
use super::waivers::{self, Waiver};
use crate::alert::cut;
use crate::connect::Row;
use crate::error::{Error, Result};
use crate::model::Level;
use crate::project::BusinessDate;
use crate::task::{self, Report};

const MAX_CELL_BYTES: usize = 200;
/// Of a failing row, on a terminal.
const COLUMNS_SHOWN: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Warned,
    /// Broken, and let through for this date.
    Waived,
    Failed,
    /// It could not be evaluated, which stops a pipeline whatever its severity.
    Errored,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["passed", "warned", "waived", "failed", "errored"][self as usize]
    }

    pub fn blocks(self) -> bool {
        matches!(self, Status::Failed | Status::Errored)
    }
}

/// A rule's figure on one date. Its serialized form is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct TrendPoint {
    pub date: BusinessDate,
    /// `None` for a date that the gate did not judge.
    status: Option<Status>,
    figure: String,
    value: f64,
    min: Option<f64>,
    max: Option<f64>,
}

impl TrendPoint {
    fn unjudged(date: BusinessDate, figure: &Figure) -> Self {
        TrendPoint { date, status: None, figure: figure.to_string(), value: figure.float(), min: None, max: None }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Samples {
    columns: Vec<String>,
    /// The places of those that the rule names, or that differ.
    named: BTreeSet<usize>,
    rows: Vec<Vec<Option<String>>>,
}

impl Samples {
    pub fn add(&mut self, names: &[String], Row(cells): Row, rule: &str) {
        let how = names.iter().position(|name| name == DIFFERENCE);
        let about = format!("{rule} {}", how.and_then(|at| cells[at].as_deref()).unwrap_or_default());
        let is_named =
            |at: &usize| words(&about).any(|word| word.eq_ignore_ascii_case(names[*at].trim_end_matches(" there")));
        self.named.extend((0..names.len()).filter(is_named).chain(how.into_iter().flat_map(|keys| 0..=keys)));
        self.columns = names.to_vec();
        self.rows.push(cells.iter().map(|cell| cell.as_ref().map(|text| cut(text, MAX_CELL_BYTES))).collect());
    }

    fn text(&self) -> String {
        let places = indexmap::IndexSet::<usize>::from_iter(self.named.iter().copied().chain(0..self.columns.len()));
        let places = BTreeSet::from_iter(places.into_iter().take(COLUMNS_SHOWN));
        let row = |cells: &Vec<Option<String>>| {
            Vec::from_iter(places.iter().map(|at| cut(cells[*at].as_deref().unwrap_or("NULL"), 40)))
        };
        task::table(Vec::from_iter(places.iter().map(|at| &self.columns[*at])), self.rows.iter().map(row))
    }
}

#[derive(Clone, Serialize)]
pub struct RuleResult {
    pub table: String,
    pub rule: String,
    pub id: String,
    kind: &'static str,
    pub status: Status,
    pub message: String,
    figures: Value,
    pub place: String,
    /// That of the data which it judged.
    pub version: Option<String>,
    pub owner: Option<String>,
    /// That of its alert, if it is broken and has one.
    level: Option<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiver: Option<Waiver>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples: Option<Samples>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trend: Vec<TrendPoint>,
    #[serde(skip)]
    pub point: Option<TrendPoint>,
    #[serde(skip)]
    error: Option<Error>,
}

impl RuleResult {
    pub fn new(
        selected: &Selected,
        rule: &str,
        (kind, place): (&'static str, &str),
        terms: Terms,
        date: BusinessDate,
        finding: &Result<Finding>,
    ) -> Self {
        let (status, level) = match finding {
            Err(_) => (Status::Errored, Some(terms.level.unwrap_or(Level::P1).min(Level::P1))),
            Ok(found) if found.holds => (if found.doubt.is_some() { Status::Warned } else { Status::Passed }, None),
            Ok(_) if terms.severity == Severity::Warn => (Status::Warned, terms.level),
            Ok(_) => (Status::Failed, terms.level.or(Some(Level::P1))),
        };
        let found = finding.as_ref().ok();
        let point = found.and_then(|Finding { figure, allowed, .. }| {
            let [min, max] = [&allowed.min, &allowed.max].map(|bound| bound.as_ref().map(Figure::float));
            Some(TrendPoint { status: Some(status), min, max, ..TrendPoint::unjudged(date, figure.as_ref()?) })
        });
        RuleResult {
            table: selected.table.clone(),
            rule: rule.into(),
            id: waivers::id_of(selected, rule),
            kind,
            status,
            message: match finding {
                Ok(found) => [&found.message].into_iter().chain(&found.doubt).cloned().collect::<Vec<_>>().join("; "),
                Err(error) => error.message.clone(),
            },
            figures: found.map(|found| found.figures.clone()).unwrap_or_default(),
            place: place.into(),
            version: None,
            owner: None,
            level,
            waiver: None,
            samples: None,
            trend: found
                .iter()
                .flat_map(|found| &found.earlier)
                .map(|(date, figure)| TrendPoint::unjudged(*date, figure))
                .collect(),
            point,
            error: finding.as_ref().err().cloned(),
        }
    }

    pub fn waive(&mut self, waiver: &Waiver) {
        self.message += &format!("; waived by {}: {}", waiver.by, waiver.reason);
        (self.status, self.level, self.waiver) = (Status::Waived, None, Some(waiver.clone()));
        self.point.iter_mut().for_each(|point| point.status = Some(Status::Waived));
    }

    /// Adds the points that were stored, or with `None` leaves the trend out.
    pub fn finish_trend(&mut self, stored: Option<&[TrendPoint]>) {
        let points =
            self.trend.iter().chain(stored.unwrap_or_default()).chain(&self.point).filter(|_| stored.is_some());
        self.trend = BTreeMap::from_iter(points.map(|point| (point.date, point.clone()))).into_values().collect();
    }

    pub fn line(&self) -> String {
        format!("{}, {}: {} ({})", self.table, self.rule, self.message, self.place)
    }
}

#[derive(Default, Serialize)]
pub struct Checked {
    pub rules: Vec<RuleResult>,
    /// What a command has to tell beside its rules' results. It goes into the summary too.
    #[serde(flatten)]
    pub more: serde_json::Map<String, Value>,
    #[serde(skip)]
    pub shown: String,
}

impl Checked {
    fn with(&self, status: Status) -> impl Iterator<Item = &RuleResult> {
        self.rules.iter().filter(move |result| result.status == status)
    }

    /// Rounded down, so that only all are 100%. A rule that could not be evaluated counts against it.
    fn pass_rate(&self) -> Option<f64> {
        (1000 * self.with(Status::Passed).count())
            .checked_div(self.rules.len())
            .map(|thousandths| thousandths as f64 / 10.0)
    }

    /// Those that have an alert, as one error. Bad data comes first, since a retry would not mend it.
    fn trouble(&self) -> Option<Error> {
        let statuses = [Status::Failed, Status::Errored, Status::Warned];
        let mut broken: Vec<_> =
            statuses.into_iter().flat_map(|status| self.with(status)).filter(|result| result.level.is_some()).collect();
        broken.sort_by_key(|result| (!result.status.blocks(), result.error.is_some(), result.level));
        let first = broken.first()?;
        // What keeps a whole table from being read is said once.
        let is_repeat = |left: &&RuleResult, right: &&RuleResult| {
            left.error.is_some() && (&left.table, &left.message) == (&right.table, &right.message)
        };
        let line = |alike: &[&RuleResult]| match alike {
            [only] => only.line(),
            _ => format!("{}, {} rules: {} ({})", alike[0].table, alike.len(), alike[0].message, alike[0].place),
        };
        let lines: Vec<String> = broken.chunk_by(is_repeat).map(line).collect();
        let message = format!("{} of {} rules did not pass:\n{}", broken.len(), self.rules.len(), lines.join("\n"));
        let other_tables =
            BTreeSet::from_iter(broken.iter().map(|result| result.table.clone()).filter(|table| *table != first.table));
        let cause = first.error.clone().unwrap_or_else(|| Error::failed(""));
        Some(Error { message, table: Some(first.table.clone()), other_tables: Vec::from_iter(other_tables), ..cause })
    }

    pub fn verdict(&self, date: BusinessDate) -> Result<()> {
        let Some(error) = self.trouble().filter(|_| self.rules.iter().any(|result| result.status.blocks())) else {
            return Ok(());
        };
        Err(match self.with(Status::Failed).min_by_key(|result| result.level) {
            Some(first) => error.hint(format!(
                "mend the data, load this date again and rerun the gate; or, if the data is right, let the first rule through: {}",
                waivers::command(&first.id, date)
            )),
            None => error,
        })
    }
}

impl Report for Checked {
    const PAGE: &str = include_str!("page.html");

    fn summary(&self) -> Value {
        let count = |status| self.with(status).count();
        let mut summary = json!({
            "passed": count(Status::Passed),
            "warned": count(Status::Warned) + count(Status::Waived),
            "failed": count(Status::Failed),
            "errored": count(Status::Errored),
            "waived": count(Status::Waived),
            "pass_rate": self.pass_rate(),
        });
        self.more.iter().for_each(|(name, value)| summary[name] = value.clone());
        summary
    }

    fn text(&self) -> String {
        let row = |result: &RuleResult| {
            [cut(&result.table, 60), cut(&result.rule, 60), result.status.name().into(), cut(&result.message, 100)]
        };
        let samples = self.rules.iter().filter_map(|result| {
            Some(format!("\n{}, {}:\n{}", result.table, result.rule, result.samples.as_ref()?.text()))
        });
        let others = [Status::Warned, Status::Waived, Status::Failed, Status::Errored]
            .map(|status| (self.with(status).count(), status.name()));
        let others: String =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!(", {count} {name}")).collect();
        let rate = self.pass_rate().map(|rate| {
            format!("{} of {} rules passed ({rate}%){others}\n", self.with(Status::Passed).count(), self.rules.len())
        });
        let table = task::table(["table", "rule", "result", "finding"], self.rules.iter().map(row));
        format!("{table}{}{}{}", samples.collect::<String>(), rate.unwrap_or_default(), self.shown)
    }

    fn level(&self) -> Level {
        self.rules.iter().filter_map(|result| result.level).min().unwrap_or(Level::P1)
    }

    fn warning(&self) -> Option<(Level, Error)> {
        self.trouble().map(|error| (self.level(), error))
    }
}
