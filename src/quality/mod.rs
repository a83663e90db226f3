//! `quality-check`: a gate that judges a date's partitions by rule files.

mod baseline;
mod checks;
mod export;
mod figure;
mod forecast;
mod gate;
mod masking;
mod matching;
mod partitions;
mod preview;
mod probes;
mod records;
mod reference;
mod report;
mod rules;
mod samples;
mod scope;
mod selection;
mod site;
mod suggest;
mod waivers;
mod written;

use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Parser, Subcommand, value_parser};
use serde_json::json;

use self::export::Export;
use self::gate::{Extras, Gate, Judged};
pub use self::preview::inspect;
use self::report::{Checked, Status};
use self::samples::MOST_SAMPLES;
use self::selection::Selected;
use crate::error::{Error, Result};
use crate::os::{lock, parallel, spill};
use crate::project::{BusinessDate, ChannelSettings, Variables};
use crate::task::{self, Context, OutputFormat, Role, Task};

/// Check a business date's data against rule files
#[derive(Parser)]
#[command(name = "quality-check", subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub struct QualityCheck {
    /// Rule files, or folders of them
    #[arg(required = true)]
    rules: Vec<PathBuf>,

    /// The business date: 2024-01-15, 20240115, or an hour, 2024-01-15T03
    #[arg(long, value_name = "D", required = true)]
    date: Option<BusinessDate>,

    /// A value for ${NAME}
    #[arg(long = "param", global = true, value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,

    /// Validate the rules and show their SQL, without connecting to anything
    #[arg(long)]
    check: bool,

    /// How many failing rows of each broken rule the terminal, --report and email show
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u8).range(..=MOST_SAMPLES as i64))]
    samples: u8,

    /// Write all failing rows to this CSV file
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    failing_rows: Option<PathBuf>,

    /// Leave personal values in that file as they are, and let only its owner read it
    #[arg(long, requires = "failing_rows")]
    unmask: bool,

    /// How many tables are checked at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..))]
    jobs: u8,

    /// The MiB of keys and compared rows held in memory; the rest go to $TMPDIR
    #[arg(long, value_name = "MIB", default_value_t = spill::USUAL_MEBIBYTES)]
    memory: u32,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Suggest(suggest::Suggest),
    Waive(waivers::Waive),
    /// List the waivers that were given
    Waivers {
        /// Only this business date's
        #[arg(long, value_name = "D")]
        date: Option<BusinessDate>,
    },
    /// Print the reference of rule files
    Reference {
        /// As a JSON Schema, for editors
        #[arg(long)]
        schema: bool,
    },
}

impl QualityCheck {
    fn selected(&self, gate: &Gate) -> Result<Vec<Selected>> {
        let project = &gate.context.project;
        let files = selection::rule_paths(&self.rules, project)?;
        let files = files.iter().map(|path| selection::read(path, project, &gate.sites)).collect::<Result<Vec<_>>>()?;
        Ok(files.into_iter().flatten().collect())
    }

    fn preview(&self, gate: &Gate, report: &Mutex<Checked>) -> Result<()> {
        let (all, mut faults) = (self.selected(gate)?, Vec::new());
        for selected in &all {
            let found = preview::of(gate, selected);
            task::say(&found.sql);
            faults.extend(found.faults);
        }
        let rules: usize = all.iter().map(|selected| selected.names.len()).sum();
        lock(report).more.extend([("planned".into(), json!(rules)), ("errored".into(), json!(faults.len()))]);
        let lines: Vec<_> = faults.iter().map(|fault| fault.message.clone()).collect();
        faults.into_iter().next().map_or(Ok(()), |first| Err(Error { message: lines.join("\n"), ..first }))
    }

