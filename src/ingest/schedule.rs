//! Running steps side by side, each after those that it waits for.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::os::{STACK_BYTES, lock};

struct Board {
    waiting: Vec<usize>,
    done: BTreeSet<usize>,
    failure: Option<Error>,
}

/// Steps start in the order of `sequence`, as far as `after` lets them. After a failure none starts, and those that are
/// running finish.
pub fn run(
    sequence: &[usize],
    after: &[BTreeSet<usize>],
    most: usize,
    step: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    let board =
        Mutex::new(Board { waiting: sequence.iter().rev().copied().collect(), done: BTreeSet::new(), failure: None });
    let changed = Condvar::new();
    let next = || {
        let mut board = lock(&board);
        while board.failure.is_none() && !board.waiting.is_empty() {
            match board.waiting.iter().rposition(|&index| after[index].is_subset(&board.done)) {
                Some(at) => return Some(board.waiting.remove(at)),
                None => board = changed.wait(board).unwrap_or_else(PoisonError::into_inner),
            }
        }
        None
    };
    let work = || {
        while let Some(index) = next() {
            // The others would wait for ever on a step that panicked.
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| step(index)));
            match &outcome {
                Ok(Ok(())) => drop(lock(&board).done.insert(index)),
                Ok(Err(error)) => drop(lock(&board).failure.get_or_insert(error.clone())),
                Err(_) => drop(lock(&board).failure.get_or_insert(Error::bug("a step panicked"))),
            }
            changed.notify_all();
            outcome.map(drop).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    };
    std::thread::scope(|scope| {
        (1..most.min(sequence.len())).try_for_each(|_| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(drop)
        })?;
        work();
        Ok::<_, Error>(())
    })?;
    lock(&board).failure.take().map_or(Ok(()), Err)
}
