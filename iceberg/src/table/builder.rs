//! Applies a commit's updates to a copy of the metadata. Those about snapshots are in `history`.

use std::collections::HashSet;
use std::sync::Arc;

use uuid::Uuid;

use super::entries::{FileLogEntry, StatisticsFile};
use super::update::Update;
use super::{MAX_FORMAT_VERSION, TableCommit, TableMetadata};
use crate::commit::{Added, AddedIds, CommonUpdate, next_id, replace};
use crate::error::{ensure, invalid};
use crate::file::without_trailing_slash;
use crate::list::{Item, List};
use crate::partition::Spec;
use crate::schema::Schema;
use crate::sort::SortOrder;
use crate::{Result, properties};

/// The outcome of a commit that changed something.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Committed {
    pub metadata: TableMetadata,
    /// Metadata files that left the log, if the table wants those deleted once the commit has succeeded.
    /// They are a client's text: nothing says that they lie inside the table.
    pub obsolete_files: Vec<String>,
}

impl TableMetadata {
    /// Checks the requirements and applies the updates. Returns `None` if they change nothing.
    /// `self_location` is the file that holds this metadata, for the log.
    pub fn commit(&self, self_location: &str, commit: &TableCommit, now_ms: i64) -> Result<Option<Committed>> {
        self.check_supported("commit to")?;
        commit.requirements.iter().try_for_each(|requirement| requirement.check(self))?;
        let mut builder = Builder::new(self.clone(), now_ms);
        if !builder.apply_all(&commit.updates)? {
            return Ok(None);
        }
        let mut metadata = builder.finish()?;
        let obsolete_files = metadata.log_previous_file(self_location, self.last_updated_ms)?;
        Ok(Some(Committed { metadata, obsolete_files }))
    }

    /// Checks that the default spec and order exist and suit the current schema.
    fn check_definitions(&self) -> Result<()> {
        let columns = &self.schemas.get(self.current_schema_id)?.columns;
        self.specs.values().try_for_each(|spec| spec.check_names(columns))?;
        let spec = self.default_spec();
        spec.ok_or_else(|| invalid!("Cannot find partition spec with id {}", self.default_spec_id))?
            .check_sources(columns)?;
        let order = self.default_sort_order();
        order.ok_or_else(|| invalid!("Cannot find sort order with id {}", self.default_sort_order_id))?.check(columns)
    }

    pub(super) fn max_previous_files(&self) -> Result<usize> {
        let max = properties::integer(&self.properties, "write.metadata.previous-versions-max", 100)?;
        Ok(usize::try_from(max).unwrap_or(0).max(1))
    }

    /// Returns the files to delete.
    fn log_previous_file(&mut self, location: &str, timestamp_ms: i64) -> Result<Vec<String>> {
        self.metadata_log.push(FileLogEntry::item(timestamp_ms, location));
        let excess = self.metadata_log.len().saturating_sub(self.max_previous_files()?);
        if excess == 0 {
            return Ok(Vec::new());
        }
        let kept = self.metadata_log.items().skip(excess).cloned().collect();
        let full_log = std::mem::replace(&mut self.metadata_log, kept);
        if !properties::flag(&self.properties, "write.metadata.delete-after-commit.enabled", false) {
            return Ok(Vec::new());
        }
        let mut seen: HashSet<&str> = self.metadata_log.values().map(|entry| &*entry.file).collect();
        let dropped = full_log.values().take(excess).map(|entry| &*entry.file);
        Ok(dropped.filter(|file| seen.insert(file)).map(str::to_owned).collect())
    }
}

/// Each method that applies an update returns whether it changed anything.
pub(super) struct Builder {
    pub(super) table: TableMetadata,
    /// Whether another schema, spec or order came into use. An append need not pay for checking them.
    pub(super) redefined: bool,
    added_schemas: AddedIds,
    added_specs: AddedIds,
    added_orders: AddedIds,
    pub(super) added_snapshots: HashSet<i64>,
    /// Added snapshots that main has pointed at.
    pub(super) added_to_main: HashSet<i64>,
    pub(super) removed_snapshots: bool,
}

