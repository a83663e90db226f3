//! Where a job's rows go, other than into files.

mod database;
mod ledger;
mod printed;
mod stream_load;

pub use database::DatabaseSink;
pub use ledger::Ledger;
pub use printed::PrintedSink;
pub use stream_load::StreamLoadSink;
