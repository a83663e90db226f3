//! Table definitions: a JSON file for each table, in a folder for each database.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{CONTROL_FOLDER, Lake};
use crate::error::{At, Error, Result};
use crate::model::{TableDef, TableName};
use crate::os::{files, interrupt, unique_token};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    table: T,
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in files::if_found(fs_err::read_dir(folder))?.into_iter().flatten() {
        let name = entry?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}

impl Lake {
    fn definitions(&self) -> PathBuf {
        self.root.join(CONTROL_FOLDER).join("tables")
    }

    fn definition_file(&self, name: &TableName) -> PathBuf {
        self.definitions().join(&name.database).join(format!("{}.json", name.table))
    }

    /// Changes are brief, so a second one waits instead of failing.
    fn lock_definitions(&self) -> Result<File> {
        let lock = files::open_or_create(&self.definitions().join(".lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    pub fn databases(&self) -> Result<Vec<String>> {
        let mut names = names_in(&self.definitions())?;
        if let Err(place) = names.binary_search(&TableName::DEFAULT_DATABASE.to_owned()) {
            names.insert(place, TableName::DEFAULT_DATABASE.into());
        }
        Ok(names)
    }

    pub fn create_database(&self, name: &str) -> Result<()> {
        files::create_folders(&self.definitions().join(name))
    }

    pub fn table_names(&self) -> Result<Vec<TableName>> {
        let mut tables = Vec::new();
        for database in self.databases()? {
            let files = names_in(&self.definitions().join(&database))?;
            tables.extend(files.iter().filter_map(|file| TableName::new(&database, file.strip_suffix(".json")?).ok()));
        }
        Ok(tables)
    }

    pub fn definition(&self, name: &TableName) -> Result<Option<TableDef>> {
        let path = self.definition_file(name);
        let Some(bytes) = files::if_found(fs_err::read(&path))? else { return Ok(None) };
        let damaged = |error| Error::refused(format!("the table definition is damaged: {error}")).at(path.display());
        let stored: Stored<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
        if stored.format > FORMAT {
            let message =
                format!("{name} is defined in format {}, and this dwtasks knows formats up to {FORMAT}", stored.format);
            return Err(Error::refused(message).hint("upgrade dwtasks on this worker"));
        }
        serde_json::from_value(stored.table).map(Some).map_err(damaged)
    }

    fn store(&self, table: &TableDef) -> Result<()> {
        files::replace(
            &self.definition_file(&table.name),
            &serde_json::to_vec_pretty(&Stored { format: FORMAT, table })?,
        )
    }

    /// Changes nothing if another process has created the table meanwhile.
    pub fn create_table(&self, table: &TableDef) -> Result<()> {
        let _lock = self.lock_definitions()?;
        if self.definition_file(&table.name).exists() {
            return Ok(());
        }
        files::create_folders(&self.table_folder(table))?;
        self.store(table)
    }

    /// Reads, changes and stores a definition with no other change in between. Returns false if there is none.
    pub fn alter_table(&self, name: &TableName, change: impl FnOnce(&mut TableDef)) -> Result<bool> {
        let _lock = self.lock_definitions()?;
        let Some(mut table) = self.definition(name)? else { return Ok(false) };
        change(&mut table);
        self.store(&table).map(|()| true)
    }

    pub fn drop_table(&self, name: &TableName) -> Result<()> {
        let _lock = self.lock_definitions()?;
        let Some(table) = self.definition(name)? else { return Ok(()) };
        let folder = self.table_folder(&table);
        let trash = files::folder_of(&folder).join(format!(".dropped-{}", unique_token()));
        {
            // The files go first: left without their definition, they would turn up in the next table of that name.
            let _commit = interrupt::commit_guard();
            if !table.external {
                files::if_found(fs_err::rename(&folder, &trash))?;
            }
            fs_err::remove_file(self.definition_file(name))?;
        }
        files::if_found(fs_err::remove_dir_all(&trash)).map(drop).at(name)
    }
}
