//! Many rows in few statements, with every value a parameter.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type};

use super::{Database, Param};
use crate::error::{Error, Kind, Result};
use crate::model::ColumnType;
use crate::value::{Rejection, convert_exactly};

/// Below SQLite's limit, and MySQL's.
const MAX_PARAMS: usize = 32_000;
const MAX_ROWS: usize = 512;
/// Well below the smallest max_allowed_packet that MySQL has shipped with since 5.6.
const MAX_BYTES: usize = 1 << 20;

/// A batch's columns as integers, doubles, bytes or text, each with whether an empty string stands for NULL.
pub struct Cells(Vec<(ArrayRef, bool)>);

impl Cells {
    pub fn of(batch: &RecordBatch, empty_is_null: &[bool], rejections: &mut Vec<Rejection>) -> Result<Cells> {
        let mut columns = Vec::new();
        for (index, column) in batch.columns().iter().enumerate() {
            columns.push(match column.data_type() {
                DataType::Binary | DataType::Float64 => column.clone(),
                DataType::LargeBinary | DataType::FixedSizeBinary(_) => cast(column, &DataType::Binary)?,
                whole if whole.is_signed_integer() || *whole == DataType::Boolean => cast(column, &DataType::Int64)?,
                _ => {
                    let text = convert_exactly(column, ColumnType::String)?;
                    let reason = || format!("column {}: the value is out of range", index + 1);
                    rejections.extend(text.unfit.into_iter().map(|row| Rejection { row, reason: reason() }));
                    text.values
                }
            });
        }
        Ok(Cells(columns.into_iter().zip(empty_is_null.iter().copied()).collect()))
    }

    fn row(&self, row: usize) -> impl Iterator<Item = Param<'_>> {
        self.0.iter().map(move |(column, empty_is_null)| match column.data_type() {
            _ if column.is_null(row) => Param::Null,
            DataType::Int64 => Param::Integer(column.as_primitive::<Int64Type>().value(row)),
            DataType::Float64 => Param::Real(column.as_primitive::<Float64Type>().value(row)),
            DataType::Binary => Param::Bytes(column.as_binary::<i32>().value(row)),
            _ => Some(column.as_string::<i32>().value(row)).filter(|text| !(*empty_is_null && text.is_empty())).into(),
        })
    }
}

pub struct Inserter {
    start: String,
    one_row: String,
    ending: String,
    rows_at_once: usize,
}

impl Inserter {
    pub fn new(verb: &str, table: &str, quoted_columns: &[String], ending: String) -> Self {
        Inserter {
            start: format!("{verb} INTO {table} ({}) VALUES ", quoted_columns.join(",")),
            one_row: format!("({})", vec!["?"; quoted_columns.len()].join(",")),
            rows_at_once: (MAX_PARAMS / quoted_columns.len()).clamp(1, MAX_ROWS),
            ending,
        }
    }

    pub fn row_by_row(self) -> Self {
        Inserter { rows_at_once: 1, ..self }
    }

    /// Inserts these rows of `cells`, and returns those that the database found bad.
    pub fn insert(&self, database: &mut dyn Database, cells: &Cells, rows: &[usize]) -> Result<Vec<(usize, Error)>> {
        let mut refused = Vec::new();
        let mut pending: Vec<&[usize]> = rows.chunks(self.rows_at_once).rev().collect();
        while let Some(rows) = pending.pop() {
            let params: Vec<Param> = rows.iter().flat_map(|&row| cells.row(row)).collect();
            if rows.len() == 1 || params.iter().map(Param::bytes).sum::<usize>() <= MAX_BYTES {
                let sql = format!("{}{}{}", self.start, vec![self.one_row.as_str(); rows.len()].join(","), self.ending);
                match (database.run(&sql, &params), rows) {
                    (Ok(_), _) => continue,
                    (Err(error), _) if error.kind != Kind::Failed => return Err(error),
                    (Err(error), [row]) => {
                        refused.push((*row, error));
                        continue;
                    }
                    _ => {}
                }
            }
            // Too large, or holding a bad row: halving finds it in a few statements, and keeps the rows in order.
            let (first, second) = rows.split_at(rows.len() / 2);
            pending.extend([second, first]);
        }
        Ok(refused)
    }
}
