//! Deadlines for calls that take none and cannot be interrupted. The runner ends the task when one passes.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::lock;
use crate::error::Error;

struct Deadline {
    due: Mutex<Option<Instant>>,
    patience: Duration,
    error: Error,
}

static DEADLINES: Mutex<Vec<Weak<Deadline>>> = Mutex::new(Vec::new());

/// Watches until it is dropped.
pub struct Watch(Arc<Deadline>);

impl Watch {
    pub fn new(patience: Duration, error: Error) -> Watch {
        let deadline = Arc::new(Deadline { due: Mutex::new(Some(Instant::now() + patience)), patience, error });
        let mut deadlines = lock(&DEADLINES);
        deadlines.retain(|other| other.strong_count() > 0);
        deadlines.push(Arc::downgrade(&deadline));
        Watch(deadline)
    }

    /// The wait starts afresh after `work`, which is not the other side's doing.
    pub fn pause_for<T>(&self, work: impl FnOnce() -> T) -> T {
        *lock(&self.0.due) = None;
        let outcome = work();
        *lock(&self.0.due) = Some(Instant::now() + self.0.patience);
        outcome
    }
}

pub fn overdue() -> Option<Error> {
    let is_overdue = |deadline: &Arc<Deadline>| lock(&deadline.due).is_some_and(|due| due < Instant::now());
    lock(&DEADLINES).iter().filter_map(Weak::upgrade).find(is_overdue).map(|deadline| deadline.error.clone())
}
