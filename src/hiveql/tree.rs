//! The bound form of a query. Every column has an id of its own, so nothing later resolves a name.

use std::sync::Arc;

use crate::model::{ColumnType, TableDef, TableName};
use crate::value::JavaPattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnId(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub id: ColumnId,
    pub name: String,
    pub ty: ColumnType,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub root: Relation,
    /// The columns of `root` that make up the result, in order.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Relation {
    /// One id for each of `TableDef::all_columns`.
    Scan {
        table: Arc<TableDef>,
        columns: Vec<ColumnId>,
    },
    /// With no columns and one empty row, what a SELECT without FROM reads.
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    Filter {
        input: Box<Relation>,
        condition: Expr,
    },
    Project {
        input: Box<Relation>,
        columns: Vec<(ColumnId, Expr)>,
    },
    Aggregate {
        input: Box<Relation>,
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
    },
    /// The input's columns, and one more.
    Window {
        input: Box<Relation>,
        column: ColumnId,
        call: WindowCall,
    },
    Join {
        left: Box<Relation>,
        right: Box<Relation>,
        kind: JoinKind,
        on: Option<Expr>,
    },
    /// Keeps duplicates. Every input is a projection onto the same ids.
    Union(Vec<Relation>),
    Sort {
        input: Box<Relation>,
        keys: Vec<SortKey>,
    },
    Limit {
        input: Box<Relation>,
        rows: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    LeftSemi,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub value: Expr,
    pub ascending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AggregateCall {
    pub function: Aggregate,
    /// `None` in `count(*)`.
    pub argument: Option<Expr>,
    pub distinct: bool,
    pub ty: ColumnType,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
    Variance {
        of_sample: bool,
    },
    Deviation {
        of_sample: bool,
    },
    /// Exact, and between two values where it falls there. The share runs from 0 to 1.
    Percentile(f64),
    /// How many values occur more than once. Hive has no such function; it spares quality rules a second pass.
    Repeated,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: Ranking,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: ColumnType,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Column(ColumnId),
    /// The value as text; `None` is NULL.
    Literal(Option<String>),
    /// The arguments already have the types that the function works on.
    Call(Function, Vec<Expr>),
    /// Uncorrelated, with one column.
    Subquery(Arc<Query>),
    /// An unknown function or column, which the engine refuses and lineage traces through.
    Unresolved(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Cast,
    Arithmetic(Arithmetic),
    Negate,
    Compare(Comparison),
    /// A float or double with one zero and one NaN, as comparing, sorting and grouping need.
    Comparable,
    And,
    Or,
    Not,
    IsNull,
    /// The value, then the list.
    In,
    Like,
    /// The pattern is in the `regex` crate's syntax.
    Matches(String),
    /// Pairs of condition and result, then the result for all other rows.
    Case,
    Concat,
    ConcatWs,
    Substr,
    Length,
    Upper,
    Lower,
    Trim {
        start: bool,
        end: bool,
    },
    Abs,
    /// To this many decimal places.
    Round(Rounding, i8),
    /// Text as a date for date functions, which take fewer spellings than CAST does.
    TextToDate,
    DateAdd,
    DateDiff,
    DateFormat(JavaPattern),
    DatePart(DatePart),
    /// Text as a finite number or a real time, else NULL. It and those below serve quality rules, and are not Hive's.
    Parsed,
    /// Its arguments as one value.
    Key,
    /// Whether a subquery, which is the second argument, gives the first. With `repeats`, whether it gives it more
    /// than once; no more than about so many such keys are then known.
    Among {
        repeats: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    NullSafeEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    HalfUp,
    Floor,
    Ceiling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DatePart {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Field {
    pub fn expr(&self) -> Expr {
        Expr { kind: ExprKind::Column(self.id), ty: self.ty }
    }
}

impl Expr {
    pub fn call(function: Function, arguments: Vec<Expr>, ty: ColumnType) -> Expr {
        Expr { kind: ExprKind::Call(function, arguments), ty }
    }

    pub fn literal(text: impl Into<String>, ty: ColumnType) -> Expr {
        Expr { kind: ExprKind::Literal(Some(text.into())), ty }
    }

    pub fn null(ty: ColumnType) -> Expr {
        Expr { kind: ExprKind::Literal(None), ty }
    }

    pub fn as_literal(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Literal(text) => text.as_deref(),
            _ => None,
        }
    }

    pub fn arguments(&self) -> &[Expr] {
        match &self.kind {
            ExprKind::Call(_, arguments) | ExprKind::Unresolved(arguments) => arguments,
            _ => &[],
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.kind, ExprKind::Literal(_) | ExprKind::Call(..)) && self.arguments().iter().all(Expr::is_constant)
    }

    pub fn nodes(&self) -> usize {
        1 + self.arguments().iter().map(Expr::nodes).sum::<usize>()
    }
}

/// What a bound statement depends on.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub tables: Vec<TableName>,
    /// One error for each `Unresolved` node, with its file and line.
    pub unresolved: Vec<crate::error::Error>,
}
