//! Avro's binary encoding.

use super::Schema;
use crate::Result;
use crate::error::{ensure, invalid};

/// Nulls and empty records take no bytes, so the input's size alone would not bound the work.
const STEPS_PER_BYTE: usize = 8;

pub(crate) struct Decoder<'a> {
    input: &'a [u8],
    steps_left: usize,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(input: &'a [u8]) -> Self {
        Self { input, steps_left: input.len().saturating_mul(STEPS_PER_BYTE) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.input.is_empty()
    }

    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.input.split_off(..length).ok_or_else(|| invalid!("the Avro data ends early"))
    }

    fn long(&mut self) -> Result<i64> {
        let mut zigzag = 0_u64;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        Err(invalid!("an Avro number is too long"))
    }

    pub(super) fn length(&mut self) -> Result<usize> {
        usize::try_from(self.long()?).map_err(|_| invalid!("an Avro length is negative"))
    }

    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    /// Calls `read` for each item of an array or entry of a map.
    pub(super) fn items(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            // A negative count is followed by the size of the items in bytes.
            if count < 0 {
                self.length()?;
            }
            for _ in 0..count.unsigned_abs() {
                read(self)?;
            }
        }
    }

    /// Consumes one value, and returns the string or bytes that lie in it at a path of field ids.
    pub(crate) fn select_bytes(&mut self, schema: &Schema, path: &[i32]) -> Result<Option<&'a [u8]>> {
        self.step()?;
        match (schema, path) {
            (Schema::Bytes, []) => self.bytes().map(Some),
            (Schema::Union(branches), _) => {
                let branch = self.branch(branches)?;
                self.select_bytes(branch, path)
            }
            (Schema::Record(fields), [id, rest @ ..]) => {
                let mut found = None;
                for field in fields.iter() {
                    if field.id == Some(i64::from(*id)) {
                        found = self.select_bytes(&field.schema, rest)?;
                    } else {
                        self.skip(&field.schema)?;
                    }
                }
                Ok(found)
            }
            _ => self.skip(schema).map(|()| None),
        }
    }

    fn skip(&mut self, schema: &Schema) -> Result<()> {
        self.step()?;
        match schema {
            Schema::Varint => self.long().map(drop),
            Schema::Bytes => self.bytes().map(drop),
            Schema::Fixed(size) => self.take(*size).map(drop),
            Schema::Record(fields) => fields.iter().try_for_each(|field| self.skip(&field.schema)),
            Schema::Union(branches) => {
                let branch = self.branch(branches)?;
                self.skip(branch)
            }
            Schema::Array(item) => self.items(|input| input.skip(item)),
            Schema::Map(value) => self.items(|input| input.bytes().and_then(|_key| input.skip(value))),
        }
    }

    fn branch<'s>(&mut self, branches: &'s [Schema]) -> Result<&'s Schema> {
        branches.get(self.length()?).ok_or_else(|| invalid!("an Avro union has no such branch"))
    }

    fn step(&mut self) -> Result<()> {
        ensure!(self.steps_left > 0, "the Avro data claims more values than it can hold");
        self.steps_left -= 1;
        Ok(())
    }
}
