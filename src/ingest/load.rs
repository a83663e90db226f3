//! Running one DataX job.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::destination::{Destination, split_partition};
use super::history::{History, Past};
use super::plan::{Load, Work};
use super::rejects::Rejects;
use super::report::{Ingested, StepReport};
use super::sink::{DatabaseSink, Ledger, PrintedSink, StreamLoadSink};
use super::source::{self, Shaped};
use super::{derive, drift, foreign};
use crate::datax::{FileWriter, Job, WriteMode, Writer};
use crate::error::{Error, Result};
use crate::flow::{self, Sink, Source};
use crate::lake::{FileSink, Place, Replace};
use crate::os::{digest, lock, unique_token};
use crate::task::Context;

/// What to do where a new run would append what an earlier one has.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Rerun {
    /// Replace the files that the earlier run wrote
    Replace,
    /// Add the rows again
    Add,
    #[value(skip)]
    AddAndWarn,
}

#[derive(Clone, Copy)]
pub struct Choices<'a> {
    pub rerun: Option<Rerun>,
    pub force: bool,
    pub run_key: Option<&'a str>,
    /// When the backfill that this belongs to was first started, on the state database's clock.
    pub backfill_start: Option<i64>,
    /// Whether other runs have been at work since that backfill's last try.
    pub is_disturbed: bool,
}

/// Of the job at this place in the load.
pub fn history_of<'a>(load: &Load, index: usize, job: &Job, context: &'a Context) -> History<'a> {
    // A folder changes with the date, and its files say for themselves who wrote them.
    let table =
        if matches!(job.writer, Writer::Files(_)) { String::new() } else { super::plan::target(job, &context.project) };
    History { state: &context.state, job_key: digest([&load.identity, &index.to_string(), &table]), date: load.date }
}

pub fn run(load: &Load, choices: Choices, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
    let record = |target: String, work: &dyn Fn(&mut StepReport) -> Result<()>| {
        let (started, mut step) = (Instant::now(), StepReport::new(&load.name, load.date, target));
        let outcome = work(&mut step);
        lock(report).add(step, started);
        outcome.map_err(|error| error.at(&load.name))
    };
    let jobs = match &load.work {
        Work::Ours(jobs) => jobs,
        Work::Foreign(job) => return record(load.target(&context.project), &|step| foreign::run(job, context, step)),
    };
    jobs.iter().enumerate().try_for_each(|(index, job)| {
        let target = super::plan::target(job, &context.project);
        let history = history_of(load, index, job, context);
        let run_key = choices.run_key.map_or_else(unique_token, |key| digest([key]));
        let transfer = Transfer { load, job, choices, context, past: history.past(), history, run_key };
        record(target, &|step| {
            let may_be_stale = choices.is_disturbed && load.writer_ignores_the_date && job.writer.is_repeatable();
            if !may_be_stale
                && transfer.past.loaded_at.zip(choices.backfill_start).is_some_and(|(loaded, start)| loaded >= start)
            {
                step.status = "skipped";
                return Ok(());
            }
            let destination =
                if let Writer::Files(writer) = &job.writer { Destination::of(writer, &context.project)? } else { None };
            let outcome = transfer.run(destination.as_ref(), step);
            // Each of its tables commits by itself.
            step.atomic &= jobs.len() == 1;
            outcome.map_err(|error| destination.iter().fold(error, |error, found| error.about(&found.table.name)))
        })
    })
}

struct Transfer<'a> {
    load: &'a Load,
    job: &'a Job,
    choices: Choices<'a>,
    context: &'a Context,
    history: History<'a>,
    past: Past,
    run_key: String,
}

