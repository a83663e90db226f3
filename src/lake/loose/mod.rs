//! Files that belong to no table, read as one: Parquet, ORC, CSV or JSON Lines. Their columns are found in them.

mod csv;
mod json;
mod typing;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::{DataType, Schema};
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use serde::Deserialize;

use self::csv::Csv;
use self::typing::Numbers;
pub use self::typing::View;
use super::compress::Compression;
use super::orc::OrcFile;
use super::parquet::ParquetFile;
use super::scan::StoredColumns;
use super::{DataFile, Fragment, Snapshot};
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};
use crate::os::files::has_extension;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Parquet,
    Orc,
    Csv,
    Jsonl,
}

impl Format {
    pub fn of(path: &Path) -> Option<Format> {
        let inner = path.with_extension("");
        let path = if has_extension(path, &["gz", "bz2", "snappy"]) { &inner } else { path };
        let kinds = [
            (&["parquet"][..], Format::Parquet),
            (&["orc"], Format::Orc),
            (&["csv", "tsv", "txt"], Format::Csv),
            (&["jsonl", "ndjson", "json"], Format::Jsonl),
        ];
        kinds.into_iter().find(|(extensions, _)| has_extension(path, extensions)).map(|(_, format)| format)
    }
}

/// How to read files, where they do not tell it themselves.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadOptions {
    /// By default, the one that the file's name ends in, before any `.gz`, `.bz2` or `.snappy`.
    format: Option<Format>,
    /// Of CSV. By default, whichever of comma, tab, semicolon, `|` and `\x01` the header has most of.
    delimiter: Option<String>,
    /// Of CSV, such as `gbk`. The default is UTF-8.
    encoding: Option<String>,
    /// The text that stands for NULL in CSV. By default, an empty field, with quotes or without.
    null_text: Option<String>,
    /// The names of the columns, for CSV that has no header.
    columns: Option<Vec<String>>,
    /// How many lines of CSV come before its header.
    #[serde(default)]
    skip_lines: usize,
    /// `false` where a `"` in CSV is only text.
    quoted: Option<bool>,
    /// Columns and their Hive types, in place of those that the first rows of CSV or JSON Lines suggest.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, String>")]
    types: IndexMap<String, ColumnType>,
}

/// Columns of text, and each row's line in its file.
type Cells = (Vec<StringArray>, Vec<u64>);
type CellBatches = Box<dyn Iterator<Item = Result<Cells>> + Send>;
type Text = Box<dyn BufRead + Send>;

/// How one text file holds its rows.
#[derive(Debug)]
pub(super) enum Records {
    Csv(Csv),
    Json,
}

impl Records {
    fn cells(&self, input: Text, file: &DataFile, lines_before: u64, names: Vec<String>) -> Result<CellBatches> {
        match self {
            Records::Csv(csv) => csv.cells(input, file, lines_before, &names),
            Records::Json => Ok(json::cells(input, file, lines_before, names)),
        }
    }

    fn numbers(&self) -> Numbers {
        if let Records::Csv(csv) = self { csv.numbers() } else { Numbers::WithPoint }
    }

    pub(super) fn delimiter_before_quotes(&self) -> Option<u8> {
        if let Records::Csv(csv) = self { csv.delimiter_before_quotes() } else { None }
    }

    pub(super) fn read(
        &self,
        (input, lines_before): (Text, u64),
        file: &DataFile,
        columns: Vec<Column>,
        zone: &TimeZone,
    ) -> Result<StoredColumns> {
        let names: indexmap::IndexSet<String> = columns.iter().map(|column| View::of(&column.name).1.into()).collect();
        let (batches, path) =
            (self.cells(input, file, lines_before, names.iter().cloned().collect())?, file.path.clone());
        let (numbers, zone) = (self.numbers(), zone.clone());
        Ok(Box::new(batches.map(move |batch| {
            let (cells, lines) = batch?;
            let typed = |column: &Column| {
                let text = &cells[names.get_index_of(View::of(&column.name).1).unwrap_or_default()];
                typing::typed(text, column, numbers, &zone)
                    .map_err(|(row, error)| error.at(format!("{}:{}", path.display(), lines[row])))
            };
            Ok((lines.len(), columns.iter().map(typed).collect::<Result<_>>()?))
        })))
    }
}

#[derive(Debug, Default)]
pub struct Loose {
    pub columns: Vec<Column>,
    /// Whether values are stored as text, and so have a `View` beside their typed one.
    pub is_text: bool,
    /// By column, what to say where a file lacks it.
    pub lacking: IndexMap<String, String>,
    /// Likewise where files give it different types.
    pub retyped: IndexMap<String, String>,
    pub fragments: Vec<Fragment>,
    pub version: String,
}

/// One file's columns, in lower case.
type Listing = IndexMap<String, ColumnType>;

fn listed(schema: &Schema) -> Listing {
    schema.fields().iter().map(|field| (field.name().to_lowercase(), holding(field.data_type()))).collect()
}

