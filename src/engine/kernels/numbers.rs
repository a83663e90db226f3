//! Arithmetic that gives NULL where DataFusion's would fail or differ.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::compute;
use arrow::datatypes::*;

use super::cast::narrowed;
use super::decimal::{self, Scales};
use crate::error::Result;
use crate::hiveql::tree::{Arithmetic, Rounding};
use crate::model::{ColumnType, MAX_PRECISION};
use crate::value::number;

fn scale_of(values: &dyn Array) -> i32 {
    values.as_primitive::<Decimal128Type>().scale().into()
}

fn pairwise<T: ArrowPrimitiveType>(
    left: &dyn Array,
    right: &dyn Array,
    apply: impl Fn(T::Native, T::Native) -> Option<T::Native>,
) -> PrimitiveArray<T> {
    left.as_primitive::<T>().iter().zip(right.as_primitive::<T>()).map(|(left, right)| apply(left?, right?)).collect()
}

fn within(precision: u8) -> impl Fn(&i128) -> bool {
    move |value| value.unsigned_abs() < number::power_of_ten(precision) as u128
}

/// All five operators on decimals; otherwise only division and remainder come here.
pub fn arithmetic(operator: Arithmetic, left: &ArrayRef, right: &ArrayRef, ty: ColumnType) -> Result<ArrayRef> {
    Ok(match ty {
        ColumnType::Decimal(precision, scale) => {
            let scales = Scales(scale_of(left), scale_of(right), scale.into());
            let apply = |left, right| decimal::arithmetic(operator, left, right, scales).filter(within(precision));
            Arc::new(pairwise::<Decimal128Type>(left, right, apply).with_data_type(ty.arrow()))
        }
        ColumnType::Double => Arc::new(pairwise::<Float64Type>(left, right, |left, right| {
            (right != 0.0).then(|| if operator == Arithmetic::Divide { left / right } else { left % right })
        })),
        integer => {
            let (left, right) = (compute::cast(left, &DataType::Int64)?, compute::cast(right, &DataType::Int64)?);
            narrowed(
                &pairwise::<Int64Type>(&left, &right, |left, right| (right != 0).then(|| left.wrapping_rem(right))),
                integer,
            )
        }
    })
}

/// Arrow orders floats by their bits, where a NaN that arithmetic makes is negative. Hive's one NaN is the greatest value.
pub fn comparable(values: &ArrayRef) -> Result<ArrayRef> {
    let doubles = compute::cast(values, &DataType::Float64)?;
    let one_of_each = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
    Ok(compute::cast(&doubles.as_primitive::<Float64Type>().unary::<_, Float64Type>(one_of_each), values.data_type())?)
}

pub fn abs(values: &ArrayRef, ty: ColumnType) -> Result<ArrayRef> {
    Ok(match ty {
        ColumnType::Decimal(..) => Arc::new(
            values
                .as_primitive::<Decimal128Type>()
                .unary::<_, Decimal128Type>(i128::wrapping_abs)
                .with_data_type(ty.arrow()),
        ),
        ColumnType::Double => Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::abs)),
        integer => narrowed(
            &compute::cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().unary(i64::wrapping_abs),
            integer,
        ),
    })
}

pub fn round(values: &ArrayRef, rounding: Rounding, places: i8, ty: ColumnType) -> ArrayRef {
    if let ColumnType::Decimal(precision, _) = ty {
        let scale = scale_of(values);
        let round = |value| decimal::round(value, scale, places.into(), rounding).filter(within(precision));
        return Arc::new(
            values.as_primitive::<Decimal128Type>().unary_opt::<_, Decimal128Type>(round).with_data_type(ty.arrow()),
        );
    }
    Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(|value| match rounding {
        Rounding::Floor => value.floor(),
        Rounding::Ceiling => value.ceil(),
        Rounding::HalfUp => round_as_printed(value, places).unwrap_or(value),
    }))
}

/// Hive rounds a double's decimal digits, so 1.005 goes up although the double lies just below it.
/// `None` for values too large to have digits there.
fn round_as_printed(value: f64, places: i8) -> Option<f64> {
    let printed = format!("{value:e}");
    let (mantissa, exponent) = printed.split_once('e')?;
    let scaled = format!("{mantissa}e{}", exponent.parse::<i32>().ok()? + i32::from(places));
    format!("{}e{}", number::decimal(scaled.as_bytes(), MAX_PRECISION, 0)?, -places).parse().ok()
}
