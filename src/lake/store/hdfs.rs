//! HDFS, over its own protocol. Settings come from HADOOP_CONF_DIR, and a job's `hadoopConfig` overrides them.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::sync::{Client, ClientBuilder, FileReader, FileWriter};
use hdfs_native::{HdfsError, WriteOptions};

use super::{Entry, Output, Store};
use crate::error::{At, Error, Result};
use crate::os::watchdog::Watch;

pub const PRINCIPAL: &str = "dwtasks.kerberos.principal";
pub const KEYTAB: &str = "dwtasks.kerberos.keytab";
/// Each read is a request to a data node.
const READ_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Hdfs {
    client: Client,
    patience: Patience,
}

/// The client waits for a name node without end.
#[derive(Clone, Copy, Debug)]
struct Patience(Duration);

impl Patience {
    fn call<T>(self, call: impl FnOnce() -> hdfs_native::Result<T>) -> Result<T> {
        let _watch = Watch::new(self.0, crate::connect::stalled(self.0).at("HDFS"));
        call().map_err(translate)
    }
}

fn translate(error: HdfsError) -> Error {
    let is_passing = |class: &str| {
        ["Standby", "Retriable", "SafeMode", "Quota", "java.io.IOException"].iter().any(|word| class.contains(word))
    };
    match &error {
        HdfsError::RPCError(class, said) | HdfsError::FatalRPCError(class, said) => {
            let message = format!("HDFS: {}", said.lines().next().unwrap_or(class));
            if is_passing(class) { Error::unavailable(message) } else { Error::refused(message) }
        }
        HdfsError::IOError(cause) => Error::unavailable(format!("no connection to HDFS: {cause}")),
        HdfsError::DataTransferError(_)
        | HdfsError::OperationFailed(_)
        | HdfsError::BlocksNotFound(_)
        | HdfsError::ChecksumError => Error::unavailable(format!("HDFS: {error:?}")),
        HdfsError::InvalidArgument(cause) => {
            Error::invalid(format!("HDFS: {cause}")).hint("check defaultFS, hadoopConfig and HADOOP_CONF_DIR")
        }
        HdfsError::PermissionDenied(said) => {
            Error::refused(format!("HDFS: {}", said.lines().next().unwrap_or_default()))
                .hint("HADOOP_USER_NAME sets the user")
        }
        other => Error::refused(format!("HDFS: {other:?}")),
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn if_found<T>(outcome: hdfs_native::Result<T>) -> hdfs_native::Result<Option<T>> {
    if matches!(outcome, Err(HdfsError::FileNotFound(_))) { Ok(None) } else { outcome.map(Some) }
}

impl Hdfs {
    pub fn open(url: &str, settings: &BTreeMap<String, String>, patience: Duration) -> Result<Self> {
        let (mut builder, patience) = (ClientBuilder::new().with_config(settings), Patience(patience));
        if let (Some(principal), Some(keytab)) = (settings.get(PRINCIPAL), settings.get(KEYTAB)) {
            builder = builder.with_kerberos_principal(principal).with_kerberos_keytab(keytab);
        }
        let builder = if url.ends_with("://") { builder } else { builder.with_url(url) };
        Ok(Hdfs { client: patience.call(|| builder.build())?, patience })
    }

    fn status(&self, path: &Path) -> Result<Option<hdfs_native::client::FileStatus>> {
        self.patience.call(|| if_found(self.client.get_file_info(&text(path))))
    }
}

impl Store for Hdfs {
    fn list(&self, folder: &Path) -> Result<Option<Vec<Entry>>> {
        let entry = |status: hdfs_native::client::FileStatus| Entry {
            name: status.path.rsplit('/').next().unwrap_or_default().to_owned(),
            is_folder: status.isdir,
            bytes: status.length as u64,
            modified: status.modification_time as i64,
        };
        let listing = self.patience.call(|| if_found(self.client.list_status(&text(folder), false)))?;
        Ok(listing.map(|listing| listing.into_iter().map(entry).collect()))
    }

    fn read(&self, file: &Path) -> Result<Box<dyn Read + Send>> {
        let reader = self.patience.call(|| self.client.read(&text(file))).at(file.display())?;
        Ok(Box::new(io::BufReader::with_capacity(
            READ_BYTES.min(reader.file_length().max(1)),
            Reading(reader, self.patience),
        )))
    }

    fn create(&self, file: &Path) -> Result<Box<dyn Output>> {
        Ok(Box::new(Writing(
            self.patience.call(|| self.client.create(&text(file), WriteOptions::default()))?,
            self.patience,
        )))
    }

    fn rename(&self, file: &Path, to: &Path) -> Result<()> {
        self.make_folder(to.parent().unwrap_or(to))?;
        self.patience.call(|| self.client.rename(&text(file), &text(to), false))
    }

    fn delete(&self, folder: &Path) -> Result<()> {
        self.patience.call(|| if_found(self.client.delete(&text(folder), true))).map(drop)
    }

    fn make_folder(&self, folder: &Path) -> Result<()> {
        self.patience.call(|| self.client.mkdirs(&text(folder), 0o777, true))
    }

    fn swap_folders(&self, new: &Path, target: &Path, old: &Path) -> Result<()> {
        let Some(staged) = self.status(new)? else { return Ok(()) };
        if let Some(existing) = self.status(target)? {
            // Only its owner could give the new folder all that the old one has.
            let has_acl = self
                .patience
                .call(|| self.client.get_acl_status(&text(target)))
                .is_ok_and(|acl| !acl.entries.is_empty());
            if has_acl
                || (&existing.owner, &existing.group) != (&staged.owner, &staged.group)
                || self.status(old)?.is_some()
            {
                return Ok(());
            }
            self.patience.call(|| self.client.set_permission(&text(new), existing.permission.into()))?;
            self.rename(target, old)?;
            crate::os::interrupt::fault_point("moved");
        }
        self.rename(new, target)
    }
}

struct Reading(FileReader, Patience);

impl Read for Reading {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.call(|| self.0.read_into(buffer)).map_err(io::Error::other)
    }
}

struct Writing(FileWriter, Patience);

impl Write for Writing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.call(|| self.0.write_bytes(Bytes::copy_from_slice(bytes))).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for Writing {
    fn finish(mut self: Box<Self>) -> Result<()> {
        self.1.call(|| self.0.close())
    }
}
