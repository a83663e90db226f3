//! Hive's typing: which casts exist, and the common type of two values.

use super::unsupported;
use crate::error::Result;
use crate::hiveql::tree::{Arithmetic, Expr, ExprKind, Function};
use crate::model::ColumnType::{self, *};
use crate::model::MAX_PRECISION;

pub fn cast(value: Expr, to: ColumnType) -> Result<Expr> {
    let from = value.ty;
    let allowed = match (from, to) {
        _ if from == to => return Ok(value),
        (Void, _) if value.kind == ExprKind::Literal(None) => return Ok(Expr::null(to)),
        (Void, _) => true,
        (Binary, _) | (_, Void) => false,
        (_, String | Varchar(_)) => true,
        // Which words count as false depends on Hive's version.
        (String | Varchar(_), _) => to != Boolean,
        (Date | Timestamp, _) => to.is_temporal(),
        (Boolean, _) => to.is_integer(),
        _ => to.is_numeric() || to == Boolean && from.is_integer(),
    };
    if allowed {
        Ok(Expr::call(Function::Cast, vec![value], to))
    } else {
        Err(unsupported(format!("a cast from {from} to {to}")))
    }
}

pub fn cast_all(values: Vec<Expr>, to: ColumnType) -> Result<Vec<Expr>> {
    values.into_iter().map(|value| cast(value, to)).collect()
}

/// A cast that only changes how a value is held: the value must be of a type that `takes` accepts.
pub fn expect(value: Expr, to: ColumnType, takes: impl Fn(ColumnType) -> bool) -> Result<Expr> {
    if value.ty == Void || takes(value.ty) {
        cast(value, to)
    } else {
        Err(unsupported(format!("a {} in place of a {to}", value.ty)))
    }
}

pub fn boolean(value: Expr) -> Result<Expr> {
    expect(value, Boolean, |ty| ty == Boolean)
}

fn mixing(left: ColumnType, right: ColumnType) -> crate::error::Error {
    unsupported(format!("mixing {left} with {right}")).hint("CAST one side to the other's type")
}

/// The common type of two values of one family: numbers, text, or dates and times.
pub fn widest(left: ColumnType, right: ColumnType) -> Result<ColumnType> {
    Ok(match (left, right) {
        (Void, other) | (other, Void) => other,
        _ if left.is_text() && right.is_text() => String,
        _ if left == right => left,
        _ if left.is_temporal() && right.is_temporal() => Timestamp,
        (Double, other) | (other, Double) if other.is_numeric() => Double,
        _ if left.is_integer() && right.is_integer() => std::cmp::max_by_key(left, right, |ty| ty.as_decimal()),
        // Hive's planner and its runtime disagree on a float beside an exact number, so that is refused here too.
        _ => {
            let ((left, left_scale), (right, right_scale)) =
                left.as_decimal().zip(right.as_decimal()).ok_or_else(|| mixing(left, right))?;
            let whole = (left - left_scale).max(right - right_scale);
            let scale = left_scale.max(right_scale).min(MAX_PRECISION - whole);
            Decimal(whole + scale, scale)
        }
    })
}

/// Unlike anywhere else, a decimal is not widened to hold an integer, which becomes NULL if it does not fit.
pub fn of_union(left: ColumnType, right: ColumnType) -> Result<ColumnType> {
    match (left, right) {
        (decimal @ Decimal(..), other) | (other, decimal @ Decimal(..)) if other.is_integer() => Ok(decimal),
        _ => widest(left, right),
    }
}

/// The type of CASE, IF and COALESCE: text takes in numbers and dates.
pub fn of_branches<'a>(branches: impl IntoIterator<Item = &'a Expr>) -> Result<ColumnType> {
    let types: Vec<ColumnType> = branches.into_iter().map(|branch| branch.ty).filter(|ty| *ty != Void).collect();
    let others = types.iter().filter(|ty| !ty.is_text());
    if types.iter().any(|ty| ty.is_text()) && others.clone().all(|ty| ty.is_numeric() || ty.is_temporal()) {
        return Ok(String);
    }
    types.into_iter().try_fold(Void, widest)
}

/// The type in which two values are compared.
pub fn of_comparison(left: &Expr, right: &Expr) -> Result<ColumnType> {
    let (text, other) = match (left.ty.is_text(), right.ty.is_text()) {
        (true, false) if right.ty != Void => (left, right),
        (false, true) if left.ty != Void => (right, left),
        _ => return widest(left.ty, right.ty),
    };
    match (text.as_literal(), other.ty) {
        (_, Date | Timestamp) => Ok(other.ty),
        // Hive reads a constant as the other side's type, which keeps all 19 digits of an id.
        (Some(constant), ty) if ty.is_numeric() => {
            let spelt = super::literal::number(constant.strip_prefix('-').unwrap_or(constant), false);
            widest(spelt.map_err(|_| unsupported(format!("comparing a {ty} with '{constant}'")))?.ty, ty)
        }
        (None, ty) if ty.is_numeric() && ty != Float => Ok(Double),
        _ => Err(mixing(left.ty, right.ty)),
    }
}

pub fn of_decimal_arithmetic(
    operator: Arithmetic,
    (left, left_scale): (u8, u8),
    (right, right_scale): (u8, u8),
) -> ColumnType {
    const LEAST_SCALE: u8 = 6;
    let (left_whole, right_whole) = (left - left_scale, right - right_scale);
    let (whole, scale) = match operator {
        Arithmetic::Add | Arithmetic::Subtract => (left_whole.max(right_whole) + 1, left_scale.max(right_scale)),
        Arithmetic::Multiply => (left_whole + right_whole + 1, left_scale + right_scale),
        Arithmetic::Divide => (left_whole + right_scale, LEAST_SCALE.max(left_scale + right + 1)),
        Arithmetic::Remainder => (left_whole.min(right_whole), left_scale.max(right_scale)),
    };
    match whole + scale <= MAX_PRECISION {
        true => Decimal(whole + scale, scale),
        false => Decimal(MAX_PRECISION, MAX_PRECISION.saturating_sub(whole).max(scale.min(LEAST_SCALE))),
    }
}
