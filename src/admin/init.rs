//! `dwtasks init`: the shop project, from the very files at the root of the repository.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::error::{Error, Result};
use crate::os::files;
use crate::project::FILE_NAME;

static FOLDERS: [(&str, Dir); 5] = [
    ("dags", include_dir!("$CARGO_MANIFEST_DIR/dags")),
    ("datax-jobs", include_dir!("$CARGO_MANIFEST_DIR/datax-jobs")),
    ("ds-workflows", include_dir!("$CARGO_MANIFEST_DIR/ds-workflows")),
    ("layer-sql", include_dir!("$CARGO_MANIFEST_DIR/layer-sql")),
    ("quality-rules", include_dir!("$CARGO_MANIFEST_DIR/quality-rules")),
];

fn files_below(folder: &'static Dir) -> Vec<&'static include_dir::File<'static>> {
    let deeper = folder.dirs().filter(|folder| !folder.path().ends_with("__pycache__")).flat_map(files_below);
    folder.files().chain(deeper).collect()
}

/// Writes nothing if a file of another content is in the way. Returns how many files the project has.
pub fn write_project(folder: &Path) -> Result<usize> {
    let mut contents: Vec<(PathBuf, &[u8])> = vec![(folder.join(FILE_NAME), include_bytes!("../../dwtasks.yaml"))];
    for (name, embedded) in &FOLDERS {
        contents.extend(
            files_below(embedded).into_iter().map(|file| (folder.join(name).join(file.path()), file.contents())),
        );
    }
    for (path, content) in &contents {
        if files::if_found(fs_err::read(path))?.is_some_and(|existing| existing != *content) {
            return Err(Error::invalid(format!("{} exists already", path.display()))
                .hint("name an empty folder: dwtasks init DIR"));
        }
    }
    for (path, content) in &contents {
        files::replace(path, content)?;
        if content.starts_with(b"#!") {
            let mode = fs_err::metadata(path)?.permissions().mode();
            // Whoever may read a script may run it.
            fs_err::set_permissions(path, PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))?;
        }
    }
    Ok(contents.len())
}
