//! Showing that a long run is alive: a spinner on a terminal, and a periodic line elsewhere.

use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar};

use crate::os::progress::rows;

pub const TICK: Duration = Duration::from_millis(250);
const TICKS_BETWEEN_LINES: u64 = 40;

/// Hidden unless stderr is a terminal.
static SPINNER: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::new_spinner);

pub fn show(ticks: u64, elapsed: Duration) {
    if rows() == 0 {
        return;
    }
    let figures =
        format!("{} rows, {} a second", HumanCount(rows()), HumanCount((rows() as f64 / elapsed.as_secs_f64()) as u64));
    if !SPINNER.is_hidden() {
        SPINNER.set_message(figures);
        SPINNER.tick();
    } else if ticks.is_multiple_of(TICKS_BETWEEN_LINES) {
        tracing::info!("{figures}");
    }
}

pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    if SPINNER.message().is_empty() { print() } else { SPINNER.suspend(print) }
}

pub fn clear() {
    SPINNER.set_message("");
    SPINNER.finish_and_clear();
}
