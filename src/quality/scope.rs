//! The rows that a rule file is about, and how to name them in SQL.

use crate::connect::Dialect;
use crate::error::{Error, Result};
use crate::model::{ColumnType, TableDef};
use crate::project::{BusinessDate, Project, Variables};
use crate::warehouse::{Catalog, PartitionSpec};

pub struct Scope<'a> {
    pub project: &'a Project,
    pub catalog: &'a dyn Catalog,
    pub dialect: &'a dyn Dialect,
    pub variables: &'a Variables,
    pub date: BusinessDate,
    pub table: TableDef,
    pub partition: PartitionSpec,
}

impl Scope<'_> {
    /// A column's quoted name, and its type.
    pub fn column(&self, name: &str) -> Result<(String, ColumnType)> {
        self.table.column(name).map(|column| (self.dialect.quote_name(&column.name), column.column_type))
    }

    /// `FROM … WHERE …`, ready for further conditions.
    pub fn rows(&self) -> Result<String> {
        self.rows_of(&self.table, &self.partition, "=")
    }

    pub fn rows_of(&self, table: &TableDef, partition: &PartitionSpec, comparison: &str) -> Result<String> {
        let quote = |name| self.dialect.quote_name(name);
        let mut sql = format!("FROM {}.{} WHERE 1 = 1", quote(&table.name.database), quote(&table.name.table));
        for (key, value) in partition {
            let column = table.partition_columns.iter().find(|column| column.name == *key).ok_or_else(|| {
                let keys = table.partition_columns.iter().map(|column| &column.name);
                Error::invalid(format!("{} is not partitioned by `{key}`", table.name)).suggest(key, keys)
            })?;
            sql += &format!(" AND {} {comparison} {}", quote(key), self.literal(value, column.column_type)?);
        }
        Ok(sql)
    }

    /// Text as a value of this type. One that would read as NULL is refused, since it would make every row pass.
    pub fn literal(&self, text: &str, column_type: ColumnType) -> Result<String> {
        if !crate::value::is_valid(text, column_type) {
            return Err(Error::invalid(format!("`{text}` is not a valid {column_type}")));
        }
        let quoted = self.dialect.quote_text(text);
        Ok(if column_type.is_text() { quoted } else { format!("CAST({quoted} AS {column_type})") })
    }
}
