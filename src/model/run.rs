//! The identity of a run, and the urgency of an alert.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result};

/// One execution of one process. Ids sort by start time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunId(String);

impl RunId {
    pub fn fresh() -> Self {
        RunId(format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), crate::os::unique_token()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// P0 is the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    P0,
    P1,
    P2,
    P3,
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let levels = [Level::P0, Level::P1, Level::P2, Level::P3];
        let found = levels.into_iter().find(|level| level.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Error::invalid(format!("`{text}` is not a level: use P0, P1, P2 or P3")))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

super::serde_as_text!(Level);
