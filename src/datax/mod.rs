//! A DataX job file, turned into a checked plan. Nothing here opens a connection.

mod database;
mod files;
mod json;
mod section;
mod settings;
mod stream_load;
mod streams;
mod text;
mod text_keys;
mod transformers;

use std::path::Path;

pub use database::{DatabaseReader, DatabaseWriter, Read, Selection};
pub use files::{Field, FileColumn, FileLayout, FileReader, FileWriter, TextStyle, WriteMode};
use serde_json::Value;
pub use settings::{ErrorLimit, Settings};
pub use stream_load::StreamLoadWriter;
pub use streams::{Made, StreamReader, StreamWriter};
pub use transformers::{Action, Edit, Test, Transformer};

use self::section::Section;
use crate::error::{At, Error, Result};
use crate::os::digest;
use crate::project::{Endpoint, Project, Variables};

pub struct Job {
    pub reader: Reader,
    pub transformers: Vec<Transformer>,
    pub writer: Writer,
    pub settings: Settings,
}

#[derive(Clone)]
pub enum Reader {
    Database(DatabaseReader),
    Files(FileReader),
    Stream(StreamReader),
}

#[expect(clippy::large_enum_variant, reason = "a job has one")]
pub enum Writer {
    Database(DatabaseWriter),
    Files(FileWriter),
    Stream(StreamWriter),
    StreamLoad(StreamLoadWriter),
}

/// What a job's text is read against.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub variables: &'a Variables,
    pub project: &'a Project,
    /// The job's name in messages.
    pub name: &'a str,
}

/// A job with its variables filled in, but for secrets that stand for passwords.
pub struct Resolved(pub Value);

impl Resolved {
    pub fn of(template: &str, surroundings: Surroundings) -> Result<Resolved> {
        text::parse(&text::substitute(template, surroundings, true)?, surroundings.name).map(Resolved)
    }

    /// For another program to run, with its passwords.
    pub fn revealed(template: &str, surroundings: Surroundings) -> Result<Resolved> {
        text::parse(&text::substitute(template, surroundings, false)?, surroundings.name).map(Resolved)
    }

    pub fn digest(&self) -> String {
        digest([self.0.to_string()])
    }

    /// `reader` or `writer`
    pub fn side(&self, side: &str) -> &Value {
        &self.0["job"]["content"][0][side]
    }

    pub fn error_limit(&self, name: &str) -> Result<ErrorLimit> {
        let limit = settings::error_limit(&Section::root(&self.0, name).section("job")?.section("setting")?)?;
        Ok(limit.unwrap_or(ErrorLimit::Rows(0)))
    }

    /// One job, or one for each table where it writes to several.
    pub fn plan(&self, surroundings: Surroundings) -> Result<Vec<Job>> {
        plan(&Section::root(&self.0, surroundings.name), surroundings).at(surroundings.name)
    }
}

