//! `dwtasks demo`: the shop's pipeline through the real executables, as a scheduler would call them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use clap::Args;

use super::receiver::Receiver;
use super::{Figures, generate, init};
use crate::error::{At, Error, Kind, Result};
use crate::os::files;
use crate::project::{FILE_NAME, Project};
use crate::task::{self, say};

const GOOD_DAYS: [&str; 3] = ["2024-01-15", "2024-01-16", "2024-01-17"];
const BAD_DAY: &str = "2024-01-18";
const PIPELINE: [&str; 5] = [
    "ingest-layer ods",
    "quality-check quality-rules/ods",
    "ingest-layer dwd dws ads",
    "quality-check quality-rules/ads",
    "ingest-layer export",
];

#[derive(Args)]
pub struct Demo {
    /// An empty folder to work in [default: a new temporary one, which is kept]
    dir: Option<PathBuf>,

    /// About this many orders a day
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u64).range(500..))]
    orders: u64,
}

struct Scheduler<'a> {
    folder: &'a Path,
    receiver: &'a Receiver,
}

impl Scheduler<'_> {
    /// Prints the command and its result line, and returns its exit code.
    fn call(&self, command: &str) -> Result<i32> {
        say(&format!("$ {command}"));
        let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
        let program = std::env::current_exe()?.with_file_name(program);
        let output = Command::new(&program)
            .args(arguments.split_whitespace())
            .current_dir(self.folder)
            .env("DWTASKS_PROJECT", self.folder.join(FILE_NAME))
            .env("DINGTALK_WEBHOOK", format!("{}/dingtalk", self.receiver.url))
            .env("DINGTALK_SECRET", "SEC-of-the-demo")
            .env("WECOM_WEBHOOK", format!("{}/wecom", self.receiver.url))
            .env("NO_PROXY", "127.0.0.1")
            .stderr(Stdio::null())
            .output()
            .map_err(|error| {
                Error::invalid(format!("cannot run {}: {error}", program.display()))
                    .hint("build all the executables: cargo build")
            })?;
        let result: serde_json::Value = serde_json::from_slice(&output.stdout).at(command)?;
        let message = result["error"]["message"]
            .as_str()
            .map(|message| format!("\n  {}", message.replace('\n', "\n  ")))
            .unwrap_or_default();
        say(&format!(
            "  exit {}, {} {}{message}",
            result["exit_code"],
            result["status"].as_str().unwrap_or_default(),
            result["summary"]
        ));
        Ok(output.status.code().unwrap_or(-1))
    }

    fn must_succeed(&self, command: &str) -> Result<()> {
        match self.call(command)? {
            0 => Ok(()),
            code => Err(Error::refused(format!("`{command}` ended with exit {code}"))),
        }
    }
}

impl Demo {
    pub fn run(&self, report: &Mutex<Figures>) -> Result<()> {
        let folder = match &self.dir {
            Some(dir) => std::path::absolute(dir)?,
            None => tempfile::Builder::new().prefix("dwtasks-demo-").tempdir()?.keep(),
        };
        if files::if_found(fs_err::read_dir(&folder))?.is_some_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(format!("{} is not empty", folder.display())));
        }
        Figures::set(report, "folder", folder.display().to_string());
        say(&format!("== A shop project in {}", folder.display()));
        init::write_project(&folder)?;
        let (project, receiver) = (Project::find(Some(&folder), None)?, Receiver::start()?);
        let scheduler = Scheduler { folder: &folder, receiver: &receiver };
        scheduler.must_succeed(&format!(
            "dwtasks generate --from {} --days {} --orders {}",
            GOOD_DAYS[0],
            GOOD_DAYS.len() + 1,
            self.orders
        ))?;
        for day in GOOD_DAYS {
            say(&format!("\n== {day}: load, gate, refine, gate, export"));
            PIPELINE.iter().try_for_each(|step| scheduler.must_succeed(&format!("{step} --date {day}")))?;
        }
        say("\n== Label the columns");
        ["classify", "tag apply"].into_iter().try_for_each(|command| scheduler.must_succeed(command))?;
        show_dashboard(&project, "The dashboard, in the reporting database")?;
        break_a_day(&project, &scheduler)?;
        let days = show_dashboard(&project, &format!("The dashboard has no row for {BAD_DAY}"))?;
        Figures::set(report, "days_exported", days);
        Ok(())
    }
}

fn break_a_day(project: &Project, scheduler: &Scheduler) -> Result<()> {
    say(&format!("\n== {BAD_DAY}: a fault upstream records each payment ten times too high"));
    let corrupt = format!("UPDATE payment_info SET amount = amount * 10 WHERE payment_time >= '{BAD_DAY}'");
    generate::open(project, &project.variables(None), "source")?.execute(&corrupt)?;
    let first_failure = PIPELINE
        .iter()
        .map(|step| scheduler.call(&format!("{step} --date {BAD_DAY}")))
        .find(|code| !matches!(code, Ok(0)));
    if first_failure.transpose()? != Some(Kind::Failed.exit_code()) {
        return Err(Error::bug("no gate stopped the broken day"));
    }
    say("  The scheduler stops here, so the export never runs.");
    let mut alerts = scheduler.receiver.take();
    if alerts.is_empty() {
        return Err(Error::bug("no alert arrived"));
    }
    alerts.sort_by(|left, right| left.0.cmp(&right.0));
    for (path, body) in alerts {
        say(&format!(
            "\n== The alert, as a local receiver got it at {path}\n{}",
            body["text"]["content"].as_str().unwrap_or_default()
        ));
    }
    Ok(())
}

/// Returns how many days it has.
fn show_dashboard(project: &Project, title: &str) -> Result<usize> {
    let mut database = generate::open(project, &project.variables(None), "report")?;
    let names: Vec<String> = crate::connect::columns_of(database.as_mut(), "daily_dashboard", "*")?
        .into_iter()
        .map(|column| column.name)
        .collect();
    let rows = crate::connect::rows_of(database.as_mut(), "SELECT * FROM daily_dashboard ORDER BY dt")?;
    // A figure on each line and a day in each column, which fits a narrow terminal.
    let mut lines = names.into_iter().enumerate().map(|(index, name)| {
        Vec::from_iter([name].into_iter().chain(rows.iter().map(|row| row.text(index).to_owned())))
    });
    say(&format!("\n== {title}\n{}", task::table(lines.next().unwrap_or_default(), lines).trim_end()));
    Ok(rows.len())
}
