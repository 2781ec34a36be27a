//! The binary protocol's type bytes.

use crate::error::{DecodeError, Fault};

pub(crate) const STOP: u8 = 0;
pub(crate) const BOOL: u8 = 2;
pub(crate) const I8: u8 = 3;
pub(crate) const DOUBLE: u8 = 4;
pub(crate) const I16: u8 = 6;
pub(crate) const I32: u8 = 8;
pub(crate) const I64: u8 = 10;
pub(crate) const STRING: u8 = 11;
pub(crate) const STRUCT: u8 = 12;
pub(crate) const MAP: u8 = 13;
pub(crate) const SET: u8 = 14;
pub(crate) const LIST: u8 = 15;
/// Hive has no such field today, but a newer client's can be skipped.
const UUID: u8 = 16;

/// The size of every value of this type, if they all have the same.
#[inline]
pub(crate) fn fixed_size(kind: u8) -> Option<usize> {
    match kind {
        BOOL | I8 => Some(1),
        I16 => Some(2),
        I32 => Some(4),
        DOUBLE | I64 => Some(8),
        UUID => Some(16),
        _ => None,
    }
}

/// The fewest bytes that `count` elements can take, where each is one value of each of `kinds`.
pub(crate) fn least_size(kinds: &[u8], count: usize) -> Result<usize, DecodeError> {
    // Some writers give an empty container no meaningful element type.
    if count == 0 {
        return Ok(0);
    }
    let mut element = 0;
    for &kind in kinds {
        element += match kind {
            STRUCT => 1,
            STRING => 4,
            SET | LIST => 5,
            MAP => 6,
            _ => fixed_size(kind).ok_or(Fault::UnknownType(kind))?,
        };
    }
    Ok(count.saturating_mul(element))
}

/// A string's length or a container's count.
#[inline]
pub(crate) fn size(bytes: [u8; 4]) -> Result<usize, DecodeError> {
    let size = i32::from_be_bytes(bytes);
    usize::try_from(size).map_err(|_| Fault::NegativeSize(size).into())
}

pub(crate) fn name(kind: u8) -> &'static str {
    match kind {
        BOOL => "bool",
        I8 => "i8",
        DOUBLE => "double",
        I16 => "i16",
        I32 => "i32",
        I64 => "i64",
        STRING => "string",
        STRUCT => "struct",
        MAP => "map",
        SET => "set",
        LIST => "list",
        UUID => "uuid",
        _ => "an unknown type",
    }
}
