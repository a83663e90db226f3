//! `sql`: a query of the user's own.

use std::rc::Rc;

use super::aggregate::Limits;
use super::{Check, Finding, Measured, Plan, rule_keys};
use crate::error::{Error, Result};
use crate::hiveql::Wrappable;
use crate::project::yaml::Number;
use crate::quality::figure::Bounds;
use crate::quality::samples::Examples;
use crate::quality::scope::Scope;

rule_keys!(
    /// A query of your own, in the engine's SQL. In it, `${rows}` is a subquery for the rows being checked, with the
    /// partition and the filters applied; give it an alias.
    Sql {
        /// A query whose rows are the failing ones. A percentage in `tolerate` is one of the rows being checked.
        failing_rows: Option<String>,
        /// In place of that: a query for one value, which is judged as by `aggregate`.
        figure: Option<String>,
        /// For `figure`.
        min: Option<Number>,
        /// For `figure`.
        max: Option<Number>,
    }
);

impl Sql {
    fn query(&self, written: &str, scope: &Scope) -> Result<Wrappable> {
        if self.filter.is_some() && !written.contains("${rows}") {
            return Err(Error::invalid("its `filter` would have no effect")
                .hint("read FROM ${rows} t, or put the condition into the query"));
        }
        let columns: Vec<_> =
            scope.table.all_columns().map(|column| scope.dialect().quote_name(&column.name)).collect();
        let columns = if scope.is_text_file() { columns.join(", ") } else { "*".into() };
        let rows = [("rows".into(), format!("(SELECT {columns} {})", scope.rows()?))];
        Wrappable::of(&scope.statement(written, &scope.variables.with(&rows))?, &scope.dialect().lexicon())
    }

    fn for_a_figure<'a>(&self, written: &str, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let query = self.query(written, scope)?;
        let (limits, query) = (
            Limits::read(&self.min, &self.max, &self.tolerate, scope)?.of(written, scope),
            format!("{}{}", query.with, query.select),
        );
        let queries = vec![(Rc::clone(&scope.site), query.clone())];
        let judge = move |measured: Measured| {
            let mut found = None;
            scope.site.each_row(&query, |row| match row.0.len() == 1 && found.replace(row).is_none() {
                true => Ok(()),
                false => Err(Error::invalid("the query gives more than one value")
                    .hint("for rows that should not exist, use `failing_rows`")),
            })?;
            limits.finding(found.unwrap_or_default().get(0), measured.is_empty)
        };
        Ok(Plan { queries, ..Plan::new(Vec::new(), judge)? })
    }

    fn for_failing_rows<'a>(&'a self, written: &'a str, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let query = self.query(written, scope)?;
        let (tolerance, mut probes, mut queries) =
            (self.tolerate.for_counting()?, vec![scope.counts(&["*"])?], Vec::new());
        match query.with.is_empty() {
            true => probes.push(scope.probe(format!("FROM ({}) q", query.select), ["count(*)".into()])),
            false => queries.push((Rc::clone(&scope.site), query.inside("count(*)"))),
        }
        let judge = move |mut measured: Measured| {
            if !query.with.is_empty() {
                measured
                    .figures
                    .0
                    .extend(scope.site.rows(&query.inside("count(*)"))?.into_iter().flat_map(|row| row.0));
            }
            let (rows, failing) = (measured.count(0)?, measured.count(1)?);
            let examples: Examples = Box::new(move |masker, most, each| {
                let reads_personal = masker.is_named_in(written);
                scope.site.named_rows(&scope.site.first_rows(&query.inside("*"), most), &mut |names, row| {
                    each(names, masker.row_of_query(names, &row, reads_personal))
                })
            });
            Ok(Finding {
                holds: tolerance.allows(failing, rows),
                message: format!("it gives {failing} failing rows{}", tolerance.remark(failing > 0)),
                doubt: (rows == 0 && !measured.is_empty).then(|| "no row meets its filter".into()),
                figures: serde_json::json!({ "checked": rows, "failing": failing }),
                figure: Some(failing.into()),
                allowed: Bounds { min: None, max: Some(tolerance.of(&rows.into()).into()) },
                examples: Some(examples),
                ..Finding::default()
            })
        };
        Ok(Plan { queries, ..Plan::new(probes, judge)? })
    }
}

impl Check for Sql {
    fn subject(&self) -> String {
        let words = self.failing_rows.iter().chain(&self.figure).flat_map(|query| query.split_whitespace());
        crate::alert::cut(&words.collect::<Vec<_>>().join(" "), 80)
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        match (&self.failing_rows, &self.figure) {
            (None, Some(figure)) => self.for_a_figure(figure, scope),
            (Some(rows), None) if self.min.is_none() && self.max.is_none() => self.for_failing_rows(rows, scope),
            _ => Err(Error::invalid("it needs either `failing_rows`, or `figure` with `min` or `max`")),
        }
    }
}
