//! Judging one table by its rules: plan them all, get their figures together, then give each its verdict.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Mutex;

use super::baseline::Kept;
use super::checks::{Finding, Measured, Plan, Terms};
use super::export::Export;
use super::masking::Masker;
use super::probes::{self, Probe};
use super::records;
use super::report::{RuleResult, Samples, Status};
use super::rules::Entry;
use super::samples::Examples;
use super::scope::{Scope, words};
use super::selection::Selected;
use super::site::{Access, Sites};
use super::waivers::{self, Waiver};
use crate::connect::Row;
use crate::error::{At, Result};
use crate::model::TableName;
use crate::os::lock;
use crate::project::{BusinessDate, Condition, Variables};
use crate::task::Context;
use crate::warehouse::ServerCatalog;

/// The name of the rule that every table has.
const HAS_ROWS: &str = "has rows";

/// What is wanted beside the verdicts.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    pub samples: usize,
    pub trends: bool,
    /// With whether its values are masked.
    pub export: Option<(&'a Mutex<Export>, bool)>,
}

/// One thread's.
pub struct Gate<'a> {
    pub context: &'a Context,
    pub sites: Sites<'a>,
    date: BusinessDate,
    params: &'a [(String, String)],
    waivers: OnceCell<HashMap<String, Waiver>>,
}

#[derive(Default)]
pub struct Judged {
    pub table: String,
    /// Tells it from the table's other entries.
    pub entry: String,
    /// Its name, if a sensor could wait for it.
    pub warehouse_table: Option<TableName>,
    pub version: Option<String>,
    pub results: Vec<RuleResult>,
    pub kept: Vec<Kept>,
}

/// Each rule's view of the table.
pub fn scopes_of<'a>(entry: &'a Entry, scope: &Scope<'a>) -> Vec<Scope<'a>> {
    entry.rules.iter().map(|(_, rule)| Scope { filter: rule.parts().1.filter, ..scope.clone() }).collect()
}

pub fn plans_of<'a>(entry: &'a Entry, scopes: &'a [Scope<'a>]) -> Vec<Result<Plan<'a>>> {
    entry.rules.iter().zip(scopes).map(|((_, rule), scope)| rule.parts().2.plan(scope)).collect()
}

/// The count of rows, each plan's probes, and last any that gives the version.
pub fn probes_of(scope: &Scope, plans: &[Result<Plan>]) -> Result<Vec<Probe>> {
    let mut probes = vec![scope.counts(&["*"])?];
    probes.extend(plans.iter().flatten().flat_map(|plan| plan.probes.iter().cloned()));
    if scope.site.lake().is_none() && !matches!(scope.site.access, Access::Unopened) {
        probes.push(checksum(scope, &probes)?);
    }
    Ok(probes)
}

/// A server has no version for its data, so a checksum stands for it. A sensor needs one of the whole partition.
/// Otherwise it is of the columns that the rules read anyway, so that a wide table is not read whole.
fn checksum(scope: &Scope, probes: &[Probe]) -> Result<Probe> {
    let mut conditions = scope.project().sensors.values().flat_map(|group| &group.all);
    let is_awaited =
        conditions.any(|condition| matches!(condition, Condition::Passed(table) if table.to_string() == scope.name));
    let sql = probes
        .iter()
        .flat_map(|probe| &probe.figures)
        .map(|figure| figure.to_lowercase())
        .collect::<Vec<_>>()
        .join(" ");
    let words: Vec<&str> = words(&sql).collect();
    let named =
        scope.table.all_columns().filter(|column| is_awaited || words.contains(&column.name.to_lowercase().as_str()));
    let columns: Vec<_> = named.map(|column| scope.stored(column)).collect();
    let rows = if is_awaited { scope.table.rows(scope.dialect(), &scope.partition)? } else { scope.all_rows()? };
    Ok(scope.probe(
        rows,
        ["count(*)".into()].into_iter().chain((!columns.is_empty()).then(|| scope.dialect().checksum(&columns))),
    ))
}

impl<'a> Gate<'a> {
    pub fn new(context: &'a Context, date: BusinessDate, params: &'a [(String, String)], is_offline: bool) -> Self {
        Gate { context, sites: Sites::new(&context.project, is_offline), date, params, waivers: OnceCell::new() }
    }

    pub fn variables(&self, date: BusinessDate) -> Variables {
        self.context.project.variables(Some(date)).with(self.params)
    }

