//! `ingest-layer`: runs a layer's DataX jobs and SQL for a business date.

mod backfill;
mod datax_form;
mod derive;
mod destination;
mod drift;
mod first_load;
mod foreign;
mod history;
mod hive_form;
mod load;
mod plan;
mod rejects;
mod report;
mod schedule;
mod sink;
mod source;
mod template;

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::Instant;

use clap::{Parser, Subcommand};

use self::backfill::Backfill;
use self::datax_form::DataxForm;
use self::hive_form::HiveForm;
use self::load::{Choices, Rerun};
pub use self::plan::inspect;
use self::plan::{Load, Stage};
use self::report::{Ingested, StepReport};
use crate::connect::{Discard, Output};
use crate::error::{At, Error, Kind, Result};
use crate::os::{digest, lock};
use crate::project::{BusinessDate, FROM_DATE, Variables};
use crate::runs::record_step;
use crate::script::{Attempt, Ending, Observer, Page, Statement};
use crate::task::{Context, Role, Task};

/// Run DataX jobs and Hive SQL for a business date
#[derive(Parser)]
#[command(name = "ingest-layer", subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub struct IngestLayer {
    /// Layers of the project, or .json jobs, .sql scripts and folders of them, in the order to run
    #[arg(required = true, value_name = "LAYER|FILE")]
    targets: Vec<String>,

    /// The business date: 2024-01-15, 20240115, or an hour, 2024-01-15T03
    #[arg(long, value_name = "D", required_unless_present = "from", conflicts_with_all = ["from", "to"])]
    date: Option<BusinessDate>,

    /// The first of several dates, which run oldest first; the same command resumes where it failed
    #[arg(long, value_name = "D", requires = "to")]
    from: Option<BusinessDate>,

    /// The last of them
    #[arg(long, value_name = "D", requires = "from")]
    to: Option<BusinessDate>,

    /// A value for ${NAME}
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,

    /// Parse and plan only, with no connection opened
    #[arg(long)]
    check: bool,

    /// How many of a layer's jobs or scripts run side by side
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,

    /// What to do where an earlier run has appended the same job, date and parameters
    #[arg(long, value_name = "HOW")]
    rerun: Option<Rerun>,

    /// Overwrite an older date's snapshot, load columns that have drifted, and repeat SQL that may have been done
    #[arg(long)]
    force: bool,

    /// If a job with a window has never run, first load all its older rows into the date before
    #[arg(long)]
    first_load: bool,

    /// Run a failed backfill from its first date again
    #[arg(long, requires = "from")]
    restart: bool,

    #[command(subcommand)]
    form: Option<Form>,
}

#[derive(Subcommand)]
enum Form {
    /// Run one job with datax.py's arguments, closing statistics and exit status
    Datax(Box<DataxForm>),
    /// Run SQL with the hive command's arguments and output
    Hive(Box<HiveForm>),
}

impl IngestLayer {
    fn datax_form(&self) -> Option<&DataxForm> {
        match &self.form {
            Some(Form::Datax(form)) => Some(form),
            _ => None,
        }
    }

    fn run_date(
        &self,
        date: BusinessDate,
        backfill: Option<&Backfill>,
        context: &Context,
        report: &Mutex<Ingested>,
    ) -> Result<Vec<Page>> {
        let stages = plan::plan(&context.project, &self.targets, date, &self.params, self.check)?;
        if self.check {
            lock(report)
                .steps
                .extend(stages.iter().flat_map(|stage| stage.step_names()).map(|name| StepReport::planned(name, date)));
            return Ok(Vec::new());
        }
        let run_key = context.run_key.clone().or(backfill.map(Backfill::run_key));
        let (run_key, backfill_start, force) =
            (run_key.as_deref(), backfill.map(|backfill| backfill.started_at), self.force);
        let is_disturbed = backfill.is_some_and(|backfill| backfill.is_disturbed);
        let pages = Mutex::new(Vec::new());
        stages.iter().try_for_each(|stage| match stage {
            Stage::Loads(loads) => self.run_loads(
                loads,
                Choices { rerun: self.rerun, force, run_key, backfill_start, is_disturbed },
                context,
                report,
            ),
            Stage::Scripts(scripts, order) => {
                schedule::run(&order.sequence, &order.after, self.jobs.into(), &|index| {
                    let (script, identity) = &scripts[index];
                    let attempt = Attempt {
                        state: &context.state,
                        identity: identity.clone(),
                        has_date: true,
                        run_key,
                        backfill_start,
                        is_disturbed,
                        force,
                    };
                    let outcome =
                        script.run(&context.project, Some(&attempt), &mut Steps { date, report, discard: Discard });
                    record_step(&context.state, date, &script.name, outcome.is_ok());
                    outcome.map(|page| lock(&pages).extend(page))
                })
            }
        })?;
        Ok(std::mem::take(&mut lock(&pages)))
    }

