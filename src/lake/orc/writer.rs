//! Writing ORC, with no index and no statistics but the counts that Hive needs, so readers skip nothing.

use std::io::Write;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Decimal128Type, Float32Type, Float64Type, Int8Type, Int64Type, SchemaRef, TimestampMicrosecondType,
};
use orc_rust::proto::{self, CompressionKind, stream::Kind as Stream, r#type::Kind};
use prost::Message;

use super::runs;
use crate::error::{Error, Result};
use crate::lake::parquet::Codec;

const MAGIC: &str = "ORC";
/// A stripe is held in memory until it is full.
const STRIPE_BYTES: usize = 16 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// Times count from 2015-01-01.
const BASE_SECONDS: i64 = 1_420_070_400;

/// One column of the open stripe. Flags take a byte each until it is written.
#[derive(Default)]
struct Streams {
    present: Vec<u8>,
    data: Vec<u8>,
    /// Lengths, scales or fractions of a second.
    second: Vec<u8>,
}

fn signed(out: &mut Vec<u8>, value: i64) {
    runs::put_signed(out, value.into());
}

fn unsigned(out: &mut Vec<u8>, value: i64) {
    runs::put_unsigned(out, value as u128);
}

/// Readers take a second off a time before 1970 that has a millisecond or more, so no pair stands for the last second of 1969.
fn seconds(micros: i64) -> Result<i64> {
    match (micros.div_euclid(1_000_000), micros.rem_euclid(1_000_000) >= 1000) {
        (-1, true) => Err(Error::failed("ORC cannot hold a time with a fraction within 1969-12-31 23:59:59")),
        (seconds, has_millis) => Ok(seconds + i64::from(seconds < 0 && has_millis) - BASE_SECONDS),
    }
}

/// Nanoseconds without their last zeros, which the low three bits count, less one.
fn fraction(micros: i64) -> i64 {
    let (mut digits, mut zeros) = (micros.rem_euclid(1_000_000), 3);
    while digits != 0 && digits % 10 == 0 {
        (digits, zeros) = (digits / 10, zeros + 1);
    }
    if digits == 0 { 0 } else { digits << 3 | (zeros - 1) }
}

impl Streams {
    fn append(&mut self, column: &ArrayRef) -> Result<()> {
        let Streams { present, data, second } = self;
        present.extend((0..column.len()).map(|row| u8::from(column.is_valid(row))));
        match *column.data_type() {
            DataType::Boolean => data.extend(column.as_boolean().iter().flatten().map(u8::from)),
            DataType::Int8 => data.extend(column.as_primitive::<Int8Type>().iter().flatten().map(|value| value as u8)),
            DataType::Float32 => {
                data.extend(column.as_primitive::<Float32Type>().iter().flatten().flat_map(f32::to_le_bytes))
            }
            DataType::Float64 => {
                data.extend(column.as_primitive::<Float64Type>().iter().flatten().flat_map(f64::to_le_bytes))
            }
            DataType::Utf8 | DataType::Binary => {
                let bytes = cast(column, &DataType::Binary).map_err(Error::bug)?;
                let values = bytes.as_binary::<i32>().iter().flatten().inspect(|value| data.extend_from_slice(value));
                runs::put_integers(second, values.map(|value| value.len() as i64), unsigned);
            }
            DataType::Decimal128(_, scale) => {
                let values = column.as_primitive::<Decimal128Type>().iter().flatten();
                runs::put_integers(
                    second,
                    values.inspect(|&value| runs::put_signed(data, value)).map(|_| scale.into()),
                    signed,
                );
            }
            DataType::Timestamp(..) => {
                let times = || column.as_primitive::<TimestampMicrosecondType>().iter().flatten();
                runs::put_integers(data, times().map(seconds).collect::<Result<Vec<_>>>()?.into_iter(), signed);
                runs::put_integers(second, times().map(fraction), unsigned);
            }
            _ => {
                let integers = cast(column, &DataType::Int64).map_err(Error::bug)?;
                runs::put_integers(data, integers.as_primitive::<Int64Type>().iter().flatten(), signed);
            }
        }
        Ok(())
    }

    fn encoded(self, kind: Kind) -> impl Iterator<Item = (Stream, Vec<u8>)> {
        let present = self.present.contains(&0).then(|| (Stream::Present, runs::of_flags(&self.present)));
        let (data, second) = match kind {
            Kind::Boolean => (runs::of_flags(&self.data), None),
            Kind::Byte => (runs::of_bytes(&self.data), None),
            Kind::String | Kind::Binary => (self.data, Some((Stream::Length, self.second))),
            Kind::Decimal | Kind::Timestamp => (self.data, Some((Stream::Secondary, self.second))),
            _ => (self.data, None),
        };
        [present, Some((Stream::Data, data)), second].into_iter().flatten()
    }
}

fn stored_type(data_type: &DataType) -> Result<proto::Type> {
    let mut stored = proto::Type::default();
    let kind = match *data_type {
        DataType::Boolean => Kind::Boolean,
        DataType::Int8 => Kind::Byte,
        DataType::Int16 => Kind::Short,
        DataType::Int32 => Kind::Int,
        DataType::Int64 => Kind::Long,
        DataType::Float32 => Kind::Float,
        DataType::Float64 => Kind::Double,
        DataType::Utf8 => Kind::String,
        DataType::Binary => Kind::Binary,
        DataType::Date32 => Kind::Date,
        DataType::Timestamp(..) => Kind::Timestamp,
        DataType::Decimal128(precision, scale) => {
            (stored.precision, stored.scale) = (Some(precision.into()), Some(scale as u32));
            Kind::Decimal
        }
        _ => return Err(Error::unsupported(format!("{data_type} in ORC"))),
    };
    stored.set_kind(kind);
    Ok(stored)
}

pub struct OrcWriter<W> {
    output: W,
    position: u64,
    compression: CompressionKind,
    /// Its first type is that of a whole row.
    footer: proto::Footer,
    columns: Vec<Streams>,
}

impl<W: Write> OrcWriter<W> {
    /// Any codec but snappy gives zlib.
    pub fn new(mut output: W, schema: SchemaRef, codec: Codec) -> Result<Self> {
        let fields = schema.fields();
        let row = proto::Type {
            kind: Some(Kind::Struct.into()),
            subtypes: (1..=fields.len() as u32).collect(),
            field_names: fields.iter().map(|field| field.name().clone()).collect(),
            ..Default::default()
        };
        let types = [Ok(row)].into_iter().chain(fields.iter().map(|field| stored_type(field.data_type())));
        let footer = proto::Footer {
            header_length: Some(MAGIC.len() as u64),
            types: types.collect::<Result<_>>()?,
            statistics: vec![Default::default(); 1 + fields.len()],
            row_index_stride: Some(0),
            // The number of no known writer, so that no reader makes up for that one's faults.
            writer: Some(u32::MAX),
            calendar: Some(proto::CalendarKind::ProlepticGregorian.into()),
            ..Default::default()
        };
        output.write_all(MAGIC.as_bytes())?;
        let compression = if matches!(codec, Codec::Snappy) { CompressionKind::Snappy } else { CompressionKind::Zlib };
        Ok(OrcWriter { output, position: MAGIC.len() as u64, compression, footer, columns: Vec::new() })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let nulls = [0].into_iter().chain(batch.columns().iter().map(|column| column.null_count()));
        for (statistics, nulls) in self.footer.statistics.iter_mut().zip(nulls) {
            statistics.number_of_values = Some(statistics.number_of_values() + (batch.num_rows() - nulls) as u64);
            statistics.has_null = Some(statistics.has_null() || nulls > 0);
        }
        self.columns.resize_with(batch.num_columns(), Streams::default);
        self.columns.iter_mut().zip(batch.columns()).try_for_each(|(streams, column)| streams.append(column))?;
        let held = self.columns.iter().map(|streams| streams.present.len() + streams.data.len() + streams.second.len());
        if held.sum::<usize>() >= STRIPE_BYTES { self.write_stripe() } else { Ok(()) }
    }

    /// Gives the length that it takes in the file.
    fn put(&mut self, bytes: &[u8]) -> Result<u64> {
        let start = self.position;
        for chunk in bytes.chunks(CHUNK_BYTES) {
            let packed = if self.compression == CompressionKind::Snappy {
                snap::raw::Encoder::new().compress_vec(chunk).map_err(Error::bug)?
            } else {
                let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::new(3));
                encoder.write_all(chunk).and_then(|()| encoder.finish())?
            };
            let (body, is_original) = if packed.len() < chunk.len() { (&packed[..], 0) } else { (chunk, 1) };
            self.output.write_all(&(body.len() << 1 | is_original).to_le_bytes()[..3])?;
            self.output.write_all(body)?;
            self.position += 3 + body.len() as u64;
        }
        Ok(self.position - start)
    }

    fn write_stripe(&mut self) -> Result<()> {
        let (offset, rows) = (self.position, self.columns.first().map_or(0, |streams| streams.present.len() as u64));
        if rows == 0 {
            return Ok(());
        }
        let direct =
            proto::ColumnEncoding { kind: Some(proto::column_encoding::Kind::Direct.into()), ..Default::default() };
        let mut footer = proto::StripeFooter {
            columns: vec![direct; self.footer.types.len()],
            // Readers show the wall-clock time that it was in this zone.
            writer_timezone: Some("UTC".into()),
            ..Default::default()
        };
        for (column, streams) in (1..).zip(std::mem::take(&mut self.columns)) {
            for (kind, bytes) in streams.encoded(self.footer.types[column as usize].kind()) {
                let length = Some(self.put(&bytes)?);
                footer.streams.push(proto::Stream { kind: Some(kind.into()), column: Some(column), length });
            }
        }
        let (data_length, footer_length) = (self.position - offset, self.put(&footer.encode_to_vec())?);
        self.footer.stripes.push(proto::StripeInformation {
            offset: Some(offset),
            index_length: Some(0),
            data_length: Some(data_length),
            footer_length: Some(footer_length),
            number_of_rows: Some(rows),
            ..Default::default()
        });
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_stripe()?;
        self.footer.content_length = Some(self.position);
        self.footer.number_of_rows = Some(self.footer.stripes.iter().map(|stripe| stripe.number_of_rows()).sum());
        let postscript = proto::PostScript {
            footer_length: Some(self.put(&self.footer.encode_to_vec())?),
            compression: Some(self.compression.into()),
            compression_block_size: Some(CHUNK_BYTES as u64),
            version: vec![0, 12],
            metadata_length: Some(0),
            // The first that a writer other than Java's may claim.
            writer_version: Some(6),
            magic: Some(MAGIC.into()),
            ..Default::default()
        };
        let bytes = postscript.encode_to_vec();
        Ok(self.output.write_all(&[&bytes[..], &[bytes.len() as u8]].concat())?)
    }
}
