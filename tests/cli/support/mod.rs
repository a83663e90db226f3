//! What the tests share.

mod database;
mod jobs;
mod robots;
mod sandbox;

pub(crate) use database::on_each_server;
pub use database::{Database, Server, setting};
pub use jobs::{file_reader, file_writer, job, text_reader, text_writer};
pub use robots::Robots;
pub use sandbox::{DATE, Ran, Sandbox, eventually};
