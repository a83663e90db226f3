//! Columns as keys. Servers group and join by them; the embedded engine has functions that do both within its one pass.

use crate::error::Result;
use crate::model::ColumnType;
use crate::quality::samples::{self, Examples};
use crate::quality::scope::Scope;

/// The type in which two keys are equal if they mean the same. Hive would compare text with a number as doubles, in
/// which long ids collide.
pub fn common_type(left: ColumnType, right: ColumnType) -> ColumnType {
    match (left.as_decimal(), right.as_decimal()) {
        _ if left == right && !left.is_text() && left != ColumnType::Void => left,
        _ if left.is_integer() && right.is_integer() => ColumnType::BigInt,
        (Some((_, left)), Some((_, right))) => ColumnType::Decimal(38, left.max(right)),
        _ if left.is_numeric() && right.is_numeric() => ColumnType::Double,
        _ if left.is_temporal() && right.is_temporal() => ColumnType::Timestamp,
        _ => ColumnType::String,
    }
}

pub struct Key {
    pub values: Vec<String>,
    /// The condition that a row has a key.
    pub is_present: String,
}

impl Key {
    pub fn of(scope: &Scope, columns: &[String], types: &[ColumnType]) -> Result<Key> {
        let values = columns.iter().zip(types).map(|(name, compared)| scope.exactly_as(name, *compared));
        let present = columns.iter().map(|name| Ok(format!("{} IS NOT NULL", scope.column(name)?.0)));
        Ok(Key {
            values: values.collect::<Result<_>>()?,
            is_present: present.collect::<Result<Vec<_>>>()?.join(" AND "),
        })
    }

    pub fn list(&self) -> String {
        self.values.join(", ")
    }

    /// A select list that names them `k0`, `k1`, ….
    pub fn named(&self) -> String {
        self.each(", ", |at| format!("{} AS k{at}", self.values[at]))
    }

    pub fn each(&self, separator: &str, part: impl Fn(usize) -> String) -> String {
        (0..self.values.len()).map(part).collect::<Vec<_>>().join(separator)
    }

    /// For the embedded engine: one value, which is NULL where a row has no key.
    pub fn combined(&self) -> String {
        match &self.values[..] {
            [only] if self.is_present.ends_with("NULL") => only.clone(),
            _ => format!("CASE WHEN {} THEN dwtasks_key({}) END", self.is_present, self.list()),
        }
    }

    /// The rows that have a key, as `c`, with what `rest` joins them to and asks of them.
    pub fn rows_joined<'a>(
        &self,
        scope: &'a Scope<'a>,
        rest: impl Fn(Option<usize>) -> String + 'a,
    ) -> Result<Examples<'a>> {
        let columns = samples::shown_columns(scope)?;
        let inner: String = columns.iter().enumerate().map(|(at, column)| format!(", {column} AS c{at}")).collect();
        let outer: Vec<_> = (0..columns.len()).map(|at| format!("c.c{at}")).collect();
        let rows = format!(
            "SELECT {} FROM (SELECT {}{inner} {} AND {}) c",
            outer.join(", "),
            self.named(),
            scope.rows()?,
            self.is_present
        );
        Ok(samples::whole_rows(scope, move |most| Ok(format!("{rows} {}", rest(most)))))
    }
}
