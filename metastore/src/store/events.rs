//! The event log. Objects are kept as their encoded bodies, so that a write pays for no message format.

use bytes::Bytes;
use diesel::prelude::*;
use sha2::{Digest, Sha256};
use skep_access::Caller;
use skep_schema::{counters, events};

use super::connection::{BATCH, on_each_backend};
use super::{Db, Tx};
use crate::error::Result;
use crate::name::{DatabaseName, storable};

#[derive(Default, Insertable)]
#[diesel(table_name = events, treat_none_as_default_value = false)]
pub(super) struct Event {
    pub(super) id: i64,
    pub(super) happened_at: i64,
    pub(super) kind: &'static str,
    pub(super) actor: String,
    pub(super) catalog_name: String,
    pub(super) database_name: String,
    pub(super) table_name: Option<String>,
    pub(super) object_id: i64,
    pub(super) pointer_change: Option<i64>,
    pub(super) old_body: Option<Vec<u8>>,
    pub(super) new_body: Option<Vec<u8>>,
}

impl Event {
    pub(super) fn new(kind: &'static str, caller: &Caller, database: &DatabaseName, object_id: i64) -> Self {
        Self {
            kind,
            actor: storable(caller.user()),
            catalog_name: database.catalog().to_string(),
            database_name: database.name().to_string(),
            object_id,
            ..Self::default()
        }
    }
}

pub(super) fn insert(db: &mut Db, new: &[Event]) -> Result<()> {
    for batch in new.chunks(BATCH) {
        match batch {
            // Only the single form is kept as a prepared statement.
            [event] => diesel::insert_into(events::table).values(event).execute(db),
            _ => on_each_backend!(db, |db| diesel::insert_into(events::table).values(batch).execute(db)),
        }?;
    }
    Ok(())
}

pub(crate) fn last_id(db: &mut Db) -> Result<i64> {
    Ok(counters::table.select(counters::last_event).first(db)?)
}

/// `(event id, object id)` of the events after `known`, in order.
pub(crate) fn changes_after(db: &mut Db, known: i64, limit: i64) -> Result<Vec<(i64, i64)>> {
    let query = events::table.filter(events::id.gt(known)).order(events::id).limit(limit);
    Ok(on_each_backend!(db, |db| query.select((events::id, events::object_id)).load(db))?)
}

/// The stored value that stands for one move of one table's pointer. Part of the store's format.
pub(super) fn pointer_change(table_id: i64, old: &str, new: &str) -> i64 {
    let hash = Sha256::new().chain_update(table_id.to_be_bytes()).chain_update(old).chain_update([0]).chain_update(new);
    hash.finalize().first_chunk().copied().map_or(0, i64::from_be_bytes)
}

/// The table as it was stored when its pointer went from `old` to `new`, if the log remembers that.
pub(crate) fn table_after_move(tx: &mut Tx, table_id: i64, old: &str, new: &str) -> Result<Option<Bytes>> {
    tx.flush_events()?;
    let moves = events::table.filter(events::pointer_change.eq(pointer_change(table_id, old, new)));
    let query = moves.filter(events::object_id.eq(table_id)).select(events::new_body);
    Ok(query.first::<Option<Vec<u8>>>(tx.db()).optional()?.flatten().map(Bytes::from))
}

/// Deletes a batch of the oldest events from before `cutoff`, but never the newest. Returns how many went.
pub(crate) fn trim(tx: &mut Tx, cutoff: i64) -> Result<usize> {
    let oldest: Vec<(i64, i64)> =
        events::table.select((events::id, events::happened_at)).order(events::id).limit(BATCH as i64).load(tx.db())?;
    let older = oldest.split_last().map_or(&[][..], |(_, older)| older);
    let Some(&(last, _)) = older.iter().take_while(|(_, time)| *time < cutoff).last() else { return Ok(0) };
    Ok(diesel::delete(events::table.filter(events::id.le(last))).execute(tx.change())?)
}
