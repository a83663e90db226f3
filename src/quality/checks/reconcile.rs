//! `reconcile`: counts and sums that two tables must share.

use bigdecimal::BigDecimal;
use serde_json::json;

use super::{Check, Finding, Plan, rule_keys};
use crate::error::{At, Result};
use crate::model::ColumnType;
use crate::quality::figure::{Bounds, Figure};
use crate::quality::rules::Source;
use crate::quality::scope::{Scope, words};
use crate::quality::written::{Pairs, Shortened};

rule_keys!(
    /// Figures are the same in another table, which may be on another connection. `tolerate` is how far each may be off:
    /// an amount, or a percentage of the other table's. Sums of floats may also differ by their rounding.
    Reconcile by "with" {
        /// A table's name, or its keys as below. The rule's own `filter` does not apply to it.
        with: Shortened<Source>,
        /// Aggregates, or a map from each of ours to theirs. By default, `count(*)`. NULL counts as 0, with a warning if both are.
        figures: Option<Pairs>,
    }
);

/// How far rounding can move an aggregate of these rows, as a share of it. Adding floats in another order gives another sum.
fn rounding(scope: &Scope, aggregate: &str, rows: u64) -> f64 {
    let aggregate = aggregate.to_lowercase();
    let words = words(&aggregate);
    let error = |word| match scope.table.column(word).map(|column| column.column_type) {
        Ok(ColumnType::Float) => f64::from(f32::EPSILON) + rows as f64 * f64::EPSILON,
        Ok(ColumnType::Double) => rows as f64 * f64::EPSILON,
        Ok(ColumnType::Decimal(..)) if !scope.dialect().has_exact_decimals() => rows as f64 * f64::EPSILON,
        _ => 0.0,
    };
    if aggregate.trim_start().starts_with("count") { 0.0 } else { words.map(error).fold(0.0, f64::max) }
}

impl Check for Reconcile {
    fn subject(&self) -> String {
        let figures: Vec<_> = self.figures.iter().flat_map(Pairs::both).map(|(ours, _)| ours).collect();
        format!("{} with {}", figures.join(", "), self.with.0.written_name())
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let other = scope.beside(self.with.0.clone(), true).at("with")?;
        let pairs: Vec<_> =
            self.figures.as_ref().map_or(vec![("count(*)", "count(*)")], |pairs| pairs.both().collect());
        pairs.iter().try_for_each(|(ours, theirs)| scope.refuse_revealing(ours).and(other.refuse_revealing(theirs)))?;
        let probes = vec![
            scope.aggregates(pairs.iter().map(|pair| pair.0))?,
            other.aggregates(pairs.iter().map(|pair| pair.1))?,
        ];
        Plan::new(probes, move |measured| {
            let (their_start, mut finding) =
                (pairs.len() + 1, Finding { holds: true, figures: json!({}), ..Finding::default() });
            let (rows, their_rows, mut messages) = (measured.count(0)?, measured.count(their_start)?, Vec::new());
            for (at, (our_sql, their_sql)) in (1..).zip(pairs) {
                let read =
                    |at| Figure::found(measured.figures.get(at)).map(|figure| figure.unwrap_or(0.into())).at(our_sql);
                let (ours, theirs) = (read(at)?, read(their_start + at)?);
                let noise =
                    BigDecimal::try_from(rounding(scope, our_sql, rows) + rounding(&other, their_sql, their_rows))
                        .unwrap_or_default();
                let room = self.tolerate.of(&theirs.value) + noise * theirs.value.abs();
                let (agree, gap) =
                    (Bounds::around(&theirs, &room).contain(&ours)?, Figure::from(&ours.value - &theirs.value));
                messages.push(match agree && ours == theirs {
                    true => format!("{our_sql} is {ours} in both"),
                    false => format!("{our_sql} is {ours} here and {theirs} in {}, a difference of {gap}", other.name),
                });
                finding.figures[our_sql] =
                    json!({ "here": ours.json(), "there": theirs.json(), "difference": gap.json() });
                if finding.figure.is_none() || finding.holds && !agree {
                    (finding.figure, finding.allowed) = (Some(gap), Bounds::around(&0.into(), &room));
                }
                finding.holds &= agree;
            }
            let are_null = |at: usize| [at, their_start + at].iter().all(|at| measured.figures.get(*at).is_none());
            let is_idle = rows + their_rows == 0 || (1..their_start).any(are_null);
            let doubt = (is_idle && !measured.is_empty).then(|| "neither side has a value".into());
            Ok(Finding { message: messages.join("; ") + &self.tolerate.remark(!finding.holds), doubt, ..finding })
        })
    }
}
