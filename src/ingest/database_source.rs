//! Rows from a database: a part for each table or query, or for each range of a split table.

use std::sync::Mutex;

use crate::connect::{self, Database, Purpose};
use crate::datax::{DatabaseReader, Selection};
use crate::error::{Error, Result};
use crate::flow::{Rows, Source};
use crate::os::lock;
use crate::project::Endpoint;

/// Keys are seldom spread evenly, and with several ranges each the lanes still end together.
const RANGES_PER_LANE: i128 = 4;
/// Fewer keys than this are read faster than a second connection is made.
const KEYS_PER_RANGE: i128 = 10_000;

pub struct DatabaseSource {
    session: Vec<String>,
    parts: Vec<(Vec<Endpoint>, String)>,
    /// By the addresses that they stand for.
    idle: Mutex<Vec<(String, Box<dyn Database>)>>,
}

impl DatabaseSource {
    pub fn open(reader: &DatabaseReader, lanes: usize) -> Result<Self> {
        let mut source = DatabaseSource { session: reader.session.clone(), parts: Vec::new(), idle: Mutex::default() };
        for read in &reader.reads {
            let queries = match &read.selection {
                Selection::Query(sql) => vec![sql.clone()],
                Selection::Table { table, columns, filter, split_key } => {
                    // The line break ends any comment in the filter.
                    let rows = format!("FROM {table} WHERE ({}\n)", filter.as_deref().unwrap_or("1 = 1"));
                    let ranges = match split_key.as_ref().filter(|_| lanes > reader.reads.len()) {
                        Some(key) => {
                            source.with(&read.endpoints, |database| key_ranges(database, table, key, &rows, lanes))?
                        }
                        None => vec![String::new()],
                    };
                    ranges.iter().map(|range| format!("SELECT {columns} {rows}{range}")).collect()
                }
            };
            source.parts.extend(queries.into_iter().map(|sql| (read.endpoints.clone(), sql)));
        }
        Ok(source)
    }

    fn with<T>(&self, endpoints: &[Endpoint], work: impl FnOnce(&mut dyn Database) -> Result<T>) -> Result<T> {
        let name = format!("{endpoints:?}");
        let reused = lock(&self.idle).extract_if(.., |(other, _)| *other == name).next();
        let mut database = reused.map_or_else(|| self.connect(endpoints), |(_, database)| Ok(database))?;
        let outcome = work(database.as_mut())?;
        let mut idle = lock(&self.idle);
        // Parts come in their addresses' order, so a job over many shards holds few connections.
        idle.retain(|(other, _)| *other == name);
        idle.push((name, database));
        Ok(outcome)
    }

    fn connect(&self, alternatives: &[Endpoint]) -> Result<Box<dyn Database>> {
        let mut attempt = Err(Error::bug("a reader has no address"));
        for endpoint in alternatives {
            attempt = attempt.or_else(|_| connect::open(endpoint, Purpose::Read));
        }
        let mut database = attempt?;
        self.session.iter().try_for_each(|sql| database.execute(sql))?;
        Ok(database)
    }
}

/// Connections share no snapshot, so a table is split only on its primary key, which a row does not move along.
fn key_ranges(
    database: &mut dyn Database,
    table: &str,
    split_key: &str,
    rows: &str,
    lanes: usize,
) -> Result<Vec<String>> {
    let Some(key) =
        database.integer_key(table)?.filter(|key| key.eq_ignore_ascii_case(split_key.trim_matches(['`', '"'])))
    else {
        tracing::info!("{table} is read on one connection, since splitPk is not its integer primary key");
        return Ok(vec![String::new()]);
    };
    let key = database.dialect().quote_name(&key);
    let ends = connect::rows_of(database, &format!("SELECT MIN({key}), MAX({key}) {rows}"))?.pop().unwrap_or_default();
    let end = |column| ends.text(column).parse().unwrap_or(0);
    Ok(conditions(&key, &cuts(end(0), end(1), lanes)))
}

fn cuts(least: i128, most: i128, lanes: usize) -> Vec<i128> {
    let keys = most - least + 1;
    let ranges = (keys / KEYS_PER_RANGE).clamp(1, lanes as i128 * RANGES_PER_LANE);
    (1..ranges).map(|index| least + keys * index / ranges).collect()
}

/// The first and last ranges are open, so every key is in exactly one.
fn conditions(key: &str, cuts: &[i128]) -> Vec<String> {
    let lower = std::iter::once(String::new()).chain(cuts.iter().map(|cut| format!(" AND {key} >= {cut}")));
    let upper = cuts.iter().map(|cut| format!(" AND {key} < {cut}")).chain([String::new()]);
    lower.zip(upper).map(|(lower, upper)| lower + &upper).collect()
}

impl Source for DatabaseSource {
    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        let (endpoints, sql) = &self.parts[part];
        self.with(endpoints, |database| database.query(sql, &mut |batch| on_rows(batch.into())))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn every_key_is_in_exactly_one_range(least: i64, most: i64, key: i64, lanes in 1..9usize) {
            let cuts = cuts(least.min(most).into(), least.max(most).into(), lanes);
            let sqlite = rusqlite::Connection::open_in_memory().unwrap();
            let hits: Vec<_> = conditions("k", &cuts).iter().map(|range| format!("(1{range})")).collect();
            for key in cuts.iter().flat_map(|cut| [cut - 1, *cut]).chain([key.into()]) {
                let sql = format!("SELECT {} FROM (SELECT {key} AS k)", hits.join(" + "));
                prop_assert_eq!(sqlite.query_row(&sql, [], |row| row.get::<_, i64>(0)).unwrap(), 1);
            }
        }
    }
}
