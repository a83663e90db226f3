//! Function calls. An aggregate or window call is hoisted out of its expression, and leaves a column in its place.

use sqlparser::ast;

use super::expr::{Place, line_of};
use super::{Binder, for_rules, name_parts, operators, refuse, types, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{
    Aggregate, AggregateCall, Arithmetic, ColumnId, Expr, ExprKind, Ranking, SortKey, WindowCall,
};
use crate::model::{ColumnType, MAX_PRECISION};

const AGGREGATES: [&str; 5] = ["count", "sum", "avg", "min", "max"];

#[derive(Default)]
pub(super) struct Hoisted {
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    pub windows: Vec<(ColumnId, WindowCall)>,
}

fn hoisted<'p>(place: &'p mut Place, name: &str) -> Result<&'p mut Hoisted> {
    place.hoisted.as_deref_mut().ok_or_else(|| Error::invalid(format!("`{name}` cannot be used here")))
}

impl<'a> Binder<'a> {
    pub(super) fn call(&mut self, call: &'a ast::Function, place: &mut Place) -> Result<Expr> {
        let name = name_parts(&call.name).join(".");
        let ast::FunctionArguments::List(list) = &call.args else { return Err(unsupported(format!("`{call}`"))) };
        let is_aggregate = AGGREGATES.contains(&name.as_str());
        let distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let has_other_clauses = !(list.clauses.is_empty() && call.within_group.is_empty() && call.filter.is_none())
            || call.null_treatment.is_some()
            || call.parameters != ast::FunctionArguments::None;
        refuse(&[(&format!("this form of `{name}`"), has_other_clauses || distinct && !is_aggregate)])?;
        let mut arguments = Vec::new();
        for argument in &list.args {
            match argument {
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(argument)) => arguments.push(argument),
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)
                    if name == "count" && !distinct && list.args.len() == 1 => {}
                other => return Err(unsupported(format!("the argument `{other}`"))),
            }
        }
        match &call.over {
            Some(window) => self.window(&name, call, &arguments, window, place),
            None if is_aggregate => {
                if list.args.len() != 1 {
                    return Err(unsupported(format!("`{name}` of {} arguments", list.args.len())));
                }
                let argument = self.exprs(arguments, &mut Place::plain(place.scope))?.pop();
                self.aggregate(&name, argument, distinct, hoisted(place, &name)?)
            }
            None if let Some(function) = for_rules::aggregate_named(&name).filter(|_| self.is_for_rules) => {
                let arguments = self.exprs(arguments, &mut Place::plain(place.scope))?;
                self.aggregate_for_rules(&name, function, arguments, hoisted(place, &name)?)
            }
            None if self.is_for_rules && name.starts_with("dwtasks_") => {
                for_rules::scalar(&name, self.exprs(arguments, place)?)
            }
            None => {
                let arguments = self.exprs(arguments, place)?;
                self.scalar_call(&name, arguments, line_of(&call.name))
            }
        }
    }

    pub(super) fn hoist<C: PartialEq>(&mut self, calls: &mut Vec<(ColumnId, C)>, call: C, ty: ColumnType) -> Expr {
        let id = calls.iter().find(|(_, known)| *known == call).map(|(id, _)| *id).unwrap_or_else(|| {
            calls.push((self.new_field("", ty).id, call));
            calls[calls.len() - 1].0
        });
        Expr { kind: ExprKind::Column(id), ty }
    }

    fn aggregate(&mut self, name: &str, argument: Option<Expr>, distinct: bool, hoisted: &mut Hoisted) -> Result<Expr> {
        let (function, argument, ty) = match (name, argument) {
            ("avg", argument) => {
                // Hive's planner rewrites it so, which decides a decimal average's scale.
                let sum = self.aggregate("sum", argument.clone(), distinct, hoisted)?;
                return operators::arithmetic(
                    Arithmetic::Divide,
                    sum,
                    self.aggregate("count", argument, distinct, hoisted)?,
                );
            }
            ("sum", Some(value)) => match value.ty {
                ColumnType::Decimal(precision, scale) => {
                    (Aggregate::Sum, Some(value), ColumnType::Decimal((precision + 10).min(MAX_PRECISION), scale))
                }
                text if text.is_text() => return Err(unsupported("summing text").hint("CAST it to a number first")),
                number => {
                    let ty = if number.is_integer() { ColumnType::BigInt } else { ColumnType::Double };
                    (Aggregate::Sum, Some(types::expect(value, ty, ColumnType::is_numeric)?), ty)
                }
            },
            ("min" | "max", Some(value)) => {
                let ty = value.ty;
                (if name == "min" { Aggregate::Min } else { Aggregate::Max }, Some(value), ty)
            }
            (_, argument) => (Aggregate::Count, argument, ColumnType::BigInt),
        };
        Ok(self.hoist(&mut hoisted.aggregates, AggregateCall { function, argument, distinct, ty }, ty))
    }

    fn window(
        &mut self,
        name: &str,
        call: &ast::Function,
        arguments: &[&'a ast::Expr],
        window: &'a ast::WindowType,
        place: &mut Place,
    ) -> Result<Expr> {
        let ast::WindowType::WindowSpec(spec @ ast::WindowSpec { window_name: None, .. }) = window else {
            return Err(unsupported("a named window"));
        };
        let function = match name {
            "row_number" if arguments.is_empty() => Ranking::RowNumber,
            "rank" if arguments.is_empty() => Ranking::Rank,
            "dense_rank" if arguments.is_empty() => Ranking::DenseRank,
            _ => {
                let inputs = self.exprs(arguments.iter().copied(), place)?;
                return Ok(self.unresolved(
                    unsupported(format!("`{name}` over a window")),
                    line_of(&call.name),
                    inputs,
                ));
            }
        };
        refuse(&[
            ("a window frame", spec.window_frame.is_some()),
            ("a rank without ORDER BY", spec.order_by.is_empty() && function != Ranking::RowNumber),
        ])?;
        let partition_by = self.exprs(&spec.partition_by, place)?;
        let order_by =
            spec.order_by.iter().map(|key| sort_key(key, self.expr(&key.expr, place)?)).collect::<Result<_>>()?;
        Ok(self.hoist(
            &mut hoisted(place, name)?.windows,
            WindowCall { function, partition_by, order_by },
            ColumnType::Int,
        ))
    }
}

/// NULL is the least value, as in Hive up to 3.1.
pub(super) fn sort_key(written: &ast::OrderByExpr, value: Expr) -> Result<SortKey> {
    refuse(&[(
        "this form of ORDER BY",
        written.with_fill.is_some() || matches!(written.options.sort, Some(ast::OrderBySort::Using(_))),
    )])?;
    let ascending = written.options.sort != Some(ast::OrderBySort::Desc);
    Ok(SortKey { value, ascending, nulls_first: written.options.nulls_first.unwrap_or(ascending) })
}
