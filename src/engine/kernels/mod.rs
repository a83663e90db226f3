//! The functions whose DataFusion namesakes are not Hive's. The binder has already cast every argument.

mod cast;
mod dates;
mod decimal;
mod matcher;
mod numbers;
mod text;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};

use self::matcher::Matcher;
use super::keys::{self, KeySet};
use crate::error::{Error, Result};
use crate::hiveql::tree::Function;
use crate::model::ColumnType;
use crate::os::unique_token;

#[derive(Debug)]
pub struct Kernel {
    function: Function,
    ty: ColumnType,
    /// Says all that sets this kernel apart, since DataFusion tells some expressions apart by name.
    name: String,
    signature: Signature,
    pattern: Option<Matcher>,
    keys: KeySet,
}

impl Kernel {
    pub fn call(function: &Function, arguments: Vec<Expr>, ty: ColumnType) -> Result<Expr> {
        let pattern = match function {
            Function::Matches(pattern) => Some(Matcher::new(pattern)?),
            _ => None,
        };
        let (name, signature) =
            (format!("{function:?} as {ty}"), Signature::any(arguments.len(), Volatility::Immutable));
        let kernel = Kernel { function: function.clone(), ty, name, signature, pattern, keys: KeySet::default() };
        // So that a list after IN is one of plain values. An error is left for the rows that reach it.
        let constants: Option<Vec<_>> =
            arguments.iter().map(|argument| argument.as_literal()?.to_array().ok()).collect();
        match constants.and_then(|constants| kernel.evaluate(&constants).ok()) {
            Some(value) => Ok(lit(ScalarValue::try_from_array(&value, 0)?)),
            None => Ok(ScalarUDF::from(kernel).call(arguments)),
        }
    }

    pub fn among(keys: KeySet, key: Expr) -> Expr {
        let (function, signature) = (Function::Among { repeats: None }, Signature::any(1, Volatility::Immutable));
        let kernel = Kernel { function, ty: ColumnType::Boolean, name: unique_token(), signature, pattern: None, keys };
        ScalarUDF::from(kernel).call(vec![key])
    }

    fn evaluate(&self, arguments: &[ArrayRef]) -> Result<ArrayRef> {
        let first = &arguments[0];
        match (&self.function, &self.pattern) {
            (Function::Cast, _) => cast::cast(first, self.ty),
            (Function::Arithmetic(operator), _) => numbers::arithmetic(*operator, first, &arguments[1], self.ty),
            (Function::Negate, _) => Ok(arrow::compute::kernels::numeric::neg_wrapping(first)?),
            (Function::Comparable, _) => numbers::comparable(first),
            (Function::Abs, _) => numbers::abs(first, self.ty),
            (Function::Round(rounding, places), _) => Ok(numbers::round(first, *rounding, *places, self.ty)),
            (Function::Matches(_), Some(pattern)) => Ok(text::matches(first.as_string(), pattern)),
            (Function::Parsed, _) => Ok(cast::parsed(first.as_string(), self.ty)),
            (Function::Key, _) => Ok(Arc::new(keys::combined(arguments)?)),
            (Function::Among { .. }, _) => Ok(Arc::new(self.keys.has(first)?)),
            (Function::Concat, _) => Ok(text::concat(arguments)),
            (Function::ConcatWs, _) => Ok(text::concat_ws(first.as_string(), &arguments[1..])),
            (Function::Substr, _) => Ok(text::substr(first.as_string(), &arguments[1], arguments.get(2))),
            (Function::Trim { start, end }, _) => Ok(text::trim(first.as_string(), *start, *end)),
            (Function::TextToDate, _) => dates::text_to_date(first.as_string(), false),
            (Function::DateAdd, _) => dates::add_days(first, &arguments[1]),
            (Function::DateDiff, _) => dates::days_between(first, &arguments[1]),
            (Function::DateFormat(pattern), _) => dates::format(first, pattern),
            (Function::DatePart(part), _) => Ok(dates::part(first, *part)),
            (other, _) => Err(Error::bug(format!("{other:?} has no kernel"))),
        }
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _arguments: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.ty.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        let arguments = call
            .args
            .into_iter()
            .map(|argument| argument.into_array(call.number_rows))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(ColumnarValue::Array(self.evaluate(&arguments)?))
    }
}
