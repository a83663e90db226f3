//! The parameters of the hdfs and txtfile plugins.

use std::path::{Component, PathBuf};

use jiff::tz::TimeZone;

use super::section::Section;
use super::{Settings, Surroundings, local_path, text_keys};
use crate::error::{At, Error, Result};
use crate::lake::Encoding;
use crate::lake::compress::Compression;
use crate::lake::parquet::Codec;
use crate::lake::store::FileSystem;
use crate::lake::text::{Quoting, TextDialect};
use crate::model::{Column, ColumnType, TableName};
use crate::value::JavaPattern;

#[derive(Clone)]
pub struct FileReader {
    pub system: FileSystem,
    /// Folders or files, which may hold `*` and `?`.
    pub paths: Vec<PathBuf>,
    pub layout: FileLayout,
    /// `None` stands for every column.
    pub columns: Option<Vec<FileColumn>>,
    /// The zone in which instants are read.
    pub zone: TimeZone,
}

#[derive(Clone)]
pub enum FileLayout {
    Parquet,
    Orc,
    Text(TextDialect, Compression),
}

#[derive(Clone)]
pub struct FileColumn {
    pub source: Field,
    pub declared: ColumnType,
    pub format: Option<JavaPattern>,
}

#[derive(Clone)]
pub enum Field {
    At(usize),
    Constant(String),
}

pub struct FileWriter {
    pub system: FileSystem,
    pub folder: PathBuf,
    pub file_name: String,
    /// None for txtfilewriter, which takes any, and where they are derived.
    pub columns: Vec<Column>,
    pub derives_columns: bool,
    pub encoding: Encoding,
    pub style: TextStyle,
    pub mode: WriteMode,
    /// Whether the folder is one of exports, rather than a table's.
    pub is_export: bool,
    /// The table to register the files in, where the folder is not named after it.
    pub table: Option<TableName>,
}

/// How a writer without types wants values spelt.
#[derive(Clone, Default)]
pub struct TextStyle {
    pub times: Option<JavaPattern>,
    pub bytes_in_base64: bool,
    pub booleans_as_digits: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    NonConflict,
    Truncate,
}

fn file_system(parameters: &Section, surroundings: Surroundings) -> Result<FileSystem> {
    let mut settings: std::collections::BTreeMap<_, _> =
        parameters.section("hadoopConfig")?.members()?.into_iter().collect();
    parameters.ignore(&["kerberosKeytabFilePath", "kerberosPrincipal"]);
    if parameters.flag("haveKerberos")? == Some(true) {
        settings.insert("hadoop.security.authentication".into(), "kerberos".into());
        settings.insert(crate::lake::store::PRINCIPAL.into(), parameters.required_text("kerberosPrincipal")?);
        settings.insert(crate::lake::store::KEYTAB.into(), parameters.required_text("kerberosKeytabFilePath")?);
    }
    // So that a job which writes below ${warehouse_dir} follows the warehouse onto a cluster.
    let (default, whole) = (
        parameters.required_text("defaultFS")?,
        parameters.texts("path")?.into_iter().find(|path| path.contains("://")),
    );
    FileSystem::new(
        whole.as_ref().filter(|_| default.starts_with("file:")).unwrap_or(&default),
        settings,
        surroundings.project.ingest.stall_timeout,
    )
}

/// A path may also be a whole URL of its file system.
fn path_on(system: &FileSystem, written: &str, surroundings: Surroundings) -> Result<PathBuf> {
    if system.is_local() && written.split_once("://").is_none_or(|(scheme, _)| scheme == "file") {
        return Ok(local_path(written, surroundings));
    }
    let path = written.strip_prefix(&system.shown("".as_ref())).unwrap_or(written);
    match path.starts_with('/') {
        true => Ok(PathBuf::from(path).components().collect()),
        false => Err(Error::invalid(format!("the path `{written}` must be absolute, and on defaultFS"))),
    }
}

fn file_type(parameters: &Section) -> Result<String> {
    let name = parameters.required_text("fileType")?.to_ascii_lowercase();
    match ["text", "csv", "orc", "parquet"].contains(&name.as_str()) {
        true => Ok(name),
        false => {
            Err(Error::unsupported(format!("the file type `{name}`")).hint("fileType may be text, csv, orc or parquet"))
        }
    }
}

/// With `parquetUtcTimestamp`, the file holds wall-clock times. Otherwise a cluster's zone decides what its queries see.
fn parquet_zone(parameters: &Section, surroundings: Surroundings, settings: &Settings) -> Result<TimeZone> {
    let usual = surroundings.project.warehouse_zone.get().unwrap_or(&settings.zone);
    Ok(if parameters.flag("parquetUtcTimestamp")? == Some(true) { TimeZone::UTC } else { usual.clone() })
}

