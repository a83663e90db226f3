//! A layer's entries, expanded into the steps that run.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::yaml::{Scalar, Short};
use crate::error::{Error, Result};
use crate::os::files;

pub const STEP_EXTENSIONS: [&str; 3] = ["json", "sql", "hql"];
const MAX_REPEATS: usize = 10_000;

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct LayerEntry(Short<RepeatedJob>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RepeatedJob {
    job: PathBuf,
    #[serde(default)]
    for_each: IndexMap<String, Vec<Scalar>>,
    #[serde(default)]
    params: IndexMap<String, Scalar>,
    #[serde(default)]
    priority: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Datax,
    Sql,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub path: PathBuf,
    pub params: Vec<(String, String)>,
    /// Among neighbouring jobs, the higher starts first.
    pub priority: i32,
}

impl Step {
    /// Its file, and the values that tell it from the file's other repeats.
    pub fn name(&self, project: &super::Project) -> String {
        let (file, values) =
            (project.shown(&self.path), Vec::from_iter(self.params.iter().map(|(_, value)| value.as_str())));
        if values.is_empty() { file.to_string() } else { format!("{file} ({})", values.join(", ")) }
    }

    /// The job or script at `path`, or those below it in name order.
    pub fn all_at(path: &Path) -> Result<Vec<Step>> {
        let step = |path: PathBuf| {
            let kind = match () {
                _ if files::has_extension(&path, &["json"]) => StepKind::Datax,
                _ if files::has_extension(&path, &STEP_EXTENSIONS) => StepKind::Sql,
                _ => {
                    return Err(Error::invalid(format!(
                        "{} is neither a DataX job (.json) nor SQL (.sql, .hql)",
                        path.display()
                    )));
                }
            };
            Ok(Step { kind, path, params: Vec::new(), priority: 0 })
        };
        let steps = files::expand(path, &STEP_EXTENSIONS)?.into_iter().map(step).collect::<Result<Vec<_>>>()?;
        if steps.is_empty() {
            return Err(Error::invalid(format!("{} holds no .json, .sql or .hql file", path.display())));
        }
        Ok(steps)
    }
}

impl LayerEntry {
    pub(super) fn steps(&self, folder: &Path) -> Result<Vec<Step>> {
        let entry = match &self.0 {
            Short::Scalar(path) => return Step::all_at(&folder.join(path)),
            Short::Long(entry) => entry,
        };
        let mut repeats =
            vec![entry.params.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect::<Vec<_>>()];
        for (name, values) in &entry.for_each {
            if !(1..=MAX_REPEATS).contains(&(repeats.len() * values.len())) {
                return Err(Error::invalid(format!("`for_each` must give from 1 to {MAX_REPEATS} repeats")));
            }
            let with =
                |params: &[(String, String)], value: &Scalar| [params, &[(name.clone(), value.0.clone())]].concat();
            repeats = repeats.iter().flat_map(|params| values.iter().map(|value| with(params, value))).collect();
        }
        let steps = Step::all_at(&folder.join(&entry.job))?;
        Ok(repeats
            .iter()
            .flat_map(|params| {
                steps.iter().map(|step| Step { params: params.clone(), priority: entry.priority, ..step.clone() })
            })
            .collect())
    }
}
