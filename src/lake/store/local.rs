//! A local or mounted disk.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Entry, Output, Store};
use crate::error::{At, Result};
use crate::lake::CONTROL_FOLDER;
use crate::os::files;

#[derive(Debug)]
pub struct Local;

const WRITE_BACK_BYTES: u64 = 8 << 20;

/// A new file that goes to the disk while it is written, so that little is left to wait for at its end.
struct LocalOutput {
    file: File,
    written: u64,
    written_back: u64,
}

impl Write for LocalOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = self.file.write(bytes)?;
        self.written += taken as u64;
        if self.written - self.written_back >= WRITE_BACK_BYTES {
            // On Linux this starts writing dirty pages, and leaves them cached. It is only advice.
            let _ = rustix::fs::fadvise(&self.file, self.written_back, None, rustix::fs::Advice::DontNeed);
            self.written_back = self.written;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for LocalOutput {
    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.file.sync_data()?)
    }
}

impl Store for Local {
    fn list(&self, folder: &Path) -> Result<Option<Vec<Entry>>> {
        let Some(listing) = files::if_found(fs_err::read_dir(folder))? else { return Ok(None) };
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry?;
            entries.extend(files::if_found(fs_err::metadata(entry.path()))?.map(|found| Entry {
                name: entry.file_name().to_string_lossy().into_owned(),
                is_folder: found.is_dir(),
                bytes: found.len(),
                modified: found.mtime() * 1000 + found.mtime_nsec() / 1_000_000,
            }));
        }
        Ok(Some(entries))
    }

    fn read(&self, file: &Path) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(fs_err::File::open(file)?))
    }

    fn create(&self, file: &Path) -> Result<Box<dyn Output>> {
        files::create_folders(files::folder_of(file))?;
        Ok(Box::new(LocalOutput { file: files::create_new(file).at(file.display())?, written: 0, written_back: 0 }))
    }

    fn rename(&self, file: &Path, to: &Path) -> Result<()> {
        files::create_folders(files::folder_of(to))?;
        fs_err::rename(file, to)?;
        Ok(File::open(files::folder_of(to))?.sync_all()?)
    }

    fn delete(&self, folder: &Path) -> Result<()> {
        files::if_found(fs_err::remove_dir_all(folder))?;
        // Our own folders go too once they are empty, so that a folder of exports holds nothing else.
        let ours = folder.ancestors().skip(1).take_while(|above| above.iter().any(|name| name == CONTROL_FOLDER));
        ours.take(2).for_each(|above| drop(std::fs::remove_dir(above)));
        Ok(())
    }

    fn make_folder(&self, folder: &Path) -> Result<()> {
        files::create_folders(folder)
    }

    /// A folder of exports may be a mount point, or lie in one that we may not write to.
    fn control_folder(&self, target: &Path) -> PathBuf {
        target.join(CONTROL_FOLDER)
    }
}
