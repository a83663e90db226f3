//! How sensitive a column is.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Ordered from the least to the most protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    NonSensitive,
    Pii,
    Spi,
}

impl Label {
    pub fn name(self) -> &'static str {
        match self {
            Label::NonSensitive => "NON_SENSITIVE",
            Label::Pii => "PII",
            Label::Spi => "SPI",
        }
    }
}

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found =
            [Label::NonSensitive, Label::Pii, Label::Spi].into_iter().find(|l| l.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Error::invalid(format!("`{text}` is not SPI, PII or NON_SENSITIVE")))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

super::serde_as_text!(Label);

/// A label as a catalog holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    pub label: Label,
    pub info_type: Option<String>,
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.info_type {
            Some(info_type) => write!(f, "{}:{info_type}", self.label),
            None => self.label.fmt(f),
        }
    }
}
