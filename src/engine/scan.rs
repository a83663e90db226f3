//! A lake table as DataFusion sees it. Partitions are pruned before any file is listed.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use jiff::tz::TimeZone;

use crate::lake::{Fragment, Partition};
use crate::model::TableDef;
use crate::value::{Reading, parse_column};
use crate::warehouse::LakeCatalog;

#[derive(Clone, Debug)]
pub struct LakeTable {
    pub definition: Arc<TableDef>,
    pub schema: SchemaRef,
    catalog: LakeCatalog,
    zone: TimeZone,
}

impl LakeTable {
    /// `names` are what the plan calls the table's columns.
    pub fn new(
        table: Arc<TableDef>,
        names: impl Iterator<Item = String>,
        catalog: LakeCatalog,
        zone: TimeZone,
    ) -> Self {
        let fields: Vec<_> = names
            .zip(table.all_columns())
            .map(|(name, column)| Field::new(name, column.column_type.arrow(), true))
            .collect();
        LakeTable { definition: table, schema: Arc::new(Schema::new(fields)), catalog, zone }
    }

    fn key_fields(&self) -> &[Arc<Field>] {
        &self.schema.fields()[self.definition.columns.len()..]
    }

    /// Whether a condition names no column but partition keys.
    pub fn is_of_keys(&self, filter: &Expr) -> bool {
        filter.column_refs().iter().all(|column| self.key_fields().iter().any(|key| *key.name() == column.name))
    }

    /// Those of the partitions that meet the conditions.
    pub fn fragments(&self, session: &dyn Session, filters: &[Expr]) -> Result<Vec<Fragment>> {
        let mut fragments = Vec::new();
        for partition in self.matching_partitions(session, filters)? {
            fragments.extend(self.catalog.fragments(&self.definition, &partition)?);
        }
        Ok(fragments)
    }

    pub fn read(
        &self,
        fragment: &Fragment,
        projection: &[usize],
    ) -> crate::error::Result<impl Iterator<Item = crate::error::Result<RecordBatch>> + Send + use<>> {
        fragment.read(&self.definition, projection, Arc::new(self.schema.project(projection)?), &self.zone)
    }

    fn matching_partitions(&self, session: &dyn Session, filters: &[Expr]) -> Result<Vec<Partition>> {
        let partitions = self.catalog.lake.partitions(&self.definition)?;
        let Some(filter) = filters.iter().cloned().reduce(Expr::and) else { return Ok(partitions) };
        let key = |(index, column): (usize, &crate::model::Column)| {
            let values: StringArray = partitions.iter().map(|partition| partition.values[index].as_deref()).collect();
            parse_column(&values, column.column_type, Reading::Hive)
        };
        let schema = Arc::new(Schema::new(self.key_fields()));
        let keys = RecordBatch::try_new_with_options(
            Arc::clone(&schema),
            self.definition.partition_columns.iter().enumerate().map(key).collect(),
            &RecordBatchOptions::new().with_row_count(Some(partitions.len())),
        )?;
        let filter = session.create_physical_expr(filter, &DFSchema::try_from(schema)?)?;
        let matches = filter.evaluate(&keys)?.into_array(partitions.len())?;
        Ok(partitions
            .into_iter()
            .zip(matches.as_boolean())
            .filter(|(_, matches)| *matches == Some(true))
            .map(|(partition, _)| partition)
            .collect())
    }
}

#[async_trait::async_trait]
impl TableProvider for LakeTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match !filter.column_refs().is_empty() && self.is_of_keys(filter) {
            true => TableProviderFilterPushDown::Exact,
            false => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let projection = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        let schema = Arc::new(self.schema.project(&projection)?);
        let fragments = self.fragments(session, filters)?;
        let threads = session.config().target_partitions().min(fragments.len()).max(1);
        let share = |first: usize| {
            Arc::new(Share {
                fragments: fragments.iter().skip(first).step_by(threads).cloned().collect(),
                table: self.clone(),
                projection: projection.clone(),
                schema: Arc::clone(&schema),
            }) as Arc<dyn PartitionStream>
        };
        Ok(Arc::new(StreamingTableExec::try_new(
            Arc::clone(&schema),
            (0..threads).map(share).collect(),
            None,
            [],
            false,
            limit,
        )?))
    }
}

/// The fragments that one thread reads.
#[derive(Clone, Debug)]
struct Share {
    fragments: Vec<Fragment>,
    table: LakeTable,
    projection: Vec<usize>,
    schema: SchemaRef,
}

impl PartitionStream for Share {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let Share { fragments, table, projection, .. } = self.clone();
        let batches = fragments.into_iter().flat_map(move |fragment| {
            let (batches, failure) = match table.read(&fragment, &projection) {
                Ok(batches) => (Some(batches), None),
                Err(error) => (None, Some(Err(error))),
            };
            batches.into_iter().flatten().chain(failure).map(|batch| Ok(batch?))
        });
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), futures::stream::iter(batches)))
    }
}
