//! The parameters of hdfsreader and hdfswriter.

use std::path::{Component, PathBuf};

use super::Surroundings;
use super::section::Section;
use crate::error::{At, Error, Result};
use crate::lake::Encoding;
use crate::lake::parquet::Codec;
use crate::model::{Column, ColumnType, FileFormat, TextFormat};

/// No field can equal this, since a line break would have ended its line.
const NO_NULL_MARKER: &str = "\n";

pub struct FileReader {
    /// Folders or files, which may hold `*` and `?`.
    pub paths: Vec<PathBuf>,
    pub format: FileFormat,
    pub gzip: bool,
    /// `None` stands for every column.
    pub columns: Option<Vec<FileColumn>>,
}

/// Values keep the type they have in the file until the writer converts them, so a `double` loses no digits.
#[derive(Clone)]
pub enum FileColumn {
    At(usize),
    Constant(String),
}

pub struct FileWriter {
    pub folder: PathBuf,
    pub file_name: String,
    pub columns: Vec<Column>,
    pub encoding: Encoding,
    pub mode: WriteMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    NonConflict,
    Truncate,
}

/// The checks that both sides share. Returns whether the files are Parquet.
fn is_parquet(parameters: &Section) -> Result<bool> {
    let file_system = parameters.required_text("defaultFS")?;
    if !file_system.to_ascii_lowercase().starts_with("file:") {
        return Err(Error::unsupported(format!("the file system `{file_system}`")).hint("defaultFS may be file:///"));
    }
    parameters.refuse(&["haveKerberos", "csvReaderConfig", "dateFormat", "parquetUtcTimestamp"])?;
    parameters.ignore(&["hadoopConfig", "kerberosKeytabFilePath", "kerberosPrincipal", "parquetSchema"]);
    if let Some(encoding) =
        parameters.text("encoding")?.filter(|name| !name.replace('-', "").eq_ignore_ascii_case("utf8"))
    {
        return Err(Error::unsupported(format!("the encoding `{encoding}`")));
    }
    match parameters.required_text("fileType")?.to_ascii_lowercase().as_str() {
        "parquet" => Ok(true),
        "text" => Ok(false),
        other => Err(Error::unsupported(format!("the file type `{other}`")).hint("fileType may be parquet or text")),
    }
}

fn local_path(written: &str, surroundings: Surroundings) -> PathBuf {
    surroundings.folder.join(written.strip_prefix("file://").unwrap_or(written))
}

fn delimiter(parameters: &Section, default: Option<char>) -> Result<char> {
    let Some(text) = parameters.raw_text("fieldDelimiter")? else {
        return default.ok_or_else(|| parameters.missing("fieldDelimiter"));
    };
    let single = text.parse().ok().filter(|character| !matches!(character, '\n' | '\r'));
    single.ok_or_else(|| parameters.wrong("fieldDelimiter", "must be one character, and not a line break"))
}

fn is_gzip(parameters: &Section) -> Result<bool> {
    match parameters.text("compress")?.map(|name| name.to_ascii_lowercase()).as_deref() {
        None | Some("none") => Ok(false),
        Some("gzip") => Ok(true),
        Some(other) => {
            Err(Error::unsupported(format!("`{other}` compression of text")).hint("text may be plain or gzip"))
        }
    }
}

impl FileReader {
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings) -> Result<Self> {
        let (format, gzip) = if is_parquet(parameters)? {
            parameters.ignore(&["fieldDelimiter", "nullFormat", "compress"]);
            (FileFormat::Parquet, false)
        } else {
            let format = TextFormat {
                delimiter: delimiter(parameters, Some(','))?,
                null: parameters.raw_text("nullFormat")?.unwrap_or_else(|| NO_NULL_MARKER.into()),
                header_lines: parameters.flag("skipHeader")?.map_or(0, usize::from),
            };
            (FileFormat::Text(format), is_gzip(parameters)?)
        };
        let column = |column: &Section| {
            column.refuse(&["format"])?;
            match (column.number("index")?, column.raw_text("value")?) {
                (Some(index), None) => Ok(FileColumn::At(index)),
                (None, Some(value)) => Ok(FileColumn::Constant(value)),
                _ => Err(column.wrong("index", "or `value` must be given, and not both")),
            }
        };
        let columns = match *parameters.get("column") == serde_json::json!(["*"]) {
            true => None,
            false => Some(parameters.sections("column")?.iter().map(column).collect::<Result<_>>()?),
        };
        let paths = parameters.required_texts("path")?.iter().map(|path| local_path(path, surroundings)).collect();
        Ok(FileReader { paths, format, gzip, columns })
    }
}

impl FileWriter {
    pub(super) fn plan(parameters: &Section, surroundings: Surroundings) -> Result<Self> {
        let encoding = if is_parquet(parameters)? {
            parameters.ignore(&["fieldDelimiter", "nullFormat", "useRawDataTransf"]);
            Encoding::Parquet(Codec::named(&parameters.text("compress")?.unwrap_or_default())?)
        } else {
            // Without nullFormat, NULL is an empty field: tables that DataX has filled declare NULL DEFINED AS ''.
            let null = parameters.raw_text("nullFormat")?.unwrap_or_default();
            Encoding::Text {
                format: TextFormat { delimiter: delimiter(parameters, None)?, null, header_lines: 0 },
                gzip: is_gzip(parameters)?,
            }
        };
        let mode = match parameters.required_text("writeMode")?.to_ascii_lowercase().as_str() {
            "append" => WriteMode::Append,
            "nonconflict" => WriteMode::NonConflict,
            "truncate" => WriteMode::Truncate,
            _ => return Err(parameters.wrong("writeMode", "must be append, nonConflict or truncate")),
        };
        let path = parameters.required_text("path")?;
        let folder = local_path(&path, surroundings);
        if path.contains(['*', '?']) || folder.components().next_back() == Some(Component::ParentDir) {
            return Err(parameters.wrong("path", "must name one folder"));
        }
        let file_name = parameters.required_text("fileName")?;
        if file_name.contains('/') || file_name.starts_with(['.', '_']) {
            return Err(
                parameters.wrong("fileName", "cannot hold `/`, or start with `.` or `_`, which Hive takes as hidden")
            );
        }
        Ok(FileWriter { columns: written_columns(parameters, &encoding)?, folder, file_name, encoding, mode })
    }
}

fn written_columns(parameters: &Section, encoding: &Encoding) -> Result<Vec<Column>> {
    let mut columns: Vec<Column> = Vec::new();
    for entry in parameters.sections("column")? {
        let name = entry.required_text("name")?;
        let column_type = match entry.required_text("type")?.to_ascii_lowercase().as_str() {
            "long" => ColumnType::BigInt,
            "varchar" | "char" => ColumnType::String,
            // DataX's default; Hive's is (10,0).
            "decimal" => ColumnType::Decimal(10, 2),
            other => other.parse().at(format!("column `{name}`"))?,
        };
        if columns.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&name)) {
            return Err(parameters.wrong("column", format!("lists `{name}` twice")));
        }
        columns.push(Column::new(name, column_type));
    }
    if matches!(encoding, Encoding::Text { .. }) {
        crate::lake::text::check_columns(&columns)?;
    }
    Ok(columns)
}
