//! The file of `--failing-rows`.

use std::fs::File;
use std::io::{BufRead, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::connect::Row;
use crate::error::{At, Error, Result};
use crate::os::files;
use crate::value::spreadsheet_text;

const FIRST_COLUMNS: [&str; 2] = ["(table)", "(rule)"];

/// One CSV file for the rows of all tables. Its columns are known only at the end, so the rows wait in another.
pub struct Export {
    path: PathBuf,
    columns: IndexSet<String>,
    waiting: csv::Writer<File>,
    pub rows: u64,
}

fn unwritten(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause.into(),
        other => Error::bug(format!("{other:?}")),
    }
}

impl Export {
    pub fn new(path: &Path) -> Result<Export> {
        let first_line = files::if_found(File::open(path))?.and_then(|old| std::io::BufReader::new(old).lines().next());
        if !files::has_extension(path, &["csv"])
            || first_line.is_some_and(|line| !line.is_ok_and(|line| line.contains(FIRST_COLUMNS[1])))
        {
            return Err(Error::invalid(format!("--failing-rows would write over {}", path.display()))
                .hint("it takes the name of a new .csv file, or of one that it wrote before"));
        }
        files::create_folders(files::folder_of(path))?;
        let waiting = csv::WriterBuilder::new()
            .flexible(true)
            .from_writer(tempfile::tempfile_in(files::folder_of(path)).at(path.display())?);
        Ok(Export {
            path: path.to_owned(),
            columns: FIRST_COLUMNS.into_iter().map(String::from).collect(),
            waiting,
            rows: 0,
        })
    }

    pub fn add(&mut self, table: &str, rule: &str, names: &[String], row: &Row) -> Result<()> {
        let mut cells = vec![table, rule];
        for (name, cell) in names.iter().zip(&row.0) {
            let at = self.columns.get_index_of(name).unwrap_or_else(|| self.columns.insert_full(name.clone()).0);
            cells.resize(cells.len().max(at + 1), "");
            cells[at] = cell.as_deref().unwrap_or_default();
        }
        self.rows += 1;
        self.waiting.write_record(cells.into_iter().map(|cell| spreadsheet_text(cell).into_owned())).map_err(unwritten)
    }

    /// With `is_private`, only its owner may read it.
    pub fn finish(self, is_private: bool) -> Result<()> {
        let mut waiting = self.waiting.into_inner().map_err(|error| error.into_error())?;
        waiting.rewind()?;
        let mut draft =
            tempfile::Builder::new().prefix(".draft").make_in(files::folder_of(&self.path), files::create_new)?;
        if is_private {
            draft.as_file().set_permissions(PermissionsExt::from_mode(0o600))?;
        }
        // Without the mark, Excel takes UTF-8 for the system's own encoding.
        std::io::Write::write_all(&mut draft, "\u{feff}".as_bytes())?;
        let mut out = csv::Writer::from_writer(&mut draft);
        out.write_record(self.columns.iter().map(|name| spreadsheet_text(name).into_owned())).map_err(unwritten)?;
        for record in csv::ReaderBuilder::new().flexible(true).has_headers(false).from_reader(waiting).records() {
            out.write_record(record.map_err(unwritten)?.iter().chain(std::iter::repeat("")).take(self.columns.len()))
                .map_err(unwritten)?;
        }
        out.flush()?;
        drop(out);
        draft.persist(&self.path).map(drop).map_err(|error| error.error).at(self.path.display())
    }
}
