//! A job that we cannot run, handed to the user's own DataX.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;

use rustix::process::{Pid, Signal};
use serde_json::json;

use super::report::StepReport;
use crate::datax::{ErrorLimit, Resolved, Surroundings};
use crate::error::{At, Error, Result};
use crate::flow::{Committed, Counts};
use crate::os::{digest, files, interrupt};
use crate::project::Variables;
use crate::task::Context;

pub struct Foreign {
    pub name: String,
    pub template: String,
    pub variables: Variables,
    /// What we lack.
    pub reason: String,
}

pub fn run(foreign: &Foreign, context: &Context, step: &mut StepReport) -> Result<()> {
    let (project, name) = (&context.project, foreign.name.as_str());
    let command = project.ingest.datax.as_deref().ok_or_else(|| Error::bug("no DataX is named"))?;
    tracing::info!("{}; DataX runs this job", foreign.reason);
    step.atomic = false;
    let mut job = Resolved::revealed(&foreign.template, Surroundings { variables: &foreign.variables, project, name })?;
    let limit = job.error_limit(name)?;
    if let ErrorLimit::Rows(rows) = limit {
        job.0["job"]["setting"]["errorLimit"] = json!({ "record": rows });
    }
    // DataX inherits the lock, so that it holds for as long as DataX runs, even if we are killed.
    let (folder, key) = (project.work_folder.join("datax"), digest([job.side("writer").to_string()]));
    let lock = files::open_or_create(&folder.join(format!("{key}.lock")))?;
    lock.try_lock().map_err(|_| Error::unavailable("DataX is still running an earlier try of this job"))?;
    // The job holds passwords, and the log quotes rejected rows, so both are for their owner alone.
    let private = |path| File::options().write(true).create_new(true).mode(0o600).open(&path).map(|file| (file, path));
    let job_path = folder.join(format!("{key}.json"));
    files::if_found(fs_err::remove_file(&job_path))?;
    private(job_path.clone())?.0.write_all(job.0.to_string().as_bytes())?;
    let (log, log_path) = private(folder.join(format!("{}-{key}.log", context.run.as_str())))?;
    let started = Command::new(&command[0])
        .args(&command[1..])
        .arg(&job_path)
        .stdin(lock)
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn();
    let ended = started
        .map_err(|cause| Error::invalid(format!("cannot start {}: {cause}", command[0].display())))
        .and_then(|mut child| {
            let (pid, job_path) = (Pid::from_child(&child), job_path.clone());
            let _on_stop = interrupt::on_stop(move || {
                drop((rustix::process::kill_process(pid, Signal::TERM), fs_err::remove_file(job_path)))
            });
            Ok(child.wait()?)
        });
    files::if_found(fs_err::remove_file(&job_path))?;
    let (ended, (counts, cause)) = (ended?, read_log(File::open(&log_path)?).at(log_path.display())?);
    let see_log = format!("its log is {}", log_path.display());
    step.count(counts.unwrap_or_default());
    match counts.filter(|_| ended.success()) {
        Some(counts) if limit.allows(counts.rejected, counts.read) => {
            if counts.rejected > 0 {
                tracing::warn!("{name}: rows rejected: {}; {see_log}", counts.rejected);
            }
            step.commit(Committed::default());
            Ok(())
        }
        Some(counts) => {
            Err(Error::failed(format!("DataX rejected {} rows, more than errorLimit allows", counts.rejected))
                .hint(see_log))
        }
        None if cause.contains("Framework-14") => {
            Err(Error::failed("DataX rejected more rows than errorLimit allows").hint(see_log))
        }
        None => Err(Error::refused(format!("DataX did not finish the job ({ended}) {cause}").trim_end()).hint(see_log)),
    }
}

/// Its closing statistics, and the code and description of its last failure, without the details, which may quote data.
fn read_log(log: File) -> Result<(Option<Counts>, String)> {
    let (mut read, mut rejected, mut filtered, mut cause) = (None, None, None, String::new());
    for line in BufReader::new(log).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        let figure = |label| line.strip_prefix(label)?.split_once(':')?.1.trim().parse::<u64>().ok();
        (read, rejected) = (figure("读出记录总数").or(read), figure("读写失败总数").or(rejected));
        filtered = figure("Transformer过滤记录总数").or(filtered);
        if let Some(start) = line.find("Code:[") {
            cause = line[start..].split_inclusive(']').take(2).collect();
        }
    }
    let counts = read.zip(rejected).map(|(read, rejected)| Counts {
        read,
        rejected,
        filtered: filtered.unwrap_or(0),
        ..Counts::default()
    });
    Ok((counts, cause))
}
