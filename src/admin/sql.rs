//! `dwtasks sql`: a script on the warehouse, and its rows on stdout.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use arrow::array::RecordBatch;
use clap::{Args, ValueEnum};
use serde_json::Value;

use super::Figures;
use crate::connect::{Discard, Output, unqualified};
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};
use crate::os::files;
use crate::project::{BusinessDate, Variables};
use crate::script::{self, Ending, Observer, Script, Statement};
use crate::task::{self, Context, OutputFormat, print_rows};
use crate::value::{as_text, spreadsheet_text, tab_separated};
use crate::warehouse;

/// A table is laid out in memory, and nobody reads more on a screen.
const MAX_TABLE_ROWS: usize = 1000;

#[derive(Args)]
pub struct Sql {
    /// The statements to run
    #[arg(
        short,
        value_name = "SQL",
        allow_hyphen_values = true,
        required_unless_present = "file",
        conflicts_with = "file"
    )]
    execute: Option<String>,

    /// A script to run
    #[arg(short, value_name = "FILE")]
    file: Option<PathBuf>,

    /// How rows are printed [default: table on a terminal, else json]
    #[arg(long)]
    format: Option<Format>,

    /// The business date, for ${dt}
    #[arg(long, value_name = "D")]
    date: Option<BusinessDate>,

    /// A value for ${NAME}
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// The first 1,000 rows of each query
    Table,
    /// As Hive prints them: no header, NULL for null, and no result line
    Tsv,
    /// For spreadsheets: a header, and no result line
    Csv,
    /// An object on each line
    Json,
}

impl Sql {
    pub fn prints_rows_only(&self) -> bool {
        matches!(self.format, Some(Format::Tsv | Format::Csv))
    }

    pub fn run(&self, context: &Context, report: &Mutex<Figures>) -> Result<()> {
        let project = &context.project;
        let (name, text) = match &self.file {
            Some(path) => (path.display().to_string(), files::read_text(&project.locate(path))?),
            None => ("-e".to_owned(), self.execute.clone().unwrap_or_default()),
        };
        warehouse::find_files(project, &text, false)?;
        let sources =
            script::reader(project, project.variables(self.date).with(&self.params))?.read(&name, &text).finish()?;
        let script = Script::new(project, &name, sources, self.date)?.planned(project)?;
        let format =
            self.format.unwrap_or(if context.output == OutputFormat::Text { Format::Table } else { Format::Json });
        let printer =
            Printer { format, is_hive: project.has_metastore(), columns: Vec::new(), table: Vec::new(), rows: 0 };
        script.run(project, None, &mut Screen { printer, discard: Discard, report, rows: 0, rows_written: 0 }).map(drop)
    }
}

struct Screen<'a> {
    printer: Printer,
    discard: Discard,
    report: &'a Mutex<Figures>,
    rows: usize,
    rows_written: u64,
}

impl Observer for Screen<'_> {
    fn output(&mut self, statement: &Statement) -> &mut dyn Output {
        // Spark answers SET with the setting.
        if statement.sets_something() { &mut self.discard } else { &mut self.printer }
    }

    fn ended(&mut self, _statement: &Statement, ending: Ending, _started: Instant) {
        if let Ending::Done(Some(written)) = ending {
            self.rows_written += written.rows.unwrap_or(0);
        }
        self.rows += self.printer.finish();
        Figures::set(self.report, "rows", self.rows);
        Figures::set(self.report, "rows_written", self.rows_written);
    }
}

struct Printer {
    format: Format,
    is_hive: bool,
    columns: Vec<Column>,
    table: Vec<Vec<String>>,
    rows: usize,
}

fn csv_lines<Row: IntoIterator<Item: AsRef<str>>>(rows: impl IntoIterator<Item = Row>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(row.into_iter().map(|cell| spreadsheet_text(cell.as_ref()).into_owned()))
            .map_err(Error::bug)?;
    }
    writer.into_inner().map_err(Error::bug)
}

/// Decimals stay text, because JSON readers would round them.
fn json_value(cell: Option<&str>, column_type: ColumnType) -> Value {
    let is_native = column_type == ColumnType::Boolean
        || column_type.is_numeric() && !matches!(column_type, ColumnType::Decimal(..));
    cell.filter(|_| is_native).and_then(|text| text.parse().ok()).unwrap_or_else(|| cell.into())
}

impl Output for Printer {
    fn start(&mut self, columns: &[Column]) -> Result<()> {
        self.columns = columns.to_vec();
        for column in self.columns.iter_mut().filter(|_| self.is_hive) {
            column.name = unqualified(&column.name).to_owned();
        }
        // An object cannot hold a name twice, as `SELECT a.id, b.id` would need.
        let mut taken = std::collections::HashSet::new();
        for column in self.columns.iter_mut().filter(|_| self.format == Format::Json) {
            while !taken.insert(column.name.clone()) {
                column.name.push('_');
            }
        }
        if self.format == Format::Csv {
            print_rows(&csv_lines([self.columns.iter().map(|column| &column.name)])?)
        } else {
            Ok(())
        }
    }

    fn rows(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        if self.format == Format::Tsv {
            return print_rows(&tab_separated(&batch)?);
        }
        let columns = batch.columns().iter().map(|column| as_text(column)).collect::<Result<Vec<_>>>()?;
        let mut cells: Vec<_> = columns.iter().map(|column| column.iter()).collect();
        let rows = (0..batch.num_rows())
            .map(|_| cells.iter_mut().map(|cells| cells.next().flatten()).collect::<Vec<Option<&str>>>());
        let as_hive =
            |row: Vec<Option<&str>>| row.into_iter().map(|cell| cell.unwrap_or("NULL").to_owned()).collect::<Vec<_>>();
        let as_object = |row: Vec<Option<&str>>| -> Value {
            self.columns
                .iter()
                .zip(row)
                .map(|(column, cell)| (column.name.clone(), json_value(cell, column.column_type)))
                .collect()
        };
        print_rows(&match self.format {
            Format::Table | Format::Tsv => {
                let room = MAX_TABLE_ROWS - self.table.len();
                self.table.extend(rows.take(room).map(as_hive));
                return Ok(());
            }
            Format::Csv => csv_lines(rows.map(|row| row.into_iter().map(Option::unwrap_or_default)))?,
            Format::Json => rows.map(|row| task::json_line(&as_object(row)) + "\n").collect::<String>().into_bytes(),
        })
    }
}

impl Printer {
    /// Returns how many rows the query gave.
    fn finish(&mut self) -> usize {
        if !self.table.is_empty() {
            task::say(task::table(self.columns.iter().map(|column| &column.name), &self.table).trim_end());
        }
        if self.format == Format::Table && self.rows > MAX_TABLE_ROWS {
            tracing::warn!("only the first {MAX_TABLE_ROWS} of {} rows are shown; use --format tsv for all", self.rows);
        }
        self.table.clear();
        std::mem::take(&mut self.rows)
    }
}
