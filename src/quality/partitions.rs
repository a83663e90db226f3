//! Which partitions of a table a business date stands for.

use std::cmp::Ordering;

use jiff::ToSpan;

use super::rules::Keys;
use super::scope::Scope;
use super::site::Access;
use crate::error::Result;
use crate::hiveql::Definitions;
use crate::lake::partition_of;
use crate::project::{BusinessDate, Partitioning};
use crate::warehouse::PartitionSpec;

/// Numbers by their value, so that hour 3 comes before hour 10.
fn order(left: &[String], right: &[String]) -> Ordering {
    let rank = |values: &[String]| {
        values.iter().map(|value| value.parse::<i64>().map_err(|_| value.clone())).collect::<Vec<_>>()
    };
    rank(left).cmp(&rank(right))
}

impl Scope<'_> {
    pub(super) fn partition_on(&self, date: BusinessDate) -> Result<PartitionSpec> {
        let project = self.project();
        match &self.source.partition {
            None if self.files.is_some() => Ok(Vec::new()),
            None => self.table.partition_for(project, date),
            Some(keys) if is_column_and_format(keys) => {
                let Partitioning { column, format } = &project.partition;
                let format = keys.get("format").map_or(Ok(format.clone()), |format| format.0.parse())?;
                let column = keys.get("column").map_or(column, |column| &column.0);
                Ok(vec![(column.to_lowercase(), format.0.format(date.start()).to_string())])
            }
            Some(keys) => {
                let variables = self.gate.variables(date);
                keys.iter().map(|(key, value)| Ok((key.to_lowercase(), variables.fill(&value.0)?))).collect()
            }
        }
    }

    /// Those of its keys whose value comes from the date.
    pub fn date_keys(&self) -> Result<PartitionSpec> {
        if self.partition.is_empty() {
            return Ok(Vec::new());
        }
        // A date that differs in its year, month, day and hour.
        let other = self.partition_on(self.date.shifted(400.days().hours(1)))?;
        Ok(self.partition.iter().filter(|key| !other.contains(key)).cloned().collect())
    }

    /// The rule file's own keys, for another table that is partitioned by them too.
    pub fn keys_for(&self, other: &Scope) -> Result<Option<Keys>> {
        let (dated, has) = (self.date_keys()?, |key: &str| other.table.key(key).is_ok());
        let fits = other.files.is_none() && !dated.is_empty() && dated.iter().all(|(key, _)| has(key));
        let mut keys = self.source.partition.clone().filter(|_| fits);
        keys.iter_mut().filter(|keys| !is_column_and_format(keys)).for_each(|keys| keys.retain(|key, _| has(key)));
        Ok(keys)
    }

    /// The condition that a row's partition is the date's or an earlier one.
    pub fn to_date(&self) -> Result<String> {
        let compared = |(key, value): &(String, String), comparison| {
            self.table.compared(self.site.dialect, key, comparison, value)
        };
        let dated = self.date_keys()?;
        let Some((last, earlier)) = dated.split_last() else { return Ok("1 = 1".into()) };
        earlier.iter().rev().try_fold(compared(last, "<=")?, |later, key| {
            Ok(format!("({} OR ({} AND {later}))", compared(key, "<")?, compared(key, "=")?))
        })
    }

    /// The last of those partitions; the date's own if there is none.
    pub fn latest(&self) -> Result<PartitionSpec> {
        let dated = self.date_keys()?;
        let (keys, limit): (Vec<String>, Vec<String>) = dated.iter().cloned().unzip();
        let up_to_date = |names: Vec<String>| {
            let values = |name: &String| {
                let parts: Vec<_> = name.split('/').filter_map(partition_of).collect();
                keys.iter()
                    .map(|key| Some(parts.iter().find(|part| part.0 == *key)?.1.clone()))
                    .collect::<Option<Vec<_>>>()
            };
            names.iter().filter_map(values).filter(|values| order(values, &limit).is_le()).collect()
        };
        let found: Vec<Vec<String>> = match (&self.site.access, &self.table.keys) {
            _ if dated.is_empty() || self.gate.sites.is_offline => Vec::new(),
            (Access::Lake(lake, _), Some(_)) => {
                let table = lake.table(&self.table.name)?;
                up_to_date(lake.lake.partitions(&table)?.iter().map(|partition| partition.name(&table)).collect())
            }
            (_, Some(_)) => {
                let listed = self.site.rows(&format!("SHOW PARTITIONS {}", self.table.quoted_name))?;
                up_to_date(listed.iter().map(|row| row.text(0).to_owned()).collect())
            }
            (_, None) => {
                let quoted = |key: &String| Ok(self.site.dialect.quote_name(&self.table.key(key)?.name));
                let list = keys.iter().map(quoted).collect::<Result<Vec<_>>>()?.join(", ");
                let rows = self.site.rows(&format!(
                    "SELECT DISTINCT {list} FROM {} WHERE {}",
                    self.table.quoted_name,
                    self.to_date()?
                ))?;
                rows.into_iter().filter_map(|row| row.0.into_iter().collect()).collect()
            }
        };
        Ok(found
            .into_iter()
            .max_by(|left, right| order(left, right))
            .map_or(dated, |values| keys.into_iter().zip(values).collect()))
    }
}

/// The form of the project file's own `partition:`.
fn is_column_and_format(keys: &Keys) -> bool {
    !keys.is_empty() && keys.keys().all(|key| key == "column" || key == "format")
}
