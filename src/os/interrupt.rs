//! Stopping early. Work is safe to kill at any moment, so a stop need only cancel what would outlive the process.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use super::lock;

type Cancel = Box<dyn FnOnce() + Send>;

static HOOKS: Mutex<BTreeMap<u64, Cancel>> = Mutex::new(BTreeMap::new());
static NEXT_HOOK: AtomicU64 = AtomicU64::new(0);
static COMMITS: RwLock<()> = RwLock::new(());
static STOPPING: AtomicBool = AtomicBool::new(false);

/// Keeps a hook registered until it is dropped.
#[must_use]
pub struct OnStop(u64);

pub fn on_stop(cancel: impl FnOnce() + Send + 'static) -> OnStop {
    let id = NEXT_HOOK.fetch_add(1, Ordering::Relaxed);
    lock(&HOOKS).insert(id, Box::new(cancel));
    OnStop(id)
}

impl Drop for OnStop {
    fn drop(&mut self) {
        // Dropped outside the lock: a hook may own things that have hooks of their own.
        let hook = lock(&HOOKS).remove(&self.0);
        drop(hook);
    }
}

/// Held while making a change visible. A stop waits for it, and once stopping it is never granted.
pub fn commit_guard() -> RwLockReadGuard<'static, ()> {
    loop {
        let guard = COMMITS.read().unwrap_or_else(PoisonError::into_inner);
        if !STOPPING.load(Ordering::SeqCst) {
            return guard;
        }
        drop(guard);
        std::thread::park();
    }
}

/// Bars new commits, lets running ones end, and runs the hooks, newest first, all within `patience`.
pub fn stop(patience: Duration) {
    STOPPING.store(true, Ordering::SeqCst);
    let (done, finished) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || {
        drop(COMMITS.write());
        let hooks = std::mem::take(&mut *lock(&HOOKS));
        hooks.into_values().rev().for_each(|cancel| cancel());
        let _ = done.send(());
    });
    let _ = finished.recv_deadline(Instant::now() + patience);
}

/// A place where tests make a debug build die: `DWTASKS_FAULT=kill:NAME`, `pause:NAME` or `panic:NAME`.
pub fn fault_point(name: &str) {
    if !cfg!(debug_assertions) {
        return;
    }
    let fault = std::env::var("DWTASKS_FAULT").unwrap_or_default();
    match fault.split_once(':').filter(|(_, point)| *point == name) {
        Some(("kill", _)) => drop(signal_hook::low_level::raise(signal_hook::consts::SIGKILL)),
        Some(("pause", _)) => {
            tracing::info!("paused at {name}");
            std::thread::sleep(Duration::from_secs(120));
        }
        Some(("panic", _)) => panic!("fault injected at {name}"),
        _ => {}
    }
}
