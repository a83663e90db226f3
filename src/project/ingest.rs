//! The `ingest:` section.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::connection::USUAL_PATIENCE;
use super::parse_duration;
use super::yaml::Scalar;
use crate::error::Result;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct IngestEntry {
    datax: Option<PathBuf>,
    python: Option<String>,
    keep_replaced: Option<Scalar>,
    stall_timeout: Option<Scalar>,
}

pub struct IngestSettings {
    /// The command that starts the user's own DataX, for the jobs that we cannot run.
    pub datax: Option<Vec<PathBuf>>,
    pub keep_replaced: Duration,
    pub stall_timeout: Duration,
}

impl Default for IngestSettings {
    fn default() -> Self {
        // Long enough for Friday night's mistake to be found on Monday.
        IngestSettings { datax: None, keep_replaced: Duration::from_hours(72), stall_timeout: USUAL_PATIENCE }
    }
}

impl IngestEntry {
    pub(super) fn resolve(self, folder: &Path) -> Result<IngestSettings> {
        let usual = IngestSettings::default();
        let python = self
            .datax
            .iter()
            .filter(|file| file.extension().is_some_and(|found| found == "py"))
            .map(|_| self.python.as_deref().unwrap_or("python3").into());
        Ok(IngestSettings {
            datax: self.datax.as_ref().map(|file| python.chain([folder.join(file)]).collect()),
            keep_replaced: match self.keep_replaced {
                Some(Scalar(text)) if text.trim_end_matches(char::is_alphabetic) == "0" => Duration::ZERO,
                written => written.map_or(Ok(usual.keep_replaced), |text| parse_duration(&text.0))?,
            },
            stall_timeout: self.stall_timeout.map_or(Ok(usual.stall_timeout), |text| parse_duration(&text.0))?,
        })
    }
}
