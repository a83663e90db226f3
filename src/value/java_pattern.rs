//! Java's date patterns, such as `yyyy-MM-dd`, which partition formats and Hive SQL both use.

use std::fmt;
use std::str::FromStr;

use jiff::civil::DateTime;

use crate::error::{Error, Result};

const FIELDS: [(&str, &str); 13] = [
    ("yyyy", "%Y"),
    ("yy", "%y"),
    ("MM", "%m"),
    ("M", "%-m"),
    ("dd", "%d"),
    ("d", "%-d"),
    ("HH", "%H"),
    ("H", "%-H"),
    ("mm", "%M"),
    ("m", "%-M"),
    ("ss", "%S"),
    ("s", "%-S"),
    ("SSS", "%3f"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JavaPattern {
    written: String,
    strftime: String,
}

impl JavaPattern {
    pub fn format(&self, time: DateTime) -> impl fmt::Display {
        time.strftime(&self.strftime)
    }

    /// Parts that the pattern lacks are the first of their kind, as in Java.
    pub fn parse(&self, text: &str) -> Option<DateTime> {
        let parts = jiff::fmt::strtime::parse(&self.strftime, text.trim()).ok()?;
        let [hour, minute, second] = [parts.hour(), parts.minute(), parts.second()].map(Option::unwrap_or_default);
        let (year, month, day) = (parts.year().unwrap_or(1970), parts.month().unwrap_or(1), parts.day().unwrap_or(1));
        DateTime::new(year, month, day, hour, minute, second, parts.subsec_nanosecond().unwrap_or(0)).ok()
    }
}

/// A pattern that spells a business date, and so names partitions.
#[derive(Clone)]
pub struct DatePattern(pub JavaPattern);

impl FromStr for DatePattern {
    type Err = Error;

    /// With minutes where the month belongs, one month would overwrite another.
    fn from_str(written: &str) -> Result<Self> {
        let pattern: JavaPattern = written.parse()?;
        let has =
            |letter| [format!("%{letter}"), format!("%-{letter}")].iter().any(|field| pattern.strftime.contains(field));
        if has('M') && !has('m') && ['Y', 'y', 'd'].into_iter().any(has) {
            return Err(Error::invalid(format!("the date pattern `{written}` has minutes, `mm`, and no month, `MM`")));
        }
        Ok(DatePattern(pattern))
    }
}

impl fmt::Display for DatePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::model::serde_as_text!(DatePattern);

impl FromStr for JavaPattern {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let mut strftime = String::new();
        let mut quoted = false;
        let mut rest = written;
        while let Some(first) = rest.chars().next() {
            let mut taken = first.len_utf8();
            match first {
                '\'' if rest.starts_with("''") => {
                    strftime.push('\'');
                    taken = 2;
                }
                '\'' => quoted = !quoted,
                '%' => strftime.push_str("%%"),
                letter if letter.is_ascii_alphabetic() && !quoted => {
                    taken = rest.len() - rest.trim_start_matches(letter).len();
                    let field = &rest[..taken];
                    let Some((_, directive)) = FIELDS.iter().find(|(known, _)| *known == field) else {
                        return Err(Error::invalid(format!(
                            "`{field}` in the date pattern `{written}` is not supported: use yyyy, MM, dd, HH, mm, ss or SSS"
                        )));
                    };
                    strftime.push_str(directive);
                }
                other => strftime.push(other),
            }
            rest = &rest[taken..];
        }
        if quoted {
            return Err(Error::invalid(format!("the date pattern `{written}` has an unclosed quote")));
        }
        Ok(JavaPattern { written: written.to_owned(), strftime })
    }
}

impl fmt::Display for JavaPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

crate::model::serde_as_text!(JavaPattern);
