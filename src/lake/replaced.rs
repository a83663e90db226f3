//! Replaced files, kept hidden for a time so that `dwtasks restore` can bring them back.
//!
//! Each replacement has a shelf, `.dwtasks/replaced/WHEN-UNTIL-FOLDER`, which holds `files` and `scope`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::place::Place;
use super::publish::Replace;
use super::store::Store;
use crate::error::{Error, Result};
use crate::os::digest;
use crate::state::State;

const SHELVES: &str = "replaced";
const SCOPE: &str = "scope";

fn mark_of(folder_name: &Path) -> String {
    digest([folder_name.as_os_str().as_encoded_bytes()])
}

pub(super) fn new_shelf(control: &Path, folder_name: &Path, keep: Duration) -> PathBuf {
    let now = Timestamp::now().as_millisecond();
    control.join(SHELVES).join(format!("{now}-{}-{}", now + keep.as_millis() as i64, mark_of(folder_name)))
}

pub(super) fn files_on(shelf: &Path) -> PathBuf {
    shelf.join("files")
}

/// Records which files were replaced, since the shelf may hold the folder's other files too.
pub(super) fn label(store: &dyn Store, shelf: &Path, replace: &Replace) -> Result<()> {
    if store.entries(shelf)?.iter().any(|entry| entry.name == SCOPE) {
        return Ok(());
    }
    let draft = shelf.join(crate::os::unique_token());
    store.write_small(&draft, &serde_json::to_vec(replace)?)?;
    store.rename(&draft, &shelf.join(SCOPE))
}

/// When a shelf was filled, and until when it is kept.
fn times_of(shelf_name: &str) -> Option<(Timestamp, Timestamp)> {
    let mut times = shelf_name.split('-').map(|digits| Timestamp::from_millisecond(digits.parse().ok()?).ok());
    times.next()?.zip(times.next()?)
}

/// Deletes the shelves whose time is up, of this folder and its neighbours, since a partition may never be written again.
pub(super) fn sweep(store: &dyn Store, control: &Path) {
    let shelves = control.join(SHELVES);
    let swept = store.entries(&shelves).and_then(|entries| {
        let mut expired =
            entries.iter().filter(|entry| times_of(&entry.name).is_some_and(|(_, until)| until <= Timestamp::now()));
        expired.try_for_each(|entry| store.delete(&shelves.join(&entry.name)))
    });
    if let Err(error) = swept {
        tracing::info!("replaced files are kept a little longer: {error}");
    }
}

pub struct Replaced {
    pub at: Timestamp,
    pub until: Timestamp,
    pub files: Vec<super::DataFile>,
    place: Place,
    scope: Replace,
}

impl Place {
    /// What this folder has had replaced, the latest first.
    pub fn replaced(&self) -> Result<Vec<Replaced>> {
        let (mut found, mut places) = (Vec::new(), vec![self.clone(), self.clone().file_by_file()]);
        places.dedup_by_key(|place| place.control_folder());
        for place in places {
            let shelves = place.control_folder().join(SHELVES);
            for entry in
                self.store.entries(&shelves)?.iter().filter(|entry| entry.name.ends_with(&mark_of(self.name())))
            {
                let shelf = shelves.join(&entry.name);
                let is_whole =
                    self.store.entries(&shelf)?.iter().filter(|entry| [SCOPE, "files"].contains(&&*entry.name)).count()
                        == 2;
                if let Some((at, until)) = times_of(&entry.name).filter(|_| is_whole) {
                    let scope: Replace =
                        serde_json::from_str(&self.store.read_small(&shelf.join(SCOPE))?).map_err(Error::refused)?;
                    let files = self.at(files_on(&shelf)).files(&|name| scope.takes(name))?;
                    found.push(Replaced { at, until, files, place: place.clone(), scope });
                }
            }
        }
        found.sort_by_key(|replaced| std::cmp::Reverse(replaced.at));
        Ok(found)
    }
}

impl Replaced {
    /// Publishes the files again, in place of those that replaced them, which are kept in their turn.
    pub fn restore(&self, keep: Duration, state: &State) -> Result<String> {
        let publication = self.place.publish(self.scope.clone(), keep, state)?;
        for file in &self.files {
            // A name is never used twice. Its start tells whose file it is, and its end how it is compressed.
            let name = file.name().to_string_lossy();
            let (start, end) = name.split_at(name.rfind('.').unwrap_or(name.len()));
            let start = start.split_once("_restored").map_or(start, |(start, _)| start);
            let mut output = publication.create_file(&format!("{start}_restored{}{end}", crate::os::unique_token()))?;
            std::io::copy(&mut file.read()?, &mut output)?;
            output.finish()?;
        }
        publication.commit()
    }
}
