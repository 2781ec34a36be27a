//! Reads whole messages, framed or not, within the limits, and writes replies the same way.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use parking_lot::Mutex;
use pilota::thrift::{
    ApplicationException, ApplicationExceptionKind, TMessageIdentifier, TMessageType, ThriftException,
};
use prometheus_client::metrics::gauge::Gauge;
use skep_idl::{MessageHeader, Scanner};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};
use volo::net::conn::{OwnedReadHalf, OwnedWriteHalf};
use volo_thrift::codec::default::thrift::ThriftCodec;
use volo_thrift::codec::default::{ZeroCopyDecoder, ZeroCopyEncoder};
use volo_thrift::codec::{Decoder, Encoder, MakeCodec};
use volo_thrift::context::ThriftContext;
use volo_thrift::{EntryMessage, LinkedBytes, ThriftMessage};

use super::session::Session;
use crate::ThriftSettings;
use crate::spool::Piece;

const SMALL_BUFFER: usize = 4096;
/// A message's first unit is free. Each further one comes from a budget that all connections share.
const BUDGET_UNIT: usize = 64 * 1024;
const LARGEST_MESSAGES_AT_ONCE: usize = 4;
const FRAME_HEADER: usize = 4;
/// How long a refused client may go on sending. Closing on unread bytes would reset the connection and lose the reply.
const LINGER: Duration = Duration::from_secs(2);
/// Clients decode while they read, so a long reply gets more time.
const SLOWEST_READER_BYTES_A_SECOND: usize = 1 << 20;
/// Once the port has closed, a new connection has this long for its first call.
const FIRST_CALL: Duration = Duration::from_secs(1);
/// And this long after a reply for the next, since Trino and others send `set_ugi` before the call that they came for.
const NEXT_CALL: Duration = Duration::from_millis(100);
const CALL: u8 = 1;
const ONEWAY: u8 = 4;

/// Thrift cannot tell a client to leave. So a connection is closed only between calls, where a resend is safe.
pub(super) struct Ending {
    /// From now on a connection is closed when it pauses.
    pub(super) stop: CancellationToken,
    /// From now on it is closed after its current call.
    pub(super) cut_off: CancellationToken,
}

#[derive(Clone)]
pub(super) struct Codec(Arc<Shared>);

struct Shared {
    settings: ThriftSettings,
    budget: Arc<Semaphore>,
    connections: TaskTracker,
    /// One for each connection that is accepted and has no codec yet, so that a drain waits for it too.
    arriving: Mutex<Vec<TaskTrackerToken>>,
    open: Gauge,
    ending: Ending,
}

impl Codec {
    pub(super) fn new(settings: ThriftSettings, connections: TaskTracker, open: Gauge, ending: Ending) -> Self {
        let units = (settings.max_message_size / BUDGET_UNIT + 2).saturating_mul(LARGEST_MESSAGES_AT_ONCE);
        let budget = Arc::new(Semaphore::new(units.min(Semaphore::MAX_PERMITS)));
        Self(Arc::new(Shared { settings, budget, connections, arriving: Mutex::default(), open, ending }))
    }

    pub(super) fn expect_connection(&self) {
        self.0.arriving.lock().push(self.0.connections.token());
    }
}

impl MakeCodec<OwnedReadHalf, OwnedWriteHalf> for Codec {
    type Encoder = Replies;
    type Decoder = Requests;

    fn make_codec(&self, reader: OwnedReadHalf, writer: OwnedWriteHalf) -> (Replies, Requests) {
        let (shared, session) = (self.0.clone(), Arc::new(Session::default()));
        let replies = Replies { writer, session: session.clone(), timeout: shared.settings.message_timeout };
        let requests = Requests {
            reader: Some(reader),
            buffer: BytesMut::new(),
            scanner: Scanner::new(shared.settings.max_message_size),
            session,
            charged: None,
            admitted: usize::try_from(shared.open.inc()).is_ok_and(|others| others < shared.settings.max_connections),
            stop: shared.ending.stop.child_token(),
            pause: FIRST_CALL,
            _alive: shared.arriving.lock().pop().unwrap_or_else(|| shared.connections.token()),
            shared: shared.clone(),
        };
        (replies, requests)
    }
}

pub(super) struct Requests {
    /// Taken when the connection is refused.
    reader: Option<OwnedReadHalf>,
    buffer: BytesMut,
    scanner: Scanner,
    session: Arc<Session>,
    /// The budget of the current message, held until it is answered.
    charged: Option<OwnedSemaphorePermit>,
    admitted: bool,
    stop: CancellationToken,
    /// The silence that ends the connection after `stop`.
    pause: Duration,
    shared: Arc<Shared>,
    _alive: TaskTrackerToken,
}

/// Why a connection ends.
enum End {
    Closed,
    Refused(String),
}

impl<E: std::error::Error> From<E> for End {
    fn from(error: E) -> Self {
        Self::Refused(format!("Bad request: {error}"))
    }
}

impl Decoder for Requests {
    async fn decode<Msg: Send + EntryMessage, Cx: ThriftContext>(
        &mut self,
        cx: &mut Cx,
    ) -> Result<Option<ThriftMessage<Msg>>, ThriftException> {
        match self.next_message().await {
            Ok(mut message) => {
                cx.extensions_mut().insert(self.session.clone());
                ThriftCodec::default().decode(cx, &mut message)
            }
            Err(End::Closed) => Ok(None),
            Err(End::Refused(reason)) => {
                tracing::warn!(peer = ?cx.rpc_info().caller().address(), reason, "Closing a Thrift connection");
                if let Ok((header, _)) = MessageHeader::parse(&self.buffer) {
                    let call = TMessageIdentifier::new(header.name, TMessageType::Call, header.sequence);
                    cx.handle_decoded_msg_ident(&call);
                }
                if let Some(mut reader) = self.reader.take() {
                    tokio::spawn(timeout(
                        LINGER,
                        async move { tokio::io::copy(&mut reader, &mut tokio::io::sink()).await },
                    ));
                }
                Err(ApplicationException::new(ApplicationExceptionKind::PROTOCOL_ERROR, reason).into())
            }
        }
    }
}

