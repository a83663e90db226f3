//! Every step of a date, planned before any of them runs, so that a mistake in the last one changes nothing.

use std::path::Path;

use super::derive;
use super::foreign::Foreign;
use crate::datax::{Job, Resolved, Surroundings, Writer};
use crate::error::{At, Error, Result};
use crate::graph::Order;
use crate::hiveql::Planner;
use crate::os::{digest, files};
use crate::project::{Address, BusinessDate, Project, Step, StepKind, Variables};
use crate::script::{self, Script};
use crate::warehouse::{LakeCatalog, find_files, find_zone};

pub enum Stage {
    /// Neighbouring jobs of one layer, which may run side by side.
    Loads(Vec<Load>),
    /// Neighbouring scripts of one layer, each with what stands for it on this date.
    Scripts(Vec<(Script, String)>, Order),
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
    pub writer_ignores_the_date: bool,
    pub writer_ignores_the_hour: bool,
    /// A whole day would go where the writer puts one hour.
    pub lacks_an_hour: bool,
    pub step: Option<Step>,
}

pub enum Work {
    Ours(Vec<Job>),
    Foreign(Foreign),
}

impl Stage {
    pub fn step_names(&self) -> Vec<&str> {
        match self {
            Stage::Loads(loads) => loads.iter().map(|load| load.name.as_str()).collect(),
            Stage::Scripts(scripts, order) => {
                order.sequence.iter().map(|&index| scripts[index].0.name.as_str()).collect()
            }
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
    job.endpoints().try_for_each(|endpoint| match &endpoint.address {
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
        let is_parquet = |side| {
            resolved.side(side)["parameter"]["fileType"]
                .as_str()
                .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("parquet"))
        };
        if !offline && ["reader", "writer"].into_iter().any(is_parquet) {
            find_zone(project).at(&name)?;
        }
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
            writer_ignores_the_date: false,
            writer_ignores_the_hour: false,
            lacks_an_hour: false,
            step: None,
        })
    }

