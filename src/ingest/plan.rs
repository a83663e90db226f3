//! Every step of a date, planned before any of them runs, so that a mistake in the last one changes nothing.

use std::path::Path;

use crate::datax::{Job, Surroundings, Writer};
use crate::error::{Error, Result};
use crate::hiveql::{Planned, Planner, Script};
use crate::os::{digest, files};
use crate::project::{BusinessDate, Project, Step, StepKind, Variables};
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
    pub job: Job,
}

impl Stage {
    pub fn step_names(&self) -> Vec<&str> {
        match self {
            Stage::Loads(loads) => loads.iter().map(|load| load.name.as_str()).collect(),
            Stage::Sql { name, .. } => vec![name],
        }
    }
}

impl Load {
    pub fn plan(project: &Project, path: &Path, variables: &Variables) -> Result<Load> {
        let name = project.shown(path).to_string();
        Ok(Load { job: Job::load(path, Surroundings { variables, folder: &project.folder, name: &name })?, name })
    }

    pub fn target(&self, project: &Project) -> String {
        match &self.job.writer {
            Writer::Database(writer) => format!("{} in {}", writer.table, writer.endpoint.address),
            Writer::Files(writer) => project.shown(&writer.folder).to_string(),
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
            let variables = of_date.with(step.params.iter().chain(params));
            let Some(planner) = planner.as_mut().filter(|_| step.kind == StepKind::Sql) else {
                loads.push(Load::plan(project, &step.path, &variables)?);
                continue;
            };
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
