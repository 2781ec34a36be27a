//! Clients that send recorded requests.

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;

use crate::connection::Connection;
use crate::measure::{Client, Outcome};
use crate::script::{Exchange, Protocol, Script};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Manner {
    /// Opens a connection for each call
    #[arg(long)]
    reconnect: bool,
    /// Stops at the end of the script, instead of going round
    #[arg(long)]
    once: bool,
    /// Counts error replies, instead of failing
    #[arg(long)]
    tolerate: bool,
}

pub(crate) struct Replay {
    address: SocketAddr,
    connection: Connection,
    protocol: Protocol,
    manner: Manner,
    exchanges: Vec<Exchange>,
    sent: usize,
}

pub(crate) async fn clients(
    address: SocketAddr,
    protocol: Protocol,
    script: Script,
    manner: Manner,
    count: usize,
) -> io::Result<Vec<Replay>> {
    let mut clients = Vec::new();
    for index in 0..count {
        let (connection, exchanges) = (Connection::open(address).await?, script.share(index, count));
        clients.push(Replay { address, connection, protocol, manner, exchanges, sent: 0 });
    }
    Ok(clients)
}

impl Client for Replay {
    async fn call(&mut self) -> io::Result<Outcome> {
        if self.manner.once && self.sent == self.exchanges.len() {
            return Ok(Outcome::NothingLeft);
        }
        let Exchange { request, reply } = &self.exchanges[self.sent % self.exchanges.len()];
        self.sent += 1;
        if self.manner.reconnect {
            self.connection = Connection::open(self.address).await?;
        }
        let refusal = match self.protocol {
            Protocol::Thrift if reply.is_empty() => self.connection.call(request).await?.is_none().then_some(0),
            Protocol::Thrift => self.connection.expect(request, reply).await.map(|()| None)?,
            Protocol::Http => Some(self.connection.request(request, reply).await?).filter(|status| *status != 200),
        };
        match refusal {
            None => Ok(Outcome::Done),
            Some(status) if self.manner.tolerate => Ok(Outcome::Refused(status)),
            Some(_) => Err(self.connection.wrong("is an error")),
        }
    }
}

pub(crate) async fn record(address: SocketAddr, mut script: Script) -> io::Result<Script> {
    let mut connection = Connection::open(address).await?;
    for Exchange { request, reply } in &mut script.0 {
        if connection.call(request).await?.is_none() {
            return Err(connection.wrong("is an error"));
        }
        *reply = Bytes::from(std::mem::take(&mut connection.received));
    }
    Ok(script)
}
