//! The embedded engine: runs planned Hive SQL on the lake. No other module names DataFusion.

#[cfg(feature = "engine")]
mod executor;
#[cfg(feature = "engine")]
mod kernels;
#[cfg(feature = "engine")]
mod keys;
#[cfg(feature = "engine")]
mod lower;
#[cfg(feature = "engine")]
mod scan;
#[cfg(feature = "engine")]
mod shapes;
mod show;
#[cfg(feature = "engine")]
mod totals;

use jiff::tz::TimeZone;

use crate::connect::{OnBatch, Output};
use crate::error::{Error, Result};
use crate::flow::{self, Committed, Pace, Rows, Sink, Source};
use crate::hiveql::tree::Query;
use crate::hiveql::{Action, Insert, Planned, Planner, Script};
use crate::lake::{Exchange, FileSink, Replace, Snapshot};
use crate::model::Column;
use crate::os::{digest, unique_token};
use crate::project::Variables;
use crate::warehouse::{Catalog, LakeCatalog};

/// Runs one bound query.
trait Executor: Send + Sync {
    fn run(&self, query: &Query, on_batch: OnBatch) -> Result<()>;
}

pub struct Engine {
    catalog: LakeCatalog,
    executor: Box<dyn Executor>,
}

pub struct Written {
    pub target: String,
    /// Hive and Spark do not count them.
    pub rows: Option<u64>,
    pub committed: Committed,
}

impl Engine {
    #[cfg(feature = "engine")]
    pub fn new(catalog: LakeCatalog, zone: TimeZone) -> Result<Engine> {
        Ok(Engine { executor: Box::new(executor::DataFusion::new(catalog.clone(), zone)?), catalog })
    }

    #[cfg(not(feature = "engine"))]
    pub fn new(_catalog: LakeCatalog, _zone: TimeZone) -> Result<Engine> {
        Err(Error::invalid("this build has no embedded SQL engine").hint("build dwtasks with its default features"))
    }

    /// Under the same `retry_key`, INSERT INTO replaces the rows that it added before.
    pub fn run(&self, action: &Action, retry_key: Option<&str>, output: &mut dyn Output) -> Result<Option<Written>> {
        let lake = &self.catalog.lake;
        let done = match action {
            Action::Insert(insert) => {
                self.insert(insert, retry_key).map(Some).map_err(|error| error.about(&insert.table.name))
            }
            Action::Query(query) => self.query_to(query, output).map(|()| None),
            Action::CreateDatabase(name) => lake.create_database(name).map(|()| None),
            Action::CreateTable(table) => lake.create_table(table).map(|()| None),
            Action::DropTable(name) => lake.drop_table(name).map(|()| None),
            Action::Show(what) => show::show(lake, what, output).map(|()| None),
        };
        self.catalog.release();
        done
    }

    /// Stands for the data in the partition that it writes, once a killed run's publishing has been seen to.
    pub fn version_of(&self, insert: &Insert) -> Result<String> {
        let folder = self.catalog.lake.partition(&insert.table, insert.partition.clone()).folder;
        drop(Exchange::begin(&folder, Replace::Everything, self.catalog.lake.keep_replaced)?);
        Ok(Snapshot::version(&Snapshot::of(&folder)?.files))
    }

    fn insert(&self, insert: &Insert, retry_key: Option<&str>) -> Result<Written> {
        let partition = self.catalog.lake.partition(&insert.table, insert.partition.clone());
        let prefix = format!("part-{}-", retry_key.map_or_else(unique_token, |key| digest([key])));
        let replace = if insert.overwrite { Replace::Everything } else { Replace::Prefixed(prefix.clone()) };
        // Locked before reading, since the query may read this very partition.
        let publication = Exchange::begin(&partition.folder, replace, self.catalog.lake.keep_replaced)?;
        let sink = FileSink::new(Box::new(publication), &prefix, insert.table.columns.clone(), insert.encoding.clone());
        let source = QuerySource { executor: self.executor.as_ref(), query: &insert.rows };
        let refuse = |rows: &Rows, earlier: u64| {
            let first = &rows.rejections[0];
            Err(Error::failed(format!("row {}: {}", earlier + first.row as u64 + 1, first.reason)))
        };
        let (counts, staged) = flow::transfer(&source, &sink, Pace::default(), &refuse);
        staged?;
        // Or the version that we read would outlive the swap.
        self.catalog.release();
        let target = format!("{} {}", insert.table.name, partition.name(&insert.table)).trim_end().to_owned();
        Ok(Written { target, rows: Some(counts.read), committed: Box::new(sink).commit()? })
    }

    /// Runs a query of quality rules. All see the same version of a partition, until the catalog is released.
    pub fn select(&self, sql: &str, output: &mut dyn Output) -> Result<()> {
        self.query_to(&self.bind(sql)?, output)
    }

    pub fn stream(&self, sql: &str, on_batch: OnBatch) -> Result<()> {
        self.executor.run(&self.bind(sql)?, on_batch)
    }

    pub fn bind(&self, sql: &str) -> Result<Query> {
        match <[_; 1]>::try_from(self.plan(sql)?) {
            Ok([Planned { action: Action::Query(query), .. }]) => Ok(query),
            _ => Err(Error::invalid("expected one query")),
        }
    }

    fn query_to(&self, query: &Query, output: &mut dyn Output) -> Result<()> {
        output.start(&query.fields.iter().map(|field| Column::new(&field.name, field.ty)).collect::<Vec<_>>())?;
        self.executor.run(query, &mut |batch| output.rows(batch))
    }

    fn plan(&self, sql: &str) -> Result<Vec<Planned>> {
        Planner::for_rules(&self.catalog).plan(Script { name: "", text: sql, variables: &Variables::default() })
    }
}

struct QuerySource<'a> {
    executor: &'a dyn Executor,
    query: &'a Query,
}

impl Source for QuerySource<'_> {
    fn parts(&self) -> usize {
        1
    }

    fn read(&self, _part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        self.executor.run(self.query, &mut |batch| on_rows(batch.into()))
    }
}
