//! Rows from files: a part for each file, or for each row group or stripe of a local one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, TimestampMicrosecondArray};

use crate::datax::{Field, FileColumn, FileLayout, FileReader};
use crate::error::{At, Error, Result};
use crate::flow::{Rows, Source, check_width, without_rejected};
use crate::lake::orc::OrcFile;
use crate::lake::parquet::ParquetFile;
use crate::lake::text::{TextBatch, TextReader};
use crate::lake::{DataFile, Place};
use crate::model::{Column, ColumnType};
use crate::value::{Rejection, batch_of, calendar, convert_exactly};

pub struct FileSource<'a> {
    reader: &'a FileReader,
    parts: Vec<Part>,
    fields: Vec<FileColumn>,
    /// Of the fields that come from the file.
    positions: Vec<usize>,
    fields_needed: usize,
    columns: Vec<Column>,
}

#[derive(Clone)]
enum Part {
    RowGroup(ParquetFile, usize),
    Stripe(OrcFile, usize),
    Whole(DataFile),
}

fn files_of(reader: &FileReader) -> Result<Vec<DataFile>> {
    let (mut files, root) = (indexmap::IndexMap::new(), Place::open(&reader.system, "/".as_ref())?);
    for place in reader.paths.iter().map(|path| root.at(path.clone())) {
        let missing = || {
            Error::refused(format!("there is nothing at {}", place.shown()))
                .hint("has the step that writes it run for this date?")
        };
        files.extend(place.find()?.ok_or_else(missing)?.into_iter().map(|file| (file.path.clone(), file)));
    }
    Ok(files.into_values().collect())
}

/// The pieces of a columnar file, and its columns' names.
fn pieces(file: &DataFile, layout: &FileLayout) -> Result<(Vec<Part>, Vec<String>)> {
    Ok(if matches!(layout, FileLayout::Orc) {
        let file = OrcFile::open(file.fetched()?)?;
        ((0..file.stripes()).map(|stripe| Part::Stripe(file.clone(), stripe)).collect(), file.names)
    } else {
        let file = ParquetFile::open(file.fetched()?)?;
        ((0..file.row_groups()).map(|group| Part::RowGroup(file.clone(), group)).collect(), file.names())
    })
}

/// The names of a file's columns; as many empty ones as the first row of text has fields.
fn names_in(file: &DataFile, layout: &FileLayout) -> Result<Vec<String>> {
    let FileLayout::Text(dialect, compression) = layout else { return Ok(pieces(file, layout)?.1) };
    let mut width = None;
    compression.or_by_name(file)?.read(file, &mut |text| {
        let first = TextReader::new(text, file.path.display(), dialect.clone(), Vec::new()).next().transpose()?;
        width =
            width.or(first.and_then(|batch| batch.lines.iter().map(|(_, fields)| *fields).find(|&fields| fields > 0)));
        Ok(())
    })?;
    Ok(vec![String::new(); width.unwrap_or(1)])
}

impl<'a> FileSource<'a> {
    pub fn open(reader: &'a FileReader, width: Option<usize>) -> Result<Self> {
        let (files, is_text) = (files_of(reader)?, matches!(reader.layout, FileLayout::Text(..)));
        let names = match (&reader.columns, files.first()) {
            (None, Some(first)) if width.is_none() || !is_text && first.is_local() => names_in(first, &reader.layout)?,
            _ => vec![String::new(); width.unwrap_or(0)],
        };
        // With no declared type, a value keeps the one that it has in the file.
        let every =
            (0..names.len()).map(|at| FileColumn { source: Field::At(at), declared: ColumnType::Void, format: None });
        let fields = reader.columns.clone().unwrap_or_else(|| every.collect());
        let declared = |field: &FileColumn| {
            if is_text || matches!(field.source, Field::Constant(_)) { field.declared } else { ColumnType::Void }
        };
        let columns = fields
            .iter()
            .enumerate()
            .map(|(at, field)| Column::new(names.get(at).cloned().unwrap_or_default(), declared(field)))
            .collect();
        let positions: Vec<usize> = fields
            .iter()
            .filter_map(|field| if let Field::At(position) = field.source { Some(position) } else { None })
            .collect();
        let fields_needed = positions.iter().max().map_or(0, |last| last + 1);
        let mut source = FileSource { reader, parts: Vec::new(), fields, positions, fields_needed, columns };
        for file in files {
            source.parts.extend(if is_text || !file.is_local() {
                vec![Part::Whole(file)]
            } else {
                source.checked_pieces(&file)?
            });
        }
        Ok(source)
    }

    fn checked_pieces(&self, file: &DataFile) -> Result<Vec<Part>> {
        let (pieces, names) = pieces(file, &self.reader.layout)?;
        if !(pieces.is_empty() || self.has_room(names.len())) {
            check_width(names.len(), self.fields_needed).at(file.path.display())?;
        }
        Ok(pieces)
    }

