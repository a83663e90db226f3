//! Fetching a rule's failing rows.

use super::masking::Masker;
use super::scope::Scope;
use super::site::OnRow;
use crate::error::Result;

pub const MOST_SAMPLES: usize = 100;

/// Hands on a rule's failing rows: at most so many, or all.
pub type Examples<'a> = Box<dyn Fn(&Masker, Option<usize>, OnRow) -> Result<()> + 'a>;

/// SQL for each of the table's columns.
pub fn shown_columns(scope: &Scope) -> Vec<String> {
    scope.table.all_columns().map(|column| scope.stored(column).0).collect()
}

/// From a query for `shown_columns`, which is told how many rows are wanted.
pub fn whole_rows<'a>(scope: &'a Scope<'a>, query: impl Fn(Option<usize>) -> Result<String> + 'a) -> Examples<'a> {
    Box::new(move |masker, most, each| {
        let names: Vec<String> = scope.table.all_columns().map(|column| column.name.clone()).collect();
        scope.site.each_row(&scope.site.first_rows(&query(most)?, most), |row| each(&names, masker.row(&names, &row)))
    })
}

pub fn rows_where<'a>(scope: &'a Scope<'a>, condition: String) -> Examples<'a> {
    whole_rows(scope, move |_| {
        Ok(format!("SELECT {} {} AND {condition}", shown_columns(scope).join(", "), scope.rows()?))
    })
}
