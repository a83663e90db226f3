//! Whole queries: WITH, UNION, ORDER BY, LIMIT, and the rows of an INSERT.

use sqlparser::ast::{self, SetExpr, SetQuantifier};

use super::expr::Place;
use super::select::sorted;
use super::{Binder, Scope, refuse, types, unsupported};
use crate::error::{At, Error, Result};
use crate::hiveql::tree::{Expr, Field, Query, Relation};
use crate::model::{Column, ColumnType};

impl<'a> Binder<'a> {
    pub fn query(&mut self, query: &'a ast::Query) -> Result<Query> {
        self.within(query, |binder| {
            let outer = binder.common_tables.len();
            binder.common_tables.extend(query.with.iter().flat_map(|with| &with.cte_tables));
            let bound = binder.clauses(query);
            binder.common_tables.truncate(outer);
            bound
        })
    }

    fn clauses(&mut self, query: &'a ast::Query) -> Result<Query> {
        let is_odd = query.fetch.is_some()
            || query.for_clause.is_some()
            || query.settings.is_some()
            || query.format_clause.is_some();
        refuse(&[
            ("WITH RECURSIVE", query.with.as_ref().is_some_and(|with| with.recursive)),
            ("this form of query", is_odd || !query.locks.is_empty() || !query.pipe_operators.is_empty()),
        ])?;
        let order_by = match &query.order_by {
            None => &[][..],
            Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), interpolate: None }) => keys,
            Some(other) => return Err(unsupported(other)),
        };
        let Query { root, fields } = match &*query.body {
            SetExpr::Select(select) => self.select(select, order_by)?,
            body => {
                let Query { root, fields } = self.body(body)?;
                let aliases: Vec<_> = fields.iter().map(|field| (field.name.clone(), field.expr())).collect();
                let order =
                    self.order(order_by, &mut Place { scope: &Scope::default(), aliases: &aliases, hoisted: None })?;
                Query { root: sorted(root, order), fields }
            }
        };
        let root = match &query.limit_clause {
            None => root,
            Some(ast::LimitClause::LimitOffset { limit: Some(rows), offset: None, limit_by })
                if limit_by.is_empty()
                    && let Ok(rows) = rows.to_string().parse::<u32>() =>
            {
                Relation::Limit { input: Box::new(root), rows: rows as usize }
            }
            Some(other) => return Err(unsupported(format!("`{}`", other.to_string().trim()))),
        };
        Ok(Query { root, fields })
    }

    fn body(&mut self, body: &'a SetExpr) -> Result<Query> {
        self.within(body, |binder| match body {
            SetExpr::Select(select) => binder.select(select, &[]),
            SetExpr::Query(query) => binder.query(query),
            SetExpr::SetOperation { op: ast::SetOperator::Union, set_quantifier, left, right }
                if matches!(set_quantifier, SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None) =>
            {
                let (left, right) = (binder.body(left)?, binder.body(right)?);
                binder.union(left, right, *set_quantifier == SetQuantifier::All)
            }
            SetExpr::SetOperation { op, set_quantifier, .. } => {
                Err(unsupported(format!("{op} {set_quantifier}").trim()))
            }
            other => Err(unsupported(format!("`{other}`"))),
        })
    }

    fn union(&mut self, left: Query, right: Query, keeps_duplicates: bool) -> Result<Query> {
        if left.fields.len() != right.fields.len() {
            return Err(Error::invalid(format!(
                "the sides of UNION have {} and {} columns",
                left.fields.len(),
                right.fields.len()
            )));
        }
        let mut fields = Vec::new();
        for (first, second) in left.fields.iter().zip(&right.fields) {
            fields.push(self.new_field(
                &first.name,
                types::of_union(first.ty, second.ty).at(format!("UNION, column `{}`", first.name))?,
            ));
        }
        let side = |side: Query| {
            let column = |(from, to): (&Field, &Field)| Ok((to.id, types::cast(from.expr(), to.ty)?));
            let columns = side.fields.iter().zip(&fields).map(column).collect::<Result<_>>()?;
            Ok::<_, Error>(Relation::Project { input: Box::new(side.root), columns })
        };
        let mut root = Relation::Union(vec![side(left)?, side(right)?]);
        if !keeps_duplicates {
            let all = std::mem::take(&mut fields);
            fields.extend(all.iter().map(|field| self.new_field(&field.name, field.ty)));
            let keys = fields.iter().zip(&all).map(|(key, field)| (key.id, field.expr())).collect();
            root = Relation::Aggregate { input: Box::new(root), keys, calls: Vec::new() };
        }
        Ok(Query { root, fields })
    }

    /// What an INSERT writes: its query or VALUES, cast to the table's columns by position.
    pub fn inserted_rows(&mut self, query: &'a ast::Query, columns: &[Column]) -> Result<Query> {
        let assigned = |values: Vec<Expr>| {
            if values.len() != columns.len() {
                return Err(Error::invalid(format!(
                    "the table has {} columns and the INSERT gives {}",
                    columns.len(),
                    values.len()
                )));
            }
            let assign = |(value, column): (Expr, &Column)| {
                assignment(value, column.column_type).at(format!("column `{}`", column.name))
            };
            values.into_iter().zip(columns).map(assign).collect::<Result<Vec<_>>>()
        };
        if let (SetExpr::Values(values), None, None) = (&*query.body, &query.order_by, &query.limit_clause) {
            let mut rows = Vec::new();
            for row in &values.rows {
                rows.push(
                    self.within(row, |binder| {
                        assigned(binder.exprs(row.iter(), &mut Place::plain(&Scope::default()))?)
                    })?,
                );
            }
            let fields: Vec<_> =
                columns.iter().map(|column| self.new_field(&column.name, column.column_type)).collect();
            return Ok(Query {
                root: Relation::Values { columns: fields.iter().map(|field| field.id).collect(), rows },
                fields,
            });
        }
        let Query { root, fields } = self.query(query)?;
        let values = assigned(fields.iter().map(Field::expr).collect())?;
        Ok(self.project(root, columns.iter().map(|column| column.name.clone()).zip(values).collect()))
    }
}

/// Into a text column, Hive's output would depend on the file format: `true` or `TRUE`.
fn assignment(value: Expr, to: ColumnType) -> Result<Expr> {
    refuse(&[("writing a boolean to a text column", value.ty == ColumnType::Boolean && to.is_text())])?;
    types::cast(value, to)
}
