//! The bound tree as a DataFusion plan: on DataFusion's own operators where they match Hive, else on our kernels.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::{JoinType, ScalarValue};
use datafusion::datasource::provider_as_source;
use datafusion::functions::{string, unicode};
use datafusion::functions_aggregate::{count, min_max, percentile_cont, stddev, sum, variance};
use datafusion::functions_window::{rank, row_number};
use datafusion::logical_expr::expr::{AggregateFunction, Case, Sort, WindowFunction};
use datafusion::logical_expr::{
    AggregateUDF, Expr as Df, LogicalPlan, LogicalPlanBuilder, Operator, WindowFrame, binary_expr, cast, ident, lit,
    try_cast,
};

use super::Executor;
use super::executor::DataFusion;
use super::kernels::Kernel;
use super::keys::{Gathered, KeySet, Repeats};
use super::scan::LakeTable;
use crate::error::{Error, Result};
use crate::hiveql::tree::*;
use crate::model::{ColumnType, MAX_PRECISION, TableDef};
use crate::value::{Reading, parse_column};

fn name(id: ColumnId) -> String {
    format!("c{}", id.0)
}

fn column(id: ColumnId) -> Df {
    ident(name(id))
}

impl DataFusion {
    pub fn lower_query(&self, query: &Query) -> Result<LogicalPlan> {
        Ok(self.relation(&query.root)?.project(query.fields.iter().map(|field| column(field.id)))?.build()?)
    }

    fn named(&self, columns: &[(ColumnId, Expr)]) -> Result<Vec<Df>> {
        columns.iter().map(|(id, value)| Ok(self.expr(value)?.alias(name(*id)))).collect()
    }

    pub fn exprs<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Df>> {
        values.into_iter().map(|value| self.expr(value)).collect()
    }

    pub fn comparable(&self, value: &Expr) -> Result<Df> {
        match value.ty {
            ColumnType::Float | ColumnType::Double => {
                Kernel::call(&Function::Comparable, vec![self.expr(value)?], value.ty)
            }
            _ => self.expr(value),
        }
    }

    fn comparables(&self, values: &[Expr]) -> Result<Vec<Df>> {
        values.iter().map(|value| self.comparable(value)).collect()
    }

    fn sort_keys(&self, keys: &[SortKey]) -> Result<Vec<Sort>> {
        keys.iter().map(|key| Ok(self.comparable(&key.value)?.sort(key.ascending, key.nulls_first))).collect()
    }

    fn relation(&self, relation: &Relation) -> Result<LogicalPlanBuilder> {
        Ok(match relation {
            Relation::Scan { table, columns } => {
                let source = self.table(table, columns);
                LogicalPlanBuilder::scan(format!("t{}", columns[0].0), provider_as_source(Arc::new(source)), None)?
            }
            Relation::Values { columns, .. } if columns.is_empty() => LogicalPlanBuilder::empty(true),
            Relation::Values { columns, rows } => {
                let renamed = columns
                    .iter()
                    .enumerate()
                    .map(|(index, id)| ident(format!("column{}", index + 1)).alias(name(*id)));
                LogicalPlanBuilder::values(rows.iter().map(|row| self.exprs(row)).collect::<Result<_>>()?)?
                    .project(renamed)?
            }
            Relation::Filter { input, condition } => self.relation(input)?.filter(self.expr(condition)?)?,
            Relation::Project { input, columns } => self.relation(input)?.project(self.named(columns)?)?,
            Relation::Aggregate { input, keys, calls }
                if keys.is_empty()
                    && let Some((table, condition)) = self.plain_rows(input) =>
            {
                let totals = calls.iter().zip(self.totals(&table, condition, calls)?);
                LogicalPlanBuilder::empty(true)
                    .project(totals.map(|((id, call), total)| finished(lit(total), *id, call)))?
            }
            Relation::Aggregate { input, keys, calls } => self.aggregate(self.relation(input)?, keys, calls)?,
            Relation::Window { input, column, call } => self.window(self.relation(input)?, *column, call)?,
            Relation::Join { left, right, kind, on } => {
                let (left, right) = (self.relation(left)?, self.relation(right)?.build()?);
                let kind = match kind {
                    JoinKind::Inner => JoinType::Inner,
                    JoinKind::Left => JoinType::Left,
                    JoinKind::Right => JoinType::Right,
                    JoinKind::Full => JoinType::Full,
                    JoinKind::LeftSemi => JoinType::LeftSemi,
                };
                match on {
                    Some(on) => left.join_on(right, kind, [self.expr(on)?])?,
                    None => left.cross_join(right)?,
                }
            }
            Relation::Union(inputs) => {
                let mut inputs = inputs.iter().map(|input| self.relation(input));
                let first = inputs.next().ok_or_else(|| Error::bug("a union of nothing"))??;
                inputs.try_fold(first, |union, next| Ok::<_, Error>(union.union(next?.build()?)?))?
            }
            Relation::Sort { input, keys } => self.relation(input)?.sort(self.sort_keys(keys)?)?,
            Relation::Limit { input, rows } => self.relation(input)?.limit(0, Some(*rows))?,
        })
    }

