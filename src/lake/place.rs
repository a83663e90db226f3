//! A folder on any file system: finding its files, and replacing them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::moves::Moves;
use super::publish::{Exchange, Publication, Replace};
use super::store::{FileSystem, Store};
use super::{CONTROL_FOLDER, DataFile, Snapshot, is_hidden};
use crate::error::{Error, Result};
use crate::os::files;
use crate::state::State;

/// Publishing takes a few renames or copies.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Place {
    pub(super) store: Arc<dyn Store>,
    pub(super) path: PathBuf,
    system: FileSystem,
    /// Whether it is replaced by exchanging it for another, as a local partition is, or file by file.
    exchanges: bool,
}

impl Place {
    pub fn open(system: &FileSystem, path: &Path) -> Result<Place> {
        Ok(Place { store: system.open()?, path: path.to_owned(), system: system.clone(), exchanges: system.is_local() })
    }

    /// For a folder that holds other things too, or cannot be exchanged.
    pub fn file_by_file(self) -> Place {
        Place { exchanges: false, ..self }
    }

    pub fn at(&self, path: PathBuf) -> Place {
        Place { path, ..self.clone() }
    }

    pub fn shown(&self) -> String {
        self.system.shown(&self.path)
    }

    pub(super) fn name(&self) -> &Path {
        Path::new(self.path.file_name().unwrap_or("root".as_ref()))
    }

    pub(super) fn control_folder(&self) -> PathBuf {
        if self.exchanges {
            files::folder_of(&self.path).join(CONTROL_FOLDER)
        } else {
            self.store.control_folder(&self.path)
        }
    }

    /// Takes the folder's lock. Replaced files are kept for `keep`.
    pub fn publish(&self, replace: Replace, keep: Duration, state: &State) -> Result<Box<dyn Publication>> {
        Ok(match self.exchanges {
            true => Box::new(Exchange::begin(&self.path, replace, keep)?),
            false => Box::new(Moves::begin(self.clone(), replace, keep, state)?),
        })
    }

    /// The data files that the path stands for, in which `*` and `?` may occur. `None` if nothing is there.
    pub fn find(&self) -> Result<Option<Vec<DataFile>>> {
        let mut found = None::<Vec<DataFile>>;
        let name = wildcard(&self.name().to_string_lossy())?;
        let is_plain = !self.path.to_string_lossy().contains(['*', '?']);
        for folder in self.matching_folders(self.path.parent().unwrap_or(&self.path))? {
            // Listing the parent of every partition would be slow, and may not be allowed.
            let plain = self.at(if self.path.parent().is_some() { folder.join(self.name()) } else { folder.clone() });
            if is_plain && self.system.is_local() == plain.path.is_dir() {
                let files = plain.files(&|_| true)?;
                if self.system.is_local() || !files.is_empty() && plain.is_folder(&files) {
                    return Ok(Some(files));
                }
            }
            let is_match = |found: &str| name.matches(found) && (is_plain || !is_hidden(found.as_ref()));
            if self.store.entries(&folder)?.iter().any(|entry| is_match(&entry.name)) {
                found.get_or_insert_default().extend(self.at(folder).files(&is_match)?);
            }
        }
        Ok(found)
    }

    /// HDFS lists a file as if it were a folder that holds itself.
    fn is_folder(&self, files: &[DataFile]) -> bool {
        files.len() > 1 || files[0].name() != self.name()
    }

    fn matching_folders(&self, pattern: &Path) -> Result<Vec<PathBuf>> {
        let mut folders = vec![PathBuf::new()];
        for part in pattern {
            let text = part.to_string_lossy();
            let (name, mut deeper) = (text.contains(['*', '?']).then(|| wildcard(&text)).transpose()?, Vec::new());
            for folder in folders {
                let Some(name) = &name else {
                    deeper.push(folder.join(part));
                    continue;
                };
                let inner = self
                    .store
                    .entries(&folder)?
                    .into_iter()
                    .filter(|entry| entry.is_folder && !is_hidden(entry.name.as_ref()));
                deeper.extend(inner.filter(|entry| name.matches(&entry.name)).map(|entry| folder.join(entry.name)));
            }
            folders = deeper;
        }
        Ok(folders)
    }

    /// One whole version of the files and subfolders whose name is wanted.
    pub(super) fn files(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<DataFile>> {
        let started = Instant::now();
        let listed = |place: &Place| match self.system.is_local() {
            true => Ok(Snapshot::matching(&place.path, &|name| wanted(&name.to_string_lossy()))?.files),
            false => place.remote_files(wanted),
        };
        loop {
            // Names are never reused, so two equal listings with no swap under way between them are one version.
            let (first, is_changing) = (listed(self)?, Moves::is_under_way(self)?);
            if !is_changing && Snapshot::version(&first) == Snapshot::version(&listed(self)?) {
                return Ok(first);
            } else if started.elapsed() > LONGEST_WAIT {
                return Err(Error::unavailable(format!("{} is being replaced", self.shown()))
                    .hint("if the job that writes it was killed, run that again"));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    fn remote_files(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<DataFile>> {
        let mut files = Vec::new();
        for entry in self
            .store
            .entries(&self.path)?
            .into_iter()
            .filter(|entry| !is_hidden(entry.name.as_ref()) && wanted(&entry.name))
        {
            if entry.is_folder {
                files.extend(self.at(self.path.join(&entry.name)).files(&|_| true)?);
            } else if entry.bytes > 0 {
                files.push(DataFile::remote(self.store.clone(), &self.path, &entry));
            }
        }
        Ok(files)
    }
}

/// Only `*` and `?` are special in DataX's paths.
fn wildcard(name: &str) -> Result<glob::Pattern> {
    glob::Pattern::new(&name.replace('[', "[[]").replace("**", "*"))
        .map_err(|error| Error::invalid(format!("`{name}`: {error}")))
}
