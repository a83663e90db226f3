//! Bounds on a figure: `row_count` and `aggregate`.

use std::rc::Rc;

use serde_json::json;

use super::{Check, Finding, Plan, rule_keys};
use crate::connect::Row;
use crate::error::Result;
use crate::project::yaml::Number;
use crate::quality::figure::{Bounds, Figure, Tolerance};
use crate::quality::samples::Examples;
use crate::quality::scope::Scope;
use crate::quality::written::Names;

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
}

impl Limits {
    pub fn read(min: &Option<Number>, max: &Option<Number>, tolerance: &Tolerance, scope: &Scope) -> Result<Limits> {
        let written = Bounds::read(min, max, &scope.variables)?;
        Ok(Limits { allowed: written.widened(tolerance)?, shown: format!("{written}{}", tolerance.remark(false)) })
    }

    fn contain(&self, figure: Option<&Figure>) -> Result<bool> {
        figure.map_or(Ok(self.allowed.min.is_none()), |figure| self.allowed.contain(figure))
    }

    pub fn finding<'a>(self, cell: Option<&str>, is_empty: bool) -> Result<Finding<'a>> {
        let figure = Figure::found(cell)?;
        let holds = self.contain(figure.as_ref())? || figure.is_none() && is_empty;
        let shown = figure.as_ref().map_or("NULL".into(), Figure::to_string);
        Ok(Finding {
            holds,
            message: format!("it is {shown}, and must be {}", self.shown),
            doubt: (holds && figure.is_none() && !is_empty).then(|| "NULL shows nothing".into()),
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
        let exact = |name: &String| {
            scope.exactly_as(name, super::keys::common_type(scope.column(name)?.1, scope.column(name)?.1))
        };
        let keys = by.iter().map(exact).collect::<Result<Vec<_>>>()?.join(", ");
        let query = format!("SELECT {}, {keys} {} GROUP BY {keys}", scope.expression(&self.sql)?, scope.rows()?);
        let queries = vec![(Rc::clone(&scope.site), query.clone())];
        let shown = limits.shown.clone();
        // Gives the number of groups, and hands on those that are out of bounds.
        let strays = move |each: &mut dyn FnMut(Row) -> Result<()>| {
            let mut groups = 0;
            scope.site.each_row(&query, |row| {
                groups += 1;
                if limits.contain(Figure::found(row.get(0))?.as_ref())? { Ok(()) } else { each(row) }
            })?;
            Ok(groups)
        };
        let judge = move |measured: super::Measured| {
            let (mut failing, mut first) = (0, None);
            let groups: u64 = strays(&mut |row| (failing += 1, first.get_or_insert(row), Ok(())).2)?;
            let masker = scope.masker()?;
            let example = first.map(|row| {
                let keys = by.iter().enumerate().map(|(at, name)| {
                    format!("{name}={}", masker.cell(name, row.get(at + 1)).unwrap_or("NULL".into()))
                });
                format!(
                    ", such as {} with {}",
                    keys.collect::<Vec<_>>().join(" "),
                    Figure::read(row.text(0)).map_or("NULL".into(), |figure| figure.to_string())
                )
            });
            let examples: Examples = Box::new(move |masker, most, each| {
                let (names, mut room) = ([&[self.sql.clone()], by].concat(), most.unwrap_or(usize::MAX));
                let mut hand_on = |Row(cells)| {
                    let Some(left) = room.checked_sub(1) else { return Ok(()) };
                    room = left;
                    let keys = by.iter().zip(&cells[1..]).map(|(name, cell)| masker.cell(name, cell.as_deref()));
                    each(&names, Row([cells[0].clone()].into_iter().chain(keys).collect()))
                };
                strays(&mut hand_on).map(drop)
            });
            Ok(Finding {
                holds: failing == 0,
                message: format!(
                    "{failing} of {groups} groups are out of bounds{}; each must be {shown}",
                    example.unwrap_or_default()
                ),
                doubt: (groups == 0 && !measured.is_empty)
                    .then(|| "it checked no row, since none meets its filter".into()),
                figures: json!({ "checked": groups, "failing": failing }),
                figure: Some(Figure::from(failing)),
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
        let limits = Limits::read(&self.min, &self.max, &self.tolerate, scope)?;
        match &self.by {
            Some(by) => self.by_group(&by.0, limits, scope),
            None => Plan::new(vec![scope.aggregates([self.sql.as_str()])?], |measured| {
                limits.finding(measured.figures.get(1), measured.is_empty)
            }),
        }
    }
}
