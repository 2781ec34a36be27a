//! Requests and replies as bytes. A stored object is spliced into its reply without being decoded or copied.

use std::marker::PhantomData;

use bytes::{BufMut, Bytes, BytesMut};
use pilota::thrift::{
    ProtocolExceptionKind, TAsyncInputProtocol, TInputProtocol, TLengthProtocol, TMessageIdentifier, TOutputProtocol,
    ThriftException, new_protocol_exception,
};
use skep_idl::Wire;
use volo_thrift::EntryMessage;

use crate::spool::Piece;

/// Shorter pieces are cheaper to copy than to give their own place in a vectored write.
const SPLICE_FROM_BYTES: usize = 4096;

/// The body of a message, in pieces.
#[derive(Default)]
pub(super) struct Body {
    pieces: Vec<Piece>,
    tail: BytesMut,
}

impl Body {
    pub(super) fn field(mut self, kind: u8, id: i16) -> Self {
        self.tail.put_u8(kind);
        self.tail.put_i16(id);
        self
    }

    pub(super) fn value(mut self, value: &impl Wire) -> Self {
        value.write(&mut self.tail);
        self
    }

    /// Ends a struct.
    fn stop(mut self) -> Self {
        self.tail.put_u8(0);
        self
    }

    fn splice(mut self, piece: Piece) -> Self {
        match piece {
            Piece::Plain(bytes) if bytes.len() < SPLICE_FROM_BYTES => self.tail.extend_from_slice(&bytes),
            piece => self.pieces.extend([Piece::Plain(self.tail.split().freeze()), piece]),
        }
        self
    }

    fn append(self, other: Self) -> Self {
        other.pieces.into_iter().fold(self, Self::splice).splice(Piece::Plain(other.tail.freeze()))
    }

    /// Ends a reply, so that its last piece can be sent without a copy.
    pub(super) fn finish(self) -> Self {
        let Self { mut pieces, tail } = self.stop();
        pieces.push(Piece::Plain(tail.freeze()));
        Self { pieces, tail: BytesMut::new() }
    }

    /// Takes a finished reply's pieces from the first packed one on. volo would hold them all unpacked at once.
    pub(super) fn split_off_packed(&mut self) -> Vec<Piece> {
        let first = self.pieces.iter().position(|piece| matches!(piece, Piece::Packed(..)));
        first.map(|first| self.pieces.split_off(first)).unwrap_or_default()
    }

    /// A request's arguments, which arrive in one piece.
    pub(super) fn into_bytes(mut self) -> Bytes {
        self.pieces.pop().and_then(|piece| piece.unpack().ok()).unwrap_or_default()
    }
}

impl EntryMessage for Body {
    fn encode<T: TOutputProtocol>(&self, protocol: &mut T) -> Result<(), ThriftException> {
        for piece in &self.pieces {
            protocol.write_bytes_without_len(piece.clone().unpack().map_err(std::io::Error::other)?)?;
        }
        protocol.write_bytes_without_len(Bytes::copy_from_slice(&self.tail))
    }

    fn decode<T: TInputProtocol>(protocol: &mut T, name: &TMessageIdentifier) -> Result<Self, ThriftException> {
        Ok(Self { pieces: vec![Piece::Plain(Bytes::decode(protocol, name)?)], tail: BytesMut::new() })
    }

    async fn decode_async<T: TAsyncInputProtocol>(_: &mut T, _: &TMessageIdentifier) -> Result<Self, ThriftException> {
        Err(new_protocol_exception(
            ProtocolExceptionKind::NotImplemented,
            "a message is read whole before it is decoded",
        ))
    }

    fn size<T: TLengthProtocol>(&self, _: &mut T) -> usize {
        self.pieces.iter().map(Piece::length).sum::<usize>() + self.tail.len()
    }
}

/// A `T` that is already encoded.
pub(super) struct Encoded<T>(Body, PhantomData<fn() -> T>);

impl<T: Wire> Encoded<T> {
    pub(super) fn new(bytes: Bytes) -> Self {
        Self(Body::default().splice(Piece::Plain(bytes)), PhantomData)
    }

    pub(super) fn list(items: Vec<Bytes>) -> Encoded<Vec<T>> {
        Self::list_in_pieces(items.len(), items.into_iter().map(Piece::Plain).collect())
    }

    /// A list of `count` values, which `pieces` hold one after another.
    pub(super) fn list_in_pieces(count: usize, pieces: Vec<Piece>) -> Encoded<Vec<T>> {
        let count = i32::try_from(count).unwrap_or(-1);
        let header = Body::default().value(&T::TYPE.cast_signed()).value(&count);
        Encoded(pieces.into_iter().fold(header, Body::splice), PhantomData)
    }

    /// A struct with this as its field 1, which is how each `_req` method answers.
    pub(super) fn wrapped<Outer>(self) -> Encoded<Outer> {
        Encoded(Body::default().field(T::TYPE, 1).append(self.0).stop(), PhantomData)
    }
}

/// What a handler may return for a method whose result is a `T`.
pub(super) trait Answer<T> {
    /// Appends the value as a result's field 0, if there is one.
    fn append_to(self, body: Body) -> Body;
}

impl<T: Wire> Answer<T> for T {
    fn append_to(self, body: Body) -> Body {
        if T::TYPE == <()>::TYPE { body } else { body.field(T::TYPE, 0).value(&self) }
    }
}

/// Java's null, which a result holds by having no field.
impl<T: Wire> Answer<T> for Option<T> {
    fn append_to(self, body: Body) -> Body {
        self.into_iter().fold(body, |body, value| value.append_to(body))
    }
}

impl<T: Wire> Answer<T> for Encoded<T> {
    fn append_to(self, body: Body) -> Body {
        body.field(T::TYPE, 0).append(self.0)
    }
}
