//! Columns as keys. Servers group and join by them; the embedded engine has functions that do both within its one pass.

use crate::error::Result;
use crate::model::ColumnType;
use crate::quality::samples::{self, Examples};
use crate::quality::scope::Scope;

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

    /// For a key that is compared only with itself.
    pub fn own(scope: &Scope, columns: &[String]) -> Result<Key> {
        let types = columns.iter().map(|name| scope.column(name).map(|(_, stored)| stored.shared_with(stored)));
        Key::of(scope, columns, &types.collect::<Result<Vec<_>>>()?)
    }

    /// One in which NULL is a value. For a server it is spelt without NULLs, which a join on `=` would lose.
    pub fn with_nulls(self, scope: &Scope) -> Key {
        let spelt = |value: &String| {
            [
                format!("coalesce({}, '')", scope.dialect().exact_text(value)),
                format!("CASE WHEN ({value}) IS NULL THEN 1 ELSE 0 END"),
            ]
        };
        let values =
            if scope.site.lake().is_some() { self.values } else { self.values.iter().flat_map(spelt).collect() };
        Key { values, is_present: "1 = 1".into() }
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
        let columns = samples::shown_columns(scope);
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
