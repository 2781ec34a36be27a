//! Finds where a message ends, which the unframed transport does not say.

use crate::error::{DecodeError, Fault};
use crate::{MAX_DEPTH, header, kind};

/// Finds the end of a strict binary message in a growing buffer, without decoding it.
///
/// It resumes where it stopped, so the work is linear however the bytes arrive.
#[derive(Debug)]
pub struct Scanner {
    max_message_bytes: usize,
    /// Where the next thing to look at begins. It is beyond the buffer while a long value arrives.
    position: usize,
    /// The structs and containers that have begun. Empty until the header's length is known.
    open: Vec<Open>,
}

#[derive(Clone, Copy, Debug)]
enum Open {
    Struct,
    /// `values` are still to come, and their types alternate. A list has the same type twice.
    Container {
        kinds: [u8; 2],
        values: usize,
    },
}

/// Why scanning stopped before the message's end.
enum Pause {
    NeedMore,
    Invalid(DecodeError),
}

impl<E: Into<DecodeError>> From<E> for Pause {
    fn from(error: E) -> Self {
        Self::Invalid(error.into())
    }
}

impl Scanner {
    /// A scanner that refuses a message as soon as it is sure to exceed `max_message_bytes`.
    pub fn new(max_message_bytes: usize) -> Self {
        Self { max_message_bytes, position: 0, open: Vec::new() }
    }

    /// Gives the length of the message at the start of `buffer`, or `None` if it is not all there yet.
    ///
    /// After `None`, call again with the same bytes and more. After anything else, the scanner starts afresh.
    pub fn scan(&mut self, buffer: &[u8]) -> Result<Option<usize>, DecodeError> {
        let outcome = match self.run(buffer) {
            Err(Pause::NeedMore) => return Ok(None),
            Err(Pause::Invalid(error)) => Err(error),
            Ok(()) => Ok(Some(self.position)),
        };
        self.position = 0;
        self.open.clear();
        outcome
    }

    /// Each turn of the loop changes nothing until it has all the bytes that it looks at.
    fn run(&mut self, buffer: &[u8]) -> Result<(), Pause> {
        if self.open.is_empty() {
            self.position = self.within_limit(0, header::length(buffer)?.ok_or(Pause::NeedMore)?)?;
            self.open.push(Open::Struct);
        }
        while let Some(&innermost) = self.open.last() {
            let opened = match innermost {
                Open::Struct => match self.peek(buffer, self.position)? {
                    [kind::STOP] => {
                        self.position += 1;
                        self.open.pop();
                        None
                    }
                    [kind] => self.value(buffer, kind, self.within_limit(self.position, 3)?)?,
                },
                Open::Container { values: 0, .. } => {
                    self.open.pop();
                    None
                }
                Open::Container { kinds: [next, after], values } => {
                    let opened = self.value(buffer, next, self.position)?;
                    self.open.pop();
                    self.open.push(Open::Container { kinds: [after, next], values: values - 1 });
                    opened
                }
            };
            if let Some(opened) = opened {
                if self.open.len() == MAX_DEPTH {
                    return Err(Fault::TooDeep.into());
                }
                self.open.push(opened);
            }
        }
        Ok(())
    }

    /// Moves past the value at `start`, or into it if it is a struct or a container.
    fn value(&mut self, buffer: &[u8], kind: u8, start: usize) -> Result<Option<Open>, Pause> {
        let (length, opened) = match kind {
            kind::STRUCT => (0, Some(Open::Struct)),
            kind::STRING => (4 + kind::size(self.peek(buffer, start)?)?, None),
            kind::LIST | kind::SET => {
                let [element, count @ ..] = self.peek::<5>(buffer, start)?;
                let count = self.count(&[element], count, start + 5)?;
                (5, Some(Open::Container { kinds: [element, element], values: count }))
            }
            kind::MAP => {
                let [key, value, count @ ..] = self.peek::<6>(buffer, start)?;
                let count = self.count(&[key, value], count, start + 6)?;
                (6, Some(Open::Container { kinds: [key, value], values: 2 * count }))
            }
            _ => (kind::fixed_size(kind).ok_or(Fault::UnknownType(kind))?, None),
        };
        self.position = self.within_limit(start, length)?;
        Ok(opened)
    }

    /// The count of a container whose elements begin at `start`, if they can fit.
    fn count(&self, kinds: &[u8], count: [u8; 4], start: usize) -> Result<usize, Pause> {
        let count = kind::size(count)?;
        self.within_limit(start, kind::least_size(kinds, count)?)?;
        Ok(count)
    }

    fn peek<const N: usize>(&self, buffer: &[u8], start: usize) -> Result<[u8; N], Pause> {
        self.within_limit(start, N)?;
        buffer.get(start..).and_then(<[u8]>::first_chunk).copied().ok_or(Pause::NeedMore)
    }

    /// The end of `length` bytes at `start`.
    fn within_limit(&self, start: usize, length: usize) -> Result<usize, Pause> {
        let end = start.checked_add(length).filter(|&end| end <= self.max_message_bytes);
        end.ok_or_else(|| Fault::TooLarge(self.max_message_bytes).into())
    }
}
