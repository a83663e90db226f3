//! Rows from a database: a part for each table or query, or for each range of a split table.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};

use crate::connect::{self, Database, Purpose, rows_of};
use crate::datax::{DatabaseReader, Read, Selection};
use crate::error::{At, Error, Result};
use crate::flow::{Rows, Source};
use crate::model::{Column, ColumnType};
use crate::os::lock;
use crate::project::Endpoint;
use crate::value::{Rejection, batch_of, convert_exactly};

/// Keys are seldom spread evenly, and with several ranges each the lanes still end together.
const RANGES_PER_LANE: i128 = 8;
/// Fewer keys than this are read faster than a second connection is made.
const KEYS_PER_RANGE: i128 = 10_000;

const STALEST_REPLICA_SECONDS: u64 = 86_400;

pub struct DatabaseSource<'a> {
    reader: &'a DatabaseReader,
    columns: Vec<Column>,
    parts: Vec<(Arc<Origin>, String)>,
    idle: Mutex<Vec<Connection>>,
}

type Connection = (Arc<Origin>, Box<dyn Database>);

/// The one of a read's alternatives that answered, so that all its parts come from the same server.
struct Origin {
    endpoint: Endpoint,
    /// The statement that joins a shared snapshot, and the connection that holds it open.
    snapshot: Option<(String, Mutex<Box<dyn Database>>)>,
}

fn is_stale_replica(database: &mut dyn Database) -> Result<bool> {
    for (query, lag) in
        [("SHOW SLAVE STATUS", "Seconds_Behind_Master"), ("SHOW REPLICA STATUS", "Seconds_Behind_Source")]
    {
        if let Some(at) = database.describe(query)?.iter().position(|column| column.name == lag) {
            // The lag is NULL where replication has stopped.
            return Ok(rows_of(database, query)?
                .iter()
                .any(|row| !row.text(at).parse().is_ok_and(|lag: u64| lag < STALEST_REPLICA_SECONDS)));
        }
    }
    Err(Error::refused("checkSlave: the server does not tell how far behind it is")
        .hint("the user needs the REPLICATION CLIENT privilege"))
}

impl<'a> DatabaseSource<'a> {
    pub fn open(reader: &'a DatabaseReader, lanes: usize) -> Result<Self> {
        let mut source = DatabaseSource { reader, columns: Vec::new(), parts: Vec::new(), idle: Mutex::default() };
        let addresses =
            |read: &Read| read.endpoints.iter().map(|endpoint| endpoint.address.to_string()).collect::<Vec<_>>();
        for reads in reader.reads.chunk_by(|left, right| addresses(left) == addresses(right)) {
            let (endpoint, mut database) = source.first_that_answers(&reads[0].endpoints)?;
            let mut queries = Vec::new();
            for read in reads {
                queries.extend(source.queries(
                    &read.selection,
                    database.as_mut(),
                    if lanes > reader.reads.len() { lanes } else { 1 },
                )?);
            }
            let snapshot = if queries.len() > 1 { database.share_snapshot()? } else { None };
            let (snapshot, spare) = match snapshot {
                Some(join) => (Some((join, Mutex::new(database))), None),
                None => (None, Some(database)),
            };
            let origin = Arc::new(Origin { endpoint, snapshot });
            if source.parts.is_empty() {
                lock(&source.idle).extend(spare.map(|database| (origin.clone(), database)));
            }
            source.parts.extend(queries.into_iter().map(|sql| (origin.clone(), sql)));
        }
        Ok(source)
    }

    fn connect(&self, endpoint: &Endpoint) -> Result<Box<dyn Database>> {
        let mut database = connect::open(endpoint, Purpose::Read)?;
        let stored_bytes = self.reader.encoding.map(|_| "SET character_set_results = NULL");
        self.reader
            .session
            .iter()
            .map(String::as_str)
            .chain(stored_bytes)
            .try_for_each(|sql| database.execute(sql))
            .at("session")?;
        Ok(database)
    }

    fn first_that_answers(&self, alternatives: &[Endpoint]) -> Result<(Endpoint, Box<dyn Database>)> {
        let ready = |endpoint: &Endpoint| {
            let mut database = self.connect(endpoint)?;
            if self.reader.skips_stale_replicas && is_stale_replica(database.as_mut())? {
                return Err(Error::unavailable(format!(
                    "the replica {} has stopped, or is a day behind",
                    endpoint.address
                )));
            }
            for sql in &self.reader.readiness {
                if !matches!(&rows_of(database.as_mut(), sql).at("preSql")?[..], [only] if only.0 == [Some("0".into())])
                {
                    return Err(Error::unavailable(
                        "the source is not ready: the reader's preSql must give a single 0",
                    ));
                }
            }
            Ok((endpoint.clone(), database))
        };
        let (last, others) = alternatives.split_last().ok_or_else(|| Error::bug("a reader has no address"))?;
        others.iter().find_map(|endpoint| ready(endpoint).ok()).map_or_else(|| ready(last), Ok)
    }

