//! Thrift's values, without generated types: a field is known by its number. A list of scalars is read straight into Arrow.

use std::io::Read;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, PrimitiveArray};
use arrow::datatypes::{ArrowPrimitiveType, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use thrift::protocol::{
    TBinaryInputProtocol, TFieldIdentifier, TInputProtocol, TMapIdentifier, TOutputProtocol, TType,
};
use thrift::{ProtocolErrorKind, new_protocol_error};

use crate::connect::text_columns::TextColumn;
use crate::model::ColumnType;

/// HiveServer2's deepest answer has eleven levels.
const MAX_DEPTH: usize = 32;
/// Arrow's offsets have 32 bits.
const MAX_COLUMN_BYTES: usize = i32::MAX as usize;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Absent,
    Bool(bool),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    Bytes(Vec<u8>),
    Struct(Vec<(i16, Value)>),
    /// By keys of text.
    Map(Vec<(String, Value)>),
    List(Vec<Value>),
    /// Strings are text if they all are UTF-8, and bytes otherwise.
    Scalars(ArrayRef),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Bytes(text.into())
    }
}

impl std::ops::Index<i16> for Value {
    type Output = Value;

    fn index(&self, number: i16) -> &Value {
        let Value::Struct(fields) = self else { return &Value::Absent };
        fields.iter().find(|(other, _)| *other == number).map_or(&Value::Absent, |(_, value)| value)
    }
}

impl Value {
    pub fn number(&self) -> Option<i32> {
        if let Value::I32(number) = self { Some(*number) } else { None }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Value::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let texts = if let Value::Scalars(array) = self { array.as_string_opt::<i32>() } else { None };
        texts.into_iter().flatten().flatten()
    }

    pub fn items(&self) -> &[Value] {
        if let Value::List(items) = self { items } else { &[] }
    }

    pub fn entry(&self, key: &str) -> &Value {
        let Value::Map(entries) = self else { return &Value::Absent };
        entries.iter().find(|(other, _)| other == key).map_or(&Value::Absent, |(_, value)| value)
    }

    /// `None` for what no request holds.
    fn sent_as(&self) -> Option<TType> {
        Some(match self {
            Value::Bool(_) => TType::Bool,
            Value::I16(_) => TType::I16,
            Value::I32(_) => TType::I32,
            Value::I64(_) => TType::I64,
            Value::Double(_) => TType::Double,
            Value::Bytes(_) => TType::String,
            Value::Struct(_) => TType::Struct,
            Value::Map(_) => TType::Map,
            Value::Absent | Value::List(_) | Value::Scalars(_) => return None,
        })
    }

    pub fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Value::Bool(flag) => out.write_bool(*flag),
            Value::I16(number) => out.write_i16(*number),
            Value::I32(number) => out.write_i32(*number),
            Value::I64(number) => out.write_i64(*number),
            Value::Double(number) => out.write_double(*number),
            Value::Bytes(bytes) => out.write_bytes(bytes),
            Value::Struct(fields) => {
                for (number, value) in fields {
                    if let Some(kind) = value.sent_as() {
                        out.write_field_begin(&TFieldIdentifier::new::<_, String, _>(None, kind, *number))?;
                        value.write(out)?;
                    }
                }
                out.write_field_stop()
            }
            Value::Map(entries) => {
                out.write_map_begin(&TMapIdentifier::new(TType::String, TType::String, entries.len() as i32))?;
                entries.iter().try_for_each(|(key, value)| out.write_string(key).and_then(|()| value.write(out)))
            }
            Value::Absent | Value::List(_) | Value::Scalars(_) => Ok(()),
        }
    }

    pub fn read_struct<R: Read>(input: &mut TBinaryInputProtocol<R>) -> thrift::Result<Value> {
        read(input, TType::Struct, 0)
    }
}

fn past_limit(what: &str) -> thrift::Error {
    new_protocol_error(ProtocolErrorKind::SizeLimit, what)
}

