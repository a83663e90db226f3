//! The rules that each row keeps or breaks by itself.

use super::{Check, Finding, Measures, Tally, count_where, rule_keys};
use crate::connect::Row;
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::project::yaml::{Number, Scalar};
use crate::quality::rules::Tolerance;
use crate::quality::scope::Scope;
use crate::value::is_valid;

rule_keys!(NotNull { column: String, tolerate: Option<Tolerance> });
rule_keys!(Range { column: String, min: Option<Number>, max: Option<Number>, tolerate: Option<Tolerance> });
rule_keys!(AcceptedValues { column: String, values: Vec<Scalar>, tolerate: Option<Tolerance> });
rule_keys!(Pattern { column: String, regex: String, tolerate: Option<Tolerance> });
rule_keys!(Condition { sql: String, tolerate: Option<Tolerance> });

impl From<String> for NotNull {
    fn from(column: String) -> Self {
        NotNull { name: None, severity: Default::default(), column, tolerate: None }
    }
}

impl From<String> for Condition {
    fn from(sql: String) -> Self {
        Condition { name: None, severity: Default::default(), sql, tolerate: None }
    }
}

pub trait RowRule {
    /// Its subject and its tolerance.
    fn terms(&self) -> (&str, Option<&Tolerance>);

    /// A value that is NULL in the rows to skip, and the condition that the others must meet.
    fn predicate(&self, scope: &Scope) -> Result<(String, String)>;

    fn complaint(&self) -> String;

    /// Only where the value is the condition itself.
    fn has_subquery(&self) -> bool {
        false
    }
}

impl<R: RowRule> Check for R {
    fn subject(&self) -> &str {
        self.terms().0
    }

    fn measures(&self, scope: &Scope) -> Result<Measures> {
        let (value, holds) = self.predicate(scope)?;
        if self.has_subquery() {
            // Hive takes none inside an aggregate.
            let rows = format!("(SELECT {holds} AS holds {}) c", scope.rows()?);
            let query = format!("SELECT count(holds), {} FROM {rows}", count_where("NOT holds"));
            return Ok(Measures { aggregates: Vec::new(), query: Some(query) });
        }
        // A value that cannot be compared, such as text in place of a number, fails.
        let failing = count_where(&format!("{value} IS NOT NULL AND NOT CASE WHEN {holds} THEN true ELSE false END"));
        Ok(Measures { aggregates: vec![format!("count({value})"), failing], query: None })
    }

    fn judge(&self, _scope: &Scope, rows: u64, figures: &Row) -> Result<Finding> {
        Ok(Tally::read(rows, figures)?.finding(&self.complaint(), self.terms().1))
    }
}

impl RowRule for NotNull {
    fn terms(&self) -> (&str, Option<&Tolerance>) {
        (&self.column, self.tolerate.as_ref())
    }

    fn predicate(&self, scope: &Scope) -> Result<(String, String)> {
        Ok(("1".into(), format!("{} IS NOT NULL", scope.column(&self.column)?.0)))
    }

    fn complaint(&self) -> String {
        "are NULL".into()
    }
}

impl RowRule for Range {
    fn terms(&self) -> (&str, Option<&Tolerance>) {
        (&self.column, self.tolerate.as_ref())
    }

