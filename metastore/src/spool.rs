//! Holds long lists between the store and a client that reads at its own pace, within one budget of memory.
//!
//! A list is read whole, so that no slow client keeps a snapshot open. Partitions repeat their columns, and so all but
//! the start of a long list is held compressed, at about a tenth of its size.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use skep_idl::{Reader, Wire};
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use crate::Settings;
use crate::error::{Error, Result};
use crate::store::undecodable;

const PIECE_BYTES: usize = 1 << 20;
const PLAIN_BYTES: usize = 4 << 20;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct ReplyMemory {
    limit: usize,
    max_reply_size: usize,
    used: AtomicUsize,
    freed: Notify,
    /// Without turns, any number of calls could find room at the same moment.
    turns: Semaphore,
}

impl ReplyMemory {
    pub(crate) fn new(settings: &Settings) -> Arc<Self> {
        let (used, freed) = Default::default();
        let turns = Semaphore::new(settings.connections.max(1) as usize);
        Arc::new(Self { limit: settings.reply_memory, max_reply_size: settings.max_reply_size, used, freed, turns })
    }

    /// Waits until half of the memory is free, which leaves the lists that have begun room to end.
    pub(crate) async fn turn(&self) -> Result<SemaphorePermit<'_>> {
        let waiting = async {
            let turn = self.turns.acquire().await.ok()?;
            loop {
                let freed = self.freed.notified();
                if self.used.load(SeqCst) <= self.limit / 2 {
                    return Some(turn);
                }
                freed.await;
            }
        };
        tokio::time::timeout(QUEUE_TIMEOUT, waiting).await.ok().flatten().ok_or_else(|| self.busy())
    }

    fn charge(self: &Arc<Self>, bytes: Bytes) -> Result<Bytes> {
        let used = self.used.fetch_add(bytes.len(), SeqCst) + bytes.len();
        let charged = Bytes::from_owner(Charged(bytes, self.clone()));
        if used > self.limit { Err(self.busy()) } else { Ok(charged) }
    }

    fn busy(&self) -> Error {
        Error::Unavailable(format!("replies take all of the {} bytes that thrift.reply_memory sets", self.limit))
    }
}

/// Bytes that count against the budget until they are sent.
struct Charged(Bytes, Arc<ReplyMemory>);

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Charged {
    fn drop(&mut self) {
        self.1.used.fetch_sub(self.0.len(), SeqCst);
        self.1.freed.notify_waiters();
    }
}

#[derive(Clone)]
pub(crate) enum Piece {
    Plain(Bytes),
    /// With its length when it is unpacked.
    Packed(Bytes, usize),
}

impl Piece {
    pub(crate) fn length(&self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Packed(_, length) => *length,
        }
    }

    pub(crate) fn unpack(self) -> Result<Bytes> {
        match self {
            Self::Plain(bytes) => Ok(bytes),
            Self::Packed(bytes, _) => decompress(&bytes),
        }
    }
}

/// Encoded values, one after another. No value is split between pieces.
#[derive(Default)]
pub(crate) struct EncodedList {
    pub(crate) count: usize,
    pub(crate) pieces: Vec<Piece>,
}

/// A short list as a cache keeps it. It does not count against the memory for replies.
pub(crate) struct PackedList {
    count: usize,
    bytes: Bytes,
}

impl PackedList {
    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn unpack(&self, memory: &Arc<ReplyMemory>) -> Result<EncodedList> {
        Ok(EncodedList { count: self.count, pieces: vec![Piece::Plain(memory.charge(decompress(&self.bytes)?)?)] })
    }
}

fn compress(bytes: &[u8]) -> Result<Bytes> {
    let packed = snap::raw::Encoder::new().compress_vec(bytes).map_err(|error| Error::Internal(error.to_string()))?;
    // An exact copy, since the encoder leaves room for the worst case.
    Ok(Bytes::copy_from_slice(&packed))
}

fn decompress(packed: &[u8]) -> Result<Bytes> {
    snap::raw::Decoder::new().decompress_vec(packed).map(Bytes::from).map_err(undecodable)
}

impl EncodedList {
    /// Only a list of one piece is packed.
    pub(crate) fn pack(&self) -> Option<PackedList> {
        let [Piece::Plain(bytes)] = &self.pieces[..] else { return None };
        Some(PackedList { count: self.count, bytes: compress(bytes).ok()? })
    }

