//! Hive-layout tables on a local disk: definitions, file formats and publishing. docs/storage.md describes the layout.

pub mod compress;
mod definitions;
pub mod loose;
mod moves;
pub mod orc;
pub mod parquet;
mod parquet_notes;
mod parquet_writer;
mod partition;
mod place;
mod publish;
mod replaced;
mod scan;
mod sink;
mod snapshot;
pub mod store;
pub mod text;

use std::path::{Component, Path, PathBuf};

pub use partition::{Partition, partition_of};
pub use place::Place;
pub use publish::{Exchange, Publication, Replace};
pub use replaced::Replaced;
pub use scan::Fragment;
pub use sink::{Encoding, FileSink};
pub use snapshot::{DataFile, Snapshot};

use crate::error::{Error, Result};
use crate::model::{TableDef, TableName};
use crate::os::files;

/// Our own files. Hive, Spark and pyarrow all skip names that start with a dot.
const CONTROL_FOLDER: &str = ".dwtasks";

#[derive(Clone, Debug)]
pub struct Lake {
    root: PathBuf,
    pub keep_replaced: std::time::Duration,
}

impl Lake {
    pub fn new(root: PathBuf, keep_replaced: std::time::Duration) -> Self {
        Lake { root, keep_replaced }
    }

    /// The table that Hive's layout would put at this folder, and the keys of the partition folders below it.
    pub fn layout_of(&self, folder: &Path) -> Option<(TableName, Vec<String>)> {
        let parts: Vec<&str> =
            folder.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_str()).collect::<Option<_>>()?;
        let (name, keys) = match parts[..] {
            [database, table, ref keys @ ..] if database.ends_with(".db") => {
                (TableName::new(database.trim_end_matches(".db"), table), keys)
            }
            [table, ref keys @ ..] => (TableName::new(TableName::DEFAULT_DATABASE, table), keys),
            [] => return None,
        };
        name.ok().zip(keys.iter().map(|part| Some(part.split_once('=')?.0.to_lowercase())).collect())
    }

    pub fn table_folder(&self, table: &TableDef) -> PathBuf {
        match (&table.location, table.name.database.as_str()) {
            (Some(location), _) => self.root.join(location),
            (None, TableName::DEFAULT_DATABASE) => self.root.join(&table.name.table),
            (None, database) => self.root.join(format!("{database}.db")).join(&table.name.table),
        }
    }

    /// A `LOCATION` as it is stored: relative where it lies inside the warehouse, so that the folder can be moved.
    pub fn stored_location(&self, written: &str, external: bool) -> Result<String> {
        let local = written.strip_prefix("file://").or_else(|| written.strip_prefix("file:")).unwrap_or(written);
        if local.contains("://") {
            return Err(Error::unsupported(format!("the location `{written}`")).hint("tables lie on a local disk"));
        }
        let folder = self.root.join(local);
        // Overwriting or dropping such a table would take others with it.
        let mut holds_others = self.root.starts_with(&folder) || files::has_extension(&folder, &["db"]);
        for name in self.table_names()? {
            let other = self.definition(&name)?.map(|other| self.table_folder(&other));
            holds_others |= other.is_some_and(|other| other != folder && other.starts_with(&folder));
        }
        if holds_others || Path::new(local).components().any(|part| part == Component::ParentDir) {
            return Err(Error::invalid(format!(
                "the location `{written}` must be a folder of the table's own, written without `..`"
            )));
        }
        if !(external || folder.starts_with(&self.root))
            && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(Error::invalid(format!("`{written}` holds files, which DROP TABLE would delete"))
                .hint("use CREATE EXTERNAL TABLE"));
        }
        Ok(folder.strip_prefix(&self.root).unwrap_or(&folder).display().to_string())
    }
}

/// Hadoop's rule for files that hold no data.
pub fn is_hidden(name: &std::ffi::OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}