    fn predicate(&self, scope: &Scope) -> Result<(String, String)> {
        let (column, stored) = scope.column(&self.column)?;
        let bound = |bound: &Option<Number>| bound.as_ref().map(|bound| scope.variables.fill(&bound.0)).transpose();
        let (min, max) = (bound(&self.min)?, bound(&self.max)?);
        let all_are = |wanted| min.iter().chain(&max).all(|bound| is_valid(bound, wanted));
        let compared = match stored {
            _ if min.is_none() && max.is_none() => return Err(Error::invalid("it needs `min` or `max`")),
            _ if stored.is_text() && all_are(ColumnType::Double) => ColumnType::Double,
            _ if stored.is_text() && all_are(ColumnType::Timestamp) => ColumnType::Timestamp,
            _ if stored.is_text() => {
                return Err(Error::invalid("the bounds of a text column are both numbers or both times"));
            }
            _ if stored.is_integer() && all_are(ColumnType::BigInt) => ColumnType::BigInt,
            // In the column's own type a bound would be rounded, or might not fit.
            ColumnType::Decimal(..)
            | ColumnType::TinyInt
            | ColumnType::SmallInt
            | ColumnType::Int
            | ColumnType::BigInt => {
                let places =
                    min.iter().chain(&max).filter_map(|bound| Some(bound.split_once('.')?.1.len())).max().unwrap_or(0);
                ColumnType::Decimal(38, (places.min(18) as u8).max(stored.as_decimal().map_or(0, |(_, scale)| scale)))
            }
            _ => stored,
        };
        let value = scope.column_as(&self.column, compared)?;
        // NaN sorts beyond the infinities, so it takes both bounds to catch it.
        let or_infinite = |bound: Option<String>, infinity: &str| {
            let has_nan = scope.dialect.has_nan() && matches!(compared, ColumnType::Float | ColumnType::Double);
            bound.or_else(|| has_nan.then(|| infinity.into()))
        };
        let sides = [(">=", or_infinite(min, "-Infinity")), ("<=", or_infinite(max, "Infinity"))];
        let side = |(comparison, bound): &(&str, Option<String>)| {
            Some(scope.literal(bound.as_ref()?, compared).map(|bound| format!("{value} {comparison} {bound}")))
        };
        let is_number = scope.dialect.decimal_is_number(&value).filter(|_| matches!(compared, ColumnType::Decimal(..)));
        Ok((column, sides.iter().filter_map(side).chain(is_number.map(Ok)).collect::<Result<Vec<_>>>()?.join(" AND ")))
    }

    fn complaint(&self) -> String {
        let sides = [("below", &self.min), ("above", &self.max)];
        let sides: Vec<_> =
            sides.iter().filter_map(|(side, bound)| Some(format!("{side} {}", bound.as_ref()?.0))).collect();
        format!("are {}", sides.join(" or "))
    }
}

impl RowRule for AcceptedValues {
    fn terms(&self) -> (&str, Option<&Tolerance>) {
        (&self.column, self.tolerate.as_ref())
    }

    fn predicate(&self, scope: &Scope) -> Result<(String, String)> {
        let (column, stored) = scope.column(&self.column)?;
        let values = self.values.iter().map(|value| scope.literal(&value.0, stored)).collect::<Result<Vec<_>>>()?;
        if values.is_empty() {
            return Err(Error::invalid("`values` is empty"));
        }
        Ok((column.clone(), format!("{column} IN ({})", values.join(", "))))
    }

    fn complaint(&self) -> String {
        "hold another value".into()
    }
}

impl RowRule for Pattern {
    fn terms(&self) -> (&str, Option<&Tolerance>) {
        (&self.column, self.tolerate.as_ref())
    }

    fn predicate(&self, scope: &Scope) -> Result<(String, String)> {
        let (column, _) = scope.column(&self.column)?;
        Ok((column, scope.dialect.matches(&scope.column_as(&self.column, ColumnType::String)?, &self.regex)))
    }

    fn complaint(&self) -> String {
        "do not match".into()
    }
}

impl RowRule for Condition {
    fn terms(&self) -> (&str, Option<&Tolerance>) {
        (self.sql.trim(), self.tolerate.as_ref())
    }

    fn predicate(&self, scope: &Scope) -> Result<(String, String)> {
        // The line break ends any comment in it.
        let condition = format!("({}\n)", scope.variables.fill(&self.sql)?);
        Ok((condition.clone(), condition))
    }

    fn complaint(&self) -> String {
        "break it".into()
    }

    fn has_subquery(&self) -> bool {
        self.sql.to_lowercase().contains("select")
    }
}
