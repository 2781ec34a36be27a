//! Snapshots. A table may hold many thousands, so each stays JSON beside its id and time.

use serde::Deserialize;

use super::TableFiles;
use crate::error::ensure;
use crate::json::{self, Object};
use crate::list::Item;
use crate::{Properties, Result};

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Snapshot {
    #[serde(rename = "snapshot-id")]
    pub(super) id: i64,
    #[serde(rename = "timestamp-ms")]
    pub(super) timestamp_ms: i64,
}

impl Snapshot {
    pub(super) fn read(text: &str) -> Result<Item<Self>> {
        Ok(Item::new(json::parse_struct("snapshot", text)?, text))
    }
}

/// A snapshot that a client wants to add.
#[derive(Clone, Debug)]
pub(super) struct NewSnapshot {
    pub(super) item: Item<Snapshot>,
    pub(super) sequence_number: i64,
    pub(super) has_parent: bool,
    /// The first row id, and the number of ids taken.
    pub(super) rows: Option<(i64, i64)>,
}

impl NewSnapshot {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("snapshot", text)?.without_nulls(&[
            "sequence-number",
            "parent-snapshot-id",
            "summary",
            "manifest-list",
            "manifests",
            "schema-id",
            "first-row-id",
            "added-rows",
            "key-id",
        ]);
        let item = Snapshot::read(&object.to_json())?;
        ensure!(item.value.id != -1, "Invalid snapshot-id: -1 stands for no snapshot");
        object.optional::<Properties>("summary")?;
        object.optional::<i32>("schema-id")?;
        object.optional::<String>("key-id")?;
        if object.optional::<Vec<String>>("manifests")?.is_none() || object.has("manifest-list") {
            object.get::<String>("manifest-list")?;
        }

        let count = |name| {
            let value: Option<i64> = object.optional(name)?;
            ensure!(value.is_none_or(|value| value >= 0), "Invalid {name} (cannot be negative): {}", object.raw(name)?);
            Ok(value)
        };
        let (first_row_id, added_rows) = (count("first-row-id")?, count("added-rows")?);
        ensure!(
            first_row_id.is_none() || added_rows.is_some(),
            "Invalid added-rows (required when first-row-id is set): null"
        );
        Ok(Self {
            item,
            sequence_number: count("sequence-number")?.unwrap_or(0),
            has_parent: object.optional::<i64>("parent-snapshot-id")?.is_some(),
            rows: first_row_id.zip(added_rows),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SnapshotInfo {
    pub id: i64,
    pub timestamp_ms: i64,
    /// Without `operation`, as Java reports it.
    pub summary: Option<Properties>,
}

impl SnapshotInfo {
    pub(super) fn of(item: &Item<Snapshot>) -> Self {
        let object = Object::parse("snapshot", &item.json).unwrap_or_default();
        let summary = object.get::<Properties>("summary").ok().map(|mut summary| {
            summary.shift_remove("operation");
            summary
        });
        Self { id: item.value.id, timestamp_ms: item.value.timestamp_ms, summary }
    }
}

pub(super) fn add_files(snapshot: &str, files: &mut TableFiles) -> Result<()> {
    let object = Object::parse("snapshot", snapshot)?;
    files.manifest_lists.extend(object.optional::<String>("manifest-list")?);
    files.manifests.extend(object.or_default::<Vec<String>>("manifests")?);
    Ok(())
}
