//! `quality-check`: a gate that judges a date's partitions by rule files.

mod checks;
mod evaluate;
mod report;
mod rules;
mod scope;

use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Parser, Subcommand};
use indexmap::IndexSet;

use self::report::Checked;
use self::rules::RuleFile;
use crate::error::{Error, Result};
use crate::os::{files, lock};
use crate::project::{BusinessDate, Project, Variables};
use crate::task::{Context, Task, Unread};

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
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(hide = true)]
    Suggest(Unread),
}

fn rule_paths(given: &[PathBuf], project: &Project) -> Result<IndexSet<PathBuf>> {
    let mut paths = IndexSet::new();
    for given in given {
        let found = files::expand(&project.locate(given), &["yaml", "yml"])?;
        if found.is_empty() {
            return Err(Error::invalid(format!(
                "{} holds no .yaml file, so nothing would be checked",
                given.display()
            )));
        }
        paths.extend(found);
    }
    Ok(paths)
}

/// Each file with its number of rules, or its fault. With `binds`, that may be a table or column that the warehouse lacks.
pub fn inspect(
    context: &Context,
    given: &[PathBuf],
    date: BusinessDate,
    params: &[(String, String)],
    binds: bool,
) -> Vec<(String, Result<usize>)> {
    let (project, variables) = (&context.project, context.project.variables(Some(date)).with(params));
    let gate = (binds && !given.is_empty()).then(|| evaluate::Gate::open(context, date, &variables)).transpose();
    let inspect = |path: &PathBuf| {
        let file = RuleFile::read(path, project)?;
        gate.as_ref().map_err(Error::clone)?.iter().try_for_each(|gate| gate.inspect(&file)).map(|()| file.rules.len())
    };
    match rule_paths(given, project) {
        Ok(paths) => paths.iter().map(|path| (project.shown(path).to_string(), inspect(path))).collect(),
        Err(error) => vec![("rule files".into(), Err(error))],
    }
}

impl Task for QualityCheck {
    type Report = Checked;

    fn date(&self) -> Option<BusinessDate> {
        self.date
    }

    fn run(&self, context: &Context, report: &Mutex<Checked>) -> Result<()> {
        let (None, Some(date)) = (&self.command, self.date) else { return Err(Error::unsupported("suggesting rules")) };
        let variables = context.project.variables(Some(date)).with(&self.params);
        let paths = rule_paths(&self.rules, &context.project)?;
        let rule_files = paths.iter().map(|path| RuleFile::read(path, &context.project)).collect::<Result<Vec<_>>>()?;
        let gate = evaluate::Gate::open(context, date, &variables)?;
        for file in &rule_files {
            let results = gate.judge(file);
            lock(report).rules.extend(results);
        }
        lock(report).verdict()
    }
}
