//! From the paths on the command line to the tables to judge, each with its named rules.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::rules::{self, Entry};
use super::site::{Access, Sites};
use crate::error::{At, Error, Result};
use crate::os::files;
use crate::project::Project;

pub struct Selected {
    pub entry: Entry,
    pub table: String,
    /// Its file, and its number where that has several entries on the table.
    pub key: String,
    /// Of its rules. No two of a table's in one file are the same.
    pub names: Vec<String>,
}

pub fn rule_paths(given: &[PathBuf], project: &Project) -> Result<IndexSet<PathBuf>> {
    let mut paths = IndexSet::new();
    for given in given {
        let found = files::expand(&project.locate(given), &["yaml", "yml"])?;
        if found.is_empty() {
            return Err(Error::invalid(format!(
                "{} holds no .yaml file, so nothing would be checked",
                given.display()
            )));
        }
        paths.extend(found);
    }
    Ok(paths)
}

pub fn read(path: &Path, project: &Project, sites: &Sites) -> Result<Vec<Selected>> {
    parse(&files::read_text(path)?, &project.shown(path).to_string(), project, sites)
}

/// An entry for each table that its pattern matches.
fn expanded(entry: Entry, sites: &Sites) -> Result<Vec<Entry>> {
    let Some(written) = entry.source.table.as_deref().filter(|table| table.contains('*')) else {
        return Ok(vec![entry]);
    };
    let pattern =
        glob::Pattern::new(&written.to_lowercase()).map_err(|error| Error::invalid(format!("`{written}`: {error}")))?;
    let site = sites.of(entry.source.connection.as_deref())?;
    let known = if matches!(site.access, Access::Unopened) { Vec::new() } else { site.table_names()? };
    let mut names: Vec<String> = known.iter().map(ToString::to_string).collect();
    names.retain(|name| {
        pattern.matches(name) || name.strip_prefix("default.").is_some_and(|name| pattern.matches(name))
    });
    if sites.is_offline && known.is_empty() {
        names.push(written.replace('*', "any"));
    } else if names.is_empty() {
        return Err(Error::invalid(format!("`{written}` matches no table, so nothing would be checked")));
    }
    Ok(names
        .into_iter()
        .map(|name| Entry { source: rules::Source { table: Some(name), ..entry.source.clone() }, ..entry.clone() })
        .collect())
}

pub fn parse(text: &str, file: &str, project: &Project, sites: &Sites) -> Result<Vec<Selected>> {
    let (mut selected, mut taken) = (Vec::new(), HashMap::new());
    let mut numbered = |table: &str, name: String| {
        let times: &mut usize = taken.entry((table.to_owned(), name.clone())).or_default();
        *times += 1;
        if *times == 1 { name } else { format!("{name} #{times}") }
    };
    for written in rules::parse(text, file)? {
        let place = written.place.clone();
        for entry in expanded(written, sites).at(&place)? {
            let table = entry.source.name(project.warehouse_name().ok()).at(&place)?;
            entry.source.connection.iter().try_for_each(|name| project.connection(name).map(drop)).at(&place)?;
            let names = entry.rules.iter().map(|(_, rule)| numbered(&table, rule.name())).collect();
            selected.push(Selected { key: numbered(&table, file.to_owned()), table, names, entry });
        }
    }
    Ok(selected)
}
