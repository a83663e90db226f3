//! A whole script, planned before any of it runs, so that a mistake in its last statement changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::StringArray;

use super::bind::Binder;
use super::dialect::Located;
use super::parse::{self, Statement};
use super::source::{Source, SourceReader};
use super::tree::{Needs, Query};
use crate::connect::dialects::hive::LEXICON;
use crate::error::{Error, Result};
use crate::lake::Encoding;
use crate::model::{Column, TableDef, TableName};
use crate::project::{Step, Variables};
use crate::value::{Reading, cell_text, parse_column};

/// Settings that change a query's meaning. All others only tune Hive, and become variables.
const REFUSED_SETTINGS: [&str; 14] = [
    "hive.cbo.enable",
    "hive.compat",
    "hive.default.fileformat",
    "hive.default.nulls.last",
    "hive.exec.default.partition.name",
    "hive.groupby.orderby.position.alias",
    "hive.groupby.position.alias",
    "hive.lazysimple.extended_boolean_literal",
    "hive.local.time.zone",
    "hive.orderby.position.alias",
    "hive.parquet.timestamp.skip.conversion",
    "hive.support.quoted.identifiers",
    "hive.variable.substitute",
    "parquet.column.index.access",
];

/// What the planner needs to know of a warehouse.
pub trait Definitions {
    fn databases(&self) -> Result<Vec<String>>;

    fn table_names(&self) -> Result<Vec<TableName>>;

    fn definition(&self, name: &TableName) -> Result<Option<TableDef>>;

    /// A new table's `LOCATION` as it would be stored.
    fn stored_location(&self, written: &str, _external: bool) -> Result<String> {
        Ok(written.to_owned())
    }

    fn table(&self, name: &TableName) -> Result<TableDef> {
        self.definition(name)?.ok_or_else(|| {
            let known: Vec<String> = self.table_names().unwrap_or_default().iter().map(TableName::to_string).collect();
            Error::refused(format!("the table {name} does not exist")).suggest(&name.to_string(), known).about(name)
        })
    }
}

#[derive(Clone, Copy)]
pub struct Script<'a> {
    /// Its name in messages; empty for SQL that we wrote ourselves.
    pub name: &'a str,
    pub text: &'a str,
    pub variables: &'a Variables,
}

impl Script<'_> {
    fn read(self) -> SourceReader {
        SourceReader::new(LEXICON, self.variables.clone()).read(self.name, self.text)
    }
}

pub struct Planned {
    /// `file:line`
    pub place: String,
    pub action: Action,
    pub needs: Needs,
}

pub enum Action {
    Query(Query),
    Insert(Box<Insert>),
    CreateDatabase(String),
    CreateTable(Box<TableDef>),
    DropTable(TableName),
    Show(Show<Box<TableDef>>),
}

pub struct Insert {
    pub table: TableDef,
    /// A value for each partition column.
    pub partition: Vec<Option<String>>,
    pub overwrite: bool,
    pub encoding: Encoding,
    pub rows: Query,
}

pub enum Show<Table> {
    Databases,
    Tables(String),
    Partitions(Table),
    Columns { table: Table, with_labels: bool },
}

/// An action, the tables that it reads, and the names in it that we do not know.
type Bound = (Action, Vec<TableName>, Vec<Located>);

/// A warehouse as it will be once the scripts planned so far have run.
pub struct Planner<'a> {
    stored: &'a dyn Definitions,
    databases: BTreeSet<String>,
    /// `None` for a dropped table.
    changed: BTreeMap<TableName, Option<TableDef>>,
    /// Tables that other scripts create, and that are taken to exist when no other of their name does.
    assumed: BTreeMap<TableName, TableDef>,
    is_for_rules: bool,
}

