//! The scalar functions. A new one is an entry here, a kernel in the engine, and its cases in tests/hive.

use super::types::{self, cast, expect};
use super::{Binder, operators, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{Comparison, DatePart, Expr, Function, Rounding};
use crate::model::ColumnType::{self, BigInt, Date, Decimal, Double, Int, Timestamp, Void};
use crate::model::MAX_PRECISION;

type Bind = fn(&mut Binder, Vec<Expr>) -> Result<Expr>;
type Coerce = fn(Expr) -> Result<Expr>;

const TEXT: ColumnType = ColumnType::String;
const MANY: usize = usize::MAX;

/// Names, the fewest and most arguments, and how to bind them.
const FUNCTIONS: &[(&[&str], usize, usize, Bind)] = &[
    (&["if"], 3, 3, |_, arguments| {
        let [condition, then, otherwise] = exactly(arguments);
        operators::case(vec![(condition, then)], otherwise)
    }),
    (&["nvl"], 2, 2, coalesce),
    (&["coalesce"], 1, MANY, coalesce),
    (&["nullif"], 2, 2, |binder, arguments| {
        let [value, other] = exactly(arguments);
        // Hive converts the second to the first's type, whatever that cuts off.
        let fits = |text| crate::value::is_valid(text, value.ty) && other.ty.is_integer() && value.ty.is_numeric();
        if types::widest(value.ty, other.ty)? != value.ty && !other.as_literal().is_some_and(fits) {
            return Err(
                unsupported(format!("a {} beside a {}", other.ty, value.ty)).hint("CAST the first to the wider type")
            );
        }
        operators::case(
            vec![(operators::compare(Comparison::Equal, binder.copy(&value)?, other)?, Expr::null(Void))],
            value,
        )
    }),
    (&["concat"], 1, MANY, |_, arguments| call(Function::Concat, arguments, &[printed], TEXT)),
    (&["concat_ws"], 2, MANY, |_, arguments| call(Function::ConcatWs, arguments, &[text], TEXT)),
    (&["substr", "substring"], 2, 3, |_, arguments| call(Function::Substr, arguments, &[printed, int], TEXT)),
    (&["length"], 1, 1, |_, arguments| call(Function::Length, arguments, &[text], Int)),
    (&["upper", "ucase"], 1, 1, |_, arguments| call(Function::Upper, arguments, &[printed], TEXT)),
    (&["lower", "lcase"], 1, 1, |_, arguments| call(Function::Lower, arguments, &[printed], TEXT)),
    (&["trim"], 1, 1, |_, arguments| call(Function::Trim { start: true, end: true }, arguments, &[text], TEXT)),
    (&["ltrim"], 1, 1, |_, arguments| call(Function::Trim { start: true, end: false }, arguments, &[text], TEXT)),
    (&["rtrim"], 1, 1, |_, arguments| call(Function::Trim { start: false, end: true }, arguments, &[text], TEXT)),
    (&["abs"], 1, 1, |_, arguments| {
        let [value] = exactly(arguments);
        let ty = match value.ty {
            exact @ (BigInt | Decimal(..)) => exact,
            small if small.is_integer() => Int,
            _ => Double,
        };
        Ok(Expr::call(Function::Abs, vec![cast(operators::as_number(value)?, ty)?], ty))
    }),
    (&["round"], 1, 2, |_, arguments| round(arguments)),
    (&["floor"], 1, 1, |_, arguments| to_whole(Rounding::Floor, arguments)),
    (&["ceil", "ceiling"], 1, 1, |_, arguments| to_whole(Rounding::Ceiling, arguments)),
    (&["to_date"], 1, 1, |_, mut arguments| date(arguments.remove(0))),
    (&["date_add"], 2, 2, |_, arguments| call(Function::DateAdd, arguments, &[date, int], Date)),
    (&["date_sub"], 2, 2, |_, arguments| {
        call(Function::DateAdd, arguments, &[date, |days| operators::negate(int(days)?)], Date)
    }),
    (&["datediff"], 2, 2, |_, arguments| call(Function::DateDiff, arguments, &[|day| cast(time(day)?, Date)], Int)),
    (&["date_format"], 2, 2, |_, arguments| {
        let [value, pattern] = exactly(arguments);
        let pattern =
            pattern.as_literal().ok_or_else(|| unsupported("a date pattern that is not constant"))?.parse()?;
        call(Function::DateFormat(pattern), vec![value], &[time], TEXT)
    }),
    (&["year"], 1, 1, |_, arguments| call(Function::DatePart(DatePart::Year), arguments, &[time], Int)),
    (&["month"], 1, 1, |_, arguments| call(Function::DatePart(DatePart::Month), arguments, &[time], Int)),
    (&["day", "dayofmonth"], 1, 1, |_, arguments| call(Function::DatePart(DatePart::Day), arguments, &[time], Int)),
    (&["hour"], 1, 1, |_, arguments| call(Function::DatePart(DatePart::Hour), arguments, &[time], Int)),
    (&["minute"], 1, 1, |_, arguments| call(Function::DatePart(DatePart::Minute), arguments, &[time], Int)),
    (&["second"], 1, 1, |_, arguments| call(Function::DatePart(DatePart::Second), arguments, &[time], Int)),
];

impl Binder<'_> {
    pub(super) fn scalar_call(&mut self, name: &str, arguments: Vec<Expr>, line: u64) -> Result<Expr> {
        let Some((_, fewest, most, bind)) = FUNCTIONS.iter().find(|(names, ..)| names.contains(&name)) else {
            return Ok(self.unresolved(unsupported(format!("the function `{name}`")), line, arguments));
        };
        if !(*fewest..=*most).contains(&arguments.len()) {
            return Err(Error::invalid(format!("`{name}` cannot take {} arguments", arguments.len())));
        }
        bind(self, arguments).map_err(|error| error.at(name))
    }
}

