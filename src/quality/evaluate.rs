//! Running a rule file: one scan for all that can share it, and no rule lost to another's mistake.

use std::cell::RefCell;

use super::checks::{Finding, Measures};
use super::report::RuleResult;
use super::rules::{RuleFile, Severity};
use super::scope::Scope;
use crate::connect::{Hive, Row, Session, WarehouseDialect, rows_of};
use crate::engine::Engine;
use crate::error::{At, Error, Kind, Result};
use crate::project::{BusinessDate, Condition, Partitioning, Variables};
use crate::task::Context;
use crate::warehouse::verdicts::Judged;
use crate::warehouse::{Catalog, LakeCatalog, ServerCatalog};

pub struct Gate<'a> {
    context: &'a Context,
    date: BusinessDate,
    variables: &'a Variables,
    /// It shares its snapshots with the session, so the version that is recorded is the one that was judged.
    catalog: Box<dyn Catalog>,
    dialect: &'static dyn WarehouseDialect,
    session: RefCell<Box<dyn Session>>,
}

fn one_row(session: &mut dyn Session, sql: &str) -> Result<Row> {
    tracing::debug!("{sql}");
    rows_of(session, sql)?.pop().ok_or_else(|| Error::bug("an aggregate gave no row"))
}

impl<'a> Gate<'a> {
    pub fn open(context: &'a Context, date: BusinessDate, variables: &'a Variables) -> Result<Self> {
        let project = &context.project;
        let (catalog, session, dialect): (Box<dyn Catalog>, Box<dyn Session>, &dyn WarehouseDialect) =
            match LakeCatalog::if_warehouse(project) {
                Some(lake) => (Box::new(lake.clone()), Box::new(Engine::new(lake, project.zone())?), &Hive),
                None => {
                    let server = ServerCatalog::open(project, project.warehouse_name()?)?;
                    server.prepare_for_checks()?;
                    (Box::new(server.clone()), Box::new(server.clone()), server.engine)
                }
            };
        Ok(Gate { context, date, variables, catalog, dialect, session: RefCell::new(session) })
    }

    pub fn judge(&self, file: &RuleFile) -> Vec<RuleResult> {
        let mut conditions = self.context.project.sensors.values().flat_map(|group| &group.all);
        let is_awaited =
            conditions.any(|condition| matches!(condition, Condition::Passed(table) if *table == file.table));
        let judged = self.scope(file).and_then(|scope| {
            let needs_version = is_awaited || !self.catalog.scans_for_versions();
            let version = needs_version.then(|| self.catalog.version(&scope.table, &scope.partition)).transpose()?;
            Ok((evaluate(self.session.borrow_mut().as_mut(), file, &scope)?, version.flatten()))
        });
        self.catalog.release();
        let all_errored = |error: Error| (results(file, file.rules.iter().map(|_| Err(error.clone()))), None);
        let (results, version) = judged.unwrap_or_else(all_errored);
        let judged = Judged { table: &file.table, date: self.date, version: version.as_deref().unwrap_or_default() };
        if let Err(error) =
            judged.record(&self.context.state, &file.name, !results.iter().any(RuleResult::blocks), &self.context.run)
        {
            tracing::warn!("sensors will not see this verdict: {error}");
        }
        results
    }

    /// Whether its tables and columns exist, with no row read.
    pub fn inspect(&self, file: &RuleFile) -> Result<()> {
        let scope = self.scope(file)?;
        scope.rows()?;
        file.rules.iter().try_for_each(|(place, rule)| rule.parts().2.measures(&scope).map(drop).at(place))
    }

    fn scope(&self, file: &RuleFile) -> Result<Scope<'_>> {
        let (project, catalog) = (&self.context.project, self.catalog.as_ref());
        let table = catalog.describe(&file.table)?;
        let partition = match &file.partition {
            None => table.partition_for(project, self.date)?,
            // The form of the project file's own `partition:`.
            Some(keys) if !keys.is_empty() && keys.keys().all(|key| key == "column" || key == "format") => {
                let Partitioning { column, format } = &project.partition;
                let format = keys.get("format").map_or(Ok(format.clone()), |format| format.0.parse())?;
                vec![(
                    keys.get("column").map_or(column, |column| &column.0).to_lowercase(),
                    format.0.format(self.date.start()).to_string(),
                )]
            }
            Some(keys) => keys
                .iter()
                .map(|(key, value)| Ok((key.to_lowercase(), self.variables.fill(&value.0)?)))
                .collect::<Result<_>>()?,
        };
        Ok(Scope {
            project,
            catalog,
            dialect: self.dialect,
            variables: self.variables,
            date: self.date,
            table,
            partition,
        })
    }
}

fn results(file: &RuleFile, findings: impl Iterator<Item = Result<Finding>>) -> Vec<RuleResult> {
    let result = |((place, rule), finding): (&(String, super::checks::Rule), _)| {
        let (name, severity, _) = rule.parts();
        RuleResult::new(&file.table, name, place, severity, finding)
    };
    file.rules.iter().zip(findings).map(result).collect()
}

fn evaluate(session: &mut dyn Session, file: &RuleFile, scope: &Scope) -> Result<Vec<RuleResult>> {
    let rows_sql = scope.rows()?;
    let scan = |session: &mut dyn Session, aggregates: &[&str]| {
        one_row(session, &format!("SELECT {} {rows_sql}", [&["count(*)"], aggregates].concat().join(", ")))
    };
    let measures: Vec<Result<Measures>> = file.rules.iter().map(|(_, rule)| rule.parts().2.measures(scope)).collect();
    let all: Vec<&str> =
        measures.iter().flatten().flat_map(|measures| &measures.aggregates).map(String::as_str).collect();
    let fused = match scan(session, &all) {
        Err(error) if error.kind == Kind::Unavailable => return Err(error),
        other => other.ok(),
    };
    let rows = fused.clone().map_or_else(|| scan(session, &[]), Ok)?.integer(0)? as u64;
    if rows == 0 && !file.allow_empty {
        let keys: Vec<_> = scope.partition.iter().map(|(key, value)| format!(" in {key}={value}")).collect();
        let finding = Finding { message: format!("no data{}", keys.concat()), ..Finding::default() };
        return Ok(vec![RuleResult::new(&file.table, "has rows".into(), &file.name, Severity::Block, Ok(finding))]);
    }
    let mut fused = fused.map(|row| row.0.into_iter().skip(1));
    let findings = file.rules.iter().zip(measures).map(|((_, rule), measures)| {
        let Measures { aggregates, query } = measures?;
        let mut figures: Vec<_> = match &mut fused {
            Some(figures) => figures.take(aggregates.len()).collect(),
            None => scan(session, &aggregates.iter().map(String::as_str).collect::<Vec<_>>())?.0.split_off(1),
        };
        if let Some(query) = query {
            figures.extend(one_row(session, &query)?.0);
        }
        rule.parts().2.judge(scope, rows, &Row(figures))
    });
    Ok(results(file, findings))
}
