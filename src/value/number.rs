//! Numbers from and to text.

use std::fmt::{LowerExp, Write};

use crate::model::MAX_PRECISION;

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The whole part of a plain number, and whether a fraction other than zero followed it.
pub fn whole_part(text: &[u8]) -> Option<(i64, bool)> {
    let (negative, digits) = split_sign(text);
    let mut magnitude: u64 = 0;
    let mut has_fraction = false;
    for (index, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => magnitude = magnitude.checked_mul(10)?.checked_add(u64::from(byte - b'0'))?,
            b'.' if digits.len() > 1 && digits[index + 1..].iter().all(u8::is_ascii_digit) => {
                has_fraction = digits[index + 1..].iter().any(|&digit| digit != b'0');
                break;
            }
            _ => return None,
        }
    }
    let value = if negative { 0i64.checked_sub_unsigned(magnitude)? } else { i64::try_from(magnitude).ok()? };
    (!digits.is_empty()).then_some((value, has_fraction))
}

const POWERS_OF_TEN: [i128; MAX_PRECISION as usize + 1] = {
    let mut powers = [1; MAX_PRECISION as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

pub fn power_of_ten(exponent: u8) -> i128 {
    POWERS_OF_TEN[usize::from(exponent)]
}

/// A decimal's unscaled value, rounded half up to `scale`; `None` if it is no number or exceeds `precision`.
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let (negative, rest) = split_sign(text);
    // Most are short, and come with just the column's decimal places.
    if let Some((whole, [b'.', fraction @ ..])) = rest.split_at_checked(rest.len().wrapping_sub(usize::from(scale) + 1))
        && (2..=18).contains(&rest.len())
    {
        let append = |number: i64, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + i64::from(byte - b'0'));
        if let Some(digits) = whole.iter().chain(fraction).try_fold(0, append).map(i128::from) {
            return (digits < power_of_ten(precision)).then_some(if negative { -digits } else { digits });
        }
    }
    let (whole, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let rest = rest.strip_prefix(b".").unwrap_or(rest);
    let (fraction, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let exponent = match rest {
        [] => 0,
        [b'e' | b'E', exponent @ ..] => std::str::from_utf8(exponent).ok()?.parse::<i16>().ok()?,
        _ => return None,
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let Ok(kept) = usize::try_from(whole.len() as i64 + i64::from(exponent) + i64::from(scale)) else { return Some(0) };
    let mut digits = whole.iter().chain(fraction).map(|byte| byte - b'0');
    let mut magnitude: u128 = 0;
    for _ in 0..kept {
        if magnitude >= power_of_ten(MAX_PRECISION - 1) as u128 {
            return None;
        }
        magnitude = magnitude * 10 + u128::from(digits.next().unwrap_or(0));
    }
    let magnitude = magnitude as i128 + i128::from(digits.next().is_some_and(|digit| digit >= 5));
    (magnitude < power_of_ten(precision)).then_some(if negative { -magnitude } else { magnitude })
}

/// Java's spellings only: Rust alone would also take `inf` and `nan`.
pub fn is_float_text(text: &str) -> bool {
    let unsigned = split_sign(text.as_bytes()).1;
    matches!(unsigned, b"NaN" | b"Infinity" | [b'0'..=b'9' | b'.', ..])
}

pub fn is_number(text: &str) -> bool {
    is_float_text(text) && text.parse::<f64>().is_ok()
}

pub fn write_decimal(out: &mut impl Write, unscaled: i128, scale: usize) -> std::fmt::Result {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs());
    if unscaled < 0 {
        out.write_char('-')?;
    }
    match digits.len().checked_sub(scale) {
        _ if scale == 0 => out.write_str(digits),
        Some(point @ 1..) => {
            [&digits[..point], ".", &digits[point..]].into_iter().try_for_each(|part| out.write_str(part))
        }
        _ => write!(out, "0.{digits:0>scale$}"),
    }
}

/// As Java prints it, which is what Hive and DataX show: `1.0`, `0.001`, `1.0E7`.
pub fn write_float<F>(out: &mut impl Write, value: F) -> std::fmt::Result
where
    F: Into<f64> + Copy + LowerExp + std::fmt::Debug,
{
    let wide: f64 = value.into();
    if wide.is_infinite() {
        out.write_str(if wide < 0.0 { "-Infinity" } else { "Infinity" })
    } else if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        write!(out, "{value:?}")
    } else {
        let scientific = format!("{value:e}");
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        write!(out, "{mantissa}{}E{exponent}", if mantissa.contains('.') { "" } else { ".0" })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn decimals_round_half_up_and_refuse_overflow() {
        let cases: [(&str, Option<i128>); 10] = [
            ("1.005", Some(101)),
            ("-1.005", Some(-101)),
            (".5", Some(50)),
            ("1e2", Some(10000)),
            ("5E-3", Some(1)),
            ("1e-9", Some(0)),
            ("999.995", None),
            ("1,5", None),
            ("1.2.3", None),
            (".", None),
        ];
        for (text, expected) in cases {
            assert_eq!(decimal(text.as_bytes(), 5, 2), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_decimal_reads_back_as_written(unscaled in 1 - power_of_ten(38)..power_of_ten(38), shift in 0u8..38, scale in 0u8..=38) {
            let unscaled = unscaled / power_of_ten(shift);
            let mut text = String::new();
            write_decimal(&mut text, unscaled, scale.into()).unwrap();
            prop_assert_eq!(decimal(text.as_bytes(), 38, scale), Some(unscaled));
        }

        #[test]
        fn integers_agree_with_the_standard_library(text in "[-+]?[0-9]{0,21}") {
            prop_assert_eq!(whole_part(text.as_bytes()), text.parse::<i64>().ok().map(|value| (value, false)));
        }

        #[test]
        fn a_double_reads_back_as_written(value in any::<f64>()) {
            let mut text = String::new();
            write_float(&mut text, value).unwrap();
            prop_assert!(is_float_text(&text));
            prop_assert_eq!(text.parse::<f64>().unwrap(), value);
        }
    }
}
