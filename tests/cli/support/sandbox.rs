//! A scratch project, and commands run in it.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub const DATE: &str = "2024-01-15";
const PROJECT: &str = "timezone: Asia/Shanghai\nconnections: { lake: { url: 'file:lake' } }\n";

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    /// Negative for a process that a signal killed.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A process that waits at a fault point.
pub struct Paused(Option<Child>);

impl Sandbox {
    pub fn empty() -> Self {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub fn new() -> Self {
        Self::with_settings("")
    }

    pub fn with_settings(settings: &str) -> Self {
        let sandbox = Self::empty();
        sandbox.settings(settings);
        sandbox
    }

    /// Rewrites the project file: a time zone, a warehouse in `lake`, and these lines.
    pub fn settings(&self, settings: &str) {
        self.write("dwtasks.yaml", format!("{PROJECT}{settings}\n"));
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        std::fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Every file below a folder, hidden ones too, in name order.
    pub fn files(&self, relative: &str) -> Vec<PathBuf> {
        let below = glob::glob(&format!("{}/**/*", self.path(relative).display())).unwrap();
        below.map(Result::unwrap).filter(|path| path.is_file()).collect()
    }

    /// The sorted lines of a folder's files, read with no help from dwtasks.
    pub fn lines_in(&self, relative: &str) -> Vec<String> {
        let is_data = |file: &&PathBuf| !file.iter().any(|name| name == ".dwtasks");
        let text: String = self.files(relative).iter().filter(is_data).map(|file| self.read(file)).collect();
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }

    /// Split as a shell would split it, and may start with `NAME=value`.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
        let mut command =
            Command::new(Path::new(env!("CARGO_BIN_EXE_dwtasks")).with_file_name(&words[variables.len()]));
        command.args(&words[variables.len() + 1..]).current_dir(self.path(""));
        command.env_clear().env("HOME", self.path("home")).envs(variables);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.command(line).spawn().unwrap())
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    pub fn ingest(&self, arguments: &str) -> Ran {
        self.run(&format!("ingest-layer {arguments} --date {DATE}"))
    }

    pub fn try_sql(&self, script: &str) -> Ran {
        Ran::of(self.command("dwtasks sql --format tsv -e").arg(script).spawn().unwrap())
    }

    /// The rows, with `|` between fields.
    #[track_caller]
    pub fn sql(&self, script: &str) -> Vec<String> {
        self.try_sql(script).exits(0).stdout.lines().map(|row| row.replace('\t', "|")).collect()
    }

    pub fn pause_at(&self, point: &str, line: &str) -> Paused {
        let mut child = self.command(&format!("DWTASKS_FAULT=pause:{point} {line}")).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let has_paused = log.any(|line| line.contains("paused at"));
        let paused = Paused(Some(child));
        assert!(has_paused, "it ended before {point}: {:?}", paused.wait());
        paused
    }

    /// Both streams through one pipe, as Airflow reads them.
    pub fn merged_output(&self, line: &str) -> String {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut child = self.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let mut output = String::new();
        reader.read_to_string(&mut output).unwrap();
        child.wait().unwrap();
        output
    }
}

pub fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let looks = (0..600).map(|_| look().or_else(|| (std::thread::sleep(std::time::Duration::from_millis(50)), None).1));
    looks.flatten().next().expect("it happens within 30 s")
}

impl Paused {
    pub fn stop(self, signal: rustix::process::Signal) -> Ran {
        rustix::process::kill_process(rustix::process::Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
        self.wait()
    }

    pub fn wait(mut self) -> Ran {
        Ran::of(self.0.take().unwrap())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

impl Ran {
    pub fn of(child: Child) -> Ran {
        let output = child.wait_with_output().unwrap();
        Ran {
            code: output.status.code().unwrap_or_else(|| -output.status.signal().unwrap()),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.shows(text), "`{text}` is not in:\n{}{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(!self.shows(text), "`{text}` is in:\n{}{}", self.stderr, self.stdout);
        self
    }

    fn shows(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap()).unwrap()
    }

    /// The summary's figures of these names.
    #[track_caller]
    pub fn figures<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        let result = self.result();
        names.map(|name| result["summary"][name].as_u64().unwrap())
    }

    /// Read, written and rejected.
    #[track_caller]
    pub fn rows(&self) -> [u64; 3] {
        self.figures(["rows_read", "rows_written", "rows_rejected"])
    }
}
