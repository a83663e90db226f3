//! The sink that DataX jobs and INSERT share: rows into files, published together.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::parquet::{Codec, ParquetWriter};
use super::publish::{Publication, Replace};
use super::text::TextWriter;
use crate::error::{Error, Result};
use crate::flow::{Committed, Rows, Sink, Writer, without_rejected};
use crate::model::{Column, FileFormat, TableDef, TextFormat};
use crate::os::interrupt::fault_point;
use crate::os::unique_token;
use crate::value::convert_rows;

#[derive(Clone, Debug)]
pub enum Encoding {
    Parquet(Codec),
    Text { format: TextFormat, gzip: bool },
}

impl Encoding {
    pub fn of(table: &TableDef) -> Result<Encoding> {
        let encoding = match &table.format {
            FileFormat::Parquet => Encoding::Parquet(
                table.properties.get("parquet.compression").map_or(Ok(Codec::Snappy), |name| Codec::named(name))?,
            ),
            // Readers would skip the first rows of every file that we wrote.
            FileFormat::Text(format) if format.header_lines > 0 => {
                return Err(Error::unsupported("writing to a table with header lines"));
            }
            FileFormat::Text(format) => Encoding::Text { format: format.clone(), gzip: false },
        };
        Ok(encoding)
    }
}

pub struct FileSink {
    publication: Publication,
    columns: Vec<Column>,
    encoding: Encoding,
    file_stem: String,
    files: AtomicUsize,
}

impl FileSink {
    /// Takes the folder's lock. Every new file's name starts with `prefix`.
    pub fn open(
        folder: &Path,
        prefix: &str,
        replace: Replace,
        columns: Vec<Column>,
        encoding: Encoding,
    ) -> Result<Self> {
        let publication = Publication::begin(folder, replace)?;
        Ok(FileSink {
            publication,
            columns,
            encoding,
            file_stem: format!("{prefix}{}", unique_token()),
            files: AtomicUsize::new(0),
        })
    }

    /// Whether a file with this prefix would stay beside the new ones.
    pub fn keeps_any(&self, prefix: &str) -> Result<bool> {
        Ok(self.publication.kept_files()?.iter().any(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes())))
    }

    fn next_file(&self) -> Result<OpenFile> {
        let name = format!("{}_{:04}", self.file_stem, self.files.fetch_add(1, Ordering::Relaxed));
        let create = |extension: &str| self.publication.create_file(&format!("{name}{extension}"));
        Ok(match &self.encoding {
            Encoding::Parquet(codec) => OpenFile::Parquet(Box::new(ParquetWriter::new(
                create(".parquet")?,
                Column::schema(&self.columns),
                *codec,
            )?)),
            Encoding::Text { format, gzip } => {
                OpenFile::Text(TextWriter::new(create(if *gzip { ".gz" } else { "" })?, format.clone(), *gzip))
            }
        })
    }
}

impl Sink for FileSink {
    fn width(&self) -> usize {
        self.columns.len()
    }

    fn writer(&self) -> Box<dyn Writer + '_> {
        Box::new(FileWriter { sink: self, file: None })
    }

    fn commit(self: Box<Self>) -> Result<Committed> {
        Ok(Committed { atomic: true, version: Some(self.publication.commit()?) })
    }
}

enum OpenFile {
    Parquet(Box<ParquetWriter>),
    Text(TextWriter),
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
        let typed = convert_rows(&rows.batch, &self.sink.columns, &mut rows.rejections)?;
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(self.sink.next_file()?),
        };
        match file {
            OpenFile::Parquet(writer) => writer.write(&without_rejected(typed, &rows.rejections)?),
            OpenFile::Text(writer) => writer.write(&typed, &mut rows.rejections),
        }
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let file = match self.file {
            Some(OpenFile::Parquet(writer)) => writer.finish()?,
            Some(OpenFile::Text(writer)) => writer.finish()?,
            None => return Ok(()),
        };
        file.sync_data()?;
        fault_point("file-written");
        Ok(())
    }
}
