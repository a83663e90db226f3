//! The kinds of failure, and the exit code of each.

use std::{fmt, io};

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A fault of ours, panics included.
    Bug,
    /// Wrong arguments, settings, job, rule file or SQL. The step changed nothing.
    Invalid,
    /// The data is bad.
    Failed,
    /// Another system said no, or a write's outcome is unknown.
    Refused,
    /// A passing fault: the only kind worth a retry.
    Unavailable,
    /// A sensor's condition does not hold yet.
    NotReady,
    /// Stopped by this signal.
    Interrupted(i32),
}

impl Kind {
    pub fn exit_code(self) -> i32 {
        match self {
            Kind::Bug => 1,
            Kind::Invalid => 2,
            Kind::Failed => 3,
            Kind::Refused => 4,
            Kind::Unavailable => 5,
            Kind::NotReady => 6,
            Kind::Interrupted(signal) => 128 + signal,
        }
    }

    pub fn status(self) -> &'static str {
        match self {
            Kind::Bug => "error",
            Kind::Invalid => "invalid",
            Kind::Failed => "failed",
            Kind::Refused => "refused",
            Kind::Unavailable => "unavailable",
            Kind::NotReady => "not_ready",
            Kind::Interrupted(_) => "interrupted",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Error {
    #[serde(skip)]
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// The `db.table` at fault, which decides whose alert it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// Where several are at fault, those after the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_tables: Vec<String>,
    /// Sound in itself, so that another tool may be able to do it.
    #[serde(skip)]
    pub is_unsupported: bool,
    /// The statement that met it may have taken effect all the same.
    #[serde(skip)]
    pub in_doubt: bool,
}

impl Error {
    pub fn new(kind: Kind, message: impl fmt::Display) -> Self {
        Error {
            kind,
            message: message.to_string(),
            hint: None,
            table: None,
            other_tables: Vec::new(),
            is_unsupported: false,
            in_doubt: false,
        }
    }

    pub fn bug(message: impl fmt::Display) -> Self {
        Self::new(Kind::Bug, message).hint("this is a fault in dwtasks; please report it with the log")
    }

    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(Kind::Invalid, message)
    }

    /// For what users may rightly ask, and this version cannot do.
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Error { is_unsupported: true, ..Self::invalid(format!("{what} is not supported yet")) }
    }

    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn refused(message: impl fmt::Display) -> Self {
        Self::new(Kind::Refused, message)
    }

    pub fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(Kind::Unavailable, message)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the known name nearest to a misspelt one, or else lists the first few.
    pub fn suggest<S: AsRef<str>>(self, given: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        match nearest(given, &known) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None if known.is_empty() => self,
            None => {
                let shown: Vec<&str> = known.iter().take(30).map(AsRef::as_ref).collect();
                self.hint(format!("known names: {}", shown.join(", ")))
            }
        }
    }

    /// Puts the place before the message; the outermost caller's comes first.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    pub fn about(mut self, table: impl fmt::Display) -> Self {
        self.table.get_or_insert_with(|| table.to_string());
        self
    }
}

pub fn nearest<'a, S: AsRef<str>>(given: &str, known: &'a [S]) -> Option<&'a str> {
    let given = given.to_lowercase();
    let distances = known.iter().map(|name| (strsim::osa_distance(&given, &name.as_ref().to_lowercase()), name));
    let (distance, name) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= given.chars().count().div_ceil(3)).then(|| name.as_ref())
}

pub trait At<T> {
    fn at(self, place: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, place: impl fmt::Display) -> Result<T> {
        self.map_err(|error| error.into().at(place))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        // One of ours, on its way through a library's reader or writer.
        let error = match error.downcast() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        match error.kind() {
            PermissionDenied | ReadOnlyFilesystem => {
                Error::refused(error).hint("check the owner, group and mode of that path")
            }
            NotFound | NotADirectory | IsADirectory | AlreadyExists | InvalidFilename => Error::refused(error),
            StorageFull | QuotaExceeded => Error::unavailable(error).hint("free some disk space, then run it again"),
            _ => Error::unavailable(error),
        }
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        io::Error::from(errno).into()
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Error::bug(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Error::bug(error)
    }
}
