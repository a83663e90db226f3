//! The socket under each of our own clients.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use super::{CONNECT_TIMEOUT, lost, stalled, tls};
use crate::error::{Error, Result};
use crate::project::ServerAddress;

pub trait Stream: Read + Write + Send {}
impl<S: Read + Write + Send> Stream for S {}

pub fn connect(address: &ServerAddress) -> Result<TcpStream> {
    let connect = || {
        let mut attempt = Err(io::Error::other("the name has no address"));
        for address in (address.host.as_str(), address.port).to_socket_addrs()? {
            attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
        }
        let socket = attempt?;
        socket.set_nodelay(true)?;
        socket2::SockRef::from(&socket)
            .set_tcp_keepalive(&socket2::TcpKeepalive::new().with_time(Duration::from_secs(60)))?;
        io::Result::Ok(socket)
    };
    connect().map_err(lost)
}

pub fn set_patience(socket: &TcpStream, patience: Duration) -> io::Result<()> {
    socket.set_read_timeout(Some(patience)).and_then(|()| socket.set_write_timeout(Some(patience)))
}

pub fn secured(stream: Box<dyn Stream>, address: &ServerAddress) -> Result<Box<dyn Stream>> {
    let name = address.host.clone().try_into().map_err(Error::invalid)?;
    let connection = rustls::ClientConnection::new(tls::config(address)?.into(), name).map_err(Error::bug)?;
    Ok(Box::new(rustls::StreamOwned::new(connection, stream)))
}

pub fn failure(cause: io::Error, patience: Duration) -> Error {
    match cause.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => stalled(patience),
        io::ErrorKind::UnexpectedEof => lost("it closed the connection"),
        _ => tls::refusal(&cause).unwrap_or_else(|| lost(cause)),
    }
}