    fn queries(&mut self, selection: &Selection, database: &mut dyn Database, lanes: usize) -> Result<Vec<String>> {
        let (table, columns, filter, split_key) = match selection {
            Selection::Query(sql) => {
                return self.note_columns(database.describe(sql)?, "the query").map(|()| vec![sql.clone()]);
            }
            Selection::Table { table, columns, filter, split_key } => (table, columns, filter, split_key),
        };
        self.note_columns(connect::columns_of(database, table, columns)?, table)?;
        // The line break ends any comment in the filter.
        let rows = format!("FROM {table} WHERE ({}\n)", filter.as_deref().unwrap_or("1 = 1"));
        let wanted = split_key.as_deref().map(|key| key.trim_matches(['`', '"']));
        let Some(key) = (lanes > 1).then(|| database.split_key(table, wanted)).transpose()?.flatten() else {
            if lanes > 1 && wanted.is_some() {
                tracing::info!("{table} is read on one connection, since splitPk is not its integer primary key");
            }
            return Ok(vec![format!("SELECT {columns} {rows}")]);
        };
        let key = database.dialect().quote_name(&key);
        let ends = rows_of(database, &format!("SELECT MIN({key}), MAX({key}) {rows}"))?.pop().unwrap_or_default();
        let end = |column| ends.text(column).parse().unwrap_or(0);
        Ok(conditions(&key, &cuts(end(0), end(1), lanes))
            .iter()
            .map(|range| format!("SELECT {columns} {rows}{range}"))
            .collect())
    }

    fn note_columns(&mut self, found: Vec<connect::ServerColumn>, name: &str) -> Result<()> {
        let found: Vec<Column> = found.into_iter().map(Column::from).collect();
        if self.columns.is_empty() {
            self.columns = found;
        } else if self.reader.takes_all_columns()
            && !found.iter().map(|column| &column.name).eq(self.columns.iter().map(|column| &column.name))
        {
            return Err(Error::invalid(format!(
                "the columns have drifted: those of {name} are not those of the first table"
            ))
            .hint("list the reader's columns"));
        }
        Ok(())
    }

    pub fn add_comments(&self, columns: &mut [Column]) -> Result<()> {
        let Selection::Table { table, .. } = &self.reader.reads[0].selection else { return Ok(()) };
        for row in self.with(&self.parts[0].0, |database| database.comments(table))? {
            let named = columns.iter_mut().find(|column| column.name == row.text(0).to_lowercase());
            named
                .into_iter()
                .for_each(|column| column.comment = row.get(1).filter(|text| !text.is_empty()).map(str::to_owned));
        }
        Ok(())
    }

    fn with<T>(&self, origin: &Arc<Origin>, work: impl FnOnce(&mut dyn Database) -> Result<T>) -> Result<T> {
        let reused = lock(&self.idle).extract_if(.., |(other, _)| Arc::ptr_eq(other, origin)).next();
        let joined = || {
            self.connect(&origin.endpoint)
                .and_then(|mut new| origin.snapshot.iter().try_for_each(|(join, _)| new.execute(join)).map(|()| new))
        };
        let mut database = reused.map_or_else(joined, |(_, database)| Ok(database))?;
        let outcome = work(database.as_mut())?;
        let mut idle = lock(&self.idle);
        // Parts come in their addresses' order, so a job over many shards holds few connections.
        idle.retain(|(other, _)| Arc::ptr_eq(other, origin));
        idle.push((origin.clone(), database));
        Ok(outcome)
    }

    fn decoded(&self, batch: RecordBatch) -> Result<Rows> {
        let Some(encoding) = self.reader.encoding else { return Ok(batch.into()) };
        let (mut columns, mut rejections) = (batch.columns().to_vec(), Vec::new());
        for (cells, column) in columns.iter_mut().zip(&self.columns).filter(|(_, column)| column.column_type.is_text())
        {
            let bytes = convert_exactly(cells, ColumnType::Binary)?.values;
            let text: StringArray = bytes
                .as_binary::<i32>()
                .iter()
                .map(|cell| encoding.decode_without_bom_handling_and_without_replacement(cell?))
                .collect();
            let unfit = (0..text.len()).filter(|&row| text.is_null(row) && bytes.is_valid(row));
            rejections.extend(unfit.map(|row| Rejection {
                row,
                reason: format!("column `{}`: the text is not {}", column.name, encoding.name()),
            }));
            *cells = Arc::new(text) as ArrayRef;
        }
        Ok(Rows { rejections, ..batch_of(columns, batch.num_rows())?.into() })
    }
}

fn cuts(least: i128, most: i128, lanes: usize) -> Vec<i128> {
    let keys = most - least + 1;
    let ranges = (keys / KEYS_PER_RANGE).clamp(1, lanes as i128 * RANGES_PER_LANE);
    (1..ranges).map(|index| least + keys * index / ranges).collect()
}

/// The first and last ranges are open, and NULL has its own, so every key is in exactly one.
fn conditions(key: &str, cuts: &[i128]) -> Vec<String> {
    let lower = std::iter::once(String::new()).chain(cuts.iter().map(|cut| format!(" AND {key} >= {cut}")));
    let upper = cuts.iter().map(|cut| format!(" AND {key} < {cut}")).chain([String::new()]);
    lower
        .zip(upper)
        .map(|(lower, upper)| lower + &upper)
        .chain(cuts.first().map(|_| format!(" AND {key} IS NULL")))
        .collect()
}

impl Source for DatabaseSource<'_> {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        let (origin, sql) = &self.parts[part];
        self.with(origin, |database| database.query(sql, &mut |batch| on_rows(self.decoded(batch)?)))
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
            let hits: Vec<_> = conditions("k", &cuts).iter().map(|range| format!("coalesce(1{range}, 0)")).collect();
            for key in cuts.iter().flat_map(|cut| [cut - 1, *cut]).chain([key.into()]).map(|key| key.to_string()).chain(["NULL".into()]) {
                let sql = format!("SELECT {} FROM (SELECT {key} AS k)", hits.join(" + "));
                prop_assert_eq!(sqlite.query_row(&sql, [], |row| row.get::<_, i64>(0)).unwrap(), 1);
            }
        }
    }
}
