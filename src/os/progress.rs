//! The count of rows moved, which the work adds to and the runner shows.

use std::sync::atomic::{AtomicU64, Ordering};

static ROWS: AtomicU64 = AtomicU64::new(0);

pub fn add_rows(rows: usize) {
    ROWS.fetch_add(rows as u64, Ordering::Relaxed);
}

pub fn rows() -> u64 {
    ROWS.load(Ordering::Relaxed)
}
