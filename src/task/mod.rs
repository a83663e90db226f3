//! The one runner around every job: flags, logs, signals, the result line and the failure alert.

mod alerting;
mod command;
mod flags;
mod log;
mod outcome;
mod progress;
mod runner;
mod values;

use std::sync::Mutex;

pub use flags::OutputFormat;
pub use log::{json_line, print, print_rows, quieten, remark, say};
pub use runner::main;
use serde::Serialize;

use crate::error::{Error, Kind, Result};
use crate::model::{Level, RunId};
use crate::project::{BusinessDate, Project};
use crate::state::State;

/// An executable: its arguments, and what it does with them.
pub trait Task: clap::Parser + Send + Sync + 'static {
    type Report: Report;

    /// Also the role of a run whose arguments cannot be read.
    const USUAL_ROLE: Role = Role::Scheduled;

    /// Fills in `report` as it goes, so that a failed or stopped run still tells how far it came.
    fn run(&self, context: &Context, report: &Mutex<Self::Report>) -> Result<()>;

    /// Rewrites what another tool's users type into what clap reads.
    fn respell(_arguments: &mut Vec<std::ffi::OsString>) {}

    fn role(&self) -> Role {
        Self::USUAL_ROLE
    }

    fn date(&self) -> Option<BusinessDate> {
        None
    }

    /// DolphinScheduler's id for the workflow's run, where the arguments carry it.
    fn workflow_instance(&self) -> Option<String> {
        None
    }

    /// False where stdout belongs to rows, or to another tool's format.
    fn prints_result(&self) -> bool {
        true
    }

    fn exit_code(&self, failure: Kind) -> i32 {
        failure.exit_code()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Recorded, and a failure alerts.
    Scheduled,
    /// Recorded, but whoever ran it sees a failure, or it is itself an alert.
    Attended,
    /// Neither recorded nor alerted.
    Offline,
}

/// Serialized whole for `--report`.
pub trait Report: Default + Serialize + Send + 'static {
    /// The few figures that go in the result line.
    fn summary(&self) -> serde_json::Value;

    /// For people at a terminal.
    fn text(&self) -> String;

    /// The template of `--report FILE.html`.
    const PAGE: &str = include_str!("report.html");

    /// That of the alert for its failure.
    fn level(&self) -> Level {
        Level::P1
    }

    /// What a run that succeeds still has to tell.
    fn warning(&self) -> Option<(Level, Error)> {
        None
    }
}

pub struct Context {
    pub project: Project,
    pub state: State,
    pub run: RunId,
    /// Tells a retry from a new run, where the scheduler lets us know.
    pub run_key: Option<String>,
    /// Where the scheduler tells it.
    pub try_number: Option<u32>,
    pub output: OutputFormat,
    pub has_report_file: bool,
}

/// The arguments of a command that is refused whatever they are.
#[derive(clap::Args)]
pub struct Unread {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    _arguments: Vec<std::ffi::OsString>,
}

/// Rows in columns under a header, for `Report::text`. No rows give no text.
pub fn table<R: Into<comfy_table::Row>>(
    header: impl Into<comfy_table::Row>,
    rows: impl IntoIterator<Item = R>,
) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::ASCII_BORDERS_ONLY_CONDENSED).set_header(header).add_rows(rows);
    if table.is_empty() { String::new() } else { format!("{table}\n") }
}
