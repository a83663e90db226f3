//! Constants and their types.

use sqlparser::ast;

use super::{types, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::Expr;
use crate::model::{ColumnType, MAX_PRECISION};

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
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let (whole, scale) = (whole.trim_start_matches('0').len(), fraction.trim_end_matches('0').len());
        if whole + scale > MAX_PRECISION.into() {
            return Err(wrong());
        }
        ColumnType::Decimal(((whole + scale) as u8).max(1), scale as u8)
    };
    Ok(Expr::literal(digits, ty))
}

/// In decimal arithmetic, an integer constant has only as many digits as it is written with.
pub fn decimal_shape(value: &Expr) -> Option<(u8, u8)> {
    match value.as_literal() {
        Some(digits) if value.ty.is_integer() => Some((digits.trim_start_matches(['-', '0']).len().max(1) as u8, 0)),
        _ => value.ty.as_decimal(),
    }
}
