//! The checked input protocol.

use bytes::Bytes;

use crate::error::{DecodeError, Fault};
use crate::{MAX_DEPTH, Wire, kind};

/// What the reader needs to know of a generated struct or union.
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    /// Bit `n` is set when field `n` is required. A required id above 63 fails the build.
    pub(crate) required: u64,
    pub(crate) fields: &'static [Field],
}

pub(crate) struct Field {
    pub(crate) id: i16,
    pub(crate) name: &'static str,
}

impl Shape {
    fn field_name(&self, wanted: impl Fn(i16) -> bool) -> &'static str {
        self.fields.iter().find(|field| wanted(field.id)).map_or("(unknown field)", |field| field.name)
    }
}

/// The bit that stands for a field in [`Shape::required`].
fn bit(id: i16) -> u64 {
    if (0..64).contains(&id) { 1 << id } else { 0 }
}

/// Given a field's id and type, reads its value and answers `true`, or answers `false` to have it skipped.
type ReadField<'a> = dyn FnMut(&mut Reader, i16, u8) -> Result<bool, DecodeError> + 'a;

/// Decodes untrusted bytes. Every size is checked against the bytes that remain, and memory is charged to a budget
/// before it is allocated. After an error, the reader's position means nothing.
#[derive(Debug)]
pub struct Reader {
    bytes: Bytes,
    position: usize,
    depth: usize,
    memory_budget: usize,
    memory_used: usize,
}

impl Reader {
    /// A reader whose decoded strings and containers may take `memory_budget` bytes in all.
    pub fn new(bytes: Bytes, memory_budget: usize) -> Self {
        Self { bytes, position: 0, depth: 0, memory_budget, memory_used: 0 }
    }

    /// A budget for this many encoded bytes: 64 MiB and 16 times their number.
    ///
    /// Real tables and partitions grow a few times when decoded, while a list of empty structs grows a thousandfold.
    pub fn default_budget(encoded_bytes: usize) -> usize {
        encoded_bytes.saturating_mul(16).saturating_add(64 << 20)
    }