    fn table(&self, table: &Arc<TableDef>, columns: &[ColumnId]) -> LakeTable {
        LakeTable::new(Arc::clone(table), columns.iter().map(|id| name(*id)), self.catalog.clone(), self.zone.clone())
    }

    /// A table and any condition on its rows, if that is all that the relation is.
    fn plain_rows<'r>(&self, relation: &'r Relation) -> Option<(LakeTable, Option<&'r Expr>)> {
        let (input, condition) = match relation {
            Relation::Filter { input, condition } => (&**input, Some(condition)),
            other => (other, None),
        };
        if let Relation::Scan { table, columns } = input { Some((self.table(table, columns), condition)) } else { None }
    }

    /// DataFusion's function, and its arguments, of which only the first is no constant.
    pub fn aggregate_parts(&self, call: &AggregateCall) -> Result<(Arc<AggregateUDF>, Vec<Df>)> {
        let mut argument = match (&call.argument, call.function) {
            (None, _) => lit(1i64),
            (Some(argument), Aggregate::Count | Aggregate::Sum) if !call.distinct => self.expr(argument)?,
            (Some(argument), _) => self.comparable(argument)?,
        };
        if let Some(wider) = wider_sum(call) {
            argument = cast(argument, wider);
        }
        let function = match call.function {
            Aggregate::Count => count::count_udaf(),
            Aggregate::Sum => sum::sum_udaf(),
            Aggregate::Min => min_max::min_udaf(),
            Aggregate::Max => min_max::max_udaf(),
            Aggregate::Variance { of_sample: false } => variance::var_pop_udaf(),
            Aggregate::Variance { of_sample: true } => variance::var_samp_udaf(),
            Aggregate::Deviation { of_sample: false } => stddev::stddev_pop_udaf(),
            Aggregate::Deviation { of_sample: true } => stddev::stddev_udaf(),
            Aggregate::Percentile(share) => {
                return Ok((percentile_cont::percentile_cont_udaf(), vec![argument, lit(share)]));
            }
            Aggregate::Repeated => {
                return Err(Error::unsupported("counting repeated keys other than of a whole table"));
            }
        };
        Ok((function, vec![argument]))
    }

    /// The keys that a subquery gives, or only some of those that it gives more than once.
    fn key_set(&self, subquery: &Expr, repeats: Option<usize>) -> Result<KeySet> {
        let ExprKind::Subquery(query) = &subquery.kind else { return Err(Error::invalid("expected a subquery")) };
        let (mut all, mut gathered) = (KeySet::default(), Gathered::default());
        self.run(query, &mut |batch| {
            if repeats.is_some() { gathered.add(batch.column(0)) } else { all.add(batch.column(0)) }
        })?;
        Ok(repeats.map_or(Ok(all), |most| Repeats::among(vec![gathered], most).map(|found| found.examples))?.finished())
    }

    /// Keys and arguments are computed first, so that DataFusion groups by plain columns whatever they hold.
    fn aggregate(
        &self,
        input: LogicalPlanBuilder,
        keys: &[(ColumnId, Expr)],
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<LogicalPlanBuilder> {
        let mut inputs =
            keys.iter().map(|(id, key)| Ok(self.comparable(key)?.alias(name(*id)))).collect::<Result<Vec<_>>>()?;
        let key_columns: Vec<Df> = keys.iter().map(|(id, _)| column(*id)).collect();
        let (mut aggregates, mut results) = (Vec::new(), key_columns.clone());
        for (id, call) in calls {
            let (function, mut arguments) = self.aggregate_parts(call)?;
            let argument_name = format!("a{}", id.0);
            inputs.push(std::mem::replace(&mut arguments[0], ident(&argument_name)).alias(&argument_name));
            let aggregate = AggregateFunction::new_udf(function, arguments, call.distinct, None, Vec::new(), None);
            aggregates.push(Df::AggregateFunction(aggregate).alias(name(*id)));
            results.push(finished(column(*id), *id, call));
        }
        Ok(input.project(inputs)?.aggregate(key_columns, aggregates)?.project(results)?)
    }

    fn window(&self, input: LogicalPlanBuilder, id: ColumnId, call: &WindowCall) -> Result<LogicalPlanBuilder> {
        let function = match call.function {
            Ranking::RowNumber => row_number::row_number_udwf(),
            Ranking::Rank => rank::rank_udwf(),
            Ranking::DenseRank => rank::dense_rank_udwf(),
        };
        let mut window = WindowFunction::new(function, Vec::new());
        window.params.partition_by = self.comparables(&call.partition_by)?;
        window.params.order_by = self.sort_keys(&call.order_by)?;
        window.params.window_frame = WindowFrame::new((!call.order_by.is_empty()).then_some(true));
        let position = format!("w{}", id.0);
        let kept: Vec<Df> = input.schema().columns().into_iter().map(Df::Column).collect();
        let as_int = cast(ident(&position), DataType::Int32).alias(name(id));
        Ok(input.window([Df::from(window).alias(position)])?.project(kept.into_iter().chain([as_int]))?)
    }

    pub fn expr(&self, value: &Expr) -> Result<Df> {
        let constant = |array| Ok(lit(ScalarValue::try_from_array(&array, 0)?));
        match &value.kind {
            ExprKind::Column(id) => Ok(column(*id)),
            ExprKind::Literal(text) => {
                constant(parse_column(&StringArray::from(vec![text.as_deref()]), value.ty, Reading::Hive))
            }
            // Run first and inlined, which also lets `dt = (SELECT max(dt) …)` prune partitions.
            ExprKind::Subquery(query) => constant(self.scalar(query)?),
            ExprKind::Call(Function::Among { repeats }, arguments) => {
                Ok(Kernel::among(self.key_set(&arguments[1], *repeats)?, self.expr(&arguments[0])?))
            }
            ExprKind::Call(function @ (Function::Compare(_) | Function::In | Function::Key), arguments) => {
                call(function, self.comparables(arguments)?, arguments[0].ty, value.ty)
            }
            ExprKind::Call(function, arguments) => call(function, self.exprs(arguments)?, arguments[0].ty, value.ty),
            ExprKind::Unresolved(_) => Err(Error::bug("an unresolved name reached the engine")),
        }
    }
}

