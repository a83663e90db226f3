//! What the tests share.

mod database;
mod jobs;
mod robots;
mod sandbox;

pub(crate) use database::on_each_server;
pub use database::{Database, Server};
pub use jobs::{file_reader, file_writer, job};
pub use robots::Robots;
pub use sandbox::{DATE, Ran, Sandbox};