    fn judge(&self, context: &Context, date: BusinessDate, report: &Mutex<Checked>) -> Result<()> {
        spill::allow(self.memory);
        let all = self.selected(&Gate::new(context, date, &self.params, false))?;
        let export = self.failing_rows.as_deref().map(Export::new).transpose()?.map(Mutex::new);
        // Samples cost a query each, so they are fetched only where someone will see them.
        let has_email = context
            .project
            .alerts
            .channels
            .values()
            .any(|channel| matches!(channel.settings, ChannelSettings::Email(_)));
        let is_seen = context.has_report_file || context.output == OutputFormat::Text || has_email;
        let extras = Extras {
            samples: if is_seen { self.samples.into() } else { 0 },
            trends: context.has_report_file,
            export: export.as_ref().map(|export| (export, !self.unmask)),
        };
        let (waiting, done) = (Mutex::new(all.iter().enumerate()), Mutex::new(Vec::new()));
        let work = |_: &mut (), _| {
            let gate = Gate::new(context, date, &self.params, false);
            for (place, selected) in std::iter::from_fn(|| lock(&waiting).next()) {
                let judged = gate.judge(selected, extras);
                // A run that is stopped still tells how far it came.
                lock(report).rules.extend(judged.results.iter().cloned());
                lock(&done).push((place, judged));
            }
            Ok(())
        };
        let jobs = all.len().min(self.jobs.into());
        parallel::share(0..jobs, jobs, || Ok(()), work)?;
        let mut done = std::mem::take(&mut *lock(&done));
        done.sort_by_key(|(place, _)| *place);
        let done: Vec<Judged> = done.into_iter().map(|(_, judged)| judged).collect();
        if let Err(error) = records::save(context, date, &done) {
            tracing::warn!("sensors and later baselines will not see these verdicts: {error}");
        }
        let mut report = lock(report);
        report.rules = done.into_iter().flat_map(|judged| judged.results).collect();
        for result in report.rules.iter().filter(|result| matches!(result.status, Status::Warned | Status::Waived)) {
            tracing::warn!("{}", result.line());
        }
        let exported = export.map(|export| export.into_inner().map_err(Error::bug)).transpose()?.map(|export| {
            report.more.insert("failing_rows_written".into(), json!(export.rows));
            export.finish(self.unmask)
        });
        exported
            .and_then(Result::err)
            .into_iter()
            .for_each(|error| tracing::warn!("the failing rows were not written: {error}"));
        report.verdict(date)
    }
}

impl Task for QualityCheck {
    type Report = Checked;

    fn role(&self) -> Role {
        match self.command {
            None if !self.check => Role::Scheduled,
            Some(Command::Waive(_)) => Role::Attended,
            _ => Role::Offline,
        }
    }

    fn date(&self) -> Option<BusinessDate> {
        match &self.command {
            Some(Command::Suggest(suggest)) => Some(suggest.date),
            Some(Command::Waive(waive)) => Some(waive.date),
            _ => self.date,
        }
    }

    fn prints_result(&self) -> bool {
        !matches!(self.command, Some(Command::Reference { .. }))
    }

    fn run(&self, context: &Context, report: &Mutex<Checked>) -> Result<()> {
        let show_waivers = |all: Vec<waivers::Waiver>, advice: &str| {
            let mut report = lock(report);
            (report.shown, _) = (waivers::table(&all) + advice, report.more.insert("waivers".into(), json!(all)));
        };
        match (&self.command, self.date) {
            (Some(Command::Suggest(suggest)), _) => {
                suggest.run(&Gate::new(context, suggest.date, &self.params, false), report)
            }
            (Some(Command::Waive(waive)), _) => {
                waive.run(context).map(|waiver| show_waivers(vec![waiver], "Rerun the gate for it to take effect.\n"))
            }
            (Some(Command::Waivers { date }), _) => {
                waivers::list(&context.state, *date).map(|all| show_waivers(all, ""))
            }
            (Some(Command::Reference { schema }), _) => {
                task::print_rows(if *schema { reference::schema() } else { reference::manual() }.as_bytes())
            }
            (None, Some(date)) if self.check => self.preview(&Gate::new(context, date, &self.params, true), report),
            (None, Some(date)) => self.judge(context, date, report),
            (None, None) => Err(Error::invalid("--date is missing")),
        }
    }
}