impl Definitions for Planner<'_> {
    fn databases(&self) -> Result<Vec<String>> {
        let of_tables = self.changed.keys().chain(self.assumed.keys()).map(|name| &name.database);
        Ok(self.stored.databases()?.iter().chain(&self.databases).chain(of_tables).cloned().collect())
    }

    fn table_names(&self) -> Result<Vec<TableName>> {
        let planned =
            self.changed.iter().filter(|(_, table)| table.is_some()).map(|(name, _)| name).chain(self.assumed.keys());
        Ok(self.stored.table_names()?.iter().chain(planned).cloned().collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn definition(&self, name: &TableName) -> Result<Option<TableDef>> {
        let known = self.existing(name)?;
        Ok(known.or_else(|| self.assumed.get(name).filter(|_| !self.changed.contains_key(name)).cloned()))
    }
}

impl<'a> Planner<'a> {
    pub fn new(stored: &'a dyn Definitions) -> Self {
        Planner {
            stored,
            databases: BTreeSet::new(),
            changed: BTreeMap::new(),
            assumed: BTreeMap::new(),
            is_for_rules: false,
        }
    }

    /// Quality rules may call a few more functions than scripts.
    pub fn for_rules(stored: &'a dyn Definitions) -> Self {
        Planner { is_for_rules: true, ..Planner::new(stored) }
    }

    fn existing(&self, name: &TableName) -> Result<Option<TableDef>> {
        self.changed.get(name).map_or_else(|| self.stored.definition(name), |table| Ok(table.clone()))
    }

    /// Takes the tables that scripts create to exist, for planning without a warehouse. Their faults show when they are planned.
    pub fn assume_tables_of(&mut self, scripts: &[Step], variables: &Variables) -> Result<()> {
        for step in scripts {
            let (text, variables) = (crate::os::files::read_text(&step.path)?, variables.with(&step.params));
            for planned in
                Planner::new(&Nothing).statements(Script { name: "", text: &text, variables: &variables }, true)
            {
                if let Ok(Planned { action: Action::CreateTable(table), .. }) = planned {
                    self.assumed.insert(table.name.clone(), *table);
                }
            }
        }
        Ok(())
    }

    /// A script that the engine can run, or its first fault.
    pub fn plan(&mut self, script: Script) -> Result<Vec<Planned>> {
        Ok(self.plan_sources(&script.read().finish()?)?.into_iter().flatten().collect())
    }

    /// The same, with `None` for each statement that leaves nothing to do.
    pub fn plan_sources<'s>(&mut self, sources: impl IntoIterator<Item = &'s Source>) -> Result<Vec<Option<Planned>>> {
        let mut database = TableName::DEFAULT_DATABASE.to_owned();
        let runnable = |source| {
            let planned = self.statement(source, &mut database, false)?;
            planned.iter().flat_map(|planned| &planned.needs.unresolved).next().cloned().map_or(Ok(planned), Err)
        };
        sources.into_iter().map(runnable).collect()
    }

    /// Each statement on its own, for those who can do without some.
    pub fn plan_each(&mut self, script: Script) -> Vec<Result<Planned>> {
        self.statements(script, false)
    }

    fn statements(&mut self, script: Script, definitions_only: bool) -> Vec<Result<Planned>> {
        let mut database = TableName::DEFAULT_DATABASE.to_owned();
        let plan = |source: Result<Source>| {
            source.and_then(|source| self.statement(&source, &mut database, definitions_only)).transpose()
        };
        script.read().statements.into_iter().filter_map(plan).collect()
    }

    fn statement(&mut self, source: &Source, database: &mut String, definitions_only: bool) -> Result<Option<Planned>> {
        let mut plan = || {
            if let Some(setting) = source.setting() {
                return check_setting(setting).map(|()| None).map_err(first_line);
            }
            match parse::parse(&source.text, database)? {
                Statement::Use(name) if definitions_only => *database = name,
                Statement::Use(name) => *database = self.known_database(name).map_err(first_line)?,
                Statement::Query(_) | Statement::Insert { .. } if definitions_only => {}
                other => return self.bind(&other, database),
            }
            Ok(None)
        };
        Ok(plan().map_err(|fault| source.locate(fault))?.map(|(action, tables, unresolved)| {
            let needs =
                Needs { tables, unresolved: unresolved.into_iter().map(|fault| source.locate(fault)).collect() };
            Planned { place: source.place(), action, needs }
        }))
    }

    fn known_database(&self, name: String) -> Result<String> {
        let known = self.databases()?;
        if known.contains(&name) {
            Ok(name)
        } else {
            Err(Error::refused(format!("the database {name} does not exist")).suggest(&name, known))
        }
    }

    fn bind(&mut self, statement: &Statement, database: &str) -> Result<Option<Bound>, Located> {
        let find_table = |name: &TableName| self.table(name);
        let mut binder = Binder::new(&find_table, database);
        binder.is_for_rules = self.is_for_rules;
        let action = match statement {
            Statement::Query(query) => binder.query(query).map(Action::Query),
            Statement::Insert { table, partition, overwrite, query } => self.table(table).and_then(|table| {
                let (partition, encoding) = (partition_values(&table, partition)?, Encoding::of(&table)?);
                let rows = binder.inserted_rows(query, &table.columns).map_err(|error| error.about(&table.name))?;
                Ok(Action::Insert(Box::new(Insert { table, partition, overwrite: *overwrite, encoding, rows })))
            }),
            other => return Ok(self.define(other).map_err(first_line)?.map(|action| (action, Vec::new(), Vec::new()))),
        };
        match action {
            Ok(action) => Ok(Some((action, binder.tables, binder.unresolved))),
            Err(error) => Err(binder.locate(error)),
        }
    }

    /// `None` where there is nothing to do.
    fn define(&mut self, statement: &Statement) -> Result<Option<Action>> {
        let exists = |what: String| Error::refused(format!("{what} exists already")).hint("add IF NOT EXISTS");
        Ok(Some(match statement {
            Statement::CreateDatabase { name, if_not_exists } => {
                if !if_not_exists && (self.databases.contains(name) || self.stored.databases()?.contains(name)) {
                    return Err(exists(format!("the database {name}")));
                }
                self.databases.insert(name.clone());
                Action::CreateDatabase(name.clone())
            }
            Statement::CreateTable { table, if_not_exists } => match self.existing(&table.name)? {
                Some(_) if !if_not_exists => return Err(exists(format!("the table {}", table.name))),
                Some(found) => {
                    let shape = |table: &TableDef| Column::schema(table.all_columns());
                    if shape(&found) != shape(table) {
                        tracing::warn!(
                            "{} exists with other columns than its CREATE TABLE gives, and is left as it is",
                            table.name
                        );
                    }
                    return Ok(None);
                }
                None => {
                    let location = table
                        .location
                        .as_deref()
                        .map(|written| self.stored.stored_location(written, table.external))
                        .transpose()?;
                    let table = TableDef { location, ..TableDef::clone(table) };
                    self.changed.insert(table.name.clone(), Some(table.clone()));
                    Action::CreateTable(Box::new(table))
                }
            },
            Statement::DropTable { name, if_exists } => {
                if !if_exists {
                    self.table(name)?;
                }
                self.changed.insert(name.clone(), None);
                Action::DropTable(name.clone())
            }
            Statement::Show(show) => Action::Show(match show {
                Show::Databases => Show::Databases,
                Show::Tables(database) => Show::Tables(self.known_database(database.clone())?),
                Show::Partitions(table) => Show::Partitions(Box::new(self.table(table)?)),
                Show::Columns { table, with_labels } => {
                    Show::Columns { table: Box::new(self.table(table)?), with_labels: *with_labels }
                }
            }),
            Statement::Query(_) | Statement::Insert { .. } | Statement::Use(_) => {
                return Err(Error::bug("not a definition"));
            }
        }))
    }
}