    fn run_loads(&self, loads: &[Load], choices: Choices, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        // A target has one writer, so jobs that share one take turns.
        let mut last_writers = HashMap::new();
        let last_writer = |(index, load): (usize, &Load)| {
            BTreeSet::from_iter(last_writers.insert(load.target(&context.project), index))
        };
        let after: Vec<_> = loads.iter().enumerate().map(last_writer).collect();
        schedule::run(&Vec::from_iter(0..loads.len()), &after, self.jobs.into(), &|index| {
            let load = &loads[index];
            let outcome = first_load::plan(load, self.first_load, &self.params, context).and_then(|instead| {
                let mut loads = instead.iter().chain(instead.is_empty().then_some(load));
                loads.try_for_each(|load| load::run(load, choices, context, report))
            });
            load.date.into_iter().for_each(|date| record_step(&context.state, date, &load.name, outcome.is_ok()));
            outcome
        })
    }

    fn run_dates(&self, dates: &[BusinessDate], context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        if self.check {
            return dates.iter().try_for_each(|&date| self.run_date(date, None, context, report).at(date).map(drop));
        }
        let warehouse = context.project.warehouse().map(|warehouse| warehouse.address.to_string()).unwrap_or_default();
        // DolphinScheduler gives a rerun another instance id.
        let params: Vec<_> = self.params.iter().filter(|(name, _)| !name.starts_with("system.")).collect();
        let command = format!("{:?} {params:?} {warehouse} {}", self.targets, context.project.folder.display());
        let key = digest(dates.iter().map(BusinessDate::to_string).chain([command]));
        let backfill = Backfill::open(context, key, self.restart)?;
        let mut pages = Vec::new();
        for (index, &date) in dates.iter().enumerate().skip(backfill.dates_done) {
            pages.extend(self.run_date(date, Some(&backfill), context, report).at(date)?);
            backfill.record(index + 1)?;
        }
        close(pages, context);
        backfill.finish()
    }
}

fn close(pages: Vec<Page>, context: &Context) {
    pages.into_iter().for_each(|page| page.close(&context.state));
}

/// Reports a script's writes, and has no use for its rows.
struct Steps<'a> {
    date: BusinessDate,
    report: &'a Mutex<Ingested>,
    discard: Discard,
}

impl Observer for Steps<'_> {
    fn output(&mut self, _statement: &Statement) -> &mut dyn Output {
        &mut self.discard
    }

    fn ended(&mut self, statement: &Statement, ending: Ending, started: Instant) {
        lock(self.report).add_statement(statement, ending, Some(self.date), started);
    }
}

impl Task for IngestLayer {
    type Report = Ingested;

    fn run(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        match (&self.form, self.date, self.from.zip(self.to)) {
            (Some(Form::Datax(form)), ..) => form.run(context, report),
            (Some(Form::Hive(form)), ..) => form.run(context, report),
            (None, Some(date), _) => self.run_date(date, None, context, report).map(|pages| close(pages, context)),
            (None, None, Some(_)) if self.params.iter().any(|(name, _)| FROM_DATE.contains(&name.as_str())) => {
                Err(Error::invalid("--param cannot set a variable of the date, which --from and --to change"))
            }
            (None, None, Some((from, to))) => self.run_dates(&from.through(to)?, context, report),
            (None, None, None) => Err(Error::bug("no date was required")),
        }
    }

    fn respell(arguments: &mut Vec<std::ffi::OsString>) {
        hive_form::respell(arguments);
    }

    fn role(&self) -> Role {
        if self.check { Role::Offline } else { Role::Scheduled }
    }

    fn date(&self) -> Option<BusinessDate> {
        self.date
    }

    fn workflow_instance(&self) -> Option<String> {
        let params = self.datax_form().map_or(self.params.clone(), DataxForm::params);
        params.into_iter().rev().find(|(name, _)| name == "system.workflow.instance.id").map(|(_, id)| id)
    }

    fn prints_result(&self) -> bool {
        self.form.is_none()
    }

    fn exit_code(&self, failure: Kind) -> i32 {
        self.datax_form().map_or(failure.exit_code(), |form| form.exit_code(failure))
    }
}
