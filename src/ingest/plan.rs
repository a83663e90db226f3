//! Every step of a date, planned before any of them runs, so that a mistake in the last one changes nothing.

use std::path::Path;

use super::derive;
use super::foreign::Foreign;
use crate::datax::{Job, Reader, Resolved, Surroundings, Writer};
use crate::error::{At, Error, Result};
use crate::hiveql::{Planned, Planner, Script};
use crate::os::{digest, files};
use crate::project::{Address, BusinessDate, Project, Step, StepKind, Variables};
use crate::warehouse::LakeCatalog;

pub enum Stage {
    /// Neighbouring jobs of one layer, which may run side by side.
    Loads(Vec<Load>),
    Sql {
        name: String,
        statements: Vec<Planned>,
        digest: String,
    },
}

pub struct Load {
    pub name: String,
    pub date: Option<BusinessDate>,
    pub work: Work,
    /// Stands for the job and its parameters, whatever the date, and whatever edits its file has had.
    pub identity: String,
    /// Stands for its text with the variables filled in.
    pub digest: String,
    pub reader_ignores_the_date: bool,
    pub writer_ignores_the_hour: bool,
    priority: i32,
}

pub enum Work {
    Ours(Vec<Job>),
    Foreign(Foreign),
}

impl Stage {
    pub fn step_names(&self) -> Vec<&str> {
        match self {
            Stage::Loads(loads) => loads.iter().map(|load| load.name.as_str()).collect(),
            Stage::Sql { name, .. } => vec![name],
        }
    }
}

pub fn target(job: &Job, project: &Project) -> String {
    match &job.writer {
        Writer::Database(writer) => format!("{} in {}", writer.table, writer.endpoint.address),
        Writer::Files(writer) if writer.system.is_local() => project.shown(&writer.folder).to_string(),
        Writer::Files(writer) => writer.system.shown(&writer.folder),
        Writer::Stream(writer) => writer.file.as_ref().map_or("stdout".into(), |file| project.shown(file).to_string()),
        Writer::StreamLoad(writer) => format!("{}.{} by Stream Load", writer.database, writer.table),
    }
}

/// A missing ODBC driver is found before any write, so that DataX can take the job.
fn check_drivers(job: &Job) -> Result<()> {
    let read = if let Reader::Database(reader) = &job.reader { reader.endpoints().collect() } else { Vec::new() };
    let written = if let Writer::Database(writer) = &job.writer { Some(&writer.endpoint) } else { None };
    read.into_iter().chain(written).try_for_each(|endpoint| match &endpoint.address {
        Address::Odbc(address) => crate::connect::odbc::driver(address).map(drop),
        _ => Ok(()),
    })
}

impl Load {
    /// A job with no date, known by its text alone. With `offline`, nothing is connected to or changed.
    pub fn of_text(
        project: &Project,
        name: String,
        template: &str,
        variables: &Variables,
        offline: bool,
    ) -> Result<Load> {
        let surroundings = Surroundings { variables, project, name: &name };
        let resolved = Resolved::of(template, surroundings)?;
        let planned = resolved
            .plan(surroundings)
            .and_then(|jobs| jobs.iter().filter(|_| !offline).try_for_each(check_drivers).at(&name).map(|()| jobs));
        let work = match planned {
            Ok(jobs) => {
                jobs.iter().filter(|_| !offline).try_for_each(|job| derive::define_table(job, project)).at(&name)?;
                Work::Ours(jobs)
            }
            Err(error) if error.is_unsupported && project.ingest.datax.is_some() => Work::Foreign(Foreign {
                name: name.clone(),
                template: template.into(),
                variables: variables.clone(),
                reason: error.message,
            }),
            Err(error) if error.is_unsupported => {
                let ours = error.hint.as_ref().map(|hint| format!("{hint}; or ")).unwrap_or_default();
                return Err(error.hint(format!(
                    "{ours}name your own DataX for such jobs, under `ingest: {{ datax }}` in dwtasks.yaml"
                )));
            }
            Err(error) => return Err(error),
        };
        let digest = resolved.digest();
        Ok(Load {
            name,
            date: None,
            work,
            identity: digest.clone(),
            digest,
            reader_ignores_the_date: false,
            writer_ignores_the_hour: false,
            priority: 0,
        })
    }