impl Builder {
    pub(super) fn new(mut table: TableMetadata, now_ms: i64) -> Self {
        // Java refuses to read logs that run backwards, and the last writer's clock may be ahead of ours.
        table.last_updated_ms = table.last_updated_ms.max(now_ms);
        Self {
            table,
            redefined: false,
            added_schemas: AddedIds::default(),
            added_specs: AddedIds::default(),
            added_orders: AddedIds::default(),
            added_snapshots: HashSet::new(),
            added_to_main: HashSet::new(),
            removed_snapshots: false,
        }
    }

    pub(super) fn finish(mut self) -> Result<TableMetadata> {
        if self.redefined {
            self.table.check_definitions()?;
        }
        self.finish_snapshot_log()?;
        self.table.uuid.get_or_insert_with(|| Uuid::new_v4().to_string());
        Ok(self.table)
    }

    pub(super) fn apply_all(&mut self, updates: &[Update]) -> Result<bool> {
        updates.iter().try_fold(false, |changed, update| Ok(self.apply(update)? || changed))
    }

    fn apply(&mut self, update: &Update) -> Result<bool> {
        self.redefined |=
            matches!(update, Update::SetCurrentSchema(_) | Update::SetDefaultSpec(_) | Update::SetDefaultSortOrder(_));
        let table = &mut self.table;
        match update {
            Update::Common(update) => self.apply_common(update),
            Update::SetCurrentSchema(id) => {
                let id = self.added_schemas.resolve(*id, "schema")?;
                ensure!(table.schemas.contains(id), "Cannot set current schema to unknown schema: {id}");
                Ok(replace(&mut table.current_schema_id, id))
            }
            Update::RemoveSchemas(ids) => {
                ensure!(!ids.contains(&table.current_schema_id), "Cannot remove the current schema");
                Ok(table.schemas.remove(ids))
            }
            Update::AddSpec(spec) => self.add_spec(spec),
            Update::SetDefaultSpec(id) => {
                let id = self.added_specs.resolve(*id, "spec")?;
                let changed = replace(&mut table.default_spec_id, id);
                ensure!(table.default_spec().is_some(), "Cannot set default spec to unknown spec: {id}");
                Ok(changed)
            }
            Update::RemoveSpecs(ids) => {
                ensure!(!ids.contains(&table.default_spec_id), "Cannot remove the default partition spec");
                Ok(table.specs.remove(|spec| ids.contains(&spec.id)))
            }
            Update::AddSortOrder(order) => self.add_sort_order(order),
            Update::SetDefaultSortOrder(id) => {
                let id = self.added_orders.resolve(*id, "sort order")?;
                let changed = replace(&mut table.default_sort_order_id, id);
                ensure!(table.default_sort_order().is_some(), "Cannot set default sort order to unknown order: {id}");
                Ok(changed)
            }
            Update::AddSnapshot(snapshot) => self.add_snapshot(snapshot),
            Update::SetRef(name, new) => self.set_ref(name, new),
            Update::RemoveRef(name) => Ok(self.remove_ref(name)),
            Update::SetStatistics(file) => Ok(set_statistics(&mut table.statistics, file)),
            Update::SetPartitionStatistics(file) => Ok(set_statistics(&mut table.partition_statistics, file)),
            Update::Expire(expiry) => Ok(self.expire(expiry)),
            Update::AddEncryptionKey(key) => {
                let is_new = table.encryption_keys.find(|id| *id == key.value).is_none();
                if is_new {
                    table.encryption_keys.push(key.clone());
                }
                Ok(is_new)
            }
            Update::RemoveEncryptionKey(key_id) => {
                let removed = table.encryption_keys.remove(|id| **id == **key_id);
                // Java omits the empty list, and checks an encrypted table's hash against its own printing.
                if removed && table.encryption_keys.is_empty() {
                    table.layout.remove("encryption-keys");
                }
                Ok(removed)
            }
        }
    }

