//! A source's rows as the job's transformers and its writer want them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StringArray};
use arrow::datatypes::{DataType, Int64Type, TimestampMicrosecondType};
use base64::Engine;
use jiff::tz::TimeZone;

use super::transform;
use crate::datax::{Job, TextStyle, Writer};
use crate::error::Result;
use crate::flow::{Rows, Source};
use crate::model::{Column, ColumnType};
use crate::value::{Rejection, batch_of, calendar, convert_exactly, zones};

pub struct Shaped<'a> {
    source: &'a dyn Source,
    job: &'a Job,
    targets: &'a [Column],
    style: TextStyle,
}

type OnUnfit<'a> = &'a mut dyn FnMut(usize);

fn converted(column: &ArrayRef, to: ColumnType, on_unfit: OnUnfit) -> Result<ArrayRef> {
    let converted = convert_exactly(column, to)?;
    converted.unfit.into_iter().for_each(on_unfit);
    Ok(converted.values)
}

/// In DataX, a time and an integer convert as milliseconds since 1970.
pub(super) fn to_epoch(column: &ArrayRef, zone: &TimeZone, on_unfit: OnUnfit) -> Result<ArrayRef> {
    let times = converted(column, ColumnType::Timestamp, on_unfit)?;
    Ok(Arc::new(
        zones::to_instants(times.as_primitive(), zone, on_unfit)
            .unary::<_, Int64Type>(|micros| micros.div_euclid(1000)),
    ))
}

fn from_epoch(column: &ArrayRef, zone: &TimeZone, on_unfit: OnUnfit) -> Result<ArrayRef> {
    let millis = converted(column, ColumnType::BigInt, on_unfit)?;
    let instants =
        millis.as_primitive::<Int64Type>().unary::<_, TimestampMicrosecondType>(|millis| millis.saturating_mul(1000));
    let times = zones::to_wall_clock(&instants, zone);
    times
        .iter()
        .enumerate()
        .filter(|(_, time)| time.is_some_and(|time| calendar::from_micros(time).is_none()))
        .for_each(|(row, _)| on_unfit(row));
    Ok(Arc::new(times))
}

/// Where the source has not said.
fn type_of(column: &ArrayRef) -> ColumnType {
    match column.data_type() {
        DataType::Boolean => ColumnType::Boolean,
        DataType::Binary => ColumnType::Binary,
        whole if whole.is_integer() => ColumnType::BigInt,
        number if number.is_numeric() => ColumnType::Double,
        time if time.is_temporal() => ColumnType::Timestamp,
        _ => ColumnType::String,
    }
}

impl<'a> Shaped<'a> {
    pub fn new(source: &'a dyn Source, job: &'a Job, targets: &'a [Column]) -> Self {
        let style = match &job.writer {
            Writer::Files(writer) => writer.style.clone(),
            Writer::StreamLoad(_) => TextStyle { booleans_as_digits: true, ..TextStyle::default() },
            _ => TextStyle::default(),
        };
        Shaped { source, job, targets, style }
    }

    fn bridged(
        &self,
        column: &ArrayRef,
        from: ColumnType,
        to: Option<ColumnType>,
        on_unfit: OnUnfit,
    ) -> Result<ArrayRef> {
        let zone = &self.job.settings.zone;
        Ok(match (from, to) {
            (_, Some(to)) if from.is_temporal() && to.is_integer() => to_epoch(column, zone, on_unfit)?,
            // A database is given the number, as DataX gives it to a numeric column, and reads 20240115 as a date.
            (_, Some(to)) if from.is_integer() && to.is_temporal() && matches!(self.job.writer, Writer::Files(_)) => {
                from_epoch(column, zone, on_unfit)?
            }
            _ if from.is_temporal()
                && let Some(pattern) = &self.style.times =>
            {
                let times = converted(column, ColumnType::Timestamp, on_unfit)?;
                let printed = |micros: Option<i64>| Some(pattern.format(calendar::from_micros(micros?)?).to_string());
                Arc::new(times.as_primitive::<TimestampMicrosecondType>().iter().map(printed).collect::<StringArray>())
            }
            (ColumnType::Binary, _) if self.style.bytes_in_base64 => {
                let encoded = |bytes: Option<&[u8]>| Some(base64::engine::general_purpose::STANDARD.encode(bytes?));
                Arc::new(
                    converted(column, from, on_unfit)?.as_binary::<i32>().iter().map(encoded).collect::<StringArray>(),
                )
            }
            (ColumnType::Boolean, _) if self.style.booleans_as_digits => Arc::new(
                converted(column, from, on_unfit)?
                    .as_boolean()
                    .iter()
                    .map(|flag| flag.map(i64::from))
                    .collect::<Int64Array>(),
            ),
            _ => column.clone(),
        })
    }

    fn shape(&self, mut rows: Rows) -> Result<Rows> {
        let declared = |at: usize| {
            self.source.columns().get(at).map(|column| column.column_type).filter(|known| *known != ColumnType::Void)
        };
        let mut types: Vec<ColumnType> = rows
            .batch
            .columns()
            .iter()
            .enumerate()
            .map(|(at, column)| declared(at).unwrap_or_else(|| type_of(column)))
            .collect();
        for transformer in &self.job.transformers {
            transform::apply(transformer, &mut rows, &mut types, &self.job.settings.zone)?;
        }
        let mut columns = Vec::new();
        for (at, (column, from)) in rows.batch.columns().iter().zip(types).enumerate() {
            let mut on_unfit = |row| {
                rows.rejections
                    .push(Rejection { row, reason: format!("column {}: the value is not a valid {from}", at + 1) })
            };
            columns.push(self.bridged(
                column,
                from,
                self.targets.get(at).map(|target| target.column_type),
                &mut on_unfit,
            )?);
        }
        Ok(Rows { batch: batch_of(columns, rows.batch.num_rows())?, ..rows })
    }
}

impl Source for Shaped<'_> {
    fn parts(&self) -> usize {
        self.source.parts()
    }

    fn read(&self, part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        self.source.read(part, &mut |rows| on_rows(self.shape(rows)?))
    }
}
