//! One connection, on which a request is sent and its reply is checked.

use std::io;
use std::net::SocketAddr;

use skep_idl::{MessageHeader, Scanner};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::http::Response;

const READ_SIZE: usize = 64 * 1024;
const REPLY: u8 = 2;

pub(crate) struct Connection {
    stream: TcpStream,
    /// The reply to the last request.
    pub(crate) received: Vec<u8>,
}

impl Connection {
    pub(crate) async fn open(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, received: Vec::new() })
    }

    /// Expects `reply`, byte for byte. It is compared as it arrives, so a shorter one (an exception) fails at once.
    pub(crate) async fn expect(&mut self, request: &[u8], mut reply: &[u8]) -> io::Result<()> {
        self.send(request).await?;
        while !reply.is_empty() {
            self.received.clear();
            self.read_more().await?;
            reply = reply.strip_prefix(&*self.received).ok_or_else(|| self.wrong("differs from the recorded one"))?;
        }
        Ok(())
    }

    /// Returns the fields of the result, or `None` if the server answered with an exception.
    pub(crate) async fn call(&mut self, request: &[u8]) -> io::Result<Option<&[u8]>> {
        self.send(request).await?;
        let mut scanner = Scanner::new(usize::MAX);
        while scanner.scan(&self.received).map_err(io::Error::other)?.is_none() {
            self.read_more().await?;
        }
        let (header, length) = MessageHeader::parse(&self.received).map_err(io::Error::other)?;
        let fields = &self.received[length..];
        Ok((header.kind == REPLY && matches!(fields, [0] | [_, 0, 0, ..])).then_some(fields))
    }

    /// Returns the status. Unless `body` is empty, a 200 must have it.
    pub(crate) async fn request(&mut self, request: &[u8], body: &[u8]) -> io::Result<u16> {
        self.send(request).await?;
        loop {
            self.read_more().await?;
            match Response::parse(&self.received)? {
                Some(response) if response.status != 200 || body.is_empty() || response.has_body(body) => {
                    return Ok(response.status);
                }
                Some(_) => return Err(self.wrong("differs from the recorded one")),
                None => {}
            }
        }
    }

    pub(crate) fn wrong(&self, fault: &str) -> io::Error {
        io::Error::other(format!("a reply {fault}: {}", self.received[..self.received.len().min(600)].escape_ascii()))
    }

    async fn send(&mut self, request: &[u8]) -> io::Result<()> {
        self.received.clear();
        self.stream.write_all(request).await
    }

    async fn read_more(&mut self) -> io::Result<()> {
        self.received.reserve(READ_SIZE);
        match self.stream.read_buf(&mut self.received).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    async fn answered_with(reply: &'static [u8]) -> Connection {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connection = Connection::open(listener.local_addr().unwrap()).await.unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        tokio::spawn(async move {
            server.read_u8().await?;
            server.write_all(reply).await
        });
        connection
    }

    #[tokio::test]
    async fn a_reply_must_be_the_recorded_one() {
        assert!(answered_with(b"honey").await.expect(b"?", b"honey").await.is_ok());
        for wrong in ["honex", "hone", "honeys", ""] {
            assert!(answered_with(wrong.as_bytes()).await.expect(b"?", b"honey").await.is_err(), "{wrong}");
        }
    }

    #[tokio::test]
    async fn an_exception_is_no_success() {
        for (reply, succeeds) in [
            (&b"\x80\x01\0\x02\0\0\0\x01m\0\0\0\0\0"[..], true),
            (b"\x80\x01\0\x02\0\0\0\x01m\0\0\0\0\x02\0\0\x01\0", true),
            (b"\x80\x01\0\x02\0\0\0\x01m\0\0\0\0\x0c\0\x01\0\0", false),
            (b"\x80\x01\0\x03\0\0\0\x01m\0\0\0\0\0", false),
        ] {
            assert_eq!(answered_with(reply).await.call(b"?").await.unwrap().is_some(), succeeds);
        }
    }
}
