//! What precedes the arguments or the result in a message.

use crate::error::{DecodeError, Fault};
use crate::{FastStr, kind};

pub(crate) const MAX_NAME_BYTES: usize = 256;
const VERSION: [u8; 2] = [0x80, 0x01];
/// The version, an unused byte, the message's kind and the name's length.
const BEFORE_NAME: usize = 8;
/// The sequence number.
const AFTER_NAME: usize = 4;

/// The start of a message in the strict binary protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageHeader {
    /// The method.
    pub name: FastStr,
    /// 1 for a call, 2 a reply, 3 an exception and 4 a oneway call. Other values are passed on.
    pub kind: u8,
    /// The caller's number for this call, which the reply repeats.
    pub sequence: i32,
}

impl MessageHeader {
    /// Reads the header at the start of `buffer`, and gives its length too. The rest of the message may be absent.
    pub fn parse(buffer: &[u8]) -> Result<(MessageHeader, usize), DecodeError> {
        let length = length(buffer)?.unwrap_or(BEFORE_NAME + AFTER_NAME);
        let parts = buffer.get(..length).and_then(|header| {
            let (&[_, _, _, kind, ..], rest) = header.split_first_chunk::<BEFORE_NAME>()?;
            let (name, &sequence) = rest.split_last_chunk::<AFTER_NAME>()?;
            Some((kind, name, i32::from_be_bytes(sequence)))
        });
        let (kind, name, sequence) = parts.ok_or(Fault::Truncated { needed: length, left: buffer.len() })?;
        let name = FastStr::new(str::from_utf8(name).map_err(|_| Fault::InvalidUtf8)?);
        Ok((MessageHeader { name, kind, sequence }, length))
    }
}

/// The header's length, once enough of it has arrived to tell. Another protocol is refused from its first byte.
pub(crate) fn length(buffer: &[u8]) -> Result<Option<usize>, DecodeError> {
    if buffer.iter().zip(VERSION).any(|(&byte, expected)| byte != expected) {
        return Err(Fault::WrongProtocol.into());
    }
    let Some(&[_, _, _, _, name_length @ ..]) = buffer.first_chunk::<BEFORE_NAME>() else { return Ok(None) };
    match kind::size(name_length)? {
        name_length @ ..=MAX_NAME_BYTES => Ok(Some(BEFORE_NAME + name_length + AFTER_NAME)),
        name_length => Err(Fault::NameTooLong(name_length).into()),
    }
}
