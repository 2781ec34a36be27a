//! One socket, on which calls go one at a time.

use std::io::{self, ErrorKind};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use skep_idl::hive::MetaException;
use skep_idl::{Call, DecodeError, FastStr, MessageHeader, Reader, Scanner, Wire};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Address, CallError, ClientSettings};

const STRICT_CALL: u32 = 0x8001_0001;
const REPLY: u8 = 2;
const EXCEPTION: u8 = 3;
const UNKNOWN_METHOD: i32 = 1;
const PROTOCOL_ERROR: i32 = 7;
const FRAME_HEADER: usize = 4;
const SMALLEST_READ: usize = 8192;

pub(super) struct Connection {
    stream: TcpStream,
    framed: bool,
    max_reply_size: usize,
    sequence: i32,
}

impl Connection {
    pub(super) async fn open(address: &Address, settings: &ClientSettings) -> io::Result<Self> {
        let stream = TcpStream::connect(address.for_socket()).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, framed: settings.framed, max_reply_size: settings.max_reply_size, sequence: 0 })
    }

    /// False if the server has closed it, or has sent what nobody asked for.
    pub(super) fn is_quiet(&self) -> bool {
        self.stream.try_read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// If this is cancelled or fails with the link, the connection must not be used again.
    pub(super) async fn call<C: Call>(&mut self, call: &C) -> Result<C::Output, CallError> {
        self.send(C::NAME, call.to_bytes()).await.map_err(|error| CallError::NotSent(error.to_string()))?;
        let (kind, body) = self.receive(C::NAME).await.map_err(|error| CallError::Lost(error.to_string()))?;
        let budget = Reader::default_budget(body.len());
        let mut reader = Reader::new(body, budget);
        let outcome = match kind {
            REPLY => read_result::<C>(&mut reader),
            _ => read_exception(&mut reader, C::NAME).map(Err),
        };
        outcome.map_err(|error| CallError::Lost(error.to_string()))?
    }

    async fn send(&mut self, method: &'static str, arguments: Bytes) -> io::Result<()> {
        self.sequence = self.sequence.wrapping_add(1);
        let mut header = BytesMut::new();
        header.put_u32(STRICT_CALL);
        FastStr::from_static_str(method).write(&mut header);
        header.put_i32(self.sequence);
        let length = i32::try_from(header.len() + arguments.len()).map_err(io::Error::other)?.to_be_bytes();
        let frame: &[u8] = if self.framed { &length } else { &[] };
        self.stream.write_all_buf(&mut Buf::chain(Buf::chain(frame, header), arguments)).await
    }

    /// The reply's kind and body.
    async fn receive(&mut self, method: &str) -> io::Result<(u8, Bytes)> {
        let (mut buffer, mut scanner) = (BytesMut::new(), Scanner::new(self.max_reply_size));
        let start = if self.framed { FRAME_HEADER } else { 0 };
        let length = loop {
            // The buffer grows with what has arrived, never from a declared length.
            if buffer.capacity() - buffer.len() < SMALLEST_READ / 2 {
                buffer.reserve(buffer.len().max(SMALLEST_READ));
            }
            if self.stream.read_buf(&mut buffer).await? == 0 {
                return Err(io::Error::other("the connection was closed"));
            }
            if let Some(length) = scanner.scan(buffer.get(start..).unwrap_or_default()).map_err(io::Error::other)? {
                break length;
            }
        };
        let message = buffer.freeze().slice(start..);
        let (header, header_length) = MessageHeader::parse(&message).map_err(io::Error::other)?;
        let is_ours = header.name == method && header.sequence == self.sequence && message.len() == length;
        if !is_ours || !matches!(header.kind, REPLY | EXCEPTION) {
            return Err(io::Error::other("what came is not the reply to this call"));
        }
        Ok((header.kind, message.slice(header_length..)))
    }
}

fn read_result<C: Call>(reader: &mut Reader) -> Result<Result<C::Output, CallError>, DecodeError> {
    let mut is_empty = true;
    while let Some((id, kind)) = reader.field_header()? {
        match C::THROWS.iter().find(|(declared, _)| *declared == id) {
            None if id == 0 && kind == C::Output::TYPE => return C::Output::read(reader).map(Ok),
            // All exceptions have the same shape.
            Some((_, exception)) if kind == MetaException::TYPE => {
                let message = MetaException::read(reader)?.message.unwrap_or_default();
                return Ok(Err(CallError::Thrown(*exception, message.into())));
            }
            _ => reader.skip(kind)?,
        }
        is_empty = false;
    }
    if is_empty && C::Output::TYPE == <()>::TYPE {
        return C::Output::read(reader).map(Ok);
    }
    Ok(Err(CallError::Crashed(format!("{} returned nothing that it declares", C::NAME))))
}

fn read_exception(reader: &mut Reader, method: &'static str) -> Result<CallError, DecodeError> {
    let (mut message, mut code) = (String::new(), 0);
    while let Some(field) = reader.field_header()? {
        match field {
            (1, FastStr::TYPE) => message = FastStr::read(reader)?.into(),
            (2, i32::TYPE) => code = i32::read(reader)?,
            (_, kind) => reader.skip(kind)?,
        }
    }
    Ok(match code {
        UNKNOWN_METHOD => CallError::UnknownMethod(method),
        PROTOCOL_ERROR => CallError::Rejected(message),
        _ => CallError::Crashed(message),
    })
}
