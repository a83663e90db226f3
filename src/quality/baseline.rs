//! A figure on earlier business dates: as it was stored, or else from those dates' partitions.

use std::collections::{HashMap, HashSet};

use super::figure::Figure;
use super::probes::{self, Probe};
use super::records;
use super::scope::Scope;
use crate::connect::params;
use crate::error::{At, Kind, Result};
use crate::os::digest;
use crate::project::BusinessDate;
use crate::state::State;

/// So many dates are computed in one statement. If none of them has data, older ones are not tried.
const DATES_AT_ONCE: usize = 14;
pub const MOST_STEPS: usize = 366;

pub type Point = (BusinessDate, Figure);

/// For later runs to compare with.
pub struct Kept {
    pub key: String,
    pub date: Option<BusinessDate>,
    /// Whether it is dropped if its rule blocks.
    pub needs_a_pass: bool,
    pub figure: String,
    pub version: String,
}

/// The one with no date, or else the last before this date.
pub fn last_kept(state: &State, key: &str, before: Option<BusinessDate>) -> Result<Option<String>> {
    let sql = "SELECT figure FROM dwtasks_figures WHERE figure_key = ? AND business_date < ? ORDER BY business_date DESC LIMIT 1";
    let rows = state.fetch(sql, params![key, &before.map_or("0".into(), |date| date.to_string())])?;
    Ok(rows.first().map(|row| row.text(0).to_owned()))
}

/// Which earlier dates are looked at.
pub struct Window {
    pub step: jiff::Span,
    pub steps: usize,
    /// So many good ones are enough.
    pub wanted: usize,
    /// With fewer, it looks past the dates that failed, or a lasting break would outlive its baseline and then pass.
    pub needed: usize,
}

#[derive(Default)]
pub struct History {
    /// Newest first.
    pub points: Vec<Point>,
    pub kept: Vec<Kept>,
    pub doubt: Option<String>,
}

#[derive(Default)]
struct Stored {
    /// By date, each with the version of its data.
    figures: HashMap<String, (String, String)>,
    failed: HashSet<String>,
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
            needs_a_pass: false,
            figure: figure.to_string(),
            version: scope.stored_version()?.unwrap_or_default(),
        })
    }

    fn stored(&self, since: BusinessDate) -> Result<Stored> {
        let (state, span) = (&self.scope.gate.context.state, [since, self.scope.date].map(|date| date.to_string()));
        let sql = "SELECT business_date, figure, version FROM dwtasks_figures WHERE figure_key = ? AND business_date >= ? AND business_date < ?";
        let figures = state.fetch(sql, params![&self.key()?, &span[0], &span[1]])?;
        let figures =
            figures.iter().map(|row| (row.text(0).into(), (row.text(1).into(), row.text(2).into()))).collect();
        Ok(Stored { figures, failed: records::failed_dates(state, &self.scope.name, &span)? })
    }

    /// Adds the figures of these dates. Those that are not stored are computed, if they `may` be.
    fn look_up(&self, dates: &[BusinessDate], stored: &Stored, may_compute: bool, history: &mut History) -> Result<()> {
        let (today, mut unknown) = (self.scope, Vec::new());
        // One spoilt file of the past must not stop today's gate.
        let mut skip_unreadable = |date, error: crate::error::Error| match error.kind {
            Kind::Failed => (history.doubt = Some(format!("{date} is left out: {error}")), Ok(())).1,
            _ => Err(error.at(date)),
        };
        for &date in dates {
            let scope = match today.on(date) {
                Ok(scope) => scope,
                Err(error) => {
                    skip_unreadable(date, error)?;
                    continue;
                }
            };
            let has_own_data = scope.partition != today.partition || scope.table.name != today.table.name;
            // What was found of a partition says nothing of the one that has replaced it.
            let version = if has_own_data { scope.stored_version()? } else { None };
            match stored
                .figures
                .get(&date.to_string())
                .filter(|(_, then)| version.as_ref().is_none_or(|now| now == then))
            {
                Some((figure, _)) => history.points.extend(Figure::read(figure).map(|figure| (date, figure))),
                // With the same SQL, a table holds only its present.
                None if scope.lacks_files() || !may_compute || scope.rows()? == today.rows()? => {}
                None => {
                    // A filter may find no row on a date that has data, and 0 is then its figure.
                    let rows =
                        Scope { filter: scope.filter.filter(|_| !has_own_data), ..scope.clone() }.aggregates([])?;
                    unknown.push(([rows, self.probe(&scope)?], scope));
                }
            }
        }
        let answers = probes::answer(&unknown.iter().flat_map(|(probes, _)| probes).collect::<Vec<_>>(), false);
        for ((_, scope), [rows, figures]) in unknown.iter().zip(answers.as_chunks().0) {
            match rows
                .clone()
                .and_then(|rows| Ok(figures.clone()?.get(1).and_then(Figure::read).filter(|_| rows.text(0) != "0")))
            {
                Ok(None) => {}
                Ok(Some(figure)) => {
                    history.kept.push(self.kept(scope, &figure)?);
                    history.points.push((scope.date, figure));
                }
                Err(error) => skip_unreadable(scope.date, error)?,
            }
        }
        Ok(())
    }

    /// The figures of the latest dates in the window that have data and did not fail.
    pub fn history(&self, window: &Window) -> Result<History> {
        let earlier = std::iter::successors(Some(self.scope.date), |date| Some(date.shifted(-window.step))).skip(1);
        let (dates, mut history): (Vec<_>, _) = (earlier.take(MOST_STEPS).collect(), History::default());
        let stored = self.stored(dates[MOST_STEPS - 1]).unwrap_or_else(|error| {
            history.doubt = Some(format!("its baseline may hold dates that failed, for want of {error}"));
            Stored::default()
        });
        let is_good = |date: &BusinessDate| !stored.failed.contains(&date.to_string());
        let within = dates[..window.steps].iter().filter(|date| is_good(date)).count();
        let good: Vec<_> = dates.into_iter().filter(is_good).take(window.steps).collect();
        let (mut done, mut may_compute) = (0, true);
        loop {
            let end = if history.points.len() < window.needed && done >= within { good.len() } else { within };
            if history.points.len() >= window.wanted || done >= end {
                break;
            }
            let (batch, known) = (
                &good[done..end.min(done + DATES_AT_ONCE.min(if done == 0 { window.wanted } else { usize::MAX }))],
                history.points.len(),
            );
            self.look_up(batch, &stored, may_compute, &mut history).at("its history")?;
            may_compute &= history.points.len() > known || batch.len() < DATES_AT_ONCE;
            done += batch.len();
        }
        history.points.sort_by_key(|point| std::cmp::Reverse(point.0));
        history.points.truncate(window.wanted);
        Ok(history)
    }
}
