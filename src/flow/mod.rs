//! Rows on the move: Arrow batches from a `Source` to a `Sink`, through bounded queues.

mod transfer;

use arrow::array::{BooleanArray, RecordBatch};
pub use transfer::{Counts, Pace, data_bytes, transfer};

use crate::error::{Error, Result};
use crate::model::Column;
use crate::value::Rejection;

/// A batch, and those of its rows that must not be written.
pub struct Rows {
    pub batch: RecordBatch,
    pub rejections: Vec<Rejection>,
    /// How many more were read, and dropped on purpose.
    pub filtered: u64,
}

impl From<RecordBatch> for Rows {
    fn from(batch: RecordBatch) -> Self {
        Rows { batch, rejections: Vec::new(), filtered: 0 }
    }
}

pub trait Source: Sync {
    /// Their names and types, as far as they are known before reading. The batches may carry them as text.
    fn columns(&self) -> &[Column] {
        &[]
    }

    /// How many parts there are, which can be read side by side.
    fn parts(&self) -> usize;

    fn read(&self, part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()>;
}

/// Writers stage rows, `commit` makes them visible, and dropping the sink before that aborts.
pub trait Sink: Sync {
    /// None where it takes any columns as they come.
    fn columns(&self) -> &[Column];

    /// Whether a failure now would leave the target as it was.
    fn is_atomic(&self) -> bool {
        true
    }

    fn writer(&self) -> Box<dyn Writer + '_>;

    fn commit(self: Box<Self>) -> Result<Committed>;
}

pub trait Writer {
    /// Writes the rows that are not rejected yet, and adds to `rejections` those that it cannot write.
    fn write(&mut self, rows: &mut Rows) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Committed {
    /// Whether a failure would have left the target as it was.
    pub atomic: bool,
    /// The new version of a folder of files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Rows that a server took, and then left out.
    #[serde(skip)]
    pub rejected: u64,
    #[serde(skip)]
    pub filtered: u64,
}

pub fn check_width(given: usize, wanted: usize) -> Result<()> {
    if given == wanted {
        return Ok(());
    }
    Err(Error::invalid(format!("the reader gives {given} columns and the writer takes {wanted}"))
        .hint("columns map by position, so both sides must have the same number"))
}

/// For each row, whether it is still to be written.
pub fn accepted(rows: usize, rejections: &[Rejection]) -> Vec<bool> {
    let mut accepted = vec![true; rows];
    rejections.iter().for_each(|rejection| accepted[rejection.row] = false);
    accepted
}

/// The numbers of those rows.
pub fn accepted_rows(rows: usize, rejections: &[Rejection]) -> Vec<usize> {
    (0..).zip(accepted(rows, rejections)).filter_map(|(row, accepted)| accepted.then_some(row)).collect()
}

pub fn without_rejected(batch: RecordBatch, rejections: &[Rejection]) -> Result<RecordBatch> {
    if rejections.is_empty() {
        return Ok(batch);
    }
    Ok(arrow::compute::filter_record_batch(&batch, &BooleanArray::from(accepted(batch.num_rows(), rejections)))?)
}
