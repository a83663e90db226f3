//! FROM: tables, subqueries and joins.

use std::sync::Arc;

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::expr::Place;
use super::{Binder, Scope, lower, name_parts, refuse, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{JoinKind, Query, Relation};
use crate::model::TableName;

type Input = (Relation, Scope);

fn alias_name(alias: &ast::TableAlias) -> Result<String> {
    refuse(&[("naming columns in a table alias", !alias.columns.is_empty() || alias.at.is_some())])?;
    Ok(lower(&alias.name))
}

impl<'a> Binder<'a> {
    /// As in Hive, a comma is a join like any other, and all are taken from left to right.
    pub(super) fn from(&mut self, tables: &'a [ast::TableWithJoins]) -> Result<Input> {
        let depth = self.depth;
        let mut joined = None;
        for table in tables {
            let mut left = match (joined, self.table(&table.relation)?) {
                (Some(earlier), next) => self.join(earlier, next, JoinKind::Inner, &JoinConstraint::None)?,
                (None, first) => first,
            };
            for join in &table.joins {
                // Each join makes the tree a level deeper.
                self.depth += 1;
                left = self.within(&join.relation, |binder| {
                    let (kind, constraint) =
                        join_kind(&join.join_operator).ok_or_else(|| unsupported("this kind of join"))?;
                    let right = binder.table(&join.relation)?;
                    binder.join(left, right, kind, constraint)
                })?;
            }
            joined = Some(left);
            self.depth += 1;
        }
        self.depth = depth;
        Ok(joined.unwrap_or((Relation::Values { columns: Vec::new(), rows: vec![Vec::new()] }, Scope::default())))
    }

    fn join(
        &mut self,
        (left, mut scope): Input,
        (right, right_scope): Input,
        kind: JoinKind,
        constraint: &'a JoinConstraint,
    ) -> Result<Input> {
        if let Some((name, _)) =
            right_scope.0.first().filter(|(name, _)| scope.0.iter().any(|(known, _)| known == name))
        {
            return Err(Error::invalid(format!("`{name}` names two tables")).hint("give one of them an alias"));
        }
        let left_columns = scope.0.len();
        scope.0.extend(right_scope.0);
        let on = match constraint {
            JoinConstraint::On(condition) => Some(self.condition(condition, &mut Place::plain(&scope))?),
            JoinConstraint::None if kind == JoinKind::Inner => None,
            _ => return Err(unsupported("a join without ON")),
        };
        if kind == JoinKind::LeftSemi {
            scope.0.truncate(left_columns);
        }
        Ok((Relation::Join { left: Box::new(left), right: Box::new(right), kind, on }, scope))
    }

    fn table(&mut self, syntax: &'a TableFactor) -> Result<Input> {
        self.within(syntax, |binder| {
            let (query, name) = match syntax {
                TableFactor::Table {
                    name,
                    alias,
                    args: None,
                    version: None,
                    with_ordinality: false,
                    json_path: None,
                    sample: None,
                    inheritance: None,
                    with_hints,
                    partitions,
                    index_directives,
                } if with_hints.is_empty() && partitions.is_empty() && index_directives.is_empty() => {
                    let mut parts = name_parts(name);
                    (
                        binder.named_table(&parts)?,
                        alias.as_ref().map_or(Ok(parts.pop().unwrap_or_default()), alias_name)?,
                    )
                }
                TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                    let alias = alias.as_ref().ok_or_else(|| Error::invalid("a subquery in FROM needs an alias"))?;
                    (binder.query(subquery)?, alias_name(alias)?)
                }
                other => return Err(unsupported(format!("`{other}` in FROM"))),
            };
            Ok((query.root, Scope::of(&name, query.fields)))
        })
    }

    fn named_table(&mut self, parts: &[String]) -> Result<Query> {
        let name = match parts {
            [name]
                if let Some(index) = self.common_tables.iter().rposition(|table| lower(&table.alias.name) == *name) =>
            {
                let later = self.common_tables.split_off(index);
                let query = alias_name(&later[0].alias).and_then(|_| self.query(&later[0].query));
                self.common_tables.extend(later);
                return query;
            }
            [table] => TableName::new(self.database, table)?,
            [database, table] => TableName::new(database, table)?,
            _ => return Err(Error::invalid(format!("`{}` is not a table name", parts.join(".")))),
        };
        let table = Arc::new((self.find_table)(&name)?);
        self.tables.push(name);
        let fields: Vec<_> =
            table.all_columns().map(|column| self.new_field(&column.name, column.column_type)).collect();
        Ok(Query { root: Relation::Scan { table, columns: fields.iter().map(|field| field.id).collect() }, fields })
    }
}

fn join_kind(operator: &JoinOperator) -> Option<(JoinKind, &JoinConstraint)> {
    Some(match operator {
        JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (JoinKind::Inner, on),
        JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
        JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
        JoinOperator::FullOuter(on) => (JoinKind::Full, on),
        JoinOperator::LeftSemi(on) => (JoinKind::LeftSemi, on),
        _ => return None,
    })
}
