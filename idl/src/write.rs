//! The pieces of the binary protocol that surround values.

use bytes::BytesMut;

use crate::{Wire, kind};

pub(crate) fn required<T: Wire>(out: &mut BytesMut, id: i16, value: &T) {
    let [high, low] = id.to_be_bytes();
    out.extend_from_slice(&[T::TYPE, high, low]);
    value.write(out);
}

#[inline]
pub(crate) fn optional<T: Wire>(out: &mut BytesMut, id: i16, value: &Option<T>) {
    if let Some(value) = value {
        required(out, id, value);
    }
}

#[inline]
pub(crate) fn stop(out: &mut BytesMut) {
    out.extend_from_slice(&[kind::STOP]);
}

/// A length or count. One beyond the protocol's range is written as -1, which every reader refuses.
#[inline]
pub(crate) fn size(out: &mut BytesMut, size: usize) {
    i32::try_from(size).unwrap_or(-1).write(out);
}

#[inline]
pub(crate) fn string(out: &mut BytesMut, bytes: &[u8]) {
    size(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// A list or a set.
pub(crate) fn sequence<'a, T: Wire + 'a>(out: &mut BytesMut, items: impl ExactSizeIterator<Item = &'a T>) {
    out.extend_from_slice(&[T::TYPE]);
    size(out, items.len());
    items.for_each(|item| item.write(out));
}
