//! What a table's columns hold: figures from all its rows, and its first rows for a guess at their shape.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};
use crate::quality::figure::Figure;
use crate::quality::scope::Scope;
use crate::quality::{probes, samples};

const SAMPLE_ROWS: usize = 1000;
/// A column with more values than this is no list of codes.
const MOST_CODES: usize = 20;

pub struct Profile {
    pub rows: u64,
    pub columns: Vec<ColumnProfile>,
}

pub struct ColumnProfile {
    pub column: Column,
    /// Then none of its values may reach the rule file.
    pub is_personal: bool,
    pub nulls: u64,
    /// Of a number, or of the length of text.
    pub extremes: Option<(Figure, Figure)>,
    /// Without NULLs.
    pub sample: Vec<String>,
    /// All its values, if they are a few that repeat.
    pub codes: Option<BTreeSet<String>>,
}

fn codes(scope: &Scope, column: &Column, sample: &[String]) -> Result<Option<BTreeSet<String>>> {
    let distinct = BTreeSet::from_iter(sample).len();
    let is_code = column.column_type.is_text() || column.column_type.is_integer();
    if !is_code || distinct == 0 || distinct > MOST_CODES || sample.len() < 10 * distinct {
        return Ok(None);
    }
    let query = format!("SELECT DISTINCT {} {}", scope.exactly_as(&column.name, ColumnType::String)?, scope.rows()?);
    let rows = scope.site.rows(&scope.site.first_rows(&query, Some(MOST_CODES + 2)))?;
    let codes: BTreeSet<String> = rows.into_iter().flat_map(|row| row.0).flatten().collect();
    let is_plain = |code: &String| code.chars().count() <= 32 && !crate::sensitive::looks_personal(code);
    Ok((codes.len() <= MOST_CODES && codes.iter().all(is_plain)).then_some(codes))
}

pub fn of(scope: &Scope) -> Result<Profile> {
    let no_data =
        Error::failed(format!("{} has {}", scope.name, scope.emptiness()?)).hint("name a date whose data is good");
    if scope.lacks_files() {
        return Err(no_data);
    }
    let is_key = |column: &Column| scope.partition.iter().any(|(key, _)| key.eq_ignore_ascii_case(&column.name));
    let columns: Vec<_> = scope.table.columns.iter().enumerate().filter(|(_, column)| !is_key(column)).collect();
    let mut asked = vec![scope.counts(&["*"])?];
    for (_, Column { name, column_type, .. }) in &columns {
        let measured = match scope.column(name)?.1 {
            stored if column_type.is_numeric() => {
                scope.column_as(name, if stored.is_text() { ColumnType::Double } else { stored })?
            }
            _ if column_type.is_text() => scope.dialect().length(&scope.column_as(name, ColumnType::String)?),
            _ => "1".into(),
        };
        asked.extend([
            scope.counts(&[&scope.column(name)?.0])?,
            scope.fused(&[("min(", &measured), ("max(", &measured)])?,
        ]);
    }
    let answers = probes::answer(&asked.iter().collect::<Vec<_>>(), true);
    let rows = answers[0].clone()?.integer(0)? as u64;
    if rows == 0 {
        return Err(no_data);
    }
    let query = format!("SELECT {} {}", samples::shown_columns(scope).join(", "), scope.rows()?);
    let (first, masker) = (scope.site.rows(&scope.site.first_rows(&query, Some(SAMPLE_ROWS)))?, scope.masker());
    let mut profiles = Vec::new();
    for ((at, column), [values, extremes]) in columns.into_iter().zip(answers[1..].as_chunks().0) {
        let sample: Vec<String> = first.iter().filter_map(|row| row.0[at].clone()).collect();
        let is_personal = masker.is_personal(&column.name)
            || 2 * sample.iter().filter(|value| crate::sensitive::looks_personal(value)).count() > sample.len();
        profiles.push(ColumnProfile {
            column: column.clone(),
            is_personal,
            nulls: rows - values.clone()?.integer(0)? as u64,
            extremes: extremes.as_ref().ok().and_then(|row| Figure::read(row.text(0)).zip(Figure::read(row.text(1)))),
            codes: if is_personal { None } else { codes(scope, column, &sample)? },
            sample,
        });
    }
    Ok(Profile { rows, columns: profiles })
}
