//! Block compression.

use std::borrow::Cow;
use std::fmt::Display;

use flate2::Crc;
use flate2::bufread::DeflateDecoder;
use ruzstd::decoding::StreamingDecoder;

use crate::error::{ensure, invalid};
use crate::file::read_bounded;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Null,
    Deflate,
    Snappy,
    Zstandard,
}

impl Codec {
    pub(super) fn named(name: &[u8]) -> Result<Self> {
        match name {
            b"null" => Ok(Self::Null),
            b"deflate" => Ok(Self::Deflate),
            b"snappy" => Ok(Self::Snappy),
            b"zstandard" => Ok(Self::Zstandard),
            _ => Err(Error::Unsupported(format!("Unsupported Avro codec: {}", name.escape_ascii()))),
        }
    }

    pub(super) fn decompress(self, mut stored: &[u8], max_size: usize) -> Result<Cow<'_, [u8]>> {
        let too_large = || invalid!("an Avro block exceeds {max_size} bytes");
        let mut block = Vec::new();
        match self {
            Self::Null => return Ok(Cow::Borrowed(stored)),
            Self::Deflate => read_bounded(DeflateDecoder::new(stored), &mut block, max_size).map_err(damaged)?,
            Self::Snappy => {
                let (data, checksum) = stored.split_last_chunk().ok_or_else(|| damaged("no checksum"))?;
                if snap::raw::decompress_len(data).map_err(damaged)? > max_size {
                    return Err(too_large());
                }
                block = snap::raw::Decoder::new().decompress_vec(data).map_err(damaged)?;
                let mut crc = Crc::new();
                crc.update(&block);
                ensure!(crc.sum() == u32::from_be_bytes(*checksum), "an Avro block has a wrong checksum");
            }
            Self::Zstandard => {
                while !stored.is_empty() && block.len() <= max_size {
                    let frame = StreamingDecoder::new(&mut stored).map_err(damaged)?;
                    read_bounded(frame, &mut block, max_size).map_err(damaged)?;
                }
            }
        }
        if block.len() > max_size { Err(too_large()) } else { Ok(Cow::Owned(block)) }
    }
}

fn damaged(reason: impl Display) -> Error {
    invalid!("cannot decompress an Avro block: {reason}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::avro::pack;

    #[test]
    fn decompression_stops_at_the_limit() {
        let data = vec![0; 10_000];
        for name in ["deflate", "snappy", "zstandard"] {
            let (codec, stored) = (Codec::named(name.as_bytes()).unwrap(), pack(name, &data));
            assert_eq!(codec.decompress(&stored, 10_000).unwrap(), data);
            assert_eq!(codec.decompress(&stored, 9_999), Err(invalid!("an Avro block exceeds 9999 bytes")));
        }
    }
}
