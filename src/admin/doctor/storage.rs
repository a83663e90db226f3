//! Whether the folders that will be written can be, and have room.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use rustix::fs::Access;

use super::Findings;
use crate::datax::{Job, Reader, Writer};
use crate::error::{Error, Result};
use crate::project::{Address, Project};

const LEAST_FREE_BYTES: u64 = 64 << 20;
const AMPLE_FREE_BYTES: u64 = 1 << 30;
const AMPLE_FREE_SHARE: u64 = 20;

pub fn check(project: &Project, jobs: &[Job], findings: &mut Findings) {
    let lakes = project
        .connections
        .values()
        .filter_map(|found| if let Address::Lake(root) = &found.address { Some(root) } else { None });
    let mut local: Vec<&PathBuf> = lakes.chain([&project.work_folder]).collect();
    let mut systems = BTreeSet::new();
    for job in jobs {
        let read =
            if let Reader::Files(reader) = &job.reader { Some((&reader.system, &reader.paths[0])) } else { None };
        let written =
            if let Writer::Files(writer) = &job.writer { Some((&writer.system, &writer.folder)) } else { None };
        local.extend(written.filter(|(system, _)| system.is_local()).map(|(_, folder)| folder));
        for (system, path) in read.into_iter().chain(written).filter(|(system, _)| !system.is_local()) {
            let name = system.shown("".as_ref());
            if systems.insert(name.clone()) {
                findings.check(name, system.open().and_then(|store| store.entries(path)).map(|_| String::new()));
            }
        }
    }
    // What is still missing will be made in the nearest folder that exists.
    let existing: BTreeSet<&Path> =
        local.iter().filter_map(|folder| folder.ancestors().find(|folder| folder.exists())).collect();
    let mut disks = BTreeSet::new();
    for folder in existing {
        let subject = format!("folder {}", folder.display());
        if let Err(errno) = rustix::fs::access(folder, Access::WRITE_OK | Access::EXEC_OK) {
            findings.check(
                subject,
                Err(Error::refused(format!("it cannot be written: {errno}")).hint("check its owner, group and mode")),
            );
        } else if disks.insert(folder.metadata().map(|found| found.dev()).ok()) {
            match room(folder) {
                Ok((note, false)) => {
                    findings.doubt(subject, Error::unavailable(format!("only {note}")).hint(MAKE_ROOM))
                }
                outcome => findings.check(subject, outcome.map(|(note, _)| note)),
            }
        }
    }
}

const MAKE_ROOM: &str = "free some space; `ingest: { keep_replaced }` sets how long replaced files stay";

/// With whether it is ample.
fn room(folder: &Path) -> Result<(String, bool)> {
    let disk = rustix::fs::statvfs(folder)?;
    let free = disk.f_bavail * disk.f_frsize;
    let note = format!("{} free", HumanBytes(free));
    if free < LEAST_FREE_BYTES || disk.f_files > 0 && disk.f_favail == 0 {
        return Err(
            Error::unavailable(format!("the disk is full: {note}, and {} inodes", disk.f_favail)).hint(MAKE_ROOM)
        );
    }
    Ok((note, free >= AMPLE_FREE_BYTES && disk.f_bavail * AMPLE_FREE_SHARE >= disk.f_blocks))
}
