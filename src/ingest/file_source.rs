//! Rows from files: a part for each text file, and for each row group of Parquet.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use jiff::tz::TimeZone;

use crate::datax::{FileColumn, FileReader};
use crate::error::{Error, Result};
use crate::flow::{Rows, Source, check_width, without_rejected};
use crate::lake::parquet::ParquetFile;
use crate::lake::text::{TextBatch, TextReader};
use crate::lake::{DataFile, Snapshot};
use crate::model::{FileFormat, TextFormat};
use crate::os::files;
use crate::value::{Rejection, batch_of};

pub struct FileSource {
    parts: Vec<Part>,
    columns: Vec<FileColumn>,
    /// With `*`, a surplus field is an error too, since it would be lost.
    takes_all: bool,
    gzip: bool,
    zone: TimeZone,
}

enum Part {
    RowGroup(ParquetFile, usize),
    Text(DataFile, TextFormat),
}

/// Only `*` and `?` are special in DataX's paths.
fn pattern(path: &Path) -> String {
    path.to_string_lossy().replace('[', "[[]")
}

fn files_at(path: &Path) -> Result<Vec<DataFile>> {
    if path.is_dir() {
        return Ok(Snapshot::of(path)?.files);
    }
    let malformed = |error| Error::invalid(format!("{}: {error}", path.display()));
    let name = glob::Pattern::new(&pattern(Path::new(path.file_name().unwrap_or_default()))).map_err(malformed)?;
    let visible = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut found = Vec::new();
    for folder in glob::glob_with(&pattern(files::folder_of(path)), visible).map_err(malformed)? {
        let folder = folder.map_err(std::io::Error::from)?;
        if folder.is_dir() {
            found.extend(Snapshot::matching(&folder, &|entry| name.matches(&entry.to_string_lossy()))?.files);
        }
    }
    Ok(found)
}

impl FileSource {
    /// `width` is how many columns the writer takes.
    pub fn open(reader: &FileReader, width: usize, zone: TimeZone) -> Result<Self> {
        let mut files = indexmap::IndexMap::new();
        for path in &reader.paths {
            files.extend(files_at(path)?.into_iter().map(|file| (file.path.clone(), file)));
        }
        if files.is_empty() {
            let paths: Vec<_> = reader.paths.iter().map(|path| path.display().to_string()).collect();
            return Err(Error::refused(format!("there is no data file at {}", paths.join(", ")))
                .hint("has the step that writes it run for this date?"));
        }
        let columns = reader.columns.clone().unwrap_or_else(|| (0..width).map(FileColumn::At).collect());
        let mut source =
            FileSource { parts: Vec::new(), columns, takes_all: reader.columns.is_none(), gzip: reader.gzip, zone };
        for file in files.into_values() {
            match &reader.format {
                FileFormat::Text(format) => source.parts.push(Part::Text(file, format.clone())),
                FileFormat::Parquet => {
                    let file = ParquetFile::open(file)?;
                    if !source.has_room(file.width()) {
                        check_width(file.width(), source.fields_needed())
                            .map_err(|error| error.at(file.file.path.display()))?;
                    }
                    source.parts.extend((0..file.row_groups()).map(|group| Part::RowGroup(file.clone(), group)));
                }
            }
        }
        Ok(source)
    }

    fn positions(&self) -> Vec<usize> {
        self.columns
            .iter()
            .filter_map(|column| if let FileColumn::At(position) = column { Some(*position) } else { None })
            .collect()
    }

    fn fields_needed(&self) -> usize {
        self.positions().into_iter().max().map_or(0, |last| last + 1)
    }

    fn has_room(&self, fields: usize) -> bool {
        fields == self.fields_needed() || fields > self.fields_needed() && !self.takes_all
    }

    /// The job's columns, from those that were read and its constants.
    fn assemble(&self, read: impl IntoIterator<Item = ArrayRef>, rows: usize) -> Result<arrow::array::RecordBatch> {
        let mut read = read.into_iter();
        let column = |column: &FileColumn| match column {
            FileColumn::At(_) => read.next(),
            FileColumn::Constant(value) => Some(Arc::new(StringArray::new_repeated(value, rows)) as ArrayRef),
        };
        batch_of(self.columns.iter().filter_map(column).collect(), rows)
    }

    /// As in DataX, an empty line is no row, unless a row is one field and so may be empty.
    fn text_rows(&self, file: &DataFile, TextBatch { columns, mut lines }: TextBatch) -> Result<Rows> {
        let mut batch = self.assemble(columns.into_iter().map(|column| Arc::new(column) as ArrayRef), lines.len())?;
        let needed = self.fields_needed();
        if needed > 1 {
            let empty = lines.iter().enumerate().filter(|(_, (_, fields))| *fields == 0);
            batch = without_rejected(
                batch,
                &empty.map(|(row, _)| Rejection { row, reason: String::new() }).collect::<Vec<_>>(),
            )?;
            lines.retain(|(_, fields)| *fields > 0);
        }
        let ragged =
            lines.iter().enumerate().filter(|(_, (_, fields))| *fields != needed && !self.has_room((*fields).max(1)));
        let rejection = |(row, (line, fields)): (usize, &(u64, usize))| Rejection {
            row,
            reason: format!(
                "{}:{line} has {fields} fields where the job reads {needed}; is fieldDelimiter right?",
                file.path.display()
            ),
        };
        Ok(Rows { batch, rejections: ragged.map(rejection).collect() })
    }
}

impl Source for FileSource {
    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        match &self.parts[part] {
            Part::RowGroup(file, group) => {
                file.read(*group, self.positions(), self.zone.clone())?.try_for_each(|batch| {
                    let batch = batch?;
                    on_rows(self.assemble(batch.columns().iter().cloned(), batch.num_rows())?.into())
                })
            }
            Part::Text(file, format) => TextReader::open(file, format.clone(), self.positions(), self.gzip)?
                .try_for_each(|batch| on_rows(self.text_rows(file, batch?)?)),
        }
    }
}
