//! Commands, and the shape of their answers.

use mysql_common::constants::ColumnType::*;
use mysql_common::io::{BufMutExt, ParseBuf};
use mysql_common::packets::Column;

use super::wire::{Fields, Wire, malformed};
use crate::connect::Param;
use crate::error::Result;

const QUIT: u8 = 0x01;
const QUERY: u8 = 0x03;
const PREPARE: u8 = 0x16;
const EXECUTE: u8 = 0x17;
const CLOSE: u8 = 0x19;
const MORE_RESULTS: u16 = 0x0008;
/// Below the smallest max_allowed_packet.
const FILE_PACKET_BYTES: usize = 512 << 10;

pub struct Client {
    wire: Wire,
    /// The statement that was prepared last, since a load runs one many times.
    prepared: Option<Prepared>,
    has_more_results: bool,
}

pub struct Prepared {
    sql: String,
    id: [u8; 4],
    pub columns: Vec<Column>,
}

pub enum Answer {
    Done {
        rows: u64,
        warnings: u16,
    },
    /// Follow it with `next_row` until that gives `None`.
    Rows(Vec<Column>),
}

impl Client {
    pub fn new(wire: Wire) -> Self {
        Client { wire, prepared: None, has_more_results: false }
    }

    /// Rows come in the text form. `file` is sent if the statement asks for one.
    pub fn send(&mut self, sql: &str, file: &[u8]) -> Result<Answer> {
        self.wire.command(QUERY, sql.as_bytes())?;
        self.answer(file)
    }

    pub fn prepare(&mut self, sql: &str) -> Result<&Prepared> {
        if let Some(other) = self.prepared.take_if(|prepared| prepared.sql != sql) {
            self.wire.command(CLOSE, &other.id)?;
        }
        let prepared = match self.prepared.take() {
            Some(same) => same,
            None => {
                self.wire.command(PREPARE, sql.as_bytes())?;
                let [_, id @ .., columns_low, columns_high, params_low, params_high] =
                    Fields(self.wire.read()?).array::<9>().ok_or_else(malformed)?;
                self.columns(u16::from_le_bytes([params_low, params_high]).into())?;
                Prepared {
                    sql: sql.to_owned(),
                    id,
                    columns: self.columns(u16::from_le_bytes([columns_low, columns_high]).into())?,
                }
            }
        };
        Ok(self.prepared.insert(prepared))
    }

    /// Rows come in the binary form, which costs the server less and keeps every bit of a FLOAT.
    pub fn execute(&mut self, sql: &str, params: &[Param]) -> Result<Answer> {
        // No cursor, and one iteration.
        let mut body = [&self.prepare(sql)?.id[..], &[0, 1, 0, 0, 0]].concat();
        let null_bits = |params: &[Param]| {
            params.iter().rev().fold(0, |bits, param| bits << 1 | u8::from(matches!(param, Param::Null)))
        };
        body.extend(params.chunks(8).map(null_bits));
        // The types follow.
        body.extend((!params.is_empty()).then_some(1));
        body.extend(params.iter().flat_map(|param| match param {
            Param::Integer(_) => [MYSQL_TYPE_LONGLONG as u8, 0],
            Param::Real(_) => [MYSQL_TYPE_DOUBLE as u8, 0],
            Param::Bytes(_) => [MYSQL_TYPE_BLOB as u8, 0],
            Param::Null | Param::Text(_) => [MYSQL_TYPE_VAR_STRING as u8, 0],
        }));
        for param in params {
            match param {
                Param::Null => {}
                Param::Integer(number) => body.extend(number.to_le_bytes()),
                Param::Real(number) => body.extend(number.to_le_bytes()),
                Param::Text(text) => body.put_lenenc_str(text.as_bytes()),
                Param::Bytes(bytes) => body.put_lenenc_str(bytes),
            }
        }
        self.wire.command(EXECUTE, &body)?;
        self.answer(&[])
    }

    fn columns(&mut self, count: u64) -> Result<Vec<Column>> {
        let columns = (0..count)
            .map(|_| ParseBuf(self.wire.read()?).parse(()).map_err(|_| malformed()))
            .collect::<Result<_>>()?;
        if count > 0 {
            self.wire.read()?;
        }
        Ok(columns)
    }

    fn answer(&mut self, file: &[u8]) -> Result<Answer> {
        self.has_more_results = false;
        match self.wire.read()? {
            [0, done @ ..] => {
                let mut fields = Fields(done);
                let (rows, _last_id) = fields.count().zip(fields.count()).ok_or_else(malformed)?;
                let (status, warnings) = fields.array().zip(fields.array()).ok_or_else(malformed)?;
                self.has_more_results = u16::from_le_bytes(status) & MORE_RESULTS != 0;
                Ok(Answer::Done { rows, warnings: u16::from_le_bytes(warnings) })
            }
            [0xfb, ..] => {
                file.chunks(FILE_PACKET_BYTES).chain([&[][..]]).try_for_each(|part| self.wire.write(part))?;
                match self.answer(&[])? {
                    _ if file.is_empty() => Err(crate::error::Error::unsupported("LOAD DATA LOCAL in a job's own SQL")),
                    answer => Ok(answer),
                }
            }
            header => {
                let count = Fields(header).count().ok_or_else(malformed)?;
                self.columns(count).map(Answer::Rows)
            }
        }
    }

    #[inline]
    pub fn next_row(&mut self) -> Result<Option<&[u8]>> {
        match self.wire.read()? {
            // A row that starts so is at least nine bytes long.
            [0xfe, _, _, low, high] => {
                self.has_more_results = u16::from_le_bytes([*low, *high]) & MORE_RESULTS != 0;
                Ok(None)
            }
            row => Ok(Some(row)),
        }
    }

    /// The answer to the text's next statement, or a procedure's next result.
    pub fn next_answer(&mut self) -> Result<Option<Answer>> {
        self.has_more_results.then(|| self.answer(&[])).transpose()
    }

    /// Reads every answer to its end, since a later one may be an error. Gives the rows that they matched.
    pub fn drain(&mut self, first: Answer) -> Result<u64> {
        let (mut answer, mut matched) = (Some(first), 0);
        while let Some(current) = answer {
            match current {
                Answer::Done { rows, .. } => matched += rows,
                Answer::Rows(_) => while self.next_row()?.is_some() {},
            }
            answer = self.next_answer()?;
        }
        Ok(matched)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Without it the server logs an aborted connection.
        let _ = self.wire.command(QUIT, &[]);
    }
}
