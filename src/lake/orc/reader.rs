//! Reading ORC. The library is built on an earlier Arrow than ours, so batches cross over in Arrow's own wire format.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use jiff::tz::TimeZone;
use orc_rust::ArrowReaderBuilder;
use orc_rust::projection::ProjectionMask;
use orc_rust::schema::TimestampPrecision;

use crate::error::{Error, Result};
use crate::lake::{DataFile, parquet};
use crate::value::{BATCH_BYTES, BATCH_ROWS};

fn to_ours(batch: &arrow_of_orc::array::RecordBatch) -> Result<RecordBatch> {
    let mut writer =
        arrow_of_orc::ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).map_err(Error::bug)?;
    let bytes = writer.write(batch).and_then(|()| writer.into_inner()).map_err(Error::bug)?;
    let mut reader = arrow::ipc::reader::StreamReader::try_new(&bytes[..], None).map_err(Error::bug)?;
    reader.next().ok_or_else(|| Error::bug("the batch was lost"))?.map_err(Error::bug)
}

fn unreadable(file: &DataFile, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("{} cannot be read as ORC: {cause}", file.path.display()))
}

#[derive(Clone, Debug)]
pub struct OrcFile {
    pub file: DataFile,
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

    pub fn schema(&self) -> Result<SchemaRef> {
        let builder = ArrowReaderBuilder::try_new(self.file.open()?).map_err(|error| unreadable(&self.file, error))?;
        Ok(to_ours(&arrow_of_orc::array::RecordBatch::new_empty(builder.schema()))?.schema())
    }

    pub fn stripes(&self) -> usize {
        self.stripes.len()
    }

    /// Batches of the columns at `positions`, in that order. Instants become wall-clock times in `zone`.
    pub fn read(
        &self,
        stripe: usize,
        positions: Vec<usize>,
        zone: TimeZone,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let ((offset, rows, bytes), in_file_order) = (self.stripes[stripe], parquet::in_file_order(&positions));
        let builder = ArrowReaderBuilder::try_new(self.file.open()?).map_err(|error| unreadable(&self.file, error))?;
        let root = builder.file_metadata().root_data_type();
        let projection =
            ProjectionMask::roots(root, in_file_order.iter().map(|&at| root.children()[at].data_type().column_index()));
        let mut reader = builder
            .with_projection(projection)
            .with_file_byte_range(offset..offset + 1)
            .with_batch_size((BATCH_BYTES / (bytes / rows.max(1)).max(1) as usize).clamp(1, BATCH_ROWS))
            .with_timestamp_precision(TimestampPrecision::Microsecond)
            .build();
        let (file, mut read) = (self.file.clone(), 0);
        let mut next = move || {
            // The library overflows on the negative fraction of a second that Arrow's C++ writer gives a time before 1970.
            let overflowed = |_| {
                unreadable(
                    &file,
                    "it holds a value outside the format, such as pyarrow's for a time before 1970 with a fraction",
                )
            };
            match catch_unwind(AssertUnwindSafe(|| reader.next())).map_err(overflowed)? {
                Some(batch) => {
                    let batch = to_ours(&batch.map_err(|error| unreadable(&file, error))?)?;
                    read += batch.num_rows() as u64;
                    parquet::arranged(&batch, &in_file_order, &positions, &zone).map(Some)
                }
                None if read == rows => Ok(None),
                None => Err(unreadable(&file, format!("a stripe of {rows} rows gave {read}"))),
            }
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}
