//! What each step moved.

use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use crate::engine::Written;
use crate::flow::{Committed, Counts};
use crate::project::BusinessDate;
use crate::script::{Ending, Statement};
use crate::task::{self, Report};

#[derive(Default, Serialize)]
pub struct Ingested {
    pub steps: Vec<StepReport>,
}

#[derive(Clone, Serialize)]
pub struct StepReport {
    pub step: String,
    pub date: Option<BusinessDate>,
    /// `failed`, `done`, `planned`, or `skipped` where an earlier try of this run did it.
    pub status: &'static str,
    pub target: String,
    pub rows_read: u64,
    pub rows_written: u64,
    pub rows_rejected: u64,
    pub rows_filtered: u64,
    #[serde(skip)]
    pub rows_untransformed: u64,
    /// False where the engine does not say how many rows it wrote.
    pub is_counted: bool,
    pub bytes_read: u64,
    pub atomic: bool,
    pub version: Option<String>,
    pub rejects_file: Option<String>,
    pub duration_ms: u64,
}

impl StepReport {
    /// Failed, until it is committed.
    pub fn new(step: &str, date: Option<BusinessDate>, target: String) -> Self {
        StepReport {
            step: step.to_owned(),
            date,
            status: "failed",
            target,
            rows_read: 0,
            rows_written: 0,
            rows_rejected: 0,
            rows_filtered: 0,
            rows_untransformed: 0,
            is_counted: true,
            bytes_read: 0,
            atomic: true,
            version: None,
            rejects_file: None,
            duration_ms: 0,
        }
    }

    pub fn planned(step: &str, date: BusinessDate) -> Self {
        StepReport { status: "planned", ..StepReport::new(step, Some(date), String::new()) }
    }

    pub fn count(&mut self, Counts { read, rejected, filtered, untransformed, bytes }: Counts) {
        (self.rows_read, self.rows_rejected, self.rows_filtered) = (read, rejected, filtered);
        (self.rows_untransformed, self.bytes_read) = (untransformed, bytes);
    }

    pub fn commit(&mut self, Committed { atomic, version, rejected, filtered }: Committed) {
        (self.status, self.atomic, self.version) = ("done", atomic, version);
        (self.rows_rejected, self.rows_filtered) = (self.rows_rejected + rejected, self.rows_filtered + filtered);
        self.rows_written = self.rows_read.saturating_sub(self.rows_rejected + self.rows_filtered);
        tracing::info!("{}: {} rows into {}", self.step, self.rows_written, self.target);
    }
}

impl Ingested {
    /// Only one that moves rows is a step.
    pub fn add_statement(
        &mut self,
        statement: &Statement,
        ending: Ending,
        date: Option<BusinessDate>,
        started: Instant,
    ) {
        let tables = Vec::from_iter(statement.outline.writes.iter().cloned()).join(", ");
        let mut step = StepReport::new(&statement.source.place(), date, tables);
        match ending {
            _ if !statement.outline.moves_rows => return,
            Ending::Done(Some(Written { target, rows: Some(rows), committed })) => {
                (step.target, step.rows_read) = (target, rows);
                step.commit(committed);
            }
            Ending::Done(_) => {
                tracing::info!("{}: wrote {}", step.step, step.target);
                (step.status, step.is_counted, step.atomic) = ("done", false, false);
            }
            Ending::Skipped => step.status = "skipped",
            Ending::Failed => {}
        }
        self.add(step, started);
    }

    pub fn add(&mut self, step: StepReport, started: Instant) {
        self.steps.push(StepReport { duration_ms: started.elapsed().as_millis() as u64, ..step });
    }
}

impl Report for Ingested {
    fn summary(&self) -> serde_json::Value {
        let total = |figure: fn(&StepReport) -> u64| self.steps.iter().map(figure).sum::<u64>();
        json!({
            "rows_read": total(|step| step.rows_read),
            "rows_written": total(|step| step.rows_written),
            "rows_rejected": total(|step| step.rows_rejected),
            "rows_filtered": total(|step| step.rows_filtered),
            "steps": self.steps.len(),
            "atomic": self.steps.iter().all(|step| step.atomic),
        })
    }

    fn text(&self) -> String {
        let row = |step: &StepReport| {
            let count = |rows: u64| if step.is_counted { rows.to_string() } else { "?".into() };
            [
                step.step.clone(),
                step.status.into(),
                count(step.rows_read),
                count(step.rows_written),
                count(step.rows_rejected),
            ]
        };
        task::table(["step", "status", "read", "written", "rejected"], self.steps.iter().map(row))
    }
}
