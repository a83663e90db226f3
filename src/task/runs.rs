//! The record of every run. A run that was killed stays `running`.

use super::Context;
use crate::connect::params;
use crate::error::Result;
use crate::os::{digest, host_name};
use crate::project::BusinessDate;

/// Records the start, and counts this run's tries so far, this one included.
pub fn start(context: &Context, task: &str, date: Option<BusinessDate>, arguments: &str) -> Result<u32> {
    // One key may be passed to every task of a workflow.
    let key = context.run_key.as_deref().map(|key| digest([key, task, arguments]));
    let (date, host, pid) = (date.map(|date| date.to_string()), host_name(), i64::from(std::process::id()));
    context.state.run(
        "INSERT INTO dwtasks_runs (run_id, task, run_key, business_date, host, pid, started_at, status) \
         VALUES (?, ?, ?, ?, ?, ?, ?, 'running')",
        params![context.run.as_str(), task, key.as_ref(), date.as_ref(), &host, pid, context.state.now()?],
    )?;
    let Some(key) = key else { return Ok(1) };
    let tries = context.state.fetch("SELECT COUNT(*) FROM dwtasks_runs WHERE run_key = ?", params![&key])?;
    Ok(tries[0].integer(0)? as u32)
}

pub fn finish(context: &Context, status: &str, exit_code: i32, result: &str) -> Result<()> {
    let sql = "UPDATE dwtasks_runs SET finished_at = ?, status = ?, exit_code = ?, result = ? WHERE run_id = ?";
    context
        .state
        .run(sql, params![context.state.now()?, status, i64::from(exit_code), result, context.run.as_str()])
        .map(drop)
}
