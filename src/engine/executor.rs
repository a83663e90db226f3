//! Running a bound query on DataFusion.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use datafusion::error::DataFusionError;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use futures::StreamExt;
use jiff::tz::TimeZone;
use rustix::process::{Resource, Rlimit};

use super::Executor;
use crate::connect::OnBatch;
use crate::error::{Error, Result};
use crate::hiveql::tree::Query;
use crate::os::STACK_BYTES;
use crate::warehouse::LakeCatalog;

pub struct DataFusion {
    pub catalog: LakeCatalog,
    pub zone: TimeZone,
    pub state: SessionState,
    runtime: tokio::runtime::Runtime,
}

impl DataFusion {
    pub fn new(catalog: LakeCatalog, zone: TimeZone) -> Result<Self> {
        // Each partition being read holds its folder open. Where the limit cannot rise, opening says so.
        let open_files = rustix::process::getrlimit(Resource::Nofile).maximum;
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: open_files, maximum: open_files });
        let mut config = SessionConfig::new();
        // Our scans already come in parallel pieces, and a small table keeps its rows' order this way.
        config.options_mut().optimizer.enable_round_robin_repartition = false;
        // No functions are registered: lowering names each one that it uses.
        let state = SessionStateBuilder::new().with_config(config).build();
        let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).build()?;
        Ok(DataFusion { catalog, zone, state, runtime })
    }

    /// The value of a scalar subquery, as an array of one.
    pub fn scalar(&self, query: &Query) -> Result<ArrayRef> {
        let mut found: Option<RecordBatch> = None;
        self.run(query, &mut |batch| match batch.num_rows() {
            0 => Ok(()),
            1 if found.replace(batch).is_none() => Ok(()),
            _ => Err(Error::failed("a scalar subquery gave more than one row")),
        })?;
        Ok(found.map_or_else(|| new_null_array(&query.fields[0].ty.arrow(), 1), |batch| Arc::clone(batch.column(0))))
    }
}

impl Executor for DataFusion {
    fn run(&self, query: &Query, on_batch: OnBatch) -> Result<()> {
        let plan = self.lower_query(query)?;
        self.runtime.block_on(async {
            let plan = self.state.create_physical_plan(&plan).await?;
            let mut batches = datafusion::physical_plan::execute_stream(plan, self.state.task_ctx())?;
            while let Some(batch) = batches.next().await {
                on_batch(batch?)?;
            }
            Ok(())
        })
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        DataFusionError::External(Box::new(error))
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let first: &(dyn std::error::Error + 'static) = &error;
        let ours =
            std::iter::successors(Some(first), |cause| cause.source()).find_map(|cause| cause.downcast_ref::<Error>());
        ours.cloned().unwrap_or_else(|| match error.find_root() {
            DataFusionError::ResourcesExhausted(_) | DataFusionError::IoError(_) => Error::unavailable(&error),
            DataFusionError::NotImplemented(what) => Error::unsupported(format!("this query ({what})")),
            _ => Error::bug(&error),
        })
    }
}
