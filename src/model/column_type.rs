//! Hive's primitive types, and the Arrow type that carries each.

use std::fmt;
use std::str::FromStr;

use arrow::datatypes::{DataType, TimeUnit};

use crate::error::{Error, Result};

pub const MAX_PRECISION: u8 = 38;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColumnType {
    /// The type of a bare NULL.
    Void,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal(u8, u8),
    String,
    Varchar(u16),
    Binary,
    Date,
    /// A wall-clock time with no zone, to the microsecond.
    Timestamp,
}

use ColumnType::*;

const PLAIN_NAMES: [(&str, ColumnType); 11] = [
    ("boolean", Boolean),
    ("tinyint", TinyInt),
    ("smallint", SmallInt),
    ("int", Int),
    ("bigint", BigInt),
    ("float", Float),
    ("double", Double),
    ("string", String),
    ("binary", Binary),
    ("date", Date),
    ("timestamp", Timestamp),
];

impl ColumnType {
    pub fn arrow(self) -> DataType {
        match self {
            Void => DataType::Null,
            Boolean => DataType::Boolean,
            TinyInt => DataType::Int8,
            SmallInt => DataType::Int16,
            Int => DataType::Int32,
            BigInt => DataType::Int64,
            Float => DataType::Float32,
            Double => DataType::Float64,
            Decimal(precision, scale) => DataType::Decimal128(precision, scale as i8),
            String | Varchar(_) => DataType::Utf8,
            Binary => DataType::Binary,
            Date => DataType::Date32,
            Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, TinyInt | SmallInt | Int | BigInt)
    }

    pub fn is_numeric(self) -> bool {
        self.is_integer() || matches!(self, Float | Double | Decimal(..))
    }

    pub fn is_text(self) -> bool {
        matches!(self, String | Varchar(_))
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Date | Timestamp)
    }

    /// The type in which values of both are equal if they mean the same. Text beside a number stays text, since as
    /// doubles long ids would collide.
    pub fn shared_with(self, other: ColumnType) -> ColumnType {
        match (self.as_decimal(), other.as_decimal()) {
            _ if self == other && !self.is_text() && self != Void => self,
            _ if self.is_integer() && other.is_integer() => BigInt,
            (Some((_, left)), Some((_, right))) => Decimal(MAX_PRECISION, left.max(right)),
            _ if self.is_numeric() && other.is_numeric() => Double,
            _ if self.is_temporal() && other.is_temporal() => Timestamp,
            _ => String,
        }
    }

    /// The precision and scale that hold every value of an integer or decimal type.
    pub fn as_decimal(self) -> Option<(u8, u8)> {
        match self {
            TinyInt => Some((3, 0)),
            SmallInt => Some((5, 0)),
            Int => Some((10, 0)),
            BigInt => Some((19, 0)),
            Decimal(precision, scale) => Some((precision, scale)),
            _ => None,
        }
    }
}

impl FromStr for ColumnType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let wrong = |why: &str| Error::invalid(format!("`{text}` is not a valid type: {why}"));
        let (name, sizes) = match lower.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((name, sizes)) => {
                let sizes: Result<Vec<u16>, _> = sizes.split(',').map(|size| size.trim().parse()).collect();
                (name.trim(), sizes.map_err(|_| wrong("its size is out of range"))?)
            }
            None => (lower.as_str(), Vec::new()),
        };
        let decimal =
            |precision: u16, scale: u16| match (1..=MAX_PRECISION.into()).contains(&precision) && scale <= precision {
                true => Ok(Decimal(precision as u8, scale as u8)),
                false => Err(wrong("precision runs from 1 to 38, and scale from 0 to the precision")),
            };
        match (name, sizes.as_slice()) {
            ("decimal" | "numeric", []) => decimal(10, 0),
            ("decimal" | "numeric", [precision]) => decimal(*precision, 0),
            ("decimal" | "numeric", [precision, scale]) => decimal(*precision, *scale),
            ("varchar", [length @ (1..)]) => Ok(Varchar(*length)),
            ("varchar", _) => Err(wrong("varchar needs a length from 1 to 65535")),
            ("integer", []) => Ok(Int),
            ("double precision", []) => Ok(Double),
            _ if ["char", "array", "map", "struct", "uniontype"].iter().any(|kind| name.starts_with(kind)) => {
                Err(Error::unsupported(format!("the type `{lower}`")))
            }
            _ => match PLAIN_NAMES.iter().find(|(known, _)| *known == lower) {
                Some((_, found)) => Ok(*found),
                None => Err(Error::invalid(format!("`{text}` is not a Hive type"))
                    .suggest(name, PLAIN_NAMES.iter().map(|(known, _)| *known).chain(["decimal", "varchar"]))),
            },
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Varchar(length) => write!(f, "varchar({length})"),
            plain => f.write_str(PLAIN_NAMES.iter().find(|(_, known)| known == plain).map_or("void", |(name, _)| name)),
        }
    }
}

mod stored {
    crate::model::serde_as_text!(super::ColumnType);
}