impl Requests {
    async fn next_message(&mut self) -> Result<Bytes, End> {
        self.charged = None;
        let ThriftSettings { max_connections, message_timeout, .. } = self.shared.settings;
        if !self.admitted {
            // The refusal can only be framed and addressed like the call, so that is given a moment to arrive.
            let _ = timeout(LINGER, self.read_length()).await;
            return Err(End::Refused(format!("The server has its limit of {max_connections} connections")));
        }
        if self.buffer.is_empty() {
            self.await_call().await?;
        }
        let late = |_| End::Refused(format!("The message did not arrive whole within {message_timeout:?}"));
        let length = timeout(message_timeout, self.read_length()).await.map_err(late)??;
        let kind = MessageHeader::parse(self.buffer.get(..length).unwrap_or_default())?.0.kind;
        if kind != CALL && kind != ONEWAY {
            return Err(End::Refused(format!("Bad request: a message of type {kind} is not a call")));
        }
        let message = self.buffer.split_to(length).freeze();
        if length > SMALL_BUFFER {
            // Lets go of the large allocation once the message is dropped.
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Ok(message)
    }

    /// An idle connection may stay for ever: clients pool them.
    async fn await_call(&mut self) -> Result<(), End> {
        let idle_from = Instant::now() + std::mem::replace(&mut self.pause, NEXT_CALL);
        let stop = self.stop.clone();
        if let Some(read) = stop.run_until_cancelled(self.read_more()).await {
            return read;
        }
        let cut_off = self.shared.ending.cut_off.clone();
        let read = cut_off.run_until_cancelled(timeout_at(idle_from, self.read_more())).await;
        read.and_then(Result::ok).ok_or(End::Closed)?
    }

    /// Reads until the buffer begins with a whole message, and returns its length.
    async fn read_length(&mut self) -> Result<usize, End> {
        // An unframed message begins with a byte that would make a frame's length negative.
        while self.buffer.len() < FRAME_HEADER + 2 && self.buffer.first().is_none_or(|first| *first < 0x80) {
            self.read_more().await?;
        }
        let framed = matches!(self.buffer[..], [..0x80, _, _, _, 0x80, 0x01, ..]);
        self.session.set_framed(framed);
        if !framed {
            loop {
                match self.scanner.scan(&self.buffer)? {
                    Some(length) => return Ok(length),
                    None => self.read_more().await?,
                }
            }
        }
        let (length, limit) = (self.buffer.get_u32() as usize, self.shared.settings.max_message_size);
        if length > limit {
            return Err(End::Refused(format!("Bad request: the message is larger than the limit of {limit} bytes")));
        }
        while self.buffer.len() < length {
            self.read_more().await?;
        }
        Ok(length)
    }

    /// The buffer grows with what has arrived, never from a declared length.
    async fn read_more(&mut self) -> Result<(), End> {
        let held = self.charged.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        if let Ok(units @ 1..) = u32::try_from((self.buffer.len() / BUDGET_UNIT).saturating_sub(held)) {
            let busy = |_| End::Refused("The server is busy with other large requests. Try again".into());
            let more = self.shared.budget.clone().try_acquire_many_owned(units).map_err(busy)?;
            match &mut self.charged {
                Some(charged) => charged.merge(more),
                None => self.charged = Some(more),
            }
        }
        if self.buffer.capacity() - self.buffer.len() < SMALL_BUFFER / 4 {
            self.buffer.reserve(self.buffer.len().max(SMALL_BUFFER));
        }
        match self.reader.as_mut().ok_or(End::Closed)?.read_buf(&mut self.buffer).await {
            Ok(1..) => Ok(()),
            Ok(0) | Err(_) => Err(End::Closed),
        }
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        self.shared.open.dec();
    }
}

pub(super) struct Replies {
    writer: OwnedWriteHalf,
    session: Arc<Session>,
    timeout: Duration,
}

impl Encoder for Replies {
    async fn encode<Msg: Send + EntryMessage, Cx: ThriftContext>(
        &mut self,
        cx: &mut Cx,
        message: ThriftMessage<Msg>,
    ) -> Result<(), ThriftException> {
        let mut codec = ThriftCodec::default();
        let rest = std::mem::take(&mut *self.session.rest_of_reply.lock());
        let length = codec.size(cx, &message)?.0 + rest.iter().map(Piece::length).sum::<usize>();
        let mut bytes = LinkedBytes::with_capacity(FRAME_HEADER + length.min(SMALL_BUFFER));
        if self.session.is_framed() {
            bytes.bytes_mut().put_i32(i32::try_from(length).map_err(io::Error::other)?);
        }
        codec.encode(cx, &mut bytes, message)?;
        let write = async {
            bytes.write_all_vectored(&mut self.writer).await?;
            for piece in rest {
                self.writer.write_all(&piece.unpack().map_err(io::Error::other)?).await?;
            }
            self.writer.flush().await
        };
        let allowed = self.timeout + Duration::from_secs((length / SLOWEST_READER_BYTES_A_SECOND) as u64);
        let written = timeout(allowed, write).await;
        if written.is_err() {
            tracing::warn!(bytes = length, "Closing a Thrift connection that does not read its reply");
        }
        Ok(written.map_err(io::Error::from)??)
    }
}
