//! Packets over a socket. One that fits in the buffer is lent, not copied, which the ready-made clients cannot do.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::connect::lost;
use crate::connect::socket::{self, Stream};
use crate::error::{Error, Result};
use crate::project::ServerAddress;

/// A payload of this length goes on in the next packet.
const FULL_PAYLOAD: usize = 0xff_ffff;
const BUFFER_BYTES: usize = 256 << 10;
const HEADER_BYTES: usize = 4;

pub struct Wire {
    stream: Box<dyn Stream>,
    patience: Duration,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    sequence: u8,
    long_payload: Vec<u8>,
}

impl Wire {
    pub fn new(socket: TcpStream, patience: Duration) -> Self {
        let buffer = vec![0; BUFFER_BYTES];
        Wire { stream: Box::new(socket), patience, buffer, unread: 0..0, sequence: 0, long_payload: Vec::new() }
    }

    pub fn secured(self, address: &ServerAddress) -> Result<Wire> {
        // Anything that came before TLS could have come from anyone.
        Ok(Wire { stream: socket::secured(self.stream, address)?, unread: 0..0, ..self })
    }

    pub fn set_patience(&mut self, socket: &TcpStream, patience: Duration) -> io::Result<()> {
        self.patience = patience;
        socket::set_patience(socket, patience)
    }

    fn failure(&self, cause: io::Error) -> Error {
        socket::failure(cause, self.patience)
    }

    #[cold]
    fn fill(&mut self, wanted: usize) -> Result<()> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        self.buffer.resize(self.buffer.len().max(wanted), 0);
        while self.unread.end < wanted {
            match self.stream.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => return Err(lost("it closed the connection")),
                Ok(bytes) => self.unread.end += bytes,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.failure(cause)),
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, bytes: usize) -> Result<std::ops::Range<usize>> {
        if self.unread.len() < bytes {
            self.fill(bytes)?;
        }
        self.unread.start += bytes;
        Ok(self.unread.start - bytes..self.unread.start)
    }

    #[inline]
    fn next_payload(&mut self) -> Result<std::ops::Range<usize>> {
        let header = self.take(HEADER_BYTES)?;
        let header = &self.buffer[header];
        let length = u32::from_le_bytes([header[0], header[1], header[2], 0]);
        self.sequence = header[3].wrapping_add(1);
        self.take(length as usize)
    }

    /// The next payload. An error packet is an error.
    #[inline]
    pub fn read(&mut self) -> Result<&[u8]> {
        let mut part = self.next_payload()?;
        if part.len() < FULL_PAYLOAD {
            return match &self.buffer[part] {
                [0xff, error @ ..] => Err(super::errors::from_packet(error)),
                payload => Ok(payload),
            };
        }
        self.long_payload.clear();
        loop {
            self.long_payload.extend_from_slice(&self.buffer[part.clone()]);
            if part.len() < FULL_PAYLOAD {
                return Ok(&self.long_payload);
            }
            part = self.next_payload()?;
        }
    }

    pub fn write(&mut self, payload: &[u8]) -> Result<()> {
        let mut packets = Vec::with_capacity(payload.len() + HEADER_BYTES);
        for part in payload.chunks(FULL_PAYLOAD).chain(payload.len().is_multiple_of(FULL_PAYLOAD).then_some(&[][..])) {
            packets.extend_from_slice(&(part.len() as u32 | u32::from(self.sequence) << 24).to_le_bytes());
            packets.extend_from_slice(part);
            self.sequence = self.sequence.wrapping_add(1);
        }
        self.stream.write_all(&packets).and_then(|()| self.stream.flush()).map_err(|cause| {
            // A server that refuses a packet says why, and hangs up before it has had all of it.
            let failure = self.failure(cause);
            let is_hang_up = failure.message.contains("os error");
            is_hang_up
                .then(|| self.read().err().filter(|said| said.message.starts_with("MySQL")))
                .flatten()
                .unwrap_or(failure)
        })
    }

    pub fn command(&mut self, code: u8, body: &[u8]) -> Result<()> {
        self.sequence = 0;
        self.write(&[&[code], body].concat())
    }
}

/// What is left of a payload. Each method gives `None` where it ends too soon.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    /// A length-encoded integer.
    #[inline]
    pub fn count(&mut self) -> Option<u64> {
        let width = match self.array()? {
            [small @ ..=0xfa] => return Some(small.into()),
            [0xfc] => 2,
            [0xfd] => 3,
            _ => 8,
        };
        Some(self.bytes(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let count = self.count()?;
        self.bytes(count as usize)
    }
}

pub fn malformed() -> Error {
    Error::refused("the answer is not in MySQL's protocol").hint("check the host and port")
}
