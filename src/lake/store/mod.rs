//! Where files lie: a local disk, HDFS or S3.

mod hdfs;
mod local;
mod s3;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use hdfs::{KEYTAB, PRINCIPAL};
pub use local::Local;

use super::CONTROL_FOLDER;
use crate::error::{Error, Result};
use crate::project::Secret;

/// A `defaultFS` and its Hadoop settings. Nothing connects until it is opened.
#[derive(Clone, Debug)]
pub struct FileSystem {
    /// Such as `hdfs://name`; empty for the local disk.
    url: String,
    settings: BTreeMap<String, String>,
    patience: Duration,
}

impl FileSystem {
    pub fn local() -> Self {
        FileSystem { url: String::new(), settings: BTreeMap::new(), patience: Duration::ZERO }
    }

    pub fn new(url: &str, settings: BTreeMap<String, String>, patience: Duration) -> Result<Self> {
        settings.iter().filter(|(key, _)| is_secret(key)).for_each(|(_, value)| Secret::conceal(value));
        let (scheme, rest) = url.split_once(':').unwrap_or((url, ""));
        let (scheme, name) =
            (scheme.to_ascii_lowercase(), rest.trim_start_matches("//").split('/').next().unwrap_or_default());
        match scheme.as_str() {
            "file" => Ok(Self::local()),
            "s3a" | "s3" if name.is_empty() => Err(Error::invalid(format!("`{url}` names no bucket"))),
            "hdfs" | "viewfs" | "s3a" | "s3" => {
                Ok(FileSystem { url: format!("{scheme}://{name}"), settings, patience })
            }
            _ => Err(Error::unsupported(format!("the file system `{url}`"))
                .hint("defaultFS may be file:///, hdfs://… or s3a://…")),
        }
    }

    pub fn is_local(&self) -> bool {
        self.url.is_empty()
    }

    pub fn shown(&self, path: &Path) -> String {
        format!("{}{}", self.url, path.display())
    }

    pub fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(match self.url.split_once("://") {
            None => Arc::new(Local),
            Some(("s3a" | "s3", bucket)) => Arc::new(s3::S3::open(bucket, &self.settings, self.patience)?),
            Some(_) => Arc::new(hdfs::Hdfs::open(&self.url, &self.settings, self.patience)?),
        })
    }
}

fn is_secret(setting: &str) -> bool {
    ["secret", "password", "token", "access.key"].iter().any(|word| setting.to_ascii_lowercase().contains(word))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
    pub bytes: u64,
    /// In milliseconds since 1970.
    pub modified: i64,
}

impl Entry {
    pub fn holds_data(&self) -> bool {
        !self.is_folder && !super::is_hidden(self.name.as_ref())
    }
}

/// A file being written. Only `finish` makes it whole and durable.
pub trait Output: Write + Send {
    fn finish(self: Box<Self>) -> Result<()>;
}

pub trait Store: Send + Sync + std::fmt::Debug {
    /// What a folder holds; `None` if there is no such folder.
    fn list(&self, folder: &Path) -> Result<Option<Vec<Entry>>>;

    fn read(&self, file: &Path) -> Result<Box<dyn Read + Send>>;

    /// Like `rename`, it creates the folders that it needs.
    fn create(&self, file: &Path) -> Result<Box<dyn Output>>;

    fn rename(&self, file: &Path, to: &Path) -> Result<()>;

    /// A folder and all in it, if it exists.
    fn delete(&self, folder: &Path) -> Result<()>;

    fn make_folder(&self, folder: &Path) -> Result<()>;

    /// Moves `target` to `old` and `new` to `target`, where that takes a step each. It may be repeated.
    fn swap_folders(&self, _new: &Path, _target: &Path, _old: &Path) -> Result<()> {
        Ok(())
    }

    /// Where our own files for this folder go: beside it, so that no reader of it meets them.
    fn control_folder(&self, target: &Path) -> PathBuf {
        target.parent().unwrap_or(target).join(CONTROL_FOLDER)
    }
}

impl dyn Store + '_ {
    /// In name order. A missing folder is an empty one.
    pub fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        let mut entries = self.list(folder)?.unwrap_or_default();
        entries.sort();
        Ok(entries)
    }

    pub fn read_small(&self, file: &Path) -> Result<String> {
        Ok(std::io::read_to_string(self.read(file)?)?)
    }

    pub fn write_small(&self, file: &Path, content: &[u8]) -> Result<()> {
        let mut output = self.create(file)?;
        output.write_all(content)?;
        output.finish()
    }
}