/// DataX's types for values in flight.
pub(super) fn flight_type(column: &Section) -> Result<ColumnType> {
    match column.text("type")?.unwrap_or("string".into()).to_ascii_lowercase().as_str() {
        "long" => Ok(ColumnType::BigInt),
        "bool" => Ok(ColumnType::Boolean),
        "bytes" => Ok(ColumnType::Binary),
        "date" => Ok(ColumnType::Timestamp),
        other => other.parse(),
    }
}

impl FileReader {
    pub(super) fn plan(
        parameters: &Section,
        is_hdfs: bool,
        surroundings: Surroundings,
        settings: &Settings,
    ) -> Result<Self> {
        let system = if is_hdfs { file_system(parameters, surroundings)? } else { FileSystem::local() };
        let kind = if is_hdfs { file_type(parameters)? } else { parameters.text("fileFormat")?.unwrap_or_default() };
        parameters.refuse(&["supportAddMiddleColumn", "ignoreIndex"])?;
        let layout = if matches!(kind.as_str(), "parquet" | "orc") {
            parameters.ignore(&[
                "fieldDelimiter",
                "nullFormat",
                "compress",
                "encoding",
                "parquetSchema",
                "skipEmptyOrcFile",
                "orcFileEmptySize",
            ]);
            if kind == "orc" { FileLayout::Orc } else { FileLayout::Parquet }
        } else {
            let mut dialect = text_keys::dialect(parameters, Some(","), false)?;
            dialect.header_lines = parameters.flag("skipHeader")?.map_or(0, usize::from);
            dialect.quoting = match kind.as_str() {
                "csv" => Quoting::Csv,
                _ if is_hdfs => Quoting::None,
                _ if [",", ";"].contains(&dialect.delimiter.as_str()) => Quoting::Guessed,
                _ => Quoting::WithinLine,
            };
            if kind == "csv" || !is_hdfs {
                text_keys::configure_csv(&mut dialect, &parameters.section("csvReaderConfig")?)?;
            }
            FileLayout::Text(dialect, Compression::named(&parameters.text("compress")?.unwrap_or_default())?)
        };
        let column = |column: &Section| {
            let source = match (column.number("index")?, column.raw_text("value")?) {
                (Some(index), None) => Field::At(index),
                (None, Some(value)) => Field::Constant(value),
                _ => return Err(column.wrong("index", "or `value` must be given, and not both")),
            };
            let format = column.text("format")?.map(|format| format.parse()).transpose()?;
            Ok(FileColumn { source, declared: flight_type(column)?, format })
        };
        let takes_all =
            parameters.is_star("column") || !is_hdfs && parameters.get("column").as_array().is_none_or(Vec::is_empty);
        let columns = (!takes_all)
            .then(|| parameters.sections("column")?.iter().map(column).collect::<Result<_>>())
            .transpose()?;
        let paths = parameters
            .required_texts("path")?
            .iter()
            .map(|path| path_on(&system, path, surroundings))
            .collect::<Result<_>>()?;
        Ok(FileReader { system, paths, layout, columns, zone: parquet_zone(parameters, surroundings, settings)? })
    }
}

fn written_compression(parameters: &Section) -> Result<Compression> {
    match Compression::named(&parameters.text("compress")?.unwrap_or_default())? {
        Compression::Zip | Compression::FramedSnappy => {
            Err(parameters.wrong("compress", "must be gzip, bzip2 or snappy"))
        }
        other => Ok(other),
    }
}

impl FileWriter {
    pub(super) fn of_hdfs(parameters: &Section, surroundings: Surroundings, settings: &Settings) -> Result<Self> {
        let (kind, derives_columns) = (file_type(parameters)?, parameters.is_star("column"));
        let encoding = if matches!(kind.as_str(), "parquet" | "orc") {
            parameters.refuse(&["dateFormat", "parquetSchema"])?;
            parameters.ignore(&["fieldDelimiter", "nullFormat", "useRawDataTransf", "encoding", "dataxParquetMode"]);
            let codec = Codec::named(&parameters.text("compress")?.unwrap_or_default())?;
            match (kind.as_str(), codec) {
                ("orc", Codec::Zstd) => return Err(Error::unsupported("zstd in ORC")),
                // NONE gives zlib, as in DataX.
                ("orc", _) => Encoding::Orc(codec),
                _ => Encoding::Parquet(codec, Some(parquet_zone(parameters, surroundings, settings)?)),
            }
        } else {
            // Without nullFormat, NULL is an empty field: tables that DataX has filled declare NULL DEFINED AS ''.
            // DataX's output is UTF-8 whatever `encoding` says, and so is what Hive expects.
            let quoting = if kind == "csv" { Quoting::Csv } else { Quoting::None };
            let mut dialect =
                TextDialect { quoting, encoding: encoding_rs::UTF_8, ..text_keys::dialect(parameters, None, false)? };
            // No DataX has filled a derived table, so it can tell NULL from an empty string.
            dialect.null = dialect.null.or(derives_columns.then(|| r"\N".into()));
            Encoding::Text { dialect, compression: written_compression(parameters)?, header: Vec::new() }
        };
        let columns = if derives_columns { Vec::new() } else { written_columns(parameters)? };
        let writer = Self::plan(parameters, file_system(parameters, surroundings)?, encoding, surroundings)?;
        writer.check_columns(&columns)?;
        let table = parameters.text("table")?.map(|name| name.parse()).transpose().at("table")?;
        Ok(FileWriter { columns, derives_columns, table, ..writer })
    }

