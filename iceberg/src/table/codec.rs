//! Table metadata from and to JSON.

use std::collections::HashSet;
use std::sync::Arc;

use super::entries::{FileLogEntry, SnapshotLogEntry, StatisticsFile, read_encryption_key};
use super::refs::Refs;
use super::snapshot::Snapshot;
use super::{MAX_FORMAT_VERSION, TableMetadata};
use crate::Result;
use crate::error::ensure;
use crate::json::{self, Object, text};
use crate::layout::{Layout, when};
use crate::list::{Item, List};
use crate::partition::{FIRST_FIELD_ID, Spec};
use crate::schema::Schemas;
use crate::sort::SortOrder;

const BULKY_MEMBERS: &[&str] = &[
    "schema",
    "schemas",
    "partition-specs",
    "sort-orders",
    "properties",
    "encryption-keys",
    "refs",
    "snapshots",
    "statistics",
    "partition-statistics",
    "snapshot-log",
    "metadata-log",
];

impl TableMetadata {
    /// Reads uncompressed metadata. Success means that all of `json` is one well-formed JSON object.
    pub fn parse(json: &[u8]) -> Result<Self> {
        json::file(json).and_then(|text| Self::from_text(&text)).map_err(|error| error.in_file("table metadata"))
    }

    fn from_text(text: &str) -> Result<Self> {
        let file = Object::parse("the file", text)?;
        let format_version = file.get("format-version")?;
        ensure!(format_version > 0, "Unsupported format version: v0");
        let mut table = Self::empty(format_version);
        let outcome = table.read(&file);
        if format_version > MAX_FORMAT_VERSION {
            // Whatever a later format changes, its clients can still be given the file.
            ensure!(file.has("table-uuid"), "Cannot parse missing field: table-uuid");
            table.verbatim = Some(text.into());
        } else {
            outcome?;
            ensure!(file.has("location"), "Cannot parse missing field: location");
        }
        Ok(table)
    }

    fn read(&mut self, file: &Object) -> Result<()> {
        self.layout = Layout::of(file, BULKY_MEMBERS);
        self.uuid = file.optional("table-uuid")?;
        self.location = file.or_default("location")?;
        self.properties = file.or_default("properties")?;
        self.read_definitions(file)?;
        self.last_updated_ms = file.get("last-updated-ms")?;
        self.last_column_id = file.get("last-column-id")?;
        if self.format_version > 1 {
            self.last_sequence_number = file.get("last-sequence-number")?;
        }
        self.next_row_id =
            if self.format_version >= 3 { file.get("next-row-id")? } else { file.or_default("next-row-id")? };
        self.encryption_keys = file.optional_items("encryption-keys", read_encryption_key)?;
        self.snapshots = file.optional_items("snapshots", Snapshot::read)?;
        self.current_snapshot_id = file.optional("current-snapshot-id")?.filter(|id| *id != -1);
        self.refs = Refs::read(file, self.current_snapshot_id)?;
        self.statistics = file.optional_items("statistics", StatisticsFile::read)?;
        self.partition_statistics = file.optional_items("partition-statistics", StatisticsFile::read)?;
        self.snapshot_log = file.optional_items("snapshot-log", SnapshotLogEntry::read)?;
        self.metadata_log = file.optional_items("metadata-log", FileLogEntry::read)?;
        if let Some(id) = self.current_snapshot_id {
            ensure!(self.snapshot(id).is_some(), "Cannot find current snapshot {id}");
        }
        Ok(())
    }

