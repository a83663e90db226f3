//! The conditions that `asset-sensor` waits for.

use serde::Deserialize;

use crate::model::TableName;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SensorGroup {
    pub all: Vec<Condition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// The table's partition for the date holds data.
    Partition(TableName),
    /// That partition, as it is now, has passed `quality-check`.
    Passed(TableName),
    Delta(String),
    Paimon(String),
    Iceberg(String),
}
