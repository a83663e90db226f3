//! A table's name and definition. The serialized form of `TableDef` is a stored format: see docs/storage.md.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::{ColumnType, Tag};
use crate::error::{Error, Result};

/// Lower case, as Hive keeps names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

impl TableName {
    pub const DEFAULT_DATABASE: &str = "default";

    pub fn new(database: &str, table: &str) -> Result<Self> {
        Ok(TableName { database: Self::checked_part(database)?, table: Self::checked_part(table)? })
    }

    /// Names become folders, so they are held to Hive's letters, digits and underscores.
    pub fn checked_part(name: &str) -> Result<String> {
        if (1..=128).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Ok(name.to_ascii_lowercase());
        }
        Err(Error::invalid(format!("`{name}` is not a valid name: use up to 128 letters, digits and underscores")))
    }
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (database, table) = text.trim().split_once('.').unwrap_or((Self::DEFAULT_DATABASE, text.trim()));
        Self::new(database.trim_matches('`'), table.trim_matches('`'))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.table)
    }
}

super::serde_as_text!(TableName);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<Tag>,
}

impl Column {
    pub fn new(name: impl Into<String>, column_type: ColumnType) -> Self {
        Column { name: name.into(), column_type, comment: None, tag: None }
    }

    pub fn schema<'a>(columns: impl IntoIterator<Item = &'a Column>) -> SchemaRef {
        let fields = columns.into_iter().map(|column| Field::new(&column.name, column.column_type.arrow(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextFormat {
    pub delimiter: char,
    pub null: String,
    #[serde(default)]
    pub header_lines: usize,
}

impl Default for TextFormat {
    /// Hive's defaults.
    fn default() -> Self {
        TextFormat { delimiter: '\u{1}', null: "\\N".into(), header_lines: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum FileFormat {
    Parquet,
    Text(TextFormat),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableDef {
    pub name: TableName,
    pub comment: Option<String>,
    pub columns: Vec<Column>,
    pub partition_columns: Vec<Column>,
    pub format: FileFormat,
    /// Dropping an external table leaves its files.
    pub external: bool,
    /// Where the files are, if not in the table's usual folder. A relative path starts at the warehouse.
    pub location: Option<String>,
    pub properties: BTreeMap<String, String>,
}

impl TableDef {
    /// The columns in the order that `SELECT *` gives them.
    pub fn all_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(&self.partition_columns)
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        let lower = name.to_lowercase();
        self.all_columns().find(|column| column.name == lower).ok_or_else(|| {
            Error::invalid(format!("{} has no column `{name}`", self.name))
                .suggest(name, self.all_columns().map(|column| &column.name))
        })
    }
}