    pub(super) fn of_text(parameters: &Section, surroundings: Surroundings) -> Result<Self> {
        let is_csv = match parameters.text("fileFormat")?.as_deref() {
            None | Some("text") => false,
            Some("csv") => true,
            Some(other) => return Err(Error::unsupported(format!("the file format `{other}`"))),
        };
        let mut dialect = text_keys::dialect(parameters, Some(","), !is_csv)?;
        dialect.line_end =
            parameters.raw_text("lineDelimiter")?.filter(|end| !end.is_empty()).unwrap_or(dialect.line_end);
        // Nobody chose the word, so the job cannot be counting on it to mean NULL alone.
        dialect.null_is_ambiguous = dialect.null.is_none();
        dialect.null.get_or_insert("null".into());
        if is_csv {
            dialect.quoting = Quoting::Csv;
            text_keys::configure_csv(&mut dialect, &parameters.section("csvWriterConfig")?)?;
        }
        let style = TextStyle {
            times: parameters
                .text("dateFormat")?
                .or(parameters.text("format")?)
                .map(|format| format.parse())
                .transpose()?,
            bytes_in_base64: parameters.text("byteEncoding")?.is_some_and(|name| name.eq_ignore_ascii_case("base64")),
            booleans_as_digits: false,
        };
        let encoding = Encoding::Text {
            dialect,
            compression: written_compression(parameters)?,
            header: parameters.texts("header")?,
        };
        Ok(FileWriter {
            style,
            is_export: true,
            ..Self::plan(parameters, FileSystem::local(), encoding, surroundings)?
        })
    }

    fn plan(parameters: &Section, system: FileSystem, encoding: Encoding, surroundings: Surroundings) -> Result<Self> {
        let mode = match parameters.required_text("writeMode")?.to_ascii_lowercase().as_str() {
            "append" => WriteMode::Append,
            "nonconflict" => WriteMode::NonConflict,
            "truncate" => WriteMode::Truncate,
            _ => return Err(parameters.wrong("writeMode", "must be append, nonConflict or truncate")),
        };
        let path = parameters.required_text("path")?;
        let folder = path_on(&system, &path, surroundings)?;
        if path.contains(['*', '?']) || folder.components().next_back() == Some(Component::ParentDir) {
            return Err(parameters.wrong("path", "must name one folder"));
        }
        let file_name = parameters.required_text("fileName")?;
        if file_name.contains('/') || file_name.starts_with(['.', '_']) {
            return Err(
                parameters.wrong("fileName", "cannot hold `/`, or start with `.` or `_`, which Hive takes as hidden")
            );
        }
        let (columns, style) = (Vec::new(), TextStyle::default());
        Ok(FileWriter {
            system,
            folder,
            file_name,
            columns,
            derives_columns: false,
            encoding,
            style,
            mode,
            is_export: false,
            table: None,
        })
    }

    pub fn check_columns(&self, columns: &[Column]) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        if let Some(twice) = columns.iter().find(|column| !seen.insert(column.name.to_lowercase())) {
            return Err(Error::invalid(format!("the writer has the column `{}` twice", twice.name)));
        }
        match self.encoding {
            Encoding::Text { .. } => crate::lake::text::check_columns(columns),
            Encoding::Orc(_) | Encoding::Parquet(..) => Ok(()),
        }
    }
}

fn written_columns(parameters: &Section) -> Result<Vec<Column>> {
    let column = |entry: &Section| {
        let name = entry.required_text("name")?;
        let column_type = match entry.required_text("type")?.to_ascii_lowercase().as_str() {
            "long" => ColumnType::BigInt,
            text if text == "varchar" || text.starts_with("char") => ColumnType::String,
            // DataX's default; Hive's is (10,0).
            "decimal" => ColumnType::Decimal(10, 2),
            other => other.parse().at(format!("column `{name}`"))?,
        };
        Ok(Column::new(name, column_type))
    };
    parameters.sections("column")?.iter().map(column).collect()
}
