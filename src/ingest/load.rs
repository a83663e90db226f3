//! Running one DataX job.

use std::sync::Mutex;
use std::time::Instant;

use super::database_sink::DatabaseSink;
use super::database_source::DatabaseSource;
use super::file_source::FileSource;
use super::ledger::Ledger;
use super::plan::Load;
use super::rejects::Rejects;
use super::report::{Ingested, StepReport};
use crate::datax::{FileWriter, Job, Reader, WriteMode, Writer};
use crate::error::{Error, Result};
use crate::flow::{self, Sink, Source};
use crate::lake::{FileSink, Replace};
use crate::os::{digest, lock, unique_token};
use crate::project::BusinessDate;
use crate::task::Context;
use crate::warehouse::LakeCatalog;

pub fn run(load: &Load, date: Option<BusinessDate>, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
    let started = Instant::now();
    let mut step = StepReport::new(&load.name, date, load.target(&context.project));
    let outcome = transfer(load, context, &mut step);
    lock(report).add(step, started);
    outcome.map_err(|error| {
        match (&load.job.writer, LakeCatalog::of_warehouse(&context.project)) {
            (Writer::Files(writer), Ok(catalog)) => {
                catalog.table_at(&writer.folder).into_iter().fold(error, Error::about)
            }
            _ => error,
        }
        .at(&load.name)
    })
}

fn transfer(Load { name, job }: &Load, context: &Context, step: &mut StepReport) -> Result<()> {
    let retry_key = context.run_key.as_deref().map(|key| digest([key, &job.digest]));
    let sink: Box<dyn Sink> = match &job.writer {
        Writer::Files(writer) => Box::new(file_sink(writer, retry_key)?),
        Writer::Database(writer) => {
            let ledger = Ledger::new(context, retry_key.filter(|_| !writer.is_repeatable()), &step.target);
            let sink = DatabaseSink::open(writer, &context.state, ledger.clone())?;
            if ledger.is_done()? {
                tracing::info!("{name}: an earlier try of this run has written these rows");
                step.status = "skipped";
                return Ok(());
            }
            step.atomic = sink.is_atomic();
            Box::new(sink)
        }
    };
    let source = open_source(job, sink.width(), context)?;
    let rejects = Rejects::new(
        context.project.work_folder.join(format!("rejected/{}-{}.jsonl", context.run.as_str(), job.digest)),
        job.error_limit,
    );
    let (counts, staged) =
        flow::transfer(source.as_ref(), sink.as_ref(), job.pace, &|rows, earlier| rejects.keep(rows, earlier));
    (step.rows_read, step.rows_rejected, step.bytes_read) = (counts.read, counts.rejected, counts.bytes);
    step.rejects_file = rejects.file();
    staged?;
    rejects.judge(name, counts.read)?;
    // Or the version that we read would outlive the swap.
    drop(source);
    step.commit(sink.commit()?);
    Ok(())
}

fn open_source(job: &Job, width: usize, context: &Context) -> Result<Box<dyn Source>> {
    Ok(match &job.reader {
        Reader::Database(reader) => Box::new(DatabaseSource::open(reader, job.pace.lanes)?),
        Reader::Files(reader) => Box::new(FileSource::open(reader, width, context.project.datax_zone())?),
    })
}

/// A run's files carry its key in their names, which is how a retry finds and replaces them.
fn file_sink(writer: &FileWriter, retry_key: Option<String>) -> Result<FileSink> {
    let of_job = format!("{}__", writer.file_name);
    let of_run = format!("{of_job}{}_", retry_key.unwrap_or_else(unique_token));
    let replace = Replace::Prefixed(if writer.mode == WriteMode::Truncate { &of_job } else { &of_run }.clone());
    let sink = FileSink::open(&writer.folder, &of_run, replace, writer.columns.clone(), writer.encoding.clone())?;
    if writer.mode == WriteMode::NonConflict && sink.keeps_any(&of_job)? {
        return Err(Error::refused(format!(
            "{} already holds files named {of_job}*, and writeMode is nonConflict",
            writer.folder.display()
        ))
        .hint("remove them, or set writeMode to truncate"));
    }
    Ok(sink)
}
