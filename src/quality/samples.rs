//! Failing rows: how they are fetched, what is hidden of them, and the file that holds them all.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;

use super::scope::Scope;
use super::site::OnRow;
use crate::connect::Row;
use crate::error::{At, Error, Result};
use crate::model::{Column, Label};
use crate::os::files;
use crate::sensitive::{ColumnFacts, NameRules, hide, looks_personal};
use crate::value::spreadsheet_text;

pub const MOST_SAMPLES: usize = 100;
const FIRST_COLUMNS: [&str; 2] = ["(table)", "(rule)"];

static NAME_RULES: LazyLock<Result<NameRules>> = LazyLock::new(NameRules::built_in);

/// Hands on a rule's failing rows: at most so many, or all.
pub type Examples<'a> = Box<dyn Fn(&Masker, Option<usize>, OnRow) -> Result<()> + 'a>;

#[derive(Default)]
pub struct Masker {
    /// Whether each of the table's columns is personal, by its name in lower case. With none, nothing is hidden.
    columns: Option<HashMap<String, bool>>,
}

impl Scope<'_> {
    /// A column is personal by its name, comment and type, by its tag, or by the label that `classify` stored.
    pub fn masker(&self) -> Result<Masker> {
        let (rules, table) = (NAME_RULES.as_ref().map_err(Error::clone)?, &self.table);
        // If labels cannot be read, any column may have one.
        let labelled = crate::labels::personal_columns(&self.gate.context.state, &table.name.table).ok();
        let is_personal = |column: &Column| {
            let (data_type, comment) = (table.spelt_type(column), column.comment.as_deref().unwrap_or_default());
            let data_type = if self.is_text_file() { "" } else { &data_type };
            let judged = rules.judge(&ColumnFacts { table: &self.name, name: &column.name, data_type, comment });
            judged.label.max(column.tag.as_ref().map_or(Label::NonSensitive, |tag| tag.label)) > Label::NonSensitive
                || labelled.as_ref().is_none_or(|names| names.contains(&column.name.to_lowercase()))
        };
        Ok(Masker {
            columns: Some(
                table.all_columns().map(|column| (column.name.to_lowercase(), is_personal(column))).collect(),
            ),
        })
    }
}

impl Masker {
    /// A column that the table lacks may be anything under another name, so it counts as personal.
    pub fn is_personal(&self, column: &str) -> bool {
        self.columns.as_ref().is_some_and(|columns| columns.get(&column.to_lowercase()) != Some(&false))
    }

    fn hiding(&self, is_personal: bool, cell: Option<&str>) -> Option<String> {
        cell.map(|text| {
            if self.columns.is_some() && (is_personal || looks_personal(text)) { hide(text) } else { text.to_owned() }
        })
    }

    /// Of such a column, only plain numbers are shown, unless its own name says that they are personal.
    pub fn cell(&self, column: &str, cell: Option<&str>) -> Option<String> {
        let is_foreign = self.columns.as_ref().is_some_and(|columns| !columns.contains_key(&column.to_lowercase()));
        let is_figure = is_foreign && cell.is_some_and(crate::value::number::is_number) && !is_named_personal(column);
        self.hiding(self.is_personal(column) && !is_figure, cell)
    }

    /// Of a column that is compared with another table's.
    pub fn cell_of_both(&self, [ours, theirs]: &[String; 2], cell: Option<&str>) -> Option<String> {
        self.hiding(self.is_personal(ours) || ours != theirs && is_named_personal(theirs), cell)
    }

    pub fn row(&self, names: &[String], row: &Row) -> Row {
        Row(names.iter().zip(&row.0).map(|(name, cell)| self.cell(name, cell.as_deref())).collect())
    }
}

fn is_named_personal(name: &str) -> bool {
    let facts = ColumnFacts { table: "user", name, data_type: "", comment: "" };
    NAME_RULES.as_ref().map_or(true, |rules| rules.judge(&facts).label > Label::NonSensitive)
}

/// SQL for each of the table's columns.
pub fn shown_columns(scope: &Scope) -> Result<Vec<String>> {
    scope.table.all_columns().map(|column| Ok(scope.column(&column.name)?.0)).collect()
}

/// From a query for `shown_columns`, which is told how many rows are wanted.
pub fn whole_rows<'a>(scope: &'a Scope<'a>, query: impl Fn(Option<usize>) -> Result<String> + 'a) -> Examples<'a> {
    Box::new(move |masker, most, each| {
        let names: Vec<String> = scope.table.all_columns().map(|column| column.name.clone()).collect();
        scope.site.each_row(&scope.site.first_rows(&query(most)?, most), |row| each(&names, masker.row(&names, &row)))
    })
}

pub fn rows_where<'a>(scope: &'a Scope<'a>, condition: String) -> Examples<'a> {
    whole_rows(scope, move |_| {
        Ok(format!("SELECT {} {} AND {condition}", shown_columns(scope)?.join(", "), scope.rows()?))
    })
}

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
