//! Why bytes could not be decoded.

use std::fmt;

use crate::MAX_DEPTH;
use crate::header::MAX_NAME_BYTES;

/// Why bytes could not be decoded, and in which field.
///
/// The text holds nothing of the input but numbers. Hive's client reconnects and retries when a message names one of
/// Thrift's own exception classes, so it never does.
// Boxed, so that results stay small where nothing fails.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecodeError(Box<Located>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Located {
    fault: Fault,
    /// Struct and field, innermost first.
    path: Vec<(&'static str, &'static str)>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the message ends early: at least {needed} more bytes are needed, and {left} are left")]
    Truncated { needed: usize, left: usize },
    #[error("{0} bytes are left over after the value")]
    LeftOver(usize),
    #[error("a length or count is negative ({0})")]
    NegativeSize(i32),
    #[error("{0} is not a Thrift type")]
    UnknownType(u8),
    #[error("a container holds {found} where {expected} is expected")]
    WrongElement { expected: &'static str, found: &'static str },
    #[error("a string is not valid UTF-8")]
    InvalidUtf8,
    #[error("the required field {0}.{1} is missing or has the wrong type")]
    MissingField(&'static str, &'static str),
    #[error("the union {0} has no field of a known id and type")]
    EmptyUnion(&'static str),
    #[error("the union {0} has more than one field")]
    CrowdedUnion(&'static str),
    #[error("values are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the message would take more than the limit of {0} bytes of memory once decoded")]
    OverBudget(usize),
    #[error("the message is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the message does not begin as Thrift's strict binary protocol does")]
    WrongProtocol,
    #[error("the method name is {0} bytes long, and the limit is {MAX_NAME_BYTES}")]
    NameTooLong(usize),
}

impl DecodeError {
    #[cold]
    pub(crate) fn within(mut self, owner: &'static str, field: &'static str) -> Self {
        self.0.path.push((owner, field));
        self
    }
}

impl From<Fault> for DecodeError {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self(Box::new(Located { fault, path: Vec::new() }))
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.fault)?;
        if let Some((outermost, _)) = self.0.path.last() {
            write!(f, ", in {outermost}")?;
        }
        self.0.path.iter().rev().try_for_each(|(_, field)| write!(f, ".{field}"))
    }
}

impl std::error::Error for DecodeError {}