    /// The number of bytes not yet read.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.position
    }

    /// The id and type of a struct's next field, or `None` at its end. With [`Self::skip`], this reads structs that
    /// have no generated type, such as a method's result.
    #[inline]
    pub fn field_header(&mut self) -> Result<Option<(i16, u8)>, DecodeError> {
        match self.array()? {
            [kind::STOP] => Ok(None),
            [kind] => Ok(Some((i16::read(self)?, kind))),
        }
    }

    /// Passes over one value of the given type.
    pub fn skip(&mut self, kind: u8) -> Result<(), DecodeError> {
        match kind {
            kind::STRUCT => self.nested(|r| {
                while let Some((_, kind)) = r.field_header()? {
                    r.skip(kind)?;
                }
                Ok(())
            }),
            kind::LIST | kind::SET => self.nested(Self::skip_container::<1>),
            kind::MAP => self.nested(Self::skip_container::<2>),
            kind::STRING => kind::size(self.array()?).and_then(|length| self.take(length).map(drop)),
            _ => self.take(kind::fixed_size(kind).ok_or(Fault::UnknownType(kind))?).map(drop),
        }
    }

    fn skip_container<const N: usize>(&mut self) -> Result<(), DecodeError> {
        let (kinds, count) = self.container_header::<N>()?;
        (0..count).try_for_each(|_| kinds.iter().try_for_each(|&kind| self.skip(kind)))
    }

    fn truncated(&self, needed: usize) -> DecodeError {
        Fault::Truncated { needed, left: self.remaining() }.into()
    }

    #[inline]
    fn take(&mut self, length: usize) -> Result<&[u8], DecodeError> {
        let end = self.position.saturating_add(length);
        let Some(taken) = self.bytes.get(self.position..end) else { return Err(self.truncated(length)) };
        self.position = end;
        Ok(taken)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let Some(&array) = self.bytes.get(self.position..).and_then(<[u8]>::first_chunk) else {
            return Err(self.truncated(N));
        };
        self.position += N;
        Ok(array)
    }

    /// The bytes of a string or binary, charged as if copied.
    #[inline]
    pub(crate) fn string(&mut self) -> Result<&[u8], DecodeError> {
        let length = kind::size(self.array()?)?;
        if length > self.remaining() {
            return Err(self.truncated(length));
        }
        self.charge(length)?;
        self.take(length)
    }

    #[inline]
    pub(crate) fn charge(&mut self, bytes: usize) -> Result<(), DecodeError> {
        self.memory_used = self.memory_used.saturating_add(bytes);
        if self.memory_used > self.memory_budget { Err(Fault::OverBudget(self.memory_budget).into()) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        if self.depth == MAX_DEPTH {
            return Err(Fault::TooDeep.into());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// The element types of a container (a map has two), and a count that the remaining bytes can hold.
    fn container_header<const N: usize>(&mut self) -> Result<([u8; N], usize), DecodeError> {
        let kinds = self.array()?;
        let count = kind::size(self.array()?)?;
        match kind::least_size(&kinds, count)? {
            needed if needed > self.remaining() => Err(self.truncated(needed)),
            _ => Ok((kinds, count)),
        }
    }

    /// The count of a container that is empty or has the `expected` element types.
    pub(crate) fn container<const N: usize>(&mut self, expected: [u8; N]) -> Result<usize, DecodeError> {
        let (found, count) = self.container_header::<N>()?;
        match expected.into_iter().zip(found).find(|(expected, found)| expected != found) {
            Some((expected, found)) if count > 0 => {
                Err(Fault::WrongElement { expected: kind::name(expected), found: kind::name(found) }.into())
            }
            _ => Ok(count),
        }
    }

    /// Reads a struct. The callback is dynamic so that hundreds of structs share one copy of this loop.
    pub(crate) fn fields(&mut self, shape: &Shape, read: &mut ReadField<'_>) -> Result<(), DecodeError> {
        self.nested(|r| {
            let mut missing = shape.required;
            while let Some((id, kind)) = r.field_header()? {
                let locate = |error: DecodeError| error.within(shape.name, shape.field_name(|other| other == id));
                if read(r, id, kind).map_err(locate)? {
                    missing &= !bit(id);
                } else {
                    r.skip(kind).map_err(locate)?;
                }
            }
            match missing {
                0 => Ok(()),
                _ => Err(Fault::MissingField(shape.name, shape.field_name(|id| missing & bit(id) != 0)).into()),
            }
        })
    }

    pub(crate) fn required<T: Wire>(&mut self, kind: u8, field: &mut T) -> Result<bool, DecodeError> {
        if kind == T::TYPE {
            *field = T::read(self)?;
        }
        Ok(kind == T::TYPE)
    }

    pub(crate) fn optional<T: Wire>(&mut self, kind: u8, field: &mut Option<T>) -> Result<bool, DecodeError> {
        if kind == T::TYPE {
            *field = Some(T::read(self)?);
        }
        Ok(kind == T::TYPE)
    }

    /// Reads a union, of which `read` must recognise exactly one field.
    pub(crate) fn union<U>(
        &mut self,
        shape: &Shape,
        read: impl Fn(&mut Self, i16, u8) -> Result<Option<U>, DecodeError>,
    ) -> Result<U, DecodeError> {
        let mut chosen = None;
        self.fields(shape, &mut |r, id, kind| {
            let Some(variant) = read(r, id, kind)? else { return Ok(false) };
            match chosen.replace(variant) {
                Some(_) => Err(Fault::CrowdedUnion(shape.name).into()),
                None => Ok(true),
            }
        })?;
        chosen.ok_or_else(|| Fault::EmptyUnion(shape.name).into())
    }

    pub(crate) fn variant<T: Wire, U>(&mut self, kind: u8, wrap: fn(T) -> U) -> Result<Option<U>, DecodeError> {
        (kind == T::TYPE).then(|| T::read(self).map(wrap)).transpose()
    }
}
