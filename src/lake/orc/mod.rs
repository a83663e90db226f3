//! ORC files. The library reads them. Its writer has no decimals and overflows on far-apart integers, so we have our own.

mod reader;
mod runs;
mod writer;

pub use reader::OrcFile;
pub use writer::OrcWriter;
