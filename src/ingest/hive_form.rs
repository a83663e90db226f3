//! `ingest-layer hive`: the hive command's arguments and output.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use arrow::array::RecordBatch;
use clap::Args;

use super::report::Ingested;
use crate::connect::{Dialect, Discard, Hive, Output, first_word};
use crate::error::{Error, Result};
use crate::hiveql::{Effect, Source};
use crate::model::Column;
use crate::os::{digest, files, lock};
use crate::project::Variables;
use crate::script::{self, Attempt, Ending, Observer, Script, Statement};
use crate::state::Lease;
use crate::task::{self, Context};
use crate::value::{as_text, tab_separated};
use crate::warehouse;

/// Hive's option parser takes these with one dash too.
const LONG_OPTIONS: [&str; 6] = ["-hivevar", "-hiveconf", "-define", "-database", "-silent", "-verbose"];
/// Hive pads the cells of DESCRIBE to this width.
const DESCRIBE_WIDTH: usize = 20;

#[derive(Args)]
pub struct HiveForm {
    /// The statements to run [default: standard input]
    #[arg(short, value_name = "SQL", allow_hyphen_values = true, conflicts_with = "file")]
    execute: Option<String>,

    /// A script to run
    #[arg(short, value_name = "FILE")]
    file: Option<PathBuf>,

    /// A script to run first
    #[arg(short, value_name = "FILE")]
    init: Vec<PathBuf>,

    /// Print only rows, warnings and errors
    #[arg(short = 'S', long)]
    silent: bool,

    /// Print each statement before its rows
    #[arg(short, long)]
    verbose: bool,

    /// A value for ${NAME}
    #[arg(short = 'd', long = "hivevar", visible_alias = "define", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    variables: Vec<(String, String)>,

    /// A setting for the session
    #[arg(long = "hiveconf", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    settings: Vec<(String, String)>,

    /// The database of unqualified tables
    #[arg(long)]
    database: Option<String>,

    /// Repeat a write that an earlier try has made, or may have
    #[arg(long)]
    force: bool,
}

/// Gives each long option its second dash.
pub fn respell(arguments: &mut [OsString]) {
    for argument in arguments.iter_mut().skip_while(|argument| *argument != "hive") {
        if let Some(option) = LONG_OPTIONS.iter().find(|option| argument == *option) {
            *argument = format!("-{option}").into();
        }
    }
}

impl HiveForm {
    fn script(&self, context: &Context) -> Result<(String, String)> {
        match (&self.execute, &self.file) {
            (Some(text), _) => Ok(("-e".into(), text.clone())),
            (_, Some(path)) => Ok((path.display().to_string(), files::read_text(&context.project.locate(path))?)),
            _ if std::io::stdin().is_terminal() => {
                Err(Error::unsupported("an interactive session").hint("pass -e or -f"))
            }
            _ => Ok(("stdin".into(), files::read_text("/dev/stdin".as_ref())?)),
        }
    }

    pub fn run(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        if self.silent {
            task::quieten();
        }
        self.run_script(context, report).inspect_err(|error| {
            task::remark(&format!(
                "FAILED: {}",
                error.message.split_once("FAILED: ").map_or(&*error.message, |(_, why)| why)
            ));
        })
    }

    fn run_script(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        let (project, (name, text)) = (&context.project, self.script(context)?);
        if text.trim().is_empty() {
            return Err(Error::invalid(format!("{name} is empty")));
        }
        warehouse::find_files(project, &text, false)?;
        let mut reader =
            script::reader(project, project.variables(None).with(self.settings.iter().chain(&self.variables)))?;
        // These configure the hive command's own logging, and a server refuses them.
        let settings = self
            .settings
            .iter()
            .filter(|(key, _)| !key.starts_with("hive.root.logger") && !key.starts_with("hive.log."));
        let opening = settings
            .map(|(key, value)| ("--hiveconf", format!("SET {key}={value}")))
            .chain(self.database.iter().map(|database| ("--database", format!("USE {}", Hive.quote_name(database)))));
        reader.statements.extend(opening.map(|(option, text)| Ok(Source { script: option.into(), line: 1, text })));
        for path in &self.init {
            reader = reader.read(&path.display().to_string(), &files::read_text(&project.locate(path))?);
        }
        let unseen = reader.statements.len();
        let sources = reader.read(&name, &text).finish()?;
        if let Some(source) = sources.iter().find(|source| is_on(source, "hive.cli.errors.ignore") == Some(true)) {
            return Err(Error::unsupported("hive.cli.errors.ignore, which would hide a failure,").at(source.place()));
        }
        let mut identity = digest(sources.iter().map(|source| &source.text));
        let script = Script::new(project, &name, sources, None)?.planned(project)?;
        // A shell loop may send one text several times in one try. Each lease of a name has the next number.
        if let Some((key, number)) =
            context.run_key.as_ref().zip(context.try_number).filter(|_| script.has_guarded_write())
        {
            let call = Lease::acquire(&context.state, &digest([key, &number.to_string(), &identity]))?.number();
            identity = if call == 1 { identity } else { digest([identity, call.to_string()]) };
        }
        let attempt = Attempt {
            state: &context.state,
            identity,
            has_date: false,
            run_key: context.run_key.as_deref(),
            backfill_start: None,
            is_disturbed: false,
            force: self.force,
        };
        let mut console = Console { form: self, report, unseen, printer: Printer::default(), discard: Discard };
        script.run(project, Some(&attempt), &mut console).map(drop)
    }
}