    fn apply_common(&mut self, update: &CommonUpdate) -> Result<bool> {
        let table = &mut self.table;
        match update {
            CommonUpdate::AssignUuid(uuid) => Ok(replace(&mut table.uuid, Some(uuid.clone()))),
            CommonUpdate::UpgradeFormatVersion(version) => self.upgrade(*version),
            CommonUpdate::AddSchema(schema) => self.add_schema(schema),
            CommonUpdate::SetLocation(location) if !location.is_empty() && *location == table.location => Ok(false),
            CommonUpdate::SetLocation(location) => {
                Ok(replace(&mut table.location, without_trailing_slash(location)?.to_owned()))
            }
            CommonUpdate::SetProperties(updates) => Ok(properties::set(&mut table.properties, updates)),
            CommonUpdate::RemoveProperties(keys) => Ok(properties::remove(&mut table.properties, keys)),
        }
    }

    fn upgrade(&mut self, version: u32) -> Result<bool> {
        let current = self.table.format_version;
        ensure!(
            version <= MAX_FORMAT_VERSION,
            "Cannot upgrade table to unsupported format version: v{version} (supported: v{MAX_FORMAT_VERSION})"
        );
        ensure!(version >= current, "Cannot downgrade v{current} table to v{version}");
        if current == 1 && version > 1 {
            self.table.layout.remove("schema");
            self.table.layout.remove("partition-spec");
        }
        Ok(replace(&mut self.table.format_version, version))
    }

    pub(super) fn add_schema(&mut self, schema: &Arc<Schema>) -> Result<bool> {
        let table = &mut self.table;
        schema.check_types_known(table.schemas.get(table.current_schema_id).ok().as_deref())?;
        schema.check_format_version(table.format_version)?;
        let last_column_id = table.last_column_id.max(schema.highest_id());
        let added = self.added_schemas.record(table.schemas.add(schema)?);
        Ok(replace(&mut table.last_column_id, last_column_id) || added)
    }

    pub(super) fn add_spec(&mut self, spec: &Spec) -> Result<bool> {
        let table = &mut self.table;
        let columns = &table.schemas.get(table.current_schema_id)?.columns;
        spec.check_names(columns)?;
        spec.check_sources(columns)?;
        if let Some(same) = table.specs.values().find(|other| other.same_as(spec)) {
            return Ok(self.added_specs.record(Added::Existing(same.id)));
        }

        let mut spec = spec.clone();
        spec.id = next_id(table.specs.values().map(|spec| spec.id), 0)?;
        match table.format_version {
            _ if !spec.lacks_field_ids() => {}
            1 => spec.number_sequentially(),
            _ => spec.number_after(table.specs.values().map(Arc::as_ref), table.last_partition_id)?,
        }
        spec.check_unique()?;
        let (id, json) = (spec.id, spec.to_json());
        ensure!(
            table.format_version > 1 || spec.has_sequential_ids(),
            "Spec does not use sequential IDs that are required in v1: {json}"
        );
        table.last_partition_id = table.last_partition_id.max(spec.highest_field_id());
        table.specs.push(Item::new(Arc::new(spec), &json));
        Ok(self.added_specs.record(Added::New(id)))
    }

    pub(super) fn add_sort_order(&mut self, order: &SortOrder) -> Result<bool> {
        let table = &mut self.table;
        order.check(&table.schemas.get(table.current_schema_id)?.columns)?;
        if let Some(same) = table.sort_orders.values().find(|other| other.same_as(order)) {
            return Ok(self.added_orders.record(Added::Existing(same.id)));
        }

        let mut order = order.clone();
        order.id = if order.is_sorted() { next_id(table.sort_orders.values().map(|order| order.id), 1)? } else { 0 };
        let (id, json) = (order.id, order.to_json());
        table.sort_orders.push(Item::new(Arc::new(order), &json));
        Ok(self.added_orders.record(Added::New(id)))
    }
}

/// A snapshot has at most one file of each kind.
fn set_statistics(files: &mut List<StatisticsFile>, new: &Item<StatisticsFile>) -> bool {
    let same_snapshot = |file: &StatisticsFile| file.snapshot_id == new.value.snapshot_id;
    if files.find(same_snapshot).is_some_and(|old| old.json == new.json) {
        return false;
    }
    files.remove(same_snapshot);
    files.push(new.clone());
    true
}
