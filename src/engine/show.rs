//! SHOW and DESCRIBE.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};

use crate::connect::Output;
use crate::error::{Error, Result};
use crate::hiveql::Show;
use crate::lake::Lake;
use crate::model::{Column, ColumnType, TableDef};
use crate::value::batch_of;

pub fn show(lake: &Lake, what: &Show<Box<TableDef>>, output: &mut dyn Output) -> Result<()> {
    let listing: Vec<(&str, Vec<String>)> = match what {
        Show::Databases => vec![("database_name", lake.databases()?)],
        Show::Tables(database) => {
            vec![(
                "tab_name",
                lake.table_names()?
                    .into_iter()
                    .filter(|name| name.database == *database)
                    .map(|name| name.table)
                    .collect(),
            )]
        }
        Show::Partitions(table) if table.partition_columns.is_empty() => {
            return Err(Error::refused(format!("{} is not partitioned", table.name)));
        }
        Show::Partitions(table) => {
            vec![("partition", lake.partitions(table)?.iter().map(|partition| partition.name(table)).collect())]
        }
        Show::Columns { table, with_labels } => {
            let each = |cell: fn(&Column) -> String| table.all_columns().map(cell).collect();
            let labels = with_labels
                .then(|| ("label", each(|column| column.tag.as_ref().map(ToString::to_string).unwrap_or_default())));
            let described = [
                ("col_name", each(|column| column.name.clone())),
                ("data_type", each(|column| column.column_type.to_string())),
                ("comment", each(|column| column.comment.clone().unwrap_or_default())),
            ];
            described.into_iter().chain(labels).collect()
        }
    };
    output.start(&listing.iter().map(|(name, _)| Column::new(*name, ColumnType::String)).collect::<Vec<_>>())?;
    let rows = listing[0].1.len();
    output.rows(batch_of(
        listing.into_iter().map(|(_, cells)| Arc::new(StringArray::from(cells)) as ArrayRef).collect(),
        rows,
    )?)
}