    fn of_step(
        project: &Project,
        step: &Step,
        date: BusinessDate,
        params: &[(String, String)],
        offline: bool,
    ) -> Result<Load> {
        let (file, template) = (project.shown(&step.path).to_string(), files::read_text(&step.path)?);
        let params: std::collections::BTreeMap<_, _> = step.params.iter().chain(params).cloned().collect();
        let variables = |date| project.variables(Some(date)).with(&Vec::from_iter(params.clone()));
        let repeat: Vec<&str> = step.params.iter().map(|(_, value)| value.as_str()).collect();
        let name = if repeat.is_empty() { file.clone() } else { format!("{file} ({})", repeat.join(", ")) };
        let load = Load::of_text(project, name, &template, &variables(date), offline)?;
        // Whether the reader and the writer are the same as they would be on another date.
        let sides_on =
            |date| Resolved::of(&template, Surroundings { variables: &variables(date), project, name: &file });
        let now = sides_on(date)?;
        let same_on =
            |other| sides_on(other).map(|then| ["reader", "writer"].map(|side| now.side(side) == then.side(side)));
        let used = params.iter().filter(|(name, _)| template.contains(name.as_str()));
        Ok(Load {
            date: Some(date),
            identity: digest([file.clone(), format!("{:?}", used.collect::<Vec<_>>())]),
            reader_ignores_the_date: same_on(date.next())? == [true, false],
            writer_ignores_the_hour: date.is_hourly()
                && same_on(date.other_hour_of_the_day())? == [false, true]
                && !same_on(date.a_day_later())?[1],
            priority: step.priority,
            ..load
        })
    }

    pub fn target(&self, project: &Project) -> String {
        match &self.work {
            Work::Ours(jobs) => target(&jobs[0], project),
            Work::Foreign(_) => format!("the target of {}, by DataX", self.name),
        }
    }
}

fn steps_of(project: &Project, target: &str) -> Result<Vec<Step>> {
    if project.layer_names().any(|layer| layer == target) {
        return project.layer_steps(target);
    }
    match project.locate(Path::new(target)) {
        path if path.exists() => Step::all_at(&path),
        _ if project.timezone.is_none() => {
            Err(Error::invalid(format!("`{target}` is no file, and there is no project to hold a layer of that name"))
                .hint("name the project with --project or DWTASKS_PROJECT"))
        }
        _ => {
            Err(Error::invalid(format!("`{target}` is neither a layer nor a file"))
                .suggest(target, project.layer_names()))
        }
    }
}

/// With `unbuilt`, the tables that the project's scripts create are taken to exist, so that a fresh checkout can be checked.
pub fn plan(
    project: &Project,
    targets: &[String],
    date: BusinessDate,
    params: &[(String, String)],
    unbuilt: bool,
) -> Result<Vec<Stage>> {
    let steps = targets.iter().map(|target| steps_of(project, target)).collect::<Result<Vec<_>>>()?;
    let has_sql = steps.iter().flatten().any(|step| step.kind == StepKind::Sql);
    let catalog = has_sql.then(|| LakeCatalog::of_warehouse(project)).transpose()?;
    let mut planner = catalog.as_ref().map(|catalog| Planner::new(catalog));
    let of_date = project.variables(Some(date));
    if let Some(planner) = planner.as_mut().filter(|_| unbuilt) {
        planner.assume_tables_of(&project.scripts()?, &of_date.with(params))?;
    }
    let mut stages = Vec::new();
    for steps in steps {
        let mut loads = Vec::new();
        for step in steps {
            let Some(planner) = planner.as_mut().filter(|_| step.kind == StepKind::Sql) else {
                let place = loads.partition_point(|earlier: &Load| earlier.priority >= step.priority);
                loads.insert(place, Load::of_step(project, &step, date, params, unbuilt)?);
                continue;
            };
            let variables = of_date.with(step.params.iter().chain(params));
            let (name, text) = (project.shown(&step.path).to_string(), files::read_text(&step.path)?);
            if text.trim().is_empty() {
                return Err(Error::invalid(format!("{name} is empty")));
            }
            let statements = planner.plan(Script { name: &name, text: &text, variables: &variables })?;
            let digest = digest([&name, &date.to_string(), &format!("{:?}{params:?}", step.params)]);
            stages.extend([Stage::Loads(std::mem::take(&mut loads)), Stage::Sql { name, statements, digest }]);
        }
        stages.push(Stage::Loads(loads));
    }
    Ok(stages)
}