fn exactly<const N: usize>(arguments: Vec<Expr>) -> [Expr; N] {
    arguments.try_into().expect("the table of functions gives the count")
}

/// The last coercion serves for all further arguments.
fn call(function: Function, arguments: Vec<Expr>, coercions: &[Coerce], ty: ColumnType) -> Result<Expr> {
    let coerce = |(index, argument): (usize, Expr)| coercions[index.min(coercions.len() - 1)](argument);
    Ok(Expr::call(function, arguments.into_iter().enumerate().map(coerce).collect::<Result<_>>()?, ty))
}

fn text(value: Expr) -> Result<Expr> {
    expect(value, TEXT, ColumnType::is_text)
}

/// Text, or anything that prints the same way wherever Hive turns it into text.
pub(super) fn printed(value: Expr) -> Result<Expr> {
    expect(value, TEXT, |ty| ty.is_text() || ty.is_numeric() || ty.is_temporal())
}

fn int(value: Expr) -> Result<Expr> {
    expect(value, Int, |ty| ty.is_integer() && ty != BigInt)
}

fn time(value: Expr) -> Result<Expr> {
    expect(value, Timestamp, |ty| ty.is_text() || ty.is_temporal())
}

fn date(value: Expr) -> Result<Expr> {
    if value.ty.is_text() {
        call(Function::TextToDate, vec![value], &[text], Date)
    } else {
        expect(value, Date, ColumnType::is_temporal)
    }
}

fn coalesce(binder: &mut Binder, mut values: Vec<Expr>) -> Result<Expr> {
    let last = values.pop().unwrap_or(Expr::null(Void));
    let branch = |value: Expr| Ok((operators::not_if(true, operators::is_null(binder.copy(&value)?))?, value));
    if values.is_empty() {
        Ok(last)
    } else {
        operators::case(values.into_iter().map(branch).collect::<Result<_>>()?, last)
    }
}

fn round(mut arguments: Vec<Expr>) -> Result<Expr> {
    let places: i8 = match arguments.get(1) {
        None => 0,
        Some(places) => {
            let constant = places.as_literal().filter(|_| places.ty == Int).and_then(|digits| digits.parse().ok());
            constant
                .filter(|places| (-18..=30).contains(places))
                .ok_or_else(|| unsupported("rounding to other than a constant -18 to 30 places"))?
        }
    };
    let value = operators::as_number(arguments.swap_remove(0))?;
    let ty = match value.ty {
        Decimal(precision, scale) => {
            let kept = places.max(0) as u8;
            Decimal((precision - scale + u8::from(places < scale as i8) + kept).clamp(1, MAX_PRECISION), kept)
        }
        integer if integer.is_integer() && places >= 0 => return Ok(value),
        Double => Double,
        other => return Err(unsupported(format!("rounding a {other} in this way"))),
    };
    Ok(Expr::call(Function::Round(Rounding::HalfUp, places), vec![value], ty))
}

fn to_whole(rounding: Rounding, arguments: Vec<Expr>) -> Result<Expr> {
    let [value] = exactly(arguments);
    let function = Function::Round(rounding, 0);
    match value.ty {
        Decimal(precision, scale) => {
            Ok(Expr::call(function, vec![value], Decimal((precision - scale + 1).min(MAX_PRECISION), 0)))
        }
        _ => cast(Expr::call(function, vec![cast(operators::as_number(value)?, Double)?], Double), BigInt),
    }
}
