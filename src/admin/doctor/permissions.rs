//! Whether other users of the host can read a secret, or change what runs.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Findings;
use crate::datax::Job;
use crate::error::Error;
use crate::project::{Project, Secret};

const OTHERS_READ: u32 = 0o004;
const OTHERS_WRITE: u32 = 0o002;
const OTHERS_ENTER: u32 = 0o001;

fn lets_others(file: &Path, right: u32) -> bool {
    let allows = |path: &Path, right| path.metadata().is_ok_and(|found| found.mode() & right != 0);
    allows(file, right) && file.ancestors().skip(1).all(|folder| allows(folder, OTHERS_ENTER))
}

pub fn check(project: &Project, jobs: &[Job], findings: &mut Findings) {
    let before = findings.0.len();
    let steps = Vec::from_iter(
        project.layer_names().flat_map(|layer| project.layer_steps(layer)).flatten().map(|step| step.path),
    );
    let mut holders = BTreeSet::new();
    for secret in project.secrets() {
        match secret {
            Secret::Text(_) => holders.extend(&project.file),
            Secret::File(path) => drop(holders.insert(path)),
            Secret::Env(_) => {}
        }
    }
    let written_out = jobs.iter().flat_map(Job::endpoints).filter_map(|endpoint| match &endpoint.password {
        Some(Secret::Text(password)) => Some(serde_json::json!(password).to_string()),
        _ => None,
    });
    let written_out = BTreeSet::from_iter(written_out);
    let holds_one = |path: &&std::path::PathBuf| {
        fs_err::read_to_string(path).is_ok_and(|text| written_out.iter().any(|password| text.contains(password)))
    };
    holders.extend(steps.iter().filter(holds_one));
    for file in holders.into_iter().filter(|file| lets_others(file, OTHERS_READ)) {
        let doubt = Error::invalid("it holds a secret, and every user of this host can read it");
        findings.doubt(project.shown(file), doubt.hint("run chmod o-r on it, or move the secret to `{ env: NAME }`"));
    }
    for file in BTreeSet::from_iter(project.file.iter().chain(&steps))
        .into_iter()
        .filter(|file| lets_others(file, OTHERS_WRITE))
    {
        findings.doubt(
            project.shown(file),
            Error::invalid("every user of this host can change it").hint("run chmod o-w on it"),
        );
    }
    if findings.0.len() == before {
        findings.check("file permissions", Ok(String::new()));
    }
}
