//! The servers that have listed themselves in ZooKeeper. It takes two kinds of request, where a client crate brings 47 others.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use crate::connect::{CONNECT_TIMEOUT, socket};
use crate::error::{Error, Result};
use crate::project::{Discovery, HiveAddress, ServerAddress};

const GET_DATA: i32 = 4;
const GET_CHILDREN: i32 = 8;
const CLOSE: i32 = -11;
const NO_NODE: i32 = -101;
/// A reply starts with the request's number and a transaction's.
const BEFORE_STATUS: usize = 12;
/// ZooKeeper's own limit is a quarter of this.
const MAX_REPLY_BYTES: usize = 4 << 20;

/// In random order, as the JDBC driver spreads its sessions.
pub fn servers(address: &HiveAddress, Discovery { hosts, namespace }: &Discovery) -> Result<Vec<HiveAddress>> {
    let mut found = Err(Error::bug("no ZooKeeper is named"));
    for (host, port) in hosts {
        found = found.or_else(|_| {
            let socket = socket::connect(&ServerAddress { host: host.clone(), port: *port, ..address.server.clone() })?;
            entries(socket, namespace).map_err(|cause| socket::failure(cause, CONNECT_TIMEOUT))
        });
    }
    let entries = found.map_err(|error| Error { in_doubt: false, ..error.at("ZooKeeper") })?;
    let entries = entries
        .ok_or_else(|| Error::refused(format!("ZooKeeper has no /{namespace}")).hint("check zooKeeperNamespace"))?;
    let mut servers: Vec<_> = entries.iter().filter_map(|entry| address.as_listed(entry)).collect();
    fastrand::shuffle(&mut servers);
    Ok(servers)
}

fn exchange(socket: &mut TcpStream, request: &[&[u8]]) -> io::Result<Vec<u8>> {
    socket.write_all(&sized(&request.concat()))?;
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let length = Some(u32::from_be_bytes(length) as usize).filter(|&length| length <= MAX_REPLY_BYTES);
    let mut reply = vec![0; length.ok_or_else(malformed)?];
    socket.read_exact(&mut reply).map(|()| reply)
}

fn malformed() -> io::Error {
    io::Error::other("the answer is not ZooKeeper's")
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn number(rest: &mut &[u8]) -> io::Result<i32> {
    let bytes = rest.split_off(..4).and_then(|bytes| bytes.try_into().ok());
    bytes.map(i32::from_be_bytes).ok_or_else(malformed)
}

fn text(rest: &mut &[u8]) -> io::Result<String> {
    let length = number(rest)?.max(0) as usize;
    rest.split_off(..length).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).ok_or_else(malformed)
}

/// What follows the status; `None` if there is no such node.
fn ask(socket: &mut TcpStream, operation: i32, path: &str) -> io::Result<Option<Vec<u8>>> {
    let reply = exchange(socket, &[&1i32.to_be_bytes(), &operation.to_be_bytes(), &sized(path.as_bytes()), &[0]])?;
    let mut rest = reply.get(BEFORE_STATUS..).unwrap_or_default();
    match number(&mut rest)? {
        0 => Ok(Some(rest.to_vec())),
        NO_NODE => Ok(None),
        status => Err(io::Error::other(format!("it answers {path} with error {status}"))),
    }
}

fn entries(mut socket: TcpStream, namespace: &str) -> io::Result<Option<Vec<String>>> {
    socket::set_patience(&socket, CONNECT_TIMEOUT)?;
    // Version 0 and no transaction seen, a timeout, and no session or password yet.
    exchange(&mut socket, &[&[0; 12], &(CONNECT_TIMEOUT.as_millis() as i32).to_be_bytes(), &[0; 8], &sized(&[0; 16])])?;
    let Some(children) = ask(&mut socket, GET_CHILDREN, &format!("/{namespace}"))? else { return Ok(None) };
    let (mut rest, mut entries) = (&children[..], Vec::new());
    for _ in 0..number(&mut rest)? {
        let node = ask(&mut socket, GET_DATA, &format!("/{namespace}/{}", text(&mut rest)?))?;
        entries.extend(node.map(|data| text(&mut &data[..])).transpose()?);
    }
    let _ = exchange(&mut socket, &[&1i32.to_be_bytes(), &CLOSE.to_be_bytes()]);
    Ok(Some(entries))
}