/// `None` unless it sets this.
fn is_on(source: &Source, setting: &str) -> Option<bool> {
    source.setting().filter(|(name, _)| *name == setting)?.1.map(|value| value.eq_ignore_ascii_case("true"))
}

struct Console<'a> {
    form: &'a HiveForm,
    report: &'a Mutex<Ingested>,
    /// How many statements are still to come before the script's own.
    unseen: usize,
    printer: Printer,
    discard: Discard,
}

#[derive(Default)]
struct Printer {
    prints_header: bool,
    /// The statement's first word.
    verb: String,
    says_ok: bool,
    lists_sparks_tables: bool,
    rows: usize,
}

impl Printer {
    fn say_ok(&mut self) {
        if std::mem::take(&mut self.says_ok) {
            task::remark("OK");
        }
    }
}

impl Observer for Console<'_> {
    fn output(&mut self, statement: &Statement) -> &mut dyn Output {
        let source = &statement.source;
        if self.form.verbose && self.unseen == 0 {
            task::say(source.text.trim());
        }
        let prints_header = is_on(source, "hive.cli.print.header").unwrap_or(self.printer.prints_header);
        let verb = first_word(&source.text);
        let is_command = ["SET", "RESET", "ADD", "LIST", "DFS"].contains(&verb.as_str());
        let says_ok = !(self.form.silent || is_command || self.unseen > 0);
        self.printer = Printer { prints_header, verb, says_ok, ..Printer::default() };
        let is_write = statement.outline.effect >= Effect::Define && !statement.outline.is_opaque;
        if is_write || statement.sets_something() { &mut self.discard } else { &mut self.printer }
    }

    fn ended(&mut self, statement: &Statement, ending: Ending, started: Instant) {
        if matches!(ending, Ending::Done(_))
            && (self.printer.says_ok || self.printer.rows > 0 && !self.form.silent && self.printer.verb != "SET")
        {
            self.printer.say_ok();
            let fetched =
                Some(self.printer.rows).filter(|&rows| rows > 0).map(|rows| format!(", Fetched: {rows} row(s)"));
            task::remark(&format!(
                "Time taken: {:.3} seconds{}",
                started.elapsed().as_secs_f64(),
                fetched.unwrap_or_default()
            ));
        }
        self.unseen = self.unseen.saturating_sub(1);
        lock(self.report).add_statement(statement, ending, None, started);
    }
}

impl Output for Printer {
    fn start(&mut self, columns: &[Column]) -> Result<()> {
        self.lists_sparks_tables = self.verb == "SHOW" && matches!(columns, [_, _, last] if last.name == "isTemporary");
        let columns = if self.lists_sparks_tables { &columns[1..2] } else { columns };
        if !self.prints_header || ["SET", "LIST", "DFS"].contains(&self.verb.as_str()) {
            return Ok(());
        }
        task::print_rows(
            (columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join("\t") + "\n").as_bytes(),
        )
    }

    fn rows(&mut self, batch: RecordBatch) -> Result<()> {
        // Spark's SHOW TABLES has the database before the name, and a flag after it.
        let batch = if self.lists_sparks_tables { batch.project(&[1])? } else { batch };
        self.say_ok();
        self.rows += batch.num_rows();
        let lines = |separator: &str, width: usize| {
            let columns = batch.columns().iter().map(|column| as_text(column)).collect::<Result<Vec<_>>>()?;
            let line = |row| {
                columns.iter().map(|cells| format!("{:width$}", cells.value(row))).collect::<Vec<_>>().join(separator)
                    + "\n"
            };
            Ok((0..batch.num_rows()).map(line).collect::<String>().into_bytes())
        };
        task::print_rows(&match self.verb.as_str() {
            "DESC" | "DESCRIBE" if batch.num_columns() == 3 => lines("\t", DESCRIBE_WIDTH),
            // Spark gives a setting's name and value in two columns.
            "SET" => lines("=", 0),
            _ => tab_separated(&batch),
        }?)
    }
}
