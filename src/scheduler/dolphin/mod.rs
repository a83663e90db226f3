//! DolphinScheduler, 3.1 and later: our short form of a workflow, its own form, and its REST API.

mod client;
mod definition;
mod deploy;
mod workflow;

pub use client::Client;
pub use definition::{Family, import_file};
pub use deploy::deploy;
pub use workflow::{Workflow, is_output_name};
