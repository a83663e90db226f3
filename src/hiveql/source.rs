//! A script's statements with their variables filled in, as any engine is to get them.

use super::dialect::Located;
use super::split::split;
use crate::connect::{Lexicon, first_word};
use crate::error::{Error, Result};
use crate::os::files;
use crate::project::Variables;

const MAX_SOURCE_DEPTH: usize = 16;

#[derive(Clone)]
pub struct Source {
    /// The script's name in messages; empty for SQL that we wrote ourselves.
    pub script: String,
    pub line: usize,
    pub text: String,
}

impl Source {
    /// `file:line`
    pub fn place(&self) -> String {
        format!("{}:{}", self.script, self.line)
    }

    pub(super) fn locate(&self, Located(error, line): Located) -> Error {
        match self.script.as_str() {
            "" => error,
            script => error.at(format!("{script}:{}", self.line + line.max(1) as usize - 1)),
        }
    }

    /// What follows the first word, if that is this command.
    fn arguments_of(&self, command: &str) -> Option<&str> {
        let (word, rest) = self.text.split_once(char::is_whitespace).unwrap_or((&self.text, ""));
        word.eq_ignore_ascii_case(command).then(|| rest.trim())
    }

    /// Hive's `SET name=value`, whose value is raw text rather than SQL. The value is `None` where it only asks.
    pub fn setting(&self) -> Option<(&str, Option<&str>)> {
        let rest = self.arguments_of("SET")?;
        let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value.trim())));
        Some((name.trim().trim_start_matches("hivevar:").trim_start_matches("hiveconf:"), value))
    }
}

/// Reads scripts that share their variables, and obeys the commands that Hive leaves to its client.
pub struct SourceReader {
    lexicon: Lexicon,
    variables: Variables,
    has_quit: bool,
    /// All that has been read, as it was written.
    pub texts: String,
    pub statements: Vec<Result<Source>>,
}

impl SourceReader {
    pub fn new(lexicon: Lexicon, variables: Variables) -> Self {
        SourceReader { lexicon, variables, has_quit: false, texts: String::new(), statements: Vec::new() }
    }

    pub fn read(mut self, name: &str, text: &str) -> Self {
        self.add(name, text, 0);
        self
    }

    pub fn finish(self) -> Result<Vec<Source>> {
        self.statements.into_iter().collect()
    }

    fn add(&mut self, name: &str, text: &str, depth: usize) {
        self.texts += text;
        let source = |line, text| Source { script: name.to_owned(), line, text };
        match split(text, &self.lexicon) {
            Err((why, line)) => {
                self.statements.push(Err(source(line, String::new()).locate(Located(Error::invalid(why), 1))))
            }
            Ok(statements) => {
                for statement in statements {
                    let mut source = source(statement.line, statement.text);
                    match self.prepare(&mut source, depth) {
                        Ok(true) => self.statements.push(Ok(source)),
                        Ok(false) => {}
                        Err(fault) => self.statements.push(Err(source.locate(fault))),
                    }
                }
            }
        }
    }

    /// Whether it is for the engine.
    fn prepare(&mut self, source: &mut Source, depth: usize) -> Result<bool, Located> {
        if self.has_quit {
            return Ok(false);
        }
        let line_at = |offset: usize| 1 + source.text[..offset].matches('\n').count() as u64;
        source.text =
            self.variables.substitute(&source.text).map_err(|(offset, error)| Located(error, line_at(offset)))?;
        if self.lexicon.has_commands { self.obey(source, depth).map_err(|error| Located(error, 1)) } else { Ok(true) }
    }

    fn obey(&mut self, source: &Source, depth: usize) -> Result<bool> {
        if let Some((name, value)) = source.setting() {
            if name.contains('\n') || value.is_some_and(|value| value.contains('\n')) {
                let name = name.lines().next().unwrap_or_default();
                return Err(Error::invalid(format!("the value of {name} runs over several lines"))
                    .hint("a semicolon may be missing"));
            }
            value.into_iter().for_each(|value| self.variables.set(name, value));
        } else if let Some(file) = source.arguments_of("SOURCE") {
            if depth == MAX_SOURCE_DEPTH {
                return Err(Error::invalid(format!("`source` goes more than {MAX_SOURCE_DEPTH} files deep")));
            }
            let before = self.statements.len();
            self.add(file, &files::read_text(file.as_ref())?, depth + 1);
            // Or a file that names itself twice would be read 65,536 times.
            self.has_quit |= self.statements[before..].iter().any(Result::is_err);
            return Ok(false);
        } else if source.text.starts_with('!') {
            return Err(Error::unsupported("a shell command in a script").hint("run it before or after the script"));
        } else if ["QUIT", "EXIT"].contains(&first_word(&source.text).as_str()) {
            self.has_quit = true;
        }
        Ok(!self.has_quit)
    }
}
