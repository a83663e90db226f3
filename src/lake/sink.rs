//! The sink that DataX jobs and INSERT share: rows into files, published together.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, TimestampMicrosecondType};
use jiff::tz::TimeZone;

use super::compress::Compression;
use super::orc::OrcWriter;
use super::parquet::Codec;
use super::parquet_writer::ParquetWriter;
use super::publish::Publication;
use super::store::Output;
use super::text::{LineWriter, TextDialect};
use crate::error::{Error, Result};
use crate::flow::{Committed, Rows, Sink, Writer, data_bytes, without_rejected};
use crate::model::{Column, FileFormat, TableDef};
use crate::os::interrupt::fault_point;
use crate::os::{lock, unique_token};
use crate::value::{Rejection, batch_of, convert_rows, zones};

/// A lane starts a new file after this much data, which keeps each under the 5 GiB that S3 can copy.
const FILE_BYTES: u64 = 3 << 29;

#[derive(Clone, Debug)]
pub enum Encoding {
    /// With a zone, times are written as INT96 instants; without, as wall-clock microseconds.
    Parquet(Codec, Option<TimeZone>),
    Orc(Codec),
    Text {
        dialect: TextDialect,
        compression: Compression,
        header: Vec<String>,
    },
}

impl Encoding {
    pub fn of(table: &TableDef) -> Result<Encoding> {
        Ok(match &table.format {
            FileFormat::Parquet => Encoding::Parquet(
                table.properties.get("parquet.compression").map_or(Ok(Codec::Snappy), |name| Codec::named(name))?,
                None,
            ),
            // Readers would skip the first rows of every file that we wrote.
            FileFormat::Text(format) if format.header_lines > 0 => {
                return Err(Error::unsupported("writing to a table with header lines"));
            }
            FileFormat::Text(format) => {
                Encoding::Text { dialect: format.into(), compression: Compression::None, header: Vec::new() }
            }
        })
    }
}

pub struct FileSink {
    publication: Box<dyn Publication>,
    /// None where it takes any columns as they come.
    columns: Vec<Column>,
    encoding: Encoding,
    file_stem: String,
    files: AtomicUsize,
}

/// The libraries' writers keep what they write to, and we need it back to finish it.
#[derive(Clone)]
struct Shared(Arc<Mutex<Option<Box<dyn Output>>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).as_mut().map_or(Ok(0), |output| output.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Encoder {
    Parquet(Box<ParquetWriter<Shared>>),
    Orc(Box<OrcWriter<Shared>>),
    Text(Box<LineWriter>),
}

struct OpenFile {
    encoder: Encoder,
    output: Shared,
    bytes: u64,
}

impl FileSink {
    /// Every new file's name starts with `prefix`.
    pub fn new(publication: Box<dyn Publication>, prefix: &str, columns: Vec<Column>, encoding: Encoding) -> Self {
        FileSink {
            publication,
            columns,
            encoding,
            file_stem: format!("{prefix}{}", unique_token()),
            files: AtomicUsize::new(0),
        }
    }

    fn next_file(&self, first: &RecordBatch) -> Result<OpenFile> {
        let name = format!("{}_{:04}", self.file_stem, self.files.fetch_add(1, Ordering::Relaxed));
        let create = |extension: &str| self.publication.create_file(&format!("{name}{extension}"));
        let mut output = Shared(Arc::new(Mutex::new(Some(match &self.encoding {
            Encoding::Parquet(..) => create(".parquet")?,
            Encoding::Orc(_) => create(".orc")?,
            Encoding::Text { compression, .. } => compression.writer(create(compression.extension())?)?,
        }))));
        let encoder = match &self.encoding {
            Encoding::Parquet(codec, zone) => {
                Encoder::Parquet(Box::new(ParquetWriter::new(output.clone(), first, *codec, zone.as_ref())?))
            }
            Encoding::Orc(codec) => Encoder::Orc(Box::new(OrcWriter::new(output.clone(), first.schema(), *codec)?)),
            Encoding::Text { dialect, header, .. } => {
                let mut writer = LineWriter::new(dialect.clone());
                if !header.is_empty() {
                    let names = batch_of(
                        header
                            .iter()
                            .map(|name| Arc::new(StringArray::from(vec![name.as_str()])) as ArrayRef)
                            .collect(),
                        1,
                    )?;
                    let mut unfit = Vec::new();
                    output.write_all(writer.lines(&names, &mut unfit)?)?;
                    unfit.pop().map_or(Ok(()), |unfit| Err(Error::invalid(unfit.reason).at("header")))?;
                }
                Encoder::Text(Box::new(writer))
            }
        };
        Ok(OpenFile { encoder, output, bytes: 0 })
    }

    fn typed(&self, Rows { batch, rejections, .. }: &mut Rows) -> Result<RecordBatch> {
        let batch =
            if self.columns.is_empty() { batch.clone() } else { convert_rows(batch, &self.columns, rejections)? };
        let Encoding::Parquet(_, Some(zone)) = &self.encoding else { return Ok(batch) };
        let mut columns = batch.columns().to_vec();
        for (column, declared) in columns
            .iter_mut()
            .zip(&self.columns)
            .filter(|(column, _)| matches!(column.data_type(), DataType::Timestamp(..)))
        {
            let reason = || {
                format!("column `{}`: the clocks skipped that time; parquetUtcTimestamp would keep it", declared.name)
            };
            let on_gap = |row| rejections.push(Rejection { row, reason: reason() });
            *column = Arc::new(zones::to_instants(column.as_primitive::<TimestampMicrosecondType>(), zone, on_gap));
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}

impl OpenFile {
    fn finish(self) -> Result<()> {
        match self.encoder {
            Encoder::Parquet(writer) => writer.finish()?,
            Encoder::Orc(writer) => writer.finish()?,
            Encoder::Text(_) => {}
        }
        lock(&self.output.0).take().map_or(Ok(()), |output| output.finish())?;
        fault_point("file-written");
        Ok(())
    }
}

impl Sink for FileSink {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn writer(&self) -> Box<dyn Writer + '_> {
        Box::new(FileWriter { sink: self, file: None })
    }

    fn commit(self: Box<Self>) -> Result<Committed> {
        Ok(Committed { atomic: true, version: Some(self.publication.commit()?), ..Committed::default() })
    }
}

struct FileWriter<'a> {
    sink: &'a FileSink,
    /// Created with the first row, so that an idle lane leaves no empty file.
    file: Option<OpenFile>,
}

impl Writer for FileWriter<'_> {
    fn write(&mut self, rows: &mut Rows) -> Result<()> {
        if rows.batch.num_rows() == 0 {
            return Ok(());
        }
        let typed = self.sink.typed(rows)?;
        let mut file = self.file.take().map_or_else(|| self.sink.next_file(&typed), Ok)?;
        file.bytes += data_bytes(&typed);
        match &mut file.encoder {
            Encoder::Parquet(writer) => writer.write(&without_rejected(typed, &rows.rejections)?)?,
            Encoder::Orc(writer) => writer.write(&without_rejected(typed, &rows.rejections)?)?,
            Encoder::Text(writer) => file.output.write_all(writer.lines(&typed, &mut rows.rejections)?)?,
        }
        if file.bytes < FILE_BYTES {
            self.file = Some(file)
        } else {
            file.finish()?
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.map_or(Ok(()), OpenFile::finish)
    }
}
