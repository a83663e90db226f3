//! Operators, typed as Hive types them.

use super::literal::decimal_shape;
use super::types::{self, cast, cast_all};
use super::unsupported;
use crate::error::{Error, Result};
use crate::hiveql::java_regex;
use crate::hiveql::tree::{Arithmetic, Comparison, Expr, ExprKind, Function};
use crate::model::ColumnType::{self, Boolean, Decimal, Double, Float, Void};
use crate::value::is_valid;

/// Text and a bare NULL count as doubles.
pub fn as_number(value: Expr) -> Result<Expr> {
    match value.ty {
        ty if ty.is_numeric() => Ok(value),
        _ => types::expect(value, Double, ColumnType::is_text),
    }
}

pub fn arithmetic(operator: Arithmetic, left: Expr, right: Expr) -> Result<Expr> {
    let (left, right) = (as_number(left)?, as_number(right)?);
    let function = Function::Arithmetic(operator);
    let common = match types::widest(left.ty, right.ty)? {
        Decimal(..) => {
            // Only a quotient's value depends on the number of digits.
            let shape = |value: &Expr| {
                decimal_shape(value).or(value.ty.as_decimal().filter(|_| operator != Arithmetic::Divide)).ok_or_else(
                    || unsupported("this constant in a division of decimals").hint("write its value as a plain number"),
                )
            };
            let (left_shape, right_shape) = (shape(&left)?, shape(&right)?);
            let operands = vec![
                cast(left, Decimal(left_shape.0, left_shape.1))?,
                cast(right, Decimal(right_shape.0, right_shape.1))?,
            ];
            return Ok(Expr::call(function, operands, types::of_decimal_arithmetic(operator, left_shape, right_shape)));
        }
        _ if operator == Arithmetic::Divide => Double,
        Float if operator == Arithmetic::Remainder => return Err(unsupported("the remainder of floats")),
        common => common,
    };
    Ok(Expr::call(function, cast_all(vec![left, right], common)?, common))
}

pub fn negate(value: Expr) -> Result<Expr> {
    let value = as_number(value)?;
    let ty = value.ty;
    Ok(match value.as_literal() {
        Some(digits) if !digits.starts_with('-') => Expr::literal(format!("-{digits}"), ty),
        _ => Expr::call(Function::Negate, vec![value], ty),
    })
}

pub fn compare(comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
    let is_subtraction =
        |value: &Expr| matches!(value.kind, ExprKind::Call(Function::Arithmetic(Arithmetic::Subtract), _));
    if left.ty.is_text() && right.is_constant() && is_subtraction(&right) && is_subtraction(&right.arguments()[0]) {
        return Err(
            Error::invalid("a date without quotes is a subtraction, and would match no row").hint("write '${dt}'")
        );
    }
    let common = known(match comparison {
        // Hive's answer for text that is no number is NULL, which this operator should never give.
        Comparison::NullSafeEqual => types::widest(left.ty, right.ty)?,
        _ => types::of_comparison(&left, &right)?,
    });
    Ok(Expr::call(Function::Compare(comparison), cast_all(vec![left, right], common)?, Boolean))
}

/// Some type for values that are all a bare NULL.
fn known(ty: ColumnType) -> ColumnType {
    if ty == Void { ColumnType::String } else { ty }
}

pub fn logic(function: Function, operands: Vec<Expr>) -> Result<Expr> {
    Ok(Expr::call(function, operands.into_iter().map(types::boolean).collect::<Result<_>>()?, Boolean))
}

pub fn not_if(negated: bool, condition: Expr) -> Result<Expr> {
    if negated { logic(Function::Not, vec![condition]) } else { Ok(condition) }
}

pub fn is_null(value: Expr) -> Expr {
    Expr::call(Function::IsNull, vec![value], Boolean)
}

/// One type for a value and all that it is tested against, as IN and BETWEEN need.
/// Hive's versions disagree on text against numbers here, so only dates may be given as text.
fn of_candidates(value: &Expr, candidates: &[Expr]) -> Result<ColumnType> {
    let is_date_as_text = |candidate: &&Expr| value.ty.is_temporal() && candidate.ty.is_text();
    let others = candidates.iter().filter(|candidate| !is_date_as_text(candidate));
    others.map(|candidate| candidate.ty).try_fold(value.ty, types::widest).map(known)
}

pub fn is_in(value: Expr, mut list: Vec<Expr>) -> Result<Expr> {
    let common = of_candidates(&value, &list)?;
    // Hive cuts each candidate to the value's type, so that 2 is in (2.5).
    let scale = |ty: ColumnType| ty.as_decimal().map(|(_, scale)| scale);
    let fits = |candidate: &Expr| {
        types::widest(value.ty, candidate.ty).is_ok_and(|wider| wider == value.ty)
            || candidate.as_literal().is_some_and(|text| is_valid(text, value.ty) && scale(common) == scale(value.ty))
    };
    if value.ty.is_numeric() && !list.iter().all(fits) {
        return Err(
            unsupported(format!("a {} IN a list of {common}", value.ty)).hint("CAST the value to the list's type")
        );
    }
    list.insert(0, value);
    Ok(Expr::call(Function::In, cast_all(list, common)?, Boolean))
}

/// `values` holds the tested value twice, since it is compared twice, and `start` is a copy of the lower bound.
pub fn between(values: [Expr; 2], start: Expr, bounds: [Expr; 2]) -> Result<Expr> {
    let common = of_candidates(&values[0], &bounds)?;
    let sides = [Comparison::GreaterOrEqual, Comparison::LessOrEqual].into_iter().zip(values).zip(bounds);
    let side = |((comparison, value), bound)| compare(comparison, cast(value, common)?, cast(bound, common)?);
    let both = logic(Function::And, sides.map(side).collect::<Result<_>>()?)?;
    // Without a lower bound, Hive's answer is NULL even for a value above the upper one.
    match start.as_literal() {
        Some(_) if !start.ty.is_text() || common.is_text() => Ok(both),
        _ => case(vec![(is_null(cast(start, common)?), Expr::null(Boolean))], both),
    }
}

fn constant_pattern(pattern: &Expr) -> Result<&str> {
    pattern
        .as_literal()
        .filter(|_| pattern.ty.is_text())
        .ok_or_else(|| unsupported("a pattern that is not constant text"))
}

pub fn like(value: Expr, pattern: Expr) -> Result<Expr> {
    if constant_pattern(&pattern)?.replace(r"\%", "").replace(r"\_", "").contains('\\') {
        return Err(unsupported("a backslash in LIKE, other than before % or _,"));
    }
    Ok(Expr::call(Function::Like, vec![super::functions::printed(value)?, pattern], Boolean))
}

pub fn matches(value: Expr, pattern: Expr) -> Result<Expr> {
    match constant_pattern(&pattern)? {
        "" => Err(unsupported("an empty regular expression")),
        java => Ok(Expr::call(
            Function::Matches(java_regex::translate(java)?),
            vec![super::functions::printed(value)?],
            Boolean,
        )),
    }
}

pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Expr) -> Result<Expr> {
    let ty = types::of_branches(branches.iter().map(|(_, result)| result).chain([&otherwise]))?;
    let mut arguments = Vec::new();
    for (condition, result) in branches {
        arguments.extend([types::boolean(condition)?, cast(result, ty)?]);
    }
    arguments.push(cast(otherwise, ty)?);
    Ok(Expr::call(Function::Case, arguments, ty))
}
