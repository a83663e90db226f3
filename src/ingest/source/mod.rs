//! Where a job's rows come from.

mod database;
mod files;
mod made;
mod shaped;
mod transform;

pub use database::DatabaseSource;
pub use shaped::Shaped;

use crate::datax::{Job, Reader};
use crate::error::Result;
use crate::flow::Source;

/// `width` is how many columns the writer takes, where it says.
pub fn open(job: &Job, width: Option<usize>) -> Result<Box<dyn Source + '_>> {
    let lanes = job.settings.pace.lanes;
    Ok(match &job.reader {
        Reader::Database(reader) => Box::new(DatabaseSource::open(reader, lanes)?),
        Reader::Files(reader) => Box::new(files::FileSource::open(reader, width)?),
        Reader::Stream(reader) => Box::new(made::MadeSource { reader, channels: lanes }),
    })
}
