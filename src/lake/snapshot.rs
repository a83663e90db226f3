//! One whole version of a folder's files.
//!
//! A snapshot holds the folder open under a shared lock, and opens files through that handle. Publishing swaps
//! the folder for another, and deletes the old one only once nobody holds it, so a reader neither waits nor
//! meets a mixture.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};

use super::is_hidden;
use super::store::{Entry, Store};
use crate::error::{At, Result};
use crate::os::{digest, files};

#[derive(Clone, Debug)]
pub struct DataFile {
    /// Where it was when listed; for messages.
    pub path: PathBuf,
    pub bytes: u64,
    modified: (i64, i64),
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Origin {
    /// Its folder, held open.
    Local(Arc<File>),
    Remote(Arc<dyn Store>),
    Copy(Arc<File>),
}

impl DataFile {
    pub fn name(&self) -> &std::ffi::OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub(super) fn remote(store: Arc<dyn Store>, folder: &Path, entry: &Entry) -> Self {
        DataFile {
            path: folder.join(&entry.name),
            bytes: entry.bytes,
            modified: (entry.modified, 0),
            origin: Origin::Remote(store),
        }
    }

    pub fn is_local(&self) -> bool {
        !matches!(self.origin, Origin::Remote(_))
    }

    pub fn read(&self) -> Result<Box<dyn std::io::Read + Send>> {
        match &self.origin {
            Origin::Remote(store) => store.read(&self.path),
            _ => Ok(Box::new(self.open()?)),
        }
    }

    /// The file on this disk. Columnar files are read in many small pieces, so a remote one is fetched whole.
    pub fn fetched(&self) -> Result<DataFile> {
        if self.is_local() {
            return Ok(self.clone());
        }
        let mut copy = tempfile::tempfile()?;
        std::io::copy(&mut self.read()?, &mut copy)?;
        // Without a name it cannot outlive us, and it can still be opened afresh through its descriptor.
        Ok(DataFile { origin: Origin::Copy(Arc::new(copy)), ..self.clone() })
    }

    pub fn open(&self) -> Result<File> {
        match &self.origin {
            Origin::Local(folder) => {
                rustix::fs::openat(&**folder, self.name(), OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())
                    .map(File::from)
                    .at(self.path.display())
            }
            Origin::Copy(copy) => Ok(File::open(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(copy)))?),
            Origin::Remote(_) => self.fetched()?.open(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The files with data in them, in name order, those in subfolders included.
    pub files: Vec<DataFile>,
}

impl Snapshot {
    /// A missing folder is an empty one.
    pub fn of(folder: &Path) -> Result<Snapshot> {
        Self::matching(folder, &|_| true)
    }

    /// The files and subfolders of `folder` whose name is wanted.
    pub fn matching(folder: &Path, wanted: &dyn Fn(&std::ffi::OsStr) -> bool) -> Result<Snapshot> {
        loop {
            let Some(handle) = files::if_found(File::open(folder)).at(folder.display())? else {
                return Ok(Snapshot::default());
            };
            handle.lock_shared().at(folder.display())?;
            let pinned = handle.metadata()?.ino();
            let listed = Self::list(folder, Arc::new(handle), wanted);
            // The listing went by path, so it counts only if the path still leads to the folder that we hold.
            if files::if_found(fs_err::metadata(folder))?.is_some_and(|now| now.ino() == pinned) {
                return listed;
            }
        }
    }

    fn list(path: &Path, folder: Arc<File>, wanted: &dyn Fn(&std::ffi::OsStr) -> bool) -> Result<Snapshot> {
        let mut files = Vec::new();
        for entry in fs_err::read_dir(path)? {
            let entry = entry?;
            if is_hidden(&entry.file_name()) || !wanted(&entry.file_name()) {
                continue;
            }
            let (path, found) = (entry.path(), fs_err::metadata(entry.path())?);
            if found.is_dir() {
                files.extend(Self::of(&path)?.files);
            } else if found.len() > 0 {
                files.push(DataFile {
                    path,
                    bytes: found.len(),
                    modified: (found.mtime(), found.mtime_nsec()),
                    origin: Origin::Local(folder.clone()),
                });
            }
        }
        files.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(Snapshot { files })
    }

    /// File names are never reused, so the swap that publishes them also records the new version.
    /// Sizes and times make it change with outside writers too.
    pub fn version<'a>(files: impl IntoIterator<Item = &'a DataFile>) -> String {
        digest(files.into_iter().map(|file| format!("{}/{}/{:?}", file.name().display(), file.bytes, file.modified)))
    }
}
