//! Parquet files.

use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit, TimestampMicrosecondType};
use jiff::tz::TimeZone;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::DataFile;
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::value::{BATCH_BYTES, BATCH_ROWS, batch_of, calendar};

/// A row group is held in memory until it is full.
const ROW_GROUP_BYTES: usize = 24 << 20;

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
            "gzip" => Ok(Codec::Gzip),
            "zstd" => Ok(Codec::Zstd),
            _ => {
                Err(Error::unsupported(format!("`{name}` compression of Parquet"))
                    .hint("use snappy, gzip, zstd or none"))
            }
        }
    }
}

pub struct ParquetWriter(ArrowWriter<File>);

fn write_failure(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast::<std::io::Error>().map_or_else(Error::bug, |io| Error::from(*io))
        }
        other => Error::bug(other),
    }
}

impl ParquetWriter {
    pub fn new(file: File, schema: SchemaRef, codec: Codec) -> Result<Self> {
        let compression = match codec {
            Codec::None => Compression::UNCOMPRESSED,
            Codec::Snappy => Compression::SNAPPY,
            Codec::Gzip => Compression::GZIP(Default::default()),
            Codec::Zstd => Compression::ZSTD(Default::default()),
        };
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            // A column of mostly distinct values gains nothing from a dictionary, so give up on one early.
            .set_dictionary_page_size_limit(128 << 10)
            .build();
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        ArrowWriter::try_new_with_options(file, schema, options).map(ParquetWriter).map_err(write_failure)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch).map_err(write_failure)
    }

    pub fn finish(self) -> Result<File> {
        self.0.into_inner().map_err(write_failure)
    }
}

#[derive(Clone, Debug)]
pub struct ParquetFile {
    pub file: DataFile,
    metadata: ArrowReaderMetadata,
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

    pub fn width(&self) -> usize {
        self.metadata.schema().fields().len()
    }

    /// Hive matches names in any letter case.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.metadata.schema().fields().iter().position(|field| field.name().to_lowercase() == name)
    }

    pub fn row_groups(&self) -> usize {
        self.metadata.metadata().num_row_groups()
    }

    /// Batches of the columns at `positions`, in that order. Instants become wall-clock times in `zone`.
    pub fn read(
        &self,
        row_group: usize,
        positions: Vec<usize>,
        zone: TimeZone,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let mut in_file_order = positions.clone();
        in_file_order.sort_unstable();
        in_file_order.dedup();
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
            let batch = batch.map_err(|error| unreadable(&file, error))?;
            let column =
                |position| wall_clock(batch.column(in_file_order.partition_point(|other| other < position)), &zone);
            batch_of(positions.iter().map(column).collect::<Result<_>>()?, batch.num_rows())
        }))
    }
}

fn wall_clock(column: &ArrayRef, zone: &TimeZone) -> Result<ArrayRef> {
    let DataType::Timestamp(unit, stored_zone) = column.data_type() else { return Ok(column.clone()) };
    // Through integers, so that Arrow applies no zone of its own.
    let zoneless = cast(&cast(column, &DataType::Int64)?, &DataType::Timestamp(*unit, None))?;
    let micros = cast(&zoneless, &ColumnType::Timestamp.arrow())?;
    if stored_zone.is_none() {
        return Ok(micros);
    }
    let local = |micros: i64| {
        let latest = jiff::Timestamp::MAX.as_microsecond();
        let instant = jiff::Timestamp::from_microsecond(micros.clamp(-latest, latest)).unwrap_or_default();
        micros.saturating_add(i64::from(zone.to_offset(instant).seconds()) * calendar::MICROS_PER_SECOND)
    };
    Ok(Arc::new(micros.as_primitive::<TimestampMicrosecondType>().unary::<_, TimestampMicrosecondType>(local)))
}
