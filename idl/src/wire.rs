//! The traits of the codec, and the encoding of everything but the generated types.

use std::collections::{BTreeMap, BTreeSet};

use bytes::{Bytes, BytesMut};

use crate::error::{DecodeError, Fault};
use crate::{Exception, FastStr, Reader, kind, write};

/// A value of Thrift's binary protocol. Equal values have equal bytes.
///
/// The methods are not generic, so that the generated code is compiled once, in this crate.
pub trait Wire: Sized {
    /// The protocol's type byte.
    const TYPE: u8;

    /// Decodes a value. A struct's unknown fields are skipped, and so are known ones that have another type.
    fn read(r: &mut Reader) -> Result<Self, DecodeError>;

    /// Appends the value.
    fn write(&self, out: &mut BytesMut);

    /// Decodes a value that fills `bytes`, within [`Reader::default_budget`].
    fn from_bytes(bytes: Bytes) -> Result<Self, DecodeError> {
        let budget = Reader::default_budget(bytes.len());
        let mut reader = Reader::new(bytes, budget);
        let value = Self::read(&mut reader)?;
        match reader.remaining() {
            0 => Ok(value),
            left => Err(Fault::LeftOver(left).into()),
        }
    }

    /// Encodes the value into a new buffer.
    fn to_bytes(&self) -> Bytes {
        let mut out = BytesMut::new();
        self.write(&mut out);
        out.freeze()
    }
}

/// The arguments of a method, and what its result may hold.
pub trait Call: Wire {
    /// The method's name on the wire.
    const NAME: &'static str;
    /// Whether the caller expects no reply.
    const ONEWAY: bool;
    /// The declared exceptions, each with its field id in the result. Where versions differ, the ids are the newest.
    const THROWS: &'static [(i16, Exception)];
    /// Field 0 of the result, or `()` when there is none.
    type Output: Wire;
}

impl Wire for () {
    const TYPE: u8 = kind::STOP;

    fn read(_: &mut Reader) -> Result<Self, DecodeError> {
        Ok(())
    }

    fn write(&self, _: &mut BytesMut) {}
}

impl Wire for bool {
    const TYPE: u8 = kind::BOOL;

    #[inline]
    fn read(r: &mut Reader) -> Result<Self, DecodeError> {
        r.array().map(|[byte]| byte != 0)
    }

    #[inline]
    fn write(&self, out: &mut BytesMut) {
        out.extend_from_slice(&[u8::from(*self)]);
    }
}

macro_rules! big_endian {
    ($($number:ty: $kind:expr),*) => {$(
        impl Wire for $number {
            const TYPE: u8 = $kind;

            #[inline]
            fn read(r: &mut Reader) -> Result<Self, DecodeError> {
                r.array().map(Self::from_be_bytes)
            }

            #[inline]
            fn write(&self, out: &mut BytesMut) {
                out.extend_from_slice(&self.to_be_bytes());
            }
        }
    )*};
}

big_endian!(i8: kind::I8, i16: kind::I16, i32: kind::I32, i64: kind::I64, f64: kind::DOUBLE);

// Strings and binaries are copied, so that a value which is kept does not keep the whole request.
impl Wire for FastStr {
    const TYPE: u8 = kind::STRING;

    fn read(r: &mut Reader) -> Result<Self, DecodeError> {
        str::from_utf8(r.string()?).map(FastStr::new).map_err(|_| Fault::InvalidUtf8.into())
    }

    #[inline]
    fn write(&self, out: &mut BytesMut) {
        write::string(out, self.as_bytes());
    }
}

impl Wire for Bytes {
    const TYPE: u8 = kind::STRING;

    fn read(r: &mut Reader) -> Result<Self, DecodeError> {
        r.string().map(Bytes::copy_from_slice)
    }

    #[inline]
    fn write(&self, out: &mut BytesMut) {
        write::string(out, self);
    }
}

impl<T: Wire> Wire for Vec<T> {
    const TYPE: u8 = kind::LIST;

    fn read(r: &mut Reader) -> Result<Self, DecodeError> {
        r.nested(|r| {
            let count = r.container([T::TYPE])?;
            r.charge(count.saturating_mul(size_of::<T>()))?;
            let mut items = Vec::with_capacity(count);
            for _ in 0..count {
                items.push(T::read(r)?);
            }
            Ok(items)
        })
    }

    fn write(&self, out: &mut BytesMut) {
        write::sequence(out, self.iter());
    }
}

impl<T: Wire + Ord> Wire for BTreeSet<T> {
    const TYPE: u8 = kind::SET;

    fn read(r: &mut Reader) -> Result<Self, DecodeError> {
        r.nested(|r| {
            let count = r.container([T::TYPE])?;
            r.charge(tree_size(count, size_of::<T>()))?;
            let mut items = BTreeSet::new();
            for _ in 0..count {
                items.insert(T::read(r)?);
            }
            Ok(items)
        })
    }

    fn write(&self, out: &mut BytesMut) {
        write::sequence(out, self.iter());
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    const TYPE: u8 = kind::MAP;

    fn read(r: &mut Reader) -> Result<Self, DecodeError> {
        r.nested(|r| {
            let count = r.container([K::TYPE, V::TYPE])?;
            r.charge(tree_size(count, size_of::<(K, V)>()))?;
            let mut entries = BTreeMap::new();
            for _ in 0..count {
                entries.insert(K::read(r)?, V::read(r)?);
            }
            Ok(entries)
        })
    }

    fn write(&self, out: &mut BytesMut) {
        out.extend_from_slice(&[K::TYPE, V::TYPE]);
        write::size(out, self.len());
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }
}

/// About the most memory that a B-tree takes. Its nodes have room for 11 entries, and may hold as few as 5.
fn tree_size(count: usize, entry_size: usize) -> usize {
    const LINKS: usize = 32;
    count.div_ceil(5).saturating_mul(11 * entry_size + LINKS)
}
