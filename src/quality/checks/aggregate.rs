//! Bounds on a figure: `row_count` and `aggregate`.

use std::rc::Rc;

use serde_json::json;

use super::keys::Key;
use super::{Check, Finding, Plan, rule_keys};
use crate::connect::Row;
use crate::error::Result;
use crate::project::yaml::Number;
use crate::quality::figure::{Bounds, Figure, Tolerance};
use crate::quality::masking::Masker;
use crate::quality::samples::Examples;
use crate::quality::scope::Scope;
use crate::quality::written::Names;
use crate::sensitive::hide;

rule_keys!(
    /// The number of rows is within bounds. `tolerate` widens each by an amount, or by a percentage of it.
    RowCount {
        /// Inclusive.
        min: Option<Number>,
        /// Inclusive.
        max: Option<Number>,
    }
);

rule_keys!(
    /// An aggregate is within bounds, which are numbers or times. `tolerate` widens each by an amount, or by a percentage
    /// of it. NULL is below any `min`.
    Aggregate {
        /// In the engine's own SQL, such as `avg(amount)` or `sum(refund) / sum(amount)`.
        sql: String,
        /// Columns to group by. Each group must be within the bounds, also that whose key is NULL.
        by: Option<Names>,
        /// Inclusive.
        min: Option<Number>,
        /// Inclusive.
        max: Option<Number>,
    }
);

/// Bounds as they are written, and with their tolerance.
pub struct Limits {
    allowed: Bounds,
    shown: String,
    hides_figure: bool,
}

impl Limits {
    pub fn read(min: &Option<Number>, max: &Option<Number>, tolerance: &Tolerance, scope: &Scope) -> Result<Limits> {
        let written = Bounds::read(min, max, &scope.variables)?;
        Ok(Limits {
            allowed: written.widened(tolerance)?,
            shown: format!("{written}{}", tolerance.remark(false)),
            hides_figure: false,
        })
    }

    /// For the figure that this SQL gives.
    pub fn of(self, sql: &str, scope: &Scope) -> Limits {
        Limits { hides_figure: scope.reveals(sql), ..self }
    }

    fn show(&self, figure: Option<&Figure>) -> String {
        figure.map_or(
            "NULL".into(),
            |figure| if self.hides_figure { hide(&figure.to_string()) } else { figure.to_string() },
        )
    }

    fn contain(&self, figure: Option<&Figure>) -> Result<bool> {
        figure.map_or(Ok(self.allowed.min.is_none()), |figure| self.allowed.contain(figure))
    }

    pub fn finding<'a>(self, cell: Option<&str>, is_empty: bool) -> Result<Finding<'a>> {
        let figure = Figure::found(cell)?;
        let holds = self.contain(figure.as_ref())? || figure.is_none() && is_empty;
        let (shown, is_null) = (self.show(figure.as_ref()), figure.is_none());
        let figure = figure.filter(|_| !self.hides_figure);
        Ok(Finding {
            holds,
            message: format!("it is {shown}, and must be {}", self.shown),
            doubt: (holds && is_null && !is_empty).then(|| "NULL shows nothing".into()),
            figures: json!({ "value": figure.as_ref().map(Figure::json) }),
            figure,
            allowed: self.allowed,
            ..Finding::default()
        })
    }
}

impl Check for RowCount {
    fn subject(&self) -> String {
        String::new()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let limits = Limits::read(&self.min, &self.max, &self.tolerate, scope)?;
        Plan::new(vec![scope.counts(&["*"])?], move |measured| {
            let rows = measured.count(0)?;
            let message = format!("{rows} rows, and there must be {}", limits.shown);
            Ok(Finding { message, figures: json!({ "rows": rows }), ..limits.finding(measured.figures.get(0), false)? })
        })
    }
}

impl Aggregate {
    fn by_group<'a>(&'a self, by: &'a [String], limits: Limits, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let keys = Key::own(scope, by)?.list();
        let query = format!("SELECT {}, {keys} {} GROUP BY {keys}", scope.expression(&self.sql)?, scope.rows()?);
        let (queries, shown) = (vec![(Rc::clone(&scope.site), query.clone())], limits.shown.clone());
        // Hands on the groups that are out of bounds, as they are shown. Counts all groups, and those whose figure is NULL.
        let strays = move |masker: &Masker, each: &mut dyn FnMut(Row) -> Result<()>| {
            let (mut groups, mut nulls) = (0u64, 0);
            scope.site.each_row(&query, |Row(cells)| {
                let figure = Figure::found(cells[0].as_deref())?;
                (groups, nulls) = (groups + 1, nulls + u64::from(figure.is_none()));
                let keys = by.iter().zip(&cells[1..]).map(|(name, cell)| masker.cell(name, cell.as_deref()));
                if limits.contain(figure.as_ref())? {
                    Ok(())
                } else {
                    each(Row(keys.chain([Some(limits.show(figure.as_ref()))]).collect()))
                }
            })?;
            Ok((groups, nulls))
        };
        let judge = move |measured: super::Measured| {
            let (mut failing, mut example) = (0u64, None);
            let describe = |row: &Row| {
                let keys: String = by
                    .iter()
                    .enumerate()
                    .map(|(at, name)| format!("{name}={} ", row.get(at).unwrap_or("NULL")))
                    .collect();
                format!(", such as {keys}with {}", row.text(by.len()))
            };
            let (groups, nulls) = strays(&scope.masker(), &mut |row| {
                failing += 1;
                example.get_or_insert_with(|| describe(&row));
                Ok(())
            })?;
            let examples: Examples = Box::new(move |masker, most, each| {
                let (names, mut room) = ([by, std::slice::from_ref(&self.sql)].concat(), 0..most.unwrap_or(usize::MAX));
                strays(masker, &mut |row| room.next().map_or(Ok(()), |_| each(&names, row))).map(drop)
            });
            let no_rows =
                (groups == 0 && !measured.is_empty).then(|| "it checked no row, since none meets its filter".into());
            Ok(Finding {
                holds: failing == 0,
                message: format!(
                    "{failing} of {groups} groups are out of bounds{}; each must be {shown}",
                    example.unwrap_or_default()
                ),
                doubt: no_rows.or((nulls > 0).then(|| format!("it is NULL in {nulls} groups"))),
                figures: json!({ "checked": groups, "failing": failing }),
                figure: Some(failing.into()),
                examples: Some(examples),
                ..Finding::default()
            })
        };
        Ok(Plan { queries, ..Plan::new(Vec::new(), judge)? })
    }
}

impl Check for Aggregate {
    fn subject(&self) -> String {
        self.by.as_ref().map_or(self.sql.clone(), |by| format!("{} by {by}", self.sql))
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let limits = Limits::read(&self.min, &self.max, &self.tolerate, scope)?.of(&self.sql, scope);
        match &self.by {
            Some(by) => self.by_group(&by.0, limits, scope),
            None => Plan::new(vec![scope.aggregates([self.sql.as_str()])?], |measured| {
                limits.finding(measured.figures.get(1), measured.is_empty)
            }),
        }
    }
}
