//! Values as text and back. Every conversion between two types passes through here, never pair by pair.

pub mod calendar;
mod convert;
mod format;
mod java_pattern;
pub mod number;
mod parse;
pub mod zones;

pub use convert::{Converted, Rejection, all_as_text, convert_exactly, convert_rows};
pub use format::{as_text, cell_text, spreadsheet_text, tab_separated};
pub use java_pattern::{DatePattern, JavaPattern};
pub use parse::{Reading, is_valid, parse_column};

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};

use crate::error::Result;

/// Rows in a batch, wherever we choose: large enough to amortize, small enough to stay in cache.
pub const BATCH_ROWS: usize = 8192;
/// A batch ends early at this size, so that wide rows do not take memory by the thousand.
pub const BATCH_BYTES: usize = 1 << 20;

/// A batch of columns that are known by position only.
pub fn batch_of(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let field =
        |(index, column): (usize, &ArrayRef)| Field::new(format!("_c{index}"), column.data_type().clone(), true);
    let schema = Schema::new(columns.iter().enumerate().map(field).collect::<Vec<_>>());
    Ok(RecordBatch::try_new_with_options(
        Arc::new(schema),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

/// Text without its quotes, and any other value as JSON.
pub fn json_text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
