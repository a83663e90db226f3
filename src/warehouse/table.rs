//! A table of any engine, as far as rules, sensors and loads need to know it.

use std::collections::HashMap;

use crate::connect::{Dialect, Hive, WarehouseDialect};
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, FileFormat, TableDef, TableName};
use crate::project::{BusinessDate, Project};

const HOUR_KEYS: [&str; 3] = ["hour", "hr", "hh"];

/// Partition columns and the values they must have. Those left out may have any.
pub type PartitionSpec = Vec<(String, String)>;

#[derive(Clone)]
pub struct Table {
    pub name: TableName,
    /// As the engine spells it.
    pub quoted_name: String,
    /// Without `keys`.
    pub columns: Vec<Column>,
    /// Hive's partition columns. `None` on an engine where any column can hold the date.
    pub keys: Option<Vec<Column>>,
    /// By column, the type as a server spells it, which may say more than ours.
    pub spelt_types: HashMap<String, String>,
}

/// How a table's files are read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    Parquet,
    Orc,
    Text {
        delimiter: String,
        null: String,
    },
    /// By a SerDe that we do not know.
    Other,
}

impl From<&FileFormat> for Layout {
    fn from(format: &FileFormat) -> Self {
        match format {
            FileFormat::Parquet => Layout::Parquet,
            FileFormat::Text(text) => Layout::Text { delimiter: text.delimiter.into(), null: text.null.clone() },
        }
    }
}

impl From<&TableDef> for Table {
    fn from(table: &TableDef) -> Self {
        Table::of_hive(&table.name, table.columns.clone(), table.partition_columns.clone())
    }
}

impl Table {
    pub fn of_hive(name: &TableName, columns: Vec<Column>, keys: Vec<Column>) -> Self {
        let quoted_name = format!("{}.{}", Hive.quote_name(&name.database), Hive.quote_name(&name.table));
        Table { name: name.clone(), quoted_name, columns, keys: Some(keys), spelt_types: HashMap::new() }
    }

    pub fn partition_columns(&self) -> &[Column] {
        self.keys.as_deref().unwrap_or_default()
    }

    pub fn all_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().chain(self.partition_columns())
    }

    /// In any letter case, unless two differ in nothing else.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let exact = self.all_columns().find(|column| column.name == name);
        exact
            .or_else(|| self.all_columns().find(|column| column.name.to_lowercase() == name.to_lowercase()))
            .ok_or_else(|| {
                Error::invalid(format!("{} has no column `{name}`", self.name))
                    .suggest(name, self.all_columns().map(|column| &column.name))
            })
    }

    pub fn spelt_type(&self, column: &Column) -> String {
        self.spelt_types.get(&column.name).cloned().unwrap_or_else(|| column.column_type.to_string())
    }

    pub fn key(&self, name: &str) -> Result<&Column> {
        let Some(keys) = &self.keys else { return self.column(name) };
        keys.iter().find(|key| key.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::invalid(format!("{} is not partitioned by `{name}`", self.name))
                .suggest(name, keys.iter().map(|key| &key.name))
        })
    }

    /// The part that a business date is about: its partition, or all of a table that has none.
    pub fn partition_for(&self, project: &Project, date: BusinessDate) -> Result<PartitionSpec> {
        let key = project.partition.column.to_lowercase();
        let value = match self.key(&key) {
            Ok(column) if column.column_type.is_temporal() => date.start().date().to_string(),
            Ok(_) => project.partition_value(date),
            Err(_) if self.partition_columns().is_empty() => return Ok(Vec::new()),
            Err(error) => return Err(error.hint("name its keys under `partition:` in the rule file")),
        };
        let hour_key = HOUR_KEYS.into_iter().find(|key| date.is_hourly() && self.key(key).is_ok());
        let hour = hour_key.map(|key| (key.to_owned(), format!("{:02}", date.start().hour())));
        Ok([(key, value)].into_iter().chain(hour).collect())
    }

    /// `FROM … WHERE …`, ready for further conditions.
    pub fn rows(&self, dialect: &dyn WarehouseDialect, partition: &PartitionSpec) -> Result<String> {
        let conditions =
            partition.iter().map(|(key, value)| Ok(format!(" AND {}", self.compared(dialect, key, "=", value)?)));
        Ok(format!("FROM {} WHERE 1 = 1{}", self.quoted_name, conditions.collect::<Result<String>>()?))
    }

    pub fn compared(&self, dialect: &dyn WarehouseDialect, key: &str, comparison: &str, value: &str) -> Result<String> {
        let key = self.key(key)?;
        Ok(format!(
            "{} {comparison} {}",
            dialect.quote_name(&key.name),
            Table::literal(dialect, value, key.column_type)?
        ))
    }

    /// Text as a value of this type. One that would read as NULL is refused, since it would make every row pass.
    pub fn literal(dialect: &dyn WarehouseDialect, text: &str, column_type: ColumnType) -> Result<String> {
        let typed = crate::value::parse_column(&vec![text].into(), column_type, crate::value::Reading::Exact);
        match crate::value::cell_text(&typed, 0)? {
            _ if !crate::value::is_valid(text, column_type) => {
                Err(Error::invalid(format!("`{text}` is not a valid {column_type}")))
            }
            _ if column_type.is_text() => Ok(dialect.quote_text(text)),
            // Hive casts any text that is not empty to true.
            Some(flag) if column_type == ColumnType::Boolean => Ok(flag),
            _ => Ok(dialect.cast(&dialect.quote_text(text), column_type)),
        }
    }
}