    pub fn scope(&self, entry: &Entry) -> Result<Scope<'_>> {
        Scope::open(self, entry.source.clone(), self.date)
    }

    pub fn judge(&self, selected: &Selected, extras: Extras) -> Judged {
        let mut judged = Judged { table: selected.table.clone(), entry: selected.key.clone(), ..Judged::default() };
        judged.warehouse_table = selected.table.parse().ok().filter(|_| selected.entry.source.files.is_none());
        if let Err(error) =
            self.scope(&selected.entry).and_then(|scope| self.evaluate(selected, &scope, extras, &mut judged))
        {
            let errored = |at| self.result(selected, Some(at), &Err(error.clone()));
            judged.results = (0..selected.entry.rules.len()).map(errored).collect();
        }
        self.sites.release();
        let trends =
            extras.trends.then(|| records::trends(&self.context.state, &judged.table, self.date).unwrap_or_default());
        for result in &mut judged.results {
            result.version = judged.version.clone();
            result.finish_trend(trends.as_ref().map(|trends| trends.get(&result.id).map_or(&[][..], Vec::as_slice)));
        }
        judged
    }

    /// Of the rule at this place, or else of the rule that the table has rows.
    fn result(&self, selected: &Selected, at: Option<usize>, finding: &Result<Finding>) -> RuleResult {
        let (name, place, (kind, terms)) = match at.map(|at| (&selected.names[at], &selected.entry.rules[at])) {
            Some((name, (place, rule))) => (name.as_str(), place, (rule.parts().0, rule.parts().1)),
            None => (HAS_ROWS, &selected.entry.place, ("row_count", Terms::default())),
        };
        let mut result = RuleResult::new(selected, name, (kind, place), terms, self.date, finding);
        result.owner = self.context.project.owner_of(&selected.table).map(str::to_owned);
        if matches!(result.status, Status::Failed | Status::Warned)
            && finding.as_ref().is_ok_and(|finding| !finding.holds)
        {
            let read = || {
                waivers::in_force(&self.context.state, self.date)
                    .inspect_err(|error| tracing::warn!("no waiver is known: {error}"))
            };
            self.waivers
                .get_or_init(|| read().unwrap_or_default())
                .get(&result.id)
                .into_iter()
                .for_each(|waiver| result.waive(waiver));
        }
        result
    }

    fn evaluate(&self, selected: &Selected, scope: &Scope, extras: Extras, judged: &mut Judged) -> Result<()> {
        let entry = &selected.entry;
        // The engine shares the catalog's snapshots, so the version that is recorded is the one that is judged.
        judged.version = scope.stored_version()?;
        let no_data = |holds, doubt: Option<&str>| {
            let finding =
                Finding { holds, message: scope.emptiness()?, doubt: doubt.map(String::from), ..Finding::default() };
            Ok::<_, crate::error::Error>(self.result(selected, None, &Ok(finding)))
        };
        if scope.lacks_files() {
            judged
                .results
                .push(no_data(entry.allow_empty, entry.allow_empty.then_some("with no columns, no rule was checked"))?);
            return Ok(());
        }
        let scopes = scopes_of(entry, scope);
        let plans = plans_of(entry, &scopes);
        let probes = probes_of(scope, &plans)?;
        let mut answers = probes::answer(&probes.iter().collect::<Vec<_>>(), true);
        if scope.site.lake().is_none() {
            let version =
                answers.pop().transpose().and_then(|figures| ServerCatalog::version_from(&figures.unwrap_or_default()));
            judged.version = version
                .inspect_err(|error| {
                    _ = answers[0].as_ref().map(|_| tracing::warn!("{}: its version is unknown: {error}", scope.name))
                })
                .ok()
                .flatten();
        }
        let mut answers = answers.into_iter();
        let is_empty = answers.next().transpose()?.is_none_or(|rows| rows.text(0) == "0");
        if is_empty && !entry.allow_empty {
            judged.results.push(no_data(false, None)?);
            if judged.results[0].status.blocks() {
                return Ok(());
            }
        }
        for (at, plan) in plans.into_iter().enumerate() {
            let finding = plan.and_then(|plan| {
                let rows: Vec<_> = answers.by_ref().take(plan.probes.len()).collect();
                let figures =
                    Row(rows.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flat_map(|row| row.0).collect());
                (plan.judge)(Measured { figures, is_empty })
            });
            let mut result = self.result(selected, Some(at), &finding);
            if let Ok(finding) = finding {
                judged
                    .kept
                    .extend(finding.kept.into_iter().filter(|kept| !kept.needs_a_pass || !result.status.blocks()));
                if let Some(examples) =
                    finding.examples.filter(|_| finding.figure.is_some_and(|failing| failing.float() > 0.0))
                {
                    let fetched = fetch_rows(
                        scope,
                        &examples,
                        Extras { samples: if finding.holds { 0 } else { extras.samples }, ..extras },
                        &mut result,
                    );
                    fetched
                        .at(&result.place)
                        .unwrap_or_else(|error| tracing::warn!("not all failing rows could be fetched: {error}"));
                }
            }
            judged.results.push(result);
        }
        Ok(())
    }
}

fn fetch_rows(scope: &Scope, examples: &Examples, extras: Extras, result: &mut RuleResult) -> Result<()> {
    if extras.samples > 0 {
        let mut samples = Samples::default();
        examples(&scope.masker(), Some(extras.samples), &mut |names, row| {
            (samples.add(names, row, &result.rule), Ok(())).1
        })?;
        result.samples = Some(samples);
    }
    let Some((export, is_masked)) = extras.export else { return Ok(()) };
    let masker = if is_masked { scope.masker() } else { Masker::default() };
    let mut export = lock(export);
    examples(&masker, None, &mut |names, row| export.add(&result.table, &result.rule, names, &row))
}