    pub fn of_step(
        project: &Project,
        step: &Step,
        date: BusinessDate,
        params: &[(String, String)],
        offline: bool,
    ) -> Result<Load> {
        let (file, template) = (project.shown(&step.path).to_string(), files::read_text(&step.path)?);
        find_files(project, &template, offline)?;
        let variables = |date| project.variables(Some(date)).with(step.params.iter().chain(params));
        let load = Load::of_text(project, step.name(project), &template, &variables(date), offline)?;
        // Whether the reader and the writer are the same as they would be on another date.
        let sides_on =
            |date| Resolved::of(&template, Surroundings { variables: &variables(date), project, name: &file });
        let now = sides_on(date)?;
        let same_as = |then: Resolved| ["reader", "writer"].map(|side| now.side(side) == then.side(side));
        let same_on = |other| sides_on(other).map(same_as);
        let other_hour = [("hour".to_owned(), "01".to_owned())];
        let at_another_hour = project.variables(Some(date)).with(other_hour.iter().chain(&step.params).chain(params));
        Ok(Load {
            date: Some(date),
            identity: identity(&file, &template, step, params),
            reader_ignores_the_date: same_on(date.next())? == [true, false],
            writer_ignores_the_date: same_on(date.next())?[1],
            writer_ignores_the_hour: date.is_hourly()
                && same_on(date.other_hour_of_the_day())? == [false, true]
                && !same_on(date.a_day_later())?[1],
            lacks_an_hour: !date.is_hourly()
                && same_as(Resolved::of(
                    &template,
                    Surroundings { variables: &at_another_hour, project, name: &file },
                )?) == [true, false],
            step: Some(step.clone()),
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

/// Stands for a file and the parameters that it uses, whatever edits it has had.
fn identity(file: &str, text: &str, step: &Step, params: &[(String, String)]) -> String {
    let params: std::collections::BTreeMap<_, _> = step.params.iter().chain(params).cloned().collect();
    let used = params.iter().filter(|(name, _)| text.contains(name.as_str()));
    digest([file, &format!("{:?}", used.collect::<Vec<_>>())])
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
    let catalog = LakeCatalog::if_warehouse(project);
    let mut planner = catalog.as_ref().map(|catalog| Planner::new(catalog));
    if let Some(planner) =
        planner.as_mut().filter(|_| unbuilt && steps.iter().flatten().any(|step| step.kind == StepKind::Sql))
    {
        planner.assume_tables_of(&project.scripts()?, &project.variables(Some(date)).with(params))?;
    }
    let mut stages = Vec::new();
    for steps in steps.iter().flat_map(|steps| steps.chunk_by(|left, right| left.kind == right.kind)) {
        if steps[0].kind == StepKind::Datax {
            let mut loads = steps
                .iter()
                .map(|step| Load::of_step(project, step, date, params, unbuilt))
                .collect::<Result<Vec<_>>>()?;
            loads.sort_by_key(|load| std::cmp::Reverse(load.step.as_ref().map(|step| step.priority)));
            stages.push(Stage::Loads(loads));
            continue;
        }
        let mut scripts =
            steps.iter().map(|step| read_script(project, step, date, params, unbuilt)).collect::<Result<Vec<_>>>()?;
        let order = Order::of(&scripts.iter().map(|(script, _)| script.footprint()).collect::<Vec<_>>());
        for (reader, table) in &order.circles {
            tracing::info!(
                "{} reads {table} before this layer writes it, since the writer has to come later",
                scripts[*reader].0.name
            );
        }
        if let Some(planner) = &mut planner {
            order.sequence.iter().try_for_each(|&index| scripts[index].0.plan(planner))?;
        }
        stages.push(Stage::Scripts(scripts, order));
    }
    Ok(stages)
}

/// Every step of every layer, planned by itself and with nothing opened. A DataX job that we run gives its plans.
pub fn inspect(project: &Project, date: BusinessDate, params: &[(String, String)]) -> Vec<(String, Result<Vec<Job>>)> {
    let catalog = LakeCatalog::if_warehouse(project);
    let mut planner = catalog.as_ref().map(|catalog| Planner::new(catalog));
    if let (Some(planner), Ok(scripts)) = (&mut planner, project.scripts()) {
        // A script that cannot be read is named below.
        let _ = planner.assume_tables_of(&scripts, &project.variables(Some(date)).with(params));
    }
    let mut plan = |step: &Step| match step.kind {
        StepKind::Datax => match Load::of_step(project, step, date, params, true)?.work {
            Work::Ours(jobs) => Ok(jobs),
            Work::Foreign(_) => {
                match project.ingest.datax.iter().flatten().last().filter(|program| !program.exists()) {
                    Some(program) => {
                        Err(Error::invalid(format!("it needs DataX, and {} is missing", program.display()))
                            .hint("mend `ingest: { datax }`"))
                    }
                    None => Ok(Vec::new()),
                }
            }
        },
        StepKind::Sql => {
            let (mut script, _) = read_script(project, step, date, params, true)?;
            planner.iter_mut().try_for_each(|planner| script.plan(planner)).map(|()| Vec::new())
        }
    };
    let mut found = Vec::new();
    for layer in project.layer_names() {
        match project.layer_steps(layer) {
            Ok(steps) => found.extend(steps.iter().map(|step| (project.shown(&step.path).to_string(), plan(step)))),
            Err(error) => found.push((format!("layer `{layer}`"), Err(error))),
        }
    }
    found
}

fn read_script(
    project: &Project,
    step: &Step,
    date: BusinessDate,
    params: &[(String, String)],
    offline: bool,
) -> Result<(Script, String)> {
    let (name, text) = (project.shown(&step.path).to_string(), files::read_text(&step.path)?);
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("{name} is empty")));
    }
    find_files(project, &text, offline)?;
    let variables = project.variables(Some(date)).with(step.params.iter().chain(params));
    let reader = script::reader(project, variables)?.read(&name, &text);
    let (text, sources) = (reader.texts.clone(), reader.finish()?);
    Ok((
        Script::new(project, &step.name(project), sources, Some(date))?,
        digest([identity(&name, &text, step, params), date.to_string()]),
    ))
}
