//! `dwtasks doctor`: looks at everything that the night's run will need, and changes none of it.

mod permissions;
mod servers;
mod storage;

use std::path::PathBuf;
use std::sync::Mutex;

use clap::Args;

use super::Figures;
use crate::error::{Error, Kind, Result};
use crate::ingest::inspect as inspect_steps;
use crate::project::{BusinessDate, FILE_NAME, Variables};
use crate::quality::inspect as inspect_rules;
use crate::task::{self, Context, OutputFormat};

const USUAL_RULES: &str = "quality-rules";

#[derive(Args)]
pub struct Doctor {
    /// As a scheduled check: record the run, and alert if it finds a fault
    #[arg(long = "alert")]
    pub alerts: bool,

    /// Rule files, or folders of them [default: quality-rules]
    rules: Vec<PathBuf>,

    /// The business date to plan for [default: yesterday]
    #[arg(long, value_name = "D")]
    date: Option<BusinessDate>,

    /// A value for ${NAME}
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,
}

enum Finding {
    Sound(String),
    Doubt(Error),
    Fault(Error),
}

/// Each with what it is about.
#[derive(Default)]
struct Findings(Vec<(String, Finding)>);

impl Findings {
    /// A success may say what was found.
    fn check(&mut self, subject: impl ToString, outcome: Result<String>) {
        self.0.push((subject.to_string(), outcome.map_or_else(Finding::Fault, Finding::Sound)));
    }

    fn doubt(&mut self, subject: impl ToString, doubt: Error) {
        self.0.push((subject.to_string(), Finding::Doubt(doubt)));
    }
}

/// The subject once, also where the message starts with it.
fn line(subject: &str, error: &Error) -> String {
    let lead = if error.message.starts_with(subject) { String::new() } else { format!("{subject}: ") };
    format!("{lead}{error}{}", error.hint.as_ref().map(|hint| format!(" (hint: {hint})")).unwrap_or_default())
}

impl Doctor {
    pub fn run(&self, context: &Context, report: &Mutex<Figures>) -> Result<()> {
        let (project, mut findings) = (&context.project, Findings::default());
        if project.timezone.is_none() {
            return Err(Error::invalid(format!("there is no {FILE_NAME} here"))
                .hint("name it with --project, or run `dwtasks init`"));
        }
        // Nothing is read or written for it, so here the clock may choose.
        let yesterday = || {
            jiff::Timestamp::now()
                .to_zoned_datetime(project.zone())
                .date()
                .yesterday()
                .map_err(Error::bug)?
                .to_string()
                .parse()
        };
        let date = self.date.map_or_else(yesterday, Ok)?;
        findings.check("settings", Ok(format!("{} layers", project.layer_names().count())));
        let has_warehouse = servers::connections(project, &mut findings);
        servers::state(context, &mut findings);
        servers::channels(project, &mut findings);
        let has_files = has_warehouse && crate::warehouse::find_files(project, "warehouse_dir", false).is_ok();
        let mut jobs = Vec::new();
        for (name, planned) in inspect_steps(project, date, &self.params) {
            findings.check(name, planned.map(|planned| jobs.extend(planned)).map(|()| String::new()));
        }
        self.rule_files(context, date, has_warehouse, &mut findings);
        servers::of_jobs(&jobs, &mut findings);
        storage::check(project, if has_files || !project.has_metastore() { &jobs } else { &[] }, &mut findings);
        permissions::check(project, &jobs, &mut findings);
        conclude(findings, context.output, report)
    }

    fn rule_files(&self, context: &Context, date: BusinessDate, has_warehouse: bool, findings: &mut Findings) {
        let usual =
            Some(context.project.folder.join(USUAL_RULES)).filter(|folder| folder.exists() && self.rules.is_empty());
        let given = [&self.rules[..], usual.as_slice()].concat();
        for (name, outcome) in inspect_rules(context, &given, date, &self.params, has_warehouse) {
            match outcome {
                Err(error) if error.kind == Kind::Refused => {
                    findings.doubt(name, error.hint("its columns are checked once a script has created the table"));
                }
                outcome => findings.check(name, outcome.map(|rules| format!("{rules} rules"))),
            }
        }
    }
}

fn conclude(Findings(findings): Findings, output: OutputFormat, report: &Mutex<Figures>) -> Result<()> {
    let (mut faults, mut doubts, mut rows) = (Vec::new(), 0, Vec::new());
    for (subject, finding) in &findings {
        let (result, note) = match finding {
            Finding::Sound(note) => ("ok", note.as_str()),
            Finding::Doubt(doubt) => {
                tracing::warn!("{}", line(subject, doubt));
                doubts += 1;
                ("warning", "see stderr")
            }
            Finding::Fault(fault) => {
                faults.push((fault.kind, line(subject, fault)));
                ("FAILED", "see below")
            }
        };
        rows.push([subject.as_str(), result, note]);
    }
    if output == OutputFormat::Text {
        task::say(task::table(["check", "result", "note"], rows).trim_end());
    }
    Figures::set(report, "passed", findings.len() - doubts - faults.len());
    Figures::set(report, "warned", doubts);
    Figures::set(report, "failed", faults.len());
    // A retry is called for only if every fault may pass.
    let Some(kind) = faults.iter().map(|(kind, _)| *kind).min_by_key(|kind| kind.exit_code()) else { return Ok(()) };
    let lines: Vec<_> = faults.into_iter().map(|(_, line)| line).collect();
    Err(Error::new(kind, format!("{} of {} checks failed:\n{}", lines.len(), findings.len(), lines.join("\n"))))
}
