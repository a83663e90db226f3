//! `--first-load`: before an incremental job's first date, all older rows go into the date before it.

use super::history::History;
use super::load::history_of;
use super::plan::{Load, Work};
use crate::datax::Writer;
use crate::error::{At, Error, Result};
use crate::lake::Place;
use crate::os::digest;
use crate::os::files;
use crate::task::Context;

const WINDOW_START: &str = "window_start";
/// MySQL's TIMESTAMP starts later, and compares with it all the same.
const DAWN: &str = "1900-01-01 00:00:00";

/// What to run in place of `load`, in order; nothing if it is to run as it is.
pub fn plan(load: &Load, is_asked: bool, params: &[(String, String)], context: &Context) -> Result<Vec<Load>> {
    let (Some(step), Some(date)) = (&load.step, load.date) else { return Ok(Vec::new()) };
    let of_date = |date, params: &[_]| -> Result<Load> {
        Ok(Load { identity: load.identity.clone(), ..Load::of_step(&context.project, step, date, params, false)? })
    };
    if params.iter().any(|(name, _)| name == WINDOW_START) || !files::read_text(&step.path)?.contains(WINDOW_START) {
        return Ok(Vec::new());
    }
    let from_dawn = [params, &[(WINDOW_START.into(), DAWN.into())]].concat();
    if mark(load, context).past().loaded_at.is_some() {
        tracing::info!("{date} holds the first load of {}, so all older rows are read again", load.name);
        return Ok(vec![of_date(date, &from_dawn)?]);
    }
    let first = is_asked.then(|| of_date(date.previous(), &from_dawn)).transpose()?;
    match first {
        Some(first) if is_due(&first, context).at(&load.name)? => {
            tracing::info!("{} has never run, so all its older rows go into {}", load.name, date.previous());
            // Before the rows, so that a crash cannot leave them unmarked.
            mark(&first, context).record("", &Default::default());
            Ok(vec![first, of_date(date, params)?])
        }
        _ => Ok(Vec::new()),
    }
}

/// That this folder holds a first load, which a rerun of its date must not cut down to one day.
fn mark<'a>(load: &Load, context: &'a Context) -> History<'a> {
    History { state: &context.state, job_key: digest(["first load", &load.target(&context.project)]), date: load.date }
}

/// Not if the job has a past: in the state database, or as files of that date.
fn is_due(first: &Load, context: &Context) -> Result<bool> {
    let refuse = || {
        Error::unsupported("--first-load into anything but a folder for each date")
            .hint("load the older rows once, with --param window_start=TIME")
    };
    let Work::Ours(jobs) = &first.work else { return Err(refuse()) };
    for (index, job) in jobs.iter().enumerate() {
        let Writer::Files(writer) = &job.writer else { return Err(refuse()) };
        if first.writer_ignores_the_date {
            return Err(refuse());
        } else if history_of(first, index, job, context).has_any()?
            || Place::open(&writer.system, &writer.folder)?.find()?.is_some_and(|files| !files.is_empty())
        {
            return Ok(false);
        }
    }
    Ok(true)
}
