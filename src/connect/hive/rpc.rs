//! One call to the server and its answer, over either transport.

use std::io::{self, Cursor, Read};
use std::time::Duration;

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TInputProtocol, TMessageIdentifier, TMessageType, TOutputProtocol,
};

use super::binary::Binary;
use super::http::Http;
use super::value::Value;
use crate::error::{Error, Result};
use crate::project::HiveAddress;

pub const MISMATCH: &str = "check that the server is up, and that the URL has the port, auth, ssl, transportMode and httpPath that beeline is given";
pub const WRONG_LOGIN: &str = "check the user name and password; a server with Kerberos needs ;principal=… in the URL";
/// Success, success with a note, and still running.
const GOOD_STATUSES: std::ops::RangeInclusive<i32> = 0..=2;

#[derive(Clone)]
pub struct Login {
    pub address: HiveAddress,
    pub user: String,
    pub password: String,
    pub patience: Duration,
}

pub trait Transport: Send {
    fn send(&mut self, request: &[u8]) -> Result<()>;

    /// The next piece of the answer.
    fn receive(&mut self) -> Result<Vec<u8>>;
}

pub fn not_hive(why: impl std::fmt::Display) -> Error {
    Error { in_doubt: true, ..Error::refused(format!("the answer is not HiveServer2's: {why}")).hint(MISMATCH) }
}

pub struct Rpc {
    transport: Box<dyn Transport>,
    piece: Cursor<Vec<u8>>,
    /// After one, answers would no longer line up with calls. Thrift would also keep only its text.
    failure: Option<Error>,
}

impl Read for Rpc {
    #[inline]
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            let next =
                self.transport.receive().map_err(|error| io::Error::other(self.failure.insert(error).clone()))?;
            self.piece = Cursor::new(next);
        }
        self.piece.read(into)
    }
}

impl Rpc {
    pub fn connect(login: &Login) -> Result<Rpc> {
        let transport: Box<dyn Transport> = match &login.address.http_path {
            Some(path) => Box::new(Http::open(login, path)?),
            None => Box::new(Binary::open(login)?),
        };
        Ok(Rpc { transport, piece: Cursor::default(), failure: None })
    }

    pub fn is_broken(&self) -> bool {
        self.failure.is_some()
    }

    /// Takes the fields of the method's request, and gives its response, whose status is good.
    pub fn call<const N: usize>(&mut self, method: &str, request: [(i16, Value); N]) -> Result<Value> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let mut bytes = Vec::new();
        let mut out = TBinaryOutputProtocol::new(&mut bytes, true);
        out.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, 0))
            .and_then(|()| Value::Struct(vec![(1, Value::Struct(request.into()))]).write(&mut out))
            .map_err(Error::bug)?;
        self.transport.send(&bytes).inspect_err(|error| self.failure = Some(error.clone()))?;
        let mut input = TBinaryInputProtocol::new(&mut *self, true);
        let read = input.read_message_begin().and_then(|head| Ok((head.message_type, Value::read_struct(&mut input)?)));
        let (kind, answer) = read.map_err(|cause| self.failure.get_or_insert_with(|| not_hive(cause)).clone())?;
        let (response, status) = (&answer[0], &answer[0][1]);
        match status[1].number() {
            _ if kind == TMessageType::Exception => {
                Err(Error { in_doubt: true, ..Error::refused(format!("the server failed: {}", answer[1].text())) })
            }
            Some(code) if GOOD_STATUSES.contains(&code) => Ok(response.clone()),
            Some(_) => {
                let said = Some(status[5].text()).filter(|said| !said.is_empty());
                Err(super::errors::translate(&said.or(status[2].texts().next().map(String::from)).unwrap_or_default()))
            }
            None => Err(not_hive("it has no status")),
        }
    }
}
