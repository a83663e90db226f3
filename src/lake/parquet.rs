//! Reading Parquet files.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, TimeUnit, TimestampMicrosecondType};
use jiff::tz::TimeZone;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as PhysicalType;

use super::DataFile;
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::value::{BATCH_BYTES, BATCH_ROWS, batch_of, zones};

/// Where Hive notes the zone whose times it turned into INT96 instants.
pub(super) const ZONE_KEY: &str = "writer.time.zone";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    None,
    Snappy,
    Gzip,
    Zstd,
}

impl Codec {
    pub fn named(name: &str) -> Result<Codec> {
        match name.trim().to_ascii_lowercase().as_str() {
            "" | "none" | "uncompressed" => Ok(Codec::None),
            "snappy" => Ok(Codec::Snappy),
            "gzip" | "zlib" => Ok(Codec::Gzip),
            "zstd" => Ok(Codec::Zstd),
            _ => Err(Error::unsupported(format!("`{name}` compression of a columnar file"))
                .hint("use snappy, gzip, zstd or none")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ParquetFile {
    pub file: DataFile,
    pub(super) metadata: ArrowReaderMetadata,
}

fn unreadable(file: &DataFile, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("{} cannot be read as Parquet: {cause}", file.path.display()))
}

impl ParquetFile {
    pub fn open(file: DataFile) -> Result<Self> {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let found =
            ArrowReaderMetadata::load(&file.open()?, options.clone()).map_err(|error| unreadable(&file, error))?;
        // Hive's INT96 is an instant in UTC. Read as nanoseconds, the usual 9999-12-31 would overflow.
        let stored = found.parquet_schema().root_schema().get_fields();
        let field = |(field, stored): (&Arc<Field>, &parquet::schema::types::TypePtr)| match stored.is_primitive()
            && stored.get_physical_type() == PhysicalType::INT96
        {
            true => {
                Field::clone(field).with_data_type(DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())))
            }
            false => Field::clone(field),
        };
        let schema = Schema::new(found.schema().fields().iter().zip(stored).map(field).collect::<Vec<_>>());
        let metadata = ArrowReaderMetadata::try_new(found.metadata().clone(), options.with_schema(Arc::new(schema)));
        Ok(ParquetFile { metadata: metadata.map_err(|error| unreadable(&file, error))?, file })
    }

    pub fn schema(&self) -> &Schema {
        self.metadata.schema()
    }

    pub fn names(&self) -> Vec<String> {
        self.metadata.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// Hive matches names in any letter case.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.metadata.schema().fields().iter().position(|field| field.name().to_lowercase() == name)
    }

    pub fn row_groups(&self) -> usize {
        self.metadata.metadata().num_row_groups()
    }

    /// Batches of the columns at `positions`, in that order. Instants become wall-clock times in the zone that the
    /// file names, else in `zone`.
    pub fn read(
        &self,
        row_group: usize,
        positions: Vec<usize>,
        zone: TimeZone,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let mut notes = self.metadata.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let noted = notes.find(|note| note.key == ZONE_KEY).and_then(|note| TimeZone::get(note.value.as_ref()?).ok());
        let (zone, in_file_order) = (noted.unwrap_or(zone), in_file_order(&positions));
        let group = self.metadata.metadata().row_group(row_group);
        let row_bytes = (group.total_byte_size() / group.num_rows().max(1)).max(1) as usize;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.open()?, self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), in_file_order.iter().copied()))
            .with_row_groups(vec![row_group])
            .with_batch_size((BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS))
            .build()
            .map_err(|error| unreadable(&self.file, error))?;
        let file = self.file.clone();
        Ok(reader.map(move |batch| {
            arranged(&batch.map_err(|error| unreadable(&file, error))?, &in_file_order, &positions, &zone)
        }))
    }
}

pub(super) fn in_file_order(positions: &[usize]) -> Vec<usize> {
    std::collections::BTreeSet::from_iter(positions.iter().copied()).into_iter().collect()
}

/// A batch that holds the columns `in_file_order`, as one that holds those at `positions`.
pub(super) fn arranged(
    batch: &RecordBatch,
    in_file_order: &[usize],
    positions: &[usize],
    zone: &TimeZone,
) -> Result<RecordBatch> {
    let column = |position| wall_clock(batch.column(in_file_order.partition_point(|other| other < position)), zone);
    batch_of(positions.iter().map(column).collect::<Result<_>>()?, batch.num_rows())
}

fn wall_clock(column: &ArrayRef, zone: &TimeZone) -> Result<ArrayRef> {
    let DataType::Timestamp(unit, stored_zone) = column.data_type() else { return Ok(column.clone()) };
    // Through integers, so that Arrow applies no zone of its own.
    let zoneless = cast(&cast(column, &DataType::Int64)?, &DataType::Timestamp(*unit, None))?;
    let micros = cast(&zoneless, &ColumnType::Timestamp.arrow())?;
    if stored_zone.is_none() {
        return Ok(micros);
    }
    Ok(Arc::new(zones::to_wall_clock(micros.as_primitive::<TimestampMicrosecondType>(), zone)))
}
