//! Functions that only quality rules may call. Some are not Hive's, and the rest may differ from it in their last digits.

use super::calls::Hoisted;
use super::types::expect;
use super::{Binder, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{Aggregate, AggregateCall, Expr, Function};
use crate::model::ColumnType::{self, BigInt, Binary, Boolean, Double, Timestamp};

pub(super) fn aggregate_named(name: &str) -> Option<Aggregate> {
    Some(match name {
        "variance" | "var_pop" => Aggregate::Variance { of_sample: false },
        "var_samp" => Aggregate::Variance { of_sample: true },
        "stddev" | "stddev_pop" | "std" => Aggregate::Deviation { of_sample: false },
        "stddev_samp" => Aggregate::Deviation { of_sample: true },
        "median" | "percentile" | "percentile_approx" => Aggregate::Percentile(0.5),
        "dwtasks_repeated" => Aggregate::Repeated,
        _ => return None,
    })
}

impl Binder<'_> {
    pub(super) fn aggregate_for_rules(
        &mut self,
        name: &str,
        mut function: Aggregate,
        mut arguments: Vec<Expr>,
        hoisted: &mut Hoisted,
    ) -> Result<Expr> {
        if name.starts_with("percentile") {
            let share = arguments
                .pop()
                .and_then(|share| share.as_literal()?.parse().ok())
                .filter(|share| (0.0..=1.0).contains(share));
            function = Aggregate::Percentile(
                share.ok_or_else(|| Error::invalid(format!("`{name}` takes a value, and a number from 0 to 1")))?,
            );
        }
        let Ok([value]) = <[Expr; 1]>::try_from(arguments) else {
            return Err(unsupported(format!("this form of `{name}`")));
        };
        let (value, ty) = if function == Aggregate::Repeated {
            (value, BigInt)
        } else {
            (expect(value, Double, ColumnType::is_numeric)?, Double)
        };
        Ok(self.hoist(
            &mut hoisted.aggregates,
            AggregateCall { function, argument: Some(value), distinct: false, ty },
            ty,
        ))
    }
}

pub(super) fn scalar(name: &str, mut arguments: Vec<Expr>) -> Result<Expr> {
    let are_alike = |keys: &[Expr]| keys[0].ty.arrow() == keys[1].ty.arrow();
    let (function, ty) = match (name, &arguments[..]) {
        ("dwtasks_number", [text]) if text.ty.is_text() => (Function::Parsed, Double),
        ("dwtasks_time", [text]) if text.ty.is_text() => (Function::Parsed, Timestamp),
        ("dwtasks_key", [_, ..]) => (Function::Key, Binary),
        ("dwtasks_among", keys @ [_, _]) if are_alike(keys) => (Function::Among { repeats: None }, Boolean),
        ("dwtasks_among_repeats", keys @ [_, _, _]) if are_alike(keys) => {
            let most = arguments.pop().and_then(|most| most.as_literal()?.parse().ok());
            (Function::Among { repeats: Some(most.unwrap_or(usize::MAX)) }, Boolean)
        }
        _ => return Err(unsupported(format!("this form of `{name}`"))),
    };
    Ok(Expr::call(function, arguments, ty))
}
