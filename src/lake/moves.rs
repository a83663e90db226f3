//! Replacing a folder's files where it cannot be exchanged in one step: on HDFS, on S3, or in a folder of exports.
//!
//! Files are staged, the intent is recorded, and then they are moved. Whoever next holds the lease finishes a
//! recorded intent, and deletes a staging that has none.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::place::Place;
use super::publish::{Publication, Replace};
use super::store::{Entry, Output};
use super::{Snapshot, replaced};
use crate::error::{At, Result};
use crate::os::interrupt::{self, fault_point};
use crate::os::{digest, unique_token};
use crate::state::{Lease, State};

const INTENT: &str = "intent";

#[derive(Serialize, Deserialize)]
struct Intent {
    replace: Replace,
    replaced: Vec<String>,
    /// Where they go.
    shelf: PathBuf,
    /// Whether nothing else is in the folder, so that it can be swapped whole.
    is_whole: bool,
}

pub struct Moves {
    place: Place,
    stage: PathBuf,
    replace: Replace,
    keep: Duration,
    has_intended: bool,
    lease: Lease,
}

fn stages_of(place: &Place) -> PathBuf {
    place
        .store
        .control_folder(&place.path)
        .join(format!("moving-{}", digest([place.name().as_os_str().as_encoded_bytes()])))
}

fn has_intent(place: &Place, stage: &Path) -> Result<bool> {
    Ok(place.store.entries(stage)?.iter().any(|entry| entry.name == INTENT))
}

impl Moves {
    pub fn begin(place: Place, replace: Replace, keep: Duration, state: &State) -> Result<Moves> {
        let lease = Lease::acquire(state, &digest([place.shown()])).at(place.shown())?;
        let stages = stages_of(&place);
        for abandoned in place.store.entries(&stages)?.iter().map(|entry| stages.join(&entry.name)) {
            if has_intent(&place, &abandoned)? {
                finish(&place, &abandoned)?;
            }
            place.store.delete(&abandoned)?;
        }
        fault_point("locked");
        Ok(Moves { stage: stages.join(unique_token()), place, replace, keep, has_intended: false, lease })
    }

    pub fn is_under_way(place: &Place) -> Result<bool> {
        let stages = stages_of(place);
        // A reader may have no right to our folder.
        let entries = place.store.entries(&stages).unwrap_or_default();
        entries.iter().try_fold(false, |found, entry| Ok(found || has_intent(place, &stages.join(&entry.name))?))
    }
}

/// Each step looks at what is left to do, so it may be repeated.
fn finish(Place { store, path: target, .. }: &Place, stage: &Path) -> Result<()> {
    let Intent { replace, replaced, shelf, is_whole } = serde_json::from_str(&store.read_small(&stage.join(INTENT))?)?;
    let (new, old) = (stage.join("new"), replaced::files_on(&shelf));
    if !replaced.is_empty() {
        replaced::label(store.as_ref(), &shelf, &replace)?;
    }
    if is_whole {
        store.swap_folders(&new, target, &old)?;
    }
    let move_some = |from: &Path, to: &Path, is_due: &dyn Fn(&String) -> bool| {
        store.entries(from)?.iter().filter(|entry| is_due(&entry.name)).try_for_each(|Entry { name, .. }| {
            store.rename(&from.join(name), &to.join(name)).inspect(|()| fault_point("moved"))
        })
    };
    move_some(&new, target, &|_| true)?;
    move_some(target, &old, &|name| replaced.contains(name))?;
    // Another program may have added a file just before the folder was swapped.
    move_some(&old, target, &|name| !replaced.contains(name))?;
    store.make_folder(target)
}

impl Publication for Moves {
    fn create_file(&self, name: &str) -> Result<Box<dyn Output>> {
        self.place.store.create(&self.stage.join("new").join(name))
    }

    fn existing(&self) -> Result<Vec<Entry>> {
        self.place.store.entries(&self.place.path)
    }

    fn commit(mut self: Box<Self>) -> Result<String> {
        fault_point("staged");
        let (store, existing) = (self.place.store.clone(), self.existing()?);
        let is_replaced = |entry: &&Entry| entry.holds_data() && self.replace.takes(&entry.name);
        let replaced: Vec<String> = existing.iter().filter(is_replaced).map(|entry| entry.name.clone()).collect();
        let shelf = replaced::new_shelf(&self.place.control_folder(), self.place.name(), self.keep);
        let intent =
            Intent { is_whole: replaced.len() == existing.len(), replace: self.replace.clone(), replaced, shelf };
        store.write_small(&self.stage.join("draft"), &serde_json::to_vec(&intent)?)?;
        self.lease.confirm()?;
        let _commit = interrupt::commit_guard();
        self.has_intended = true;
        store.rename(&self.stage.join("draft"), &self.stage.join(INTENT))?;
        fault_point("intended");
        finish(&self.place, &self.stage)
            .map_err(|error| error.hint("the files are staged, and the next run will finish moving them"))?;
        fault_point("swapped");
        store.delete(&self.stage)?;
        fault_point("cleaned");
        replaced::sweep(store.as_ref(), &self.place.control_folder());
        let files = store.entries(&self.place.path)?.into_iter().filter(Entry::holds_data);
        Ok(Snapshot::version(
            &files.map(|entry| super::DataFile::remote(store.clone(), &self.place.path, &entry)).collect::<Vec<_>>(),
        ))
    }
}

impl Drop for Moves {
    fn drop(&mut self) {
        if !self.has_intended
            && let Err(error) = self.place.store.delete(&self.stage)
        {
            tracing::info!("the next run will have to clean up {}: {error}", self.stage.display());
        }
    }
}
