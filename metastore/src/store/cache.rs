//! Encoded tables by name, and the answers to filters on their partitions, bounded in bytes.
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
use crate::spool::PackedList;

/// Objects share these by id. Sharing only costs an extra load.
const CHANGE_SLOTS: usize = 1 << 15;
/// Answers get one part in this many of the memory.
const ANSWERS_SHARE: usize = 8;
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

/// The version of a table, and a text that stands for all that was asked about its partitions.
type Question = (i64, String);

#[derive(Clone)]
pub(super) struct Answer {
    list: Arc<PackedList>,
    table_id: i64,
    right_until: Mark,
}

#[derive(Clone)]
struct ByBytes;

impl quick_cache::Weighter<Question, Answer> for ByBytes {
    fn weight(&self, (_, question): &Question, answer: &Answer) -> u64 {
        (question.len() + answer.list.size() + ENTRY_OVERHEAD) as u64
    }
}

impl quick_cache::Weighter<TableName, Entry> for ByBytes {
    fn weight(&self, _: &TableName, entry: &Entry) -> u64 {
        let copies = if entry.table.is_partitioned { 1 + FORMATS_KEPT } else { 1 };
        (copies * entry.table.body.len() + ENTRY_OVERHEAD) as u64
    }
}

pub(super) struct Cache {
    tables: quick_cache::sync::Cache<TableName, Entry, ByBytes>,
    answers: quick_cache::sync::Cache<Question, Answer, ByBytes>,
    last_change: Box<[AtomicI64]>,
    epoch: AtomicU64,
    mark: Mutex<Mark>,
    /// Takes no row that is newer than the followed log. Behind a pooler, a failover could replace that row's event
    /// with another of the same id, and nothing would show it.
    only_followed: bool,
}

impl Cache {
    pub(super) fn new(bytes: usize, only_followed: bool) -> Self {
        let (for_answers, for_tables) = (bytes / ANSWERS_SHARE, bytes - bytes / ANSWERS_SHARE);
        let entries = |bytes| bytes / TYPICAL_TABLE_BYTES + 1;
        Self {
            tables: quick_cache::sync::Cache::with_weighter(entries(for_tables), for_tables as u64, ByBytes),
            answers: quick_cache::sync::Cache::with_weighter(entries(for_answers), for_answers as u64, ByBytes),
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
        self.is_unchanged(entry.table.id, entry.right_until).then_some(entry.table)
    }

    pub(super) fn keeps_answers(&self) -> bool {
        // Nothing says which events an answer rests on, so it cannot be held to the followed ones.
        !self.only_followed && self.answers.capacity() > 0
    }

    pub(super) fn insert_answer(&self, table: &StoredTable, question: String, list: PackedList, right_until: Mark) {
        self.answers.insert((table.version, question), Answer { list: list.into(), table_id: table.id, right_until });
    }

    pub(super) fn answer(&self, table: &StoredTable, question: &str) -> Option<Answer> {
        self.answers.get(&(table.version, question.to_owned()))
    }

    /// The answer's list, unless an event that has been followed changed anything in its table.
    pub(super) fn confirm_answer(&self, Answer { list, table_id, right_until }: Answer) -> Option<Arc<PackedList>> {
        self.is_unchanged(-table_id, right_until).then_some(list)
    }

    fn is_unchanged(&self, object: i64, since: Mark) -> bool {
        // The epoch is read last, because a restart changes it before it clears the slots.
        self.slot(object).is_some_and(|slot| slot.load(SeqCst) <= since.event) && self.epoch.load(SeqCst) == since.epoch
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
        self.answers.clear();
    }

    /// Distrusts every entry, and follows the log from `event` on.
    pub(super) fn restart_at(&self, event: i64) {
        let epoch = self.epoch.fetch_add(1, SeqCst) + 1;
        self.last_change.iter().for_each(|slot| slot.store(0, SeqCst));
        self.clear();
        *self.mark.lock() = Mark { epoch, event };
    }

    fn slot(&self, object: i64) -> Option<&AtomicI64> {
        self.last_change.get(object as usize % CHANGE_SLOTS)
    }
}