    /// Reads schemas, specs and sort orders. Early v1 files have one schema, one spec and no order.
    fn read_definitions(&mut self, file: &Object) -> Result<()> {
        let v1 = self.format_version == 1;
        let listed = |name| !v1 || file.has(name);

        (self.schemas, self.current_schema_id) = if listed("schemas") {
            (Schemas::parse(file)?, file.get("current-schema-id")?)
        } else {
            Schemas::parse_single(file)?
        };
        self.schemas.get(self.current_schema_id)?;

        if listed("partition-specs") {
            self.specs = file.items("partition-specs", read_spec)?;
            self.default_spec_id = file.get("default-spec-id")?;
        } else {
            self.specs.push(read_spec(&format!(r#"{{"spec-id":0,"fields":{}}}"#, file.raw("partition-spec")?))?);
        }
        ensure!(self.default_spec().is_some(), "Cannot find partition spec with id {}", self.default_spec_id);
        self.last_partition_id = if listed("last-partition-id") {
            file.get("last-partition-id")?
        } else {
            self.specs.values().map(|spec| spec.highest_field_id()).fold(FIRST_FIELD_ID - 1, i32::max)
        };

        if listed("sort-orders") {
            self.sort_orders = file.items("sort-orders", read_sort_order)?;
            self.default_sort_order_id = file.get("default-sort-order-id")?;
        }
        // Some writers leave the unsorted order out of the list.
        if self.default_sort_order_id == 0 && self.default_sort_order().is_none() {
            self.sort_orders.push(read_sort_order(&SortOrder::default().to_json())?);
        }
        ensure!(self.default_sort_order().is_some(), "Cannot find sort order with id {}", self.default_sort_order_id);
        Ok(())
    }

    /// Compact JSON. Members keep the order of the file that was read, and new ones take Java's.
    pub fn to_json(&self) -> String {
        self.write(&self.snapshots)
    }

    /// Like [`Self::to_json`], with only the snapshots that branches and tags name.
    /// A format that is too new to be rewritten is returned whole.
    pub fn to_json_refs_only(&self) -> String {
        let named: HashSet<i64> = self.refs.snapshot_ids().chain(self.current_snapshot_id).collect();
        self.write(&self.snapshots.items().filter(|item| named.contains(&item.value.id)).cloned().collect())
    }

    fn write(&self, snapshots: &List<Snapshot>) -> String {
        if let Some(file) = &self.verbatim {
            return file.to_string();
        }
        let version = self.format_version;
        // v1 repeats the current schema and spec. A later file that does so too must not go stale.
        let repeats = |name| version == 1 || self.layout.has(name);
        let schema = self.schemas.json(self.current_schema_id).filter(|_| repeats("schema")).map(str::to_owned);
        let spec = self.default_spec().filter(|_| repeats("partition-spec")).map(Spec::fields_json);
        let current_snapshot_id = self.current_snapshot_id.or((version < 3).then_some(-1));
        let has_keys = !self.encryption_keys.is_empty() || self.layout.has("encryption-keys");
        self.layout.write(&[
            ("format-version", Some(&text(&version))),
            ("table-uuid", when(self.uuid.is_some(), &text(&self.uuid))),
            ("location", Some(&text(&self.location))),
            ("last-sequence-number", when(version > 1, &text(&self.last_sequence_number))),
            ("last-updated-ms", Some(&text(&self.last_updated_ms))),
            ("last-column-id", Some(&text(&self.last_column_id))),
            ("schema", schema.as_ref().map(|json| json as _)),
            ("current-schema-id", Some(&text(&self.current_schema_id))),
            ("schemas", Some(&self.schemas)),
            ("partition-spec", spec.as_ref().map(|json| json as _)),
            ("default-spec-id", Some(&text(&self.default_spec_id))),
            ("partition-specs", Some(&self.specs)),
            ("last-partition-id", Some(&text(&self.last_partition_id))),
            ("default-sort-order-id", Some(&text(&self.default_sort_order_id))),
            ("sort-orders", Some(&self.sort_orders)),
            ("properties", Some(&text(&self.properties))),
            ("current-snapshot-id", Some(&text(&current_snapshot_id))),
            ("next-row-id", when(version >= 3, &text(&self.next_row_id))),
            ("encryption-keys", when(has_keys, &self.encryption_keys)),
            ("refs", Some(&self.refs.to_json())),
            ("snapshots", Some(snapshots)),
            ("statistics", Some(&self.statistics)),
            ("partition-statistics", Some(&self.partition_statistics)),
            ("snapshot-log", Some(&self.snapshot_log)),
            ("metadata-log", Some(&self.metadata_log)),
        ])
    }
}

fn read_spec(text: &str) -> Result<Item<Arc<Spec>>> {
    let mut spec = Spec::parse(text)?;
    if !spec.lacks_field_ids() {
        return Ok(Item::new(Arc::new(spec), text));
    }
    // The ids are implied in v1 only, and the table may be upgraded.
    spec.number_sequentially();
    let json = spec.to_json();
    Ok(Item::new(Arc::new(spec), &json))
}

fn read_sort_order(text: &str) -> Result<Item<Arc<SortOrder>>> {
    Ok(Item::new(Arc::new(SortOrder::parse(text)?), text))
}
