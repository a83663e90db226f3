//! dwtasks: small executables that schedulers call to load, check, classify and tag a layered warehouse.
//!
//! Modules are listed from the top down. Imports point down the list, never up or within a group,
//! and tests/cli/layout.rs holds that.

pub mod admin;

pub mod classify;
pub mod ingest;
pub mod lineage;
pub mod notify;
pub mod quality;
pub mod sensor;
pub mod tag;

pub mod task;

pub mod alert;
pub mod scheduler;
pub mod script;

pub mod datax;
pub mod engine;
pub mod graph;
pub mod labels;
pub mod runs;

pub mod warehouse;

pub mod hiveql;

pub mod lake;

pub mod flow;
pub mod state;

pub mod connect;

pub mod sensitive;

pub mod project;

pub mod value;

pub mod model;

pub mod os;

pub mod error;

/// Loads allocate on one thread and free on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Property tests try the same cases in every run.
#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2027),
        failure_persistence: None,
        ..Default::default()
    }
}
