//! Table metadata, and what callers may ask of it.

mod builder;
mod codec;
mod create;
mod entries;
mod history;
mod refs;
mod requirement;
mod snapshot;
mod update;

use std::sync::Arc;

pub use builder::Committed;
pub use create::NewTable;
pub use snapshot::SnapshotInfo;
pub use update::TableCommit;

use self::entries::{FileLogEntry, SnapshotLogEntry, StatisticsFile};
use self::refs::Refs;
use self::snapshot::Snapshot;
use crate::layout::Layout;
use crate::list::{Item, List};
use crate::partition::Spec;
use crate::schema::Schemas;
use crate::sort::SortOrder;
use crate::{Error, HiveColumn, MetadataFile, Properties, Result, properties};

const DEFAULT_FORMAT_VERSION: u32 = 2;
const MAX_FORMAT_VERSION: u32 = 3;

/// The content of a table's metadata file. Clones share nearly all of their memory.
#[derive(Clone, Debug)]
pub struct TableMetadata {
    layout: Layout,
    /// The whole file, when its format is too new to be written from the fields below.
    verbatim: Option<Arc<str>>,
    format_version: u32,
    uuid: Option<String>,
    location: String,
    last_sequence_number: i64,
    last_updated_ms: i64,
    last_column_id: i32,
    current_schema_id: i32,
    schemas: Schemas,
    default_spec_id: i32,
    specs: List<Arc<Spec>>,
    last_partition_id: i32,
    default_sort_order_id: i32,
    sort_orders: List<Arc<SortOrder>>,
    properties: Arc<Properties>,
    current_snapshot_id: Option<i64>,
    next_row_id: i64,
    /// By key id.
    encryption_keys: List<Arc<str>>,
    refs: Refs,
    snapshots: List<Snapshot>,
    statistics: List<StatisticsFile>,
    partition_statistics: List<StatisticsFile>,
    snapshot_log: List<SnapshotLogEntry>,
    metadata_log: List<FileLogEntry>,
}

/// The files that table metadata names. They are a client's text: nothing says that they lie inside the table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableFiles {
    pub manifest_lists: Vec<String>,
    /// Manifests that early v1 snapshots list themselves.
    pub manifests: Vec<String>,
    /// Table and partition statistics.
    pub statistics: Vec<String>,
    pub previous_metadata: Vec<String>,
}

impl TableMetadata {
    fn empty(format_version: u32) -> Self {
        Self {
            layout: Layout::default(),
            verbatim: None,
            format_version,
            uuid: None,
            location: String::new(),
            last_sequence_number: 0,
            last_updated_ms: 0,
            last_column_id: 0,
            current_schema_id: 0,
            schemas: Schemas::default(),
            default_spec_id: 0,
            specs: List::default(),
            last_partition_id: 0,
            default_sort_order_id: 0,
            sort_orders: List::default(),
            properties: Arc::default(),
            current_snapshot_id: None,
            next_row_id: 0,
            encryption_keys: List::default(),
            refs: Refs::default(),
            snapshots: List::default(),
            statistics: List::default(),
            partition_statistics: List::default(),
            snapshot_log: List::default(),
            metadata_log: List::default(),
        }
    }

    pub fn format_version(&self) -> u32 {
        self.format_version
    }

    /// Only a v1 table may have none.
    pub fn uuid(&self) -> Option<&str> {
        self.uuid.as_deref()
    }

    /// Empty if the file has none, which v4 allows.
    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// Whether the table's data files may be deleted. They may belong to another table if not.
    pub fn gc_enabled(&self) -> bool {
        properties::flag(&self.properties, "gc.enabled", true)
    }

    /// A new name under which to write this metadata, as the successor of the file at `previous_location`.
    pub fn next_file(&self, previous_location: Option<&str>) -> Result<MetadataFile> {
        MetadataFile::next(&self.location, &self.properties, "none", previous_location)
    }

    pub fn hive_columns(&self) -> Vec<HiveColumn> {
        self.schemas.hive_columns(self.current_schema_id)
    }

    /// The current schema, as Java prints it.
    pub fn schema_json(&self) -> String {
        self.schemas.printed(self.current_schema_id)
    }

    /// The default spec as Java prints it, if the table is partitioned.
    pub fn spec_json(&self) -> Option<String> {
        self.default_spec().filter(|spec| spec.is_partitioned()).map(Spec::to_json)
    }

    /// The default sort order as Java prints it, if the table is sorted.
    pub fn sort_order_json(&self) -> Option<String> {
        self.default_sort_order().filter(|order| order.is_sorted()).map(SortOrder::to_json)
    }

    pub fn snapshot_count(&self) -> usize {
        self.snapshots.len()
    }

    pub fn current_snapshot(&self) -> Option<SnapshotInfo> {
        self.snapshot(self.current_snapshot_id?).map(SnapshotInfo::of)
    }

    /// Where a purge starts. A format that is too new may name files in ways that are not understood, and is refused.
    pub fn files(&self) -> Result<TableFiles> {
        self.check_supported("list the files of")?;
        let statistics = self.statistics.values().chain(self.partition_statistics.values());
        let mut files = TableFiles {
            statistics: statistics.filter_map(|file| file.path.as_deref().map(str::to_owned)).collect(),
            previous_metadata: self.metadata_log.values().map(|entry| entry.file.to_string()).collect(),
            ..TableFiles::default()
        };
        for item in self.snapshots.items() {
            snapshot::add_files(&item.json, &mut files).map_err(|error| error.in_file("table metadata"))?;
        }
        Ok(files)
    }

    /// An estimate of the memory held, for weighing cache entries.
    pub fn heap_size(&self) -> usize {
        // Specs, orders, statistics and the metadata log hold much of their text a second time, parsed.
        let parsed = self.specs.heap_size()
            + self.sort_orders.heap_size()
            + self.statistics.heap_size()
            + self.partition_statistics.heap_size()
            + self.metadata_log.heap_size();
        size_of::<Self>()
            + self.layout.heap_size()
            + self.verbatim.as_deref().map_or(0, str::len)
            + self.schemas.heap_size()
            + properties::heap_size(&self.properties)
            + self.encryption_keys.heap_size()
            + self.refs.heap_size()
            + self.snapshots.heap_size()
            + self.snapshot_log.heap_size()
            + 2 * parsed
    }

    fn default_spec(&self) -> Option<&Spec> {
        self.specs.find(|spec| spec.id == self.default_spec_id).map(|item| &*item.value)
    }

    fn default_sort_order(&self) -> Option<&SortOrder> {
        self.sort_orders.find(|order| order.id == self.default_sort_order_id).map(|item| &*item.value)
    }

    fn snapshot(&self, id: i64) -> Option<&Item<Snapshot>> {
        self.snapshots.find(|snapshot| snapshot.id == id)
    }

    fn check_supported(&self, action: &str) -> Result<()> {
        let version = self.format_version;
        if version > MAX_FORMAT_VERSION {
            return Err(Error::Unsupported(format!(
                "Cannot {action} a table of format version v{version} (supported: v{MAX_FORMAT_VERSION} and earlier)"
            )));
        }
        Ok(())
    }
}