/// A warehouse with no tables.
pub struct Nothing;

impl Definitions for Nothing {
    fn databases(&self) -> Result<Vec<String>> {
        Ok(vec![TableName::DEFAULT_DATABASE.into()])
    }

    fn table_names(&self) -> Result<Vec<TableName>> {
        Ok(Vec::new())
    }

    fn definition(&self, _name: &TableName) -> Result<Option<TableDef>> {
        Ok(None)
    }
}

fn first_line(error: Error) -> Located {
    Located(error, 1)
}

fn check_setting((name, value): (&str, Option<&str>)) -> Result<()> {
    match value {
        None => Err(Error::unsupported("SET without a value")),
        _ if REFUSED_SETTINGS.contains(&name) => {
            Err(Error::unsupported(format!("the setting {name}, which changes what queries mean,")))
        }
        _ => Ok(()),
    }
}

/// The values of `PARTITION (…)` in the table's order, each spelt as its type prints.
fn partition_values(table: &TableDef, given: &[(String, String)]) -> Result<Vec<Option<String>>> {
    let keys: Vec<&str> = table.partition_columns.iter().map(|key| key.name.as_str()).collect();
    let mismatch = || match keys.is_empty() {
        true => Error::invalid(format!("{} is not partitioned", table.name)),
        false => {
            Error::invalid(format!("{} needs PARTITION with a value for each of: {}", table.name, keys.join(", ")))
        }
    };
    if given.len() != keys.len() {
        return Err(mismatch());
    }
    let value = |key: &Column| {
        let (_, written) = given.iter().find(|(name, _)| *name == key.name).ok_or_else(mismatch)?;
        let typed = parse_column(&StringArray::from(vec![written.as_str()]), key.column_type, Reading::Exact);
        let spelt = cell_text(&typed, 0)?.filter(|text| !text.is_empty());
        spelt.map(Some).ok_or_else(|| {
            Error::invalid(format!("'{written}' cannot be the value of the partition column `{}`", key.name))
        })
    };
    table.partition_columns.iter().map(value).collect()
}
