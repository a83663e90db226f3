//! A statement on the server: following it to its end, and fetching its rows.

use std::time::{Duration, Instant};

use super::rpc::{Rpc, not_hive};
use super::value::Value;
use super::{errors, rows};
use crate::connect::OnBatch;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};

const FINISHED: i32 = 2;
const CANCELLED: i32 = 3;
const CLOSED: i32 = 4;
const FAILED: i32 = 5;
const TIMED_OUT: i32 = 8;
const RESULT: i16 = 0;
const LOG: i16 = 1;
/// The log of a statement that ends sooner says nothing that its result does not.
const QUIET_START: Duration = Duration::from_secs(1);
const BETWEEN_PROGRESS_LINES: Duration = Duration::from_secs(10);

/// A TOperationHandle.
#[derive(Clone)]
pub struct Operation(pub Value);

impl Operation {
    fn call(&self, rpc: &mut Rpc, method: &str) -> Result<Value> {
        rpc.call(method, [(1, self.0.clone())])
    }

    pub fn cancel(&self, rpc: &mut Rpc) -> Result<()> {
        self.call(rpc, "CancelOperation").map(drop)
    }

    /// Its outcome is known by now, and the end of the session would close it too.
    pub fn close(&self, rpc: &mut Rpc) {
        let _ = self.call(rpc, "CloseOperation");
    }

    /// The server's last word on it: a TGetOperationStatusResp.
    pub fn finish(&self, rpc: &mut Rpc) -> Result<Value> {
        let (started, mut last_shown, mut has_log) = (Instant::now(), Instant::now(), true);
        loop {
            let asked = Instant::now();
            // Hive holds the answer back for up to 30 s when asked for the progress of a statement that has none yet.
            let wants_progress = last_shown.elapsed() > BETWEEN_PROGRESS_LINES;
            let status = rpc.call("GetOperationStatus", [(1, self.0.clone()), (2, Value::Bool(wants_progress))]);
            let status = status.map_err(|error| Error { in_doubt: true, ..error })?;
            has_log = has_log && (started.elapsed() < QUIET_START || self.pass_on_log(rpc).is_ok());
            let ended = |error: Error| Err(Error { in_doubt: true, ..error });
            match status[2].number() {
                Some(FINISHED) => return Ok(status),
                Some(FAILED) => return Err(errors::translate(&status[5].text())),
                Some(CANCELLED | CLOSED) => return ended(Error::refused("the statement was cancelled on the server")),
                Some(TIMED_OUT) => return ended(Error::unavailable("the statement ran into the server's time limit")),
                Some(_) => {}
                None => return Err(not_hive("the statement has no state")),
            }
            if wants_progress {
                let share = match status[10][3] {
                    Value::Double(done) if done > 0.0 => format!(", {:.0}% done", done * 100.0),
                    _ => String::new(),
                };
                tracing::info!("running on the server for {} s{share}", started.elapsed().as_secs());
                last_shown = Instant::now();
            }
            // Most servers wait for the statement before they answer. For the others, a tenth of its time at most is lost.
            std::thread::sleep((started.elapsed() / 10).min(QUIET_START).saturating_sub(asked.elapsed()));
        }
    }

    fn fetch(&self, rpc: &mut Rpc, what: i16, rows: u32) -> Result<Value> {
        let request = [(1, self.0.clone()), (2, Value::I32(0)), (3, Value::I64(rows.into())), (4, Value::I16(what))];
        rpc.call("FetchResults", request)
    }

    fn pass_on_log(&self, rpc: &mut Rpc) -> Result<()> {
        let is_news = |line: &&str| !line.trim().is_empty() && !line.starts_with("\tat ");
        let column = [Column::new("log", ColumnType::String)];
        while let Some(lines) = rows::batch(&self.fetch(rpc, LOG, 1000)?[3], &column)? {
            for line in crate::value::as_text(lines.column(0))?.iter().flatten().flat_map(str::lines).filter(is_news) {
                tracing::info!("server: {}", errors::without_data(line));
            }
        }
        Ok(())
    }

    /// None for a statement that has no result.
    pub fn columns(&self, rpc: &mut Rpc, status: &Value) -> Result<Vec<Column>> {
        // Where Hive compiles in the background, only the status knows.
        if ![&self.0[3], &status[9]].contains(&&Value::Bool(true)) {
            return Ok(Vec::new());
        }
        Ok(rows::columns(&self.call(rpc, "GetResultSetMetadata")?[2]))
    }

    /// The server makes the next rows while the caller deals with these.
    pub fn stream(&self, rpc: &mut Rpc, columns: &[Column], fetch_rows: u32, on_batch: OnBatch) -> Result<()> {
        std::thread::scope(|scope| {
            let (fetched, batches) = crossbeam_channel::bounded(1);
            let fetching = scope.spawn(move || {
                while let Some(batch) = rows::batch(&self.fetch(rpc, RESULT, fetch_rows)?[3], columns)?
                    && fetched.send(batch).is_ok()
                {}
                Ok(())
            });
            batches.into_iter().try_for_each(on_batch)?;
            fetching.join().map_err(|_| Error::bug("fetching panicked"))?
        })
    }
}
