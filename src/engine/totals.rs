//! Aggregates of a whole table, in one pass. A count that a file's own notes settle costs no reading.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::{concat, filter_record_batch};
use arrow::datatypes::SchemaRef;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Accumulator, Expr as Df};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::simplifier::PhysicalExprSimplifier;

use super::executor::DataFusion;
use super::keys::{Gathered, Repeats};
use super::scan::LakeTable;
use super::shapes;
use crate::error::{Error, Result};
use crate::hiveql::tree::{Aggregate, AggregateCall, ColumnId, Expr};
use crate::lake::Fragment;
use crate::os::{parallel, progress};

/// An expression, ready for batches of just the columns that it names.
struct Input {
    written: Df,
    physical: Arc<dyn PhysicalExpr>,
    columns: Vec<usize>,
    schema: SchemaRef,
    is_column: bool,
    is_interval: bool,
}

/// What is gathered of an input.
#[derive(PartialEq)]
enum Goal {
    Values,
    Trues,
    Keys,
    Other(Box<AggregateFunctionExpr>),
}

/// One thread's progress towards a goal.
#[derive(Default)]
struct Progress {
    count: u64,
    keys: Option<Gathered>,
    other: Option<Box<dyn Accumulator>>,
}

struct Share {
    rows: u64,
    goals: Vec<Progress>,
}

struct Pass<'a> {
    engine: &'a DataFusion,
    table: &'a LakeTable,
    filter: Option<Input>,
    inputs: Vec<Input>,
    /// Each with the place of its input.
    goals: Vec<(usize, Goal)>,
}

impl Input {
    fn evaluate(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?;
        Ok(self.physical.evaluate(&batch)?.into_array(rows)?)
    }

    /// `batch` holds the table's columns at `projection`.
    fn of(&self, batch: &RecordBatch, projection: &[usize]) -> Result<ArrayRef> {
        let column = |at: &usize| Arc::clone(batch.column(projection.partition_point(|other| other < at)));
        self.evaluate(self.columns.iter().map(column).collect(), batch.num_rows())
    }
}

impl DataFusion {
    pub fn totals(
        &self,
        table: &LakeTable,
        condition: Option<&Expr>,
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<Vec<ScalarValue>> {
        let conditions = self.exprs(condition.map(shapes::conjuncts).unwrap_or_default())?;
        let (of_keys, of_rows): (Vec<Df>, Vec<Df>) = conditions.into_iter().partition(|part| table.is_of_keys(part));
        let mut pass = Pass { engine: self, table, filter: None, inputs: Vec::new(), goals: Vec::new() };
        pass.filter = of_rows.into_iter().reduce(Df::and).map(|filter| pass.input(filter)).transpose()?;
        let places = calls.iter().map(|(_, call)| pass.goal_of(call)).collect::<Result<Vec<_>>>()?;
        let fragments = table.fragments(&self.state, &of_keys)?;
        let threads = if fragments.iter().map(Fragment::bytes).sum::<u64>() > 1 << 18 { parallel::cores() } else { 1 };
        // Many files keep every thread busy as they are, and are then unpacked side by side too.
        let is_few = threads > 1 && fragments.len() < 4 * threads;
        let pieces = fragments
            .iter()
            .flat_map(|whole| if is_few { whole.pieces() } else { Box::new([Ok(whole.clone())].into_iter()) });
        let mut shares = parallel::share(pieces, threads, || pass.start(), |share, piece| pass.add(share, &piece?))?;

        let mut results = Vec::new();
        for (place, (_, goal)) in pass.goals.iter().enumerate() {
            results.push(finish(goal, shares.iter_mut().map(|share| std::mem::take(&mut share.goals[place])))?);
        }
        let rows = ScalarValue::from(shares.iter().map(|share| share.rows as i64).sum::<i64>());
        let result = |((_, call), place): (&(_, AggregateCall), Option<usize>)| match place {
            Some(place) => results[place][usize::from(call.function == Aggregate::Repeated)].clone(),
            None => rows.clone(),
        };
        Ok(calls.iter().zip(places).map(result).collect())
    }
}

/// Keys give two results: how many differ, and how many repeat.
fn finish(goal: &Goal, shares: impl Iterator<Item = Progress>) -> Result<Vec<ScalarValue>> {
    Ok(match goal {
        Goal::Values | Goal::Trues => vec![shares.map(|share| share.count as i64).sum::<i64>().into()],
        Goal::Keys => {
            let found = Repeats::among(shares.filter_map(|share| share.keys).collect(), 0)?;
            vec![(found.distinct as i64).into(), (found.repeated as i64).into()]
        }
        Goal::Other(function) => {
            let mut total = function.create_accumulator()?;
            for mut share in shares.filter_map(|share| share.other) {
                total.merge_batch(&share.state()?.iter().map(ScalarValue::to_array).collect::<Result<Vec<_>, _>>()?)?;
            }
            vec![total.evaluate()?]
        }
    })
}

impl Pass<'_> {
    fn input(&self, written: Df) -> Result<Input> {
        let places = written.column_refs().into_iter().map(|column| self.table.schema.index_of(&column.name));
        let columns = Vec::from_iter(places.collect::<Result<BTreeSet<_>, _>>()?);
        let schema = Arc::new(self.table.schema.project(&columns)?);
        let physical =
            self.engine.state.create_physical_expr(written.clone(), &DFSchema::try_from(Arc::clone(&schema))?)?;
        let physical = PhysicalExprSimplifier::new(&schema).simplify(physical)?;
        Ok(Input {
            is_column: matches!(written, Df::Column(_)),
            is_interval: false,
            written,
            physical,
            columns,
            schema,
        })
    }

