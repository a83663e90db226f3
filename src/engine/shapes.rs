//! The forms of expression that have a cheaper way to the same answer.

use crate::hiveql::tree::{Comparison, Expr, ExprKind, Function};
use crate::model::ColumnType;

pub fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Call(Function::And, parts) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![condition],
    }
}

/// What `count(…)` of an expression comes to.
pub enum Counted<'a> {
    /// Those that are not NULL.
    Values(&'a Expr),
    Trues(&'a Expr),
}

fn argument_of<'a>(value: &'a Expr, wanted: &Function) -> Option<&'a Expr> {
    matches!(&value.kind, ExprKind::Call(function, _) if function == wanted).then(|| &value.arguments()[0])
}

pub fn counted(argument: &Expr) -> Counted<'_> {
    match (argument_of(argument, &Function::Case), argument.arguments()) {
        (Some(condition), [_, result, otherwise])
            if result.as_literal() == Some("1")
                && result.ty.is_integer()
                && otherwise.kind == ExprKind::Literal(None) =>
        {
            let present = argument_of(condition, &Function::Not).and_then(|test| argument_of(test, &Function::IsNull));
            present.map_or(Counted::Trues(condition), Counted::Values)
        }
        _ => Counted::Values(argument),
    }
}

/// Whether a condition on one column that holds for two values holds for all between them.
pub fn is_interval(condition: &Expr) -> bool {
    conjuncts(condition).iter().all(|part| match &part.kind {
        ExprKind::Call(Function::Compare(comparison), sides) => {
            *comparison != Comparison::NotEqual && keeps_order(&sides[0]) && sides[1].is_constant()
        }
        _ => false,
    })
}

/// A column, or one cast to a type that holds all its values.
fn keeps_order(value: &Expr) -> bool {
    let Some(source) = argument_of(value, &Function::Cast) else { return matches!(value.kind, ExprKind::Column(_)) };
    let is_wider = match (source.ty.as_decimal(), value.ty.as_decimal()) {
        _ if value.ty.is_integer() && !source.ty.is_integer() => false,
        (Some((digits, places)), Some((room, kept))) => kept >= places && room - kept >= digits - places,
        _ => (source.ty, value.ty) == (ColumnType::Date, ColumnType::Timestamp),
    };
    is_wider && keeps_order(source)
}