fn plan(root: &Section, surroundings: Surroundings) -> Result<Vec<Job>> {
    let job = root.section("job")?;
    let contents = job.sections("content")?;
    let [content] = &contents[..] else {
        return Err(Error::invalid(format!("job.content has {} entries", contents.len()))
            .hint("give it exactly one: DataX runs the first and silently skips the rest"));
    };
    job.refuse(&["preHandler", "postHandler"])?;
    let mut settings = Settings::plan(root, &job, surroundings.project)?;
    let (name, parameters) = plugin(content, "reader")?;
    let mut reader = match name.strip_suffix("reader") {
        Some(kind) if DATABASES.contains(&kind) => {
            Reader::Database(DatabaseReader::plan(&parameters, surroundings, &settings)?)
        }
        Some("hive") => Reader::Database(DatabaseReader::of_hive(&parameters, surroundings, &settings)?),
        Some(kind @ ("hdfs" | "txtfile")) => {
            Reader::Files(FileReader::plan(&parameters, kind == "hdfs", surroundings, &settings)?)
        }
        Some("stream") => Reader::Stream(StreamReader::plan(&parameters)?),
        _ => return Err(unknown_plugin(&name, "reader", &["hive"])),
    };
    parameters.warn_of_unused();
    let (name, parameters) = plugin(content, "writer")?;
    let writers = match name.strip_suffix("writer") {
        Some(kind) if DATABASES.contains(&kind) => {
            DatabaseWriter::plan(&parameters, surroundings, &settings)?.into_iter().map(Writer::Database).collect()
        }
        Some("hdfs") => vec![Writer::Files(FileWriter::of_hdfs(&parameters, surroundings, &settings)?)],
        Some("txtfile") => vec![Writer::Files(FileWriter::of_text(&parameters, surroundings)?)],
        Some("stream") => vec![Writer::Stream(StreamWriter::plan(&parameters, surroundings)?)],
        Some(kind @ ("doris" | "starrocks")) => {
            vec![Writer::StreamLoad(StreamLoadWriter::plan(&parameters, kind == "doris", surroundings, &mut settings)?)]
        }
        _ => return Err(unknown_plugin(&name, "writer", &["doris", "starrocks"])),
    };
    parameters.warn_of_unused();
    let transformers = transformers::plan(content)?;
    [content, &job].into_iter().for_each(Section::warn_of_unused);
    if let (Reader::Database(reader), Writer::Database(writer)) = (&mut reader, &writers[0]) {
        reader.write_to(writer);
    }
    let readers = match (reader, writers.len()) {
        (reader, 1) => vec![reader],
        (Reader::Database(reader), tables) if reader.reads.len() == tables => reader
            .reads
            .iter()
            .map(|read| Reader::Database(DatabaseReader { reads: vec![read.clone()], ..reader.clone() }))
            .collect(),
        (_, tables) => {
            return Err(Error::invalid(format!(
                "the writer has {tables} tables, so the reader needs as many tables or queries"
            )));
        }
    };
    let job = |(reader, writer)| {
        Job { reader, writer, transformers: transformers.clone(), settings: settings.clone() }.checked()
    };
    readers.into_iter().zip(writers).map(job).collect()
}

/// The JDBC URL picks the client, whatever the plugin's name.
pub const DATABASES: [&str; 6] = ["mysql", "postgresql", "oracle", "sqlserver", "rdbms", "sqlite"];

fn unknown_plugin(name: &str, side: &str, more: &[&str]) -> Error {
    let known = DATABASES.iter().chain(&["hdfs", "txtfile", "stream"]).chain(more).map(|kind| format!("{kind}{side}"));
    Error::unsupported(format!("the {side} `{name}`"))
        .hint(format!("built in: {}", known.collect::<Vec<_>>().join(", ")))
}

fn plugin<'a>(content: &Section<'a>, side: &'static str) -> Result<(String, Section<'a>)> {
    let plugin = content.section(side)?;
    Ok((plugin.required_text("name")?, plugin.section("parameter")?))
}

impl Job {
    /// The databases that it connects to.
    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        let read = if let Reader::Database(reader) = &self.reader { Some(reader.endpoints()) } else { None };
        read.into_iter().flatten().chain(match &self.writer {
            Writer::Database(writer) => Some(&writer.endpoint),
            Writer::StreamLoad(writer) => writer.endpoint.as_ref(),
            Writer::Files(_) | Writer::Stream(_) => None,
        })
    }

    /// Whether a transformer rewrites this column, which makes it text.
    pub fn edits(&self, column: usize) -> bool {
        self.transformers.iter().any(|step| step.column == column && matches!(step.action, Action::Edit(_)))
    }

    /// Compares the widths where both sides list their columns. Otherwise running it shows a mismatch.
    fn checked(self) -> Result<Job> {
        let given = match &self.reader {
            Reader::Database(reader) => reader.width,
            Reader::Files(reader) => reader.columns.as_ref().map(Vec::len),
            Reader::Stream(reader) => Some(reader.columns.len()),
        };
        let wanted = match &self.writer {
            Writer::Database(DatabaseWriter { columns, .. }) | Writer::StreamLoad(StreamLoadWriter { columns, .. }) => {
                database::listed_width(columns)
            }
            Writer::Files(writer) if writer.derives_columns && !matches!(self.reader, Reader::Database(_)) => {
                return Err(Error::invalid("the writer's columns can be derived only from a database")
                    .hint("list them under `column`"));
            }
            Writer::Files(writer) => Some(writer.columns.len()).filter(|&width| width > 0),
            Writer::Stream(_) => None,
        };
        given.zip(wanted).map_or(Ok(()), |(given, wanted)| crate::flow::check_width(given, wanted)).map(|()| self)
    }
}

fn local_path(written: &str, surroundings: Surroundings) -> std::path::PathBuf {
    surroundings.project.folder.join(Path::new(written.strip_prefix("file://").unwrap_or(written)))
}
