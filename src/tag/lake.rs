//! Labels in the lake's table definitions, where `DESCRIBE FORMATTED` shows them.

use std::collections::HashMap;

use super::TagTarget;
use crate::error::Result;
use crate::model::{TableDef, TableName, Tag};
use crate::warehouse::LakeCatalog;

impl TagTarget for LakeCatalog {
    fn tagged_tables(&self) -> Result<Vec<TableDef>> {
        self.tables()
    }

    fn write(&self, table: &TableName, tags: &HashMap<&str, &Tag>) -> Result<()> {
        let still_exists = self.lake.alter_table(table, |table| {
            for column in table.columns.iter_mut().chain(&mut table.partition_columns) {
                column.tag = tags.get(column.name.as_str()).map(|&tag| tag.clone()).or(column.tag.take());
            }
        })?;
        if !still_exists {
            tracing::warn!("{table} was dropped while it was being tagged");
        }
        Ok(())
    }
}
