//! Encoded tables by name, bounded in bytes.
//!
//! Nothing is removed when a table changes. Each entry knows how far into the event log it is right, each object knows
//! its last event, and a reader compares the two. So a slow load that lands after a change cannot revive the old row.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU64};

use parking_lot::Mutex;

use super::StoredTable;
use super::events::Change;
use super::partition_rows::FORMATS_KEPT;
use crate::name::TableName;

/// Objects share these by id. Sharing only costs an extra load.
const CHANGE_SLOTS: usize = 1 << 15;
const ENTRY_OVERHEAD: usize = 512;
const TYPICAL_TABLE_BYTES: usize = 16 * 1024;

/// A point in the event log. The epoch changes whenever events may have been missed.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    epoch: u64,
    event: i64,
}

#[derive(Clone)]
pub(super) struct Entry {
    table: Arc<StoredTable>,
    right_until: Mark,
}

impl Entry {
    pub(super) fn unconfirmed(&self) -> Arc<StoredTable> {
        self.table.clone()
    }
}

#[derive(Clone)]
struct ByBytes;

impl quick_cache::Weighter<TableName, Entry> for ByBytes {
    fn weight(&self, _: &TableName, entry: &Entry) -> u64 {
        let copies = if entry.table.is_partitioned { 1 + FORMATS_KEPT } else { 1 };
        (copies * entry.table.body.len() + ENTRY_OVERHEAD) as u64
    }
}

pub(super) struct Cache {
    tables: quick_cache::sync::Cache<TableName, Entry, ByBytes>,
    last_change: Box<[AtomicI64]>,
    epoch: AtomicU64,
    mark: Mutex<Mark>,
    /// Takes no row that is newer than the followed log. Behind a pooler, a failover could replace that row's event
    /// with another of the same id, and nothing would show it.
    only_followed: bool,
}

impl Cache {
    pub(super) fn new(bytes: usize, only_followed: bool) -> Self {
        Self {
            tables: quick_cache::sync::Cache::with_weighter(bytes / TYPICAL_TABLE_BYTES + 1, bytes as u64, ByBytes),
            last_change: (0..CHANGE_SLOTS).map(|_| AtomicI64::new(0)).collect(),
            epoch: AtomicU64::new(0),
            mark: Mutex::default(),
            only_followed,
        }
    }

    /// How far the log has been followed. Take it before reading the row that is to be inserted.
    pub(super) fn mark(&self) -> Mark {
        *self.mark.lock()
    }

    pub(super) fn insert(&self, table: Arc<StoredTable>, mark: Mark) {
        if self.only_followed && table.version > mark.event {
            return;
        }
        let right_until = Mark { event: mark.event.max(table.version), ..mark };
        self.tables.insert(table.name.clone(), Entry { table, right_until });
    }

    pub(super) fn get(&self, name: &TableName) -> Option<Entry> {
        self.tables.get(name)
    }

    /// The entry's table, unless an event that has been followed outdates it.
    pub(super) fn confirm(&self, entry: Entry) -> Option<Arc<StoredTable>> {
        // The epoch is read last, because a restart changes it before it clears the slots.
        let unchanged = self.slot(entry.table.id)?.load(SeqCst) <= entry.right_until.event;
        (unchanged && self.epoch.load(SeqCst) == entry.right_until.epoch).then_some(entry.table)
    }

    /// Takes note of new events, in order.
    pub(super) fn follow(&self, changes: &[Change]) {
        for change in changes {
            if let Some(slot) = self.slot(change.object) {
                slot.store(change.event, SeqCst);
            }
        }
        if let Some(last) = changes.last() {
            self.mark.lock().event = last.event;
        }
    }

    pub(super) fn clear(&self) {
        self.tables.clear();
    }

    /// Distrusts every entry, and follows the log from `event` on.
    pub(super) fn restart_at(&self, event: i64) {
        let epoch = self.epoch.fetch_add(1, SeqCst) + 1;
        self.last_change.iter().for_each(|slot| slot.store(0, SeqCst));
        self.tables.clear();
        *self.mark.lock() = Mark { epoch, event };
    }

    fn slot(&self, object: i64) -> Option<&AtomicI64> {
        self.last_change.get(object as usize % CHANGE_SLOTS)
    }
}
