//! The labels that `classify` stores and `tag` applies.

use std::collections::HashMap;

use crate::connect::params;
use crate::error::Result;
use crate::model::{Label, Tag};
use crate::sensitive::Judgement;
use crate::state::State;

/// By `db.table`, then by column.
pub type Tags = HashMap<String, HashMap<String, Tag>>;

pub struct Labelled<'a> {
    pub table: String,
    pub column: &'a str,
    pub judgement: &'a Judgement,
}

/// Replaces the labels of these tables, or with `None` of the whole connection, so that dropped columns are forgotten.
pub fn store<'a>(
    state: &State,
    connection: &str,
    tables: Option<&[String]>,
    labels: impl Iterator<Item = Labelled<'a>>,
) -> Result<()> {
    state.transaction(|database| {
        let forget = "DELETE FROM dwtasks_labels WHERE connection_name = ?";
        match tables {
            None => drop(database.run(forget, params![connection])?),
            Some(tables) => tables.iter().try_for_each(|table| database.run(&format!("{forget} AND table_name = ?"), params![connection, table]).map(drop))?,
        }
        for Labelled { table, column, judgement: Judgement { label, info_type, confidence, review, reason } } in labels {
            database.run(
                "INSERT INTO dwtasks_labels (connection_name, table_name, column_name, label, info_type, confidence, review, reason) \
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                params![connection, &table, column, label.name(), info_type.as_ref(), *confidence, i64::from(*review), reason],
            )?;
        }
        Ok(())
    })
}

/// The columns, in lower case, that are labelled personal in any table of this name.
pub fn personal_columns(state: &State, table: &str) -> Result<Vec<String>> {
    let sql = "SELECT table_name, column_name FROM dwtasks_labels WHERE label <> ? AND lower(table_name) LIKE ?";
    let rows = state.fetch(sql, params![Label::NonSensitive.name(), &format!("%.{table}")])?;
    Ok(rows.iter().map(|row| row.text(1).to_lowercase()).collect())
}

pub fn load(state: &State, connection: &str) -> Result<Tags> {
    let mut tags = Tags::new();
    for row in state.fetch(
        "SELECT table_name, column_name, label, info_type FROM dwtasks_labels WHERE connection_name = ?",
        params![connection],
    )? {
        let tag = Tag { label: row.text(2).parse()?, info_type: row.get(3).map(str::to_owned) };
        tags.entry(row.text(0).to_owned()).or_default().insert(row.text(1).to_owned(), tag);
    }
    Ok(tags)
}
