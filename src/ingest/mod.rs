//! `ingest-layer`: runs a layer's DataX jobs and SQL for a business date.

mod datax_form;
mod derive;
mod drift;
mod foreign;
mod history;
mod load;
mod plan;
mod rejects;
mod report;
mod sink;
mod source;
mod template;

use std::sync::Mutex;
use std::time::Instant;

use clap::{Parser, Subcommand};

use self::datax_form::DataxForm;
use self::load::{Choices, Rerun};
use self::plan::{Load, Stage};
use self::report::{Ingested, StepReport};
use crate::connect::Discard;
use crate::engine::Engine;
use crate::error::{At, Error, Kind, Result};
use crate::hiveql::{Action, Planned};
use crate::os::{STACK_BYTES, digest, lock};
use crate::project::{BusinessDate, FROM_DATE, Variables};
use crate::task::{Context, Role, Task, Unread};
use crate::warehouse::LakeCatalog;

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

    /// The first of several dates, which run one after another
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

    /// How many of a layer's DataX jobs run side by side
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,

    /// What to do where an earlier run has appended the same job, date and parameters
    #[arg(long, value_name = "HOW")]
    rerun: Option<Rerun>,

    /// Overwrite an older date's snapshot with today's data, and load columns that have drifted
    #[arg(long)]
    force: bool,

    #[command(subcommand)]
    form: Option<Form>,
}

#[derive(Subcommand)]
enum Form {
    /// Run one job with datax.py's arguments, closing statistics and exit status
    Datax(Box<DataxForm>),
    #[command(hide = true)]
    Hive(Unread),
}

impl IngestLayer {
    fn datax_form(&self) -> Option<&DataxForm> {
        match &self.form {
            Some(Form::Datax(form)) => Some(form),
            _ => None,
        }
    }

    fn run_date(&self, date: BusinessDate, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        let stages = plan::plan(&context.project, &self.targets, date, &self.params, self.check)?;
        if self.check {
            lock(report)
                .steps
                .extend(stages.iter().flat_map(|stage| stage.step_names()).map(|name| StepReport::planned(name, date)));
            return Ok(());
        }
        let has_sql = stages.iter().any(|stage| matches!(stage, Stage::Sql { .. }));
        let engine = has_sql
            .then(|| Engine::new(LakeCatalog::of_warehouse(&context.project)?, context.project.zone()))
            .transpose()?;
        stages.iter().try_for_each(|stage| match (stage, &engine) {
            (Stage::Loads(loads), _) => self.run_loads(loads, context, report),
            (Stage::Sql { statements, digest, .. }, Some(engine)) => {
                run_sql(engine, statements, digest, date, context, report)
            }
            (Stage::Sql { .. }, None) => Err(Error::bug("SQL has no engine")),
        })
    }

    /// After a failure no further job starts, and those that are running finish.
    fn run_loads(&self, loads: &[Load], context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        // A target has one writer, so jobs that share one take turns.
        let mut by_target = indexmap::IndexMap::<String, Vec<&Load>>::new();
        loads.iter().for_each(|load| by_target.entry(load.target(&context.project)).or_default().push(load));
        let queues = if self.jobs > 1 { by_target.into_values().collect() } else { vec![loads.iter().collect()] };
        let (workers, queues, failure) =
            (queues.len().min(self.jobs.into()), Mutex::new(queues.into_iter()), Mutex::new(None));
        let work = || {
            for load in std::iter::from_fn(|| lock(&queues).next()).flatten().take_while(|_| lock(&failure).is_none()) {
                if let Err(error) = load::run(load, Choices { rerun: self.rerun, force: self.force }, context, report) {
                    lock(&failure).get_or_insert(error);
                }
            }
        };
        std::thread::scope(|scope| {
            (1..workers).try_for_each(|_| {
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(drop)
            })?;
            work();
            Ok::<_, Error>(())
        })?;
        lock(&failure).take().map_or(Ok(()), Err)
    }
}

fn run_sql(
    engine: &Engine,
    statements: &[Planned],
    script: &str,
    date: BusinessDate,
    context: &Context,
    report: &Mutex<Ingested>,
) -> Result<()> {
    // Counted among the INSERTs alone, since a retry has no CREATE TABLE left to do.
    let mut inserts = 0;
    for statement in statements {
        let started = Instant::now();
        let retry_key = context.run_key.as_deref().map(|key| digest([key, script, &inserts.to_string()]));
        let outcome = engine.run(statement, retry_key.as_deref(), &mut Discard);
        if let Action::Insert(insert) = &statement.action {
            inserts += 1;
            let mut step = StepReport::new(&statement.place, Some(date), insert.table.name.to_string());
            if let Ok(Some(written)) = &outcome {
                step.target.clone_from(&written.target);
                step.rows_read = written.rows;
                step.commit(written.committed.clone());
            }
            lock(report).add(step, started);
        }
        outcome?;
    }
    Ok(())
}

impl Task for IngestLayer {
    type Report = Ingested;

    fn run(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        match (&self.form, self.date, self.from.zip(self.to)) {
            (Some(Form::Datax(form)), ..) => form.run(context, report),
            (Some(Form::Hive(_)), ..) => Err(Error::unsupported("the `hive` form")
                .hint("run the script with `ingest-layer FILE` or `dwtasks sql -f FILE`")),
            (None, Some(date), _) => self.run_date(date, context, report),
            (None, None, Some(_)) if self.params.iter().any(|(name, _)| FROM_DATE.contains(&name.as_str())) => {
                Err(Error::invalid("--param cannot set a variable of the date, which --from and --to change"))
            }
            (None, None, Some((from, to))) => {
                from.through(to)?.into_iter().try_for_each(|date| self.run_date(date, context, report).at(date))
            }
            (None, None, None) => Err(Error::bug("no date was required")),
        }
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
        self.datax_form().is_none()
    }

    fn exit_code(&self, failure: Kind) -> i32 {
        self.datax_form().map_or(failure.exit_code(), |form| form.exit_code(failure))
    }
}
