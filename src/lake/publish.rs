//! Replacing a folder's files in one step: lock, stage, record the intent, swap, clean up.
//!
//! The swap exchanges the staging folder with the target, so a kill at any moment leaves the old or the new
//! version whole, also for readers that know nothing of dwtasks. Whoever next holds the lock cleans up.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::store::{Entry, Local, Output, Store};
use super::{CONTROL_FOLDER, Snapshot, is_hidden, replaced};
use crate::error::{At, Error, Result};
use crate::os::interrupt::{self, OnStop, fault_point};
use crate::os::{files, unique_token};

/// Which of the files already there give way to the new ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Replace {
    Everything,
    /// Those whose name starts with this.
    Prefixed(String),
}

impl Replace {
    pub fn takes(&self, name: &str) -> bool {
        match self {
            Replace::Everything => true,
            Replace::Prefixed(prefix) => name.starts_with(prefix),
        }
    }
}

/// New files for a folder, staged under its lock. Dropping it before `commit` undoes them.
pub trait Publication: Sync {
    fn create_file(&self, name: &str) -> Result<Box<dyn Output>>;

    /// What the folder holds now.
    fn existing(&self) -> Result<Vec<Entry>>;

    /// Returns the new version.
    fn commit(self: Box<Self>) -> Result<String>;
}

/// What recovery needs to know about a staging folder that may have been swapped.
#[derive(Serialize, Deserialize)]
struct Intent {
    /// If the staging path leads elsewhere, the swap happened, and it now holds the old version.
    staged_inode: u64,
    /// What the target held. Anything else in the old version was put there meanwhile, by another program.
    dealt_with: Vec<String>,
    /// Where the old version is kept, and which of its files were replaced.
    shelf: Option<(PathBuf, Replace)>,
}

pub struct Exchange {
    target: PathBuf,
    control: PathBuf,
    stage: PathBuf,
    replace: Replace,
    keep: Duration,
    _on_stop: OnStop,
    _lock: File,
}

impl Exchange {
    pub fn begin(target: &Path, replace: Replace, keep: Duration) -> Result<Exchange> {
        let target = files::if_found(fs_err::canonicalize(target))?.unwrap_or_else(|| target.to_owned());
        let name =
            target.file_name().ok_or_else(|| Error::invalid(format!("{} cannot be a target", target.display())))?;
        let control = files::folder_of(&target).join(CONTROL_FOLDER).join("publish").join(name);
        let lock = files::open_or_create(&control.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::unavailable(format!("another run is writing to {}", target.display()))
                .hint("try again when that run has ended"),
            TryLockError::Error(error) => Error::from(error).at(control.display()),
        })?;
        clean_up(&control, &target)?;
        let stage = control.join(unique_token());
        files::create_folders(&stage)?;
        let on_stop = {
            let (control, target) = (control.clone(), target.clone());
            interrupt::on_stop(move || drop(clean_up(&control, &target)))
        };
        let publication = Exchange { target, control, stage, replace, keep, _on_stop: on_stop, _lock: lock };
        if let Some(existing) = files::if_found(fs_err::metadata(&publication.target))? {
            files::inherit(&File::open(&publication.stage)?, &existing, 0o2777)?;
        }
        publication.kept_files()?;
        fault_point("locked");
        Ok(publication)
    }

    fn entries(&self) -> Result<Vec<fs_err::DirEntry>> {
        Ok(files::if_found(fs_err::read_dir(&self.target))?.into_iter().flatten().collect::<Result<_, _>>()?)
    }

    /// The files that stay: a DataX job replaces only its own.
    fn kept_files(&self) -> Result<Vec<OsString>> {
        let Replace::Prefixed(prefix) = &self.replace else { return Ok(Vec::new()) };
        let mut kept = Vec::new();
        for entry in self.entries()? {
            let name = entry.file_name();
            match entry.file_type()?.is_dir() {
                true if is_hidden(&name) => {}
                true => {
                    let message = format!("{} holds the folder `{}`", self.target.display(), name.display());
                    return Err(Error::invalid(message).hint("write into a folder of files, such as one partition"));
                }
                false if name.as_encoded_bytes().starts_with(prefix.as_bytes()) => {}
                false => kept.push(name),
            }
        }
        Ok(kept)
    }

    fn publish(&self) -> Result<String> {
        fault_point("staged");
        let _commit = interrupt::commit_guard();
        let kept = self.kept_files()?;
        for name in &kept {
            let (from, to) = (self.target.join(name), self.stage.join(name));
            // Linux refuses to link another user's file that we may only read.
            fs_err::hard_link(&from, &to).or_else(|_| fs_err::copy(&from, &to).map(drop))?;
        }
        let stage = File::open(&self.stage)?;
        stage.sync_all()?;
        let mut names: Vec<String> =
            self.entries()?.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.retain(|name| self.replace.takes(name));
        let shelves = files::folder_of(&self.target).join(CONTROL_FOLDER);
        let is_worth_keeping = !self.keep.is_zero() && names.iter().any(|name| !is_hidden(name.as_ref()));
        let shelf = replaced::new_shelf(&shelves, Path::new(self.target.file_name().unwrap_or_default()), self.keep);
        let intent = Intent {
            staged_inode: stage.metadata()?.ino(),
            dealt_with: names.into_iter().chain(kept.iter().map(|name| name.to_string_lossy().into_owned())).collect(),
            shelf: is_worth_keeping.then(|| (shelf, self.replace.clone())),
        };
        files::replace(&intent_file(&self.stage), &serde_json::to_vec(&intent)?)?;
        fault_point("intended");
        self.swap()?;
        fault_point("swapped");
        File::open(files::folder_of(&self.target))?.sync_all()?;
        replaced::sweep(&Local, &shelves);
        Ok(Snapshot::version(&Snapshot::of(&self.target)?.files))
    }

    fn swap(&self) -> Result<()> {
        match rustix::fs::renameat_with(CWD, &self.stage, CWD, &self.target, RenameFlags::EXCHANGE) {
            Err(_) if !self.target.exists() => Ok(fs_err::rename(&self.stage, &self.target)?),
            Err(errno @ (Errno::INVAL | Errno::NOSYS | Errno::NOTSUP | Errno::XDEV | Errno::BUSY)) => {
                Err(Error::refused(format!("{} cannot be swapped in one step: {errno}", self.target.display()))
                    .hint("keep it on a local file system such as ext4 or XFS, below the mount point"))
            }
            swapped => swapped.at(self.target.display()),
        }
    }
}

