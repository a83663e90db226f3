//! `asset-sensor`: whether a group's data is ready, and not yet dealt with.

mod assets;

use std::sync::Mutex;

use clap::{Parser, Subcommand};
use serde::Serialize;
use serde_json::json;

use self::assets::Readiness;
use crate::connect::params;
use crate::error::{Error, Kind, Result};
use crate::os::{digest, lock};
use crate::project::{BusinessDate, yaml};
use crate::task::{Context, Report, Task, Unread};

/// Tell whether the data that a layer needs is ready
#[derive(Parser)]
#[command(name = "asset-sensor")]
pub struct AssetSensor {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Exit 0 with a key if all of a group's conditions hold, else exit 6
    Check {
        /// A name under `sensors:`
        group: String,

        /// The business date whose partitions it waits for
        #[arg(long, value_name = "D")]
        date: Option<BusinessDate>,
    },
    /// Mark a key's work as done, so that the same data is not reported again
    Ack { key: String },
    #[command(hide = true)]
    Trigger(Unread),
}

#[derive(Default, Serialize)]
pub struct Sensed {
    /// Stands for the group and the versions of its data.
    key: Option<String>,
}

fn check(name: &str, date: Option<BusinessDate>, context: &Context) -> Result<String> {
    let group = yaml::named(&context.project.sensors, "sensor group", name)?;
    if group.all.is_empty() {
        return Err(Error::invalid(format!("the sensor group `{name}` has no condition")));
    }
    let assets = group.all.iter().map(assets::open).collect::<Result<Vec<_>>>()?;
    let (mut versions, mut awaited) = (vec![name.to_owned()], Vec::new());
    for asset in assets {
        match asset.readiness(date, context)? {
            Readiness::Ready { version } => versions.push(version),
            Readiness::Waiting { reason } => awaited.push(reason),
        }
    }
    if !awaited.is_empty() {
        return Err(Error::new(Kind::NotReady, awaited.join("; ")));
    }
    let key = digest(versions);
    let is_done = context.state.with(|database| {
        database.run(
            &format!("{} INTO dwtasks_sensor_keys VALUES (?, 0)", database.dialect().insert_ignoring()),
            params![&key],
        )?;
        Ok(!database
            .fetch("SELECT 1 FROM dwtasks_sensor_keys WHERE sensor_key = ? AND acknowledged = 1", params![&key])?
            .is_empty())
    })?;
    if is_done {
        Err(Error::new(Kind::NotReady, format!("nothing is new since {key} was acknowledged")))
    } else {
        Ok(key)
    }
}

impl Task for AssetSensor {
    type Report = Sensed;

    fn date(&self) -> Option<BusinessDate> {
        if let Command::Check { date, .. } = self.command { date } else { None }
    }

    fn run(&self, context: &Context, report: &Mutex<Sensed>) -> Result<()> {
        let key = match &self.command {
            Command::Check { group, date } => check(group, *date, context)?,
            Command::Ack { key } => match context
                .state
                .run("UPDATE dwtasks_sensor_keys SET acknowledged = 1 WHERE sensor_key = ?", params![key])?
            {
                0 => return Err(Error::invalid(format!("`asset-sensor check` never gave the key `{key}`"))),
                _ => key.clone(),
            },
            Command::Trigger(_) => {
                return Err(Error::unsupported("starting a scheduler's run").hint("poll with `asset-sensor check`"));
            }
        };
        lock(report).key = Some(key);
        Ok(())
    }
}

impl Report for Sensed {
    fn summary(&self) -> serde_json::Value {
        json!(self)
    }

    fn text(&self) -> String {
        self.key.as_ref().map(|key| format!("key: {key}\n")).unwrap_or_default()
    }
}
