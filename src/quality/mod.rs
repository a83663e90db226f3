//! `quality-check`: a gate that judges a date's partitions by rule files.

mod checks;
mod evaluate;
mod report;
mod rules;
mod scope;

use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Parser, Subcommand};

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

impl QualityCheck {
    fn rule_files(&self, project: &Project) -> Result<Vec<RuleFile>> {
        let mut paths = indexmap::IndexSet::new();
        for given in &self.rules {
            let found = files::expand(&project.locate(given), &["yaml", "yml"])?;
            if found.is_empty() {
                return Err(Error::invalid(format!(
                    "{} holds no .yaml file, so nothing would be checked",
                    given.display()
                )));
            }
            paths.extend(found);
        }
        paths.iter().map(|path| RuleFile::read(path, project)).collect()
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
        let rule_files = self.rule_files(&context.project)?;
        let mut gate = evaluate::Gate::open(context, date, &variables)?;
        for file in &rule_files {
            let results = gate.judge(file);
            lock(report).rules.extend(results);
        }
        lock(report).verdict()
    }
}
