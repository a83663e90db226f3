//! Many rows in few statements, with every value a parameter.

use super::{Cells, Conflict, Database, Dialect, Param, ServerColumn};
use crate::error::{Error, Kind, Result};

const MAX_ROWS: usize = 512;
/// Well below the smallest max_allowed_packet that MySQL has shipped with since 5.6.
const MAX_BYTES: usize = 1 << 20;

/// Where rows go.
pub struct Target {
    pub table: String,
    pub columns: Vec<ServerColumn>,
    pub conflict: Conflict,
}

impl Target {
    /// What `item` makes of each quoted column name, separated by commas.
    pub fn list(&self, dialect: &dyn Dialect, item: impl Fn(&str) -> String) -> String {
        self.columns.iter().map(|column| item(&dialect.quote_name(&column.name))).collect::<Vec<_>>().join(",")
    }
}

pub struct Inserter {
    start: String,
    ending: String,
    width: usize,
    rows_at_once: usize,
}

impl Inserter {
    pub fn new(target: &Target, dialect: &dyn Dialect) -> Result<Self> {
        let ((verb, ending), width) = (dialect.insert_parts(target)?, target.columns.len());
        Ok(Inserter {
            start: format!("{verb} INTO {} ({}) VALUES ", target.table, target.list(dialect, str::to_owned)),
            rows_at_once: (dialect.most_params() / width).clamp(1, MAX_ROWS),
            ending,
            width,
        })
    }

    pub fn row_by_row(self) -> Self {
        Inserter { rows_at_once: 1, ..self }
    }

    fn statement(&self, rows: usize, dialect: &dyn Dialect) -> String {
        let values = |row: usize| {
            (1..=self.width).map(|at| dialect.placeholder(row * self.width + at)).collect::<Vec<_>>().join(",")
        };
        format!("{}({}){}", self.start, (0..rows).map(values).collect::<Vec<_>>().join("),("), self.ending)
    }

    /// Inserts these rows of `cells`, and returns those that the database found bad.
    pub fn insert(&self, database: &mut dyn Database, cells: &Cells, rows: &[usize]) -> Result<Vec<(usize, Error)>> {
        let (mut refused, mut statement) = (Vec::new(), (0, String::new()));
        let mut pending: Vec<&[usize]> = rows.chunks(self.rows_at_once).rev().collect();
        while let Some(rows) = pending.pop() {
            let params: Vec<Param> = rows.iter().flat_map(|&row| cells.row(row)).collect();
            if rows.len() == 1 || params.iter().map(Param::bytes).sum::<usize>() <= MAX_BYTES {
                if statement.0 != rows.len() {
                    statement = (rows.len(), self.statement(rows.len(), database.dialect()));
                }
                match (database.run(&statement.1, &params), rows) {
                    (Ok(_), _) => continue,
                    (Err(error), _) if error.kind != Kind::Failed => return Err(error),
                    (Err(error), [row]) => {
                        refused.push((*row, error));
                        continue;
                    }
                    _ => {}
                }
            }
            // Too large, or holding a bad row: halving finds it in a few statements, and keeps the rows in order.
            let (first, second) = rows.split_at(rows.len() / 2);
            pending.extend([second, first]);
        }
        Ok(refused)
    }
}
