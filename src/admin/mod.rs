//! `dwtasks`: the commands for people.

mod demo;
mod deploy;
mod doctor;
mod generate;
mod init;
mod receiver;
mod restore;
mod shop_data;
mod sql;
mod status;

use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Parser, Subcommand};
use serde::Serialize;

use crate::error::Result;
use crate::os::lock;
use crate::task::{Context, Report, Role, Task};
use crate::value::json_text;

/// Set up a project, try it, and query its warehouse
#[derive(Parser)]
#[command(name = "dwtasks")]
pub struct Admin {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the shop project, as a start for your own
    Init {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Run the shop's whole pipeline in a scratch folder, and then break it
    Demo(demo::Demo),
    /// Fill the shop's source database with made-up data
    Generate(generate::Generate),
    /// Run SQL on the warehouse
    Sql(sql::Sql),
    /// Bring back the files that a load replaced
    Restore(restore::Restore),
    /// Check the settings, jobs, scripts, rules, servers and disks before the night's run
    Doctor(doctor::Doctor),
    /// Show each layer by date, the runs that went wrong, and open alerts
    Status(status::Status),
    /// Create or update, release and schedule workflows in DolphinScheduler
    Deploy(deploy::Deploy),
}

/// Each command has its own few figures.
#[derive(Default, Serialize)]
pub struct Figures(serde_json::Map<String, serde_json::Value>);

impl Figures {
    fn set(report: &Mutex<Figures>, name: &str, value: impl Into<serde_json::Value>) {
        lock(report).0.insert(name.to_owned(), value.into());
    }
}

impl Task for Admin {
    type Report = Figures;

    const USUAL_ROLE: Role = Role::Offline;

    fn role(&self) -> Role {
        match self.command {
            Command::Sql(_) | Command::Generate(_) | Command::Restore(_) => Role::Attended,
            Command::Doctor(ref doctor) if doctor.alerts => Role::Scheduled,
            _ => Role::Offline,
        }
    }

    fn prints_result(&self) -> bool {
        !matches!(&self.command, Command::Sql(sql) if sql.prints_rows_only())
    }

    fn run(&self, context: &Context, report: &Mutex<Figures>) -> Result<()> {
        match &self.command {
            Command::Init { dir } => init::write_project(dir).map(|files| Figures::set(report, "files", files)),
            Command::Demo(demo) => demo.run(report),
            Command::Generate(generate) => generate.run(&context.project, report),
            Command::Sql(sql) => sql.run(context, report),
            Command::Restore(restore) => restore.run(context, report),
            Command::Doctor(doctor) => doctor.run(context, report),
            Command::Status(status) => status.run(context, report),
            Command::Deploy(deploy) => deploy.run(&context.project, report),
        }
    }
}

impl Report for Figures {
    fn summary(&self) -> serde_json::Value {
        self.0.clone().into()
    }

    fn text(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{name}: {}\n", json_text(value))).collect()
    }
}
