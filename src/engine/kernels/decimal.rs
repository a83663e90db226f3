//! Decimal arithmetic on unscaled values: rounded half up, and `None` on overflow or division by zero.

use arrow::datatypes::{ArrowNativeTypeOp, i256};

use crate::hiveql::tree::{Arithmetic, Rounding};
use crate::model::MAX_PRECISION;
use crate::value::number::power_of_ten;

/// Arithmetic that says when it overflows, so that it can be redone on a wider type.
pub trait Unscaled: ArrowNativeTypeOp + Ord {
    fn from_i128(value: i128) -> Self;
    fn times(self, other: Self) -> Option<Self>;
}

impl Unscaled for i128 {
    fn from_i128(value: i128) -> Self {
        value
    }

    fn times(self, other: Self) -> Option<Self> {
        self.checked_mul(other)
    }
}

impl Unscaled for i256 {
    fn from_i128(value: i128) -> Self {
        i256::from_i128(value)
    }

    fn times(self, other: Self) -> Option<Self> {
        self.checked_mul(other)
    }
}

fn shifted<T: Unscaled>(value: T, digits: i32) -> Option<T> {
    let step = digits.min(MAX_PRECISION.into());
    if digits <= 0 { Some(value) } else { shifted(value.times(T::from_i128(power_of_ten(step as u8)))?, digits - step) }
}

fn divide<T: Unscaled>(dividend: T, divisor: T, rounding: Rounding) -> T {
    let magnitude = |value: T| if value < T::ZERO { value.neg_wrapping() } else { value };
    let quotient = dividend.div_wrapping(divisor);
    let remainder = magnitude(dividend.sub_wrapping(quotient.mul_wrapping(divisor)));
    let negative = (dividend < T::ZERO) != (divisor < T::ZERO);
    let away_from_zero = match rounding {
        _ if remainder.is_zero() => false,
        Rounding::HalfUp => remainder >= magnitude(divisor).sub_wrapping(remainder),
        Rounding::Floor => negative,
        Rounding::Ceiling => !negative,
    };
    match (away_from_zero, negative) {
        (false, _) => quotient,
        (true, false) => quotient.add_wrapping(T::ONE),
        (true, true) => quotient.sub_wrapping(T::ONE),
    }
}

fn rescale<T: Unscaled>(value: T, from: i32, to: i32, rounding: Rounding) -> Option<T> {
    if to >= from { shifted(value, to - from) } else { Some(divide(value, shifted(T::ONE, from - to)?, rounding)) }
}

/// The scales of the two operands and of the result.
#[derive(Clone, Copy)]
pub struct Scales(pub i32, pub i32, pub i32);

fn exact<T: Unscaled>(
    operator: Arithmetic,
    left: i128,
    right: i128,
    Scales(left_scale, right_scale, scale): Scales,
) -> Option<T> {
    let (left, right, common) = (T::from_i128(left), T::from_i128(right), left_scale.max(right_scale));
    let aligned = || shifted(left, common - left_scale).zip(shifted(right, common - right_scale));
    let (value, value_scale) = match operator {
        Arithmetic::Add => (aligned().and_then(|(left, right)| left.add_checked(right).ok())?, common),
        Arithmetic::Subtract => (aligned().and_then(|(left, right)| left.sub_checked(right).ok())?, common),
        Arithmetic::Multiply => (left.times(right)?, left_scale + right_scale),
        _ if right.is_zero() => return None,
        Arithmetic::Remainder => (aligned().map(|(left, right)| left.mod_wrapping(right))?, common),
        Arithmetic::Divide => {
            (divide(shifted(left, scale - left_scale + right_scale)?, right, Rounding::HalfUp), scale)
        }
    };
    rescale(value, value_scale, scale, Rounding::HalfUp)
}

pub fn arithmetic(operator: Arithmetic, left: i128, right: i128, scales: Scales) -> Option<i128> {
    exact::<i128>(operator, left, right, scales).or_else(|| exact::<i256>(operator, left, right, scales)?.to_i128())
}

/// The result has a scale of `places`, or of 0 if that is negative.
pub fn round(value: i128, scale: i32, places: i32, rounding: Rounding) -> Option<i128> {
    fn on<T: Unscaled>(value: i128, scale: i32, places: i32, rounding: Rounding) -> Option<T> {
        shifted(rescale(T::from_i128(value), scale, places, rounding)?, -places)
    }
    on::<i128>(value, scale, places, rounding).or_else(|| on::<i256>(value, scale, places, rounding)?.to_i128())
}