impl Transfer<'_> {
    fn run(&self, destination: Option<&Destination>, step: &mut StepReport) -> Result<()> {
        let (job, Context { project, state, .. }) = (self.job, self.context);
        if let Some(date) = self.load.date.filter(|_| self.load.lacks_an_hour) {
            return Err(Error::invalid(format!(
                "{} writes to a target for each ${{hour}}, and {date} is a whole day",
                self.load.name
            ))
            .hint(format!("give an hour, such as {date}T10, or a range with --from {date}T00 --to {date}T23")));
        }
        let ledger_key = self.choices.run_key.map(|key| digest([key, &self.load.digest, &step.target]));
        let ledger = Ledger::new(self.context, job.writer.is_repeatable(), ledger_key, &step.target);
        let mut source = None;
        let sink: Box<dyn Sink> = match &job.writer {
            Writer::Files(writer) => Box::new(self.file_sink(writer, destination, &mut source)?),
            Writer::Stream(writer) => Box::new(PrintedSink::open(writer)?),
            Writer::Database(writer) => Box::new(DatabaseSink::open(writer, state, ledger.clone())?),
            Writer::StreamLoad(writer) => {
                Box::new(StreamLoadSink::open(writer, project.ingest.stall_timeout, state, ledger.clone())?)
            }
        };
        if matches!(job.writer, Writer::Database(_) | Writer::StreamLoad(_)) {
            if ledger.is_done()? {
                tracing::info!("{}: an earlier try of this run has written these rows", self.load.name);
                step.status = "skipped";
                return Ok(());
            }
            self.check_rerun_into_a_table()?;
        }
        let source =
            source.map_or_else(|| source::open(job, Some(sink.columns().len()).filter(|&width| width > 0)), Ok)?;
        let columns =
            drift::check(job, source.columns(), sink.columns(), self.past.columns.as_ref(), self.choices.force)?;
        if job.settings.dry_run {
            step.status = "planned";
            return Ok(());
        }
        if self.load.reader_ignores_the_date && self.past.has_later_date {
            tracing::warn!("{}: the reader ignores the date, so this earlier date gets today's data", self.load.name);
        }
        let file = format!("rejected/{}-{}.jsonl", self.context.run.as_str(), self.history.job_key);
        let rejects = Rejects::new(project.work_folder.join(file), job.settings.error_limit());
        let shaped = Shaped::new(source.as_ref(), job, sink.columns());
        let (counts, staged) =
            flow::transfer(&shaped, sink.as_ref(), job.settings.pace, &|rows, earlier| rejects.keep(rows, earlier));
        step.count(counts);
        (step.rejects_file, step.atomic) = (rejects.file(), sink.is_atomic());
        staged?;
        rejects.judge(&self.load.name, counts.read)?;
        if counts.read == 0 && job.settings.requires_rows {
            return Err(Error::failed("the source has no rows, and the job says requireRows"));
        }
        // Or the version that we read would outlive the swap.
        drop(source);
        let committed = sink.commit()?;
        destination.map_or(Ok(()), Destination::register)?;
        step.commit(committed);
        if step.rows_written > 0 || job.writer.is_repeatable() {
            self.history.record(&self.run_key, &columns);
        }
        match job.settings.error_limit().allows(step.rows_rejected, step.rows_read) {
            true => Ok(()),
            false => Err(Error::failed(format!(
                "the server rejected {} rows, more than errorLimit allows, and has loaded the rest",
                step.rows_rejected
            ))),
        }
    }

    /// An earlier run has appended the same job, date and parameters.
    fn check_second_append(&self, how_to_replace: &str) -> Result<()> {
        let message = "an earlier run has loaded this job with the same date and parameters";
        match self.choices.rerun {
            Some(Rerun::Add) => Ok(()),
            Some(Rerun::AddAndWarn) => {
                tracing::warn!("{}: {message}, so its rows are now there twice", self.load.name);
                Ok(())
            }
            _ => Err(Error::invalid(format!("{message}, and this one would add its rows again"))
                .hint(format!("{how_to_replace}, or pass --rerun add to keep both"))),
        }
    }

    /// `age` is how long ago this date's data was loaded.
    fn check_overwrite(&self, age: Duration) -> Result<()> {
        let Some(date) = self.load.date.filter(|_| !self.choices.force) else { return Ok(()) };
        if self.load.writer_ignores_the_hour && self.past.this_date.is_none() {
            return Err(Error::invalid(format!(
                "the job reads only the hour {date}, and would replace what its whole day has"
            ))
            .hint("write to a target for each ${hour}, or pass --force"));
        }
        if self.load.reader_ignores_the_date
            && (self.past.has_later_date || age > date.end().duration_since(date.start()).unsigned_abs())
        {
            return Err(Error::invalid(format!(
                "the reader ignores the date, so the snapshot of {date} would be overwritten with today's data"
            ))
            .hint("pass --force if that is what you want"));
        }
        Ok(())
    }

    fn check_rerun_into_a_table(&self) -> Result<()> {
        match self.past.this_date {
            Some(age) if self.job.writer.is_repeatable() => self.check_overwrite(age),
            Some(_) => self.check_second_append(
                "rows in a table cannot be told apart, so give the job a preSql that deletes them",
            ),
            None => Ok(()),
        }
    }

    /// A file's name holds its job, date and run, which is how a retry finds and replaces it.
    /// Where the source decides the columns, it is opened here.
    fn file_sink<'s>(
        &'s self,
        writer: &FileWriter,
        table: Option<&Destination>,
        source: &mut Option<Box<dyn Source + 's>>,
    ) -> Result<FileSink> {
        let project = &self.context.project;
        if table.is_none()
            && !writer.is_export
            && project.has_metastore()
            && !split_partition(&writer.folder).1.is_empty()
        {
            tracing::warn!(
                "{}: no partition is registered, since no table of its folder's name lies there; give the writer `table`",
                self.load.name
            );
        }
        let of_name = format!("{}__", writer.file_name);
        let of_job = format!(
            "{of_name}{}_",
            digest([self.history.job_key.clone(), format!("{:?}", self.load.date.map(|date| date.to_string()))])
        );
        let of_run = format!("{of_job}{}_", self.run_key);
        let replaced = match (writer.mode, self.choices.rerun) {
            (WriteMode::Truncate, _) => &of_name,
            (_, Some(Rerun::Replace)) => &of_job,
            _ => &of_run,
        };
        let place = Place::open(&writer.system, &writer.folder)?;
        let place = if writer.is_export { place.file_by_file() } else { place };
        let publication =
            place.publish(Replace::Prefixed(replaced.clone()), project.ingest.keep_replaced, &self.context.state)?;
        let (going, staying): (Vec<_>, Vec<_>) = publication
            .existing()?
            .into_iter()
            .filter(|entry| entry.holds_data())
            .partition(|entry| entry.name.starts_with(replaced));
        let stays = |prefix: &str| staying.iter().any(|entry| entry.name.starts_with(prefix));
        if writer.mode == WriteMode::NonConflict && stays(&of_name) {
            return Err(Error::refused(format!(
                "{} already holds files named {of_name}*, and writeMode is nonConflict",
                place.shown()
            ))
            .hint("remove them, or set writeMode to truncate; --rerun replace replaces those that this job wrote"));
        } else if stays(&of_job) {
            self.check_second_append("pass --rerun replace to replace them")?;
        } else if table.is_some() && writer.mode == WriteMode::Truncate && stays("part-") {
            tracing::warn!(
                "{} also holds rows that SQL inserted, which truncate leaves beside the new ones",
                place.shown()
            );
        }
        if let Some(written) = going.iter().map(|entry| entry.modified).max() {
            self.check_overwrite(Duration::from_millis(
                jiff::Timestamp::now().as_millisecond().saturating_sub(written).max(0) as u64,
            ))?;
        }
        let columns = match &table {
            _ if !writer.derives_columns => writer.columns.clone(),
            Some(found) => found.table.columns.clone(),
            None => derive::columns(
                writer,
                &derive::source_columns(self.job, source.insert(source::open(self.job, None)?).as_ref()),
            )?,
        };
        if let Some(destination) = table.filter(|_| !self.choices.force) {
            drift::check_table(writer, &columns, destination)?;
        }
        Ok(FileSink::new(publication, &of_run, columns, writer.encoding.clone()))
    }
}