fn text_of(file: &DataFile) -> Result<Text> {
    Compression::None.or_by_name(file)?.reader(file)
}

impl Loose {
    pub fn open(files: &[DataFile], options: &ReadOptions) -> Result<Loose> {
        let mut found = Loose { version: Snapshot::version(files), ..Loose::default() };
        let (mut texts, mut listings) = (Vec::new(), Vec::new());
        for file in files {
            let format = options.format.or_else(|| Format::of(&file.path)).ok_or_else(|| {
                Error::invalid(format!("the name of {} does not tell its format", file.path.display()))
                    .hint("narrow the path, or add `read: { format: parquet }`, or orc, csv or jsonl")
            })?;
            let is_text = matches!(format, Format::Csv | Format::Jsonl);
            if std::mem::replace(&mut found.is_text, is_text) != is_text && file.path != files[0].path {
                let [first, other] = [&files[0], file].map(|file| file.path.display());
                return Err(
                    Error::invalid(format!("{first} and {other} are of different formats")).hint("narrow the path")
                );
            }
            match format {
                Format::Parquet => {
                    let file = ParquetFile::open(file.fetched()?)?;
                    listings.push((file.file.path.clone(), listed(file.schema())));
                    found.fragments.extend(Fragment::row_groups(&file, &[]));
                }
                Format::Orc => {
                    let file = OrcFile::open(file.fetched()?)?;
                    listings.push((file.file.path.clone(), listed(&*file.schema()?)));
                    found.fragments.extend(Fragment::stripes(&file));
                }
                Format::Csv | Format::Jsonl => {
                    let records = Arc::new(if format == Format::Csv {
                        Records::Csv(Csv::of(file, options)?)
                    } else {
                        Records::Json
                    });
                    if let Records::Csv(csv) = &*records
                        && !csv.names.is_empty()
                    {
                        listings.push((
                            file.path.clone(),
                            csv.names.iter().map(|name| (name.clone(), ColumnType::Void)).collect(),
                        ));
                    }
                    texts.push((file, Arc::clone(&records)));
                    found.fragments.push(Fragment::records(file, records));
                }
            }
        }
        found.agree_on(&listings);
        if found.is_text {
            found.columns = typing::columns_of(&texts, &options.types)?;
        } else if !(files.is_empty() || options.types.is_empty()) {
            return Err(Error::invalid("`types` is for CSV and JSON Lines; these files have their own"));
        }
        Ok(found)
    }

    /// Takes every file's columns, each in a type that holds them all.
    fn agree_on(&mut self, listings: &[(PathBuf, Listing)]) {
        let mut all = Listing::new();
        for (path, listing) in listings {
            for (name, &stored) in listing {
                let known = all.entry(name.clone()).or_insert(stored);
                // A writer that guesses types gives a column of NULLs none.
                if *known == ColumnType::Void {
                    *known = stored;
                } else if ![ColumnType::Void, *known].contains(&stored) {
                    self.retyped.entry(name.clone()).or_insert_with(|| {
                        format!("`{name}` is {stored} in {}, and {known} before it", path.display())
                    });
                    *known = known.shared_with(stored);
                }
            }
        }
        let lacking = |name: &String| {
            let (path, _) = listings.iter().find(|(_, listing)| !listing.contains_key(name))?;
            Some((name.clone(), format!("{} has no column `{name}`", path.display())))
        };
        self.lacking = all.keys().filter_map(lacking).collect();
        self.columns = all.into_iter().map(|(name, column_type)| Column::new(name, column_type)).collect();
    }

    /// The columns, and then the other views of them.
    pub fn readable_columns(&self) -> Vec<Column> {
        let typed = |column: &Column| match column.column_type {
            ColumnType::Void => Column::new(&column.name, ColumnType::String),
            _ => column.clone(),
        };
        let views = self.columns.iter().filter(|_| self.is_text).flat_map(View::others);
        self.columns.iter().map(typed).chain(views).collect()
    }
}

/// The Hive type that holds an Arrow type's values. What has none is text.
fn holding(stored: &DataType) -> ColumnType {
    match stored {
        DataType::Null => ColumnType::Void,
        DataType::Boolean => ColumnType::Boolean,
        DataType::Int8 => ColumnType::TinyInt,
        DataType::Int16 | DataType::UInt8 => ColumnType::SmallInt,
        DataType::Int32 | DataType::UInt16 => ColumnType::Int,
        DataType::Int64 | DataType::UInt32 => ColumnType::BigInt,
        DataType::UInt64 => ColumnType::Decimal(20, 0),
        DataType::Float16 | DataType::Float32 => ColumnType::Float,
        DataType::Float64 => ColumnType::Double,
        DataType::Decimal128(precision, scale @ 0..) => ColumnType::Decimal(*precision, *scale as u8),
        DataType::Date32 => ColumnType::Date,
        DataType::Timestamp(..) => ColumnType::Timestamp,
        DataType::Binary | DataType::FixedSizeBinary(_) => ColumnType::Binary,
        _ => ColumnType::String,
    }
}
