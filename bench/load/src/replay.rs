//! A client that sends recorded requests, and expects the recorded replies byte for byte.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use crate::http;
use crate::measure::Client;

const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
const BUFFER_SIZE: usize = 256 * 1024;

#[derive(Clone, Copy)]
pub(crate) enum Protocol {
    /// A recorded reply is the whole message, so its length says where the message ends.
    Thrift,
    /// A recorded reply is the body of a 200.
    Http,
}

struct Exchange {
    request: Vec<u8>,
    reply: Vec<u8>,
}

/// One exchange or more.
pub(crate) struct Script(Vec<Exchange>);

impl Script {
    /// Requests and replies alternate, each after its length in four big-endian bytes.
    pub(crate) fn parse(mut bytes: &[u8]) -> io::Result<Self> {
        fn take(bytes: &mut &[u8]) -> io::Result<Vec<u8>> {
            let (item, rest) = bytes
                .split_first_chunk()
                .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize))
                .ok_or_else(|| io::Error::other("the script is cut short"))?;
            *bytes = rest;
            Ok(item.to_vec())
        }
        let mut exchanges = Vec::new();
        while exchanges.is_empty() || !bytes.is_empty() {
            exchanges.push(Exchange { request: take(&mut bytes)?, reply: take(&mut bytes)? });
        }
        Ok(Self(exchanges))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

pub(crate) struct Replay<'a> {
    connection: BufReader<TcpStream>,
    protocol: Protocol,
    script: &'a Script,
    next: usize,
}

impl<'a> Replay<'a> {
    /// The client goes round the script, starting at exchange `first`.
    pub(crate) fn connect(
        address: SocketAddr,
        protocol: Protocol,
        script: &'a Script,
        first: usize,
    ) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
        Ok(Self { connection: BufReader::with_capacity(BUFFER_SIZE, stream), protocol, script, next: first })
    }
}

impl Client for Replay<'_> {
    fn call(&mut self) -> io::Result<()> {
        let Exchange { request, reply } = &self.script.0[self.next % self.script.len()];
        self.next += 1;
        self.connection.get_mut().write_all(request)?;
        expect_reply(&mut self.connection, self.protocol, reply)
    }
}

fn expect_reply(input: &mut impl BufRead, protocol: Protocol, reply: &[u8]) -> io::Result<()> {
    match protocol {
        Protocol::Thrift => expect(input, reply),
        Protocol::Http => {
            let wrong_length = || io::Error::other("a reply is not as long as the recorded one");
            let mut rest = reply;
            http::read_ok(input, |input, length| expect(input, rest.split_off(..length).ok_or_else(wrong_length)?))?;
            if rest.is_empty() { Ok(()) } else { Err(wrong_length()) }
        }
    }
}

/// Compares bytes as they arrive, so that a shorter reply (an exception) fails at once.
fn expect(input: &mut impl BufRead, mut expected: &[u8]) -> io::Result<()> {
    while !expected.is_empty() {
        let arrived = input.fill_buf()?;
        let length = arrived.len().min(expected.len());
        if length == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if arrived[..length] != expected[..length] {
            let excerpt = arrived[..length.min(400)].escape_ascii();
            return Err(io::Error::other(format!("a reply differs from the recorded one: {excerpt}")));
        }
        input.consume(length);
        expected = &expected[length..];
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether two replies in a row are accepted as "honey", arriving three bytes at a time.
    fn accepted(protocol: Protocol, sent: &str) -> bool {
        let twice = sent.repeat(2);
        let mut input = BufReader::with_capacity(3, twice.as_bytes());
        (0..2).all(|_| expect_reply(&mut input, protocol, b"honey").is_ok())
    }

    #[test]
    fn a_thrift_reply_must_be_the_recorded_one() {
        assert!(accepted(Protocol::Thrift, "honey"));
        for wrong in ["honex", "hone", "honeys", ""] {
            assert!(!accepted(Protocol::Thrift, wrong), "{wrong}");
        }
    }

    #[test]
    fn an_http_reply_must_be_a_200_with_the_recorded_body() {
        let sized = |status, body: &str| format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let chunked = |chunks| format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}0\r\n\r\n");
        assert!(accepted(Protocol::Http, &sized("200 OK", "honey")));
        assert!(accepted(Protocol::Http, &chunked("2\r\nho\r\n3\r\nney\r\n")));
        for wrong in [
            sized("500 Oops", "honey"),
            sized("200 OK", "honex"),
            sized("200 OK", "hone"),
            sized("200 OK", "honeys"),
            chunked("2\r\nho\r\n"),
            "HTTP/1.1 200 OK\r\n".to_owned(),
        ] {
            assert!(!accepted(Protocol::Http, &wrong), "{wrong}");
        }
    }

    #[test]
    fn a_script_holds_whole_exchanges() {
        let bytes = b"\0\0\0\x01q\0\0\0\x02ab";
        let script = Script::parse(&bytes.repeat(2)).unwrap();
        assert_eq!((script.len(), &script.0[1].request[..], &script.0[1].reply[..]), (2, &b"q"[..], &b"ab"[..]));
        assert!((0..bytes.len()).all(|length| Script::parse(&bytes[..length]).is_err()));
    }
}