    pub(crate) fn decode<T: Wire>(self) -> impl Iterator<Item = Result<T>> {
        self.pieces.into_iter().flat_map(|piece| {
            let (mut reader, failure) = match piece.unpack() {
                Ok(bytes) => (Reader::new(bytes, usize::MAX), None),
                Err(error) => (Reader::new(Bytes::new(), 0), Some(Err(error))),
            };
            let read = move || (reader.remaining() > 0).then(|| T::read(&mut reader).map_err(undecodable));
            std::iter::from_fn(read).chain(failure)
        })
    }
}

/// Builds an [`EncodedList`].
pub(crate) struct Spool {
    memory: Arc<ReplyMemory>,
    list: EncodedList,
    open: BytesMut,
    /// Of the pieces so far, as the client gets them and as they are held.
    length: usize,
    held: usize,
}

impl Spool {
    pub(crate) fn new(memory: &Arc<ReplyMemory>) -> Self {
        Self { memory: memory.clone(), list: EncodedList::default(), open: BytesMut::new(), length: 0, held: 0 }
    }

    /// Adds the value that `write` appends. `coming` is a guess at the bytes of this value and those after it.
    pub(crate) fn add(&mut self, coming: usize, write: impl FnOnce(&mut BytesMut) -> Result<()>) -> Result<()> {
        if self.open.is_empty() {
            self.open.reserve(coming.min(PIECE_BYTES + PIECE_BYTES / 16));
        }
        write(&mut self.open)?;
        self.list.count += 1;
        if self.open.len() >= PIECE_BYTES { self.seal() } else { Ok(()) }
    }

    pub(crate) fn finish(mut self) -> Result<EncodedList> {
        if !self.open.is_empty() {
            self.seal()?;
        }
        Ok(self.list)
    }

    fn seal(&mut self) -> Result<()> {
        let (length, is_packed) = (self.open.len(), self.length >= PLAIN_BYTES);
        self.length += length;
        if self.length > self.memory.max_reply_size {
            return Err(reply_too_large(self.memory.max_reply_size, "max_reply_size"));
        }
        let bytes = if is_packed {
            let packed = compress(&self.open)?;
            self.open.clear();
            packed
        } else {
            std::mem::take(&mut self.open).freeze()
        };
        self.held += bytes.len();
        if self.held > self.memory.limit {
            return Err(reply_too_large(self.memory.limit, "reply_memory"));
        }
        let bytes = self.memory.charge(bytes)?;
        self.list.pieces.push(if is_packed { Piece::Packed(bytes, length) } else { Piece::Plain(bytes) });
        Ok(())
    }
}

pub(crate) fn reply_too_large(limit: usize, key: &str) -> Error {
    Error::InvalidArgument(format!(
        "The reply would be larger than the limit of {limit} bytes, which thrift.{key} sets. Ask for less at a time"
    ))
}

#[cfg(test)]
mod tests {
    use skep_idl::FastStr;

    use super::*;

    fn memory(megabytes: usize) -> Arc<ReplyMemory> {
        ReplyMemory::new(&Settings { reply_memory: megabytes << 20, ..Settings::default() })
    }

    fn value(number: usize) -> FastStr {
        format!("{number}{}", "column ".repeat(150)).into()
    }

    fn list(memory: &Arc<ReplyMemory>, count: usize) -> Result<EncodedList> {
        let mut spool = Spool::new(memory);
        for number in 0..count {
            spool.add(0, |out| {
                value(number).write(out);
                Ok(())
            })?;
        }
        spool.finish()
    }

    #[test]
    fn a_list_larger_than_the_memory_comes_back_whole_and_frees_it() {
        let memory = memory(8);
        let long = list(&memory, 20_000).unwrap();
        assert!(long.pieces.iter().map(Piece::length).sum::<usize>() > 20_000_000 && long.count == 20_000);
        assert!(long.decode::<FastStr>().map(Result::unwrap).eq((0..20_000).map(value)));
        assert_eq!(memory.used.load(SeqCst), 0);
    }

    #[tokio::test]
    async fn unsent_lists_make_others_wait_or_fail() {
        let memory = memory(4);
        assert!(matches!(list(&memory, 5000), Err(Error::InvalidArgument(_))));
        let unsent = list(&memory, 3000).unwrap();
        assert!(matches!(list(&memory, 3000), Err(Error::Unavailable(_))));
        let mut turn = std::pin::pin!(memory.turn());
        assert!(tokio::time::timeout(Duration::ZERO, &mut turn).await.is_err());
        drop(unsent);
        assert!(turn.await.is_ok());
    }
}
