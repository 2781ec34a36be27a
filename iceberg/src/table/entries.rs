//! The small records of table metadata: log entries, statistics files and encryption keys.
//!
//! `read` takes from a file only what commits need. `from_request` also checks all that Java's readers insist on,
//! since one bad record would make the table unreadable for them.

use std::sync::Arc;

use serde::Deserialize;

use crate::error::ensure;
use crate::json::{self, Object};
use crate::list::Item;
use crate::{Properties, Result};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SnapshotLogEntry {
    pub(super) timestamp_ms: i64,
    pub(super) snapshot_id: i64,
}

impl SnapshotLogEntry {
    pub(super) fn read(text: &str) -> Result<Item<Self>> {
        Ok(Item::new(json::parse_struct("snapshot log entry", text)?, text))
    }

    pub(super) fn item(timestamp_ms: i64, snapshot_id: i64) -> Item<Self> {
        let json = Object::default().with("timestamp-ms", &timestamp_ms).with("snapshot-id", &snapshot_id).to_json();
        Item::new(Self { timestamp_ms, snapshot_id }, &json)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct FileLogEntry {
    #[serde(rename = "metadata-file")]
    pub(super) file: Arc<str>,
}

impl FileLogEntry {
    pub(super) fn read(text: &str) -> Result<Item<Self>> {
        Ok(Item::new(json::parse_struct("metadata log entry", text)?, text))
    }

    pub(super) fn item(timestamp_ms: i64, file: &str) -> Item<Self> {
        let json = Object::default().with("timestamp-ms", &timestamp_ms).with("metadata-file", file).to_json();
        Item::new(Self { file: file.into() }, &json)
    }
}

/// Table or partition statistics.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct StatisticsFile {
    #[serde(rename = "snapshot-id")]
    pub(super) snapshot_id: i64,
    #[serde(rename = "statistics-path")]
    pub(super) path: Option<Arc<str>>,
}

impl StatisticsFile {
    pub(super) fn read(text: &str) -> Result<Item<Self>> {
        Ok(Item::new(json::parse_struct("statistics file", text)?, text))
    }

    pub(super) fn from_partition_request(text: &str) -> Result<Item<Self>> {
        let object = Object::parse("statistics file", text)?;
        object.get::<String>("statistics-path")?;
        object.get::<i64>("file-size-in-bytes")?;
        Self::read(text)
    }

    pub(super) fn from_table_request(text: &str) -> Result<Item<Self>> {
        let object = Object::parse("statistics file", text)?;
        object.get::<i64>("file-footer-size-in-bytes")?;
        let blobs: Vec<String> = object.items("blob-metadata", |text| {
            let blob = Object::parse("blob metadata", text)?;
            blob.get::<String>("type")?;
            blob.get::<i64>("snapshot-id")?;
            blob.get::<i64>("sequence-number")?;
            blob.get::<Vec<i32>>("fields")?;
            blob.optional::<Properties>("properties")?;
            Ok(blob.without_nulls(&["properties"]).to_json())
        })?;
        Self::from_partition_request(&object.with_raw("blob-metadata", json::array(blobs)).to_json())
    }
}

/// The item's value is the key's id.
pub(super) fn read_encryption_key(text: &str) -> Result<Item<Arc<str>>> {
    Ok(Item::new(Object::parse("encryption key", text)?.get("key-id")?, text))
}

pub(super) fn encryption_key_from_request(text: &str) -> Result<Item<Arc<str>>> {
    let key = Object::parse("encryption key", text)?;
    ensure!(is_base64(&key.get::<String>("encrypted-key-metadata")?), "Invalid encrypted-key-metadata: not base64");
    key.optional::<String>("encrypted-by-id")?;
    key.optional::<Properties>("properties")?;
    read_encryption_key(&key.without_nulls(&["encrypted-by-id", "properties"]).to_json())
}

/// Padding is optional, but must be right if present.
fn is_base64(text: &str) -> bool {
    let digits = text.trim_end_matches('=');
    digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
        && digits.len() % 4 != 1
        && (text.len() == digits.len() || text.len() == digits.len().next_multiple_of(4))
}
