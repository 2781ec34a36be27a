//! The event log. Objects are kept as their encoded bodies, so that a write pays for no message format.

use std::collections::HashMap;

use bytes::Bytes;
use diesel::prelude::*;
use sha2::{Digest, Sha256};
use skep_access::Caller;
use skep_schema::{counters, event_tables, events};

use super::batches::length;
use super::connection::{BATCH, on_each_backend};
use super::{Db, StoredTable, Tx};
use crate::error::Result;
use crate::name::{DatabaseName, storable};

#[derive(Default, Insertable)]
#[diesel(table_name = events, treat_none_as_default_value = false)]
pub(crate) struct Event {
    pub(crate) id: i64,
    pub(crate) happened_at: i64,
    pub(crate) kind: &'static str,
    pub(crate) actor: String,
    pub(crate) catalog_name: String,
    pub(crate) database_name: String,
    pub(crate) table_name: Option<String>,
    pub(crate) object_id: i64,
    pub(crate) pointer_change: Option<i64>,
    pub(crate) old_body: Option<Vec<u8>>,
    pub(crate) new_body: Option<Vec<u8>>,
    pub(crate) table_version: Option<i64>,
    #[diesel(skip_insertion)]
    pub(crate) table_body: Bytes,
    pub(crate) details: Option<String>,
}

impl Event {
    pub(crate) fn new(kind: &'static str, caller: &Caller, database: &DatabaseName, object_id: i64) -> Self {
        Self {
            kind,
            actor: storable(caller.user()),
            catalog_name: database.catalog().to_string(),
            database_name: database.name().to_string(),
            object_id,
            ..Self::default()
        }
    }

    /// An event about something in a table, whose own row stays as it is.
    pub(crate) fn about(kind: &'static str, caller: &Caller, table: &StoredTable) -> Self {
        Self {
            table_name: Some(table.name.name().to_string()),
            ..Self::new(kind, caller, table.name.database(), -table.id)
        }
    }

    /// As [`Self::about`], for a message that includes the table.
    pub(crate) fn within(kind: &'static str, caller: &Caller, table: &StoredTable) -> Self {
        Self { table_version: Some(table.version), table_body: table.body.clone(), ..Self::about(kind, caller, table) }
    }

    pub(crate) fn with_details(self, details: &serde_json::Value) -> Self {
        Self { details: Some(details.to_string()), ..self }
    }

    fn size(&self) -> usize {
        let names = self.actor.len() + self.catalog_name.len() + self.database_name.len() + length(&self.table_name);
        names + length(&self.old_body) + length(&self.new_body) + length(&self.details)
    }
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = events)]
pub(crate) struct StoredEvent {
    pub(crate) id: i64,
    pub(crate) happened_at: i64,
    pub(crate) kind: String,
    pub(crate) catalog_name: String,
    pub(crate) database_name: String,
    pub(crate) table_name: Option<String>,
    pub(crate) old_body: Option<Vec<u8>>,
    pub(crate) new_body: Option<Vec<u8>>,
    #[diesel(select_expression = event_tables::body.nullable())]
    pub(crate) table_body: Option<Vec<u8>>,
    pub(crate) details: Option<String>,
}

/// What a reader chooses events by.
#[derive(Queryable, Selectable)]
#[diesel(table_name = events)]
pub(crate) struct Heading {
    pub(crate) id: i64,
    pub(crate) kind: String,
    pub(crate) catalog_name: String,
    pub(crate) database_name: String,
    pub(crate) table_name: Option<String>,
}

/// The ids of at most `limit` wanted events, from those in `(after, until]`.
pub(crate) fn find(
    db: &mut Db,
    (mut after, until): (i64, i64),
    limit: usize,
    wanted: impl Fn(&Heading) -> bool,
) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    while ids.len() < limit {
        let query = events::table.filter(events::id.gt(after)).filter(events::id.le(until)).order(events::id);
        let headings = query.limit(BATCH as i64).select(Heading::as_select()).load(db)?;
        let Some(last) = headings.last() else { break };
        after = last.id;
        ids.extend(headings.iter().filter(|heading| wanted(heading)).map(|heading| heading.id));
    }
    ids.truncate(limit);
    Ok(ids)
}

pub(crate) fn load(db: &mut Db, ids: &[i64]) -> Result<Vec<StoredEvent>> {
    let with_tables =
        events::table.left_join(event_tables::table.on(event_tables::version.nullable().eq(events::table_version)));
    Ok(with_tables.filter(events::id.eq_any(ids)).order(events::id).select(StoredEvent::as_select()).load(db)?)
}

pub(super) fn insert(tx: &mut Tx, new: &[Event]) -> Result<()> {
    let (batches, db) = (tx.batches(new, Event::size)?, tx.db());
    let last_for_table: HashMap<i64, &Event> =
        new.iter().filter_map(|event| Some((event.table_version?, event))).collect();
    for (version, event) in last_for_table {
        let last_event = event_tables::last_event.eq(event.id);
        if diesel::update(event_tables::table.find(version)).set(last_event).execute(db)? == 0 {
            let row = (event_tables::version.eq(version), last_event, event_tables::body.eq(&*event.table_body));
            diesel::insert_into(event_tables::table).values(row).execute(db)?;
        }
    }
    for batch in batches {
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

/// What a cache needs of an event. The time tells it from one that has the same id in another history.
#[derive(Clone, Copy, PartialEq, Eq, Queryable)]
pub(super) struct Change {
    pub(super) event: i64,
    pub(super) object: i64,
    happened_at: i64,
}

const CHANGE: (events::id, events::object_id, events::happened_at) =
    (events::id, events::object_id, events::happened_at);

/// The event `first` and those after it, in order.
pub(super) fn changes_from(db: &mut Db, first: i64, limit: i64) -> Result<Vec<Change>> {
    let query = events::table.filter(events::id.ge(first)).order(events::id).limit(limit);
    Ok(on_each_backend!(db, |db| query.select(CHANGE).load(db))?)
}

pub(super) fn last_change(db: &mut Db) -> Result<Option<Change>> {
    Ok(events::table.order(events::id.desc()).select(CHANGE).first(db).optional()?)
}

/// `(event id, object id)` of the events after `known`, in order.
#[cfg(test)]
pub(crate) fn changes_after(db: &mut Db, known: i64, limit: i64) -> Result<Vec<(i64, i64)>> {
    Ok(changes_from(db, known + 1, limit)?.iter().map(|change| (change.event, change.object)).collect())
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
    diesel::delete(event_tables::table.filter(event_tables::last_event.le(last))).execute(tx.change())?;
    Ok(diesel::delete(events::table.filter(events::id.le(last))).execute(tx.change())?)
}
