//! The loop that every load runs. Each lane has a thread that reads and one that converts and writes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use crossbeam_channel::{Receiver, Sender};

use super::{Rows, Sink, Source};
use crate::error::{Error, Result};
use crate::os::{STACK_BYTES, lock, progress};

/// Batches between a lane's two threads: enough to ride out a pause, and a bound on memory.
const QUEUE: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub lanes: usize,
    pub rows_per_second: Option<u64>,
    pub bytes_per_second: Option<u64>,
}

impl Default for Pace {
    fn default() -> Self {
        Pace { lanes: 1, rows_per_second: None, bytes_per_second: None }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub read: u64,
    pub rejected: u64,
    pub filtered: u64,
    /// Those of the rejected that a transformer failed on.
    pub untransformed: u64,
    pub bytes: u64,
}

/// Decides whether a load goes on after rejections. It is given the rows, one rejection for each bad one,
/// and how many rows that lane had read before them.
type OnRejected<'a> = &'a (dyn Fn(&Rows, u64) -> Result<()> + Sync);

struct Transfer<'a> {
    source: &'a dyn Source,
    sink: &'a dyn Sink,
    pace: Pace,
    on_rejected: OnRejected<'a>,
    started: Instant,
    next_part: AtomicUsize,
    counts: Mutex<Counts>,
    /// The first failure; later ones are only its consequences.
    failure: Mutex<Option<Error>>,
}

/// Stages every row of `source` in `sink`, and leaves the commit to the caller. The counts hold on failure too.
pub fn transfer(source: &dyn Source, sink: &dyn Sink, pace: Pace, on_rejected: OnRejected) -> (Counts, Result<()>) {
    let transfer = Transfer {
        source,
        sink,
        pace,
        on_rejected,
        started: Instant::now(),
        next_part: AtomicUsize::new(0),
        counts: Mutex::default(),
        failure: Mutex::default(),
    };
    std::thread::scope(|scope| {
        for _ in 0..pace.lanes.min(source.parts()) {
            let (sender, receiver) = crossbeam_channel::bounded(QUEUE);
            let transfer = &transfer;
            // Each end of the queue is dropped only after its failure is noted, so the other end cannot speak first.
            let reader = std::thread::Builder::new().stack_size(STACK_BYTES);
            transfer.note(
                reader
                    .spawn_scoped(scope, move || transfer.note(transfer.read(&sender)))
                    .map(drop)
                    .map_err(Error::from),
            );
            scope.spawn(move || transfer.note(transfer.write(&receiver)));
        }
    });
    let failure = lock(&transfer.failure).take();
    (*lock(&transfer.counts), failure.map_or(Ok(()), Err))
}

impl Transfer<'_> {
    fn note(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            lock(&self.failure).get_or_insert(error);
        }
    }

    fn still_wanted(&self) -> Result<()> {
        lock(&self.failure).clone().map_or(Ok(()), Err)
    }

    fn read(&self, queue: &Sender<Rows>) -> Result<()> {
        loop {
            let part = self.next_part.fetch_add(1, Ordering::Relaxed);
            if part >= self.source.parts() {
                return Ok(());
            }
            self.source.read(part, &mut |rows| {
                self.still_wanted()?;
                queue.send(rows).map_err(|_| Error::bug("the writer has stopped"))
            })?;
        }
    }

    fn write(&self, queue: &Receiver<Rows>) -> Result<()> {
        let mut writer = self.sink.writer();
        let mut earlier_rows = 0;
        for mut rows in queue {
            self.still_wanted()?;
            if !self.sink.columns().is_empty() {
                super::check_width(rows.batch.num_columns(), self.sink.columns().len())?;
            }
            writer.write(&mut rows)?;
            rows.rejections.sort_by_key(|rejection| rejection.row);
            rows.rejections.dedup_by_key(|rejection| rejection.row);
            let totals = self.count(&rows);
            if !rows.rejections.is_empty() {
                (self.on_rejected)(&rows, earlier_rows)?;
            }
            earlier_rows += rows.batch.num_rows() as u64 + rows.filtered;
            self.keep_pace(totals);
        }
        self.still_wanted()?;
        writer.finish()
    }

    fn count(&self, rows: &Rows) -> Counts {
        progress::add_rows(rows.batch.num_rows());
        let mut counts = lock(&self.counts);
        counts.read += rows.batch.num_rows() as u64 + rows.filtered;
        counts.filtered += rows.filtered;
        counts.rejected += rows.rejections.len() as u64;
        counts.untransformed +=
            rows.rejections.iter().filter(|rejection| rejection.reason.starts_with("dx_")).count() as u64;
        counts.bytes += data_bytes(&rows.batch);
        *counts
    }

    fn keep_pace(&self, totals: Counts) {
        let due = |done: u64, rate: Option<u64>| {
            rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(done as f64 / rate as f64))
        };
        let due = due(totals.read, self.pace.rows_per_second).max(due(totals.bytes, self.pace.bytes_per_second));
        std::thread::sleep(due.saturating_sub(self.started.elapsed()));
    }
}

pub fn data_bytes(batch: &RecordBatch) -> u64 {
    batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0) as u64).sum()
}
