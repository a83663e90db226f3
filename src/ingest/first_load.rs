//! `--first-load`: before an incremental job's first date, all older rows go into the date before it.

use super::load::history_of;
use super::plan::{Load, Work};
use crate::datax::Writer;
use crate::error::{At, Error, Result};
use crate::lake::Place;
use crate::os::files;
use crate::task::Context;

const WINDOW_START: &str = "window_start";
/// MySQL's TIMESTAMP starts later, and compares with it all the same.
const DAWN: &str = "1900-01-01 00:00:00";

/// `None` for a job that has no window, or has a past: in the state database, or as files of the date before.
pub fn before(load: &Load, params: &[(String, String)], context: &Context) -> Result<Option<Load>> {
    let (Some(step), Some(date)) = (&load.step, load.date) else { return Ok(None) };
    if !files::read_text(&step.path)?.contains(WINDOW_START) {
        return Ok(None);
    }
    let params = [params, &[(WINDOW_START.into(), DAWN.into())]].concat();
    let first = Load {
        identity: load.identity.clone(),
        ..Load::of_step(&context.project, step, date.previous(), &params, false)?
    };
    let refuse = || {
        Error::unsupported("--first-load into anything but a folder for each date")
            .hint("load the older rows once, with --param window_start=TIME")
    };
    let Work::Ours(jobs) = &first.work else { return Err(refuse()).at(&load.name) };
    for (index, job) in jobs.iter().enumerate() {
        let Writer::Files(writer) = &job.writer else { return Err(refuse()).at(&load.name) };
        if first.writer_ignores_the_date {
            return Err(refuse()).at(&load.name);
        } else if history_of(&first, index, job, context).has_any()?
            || Place::open(&writer.system, &writer.folder)?.find()?.is_some_and(|files| !files.is_empty())
        {
            return Ok(None);
        }
    }
    tracing::info!("{} has never run, so all its older rows go into {}", load.name, date.previous());
    Ok(Some(first))
}
