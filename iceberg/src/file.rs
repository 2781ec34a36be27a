//! Names and compression of metadata files.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use uuid::Uuid;

use crate::error::{ensure, invalid};
use crate::{Error, Properties, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Where and how to write new metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MetadataFile {
    pub location: String,
    /// Whether the file must hold [`compress`]ed JSON. Readers tell by its name.
    pub gzip: bool,
}

impl MetadataFile {
    pub(crate) fn next(
        location: &str,
        properties: &Properties,
        default_codec: &str,
        previous: Option<&str>,
    ) -> Result<Self> {
        let codec = properties.get("write.metadata.compression-codec").map_or(default_codec, String::as_str);
        let gzip = match codec.to_ascii_lowercase().as_str() {
            "gzip" => true,
            "none" => false,
            _ => return Err(invalid!("Invalid codec name: {codec}")),
        };
        let folder = match properties.get("write.metadata.path") {
            Some(path) => without_trailing_slash(path)?.to_owned(),
            None => format!("{}/metadata", without_trailing_slash(location)?),
        };
        let version = previous.and_then(version_of).map_or(0, |version| u64::from(version) + 1);
        let extension = if gzip { ".gz.metadata.json" } else { ".metadata.json" };
        Ok(Self { location: format!("{folder}/{version:05}-{}{extension}", Uuid::new_v4()), gzip })
    }
}

fn version_of(location: &str) -> Option<u32> {
    location.rsplit('/').next()?.split_once('-')?.0.parse().ok()
}

pub(crate) fn without_trailing_slash(mut location: &str) -> Result<&str> {
    while !location.ends_with("://")
        && let Some(shorter) = location.strip_suffix('/')
    {
        location = shorter;
    }
    ensure!(!location.is_empty(), "Invalid location: must not be empty");
    Ok(location)
}

/// Gzips metadata JSON.
pub fn compress(json: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    // Writing to a vector cannot fail.
    encoder.write_all(json).and_then(|()| encoder.finish()).unwrap_or_default()
}

/// Returns the JSON of a metadata file, gzipped or not, if it is at most `max_size` bytes.
pub fn decompress(file: Vec<u8>, max_size: usize) -> Result<Vec<u8>> {
    let json = if file.starts_with(&GZIP_MAGIC) {
        let mut json = Vec::new();
        read_bounded(MultiGzDecoder::new(file.as_slice()), &mut json, max_size)
            .map_err(|error| Error::Corrupt(format!("Invalid gzip file: {error}")))?;
        json
    } else {
        file
    };
    if json.len() > max_size {
        return Err(Error::Corrupt(format!("The metadata file holds more than {max_size} bytes")));
    }
    Ok(json)
}

/// Appends to `out` until the reader ends, or `out` is longer than `max_size`.
pub(crate) fn read_bounded(reader: impl Read, out: &mut Vec<u8>, max_size: usize) -> io::Result<()> {
    let room = max_size.saturating_add(1).saturating_sub(out.len());
    reader.take(room as u64).read_to_end(out).map(drop)
}
