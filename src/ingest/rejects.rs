//! Rejected rows: saved with their reasons, and held to the job's errorLimit.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use arrow::array::{Array, AsArray};
use serde_json::{Value, json};

use crate::datax::ErrorLimit;
use crate::error::{At, Error, Result};
use crate::flow::Rows;
use crate::os::{files, lock};
use crate::value::cell_text;

pub struct Rejects {
    path: PathBuf,
    limit: ErrorLimit,
    kept: Mutex<Option<Kept>>,
}

struct Kept {
    file: File,
    rows: u64,
    first_reason: String,
}

fn cell(column: &dyn Array, row: usize) -> Result<Value> {
    Ok(match (cell_text(column, row)?, column.as_binary_opt::<i32>()) {
        (None, Some(bytes)) if bytes.is_valid(row) => json!({ "hex": hex::encode(bytes.value(row)) }),
        (text, _) => json!(text),
    })
}

impl Rejects {
    pub fn new(path: PathBuf, limit: ErrorLimit) -> Self {
        Rejects { path, limit, kept: Mutex::default() }
    }

    pub fn file(&self) -> Option<String> {
        lock(&self.kept).as_ref().map(|_| self.path.display().to_string())
    }

    pub fn keep(&self, Rows { batch, rejections, .. }: &Rows, earlier_rows: u64) -> Result<()> {
        let mut lines = String::new();
        for rejection in rejections {
            let values =
                batch.columns().iter().map(|column| cell(column, rejection.row)).collect::<Result<Vec<_>>>()?;
            lines += &format!("{}\n", json!({ "reason": rejection.reason, "values": values }));
        }
        let mut kept = lock(&self.kept);
        let kept = match &mut *kept {
            Some(kept) => kept,
            none => {
                files::create_folders(files::folder_of(&self.path))?;
                // The rows are unmasked, so unlike our other files this one is not for the folder's group.
                let file =
                    File::options().create(true).append(true).mode(0o600).open(&self.path).at(self.path.display())?;
                let first_reason =
                    format!("row {}: {}", earlier_rows + rejections[0].row as u64 + 1, rejections[0].reason);
                none.insert(Kept { file, rows: 0, first_reason })
            }
        };
        kept.file.write_all(lines.as_bytes()).at(self.path.display())?;
        kept.rows += rejections.len() as u64;
        match self.limit {
            ErrorLimit::Rows(most) if kept.rows > most => Err(self.too_many(kept, most)),
            _ => Ok(()),
        }
    }

    /// A fraction can be judged only once all rows are read.
    pub fn judge(&self, job: &str, rows_read: u64) -> Result<()> {
        match (&*lock(&self.kept), self.limit) {
            (Some(kept), ErrorLimit::Fraction(most)) if !self.limit.allows(kept.rows, rows_read) => {
                return Err(self.too_many(kept, format!("a fraction of {most} of the {rows_read} read")));
            }
            (Some(kept), _) => tracing::warn!(
                "{job}: rows rejected: {}, saved in {}; first at {}",
                kept.rows,
                self.path.display(),
                kept.first_reason
            ),
            (None, _) => {}
        }
        Ok(())
    }

    fn too_many(&self, kept: &Kept, allowed: impl std::fmt::Display) -> Error {
        Error::failed(format!(
            "rows rejected: {}, where errorLimit allows {allowed}; first at {}",
            kept.rows, kept.first_reason
        ))
        .hint(format!("they are in {}", self.path.display()))
    }
}
