//! `quality-check suggest`: proposes rules from a table's profile, tries them on it, and writes those that pass.

mod profile;
mod proposals;

use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::json;

use self::proposals::{Proposal, quoted};
use super::gate::{Extras, Gate};
use super::report::{Checked, Status};
use super::scope::Scope;
use super::selection;
use crate::error::{Error, Result};
use crate::lake::loose::Format;
use crate::os::{files, lock};
use crate::project::{BusinessDate, Project, Variables, yaml};

/// Profile a table, and write a rule file that it passes
#[derive(clap::Args)]
pub struct Suggest {
    /// A table, or the path of data files
    table: String,

    /// The business date whose data is taken for good
    #[arg(long, value_name = "D")]
    pub date: BusinessDate,

    /// The connection that has the table [default: the warehouse]
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,

    /// A partition key, where the project's does not fit, such as 'ds=${dt}'
    #[arg(long, value_name = "KEY=VALUE", value_parser = Variables::parse_pair)]
    partition: Vec<(String, String)>,

    /// How to read files, as `read:` says it, such as 'encoding: gbk'
    #[arg(long, value_name = "KEYS")]
    read: Option<String>,

    /// The file to write, which must be new [default: TABLE.yaml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Suggest {
    /// The lines of a rule file that say which rows are meant.
    fn head(&self, project: &Project) -> String {
        let is_files = self.table.contains(['/', '*']) || Format::of(self.table.as_ref()).is_some();
        let here = std::path::absolute(&self.table).ok().filter(|_| is_files && !self.table.contains("://"));
        let name = here.map_or(self.table.clone(), |path| project.shown(&path).to_string());
        let mut head = format!("{}: {}\n", if is_files { "files" } else { "table" }, quoted(&name));
        head.extend(self.connection.iter().map(|name| format!("connection: {}\n", quoted(name))));
        head.extend(self.read.iter().map(|keys| format!("read: {{ {keys} }}\n")));
        let keys: Vec<_> =
            self.partition.iter().map(|(key, value)| format!("{}: {}", quoted(key), quoted(value))).collect();
        head.extend((!keys.is_empty()).then(|| format!("partition: {{ {} }}\n", keys.join(", "))));
        head
    }

    fn path(&self) -> Result<PathBuf> {
        let name = self
            .table
            .rsplit('/')
            .map(|part| part.replace(['*', '?', '$', '{', '}'], ""))
            .find(|part| part.starts_with(char::is_alphanumeric));
        let path = self.out.clone().unwrap_or_else(|| format!("{}.yaml", name.as_deref().unwrap_or("rules")).into());
        match path.exists() {
            true => Err(Error::invalid(format!("{} exists", path.display())).hint("name a new file with --out")),
            false => Ok(path),
        }
    }

    pub fn run(&self, gate: &Gate, report: &Mutex<Checked>) -> Result<()> {
        let (path, head) = (self.path()?, self.head(&gate.context.project));
        let scope = Scope::open(gate, yaml::parse(&head, "the arguments".as_ref())?, self.date)?;
        let proposals = proposals::of(&scope, &profile::of(&scope)?)?;
        let trial: String =
            proposals.iter().flat_map(|proposal| &proposal.choices).map(|rule| format!("- {rule}\n")).collect();
        let selected = selection::parse(&format!("{head}rules:\n{trial}"), "", scope.project(), &gate.sites)?;
        let mut passes = gate
            .judge(&selected[0], Extras::default())
            .results
            .into_iter()
            .map(|result| result.status == Status::Passed);

        let mut text = format!(
            "# Suggested from the data of {}, which passes them. Change what you know better.\n{head}rules:\n",
            self.date
        );
        let (mut rules, mut last_reason) = (0, String::new());
        for Proposal { reason, choices, is_for_later } in proposals {
            let passing: Vec<_> = choices.iter().zip(passes.by_ref()).filter(|(_, passes)| *passes).collect();
            let line = match passing.first() {
                Some((rule, _)) => (rules += 1, format!("  - {rule}\n")).1,
                None if is_for_later => format!("  # - {}\n", choices[0]),
                None => continue,
            };
            text.extend((reason != last_reason).then(|| format!("\n  # {reason}\n")).into_iter().chain([line]));
            last_reason = reason;
        }
        files::replace(&path, text.as_bytes())?;
        let mut report = lock(report);
        report.more.extend([("file".into(), json!(path)), ("suggested".into(), json!(rules))]);
        report.shown = format!("{text}\nWrote {rules} rules to {}\n", path.display());
        Ok(())
    }
}
