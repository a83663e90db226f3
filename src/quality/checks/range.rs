//! `range`

use super::tally::RowTest;
use super::{Check, Plan, rule_keys};
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::project::yaml::Number;
use crate::quality::figure::{Bounds, Figure};
use crate::quality::scope::Scope;
use crate::value::is_valid;

rule_keys!(
    /// Each value lies between two numbers or times. NaN, and text that is no number or time, are out of range.
    Range {
        /// The column.
        column: String,
        /// Inclusive. Put a number of more than 15 digits in quotes.
        min: Option<Number>,
        /// Inclusive. A date stands for its first moment.
        max: Option<Number>,
    }
);

pub fn between(value: &str, bounds: &Bounds, literal: impl Fn(&str) -> Result<String>) -> Result<String> {
    let side = |(comparison, bound): (&str, &Option<Figure>)| {
        Some(literal(&bound.as_ref()?.to_string()).map(|bound| format!("{value} {comparison} {bound}")))
    };
    Ok([(">=", &bounds.min), ("<=", &bounds.max)]
        .into_iter()
        .filter_map(side)
        .collect::<Result<Vec<_>>>()?
        .join(" AND "))
}

/// The type in which a column meets its bounds, with neither rounded.
fn compared_as(stored: ColumnType, bounds: &Bounds) -> Result<ColumnType> {
    let each = || bounds.min.iter().chain(&bounds.max);
    let fits = |wanted| each().all(|bound| is_valid(&bound.to_string(), wanted));
    let places =
        each().map(|bound| bound.value.normalized().fractional_digit_count()).max().unwrap_or(0).clamp(0, 18) as u8;
    Ok(match (stored, bounds.are_times()) {
        (ColumnType::Void, false) => ColumnType::Decimal(38, places),
        (_, true) if stored.is_text() || stored.is_temporal() || stored == ColumnType::Void => ColumnType::Timestamp,
        (_, false) if stored.is_text() && each().any(|bound| bound.value.normalized().digits() > 15) => {
            ColumnType::Decimal(38, places.max(9))
        }
        (_, false) if stored.is_text() => ColumnType::Double,
        (ColumnType::Float | ColumnType::Double, false) => stored,
        (_, false) if let Some((_, scale)) = stored.as_decimal() => {
            if places <= scale && fits(stored) {
                stored
            } else {
                ColumnType::Decimal(38, places.max(scale))
            }
        }
        (_, are_times) => {
            return Err(Error::invalid(format!(
                "a {stored} cannot be compared with a {}",
                if are_times { "time" } else { "number" }
            )));
        }
    })
}

impl Check for Range {
    fn subject(&self) -> String {
        self.column.clone()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let (column, stored) = scope.column(&self.column)?;
        let (bounds, dialect) = (Bounds::read(&self.min, &self.max, &scope.variables)?, scope.dialect());
        let compared = compared_as(stored, &bounds)?;
        let value = scope.column_as(&self.column, compared)?;
        let mut conditions = vec![between(&value, &bounds, |bound| scope.literal(bound, compared))?];
        if dialect.has_nan() && matches!(stored, ColumnType::Float | ColumnType::Double) && bounds.max.is_none() {
            // NaN sorts above infinity.
            conditions.push(format!("{value} <= {}", scope.literal("Infinity", compared)?));
        }
        conditions.extend(dialect.decimal_is_number(&value).filter(|_| matches!(stored, ColumnType::Decimal(..))));
        let sides = [("below", &bounds.min), ("above", &bounds.max)];
        let unreadable = (stored.is_text() || matches!(stored, ColumnType::Float | ColumnType::Double))
            .then(|| format!("not {}", if bounds.are_times() { "times" } else { "numbers" }));
        let sides: Vec<_> = sides
            .iter()
            .filter_map(|(side, bound)| Some(format!("{side} {}", bound.as_ref()?)))
            .chain(unreadable)
            .collect();
        let complaint = format!("are {}", sides.join(" or "));
        RowTest { checked: Some(column), holds: conditions.join(" AND "), complaint }.plan(scope, &self.tolerate)
    }
}
