//! The things that a sensor can wait for.

use crate::error::{Error, Result};
use crate::model::TableName;
use crate::project::{BusinessDate, Condition};
use crate::task::Context;
use crate::warehouse;
use crate::warehouse::verdicts::Judged;

pub enum Readiness {
    /// `version` changes whenever the data does.
    Ready {
        version: String,
    },
    Waiting {
        reason: String,
    },
}

pub trait Asset {
    fn readiness(&self, date: Option<BusinessDate>, context: &Context) -> Result<Readiness>;
}

pub fn open(condition: &Condition) -> Result<Box<dyn Asset + '_>> {
    match condition {
        Condition::Partition(table) => Ok(Box::new(DatePartition { table, must_pass: false })),
        Condition::Passed(table) => Ok(Box::new(DatePartition { table, must_pass: true })),
        Condition::Delta(path) | Condition::Paimon(path) | Condition::Iceberg(path) => {
            Err(Error::unsupported(format!("waiting for the lake table at {path}"))
                .hint("a condition may be `partition` or `passed`"))
        }
    }
}

struct DatePartition<'a> {
    table: &'a TableName,
    must_pass: bool,
}

impl Asset for DatePartition<'_> {
    fn readiness(&self, date: Option<BusinessDate>, Context { project, state, .. }: &Context) -> Result<Readiness> {
        let date = date.ok_or_else(|| {
            Error::invalid(format!("waiting for {} needs a business date", self.table)).hint("pass --date")
        })?;
        let catalog = warehouse::open(project, project.warehouse_name()?)?;
        let table = catalog.describe(self.table)?;
        Ok(match catalog.version(&table, &table.partition_for(project, date)?)? {
            None => Readiness::Waiting { reason: format!("{} has no data for {date}", self.table) },
            Some(version)
                if self.must_pass
                    && let Some(objection) =
                        (Judged { table: self.table, date, version: &version }).objection(state)? =>
            {
                Readiness::Waiting { reason: format!("the data that {} now has for {date} {objection}", self.table) }
            }
            Some(version) => Readiness::Ready { version: format!("{date}/{version}") },
        })
    }
}