impl Publication for Exchange {
    fn create_file(&self, name: &str) -> Result<Box<dyn Output>> {
        Local.create(&self.stage.join(name))
    }

    fn existing(&self) -> Result<Vec<Entry>> {
        (&Local as &dyn Store).entries(&self.target)
    }

    fn commit(self: Box<Self>) -> Result<String> {
        self.publish()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Err(error) = clean_up(&self.control, &self.target) {
            tracing::warn!("the next run will have to clean up {}: {error}", self.control.display());
        }
    }
}

fn intent_file(stage: &Path) -> PathBuf {
    stage.with_extension("intent")
}

/// Undoes stagings that were never swapped, and finishes those that were. Only the lock's holder may call it.
fn clean_up(control: &Path, target: &Path) -> Result<()> {
    let entries = || fs_err::read_dir(control)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    for stage in entries()?.into_iter().filter(|path| path.is_dir()) {
        let handle = File::open(&stage).at(stage.display())?;
        let intent =
            files::if_found(fs_err::read(intent_file(&stage)))?.map(|bytes| serde_json::from_slice::<Intent>(&bytes));
        if let Some(intent) = intent.transpose()?
            && intent.staged_inode != handle.metadata()?.ino()
        {
            return_strays(&stage, target, &intent)?;
            if let Some((shelf, replace)) = &intent.shelf {
                replaced::label(&Local, shelf, replace)?;
                fs_err::rename(&stage, replaced::files_on(shelf))?;
                fault_point("cleaned");
                continue;
            }
        }
        // An old version that someone is still reading stays for a later run to delete.
        if handle.try_lock().is_ok() {
            fs_err::remove_dir_all(&stage)?;
            fault_point("cleaned");
        }
    }
    let is_leftover = |path: &PathBuf| path.is_file() && !path.ends_with("lock") && !path.with_extension("").is_dir();
    Ok(entries()?.into_iter().filter(is_leftover).try_for_each(fs_err::remove_file)?)
}

fn return_strays(old_version: &Path, target: &Path, intent: &Intent) -> Result<()> {
    let dealt_with: std::collections::HashSet<&str> = intent.dealt_with.iter().map(String::as_str).collect();
    for entry in fs_err::read_dir(old_version)? {
        let name = entry?.file_name();
        if !dealt_with.contains(&*name.to_string_lossy()) {
            files::create_folders(target)?;
            fs_err::rename(old_version.join(&name), target.join(&name))?;
        }
    }
    Ok(())
}
