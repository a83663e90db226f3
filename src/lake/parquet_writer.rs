//! Writing Parquet in the forms that every Hive reads: decimals as fixed bytes, and for DataX jobs, times as INT96.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, FieldRef, SchemaRef, TimestampMicrosecondType};
use jiff::tz::TimeZone;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::data_type::{Int96, Int96Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{ColumnPath, Type, TypePtr};

use super::parquet::{Codec, ZONE_KEY};
use crate::error::{Error, Result};
use crate::value::calendar::{self, MICROS_PER_DAY};

/// A row group is held in memory until it is full.
const ROW_GROUP_BYTES: usize = 12 << 20;
const JULIAN_DAY_OF_1970: i32 = 2_440_588;
/// Hive takes INT96 for an instant, as Spark always does, only in a file whose writer's name starts so.
const WRITER_OF_INSTANTS: &str = concat!("parquet-mr-dwtasks version ", env!("CARGO_PKG_VERSION"), " (build n/a)");

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<Output<W>>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    /// Those of the open row group.
    columns: Vec<Chunk>,
    has_int96: bool,
}

/// Holds the footer back, to be mended.
struct Output<W> {
    to: W,
    footer: Option<Vec<u8>>,
}

impl<W: Write> Write for Output<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.footer.as_mut().map_or_else(|| self.to.write(bytes), |footer| footer.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.to.flush()
    }
}

enum Chunk {
    Encoded(Box<ArrowColumnWriter>),
    /// Arrow's writer has no INT96, so these wait until the row group is full.
    Instants(Vec<ArrayRef>),
}

fn failure(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast::<std::io::Error>().map_or_else(Error::bug, |io| Error::from(*io))
        }
        other => Error::bug(other),
    }
}

fn stored_type(field: &FieldRef, usual: &TypePtr, has_int96: bool) -> Result<TypePtr, ParquetError> {
    let stored = |physical| Type::primitive_type_builder(field.name(), physical).with_repetition(Repetition::OPTIONAL);
    match *field.data_type() {
        DataType::Timestamp(..) if has_int96 => stored(Physical::INT96).build().map(Arc::new),
        DataType::Decimal128(precision, scale) => stored(Physical::FIXED_LEN_BYTE_ARRAY)
            .with_length((1..=16).find(|bytes| 10u128.pow(precision.into()) <= 1 << (8 * bytes - 1)).unwrap_or(16))
            .with_converted_type(ConvertedType::DECIMAL)
            .with_precision(precision.into())
            .with_scale(scale.into())
            .build()
            .map(Arc::new),
        _ => Ok(usual.clone()),
    }
}

/// A dictionary costs more than anything else here, and gains nothing where the first rows seldom repeat.
fn seldom_repeats(column: &ArrayRef) -> bool {
    const SAMPLE: usize = 1000;
    let sample =
        crate::value::as_text(&column.slice(0, column.len().min(SAMPLE))).unwrap_or_else(|_| Vec::<&str>::new().into());
    let values: Vec<&str> = sample.iter().flatten().collect();
    values.iter().collect::<std::collections::HashSet<_>>().len() * 10 > values.len() * 8
}

