//! One SELECT: its list, grouping, windows and order.

use sqlparser::ast::{self, SelectItem};

use super::calls::{Hoisted, sort_key};
use super::expr::Place;
use super::{Binder, Scope, lower, name_parts, refuse, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{ColumnId, Expr, ExprKind, Field, Query, Relation, SortKey};
use crate::model::ColumnType;

/// The select list, as names and values.
type Items = Vec<(String, Expr)>;

fn group_by(select: &ast::Select) -> Result<&[ast::Expr]> {
    let is_odd = select.top.is_some()
        || select.select_modifiers.is_some()
        || select.exclude.is_some()
        || select.into.is_some()
        || select.prewhere.is_some()
        || select.value_table_mode.is_some()
        || !select.connect_by.is_empty()
        || select.flavor != ast::SelectFlavor::Standard
        || matches!(select.distinct, Some(ast::Distinct::On(_)));
    refuse(&[
        ("LATERAL VIEW", !select.lateral_views.is_empty()),
        ("CLUSTER BY", !select.cluster_by.is_empty()),
        ("DISTRIBUTE BY", !select.distribute_by.is_empty()),
        ("SORT BY", !select.sort_by.is_empty()),
        ("a WINDOW clause", !select.named_window.is_empty()),
        ("QUALIFY", select.qualify.is_some()),
        ("this form of SELECT", is_odd),
    ])?;
    match &select.group_by {
        ast::GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => Ok(keys),
        _ => Err(unsupported("GROUP BY with ROLLUP, CUBE or GROUPING SETS")),
    }
}

/// Replaces each part of `value` that is a key with that key's column. Any other column of `scope` is an error.
fn onto_keys(value: &mut Expr, keys: &[(ColumnId, Expr)], scope: &Scope) -> Result<()> {
    if let Some((id, _)) = keys.iter().find(|(_, key)| key == value) {
        value.kind = ExprKind::Column(*id);
        return Ok(());
    }
    match &mut value.kind {
        ExprKind::Column(id) => match scope.0.iter().find(|(_, field)| field.id == *id) {
            Some((_, field)) => {
                Err(Error::invalid(format!("`{}` is neither grouped nor inside an aggregate", field.name)))
            }
            None => Ok(()),
        },
        ExprKind::Call(_, arguments) => arguments.iter_mut().try_for_each(|argument| onto_keys(argument, keys, scope)),
        _ => Ok(()),
    }
}

impl<'a> Binder<'a> {
    pub(super) fn select(&mut self, select: &'a ast::Select, order_by: &'a [ast::OrderByExpr]) -> Result<Query> {
        let group_by = group_by(select)?;
        let (mut root, scope) = self.from(&select.from)?;
        if let Some(condition) = &select.selection {
            root = Relation::Filter {
                condition: self.condition(condition, &mut Place::plain(&scope))?,
                input: Box::new(root),
            };
        }
        let keys = self.exprs(group_by, &mut Place::plain(&scope))?;
        let mut hoisted = Hoisted::default();
        let mut items =
            self.items(&select.projection, &mut Place { scope: &scope, aliases: &[], hoisted: Some(&mut hoisted) })?;
        let mut having = select
            .having
            .as_ref()
            .map(|having| self.having(having, &items, &keys, &scope, &mut hoisted))
            .transpose()?;
        let mut order =
            self.order(order_by, &mut Place { scope: &scope, aliases: &items, hoisted: Some(&mut hoisted) })?;

        let Hoisted { aggregates, mut windows } = hoisted;
        if !keys.is_empty() || !aggregates.is_empty() {
            let keys = self.distinct_columns(keys);
            let in_windows = windows.iter_mut().flat_map(|(_, call)| {
                call.partition_by.iter_mut().chain(call.order_by.iter_mut().map(|key| &mut key.value))
            });
            let values = items
                .iter_mut()
                .map(|(_, value)| value)
                .chain(&mut having)
                .chain(order.iter_mut().map(|key| &mut key.value));
            values.chain(in_windows).try_for_each(|value| onto_keys(value, &keys, &scope))?;
            root = Relation::Aggregate { input: Box::new(root), keys, calls: aggregates };
        } else if having.is_some() {
            return Err(Error::invalid("HAVING needs GROUP BY"));
        }
        if let Some(condition) = having {
            root = Relation::Filter { input: Box::new(root), condition };
        }
        for (column, call) in windows {
            root = Relation::Window { input: Box::new(root), column, call };
        }
        if select.distinct == Some(ast::Distinct::Distinct) {
            let keys = self.distinct_columns(items.iter().map(|(_, value)| value.clone()).collect());
            if order.iter().any(|key| !items.iter().any(|(_, value)| *value == key.value)) {
                return Err(Error::invalid("with SELECT DISTINCT, ORDER BY takes only what is selected"));
            }
            let values = items.iter_mut().map(|(_, value)| value).chain(order.iter_mut().map(|key| &mut key.value));
            values.into_iter().try_for_each(|value| onto_keys(value, &keys, &scope))?;
            root = Relation::Aggregate { input: Box::new(root), keys, calls: Vec::new() };
        }
        Ok(self.project(sorted(root, order), items))
    }

    pub(super) fn project(&mut self, input: Relation, items: Items) -> Query {
        let (fields, columns) = items
            .into_iter()
            .map(|(name, value)| {
                let field = self.new_field(name, value.ty);
                let id = field.id;
                (field, (id, value))
            })
            .unzip();
        Query { root: Relation::Project { input: Box::new(input), columns }, fields }
    }

    fn distinct_columns(&mut self, values: Vec<Expr>) -> Vec<(ColumnId, Expr)> {
        let mut columns: Vec<(ColumnId, Expr)> = Vec::new();
        for value in values {
            if !columns.iter().any(|(_, known)| *known == value) {
                columns.push((self.new_field("", value.ty).id, value));
            }
        }
        columns
    }

    fn items(&mut self, list: &'a [SelectItem], place: &mut Place) -> Result<Items> {
        let mut items = Items::new();
        for item in list {
            let (value, alias) = match item {
                SelectItem::UnnamedExpr(value) => (value, None),
                SelectItem::ExprWithAlias { expr, alias } if alias.quote_style != Some('\'') => (expr, Some(alias)),
                wildcard => {
                    items.extend(
                        expand(wildcard, place.scope)?.into_iter().map(|field| (field.name.clone(), field.expr())),
                    );
                    continue;
                }
            };
            let name = match (alias, value) {
                (Some(name), _) | (None, ast::Expr::Identifier(name)) => lower(name),
                (None, ast::Expr::CompoundIdentifier(parts)) => parts.last().map(lower).unwrap_or_default(),
                _ => format!("_c{}", items.len()),
            };
            items.push((name, self.expr(value, place)?));
        }
        Ok(items)
    }

    /// HAVING sees the select list's names, except where a grouped column has the same name.
    fn having(
        &mut self,
        syntax: &'a ast::Expr,
        items: &Items,
        keys: &[Expr],
        scope: &Scope,
        hoisted: &mut Hoisted,
    ) -> Result<Expr> {
        let is_grouped_column =
            |name: &str| scope.0.iter().any(|(_, field)| field.name == name && keys.contains(&field.expr()));
        let aliases: Items = items.iter().filter(|(name, _)| !is_grouped_column(name)).cloned().collect();
        let condition = self.condition(syntax, &mut Place { scope, aliases: &aliases, hoisted: Some(hoisted) })?;
        fn uses(value: &Expr, column: ColumnId) -> bool {
            value.kind == ExprKind::Column(column) || value.arguments().iter().any(|argument| uses(argument, column))
        }
        refuse(&[(
            "a window function in HAVING",
            hoisted.windows.iter().any(|(column, _)| uses(&condition, *column)),
        )])?;
        Ok(condition)
    }

    /// A whole number stands for a position in the select list, which is `place.aliases`.
    pub(super) fn order(&mut self, keys: &'a [ast::OrderByExpr], place: &mut Place) -> Result<Vec<SortKey>> {
        let mut bound = Vec::new();
        for key in keys {
            let mut value = self.expr(&key.expr, place)?;
            if let (ast::Expr::Value(_), ColumnType::Int, Some(position)) = (&key.expr, value.ty, value.as_literal()) {
                let item =
                    position.parse::<usize>().ok().and_then(|position| place.aliases.get(position.checked_sub(1)?));
                value = item
                    .ok_or_else(|| Error::invalid(format!("ORDER BY {position}: there is no such column")))?
                    .1
                    .clone();
            }
            bound.push(sort_key(key, value)?);
        }
        Ok(bound)
    }
}

pub(super) fn sorted(input: Relation, keys: Vec<SortKey>) -> Relation {
    if keys.is_empty() { input } else { Relation::Sort { input: Box::new(input), keys } }
}

fn expand<'s>(wildcard: &SelectItem, scope: &'s Scope) -> Result<Vec<&'s Field>> {
    let table = match wildcard {
        SelectItem::Wildcard(options) if options.to_string().is_empty() => None,
        SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(table), options)
            if options.to_string().is_empty() =>
        {
            Some(name_parts(table).join("."))
        }
        other => return Err(unsupported(format!("`{other}` in the select list"))),
    };
    let of_table = scope.0.iter().filter(|(name, _)| table.as_ref().is_none_or(|table| table == name));
    let fields: Vec<_> = of_table.map(|(_, field)| field).collect();
    if fields.is_empty() { Err(Error::invalid(format!("`{wildcard}` matches no table"))) } else { Ok(fields) }
}
