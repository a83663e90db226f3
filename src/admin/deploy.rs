//! `dwtasks deploy`: workflow files into DolphinScheduler.

use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};

use super::Figures;
use crate::error::{At, Error, Result};
use crate::os::files;
use crate::project::{Project, Secret};
use crate::scheduler::dolphin::{self, Client, Family, Workflow};

const TOKEN: &str = "DOLPHINSCHEDULER_TOKEN";

#[derive(Args)]
#[command(after_help = "The token is read from DOLPHINSCHEDULER_TOKEN.")]
pub struct Deploy {
    /// Workflow files, or folders of them
    #[arg(default_value = "ds-workflows")]
    workflows: Vec<PathBuf>,

    /// Such as http://HOST:12345/dolphinscheduler
    #[arg(long, env = "DOLPHINSCHEDULER_URL")]
    url: Option<url::Url>,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Write a file for its Import Workflow button instead
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    import_file: Option<PathBuf>,

    /// The version that is to import it; 3.4 has no import
    #[arg(long = "for", value_name = "VERSION", default_value = "3.2", requires = "import_file")]
    version: Version,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Version {
    #[value(name = "3.1")]
    First,
    #[value(name = "3.2")]
    Second,
    #[value(name = "3.3")]
    Third,
}

impl Deploy {
    fn read(&self, project: &Project) -> Result<Vec<Workflow>> {
        let paths = self
            .workflows
            .iter()
            .map(|given| files::expand(&project.locate(given), &["yaml", "yml"]))
            .collect::<Result<Vec<_>>>()?;
        let read = |path: &PathBuf| Workflow::parse(&files::read_text(path)?, project.shown(path).to_string().as_ref());
        let (workflows, mut seen) =
            (paths.iter().flatten().map(read).collect::<Result<Vec<_>>>()?, std::collections::HashSet::new());
        if let Some(again) = workflows.iter().find(|workflow| !seen.insert((&workflow.project, &workflow.name))) {
            return Err(Error::invalid(format!("two files define the workflow {}", again.name)));
        }
        if workflows.is_empty() { Err(Error::invalid("there is no .yaml file to deploy")) } else { Ok(workflows) }
    }

    pub fn run(&self, project: &Project, report: &Mutex<Figures>) -> Result<()> {
        let workflows = self.read(project)?;
        // Also shows any fault of theirs before the server is touched.
        let file = dolphin::import_file(
            &workflows,
            project,
            if self.version == Version::Third { Family::Workflow } else { Family::Process },
        )?;
        if let Some(path) = &self.import_file {
            for workflow in workflows.iter().filter(|workflow| workflow.has_switch()) {
                tracing::warn!(
                    "importing gives tasks new codes, so look at the branches of {}'s SWITCH afterwards",
                    workflow.name
                );
            }
            Figures::set(report, "file", path.display().to_string());
            return files::replace(path, format!("{file:#}\n").as_bytes());
        }
        let url = self.url.as_ref().ok_or_else(|| {
            Error::invalid("no server is named").hint("pass --url or set DOLPHINSCHEDULER_URL, or use --import-file")
        })?;
        let token = std::env::var(TOKEN).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| {
            Error::invalid(format!("{TOKEN} is not set")).hint("make a token under Security, Token Manage")
        })?;
        Secret::conceal(&token);
        let (client, mut changed) = (Client::open(url, token)?, Map::new());
        Figures::set(report, "dry_run", self.dry_run);
        for workflow in &workflows {
            changed.insert(
                workflow.name.clone(),
                json!(dolphin::deploy(&client, workflow, project, self.dry_run).at(&workflow.name)?),
            );
            Figures::set(report, "changes", Value::Object(changed.clone()));
        }
        Ok(())
    }
}
