//! ORC files. The library is built on an earlier Arrow than ours, so batches cross over in Arrow's own wire format.

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use jiff::tz::TimeZone;
use orc_rust::compression::CompressionType;
use orc_rust::projection::ProjectionMask;
use orc_rust::schema::TimestampPrecision;
use orc_rust::{ArrowReaderBuilder, ArrowWriterBuilder};

use super::DataFile;
use super::parquet::Codec;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};
use crate::value::{BATCH_BYTES, BATCH_ROWS};

/// A stripe is held in memory until it is full.
const STRIPE_BYTES: usize = 24 << 20;

macro_rules! crossing {
    ($name:ident, $from:ident, $to:ident) => {
        fn $name(batch: &$from::array::RecordBatch) -> Result<$to::array::RecordBatch> {
            let mut writer =
                $from::ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).map_err(Error::bug)?;
            let bytes = writer.write(batch).and_then(|()| writer.into_inner()).map_err(Error::bug)?;
            let mut reader = $to::ipc::reader::StreamReader::try_new(&bytes[..], None).map_err(Error::bug)?;
            reader.next().ok_or_else(|| Error::bug("the batch was lost"))?.map_err(Error::bug)
        }
    };
}
crossing!(to_theirs, arrow, arrow_of_orc);
crossing!(to_ours, arrow_of_orc, arrow);

pub fn check_columns(columns: &[Column]) -> Result<()> {
    match columns.iter().find(|column| matches!(column.column_type, ColumnType::Decimal(..))) {
        Some(column) => {
            Err(Error::unsupported(format!("the decimal column `{}` in ORC", column.name)).hint("use Parquet or text"))
        }
        None => Ok(()),
    }
}

pub struct OrcWriter<W>(orc_rust::ArrowWriter<W>);

fn write_failure(error: orc_rust::error::OrcError) -> Error {
    match error {
        orc_rust::error::OrcError::IoError { source, .. } => source.into(),
        other => Error::bug(other),
    }
}

impl<W: Write> OrcWriter<W> {
    pub fn new(output: W, schema: SchemaRef, codec: Codec) -> Result<Self> {
        let builder = ArrowWriterBuilder::new(output, to_theirs(&RecordBatch::new_empty(schema))?.schema())
            .with_stripe_byte_size(STRIPE_BYTES);
        let builder = match codec {
            Codec::None => builder,
            Codec::Snappy => builder.with_compression(CompressionType::Snappy),
            Codec::Gzip => builder.with_compression(CompressionType::Zlib),
            Codec::Zstd => builder.with_compression(CompressionType::Zstd),
        };
        builder.try_build().map(OrcWriter).map_err(write_failure)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(&to_theirs(batch)?).map_err(write_failure)
    }

    pub fn finish(self) -> Result<()> {
        self.0.close().map_err(write_failure)
    }
}

fn unreadable(file: &DataFile, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("{} cannot be read as ORC: {cause}", file.path.display()))
}

#[derive(Clone)]
pub struct OrcFile {
    file: DataFile,
    pub names: Vec<String>,
    /// Each one's offset, rows and bytes.
    stripes: Vec<(usize, u64, u64)>,
}

impl OrcFile {
    pub fn open(file: DataFile) -> Result<Self> {
        let builder = ArrowReaderBuilder::try_new(file.open()?).map_err(|error| unreadable(&file, error))?;
        let metadata = builder.file_metadata();
        let stripes = metadata
            .stripe_metadatas()
            .iter()
            .map(|stripe| (stripe.offset() as usize, stripe.number_of_rows(), stripe.data_length()));
        let names = metadata.root_data_type().children().iter().map(|column| column.name().to_owned()).collect();
        Ok(OrcFile { stripes: stripes.collect(), names, file })
    }

    pub fn stripes(&self) -> usize {
        self.stripes.len()
    }

    /// Batches of the columns at `positions`, in that order. Instants become wall-clock times in `zone`.
    pub fn read(
        &self,
        stripe: usize,
        positions: &[usize],
        zone: &TimeZone,
        on_batch: crate::connect::OnBatch,
    ) -> Result<()> {
        let ((offset, rows, bytes), in_file_order) = (self.stripes[stripe], super::parquet::in_file_order(positions));
        let builder = ArrowReaderBuilder::try_new(self.file.open()?).map_err(|error| unreadable(&self.file, error))?;
        let root = builder.file_metadata().root_data_type();
        let projection =
            ProjectionMask::roots(root, in_file_order.iter().map(|&at| root.children()[at].data_type().column_index()));
        let reader = builder
            .with_projection(projection)
            .with_file_byte_range(offset..offset + 1)
            .with_batch_size((BATCH_BYTES / (bytes / rows.max(1)).max(1) as usize).clamp(1, BATCH_ROWS))
            .with_timestamp_precision(TimestampPrecision::Microsecond)
            .build();
        let mut read = 0;
        for batch in reader {
            let batch = to_ours(&batch.map_err(|error| unreadable(&self.file, error))?)?;
            read += batch.num_rows() as u64;
            on_batch(super::parquet::arranged(&batch, &in_file_order, positions, zone)?)?;
        }
        if read == rows { Ok(()) } else { Err(unreadable(&self.file, format!("a stripe of {rows} rows gave {read}"))) }
    }
}
