//! Figures, and how far they may stray. The arithmetic is exact, so no rounding lets a row through.

use std::fmt;
use std::str::FromStr;

use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::project::{Variables, yaml};
use crate::value::calendar;

/// Beyond any double's, and small enough to compute with.
const MAX_EXPONENT: u64 = 400;

/// A number, or a time as its seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub value: BigDecimal,
    is_time: bool,
}

impl Figure {
    /// `None` for what is neither, NaN and the infinities included.
    pub fn read(text: &str) -> Option<Figure> {
        match calendar::parse(text.trim().as_bytes()) {
            Some(time) => Some(Figure { value: BigDecimal::new(calendar::to_micros(time).into(), 6), is_time: true }),
            None => {
                let number: BigDecimal = text.trim().parse().ok()?;
                (number.fractional_digit_count().unsigned_abs() <= MAX_EXPONENT).then(|| number.into())
            }
        }
    }

    /// A query's answer; `None` is NULL. It is not quoted, since it may be a personal value.
    pub fn found(cell: Option<&str>) -> Result<Option<Figure>> {
        cell.map(|text| {
            Figure::read(text).ok_or_else(|| Error::failed("its figure is neither a finite number nor a time"))
        })
        .transpose()
    }

    pub fn float(&self) -> f64 {
        self.value.to_f64().unwrap_or_default()
    }

    /// Another value of its kind.
    pub fn with(&self, value: BigDecimal) -> Figure {
        Figure { value, ..*self }
    }

    /// For showing the result of a division.
    pub fn shortened(&self) -> Figure {
        let value = self.value.normalized();
        let places = (value.fractional_digit_count() - value.digits() as i64 + 6).max(2);
        self.with(value.with_scale_round(places, RoundingMode::HalfUp))
    }

    /// For showing an estimate: to six digits, or to a whole number if that has more.
    pub fn rounded(value: f64) -> Figure {
        let places = (5.0 - value.abs().max(1e-9).log10().floor()).max(0.0) as i64;
        BigDecimal::try_from(value).unwrap_or_default().with_scale_round(places, RoundingMode::HalfUp).into()
    }

    /// As a JSON number where that loses nothing.
    pub fn json(&self) -> serde_json::Value {
        let text = self.to_string();
        let number = text.parse::<serde_json::Number>().ok();
        number.filter(|number| Figure::read(&number.to_string()).as_ref() == Some(self)).map_or(text.into(), Into::into)
    }
}

impl<T: Into<BigDecimal>> From<T> for Figure {
    fn from(value: T) -> Self {
        Figure { value: value.into(), is_time: false }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = || (&self.value * BigDecimal::from(calendar::MICROS_PER_SECOND)).to_i64();
        match self.is_time.then(micros).flatten().and_then(calendar::from_micros) {
            Some(time) => f.write_str(&calendar::timestamp_text(time)),
            None => f.write_str(&self.value.normalized().to_plain_string()),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "yaml::Number")]
pub struct Tolerance {
    amount: BigDecimal,
    is_percentage: bool,
}

impl Tolerance {
    /// As an amount, where a percentage is one of `whole`.
    pub fn of(&self, whole: &BigDecimal) -> BigDecimal {
        if self.is_percentage { &self.amount * whole.abs() * BigDecimal::new(1.into(), 2) } else { self.amount.clone() }
    }

    pub fn allows(&self, failing: u64, checked: u64) -> bool {
        self.of(&checked.into()) >= failing
    }

    pub fn is_none(&self) -> bool {
        self.amount.is_zero()
    }

    /// For a rule that counts, where 0.01 is a slip for 1%.
    pub fn for_counting(&self) -> Result<&Tolerance> {
        match if self.is_percentage { self.amount <= 100 } else { self.amount.is_integer() } {
            true => Ok(self),
            false => Err(Error::invalid(format!(
                "`tolerate` is a whole number here, or a percentage up to 100%, not `{self}`"
            ))),
        }
    }

