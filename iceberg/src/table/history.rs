//! The updates that change snapshots, refs and the snapshot log.

use std::collections::HashSet;

use super::builder::Builder;
use super::entries::{SnapshotLogEntry, StatisticsFile};
use super::refs::{MAIN, Ref};
use super::snapshot::NewSnapshot;
use super::update::Expiry;
use crate::error::{ensure, invalid};
use crate::list::List;
use crate::{Error, Result};

/// How far the times in a file may run backwards before Java refuses to read it.
const CLOCK_TOLERANCE_MS: i64 = 60_000;

impl Builder {
    pub(super) fn add_snapshot(&mut self, new: &NewSnapshot) -> Result<bool> {
        let table = &mut self.table;
        let id = new.item.value.id;
        ensure!(!table.schemas.is_empty(), "Attempting to add a snapshot before a schema is added");
        ensure!(!table.specs.is_empty(), "Attempting to add a snapshot before a partition spec is added");
        ensure!(!table.sort_orders.is_empty(), "Attempting to add a snapshot before a sort order is added");
        ensure!(table.snapshot(id).is_none(), "Snapshot already exists for id: {id}");

        let (number, last) = (new.sequence_number, table.last_sequence_number);
        if table.format_version == 1 {
            ensure!(number == 0, "Sequence number must be 0 in v1: {number}");
        } else if number <= last && new.has_parent {
            return Err(stale(format!(
                "Cannot add snapshot with sequence number {number} older than last sequence number {last}"
            )));
        }
        table.last_sequence_number = last.max(number);

        if table.format_version >= 3 {
            let (first, count) = new.rows.ok_or_else(|| invalid!("Cannot add a snapshot: first-row-id is null"))?;
            let next = table.next_row_id;
            if first < next {
                return Err(stale(format!(
                    "Cannot add a snapshot, first-row-id is behind table next-row-id: {first} < {next}"
                )));
            }
            table.next_row_id =
                first.checked_add(count).ok_or_else(|| invalid!("Cannot add a snapshot: its row ids overflow"))?;
        }

        table.snapshots.push(new.item.clone());
        self.added_snapshots.insert(id);
        Ok(true)
    }

    pub(super) fn set_ref(&mut self, name: &str, new: &Ref) -> Result<bool> {
        if self.table.refs.get(name) == Some(new) {
            return Ok(false);
        }
        let id = new.snapshot_id;
        let snapshot =
            self.table.snapshot(id).ok_or_else(|| invalid!("Cannot set {name} to unknown snapshot: {id}"))?;
        if name == MAIN {
            ensure!(new.is_branch(), "Cannot set {MAIN} to a tag, it must be a branch");
            self.move_main(id, snapshot.value.timestamp_ms)?;
        }
        self.table.refs.set(name, new)?;
        Ok(true)
    }

    fn move_main(&mut self, id: i64, snapshot_ms: i64) -> Result<()> {
        let table = &mut self.table;
        let now_ms = table.last_updated_ms;
        // A rollback happens now, not when its snapshot was made.
        let mut logged_ms = now_ms;
        if self.added_snapshots.contains(&id) {
            ensure!(
                snapshot_ms <= now_ms.saturating_add(CLOCK_TOLERANCE_MS),
                "Invalid update timestamp {now_ms}: before last snapshot log entry at {snapshot_ms}"
            );
            self.added_to_main.insert(id);
            logged_ms = snapshot_ms;
        }
        if let Some(last) = table.snapshot_log.last()
            && logged_ms < last.timestamp_ms.saturating_sub(CLOCK_TOLERANCE_MS)
        {
            logged_ms = last.timestamp_ms;
        }
        table.snapshot_log.push(SnapshotLogEntry::item(logged_ms, id));
        table.current_snapshot_id = Some(id);
        Ok(())
    }

    pub(super) fn remove_ref(&mut self, name: &str) -> bool {
        let was_current = name == MAIN && self.table.current_snapshot_id.take().is_some();
        self.table.refs.remove(name) || was_current
    }

    /// A snapshot takes its statistics and its refs with it.
    pub(super) fn expire(&mut self, expiry: &Expiry) -> bool {
        let table = &mut self.table;
        let gone: HashSet<i64> =
            table.snapshots.values().map(|snapshot| snapshot.id).filter(|id| expiry.snapshots.contains(id)).collect();
        if !gone.is_empty() {
            table.snapshots.remove(|snapshot| gone.contains(&snapshot.id));
            table.refs.remove_pointing_at(&gone);
            table.current_snapshot_id.take_if(|id| gone.contains(id));
            self.removed_snapshots = true;
        }
        let remove = |files: &mut List<StatisticsFile>, ids: &HashSet<i64>| {
            files.remove(|file| ids.contains(&file.snapshot_id) || gone.contains(&file.snapshot_id))
        };
        remove(&mut table.statistics, &expiry.statistics)
            | remove(&mut table.partition_statistics, &expiry.partition_statistics)
            | !gone.is_empty()
    }

    pub(super) fn finish_snapshot_log(&mut self) -> Result<()> {
        let table = &mut self.table;
        // The steps of a transaction were never current for any reader.
        let mut steps = std::mem::take(&mut self.added_to_main);
        steps.retain(|id| Some(*id) != table.current_snapshot_id);
        if steps.is_empty() && !self.removed_snapshots {
            return Ok(());
        }
        if self.removed_snapshots {
            let live: HashSet<i64> = table.snapshots.values().map(|snapshot| snapshot.id).collect();
            table.snapshot_log = table.snapshot_log.after_last(|entry| !live.contains(&entry.snapshot_id));
        }
        table.snapshot_log.remove(|entry| steps.contains(&entry.snapshot_id));
        if let (Some(current), Some(last)) = (table.current_snapshot_id, table.snapshot_log.last()) {
            ensure!(
                last.snapshot_id == current,
                "Cannot set invalid snapshot log: latest entry is not the current snapshot"
            );
        }
        Ok(())
    }
}

/// The request was right when it was made, and the client can rebuild it on fresh metadata.
fn stale(reason: String) -> Error {
    Error::CommitFailed(format!("Validation failed, please retry: {reason}"))
}
