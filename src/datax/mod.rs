//! A DataX job file, turned into a checked plan. Nothing here opens a connection.

mod database;
mod files;
mod section;
mod text;

use std::path::Path;

pub use database::{DatabaseReader, DatabaseWriter, Read, Selection};
pub use files::{FileColumn, FileReader, FileWriter, WriteMode};

use self::section::Section;
use crate::error::{At, Error, Result};
use crate::flow::Pace;
use crate::os::{self, digest};
use crate::project::Variables;

/// A lane is two threads and a connection.
const MAX_CHANNELS: u64 = 256;

pub struct Job {
    pub reader: Reader,
    pub writer: Writer,
    pub pace: Pace,
    pub error_limit: ErrorLimit,
    /// Stands for the job with its variables filled in.
    pub digest: String,
}

pub enum Reader {
    Database(DatabaseReader),
    Files(FileReader),
}

pub enum Writer {
    Database(DatabaseWriter),
    Files(FileWriter),
}

/// Unlike DataX, no row may be rejected unless the job says so.
#[derive(Clone, Copy, Debug)]
pub enum ErrorLimit {
    Rows(u64),
    Fraction(f64),
}

/// What a job's text is read against.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub variables: &'a Variables,
    /// Where relative paths start.
    pub folder: &'a Path,
    /// The job's name in messages.
    pub name: &'a str,
}

impl Job {
    pub fn load(path: &Path, surroundings: Surroundings) -> Result<Job> {
        let text = text::substitute(&os::files::read_text(path)?, surroundings)?;
        let json = text::parse(&text, surroundings.name)?;
        Self::plan(&Section::root(&json, surroundings.name), surroundings, digest([text])).at(surroundings.name)
    }

    fn plan(root: &Section, surroundings: Surroundings, digest: String) -> Result<Job> {
        let job = root.section("job")?;
        job.refuse(&["preHandler", "postHandler"])?;
        let contents = job.sections("content")?;
        let [content] = &contents[..] else {
            return Err(Error::invalid(format!("job.content has {} entries", contents.len()))
                .hint("give it exactly one: DataX runs the first and silently skips the rest"));
        };
        content.refuse(&["transformer"])?;
        let setting = job.section("setting")?;
        setting.refuse(&["dryRun", "keyVersion"])?;
        root.section("common")?.refuse(&["column"])?;

        let (name, parameters) = plugin(content, "reader")?;
        let reader = match name.as_str() {
            "mysqlreader" | "rdbmsreader" | "sqlitereader" => {
                Reader::Database(DatabaseReader::plan(&parameters, surroundings)?)
            }
            "hdfsreader" => Reader::Files(FileReader::plan(&parameters, surroundings)?),
            _ => {
                return Err(Error::unsupported(format!("the reader `{name}`"))
                    .hint("supported: mysqlreader, rdbmsreader, hdfsreader"));
            }
        };
        parameters.warn_of_unused();
        let (name, parameters) = plugin(content, "writer")?;
        let writer = match name.as_str() {
            "mysqlwriter" | "rdbmswriter" | "sqlitewriter" => {
                Writer::Database(DatabaseWriter::plan(&parameters, surroundings)?)
            }
            "hdfswriter" => Writer::Files(FileWriter::plan(&parameters, surroundings)?),
            _ => {
                return Err(Error::unsupported(format!("the writer `{name}`"))
                    .hint("supported: mysqlwriter, rdbmswriter, hdfswriter"));
            }
        };
        parameters.warn_of_unused();

        let planned = Job { reader, writer, pace: pace(&setting, root)?, error_limit: error_limit(&setting)?, digest };
        setting.warn_of_unused();
        planned.check_widths()?;
        Ok(planned)
    }

    /// Where both sides list their columns. Otherwise the first batch shows a mismatch.
    fn check_widths(&self) -> Result<()> {
        let given = match &self.reader {
            Reader::Database(reader) => reader.width,
            Reader::Files(reader) => reader.columns.as_ref().map(Vec::len),
        };
        let wanted = match &self.writer {
            Writer::Database(writer) => database::listed_width(&writer.columns),
            Writer::Files(writer) => Some(writer.columns.len()),
        };
        given.zip(wanted).map_or(Ok(()), |(given, wanted)| crate::flow::check_width(given, wanted))
    }
}

fn plugin<'a>(content: &Section<'a>, side: &'static str) -> Result<(String, Section<'a>)> {
    let plugin = content.section(side)?;
    Ok((plugin.required_text("name")?, plugin.section("parameter")?))
}

/// `speed.byte` and `speed.record` are totals, and need no limit for each channel beside them.
fn pace(setting: &Section, root: &Section) -> Result<Pace> {
    let speed = setting.section("speed")?;
    let each = root.section("core")?.section("transport")?.section("channel")?.section("speed")?;
    let positive = |section: &Section, key| {
        Ok::<_, Error>(section.number::<i64>(key)?.and_then(|n| u64::try_from(n).ok()).filter(|&n| n > 0))
    };
    let lanes = positive(&speed, "channel")?.unwrap_or(1).min(MAX_CHANNELS);
    let limit =
        |key| Ok::<_, Error>(positive(&speed, key)?.or(positive(&each, key)?.map(|rate| rate.saturating_mul(lanes))));
    let pace = Pace { lanes: lanes as usize, rows_per_second: limit("record")?, bytes_per_second: limit("byte")? };
    speed.warn_of_unused();
    Ok(pace)
}

fn error_limit(setting: &Section) -> Result<ErrorLimit> {
    let section = setting.section("errorLimit")?;
    let limit = match (section.number("record")?, section.number::<f64>("percentage")?) {
        (Some(rows), _) => ErrorLimit::Rows(rows),
        (None, Some(fraction)) if !(0.0..=1.0).contains(&fraction) => {
            return Err(Error::invalid("errorLimit.percentage is a fraction from 0 to 1"));
        }
        (None, Some(fraction)) if fraction > 0.0 => ErrorLimit::Fraction(fraction),
        (None, _) => ErrorLimit::Rows(0),
    };
    section.warn_of_unused();
    Ok(limit)
}
