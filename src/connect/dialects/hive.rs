//! Hive, and Spark with Kyuubi. The embedded engine speaks Hive too.

use super::{Lexicon, WarehouseDialect};
use crate::connect::dialect::{in_backticks, with_backslashes};
use crate::connect::{Dialect, Target};
use crate::error::{Error, Result};
use crate::model::ColumnType;

pub const LEXICON: Lexicon = Lexicon {
    escaping_quotes: "'\"",
    name_quotes: "`",
    line_comments: &["--"],
    subtracts_negatives: false,
    nests_comments: false,
    has_dollar_quotes: false,
    has_escape_strings: false,
    has_commands: true,
};

pub const KEEP_RUNNING: &str = "SET hive.server2.close.session.on.disconnect=false";

#[derive(PartialEq, Eq)]
pub enum HiveDialect {
    Hive,
    Spark,
    Embedded,
}
pub use HiveDialect::{Embedded, Hive, Spark};

impl Dialect for HiveDialect {
    fn quote_name(&self, name: &str) -> String {
        in_backticks(name)
    }

    fn quote_text(&self, text: &str) -> String {
        // `$` is escaped so that the text cannot be taken for a variable.
        with_backslashes(text).replace("${", r"$\{")
    }

    fn insert_parts(&self, _target: &Target) -> Result<(&'static str, String)> {
        Err(Error::unsupported("inserting rows through HiveServer2").hint("hdfswriter loads a table's folder"))
    }
}

impl WarehouseDialect for HiveDialect {
    fn name(&self) -> &'static str {
        match self {
            Hive => "Hive",
            Spark => "Spark",
            Embedded => "the embedded engine",
        }
    }

    fn lexicon(&self) -> Lexicon {
        LEXICON
    }

    /// Neither is told the project's zone: Hive would take no notice, and Spark would then shift the times of text tables.
    fn zone_query(&self) -> Option<&'static str> {
        Some(if *self == Spark { "SET spark.sql.session.timeZone" } else { "SET system:user.timezone" })
    }

    fn gate_settings(&self) -> &'static [&'static str] {
        match self {
            // It would answer count(*) from statistics that know nothing of a file load.
            Hive => &["SET hive.compute.query.using.stats=false"],
            Spark => &["SET spark.sql.ansi.enabled=false", "SET spark.sql.legacy.allowHashOnMapType=true"],
            Embedded => &[],
        }
    }

    fn parsed(&self, sql: &str, to: ColumnType) -> String {
        match self {
            Embedded if matches!(to, ColumnType::Decimal(..)) => {
                format!("CASE WHEN dwtasks_number({sql}) IS NOT NULL THEN {} END", self.cast(sql, to))
            }
            Embedded => format!("dwtasks_{}({sql})", if to.is_temporal() { "time" } else { "number" }),
            _ => super::parsed_by_form(self, sql, to),
        }
    }

    fn matches(&self, sql: &str, pattern: &str) -> String {
        format!("{sql} RLIKE {}", self.quote_text(pattern))
    }

    /// Hive's hash is linear, so a sum of them would miss a change that another cancels. It also takes NULL for 0.
    fn checksum(&self, columns: &[(String, ColumnType)]) -> String {
        let cells: Vec<_> = columns.iter().map(|(column, _)| format!("{column}, {column} IS NULL")).collect();
        format!("sum(crc32(CAST(hash({}) AS string)))", cells.join(", "))
    }

    fn refresh(&self, table: &str, partition: &str) -> Option<String> {
        Some(match self {
            // Statistics that a user has set are never taken for a query's answer. -1 stands for unknown.
            Hive => {
                format!("ALTER TABLE {table} {partition} UPDATE STATISTICS SET ('numRows'='-1', 'rawDataSize'='-1')")
            }
            _ => format!("REFRESH TABLE {table}"),
        })
    }
}
