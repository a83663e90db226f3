//! The flags that every executable takes.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches, ValueEnum};

use super::Task;
use crate::error::{Error, Result};
use crate::os::files::{has_extension, read_text};
use crate::project::parse_duration;
use crate::scheduler::dolphin::is_output_name;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Json,
    Text,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Options of every task", about = None, long_about = None)]
pub struct Flags {
    /// The project file [default: ./dwtasks.yaml]
    #[arg(long, global = true, env = "DWTASKS_PROJECT", value_name = "FILE")]
    pub project: Option<PathBuf>,

    /// Use the local warehouse in this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub warehouse: Option<PathBuf>,

    /// The form of the result [default: text on a terminal, else json]
    #[arg(long, global = true, value_name = "FORM")]
    output: Option<OutputFormat>,

    /// Write the full result to this file: JSON, or a page if it ends in .html
    #[arg(long, global = true, value_name = "FILE", value_parser = report_path)]
    pub report: Option<PathBuf>,

    /// Stop with exit 5 after this long, such as 90s, 30m or 2h
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,

    /// The same for every try of one run [default: Airflow's DAG, run and task]
    #[arg(long, global = true, env = "DWTASKS_RUN_KEY", value_name = "KEY", value_parser = filled_in)]
    pub run_key: Option<String>,

    /// How many tries the scheduler allows; a passing fault alerts quietly while some remain
    #[arg(long, global = true, env = "DWTASKS_MAX_TRIES", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_tries: Option<u32>,

    /// Send no alert if this run fails
    #[arg(long, global = true)]
    pub no_alert: bool,

    /// Give DolphinScheduler these fields of the result or its summary as output parameters
    #[arg(long, global = true, env = "DWTASKS_SET_VALUES", value_name = "NAMES", value_delimiter = ',', value_parser = parameter_name)]
    pub set_values: Vec<String>,

    /// End the process with 0 in place of these exit codes, for a scheduler that branches on the result
    #[arg(long, global = true, value_name = "CODES", value_delimiter = ',', value_parser = clap::value_parser!(i32).range(1..=6))]
    pub exit_zero_on: Vec<i32>,
}

fn parameter_name(name: &str) -> Result<String> {
    match is_output_name(name) {
        true => Ok(name.to_owned()),
        false => Err(Error::invalid("it takes the names of fields, such as status,rows_written")),
    }
}

/// Taken for a switch, the flag would swallow the rule file or job after it, and overwrite it.
fn report_path(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    let is_job = has_extension(&path, &["json"])
        && read_text(&path).is_ok_and(|old| old.contains("\"reader\"") && !old.contains("\"run_id\""));
    if is_job || has_extension(&path, &["yaml", "yml", "sql", "hql"]) {
        return Err(Error::invalid("it takes the file to write the report to, and this one is an input"));
    }
    Ok(path)
}

/// A placeholder left as it was would make every run a retry of the first.
fn filled_in(key: &str) -> Result<String> {
    if key.trim().is_empty() || ["${", "$[", "{{"].iter().any(|placeholder| key.contains(placeholder)) {
        return Err(Error::invalid("the scheduler did not fill it in"));
    }
    Ok(key.to_owned())
}

impl Flags {
    pub fn output(&self) -> OutputFormat {
        self.output
            .unwrap_or_else(|| if std::io::stdout().is_terminal() { OutputFormat::Text } else { OutputFormat::Json })
    }

    /// What can be made of arguments that do not parse, so that the failure still reaches the right project and form.
    pub fn salvage(arguments: &[OsString]) -> Flags {
        let command = Flags::augment_args(Command::new("").no_binary_name(true).ignore_errors(true));
        let mut kept = Vec::new();
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            let text = argument.to_string_lossy();
            let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
            if let Some(flag) = command.get_arguments().find(|flag| flag.get_long() == name) {
                kept.push(argument);
                if flag.get_action().takes_values() && !text.contains('=') {
                    kept.extend(rest.next());
                }
            }
        }
        command.try_get_matches_from(kept).and_then(|matches| Flags::from_arg_matches(&matches)).unwrap_or_default()
    }
}

pub fn parse<T: Task>(arguments: &[OsString]) -> Result<(T, Flags), clap::Error> {
    let own = T::command();
    let about = own.get_about().cloned().unwrap_or_default();
    let matches =
        Flags::augment_args(own).about(about).version(env!("CARGO_PKG_VERSION")).try_get_matches_from(arguments)?;
    Ok((T::from_arg_matches(&matches)?, Flags::from_arg_matches(&matches)?))
}

/// Clap's message in the shape of ours: its first paragraph, and a hint.
pub fn usage_error(error: &clap::Error, program: &str) -> Error {
    let text = error.to_string();
    let cause =
        text.split("\n\n").next().and_then(|first| first.strip_prefix("error: ")).unwrap_or("arguments are missing");
    let ours = std::error::Error::source(error).and_then(|source| source.downcast_ref::<Error>()?.hint.clone());
    let tip = text.lines().find_map(|line| line.trim().strip_prefix("tip: ")).map(str::to_owned);
    Error::invalid(cause.split_whitespace().collect::<Vec<_>>().join(" "))
        .hint(ours.or(tip).unwrap_or_else(|| format!("see {program} --help")))
}