    fn input_at(&mut self, written: Df) -> Result<usize> {
        if let Some(known) = self.inputs.iter().position(|known| known.written == written) {
            return Ok(known);
        }
        self.inputs.push(self.input(written)?);
        Ok(self.inputs.len() - 1)
    }

    /// `None` for the count of all rows.
    fn goal_of(&mut self, call: &AggregateCall) -> Result<Option<usize>> {
        let Some(argument) = &call.argument else { return Ok(None) };
        let (input, goal) = match call.function {
            Aggregate::Count if !call.distinct => match shapes::counted(argument) {
                shapes::Counted::Values(values) => (self.input_at(self.engine.expr(values)?)?, Goal::Values),
                shapes::Counted::Trues(condition) => {
                    let input = self.input_at(self.engine.expr(condition)?)?;
                    self.inputs[input].is_interval = shapes::is_interval(condition);
                    (input, Goal::Trues)
                }
            },
            Aggregate::Count | Aggregate::Repeated => (self.input_at(self.engine.comparable(argument)?)?, Goal::Keys),
            _ => {
                let (function, mut arguments) = self.engine.aggregate_parts(call)?;
                let input = self.input_at(arguments.remove(0))?;
                let Input { physical, schema, .. } = &self.inputs[input];
                let constants = arguments.into_iter().map(|constant| Ok(self.input(constant)?.physical));
                let arguments = [Ok(Arc::clone(physical))].into_iter().chain(constants).collect::<Result<_>>()?;
                let builder = AggregateExprBuilder::new(function, arguments);
                let name = format!("{:?} {}", call.function, call.distinct);
                (
                    input,
                    Goal::Other(
                        builder.schema(Arc::clone(schema)).alias(name).with_distinct(call.distinct).build()?.into(),
                    ),
                )
            }
        };
        let known = self.goals.iter().position(|known| known.0 == input && known.1 == goal);
        Ok(known.or_else(|| (self.goals.push((input, goal)), Some(self.goals.len() - 1)).1))
    }

    fn start(&self) -> Result<Share> {
        let start = |(_, goal): &(usize, Goal)| {
            let other = if let Goal::Other(function) = goal { Some(function.create_accumulator()?) } else { None };
            Ok(Progress { count: 0, keys: (*goal == Goal::Keys).then(Gathered::default), other })
        };
        Ok(Share { rows: 0, goals: self.goals.iter().map(start).collect::<Result<_>>()? })
    }

    /// The count for a fragment, where its notes tell it: from the NULLs, or from a few values that stand for all.
    fn settled(&self, input: &Input, goal: &Goal, fragment: &Fragment) -> Result<Option<u64>> {
        let ([column], None) = (&input.columns[..], &self.filter) else { return Ok(None) };
        let Some(notes) = self.table.definition.columns.get(*column).and_then(|column| fragment.notes(column)) else {
            return Ok(None);
        };
        let witnesses = match goal {
            Goal::Values if input.is_column => return Ok(Some(notes.values)),
            Goal::Trues => notes.extremes().filter(|_| input.is_interval).or_else(|| notes.dictionary()),
            _ => None,
        };
        let Some(witnesses) = witnesses else { return Ok(None) };
        let with_null = concat(&[&witnesses, &new_null_array(witnesses.data_type(), 1)])?;
        // A dictionary may hold a value that no row has, so an error on one is left for the rows to raise.
        let Ok(holds) = input.evaluate(vec![with_null], witnesses.len() + 1) else { return Ok(None) };
        let trues = |start, length| holds.as_boolean().slice(start, length).true_count();
        let for_all = trues(0, witnesses.len()) == witnesses.len();
        Ok(for_all.then(|| notes.values + notes.nulls * trues(witnesses.len(), 1) as u64))
    }

    fn add(&self, share: &mut Share, fragment: &Fragment) -> Result<()> {
        let mut open = Vec::new();
        for ((input, goal), progress) in self.goals.iter().zip(&mut share.goals) {
            match self.settled(&self.inputs[*input], goal, fragment)? {
                Some(count) => progress.count += count,
                None => open.push((*input, goal, progress)),
            }
        }
        open.sort_by_key(|(input, ..)| *input);
        let needed = open.iter().map(|(input, ..)| &self.inputs[*input]).chain(&self.filter);
        let projection = Vec::from_iter(BTreeSet::from_iter(needed.flat_map(|input| input.columns.iter().copied())));
        for batch in self.table.read(fragment, &projection)? {
            let mut batch = batch?;
            progress::add_rows(batch.num_rows());
            if let Some(filter) = &self.filter {
                batch = filter_record_batch(&batch, filter.of(&batch, &projection)?.as_boolean())?;
            }
            share.rows += batch.num_rows() as u64;
            for goals in open.chunk_by_mut(|left, right| left.0 == right.0) {
                let values = self.inputs[goals[0].0].of(&batch, &projection)?;
                goals.iter_mut().try_for_each(|(_, goal, progress)| progress.add(goal, &values))?;
            }
        }
        Ok(())
    }
}

impl Progress {
    fn add(&mut self, goal: &Goal, values: &ArrayRef) -> Result<()> {
        match (goal, &mut self.keys, &mut self.other) {
            (Goal::Values, ..) => self.count += (values.len() - values.logical_null_count()) as u64,
            (Goal::Trues, ..) => self.count += values.as_boolean().true_count() as u64,
            (_, Some(keys), _) => keys.add(values)?,
            (.., Some(other)) => other.update_batch(&[Arc::clone(values)])?,
            _ => return Err(Error::bug("a goal has nothing to gather it")),
        }
        Ok(())
    }
}