fn read<R: Read>(input: &mut TBinaryInputProtocol<R>, kind: TType, depth: usize) -> thrift::Result<Value> {
    if depth > MAX_DEPTH {
        return Err(past_limit("it is nested too deeply"));
    }
    Ok(match kind {
        TType::Bool => Value::Bool(input.read_bool()?),
        TType::I16 => Value::I16(input.read_i16()?),
        TType::I32 => Value::I32(input.read_i32()?),
        TType::I64 => Value::I64(input.read_i64()?),
        TType::Double => Value::Double(input.read_double()?),
        TType::String => Value::Bytes(input.read_bytes()?),
        TType::Struct => {
            let mut fields = Vec::new();
            while let TFieldIdentifier { id: Some(number), field_type, .. } = input.read_field_begin()?
                && field_type != TType::Stop
            {
                fields.push((number, read(input, field_type, depth + 1)?));
            }
            Value::Struct(fields)
        }
        TType::Map => {
            let TMapIdentifier { key_type, value_type, size } = input.read_map_begin()?;
            let mut next = |kind: Option<TType>| read(input, kind.unwrap_or(TType::Stop), depth + 1);
            Value::Map(
                (0..size).map(|_| Ok((next(key_type)?.text(), next(value_type)?))).collect::<thrift::Result<_>>()?,
            )
        }
        TType::List => read_list(input, depth)?,
        other => input.skip(other).map(|()| Value::Absent)?,
    })
}

fn read_list<R: Read>(input: &mut TBinaryInputProtocol<R>, depth: usize) -> thrift::Result<Value> {
    fn numbers<T: ArrowPrimitiveType>(
        size: i32,
        mut next: impl FnMut() -> thrift::Result<T::Native>,
    ) -> thrift::Result<ArrayRef> {
        let values = (0..size).map(|_| next()).collect::<thrift::Result<Vec<_>>>()?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), None)))
    }
    let list = input.read_list_begin()?;
    Ok(Value::Scalars(match list.element_type {
        TType::Bool => {
            Arc::new(BooleanArray::from((0..list.size).map(|_| input.read_bool()).collect::<thrift::Result<Vec<_>>>()?))
        }
        TType::I08 => numbers::<Int8Type>(list.size, || input.read_i8())?,
        TType::I16 => numbers::<Int16Type>(list.size, || input.read_i16())?,
        TType::I32 => numbers::<Int32Type>(list.size, || input.read_i32())?,
        TType::I64 => numbers::<Int64Type>(list.size, || input.read_i64())?,
        TType::Double => numbers::<Float64Type>(list.size, || input.read_double())?,
        TType::String => {
            let mut cells = TextColumn::default();
            for _ in 0..list.size {
                let (start, length) = (cells.bytes.len(), input.read_i32()? as u32 as usize);
                if start + length > MAX_COLUMN_BYTES {
                    return Err(past_limit("a column of one fetch is over 2 GiB; lower fetchSize in the URL"));
                }
                // A length is believed only as far as its bytes arrive.
                while cells.bytes.len() < start + length {
                    let filled = cells.bytes.len();
                    cells.bytes.resize((start + length).min(filled + (1 << 20)), 0);
                    input.transport.read_exact(&mut cells.bytes[filled..])?;
                }
                cells.end_value(true);
            }
            cells.finish(ColumnType::String)
        }
        other => {
            return (0..list.size).map(|_| read(input, other, depth + 1)).collect::<Result<_, _>>().map(Value::List);
        }
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use thrift::protocol::TBinaryOutputProtocol;

    use super::*;

    fn requests() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            any::<bool>().prop_map(Value::Bool),
            any::<i32>().prop_map(Value::I32),
            any::<i64>().prop_map(Value::I64),
            any::<Vec<u8>>().prop_map(Value::Bytes),
            ".{0,4}".prop_map(|key| Value::Map(vec![(key, "中".into())])),
        ];
        scalar.prop_recursive(4, 16, 4, |inner| prop::collection::vec((1..9i16, inner), 0..4).prop_map(Value::Struct))
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_value_reads_back_and_a_cut_one_is_an_error(value in requests(), cut: prop::sample::Index) {
            let (value, mut bytes) = (Value::Struct(vec![(1, value)]), Vec::new());
            value.write(&mut TBinaryOutputProtocol::new(&mut bytes, true)).unwrap();
            let read = |bytes: &[u8]| Value::read_struct(&mut TBinaryInputProtocol::new(bytes, true));
            prop_assert_eq!(read(&bytes).unwrap(), value);
            prop_assert!(read(&bytes[..cut.index(bytes.len())]).is_err());
        }

        #[test]
        fn bytes_with_no_end_mark_are_an_error(bytes in prop::collection::vec(prop_oneof![1..17u8, 1..=255u8], 0..200)) {
            prop_assert!(Value::read_struct(&mut TBinaryInputProtocol::new(&bytes[..], true)).is_err());
        }
    }
}