impl<W: Write + Send> ParquetWriter<W> {
    /// With `int96_zone`, times must already be instants in UTC, and readers are told which zone they came from.
    pub fn new(output: W, first: &RecordBatch, codec: Codec, int96_zone: Option<&TimeZone>) -> Result<Self> {
        let (schema, has_int96) = (first.schema(), int96_zone.is_some());
        let mut properties = WriterProperties::builder()
            .set_compression(match codec {
                Codec::None => Compression::UNCOMPRESSED,
                Codec::Snappy => Compression::SNAPPY,
                Codec::Gzip => Compression::GZIP(Default::default()),
                Codec::Zstd => Compression::ZSTD(Default::default()),
            })
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_write_batch_size(4096)
            .set_dictionary_page_size_limit(128 << 10);
        if let Some(zone) = int96_zone {
            let zone = zone.iana_name().map(|name| vec![KeyValue::new(ZONE_KEY.into(), name.to_owned())]);
            properties = properties.set_created_by(WRITER_OF_INSTANTS.into()).set_key_value_metadata(zone);
        }
        for (field, column) in schema.fields().iter().zip(first.columns()) {
            let path = || ColumnPath::new(vec![field.name().clone()]);
            if field.data_type().is_floating() || has_int96 && matches!(field.data_type(), DataType::Timestamp(..)) {
                // NaN and INT96 have no order that readers agree on.
                properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::None);
            }
            properties = properties.set_column_dictionary_enabled(path(), !seldom_repeats(column));
        }
        let open = || {
            let usual = ArrowSchemaConverter::new().convert(&schema)?;
            let types = schema
                .fields()
                .iter()
                .zip(usual.root_schema().get_fields())
                .map(|(field, usual)| stored_type(field, usual, has_int96));
            let root = Type::group_type_builder("schema").with_fields(types.collect::<Result<_, _>>()?).build()?;
            SerializedFileWriter::new(Output { to: output, footer: None }, root.into(), properties.build().into())
        };
        let file = open().map_err(failure)?;
        Ok(ParquetWriter {
            factory: ArrowRowGroupWriterFactory::try_new(&file, schema.clone()).map_err(failure)?,
            file,
            schema,
            columns: Vec::new(),
            has_int96,
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.columns.is_empty() {
            let writers = self.factory.create_column_writers(self.file.flushed_row_groups().len()).map_err(failure)?;
            let chunk = |(writer, field): (_, &FieldRef)| match field.data_type() {
                DataType::Timestamp(..) if self.has_int96 => Chunk::Instants(Vec::new()),
                _ => Chunk::Encoded(Box::new(writer)),
            };
            self.columns = writers.into_iter().zip(self.schema.fields()).map(chunk).collect();
        }
        let mut held = 0;
        for ((chunk, field), column) in self.columns.iter_mut().zip(self.schema.fields()).zip(batch.columns()) {
            held += match chunk {
                Chunk::Encoded(writer) => {
                    compute_leaves(field, column).and_then(|leaves| writer.write(&leaves[0])).map_err(failure)?;
                    writer.get_estimated_total_bytes()
                }
                Chunk::Instants(arrays) => {
                    arrays.push(column.clone());
                    arrays.iter().map(|array| array.len() * size_of::<i64>()).sum()
                }
            };
        }
        if held >= ROW_GROUP_BYTES { self.flush().map_err(failure) } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), ParquetError> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for chunk in self.columns.drain(..) {
            match chunk {
                Chunk::Encoded(writer) => writer.close()?.append_to_row_group(&mut group)?,
                Chunk::Instants(arrays) => write_int96(&mut group, &arrays)?,
            }
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush().map_err(failure)?;
        self.file.flush()?;
        self.file.inner_mut().footer = Some(Vec::new());
        let mut output = self.file.into_inner().map_err(failure)?;
        let mut footer = output.footer.take().unwrap_or_default();
        keep_to_the_first_order(&mut footer, self.schema.fields().len())?;
        Ok(output.write_all(&footer)?)
    }
}

/// The library gives floats a newer sort order, with no way to choose, and Hive 3 then cannot find those columns.
/// The footer ends with three bytes for each column's order, the first of which says which it is.
fn keep_to_the_first_order(end_of_file: &mut [u8], columns: usize) -> Result<()> {
    const TYPE_DEFINED: u8 = 0x1c;
    // The footer's closing byte, its length and the magic number.
    let end = end_of_file.len() - 9;
    end_of_file[end - 3 * columns..end].chunks_mut(3).try_for_each(|order| match order {
        [kind @ (TYPE_DEFINED | 0x2c | 0x3c), 0, 0] => {
            *kind = TYPE_DEFINED;
            Ok(())
        }
        _ => Err(Error::bug("the Parquet footer does not end with its columns' orders")),
    })
}

fn write_int96<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    arrays: &[ArrayRef],
) -> Result<(), ParquetError> {
    let mut column = group.next_column()?.ok_or_else(|| ParquetError::General("a column is missing".into()))?;
    let int96 = |micros: i64| {
        let (mut value, nanos) = (Int96::new(), micros.rem_euclid(MICROS_PER_DAY) as u64 * 1000);
        value.set_data(nanos as u32, (nanos >> 32) as u32, (calendar::day_of(micros) + JULIAN_DAY_OF_1970) as u32);
        value
    };
    for array in arrays {
        let times = array.as_primitive::<TimestampMicrosecondType>();
        let is_present: Vec<i16> = times.iter().map(|time| time.is_some().into()).collect();
        column.typed::<Int96Type>().write_batch(
            &times.iter().flatten().map(int96).collect::<Vec<_>>(),
            Some(&is_present),
            None,
        )?;
    }
    column.close()
}
