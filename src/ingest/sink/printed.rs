//! The rows of streamwriter: on stdout, or in one file that each run replaces.

use std::io::Write;
use std::sync::Mutex;

use tempfile::NamedTempFile;

use crate::datax::StreamWriter;
use crate::error::{At, Result};
use crate::flow::{Committed, Rows, Sink, Writer, accepted};
use crate::model::Column;
use crate::os::{files, lock};
use crate::value::all_as_text;

pub struct PrintedSink<'a> {
    job: &'a StreamWriter,
    draft: Mutex<Option<NamedTempFile>>,
}

impl<'a> PrintedSink<'a> {
    pub fn open(job: &'a StreamWriter) -> Result<Self> {
        let draft = job.file.as_deref().map(files::folder_of).map(|folder| {
            files::create_folders(folder)?;
            tempfile::Builder::new().prefix(".draft").make_in(folder, files::create_new).at(folder.display())
        });
        Ok(PrintedSink { job, draft: Mutex::new(draft.transpose()?) })
    }
}

impl Sink for PrintedSink<'_> {
    fn columns(&self) -> &[Column] {
        &[]
    }

    fn writer(&self) -> Box<dyn Writer + '_> {
        Box::new(self)
    }

    fn commit(self: Box<Self>) -> Result<Committed> {
        if let (Some(draft), Some(file)) = (lock(&self.draft).take(), &self.job.file) {
            draft.persist(file).map_err(|failure| failure.error)?.sync_data()?;
        }
        Ok(Committed { atomic: true, ..Committed::default() })
    }
}

impl Writer for &PrintedSink<'_> {
    fn write(&mut self, Rows { batch, rejections, .. }: &mut Rows) -> Result<()> {
        if !self.job.prints && self.job.file.is_none() {
            return Ok(());
        }
        let (columns, mut lines) = (all_as_text(batch, rejections)?, String::new());
        let mut cells: Vec<_> = columns.iter().map(|column| column.iter()).collect();
        for is_accepted in accepted(batch.num_rows(), rejections) {
            let row: Vec<&str> = cells.iter_mut().map(|cells| cells.next().flatten().unwrap_or("null")).collect();
            lines.extend(is_accepted.then(|| row.join(&self.job.delimiter) + "\n"));
        }
        match &mut *lock(&self.draft) {
            Some(draft) => Ok(draft.write_all(lines.as_bytes())?),
            None => {
                lines.strip_suffix('\n').into_iter().for_each(crate::task::say);
                Ok(())
            }
        }
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