    /// With `*`, a surplus field is an error too, since it would be lost.
    fn has_room(&self, fields: usize) -> bool {
        fields == self.fields_needed || fields > self.fields_needed && self.reader.columns.is_some()
    }

    /// The job's columns, from those that were read and its constants.
    fn assemble(&self, read: &RecordBatch, rejections: Vec<Rejection>) -> Result<Rows> {
        let (mut rows, mut stored, mut columns) =
            (Rows { rejections, ..read.clone().into() }, read.columns().iter(), Vec::new());
        for (at, field) in self.fields.iter().enumerate() {
            let column = match &field.source {
                Field::At(_) => stored.next().cloned().ok_or_else(|| Error::bug("a column is missing"))?,
                Field::Constant(value) => Arc::new(StringArray::new_repeated(value, read.num_rows())),
            };
            let advice = if field.declared == ColumnType::Timestamp {
                "; the column's `format` says how it is spelt"
            } else {
                ""
            };
            let mut on_unfit = |row| {
                rows.rejections.push(Rejection {
                    row,
                    reason: format!("column {}: the value is not a valid {}{advice}", at + 1, field.declared),
                })
            };
            columns.push(as_declared(column, field, &mut on_unfit)?);
        }
        Ok(Rows { batch: batch_of(columns, read.num_rows())?, ..rows })
    }

    /// As in DataX, an empty line is no row, unless a row is one field and so may be empty.
    fn text_rows(&self, file: &DataFile, TextBatch { columns, mut lines }: TextBatch) -> Result<Rows> {
        let mut batch =
            batch_of(columns.into_iter().map(|column| Arc::new(column) as ArrayRef).collect(), lines.len())?;
        let needed = self.fields_needed;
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
                "{}:{line} has {fields} fields where the job reads {needed}; is fieldDelimiter right, and is that line a row?",
                file.path.display()
            ),
        };
        self.assemble(&batch, ragged.map(rejection).collect())
    }

    fn read_part(&self, part: &Part, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        let (zone, positions) = (&self.reader.zone, self.positions.clone());
        let mut on_batch = |batch: RecordBatch| on_rows(self.assemble(&batch, Vec::new())?);
        match (part, &self.reader.layout) {
            (Part::RowGroup(file, group), _) => {
                file.read(*group, positions, zone.clone())?.try_for_each(|batch| on_batch(batch?))
            }
            (Part::Stripe(file, stripe), _) => {
                file.read(*stripe, positions, zone.clone())?.try_for_each(|batch| on_batch(batch?))
            }
            (Part::Whole(file), FileLayout::Text(dialect, compression)) => {
                compression.or_by_name(file)?.read(file, &mut |text| {
                    TextReader::new(text, file.path.display(), dialect.clone(), positions.clone())
                        .try_for_each(|batch| on_rows(self.text_rows(file, batch?)?))
                })
            }
            (Part::Whole(file), _) => {
                self.checked_pieces(file)?.iter().try_for_each(|piece| self.read_part(piece, on_rows))
            }
        }
    }
}

/// Text must be of the type that the job declares, and an empty field is then NULL. A number stays text, with all its digits.
fn as_declared(column: ArrayRef, field: &FileColumn, on_unfit: &mut dyn FnMut(usize)) -> Result<ArrayRef> {
    let Some(text) =
        column.as_string_opt::<i32>().filter(|_| !matches!(field.declared, ColumnType::Void | ColumnType::String))
    else {
        return Ok(column);
    };
    let text: ArrayRef =
        Arc::new(text.iter().map(|cell| cell.map(str::trim).filter(|cell| !cell.is_empty())).collect::<StringArray>());
    let cells = text.as_string::<i32>();
    let typed: ArrayRef = match (&field.format, field.declared) {
        (Some(pattern), ColumnType::Timestamp) => Arc::new(
            cells
                .iter()
                .map(|cell| pattern.parse(cell?).map(calendar::to_micros))
                .collect::<TimestampMicrosecondArray>(),
        ),
        _ => convert_exactly(&text, field.declared)?.values,
    };
    let is_long_integer =
        |row| field.declared.is_integer() && cells.value(row).bytes().all(|byte| byte.is_ascii_digit());
    let unfit: Vec<usize> = (0..text.len()).filter(|&row| text.is_valid(row) && typed.is_null(row)).collect();
    unfit.iter().filter(|&&row| !is_long_integer(row)).for_each(|&row| on_unfit(row));
    // The text also stays where a row is rejected, so that it is saved as it was.
    Ok(if field.declared == ColumnType::Double || !unfit.is_empty() && field.format.is_none() { text } else { typed })
}

impl Source for FileSource<'_> {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        self.read_part(&self.parts[part], on_rows)
    }
}
