//! Rows into Doris or StarRocks. Each request commits by itself, so only a load of one request is atomic.

use std::sync::Mutex;

use arrow::array::Array;

use super::Ledger;
use crate::connect::stream_load::StreamLoad;
use crate::connect::{self, Database, Purpose};
use crate::datax::StreamLoadWriter;
use crate::error::{At, Result};
use crate::flow::{Committed, Rows, Sink, Writer, accepted_rows};
use crate::lake::text::LineWriter;
use crate::model::{Column, ColumnType};
use crate::os::{digest, lock};
use crate::state::{Lease, State};
use crate::value::all_as_text;

pub struct StreamLoadSink<'a> {
    job: &'a StreamLoadWriter,
    client: StreamLoad,
    columns: Vec<Column>,
    pending: Mutex<Pending>,
    ledger: Ledger,
    lease: Lease,
}

/// The lanes fill one request between them.
#[derive(Default)]
struct Pending {
    body: Vec<u8>,
    rows: usize,
    requests: usize,
    has_begun: bool,
    outcome: Committed,
}

fn over_sql(job: &StreamLoadWriter) -> Result<Box<dyn Database>> {
    connect::open(
        job.endpoint.as_ref().ok_or_else(|| crate::error::Error::bug("jdbcUrl was required"))?,
        Purpose::Write,
    )
}

fn run_all(job: &StreamLoadWriter, statements: &[String]) -> Result<()> {
    if statements.is_empty() {
        return Ok(());
    }
    let mut database = over_sql(job)?;
    statements.iter().try_for_each(|sql| database.execute(sql))
}

impl<'a> StreamLoadSink<'a> {
    pub fn open(
        job: &'a StreamLoadWriter,
        patience: std::time::Duration,
        state: &State,
        ledger: Ledger,
    ) -> Result<Self> {
        let lease = Lease::acquire(state, &digest([job.hosts[0].as_str(), &job.database, &job.table])).at(&job.table)?;
        let names = match job.columns == ["*"] {
            true => connect::columns_of(over_sql(job)?.as_mut(), &format!("`{}`.`{}`", job.database, job.table), "*")?
                .into_iter()
                .map(|column| column.name)
                .collect(),
            false => job.columns.clone(),
        };
        let mut headers = job.headers.clone();
        if job.csv.is_some() && !headers.iter().any(|(name, _)| name == "columns") {
            headers
                .push(("columns".into(), names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(",")));
        }
        let client = StreamLoad {
            hosts: job.hosts.clone(),
            database: job.database.clone(),
            table: job.table.clone(),
            user: job.user.clone(),
            password: job.password.as_ref().map_or(Ok(String::new()), |password| password.reveal())?,
            label_prefix: job.label_prefix.clone(),
            headers,
            patience,
        };
        let columns = names.into_iter().map(|name| Column::new(name, ColumnType::String)).collect();
        Ok(StreamLoadSink { job, client, columns, pending: Mutex::default(), ledger, lease })
    }

    /// preSql waits for the first request, so that a source that cannot be read costs no TRUNCATE.
    fn send(&self, pending: &mut Pending) -> Result<()> {
        self.lease.confirm()?;
        if !std::mem::replace(&mut pending.has_begun, true) {
            self.ledger.sending()?;
            run_all(self.job, &self.job.before).at("preSql")?;
        }
        if pending.rows == 0 {
            return Ok(());
        }
        if self.job.csv.is_none() {
            // Each object came after a comma.
            pending.body[0] = b'[';
            pending.body.push(b']');
        }
        let loaded = self.client.load(&pending.body).inspect_err(|error| {
            if pending.requests == 0
                && error.kind != crate::error::Kind::Unavailable
                && !error.message.contains("is unknown")
            {
                self.ledger.withdraw();
            }
        })?;
        if loaded.rejected > 0 {
            tracing::warn!(
                "{}: the server rejected {} rows, which it lists at {}",
                self.job.table,
                loaded.rejected,
                loaded.error_url
            );
        }
        pending.outcome.rejected += loaded.rejected;
        pending.outcome.filtered += loaded.filtered;
        (pending.rows, pending.requests) = (0, pending.requests + 1);
        pending.body.clear();
        Ok(())
    }

    fn objects(&self, Rows { batch, rejections, .. }: &mut Rows) -> Result<Vec<u8>> {
        let (columns, mut text) = (all_as_text(batch, rejections)?, Vec::new());
        let keys: Vec<String> =
            self.columns.iter().map(|column| serde_json::Value::from(&*column.name).to_string()).collect();
        for row in accepted_rows(batch.num_rows(), rejections) {
            for (at, (key, cells)) in keys.iter().zip(&columns).enumerate() {
                text.extend([if at == 0 { ",{" } else { "," }, key, ":"].iter().flat_map(|part| part.bytes()));
                serde_json::to_writer(&mut text, &cells.is_valid(row).then(|| cells.value(row)))?;
            }
            text.push(b'}');
        }
        Ok(text)
    }
}

impl Sink for StreamLoadSink<'_> {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn is_atomic(&self) -> bool {
        lock(&self.pending).requests <= 1 && self.job.before.is_empty() && self.job.after.is_empty()
    }

    fn writer(&self) -> Box<dyn Writer + '_> {
        Box::new(self)
    }

    fn commit(self: Box<Self>) -> Result<Committed> {
        self.send(&mut lock(&self.pending))?;
        run_all(self.job, &self.job.after).at("postSql")?;
        self.ledger.done();
        Ok(Committed { atomic: self.is_atomic(), ..lock(&self.pending).outcome.clone() })
    }
}

impl Writer for &StreamLoadSink<'_> {
    /// A full request goes out only when the next rows come, so that its rejected rows have been judged first.
    fn write(&mut self, rows: &mut Rows) -> Result<()> {
        rows.batch = arrow::array::RecordBatch::try_new(
            std::sync::Arc::new(arrow::datatypes::Schema::new(Vec::from_iter(
                rows.batch
                    .schema()
                    .fields()
                    .iter()
                    .zip(&self.columns)
                    .map(|(field, column)| field.as_ref().clone().with_name(&column.name)),
            ))),
            rows.batch.columns().to_vec(),
        )?;
        let step = self.job.batch_rows.max(1);
        for start in (0..rows.batch.num_rows()).step_by(step) {
            let length = step.min(rows.batch.num_rows() - start);
            let within = rows.rejections.iter().filter(|rejection| (start..start + length).contains(&rejection.row));
            let rejections = within
                .map(|rejection| crate::value::Rejection { row: rejection.row - start, ..rejection.clone() })
                .collect();
            let mut part = Rows { rejections, ..rows.batch.slice(start, length).into() };
            let text = match &self.job.csv {
                Some(dialect) => LineWriter::new(dialect.clone()).lines(&part.batch, &mut part.rejections)?.to_vec(),
                None => self.objects(&mut part)?,
            };
            let count = accepted_rows(length, &part.rejections).len();
            rows.rejections.extend(
                part.rejections
                    .into_iter()
                    .map(|rejection| crate::value::Rejection { row: rejection.row + start, ..rejection }),
            );
            let mut pending = lock(&self.pending);
            if pending.rows > 0
                && (pending.rows + count > step || pending.body.len() + text.len() > self.job.batch_bytes)
            {
                self.send(&mut pending)?;
            }
            pending.body.extend(text);
            pending.rows += count;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
