//! The binary transport: a socket, bare or in SASL's frames.

use std::io::Read;
use std::time::Duration;

use super::gssapi::Kerberos;
use super::rpc::{Login, Transport, not_hive};
use crate::connect::CONNECT_TIMEOUT;
use crate::connect::socket::{self, Stream};
use crate::error::{Error, Result};
use crate::project::{HiveAuth, TlsMode};

const START: u8 = 1;
const OK: u8 = 2;
const BAD: u8 = 3;
const ERROR: u8 = 4;
const COMPLETE: u8 = 5;
/// The protections of RFC 4752, from the strongest: encrypted, signed, none.
const PROTECTIONS: [u8; 3] = [4, 2, 1];
const PIECE_BYTES: usize = 256 << 10;

pub struct Binary {
    stream: Box<dyn Stream>,
    socket: std::net::TcpStream,
    patience: Duration,
    is_framed: bool,
    /// With whether it encrypts, where frames are wrapped.
    protection: Option<(Kerberos, bool)>,
}

impl Binary {
    pub fn open(login: &Login) -> Result<Self> {
        let socket = socket::connect(&login.address.server)?;
        let mut stream: Box<dyn Stream> = Box::new(socket.try_clone()?);
        if login.address.server.tls != TlsMode::Disabled {
            stream = socket::secured(stream, &login.address.server)?;
        }
        let is_framed = login.address.auth != HiveAuth::NoSasl;
        let mut binary = Binary { stream, socket, patience: Duration::ZERO, is_framed, protection: None };
        binary.set_patience(login.patience.min(CONNECT_TIMEOUT))?;
        match login.address.principal() {
            Some(principal) => binary.give_ticket(&principal),
            None if is_framed => binary.give_password(login),
            None => Ok(()),
        }
        .map_err(|error| if error.in_doubt { error.hint(super::rpc::MISMATCH) } else { error })?;
        binary.set_patience(login.patience).map(|()| binary)
    }

    fn set_patience(&mut self, patience: Duration) -> Result<()> {
        self.patience = patience;
        Ok(socket::set_patience(&self.socket, patience)?)
    }

    fn io<T>(&mut self, work: impl FnOnce(&mut dyn Stream) -> std::io::Result<T>) -> Result<T> {
        work(self.stream.as_mut()).map_err(|cause| socket::failure(cause, self.patience))
    }

    fn write(&mut self, parts: &[&[u8]]) -> Result<()> {
        self.io(|stream| stream.write_all(&parts.concat()).and_then(|()| stream.flush()))
    }

    fn write_frame(&mut self, lead: &[u8], payload: &[u8]) -> Result<()> {
        self.write(&[lead, &(payload.len() as u32).to_be_bytes(), payload])
    }

    fn read_frame(&mut self) -> Result<Vec<u8>> {
        self.io(|stream| {
            let mut length = [0; 4];
            stream.read_exact(&mut length)?;
            let length = u32::from_be_bytes(length) as usize;
            let mut frame = Vec::with_capacity(length.min(64 * PIECE_BYTES));
            stream.take(length as u64).read_to_end(&mut frame)?;
            if frame.len() == length { Ok(frame) } else { Err(std::io::ErrorKind::UnexpectedEof.into()) }
        })
    }

    /// Sends one step of the login, and gives the server's.
    fn negotiate(&mut self, status: u8, payload: &[u8]) -> Result<Vec<u8>> {
        self.write_frame(&[status], payload)?;
        let mut status = [0];
        self.io(|stream| stream.read_exact(&mut status))?;
        match status[0] {
            OK | COMPLETE => self.read_frame(),
            BAD | ERROR => {
                let said = String::from_utf8_lossy(&self.read_frame()?).into_owned();
                Err(Error::refused(format!("the login was refused: {said}")).hint(super::rpc::WRONG_LOGIN))
            }
            _ => Err(not_hive("it does not speak SASL")),
        }
    }

    fn give_password(&mut self, login: &Login) -> Result<()> {
        self.write_frame(&[START], b"PLAIN")?;
        self.negotiate(COMPLETE, format!("\0{}\0{}", login.user, login.password).as_bytes()).map(drop)
    }

    fn give_ticket(&mut self, principal: &str) -> Result<()> {
        let mut kerberos = Kerberos::to(principal)?;
        let (mut token, mut is_known) = kerberos.step(&[])?;
        self.write_frame(&[START], b"GSSAPI")?;
        while !is_known {
            (token, is_known) = kerberos.step(&self.negotiate(OK, &token)?)?;
        }
        let offered = kerberos.unwrap(&self.negotiate(OK, &token)?)?.first().copied().unwrap_or_default();
        let chosen = PROTECTIONS.into_iter().find(|protection| offered & protection != 0);
        let chosen = chosen.ok_or_else(|| not_hive("it offers no protection"))?;
        let room = if chosen == 1 { 0 } else { 0xff };
        self.negotiate(COMPLETE, &kerberos.wrap(&[chosen, room, room, room], false)?)?;
        self.protection = (chosen != 1).then_some((kerberos, chosen == 4));
        Ok(())
    }
}

impl Transport for Binary {
    fn send(&mut self, request: &[u8]) -> Result<()> {
        match &mut self.protection {
            Some((kerberos, encrypts)) => {
                kerberos.wrap(request, *encrypts).and_then(|wrapped| self.write_frame(&[], &wrapped))
            }
            None if self.is_framed => self.write_frame(&[], request),
            None => self.write(&[request]),
        }
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        if !self.is_framed {
            let mut piece = vec![0; PIECE_BYTES];
            let length = self.io(|stream| match stream.read(&mut piece)? {
                0 => Err(std::io::ErrorKind::UnexpectedEof.into()),
                length => Ok(length),
            })?;
            piece.truncate(length);
            return Ok(piece);
        }
        let frame = self.read_frame()?;
        match &mut self.protection {
            Some((kerberos, _)) => kerberos.unwrap(&frame),
            None => Ok(frame),
        }
    }
}
