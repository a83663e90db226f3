//! The rows that a rule file is about, and how to name them in SQL.

use crate::connect::WarehouseDialect;
use crate::error::Result;
use crate::model::ColumnType;
use crate::project::{BusinessDate, Project, Variables};
use crate::warehouse::{Catalog, PartitionSpec, Table};

pub struct Scope<'a> {
    pub project: &'a Project,
    pub catalog: &'a dyn Catalog,
    pub dialect: &'a dyn WarehouseDialect,
    pub variables: &'a Variables,
    pub date: BusinessDate,
    pub table: Table,
    pub partition: PartitionSpec,
}

impl Scope<'_> {
    /// A column's quoted name, and its type.
    pub fn column(&self, name: &str) -> Result<(String, ColumnType)> {
        self.table.column(name).map(|column| (self.dialect.quote_name(&column.name), column.column_type))
    }

    /// A column's values in another type. Text that cannot be read so is NULL.
    pub fn column_as(&self, name: &str, wanted: ColumnType) -> Result<String> {
        Ok(match self.column(name)? {
            (column, stored) if stored.is_text() && !wanted.is_text() => self.dialect.parsed(&column, wanted),
            (column, stored) if stored == wanted && !wanted.is_text() => column,
            (column, _) => self.dialect.cast(&column, wanted),
        })
    }

    /// `FROM … WHERE …`, ready for further conditions.
    pub fn rows(&self) -> Result<String> {
        self.table.rows(self.dialect, &self.partition, "=")
    }

    pub fn literal(&self, text: &str, column_type: ColumnType) -> Result<String> {
        Table::literal(self.dialect, text, column_type)
    }
}
