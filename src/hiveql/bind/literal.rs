//! Constants and their types.

use arrow::array::StringArray;
use sqlparser::ast;

use super::{types, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{Arithmetic, Expr, ExprKind, Function};
use crate::model::{ColumnType, MAX_PRECISION};
use crate::value::{Reading, cell_text, parse_column};

pub fn value(value: &ast::Value) -> Result<Expr> {
    match value {
        ast::Value::Null => Ok(Expr::null(ColumnType::Void)),
        ast::Value::Boolean(value) => Ok(Expr::literal(value.to_string(), ColumnType::Boolean)),
        ast::Value::SingleQuotedString(text) => Ok(Expr::literal(text, ColumnType::String)),
        ast::Value::Number(digits, long) => number(digits, *long),
        other => Err(unsupported(format!("the constant {other}"))),
    }
}

/// `DATE '2024-01-15'` and `TIMESTAMP '…'`.
pub fn typed(written: &ast::TypedString) -> Result<Expr> {
    match written.data_type.to_string().parse() {
        Ok(ty @ (ColumnType::Date | ColumnType::Timestamp)) => types::cast(value(&written.value.value)?, ty),
        _ => Err(unsupported(format!("the constant {written}"))),
    }
}

/// An unsigned number. Hive drops a decimal's trailing zeros before typing it, so 1.50 is a decimal(2,1).
pub fn number(digits: &str, long: bool) -> Result<Expr> {
    let wrong = || Error::invalid(format!("`{digits}` is not a number of up to {MAX_PRECISION} digits"));
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') || digits.parse::<f64>().is_err() {
        return Err(wrong());
    }
    let ty = if !long && digits.parse::<i32>().is_ok() {
        ColumnType::Int
    } else if digits.parse::<i64>().is_ok() {
        ColumnType::BigInt
    } else if long {
        return Err(Error::invalid(format!("`{digits}L` is not a bigint")));
    } else if digits.contains(['e', 'E']) {
        ColumnType::Double
    } else {
        let (precision, scale) =
            Some(shape(digits)).filter(|(precision, _)| *precision <= MAX_PRECISION).ok_or_else(wrong)?;
        ColumnType::Decimal(precision, scale)
    };
    Ok(Expr::literal(digits, ty))
}

/// The value of a constant that is an exact number, where it takes no more than casts and sums of integers.
fn worked_out(value: &Expr) -> Option<String> {
    let text = match (&value.kind, value.arguments()) {
        (ExprKind::Literal(text), _) => text.clone()?,
        (ExprKind::Call(Function::Cast, _), [from]) if from.ty.is_numeric() || from.ty.is_text() => worked_out(from)?,
        (ExprKind::Call(Function::Arithmetic(operator), _), [left, right]) if value.ty.is_integer() => {
            let (left, right): (i128, i128) = (worked_out(left)?.parse().ok()?, worked_out(right)?.parse().ok()?);
            match operator {
                Arithmetic::Add => (left + right).to_string(),
                Arithmetic::Subtract => (left - right).to_string(),
                Arithmetic::Multiply => (left * right).to_string(),
                _ => return None,
            }
        }
        _ => return None,
    };
    cell_text(&parse_column(&StringArray::from(vec![text]), value.ty, Reading::Hive), 0).ok()?
}

/// In decimal arithmetic, a constant has only as many digits as its value needs. `None` if we cannot tell how many.
pub fn decimal_shape(value: &Expr) -> Option<(u8, u8)> {
    if value.is_constant() { worked_out(value).map(|digits| shape(&digits)) } else { value.ty.as_decimal() }
}

/// The precision and scale of a plain number, without its leading and trailing zeros.
fn shape(digits: &str) -> (u8, u8) {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (whole, scale) = (whole.trim_start_matches(['-', '0']).len(), fraction.trim_end_matches('0').len());
    ((whole + scale).clamp(1, u8::MAX.into()) as u8, scale as u8)
}
