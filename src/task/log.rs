//! Everything that we print passes through here, so that no secret shows and nothing follows the result.

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use regex::bytes::Regex;
use rustix::fs::{FileType, fstat};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::progress;
use crate::error::{Error, Kind, Result};
use crate::os::lock;
use crate::project::redact;

const MAX_WARNINGS: usize = 1000;

static IS_OPEN: Mutex<bool> = Mutex::new(true);
static IS_QUIET: AtomicBool = AtomicBool::new(false);
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event, _context: Context<S>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message += &format!("{value:?}"));
        let level = *event.metadata().level();
        if level == Level::INFO && IS_QUIET.load(Ordering::Relaxed) {
            return;
        } else if level == Level::WARN {
            let mut warnings = lock(&WARNINGS);
            if warnings.contains(&message) {
                return;
            } else if warnings.len() < MAX_WARNINGS {
                warnings.push(message.clone());
            }
        }
        let line =
            format!("{} {level:<5} {}\n", jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S"), harmless(&message));
        // A scheduler that has given up on us may have closed the pipe.
        let _ = write_while_open(io::stderr(), line.as_bytes());
    }
}

/// `DWTASKS_LOG` may ask for `debug`, or for `warn` only.
pub fn start() {
    let wanted = std::env::var("DWTASKS_LOG").ok().and_then(|name| name.parse().ok()).unwrap_or(Level::INFO);
    // Warnings are part of the result, so they cannot be turned off. Libraries' logs may quote URLs and data.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), wanted.max(Level::WARN));
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Lines).with(ours))
        .expect("logging starts once");
}

/// From now on, progress is not logged.
pub fn quieten() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

pub fn warnings() -> Vec<String> {
    lock(&WARNINGS).clone()
}

/// DolphinScheduler sets an output parameter wherever it sees its marker, and terminals obey control characters.
pub fn harmless(text: &str) -> String {
    redact(text)
        .replace("{setValue(", "{ setValue(")
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The escape hides that marker from DolphinScheduler, and from no JSON reader.
pub fn json_line(value: &serde_json::Value) -> String {
    value.to_string().replace("{setValue(", r"{set\u0056alue(")
}

fn write_while_open(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    let is_open = lock(&IS_OPEN);
    if *is_open { progress::suspend(|| stream.write_all(bytes).and_then(|()| stream.flush())) } else { Ok(()) }
}

/// Whether both streams are one pipe, as a scheduler's log is. Output that is kept as data has one of its own.
fn is_a_log() -> bool {
    let [stdout, stderr] = [fstat(io::stdout()), fstat(io::stderr())].map(|stream| {
        stream
            .ok()
            .filter(|found| FileType::from_raw_mode(found.st_mode) == FileType::Fifo)
            .map(|found| (found.st_dev, found.st_ino))
    });
    stdout.is_some() && stdout == stderr
}

/// Rows for stdout, exactly as they are, unless one could set a parameter in a scheduler's log.
pub fn print(bytes: &[u8]) -> io::Result<()> {
    static MARKER: LazyLock<Option<Regex>> =
        LazyLock::new(|| is_a_log().then(|| Regex::new(r"\{setValue\(").expect("a valid pattern")));
    let bytes = &MARKER.as_ref().map_or(bytes.into(), |marker| marker.replace_all(bytes, b"{ setValue("));
    write_while_open(io::stdout(), bytes)
}

/// A closed pipe is `Kind::NotReady`: the reader has all that it wants, as after `| head`.
pub fn print_rows(bytes: &[u8]) -> Result<()> {
    print(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(Kind::NotReady, error),
        _ => error.into(),
    })
}

/// A line in another tool's format, on stderr.
pub fn remark(text: &str) {
    let _ = write_while_open(io::stderr(), format!("{}\n", harmless(text)).as_bytes());
}

/// A line for people, on stdout.
pub fn say(text: &str) {
    let _ = print(format!("{}\n", harmless(text)).as_bytes());
}

/// Prints the last output of the process.
pub fn close(last: &str) {
    if !last.is_empty() {
        let mut is_open = lock(&IS_OPEN);
        *is_open = false;
        let _ = writeln!(io::stdout(), "{last}");
    }
}
