//! The business date: the day or hour that a run is about. It is always given, never taken from the clock.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::{Span, ToSpan};

use crate::error::{Error, Result};
use crate::value::calendar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BusinessDate {
    start: DateTime,
    hourly: bool,
}

impl BusinessDate {
    pub fn start(self) -> DateTime {
        self.start
    }

    /// The first moment after the window.
    pub fn end(self) -> DateTime {
        self.start.saturating_add(if self.hourly { 1.hour() } else { 1.day() })
    }

    pub fn is_hourly(self) -> bool {
        self.hourly
    }

    pub fn next(self) -> BusinessDate {
        BusinessDate { start: self.end(), ..self }
    }

    pub fn previous(self) -> BusinessDate {
        self.shifted(if self.hourly { (-1).hour() } else { (-1).day() })
    }

    pub fn shifted(self, by: Span) -> BusinessDate {
        BusinessDate { start: self.start.saturating_add(by), ..self }
    }

    pub fn a_day_later(self) -> BusinessDate {
        self.shifted(1.day())
    }

    pub fn other_hour_of_the_day(self) -> BusinessDate {
        BusinessDate { start: self.start.date().at((self.start.hour() + 1) % 24, 0, 0, 0), ..self }
    }

    /// Every date from `self` to `last`, oldest first.
    pub fn through(self, last: BusinessDate) -> Result<Vec<BusinessDate>> {
        const MOST: usize = 100_000;
        if self.hourly != last.hourly || last < self {
            return Err(Error::invalid(format!("{self} to {last} is not a range"))
                .hint("give two days or two hours, the earlier first"));
        }
        let dates = std::iter::successors(Some(self), |date| Some(date.next())).take_while(|date| *date <= last);
        let dates: Vec<_> = dates.take(MOST + 1).collect();
        if dates.len() > MOST {
            return Err(Error::invalid(format!("{self} to {last} spans more than {MOST} dates")));
        }
        Ok(dates)
    }
}

impl FromStr for BusinessDate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (day, hour) = text.split_once('T').map_or((text, None), |(day, hour)| (day, Some(hour)));
            let dashed = || calendar::parse(day.as_bytes()).filter(|_| day.len() <= 10).map(|time| time.date());
            let day = calendar::parse_compact(day.as_bytes()).or_else(dashed)?;
            let at =
                hour.map_or(Some(0), |hour| hour.parse().ok().filter(|at| hour.len() == 2 && (0..24).contains(at)))?;
            Some(BusinessDate { start: day.at(at, 0, 0, 0), hourly: hour.is_some() })
        };
        parse().ok_or_else(|| match text {
            "" => Error::invalid("the date is empty").hint("the scheduler's variable for it is probably not set"),
            _ if text.contains(['$', '{']) => {
                Error::invalid(format!("the date `{text}` is a placeholder that the scheduler did not fill in"))
            }
            _ => Error::invalid(format!("`{text}` is not a date"))
                .hint("write 2024-01-15, 20240115, or 2024-01-15T03 for an hour"),
        })
    }
}

impl fmt::Display for BusinessDate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.start.strftime(if self.hourly { "%Y-%m-%dT%H" } else { "%Y-%m-%d" }).fmt(f)
    }
}

crate::model::serde_as_text!(BusinessDate);

/// A signed distance on the calendar, such as `-1d`, `2h` or `-1mo`.
pub(super) fn parse_offset(text: &str) -> Result<Span> {
    text.parse()
        .map_err(|_| Error::invalid(format!("`{text}` is not an offset")).hint("write one such as -1d, 2h or -1mo"))
}

/// A length of time such as `90s`, `30m`, `2h` or `1d`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let spelt = || {
        let length = text.parse::<Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        Duration::try_from(length).ok()
    };
    let duration = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(spelt);
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| {
        Error::invalid(format!("`{text}` is not a length of time: write one such as 90s, 30m, 2h or 1d"))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spellings() {
        let day: BusinessDate = "20240229".parse().unwrap();
        assert_eq!((day.to_string(), day.next().to_string()), ("2024-02-29".into(), "2024-03-01".into()));
        assert_eq!("2024-01-15T23".parse::<BusinessDate>().unwrap().next().to_string(), "2024-01-16T00");
        for wrong in ["", "${dt}", "2023-02-29", "2024-01-15T24", "2024-01-15 03:00:00", "01/02/2024", "202401"] {
            assert!(wrong.parse::<BusinessDate>().is_err(), "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn whatever_parses_reads_back_as_written(text in "20[0-9]{2}-?[01][0-9]-?[0-3][0-9](T[0-2][0-9])?|\\PC{0,14}") {
            if let Ok(date) = text.parse::<BusinessDate>() {
                prop_assert_eq!(date.to_string().parse::<BusinessDate>().unwrap(), date);
                prop_assert!(date.start() < date.end());
            }
        }
    }
}