    /// The end of a finding's message.
    pub fn remark(&self, is_broken: bool) -> String {
        match self.is_none() {
            true if is_broken => "; none tolerated".into(),
            true => String::new(),
            false => format!("; {self} tolerated"),
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Figure::from(self.amount.clone()), if self.is_percentage { "%" } else { "" })
    }
}

impl FromStr for Tolerance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let percentage = text.trim().strip_suffix(['%', '％']);
        match Figure::read(percentage.unwrap_or(text)).filter(|found| !found.is_time && !found.value.is_negative()) {
            Some(found) => Ok(Tolerance { amount: found.value, is_percentage: percentage.is_some() }),
            None => Err(Error::invalid(format!("`tolerate` is a number, or a percentage such as 0.5%, not `{text}`"))),
        }
    }
}

impl TryFrom<yaml::Number> for Tolerance {
    type Error = Error;

    fn try_from(written: yaml::Number) -> Result<Self> {
        written.0.parse()
    }
}

/// Inclusive.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub min: Option<Figure>,
    pub max: Option<Figure>,
}

impl Bounds {
    pub fn read(min: &Option<yaml::Number>, max: &Option<yaml::Number>, variables: &Variables) -> Result<Bounds> {
        let read = |written: &yaml::Number| {
            let text = variables.fill(&written.0)?;
            Figure::read(&text).ok_or_else(|| {
                Error::invalid(format!("the bound `{text}` is neither a number nor a time such as 2024-01-15 08:00:00"))
            })
        };
        let bounds = Bounds { min: min.as_ref().map(read).transpose()?, max: max.as_ref().map(read).transpose()? };
        match (&bounds.min, &bounds.max) {
            (None, None) => Err(Error::invalid("it needs `min` or `max`")),
            (Some(min), Some(max)) if min.is_time != max.is_time => {
                Err(Error::invalid("its bounds are both numbers or both times"))
            }
            (Some(min), Some(max)) if min.value > max.value => Err(Error::invalid("`min` is above `max`")),
            _ => Ok(bounds),
        }
    }

    pub fn around(centre: &Figure, room: &BigDecimal) -> Bounds {
        Bounds { min: Some(centre.with(&centre.value - room)), max: Some(centre.with(&centre.value + room)) }
    }

    pub fn are_times(&self) -> bool {
        self.min.iter().chain(&self.max).any(|bound| bound.is_time)
    }

    pub fn widened(&self, by: &Tolerance) -> Result<Bounds> {
        if self.are_times() && by.is_percentage {
            return Err(Error::invalid("for a time, `tolerate` is a number of seconds"));
        }
        let around = |bound: &Option<Figure>| {
            bound.as_ref().map(|bound| Bounds::around(bound, &by.of(&bound.value))).unwrap_or_default()
        };
        Ok(Bounds { min: around(&self.min).min, max: around(&self.max).max })
    }

    pub fn contain(&self, figure: &Figure) -> Result<bool> {
        if self.min.iter().chain(&self.max).any(|bound| bound.is_time != figure.is_time) {
            return Err(Error::invalid("a time cannot be compared with a number"));
        }
        Ok(self.min.iter().all(|min| figure.value >= min.value) && self.max.iter().all(|max| figure.value <= max.value))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.min, &self.max) {
            (Some(min), Some(max)) if min == max => write!(f, "exactly {min}"),
            (Some(min), Some(max)) => write!(f, "from {min} to {max}"),
            (Some(min), None) => write!(f, "at least {min}"),
            (None, Some(max)) => write!(f, "at most {max}"),
            (None, None) => f.write_str("anything"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_engines_spelling_of_a_figure_is_the_same_figure() {
        for text in ["12000000", "1.2E7", "1.2e+07", "12000000.000"] {
            assert_eq!(Figure::read(text).unwrap().json(), 12_000_000, "{text}");
        }
        assert_eq!(Figure::read("2024-01-15 08:00:00.0").unwrap().json(), "2024-01-15 08:00:00");
        assert_eq!(Figure::read("123456789012345678.99").unwrap().json(), "123456789012345678.99");
        for text in ["NaN", "Infinity", "", "1e999999999", "abc"] {
            assert_eq!(Figure::read(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_percentage_allows_its_exact_share_and_not_one_row_more(hundredths in 0..10_000u64, lots in 1..1_000_000_000u64) {
            let tolerance: Tolerance = format!("{}.{:02}%", hundredths / 100, hundredths % 100).parse().unwrap();
            prop_assert!(tolerance.allows(hundredths * lots, 10_000 * lots));
            prop_assert!(!tolerance.allows(hundredths * lots + 1, 10_000 * lots));
        }
    }
}
