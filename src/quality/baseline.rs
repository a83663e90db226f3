//! A figure on earlier business dates: as it was stored, or else from those dates' partitions.

use std::collections::HashMap;

use super::figure::Figure;
use super::probes::{self, Probe};
use super::records;
use super::scope::Scope;
use crate::connect::params;
use crate::error::{At, Result};
use crate::os::digest;
use crate::project::BusinessDate;
use crate::state::State;

/// So many dates are computed in one statement. If none of them has data, older ones are not tried.
const DATES_AT_ONCE: usize = 14;

pub type Point = (BusinessDate, Figure);

/// For later runs to compare with.
pub struct Kept {
    pub key: String,
    /// One with none is kept only if its rule does not block.
    pub date: Option<BusinessDate>,
    pub figure: String,
    pub version: String,
}

pub fn undated(state: &State, key: &str) -> Result<Option<String>> {
    let rows =
        state.fetch("SELECT figure FROM dwtasks_figures WHERE figure_key = ? AND business_date = ''", params![key])?;
    Ok(rows.first().map(|row| row.text(0).to_owned()))
}

#[derive(Default)]
pub struct History {
    /// Newest first.
    pub points: Vec<Point>,
    pub kept: Vec<Kept>,
    pub doubt: Option<String>,
}

/// What was recorded of a date, and the version of its data then.
struct Stored {
    /// `None` for a date that failed.
    figure: Option<Figure>,
    version: String,
}

pub struct Metric<'a> {
    pub scope: &'a Scope<'a>,
    pub sql: &'a str,
}

impl Metric<'_> {
    pub fn probe(&self, scope: &Scope) -> Result<Probe> {
        scope.aggregates([self.sql])
    }

    /// Stands for what is measured, whatever the rule is called. Its variables are filled in for one fixed date.
    fn key(&self) -> Result<String> {
        let (Scope { source, date, gate, name, filter, .. }, fixed) = (self.scope, "2000-01-01".parse()?);
        let texts = [Some(name.as_str()), Some(self.sql), source.filter.as_deref(), *filter];
        let variables = gate.variables(fixed);
        let texts =
            texts.iter().map(|text| variables.fill(text.unwrap_or_default().trim())).collect::<Result<Vec<_>>>()?;
        let keys = self.scope.partition_on(fixed)?.into_iter().flat_map(<[String; 2]>::from);
        Ok(digest(texts.into_iter().chain(keys).chain(date.is_hourly().then(|| "hourly".into()))))
    }

    pub fn kept(&self, scope: &Scope, figure: &Figure) -> Result<Kept> {
        Ok(Kept {
            key: self.key()?,
            date: Some(scope.date),
            figure: figure.to_string(),
            version: scope.stored_version()?.unwrap_or_default(),
        })
    }

    fn stored(&self, since: BusinessDate) -> Result<HashMap<String, Stored>> {
        let (state, span) = (&self.scope.gate.context.state, [since, self.scope.date].map(|date| date.to_string()));
        let sql = "SELECT business_date, figure, version FROM dwtasks_figures WHERE figure_key = ? AND business_date >= ? AND business_date < ?";
        let figures = state.fetch(sql, params![&self.key()?, &span[0], &span[1]])?;
        let figures = figures.iter().map(|row| {
            (row.text(0).to_owned(), Stored { figure: Figure::read(row.text(1)), version: row.text(2).into() })
        });
        let failed = records::failed_dates(state, &self.scope.name, &span)?;
        Ok(figures.chain(failed.into_iter().map(|(date, version)| (date, Stored { figure: None, version }))).collect())
    }

    /// The first `wanted` of these dates that have data and did not fail.
    pub fn history(&self, dates: &[BusinessDate], wanted: usize) -> Result<History> {
        let (today, mut history) = (self.scope, History::default());
        let mut stored = self.stored(dates[dates.len() - 1]).unwrap_or_else(|error| {
            history.doubt = Some(format!("its baseline may hold dates that failed, for want of {error}"));
            HashMap::new()
        });
        let (own, mut may_compute, mut rest) = (self.probe(today)?, true, dates);
        while history.points.len() < wanted && !rest.is_empty() {
            let (batch, later) = rest.split_at(rest.len().min(DATES_AT_ONCE).min(if rest.len() == dates.len() {
                wanted
            } else {
                usize::MAX
            }));
            let (mut unknown, mut has_data) = (Vec::new(), false);
            for &date in batch {
                let scope = today.on(date).at(date)?;
                let has_own_data = scope.partition != today.partition || scope.table.name != today.table.name;
                // What was found of a partition says nothing of the one that has replaced it.
                let version = if has_own_data { scope.stored_version()? } else { None };
                match stored
                    .remove(&date.to_string())
                    .filter(|found| version.as_ref().is_none_or(|now| *now == found.version))
                {
                    Some(found) => {
                        (has_data, ()) = (true, history.points.extend(found.figure.map(|figure| (date, figure))))
                    }
                    None if scope.lacks_files() || !may_compute => {}
                    // With the same SQL, a table holds only its present.
                    None => unknown.extend(
                        Some(self.probe(&scope)?).filter(|probe| probe.from != own.from).map(|probe| (scope, probe)),
                    ),
                }
            }
            let answers = probes::answer(&unknown.iter().map(|(_, probe)| probe).collect::<Vec<_>>(), true);
            for ((scope, _), answer) in unknown.iter().zip(answers) {
                let row = answer.at(scope.date)?;
                if let Some(figure) = row.get(1).and_then(Figure::read).filter(|_| row.text(0) != "0") {
                    history.kept.push(self.kept(scope, &figure)?);
                    (has_data, ()) = (true, history.points.push((scope.date, figure)));
                }
            }
            (may_compute, rest) = (may_compute && (has_data || batch.len() < DATES_AT_ONCE), later);
        }
        history.points.sort_by_key(|point| std::cmp::Reverse(point.0));
        history.points.truncate(wanted);
        Ok(history)
    }
}