/// DataFusion's sum wraps around, where Hive's is NULL. Ten spare digits rule that out; without them, sum wider.
fn wider_sum(call: &AggregateCall) -> Option<DataType> {
    let (Aggregate::Sum, ColumnType::Decimal(MAX_PRECISION, scale)) = (call.function, call.ty) else { return None };
    Some(DataType::Decimal256(60, scale as i8))
}

fn finished(total: Df, id: ColumnId, call: &AggregateCall) -> Df {
    if wider_sum(call).is_some() { try_cast(total, call.ty.arrow()) } else { total }.alias(name(id))
}

fn call(function: &Function, mut arguments: Vec<Df>, first_type: ColumnType, ty: ColumnType) -> Result<Df> {
    let is_decimal = matches!(ty, ColumnType::Decimal(..));
    let operator = match function {
        Function::Arithmetic(Arithmetic::Add) if !is_decimal => Operator::Plus,
        Function::Arithmetic(Arithmetic::Subtract) if !is_decimal => Operator::Minus,
        Function::Arithmetic(Arithmetic::Multiply) if !is_decimal => Operator::Multiply,
        Function::Compare(Comparison::Equal) => Operator::Eq,
        Function::Compare(Comparison::NotEqual) => Operator::NotEq,
        Function::Compare(Comparison::Less) => Operator::Lt,
        Function::Compare(Comparison::LessOrEqual) => Operator::LtEq,
        Function::Compare(Comparison::Greater) => Operator::Gt,
        Function::Compare(Comparison::GreaterOrEqual) => Operator::GtEq,
        Function::Compare(Comparison::NullSafeEqual) => Operator::IsNotDistinctFrom,
        Function::And => Operator::And,
        Function::Or => Operator::Or,
        Function::Like => return Ok(arguments.remove(0).like(arguments.remove(0))),
        Function::Cast if ty == ColumnType::String && first_type.is_text() => {
            return Ok(arguments.remove(0));
        }
        Function::Not => return Ok(!arguments.remove(0)),
        Function::IsNull => return Ok(arguments.remove(0).is_null()),
        Function::In => return Ok(arguments.remove(0).in_list(arguments, false)),
        Function::Case => {
            let otherwise = arguments.pop().map(Box::new);
            let mut rest = arguments.into_iter().map(Box::new);
            return Ok(Df::Case(Case::new(
                None,
                std::iter::from_fn(|| rest.next().zip(rest.next())).collect(),
                otherwise,
            )));
        }
        Function::Length => return Ok(unicode::character_length().call(arguments)),
        Function::Upper => return Ok(string::upper().call(arguments)),
        Function::Lower => return Ok(string::lower().call(arguments)),
        ours => return Kernel::call(ours, arguments, ty),
    };
    Ok(binary_expr(arguments.remove(0), operator, arguments.remove(0)))
}
