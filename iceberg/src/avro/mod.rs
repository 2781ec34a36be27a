//! A reader for Avro container files that trusts no length in them.
//!
//! Records are not built. The caller walks each one with the writer's schema, borrowing what it wants and skipping
//! the rest, which is several times faster than decoding to generic values.

mod codec;
mod decoder;
mod schema;

use self::codec::Codec;
pub(crate) use self::decoder::Decoder;
pub(crate) use self::schema::Schema;
use crate::Result;
use crate::error::{ensure, invalid};

const MAGIC: &[u8] = b"Obj\x01";
const SYNC_LENGTH: usize = 16;

/// Limits on decompressed size. Iceberg's writers aim at manifests of 8 MiB, compressed.
const MAX_BLOCK_BYTES: usize = 256 << 20;
const MAX_FILE_BYTES: usize = 1 << 30;

pub(crate) struct Container<'a> {
    schema: Schema,
    codec: Codec,
    sync: &'a [u8],
    blocks: Decoder<'a>,
}

impl<'a> Container<'a> {
    pub(crate) fn open(file: &'a [u8]) -> Result<Self> {
        let mut input = Decoder::new(file.strip_prefix(MAGIC).ok_or_else(|| invalid!("not an Avro file"))?);
        let (mut schema, mut codec) = (None, Codec::Null);
        input.items(|input| {
            match (input.bytes()?, input.bytes()?) {
                (b"avro.schema", json) => schema = Some(json),
                (b"avro.codec", name) => codec = Codec::named(name)?,
                _ => {}
            }
            Ok(())
        })?;
        let schema = Schema::parse(schema.ok_or_else(|| invalid!("the Avro header has no schema"))?)?;
        Ok(Self { schema, codec, sync: input.take(SYNC_LENGTH)?, blocks: input })
    }

    /// `read` must consume exactly one record each time.
    pub(crate) fn for_each_record(mut self, mut read: impl FnMut(&Schema, &mut Decoder) -> Result<()>) -> Result<()> {
        let mut total = 0;
        while !self.blocks.is_empty() {
            let count = self.blocks.length()?;
            let stored = self.blocks.bytes()?;
            ensure!(self.blocks.take(SYNC_LENGTH)? == self.sync, "an Avro block does not end with the sync marker");
            let block = self.codec.decompress(stored, MAX_BLOCK_BYTES)?;
            total += block.len();
            ensure!(total <= MAX_FILE_BYTES, "the Avro data exceeds {MAX_FILE_BYTES} bytes");
            let mut records = Decoder::new(&block);
            for _ in 0..count {
                read(&self.schema, &mut records)?;
            }
            ensure!(records.is_empty(), "an Avro block is longer than its records");
        }
        Ok(())
    }
}
