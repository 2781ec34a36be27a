//! One writing transaction, shared by the members of a group.

use std::sync::Arc;

use diesel::prelude::*;
use diesel::sql_types::BigInt;
use skep_schema::counters;

use super::connection::Connection;
use super::events::{self, Event};
use super::prepared::Fixed;
use super::{Db, StoredTable, migrate};
use crate::clock::Clock;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Counters {
    last_event: i64,
    last_object: i64,
    last_lock: i64,
}

/// While it lives, no other writer on any replica can proceed, so what it reads stays true until it commits.
pub(crate) struct Tx<'a> {
    db: &'a mut Db,
    max_statement: usize,
    now: i64,
    stored: Counters,
    counters: Counters,
    changed: bool,
    events: Vec<Event>,
    written: Vec<Arc<StoredTable>>,
}

impl<'a> Tx<'a> {
    pub(super) fn begin(connection: &'a mut Connection, clock: &Clock) -> Result<Self> {
        connection.begin_write()?;
        let Connection { db, dialect } = connection;
        let lock = Fixed::<(BigInt, BigInt, BigInt, BigInt, BigInt)>::new(dialect.lock_counters);
        let (last_event, last_object, last_lock, oldest_writer, time) = lock.get_result(db)?;
        migrate::check_usable(oldest_writer)?;
        let (counters, now) = (Counters { last_event, last_object, last_lock }, clock.at(time));
        let (max_statement, (events, written)) = (dialect.max_statement, Default::default());
        Ok(Self { db, max_statement, now, stored: counters, counters, changed: false, events, written })
    }

    /// The connection, for reading. Functions that write take the whole `Tx`.
    pub(crate) fn db(&mut self) -> &mut Db {
        self.db
    }

    /// By the database's clock, when this transaction got its turn. So it means the same to every replica.
    pub(crate) fn now(&self) -> i64 {
        self.now
    }

    pub(super) fn max_statement(&self) -> usize {
        self.max_statement
    }

    /// The connection, for writing. A member that fails after this call costs its group a rollback.
    pub(super) fn change(&mut self) -> &mut Db {
        self.changed = true;
        self.db
    }

    /// Whether anything was written since the last call.
    pub(super) fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// An id that no database, table or job has had.
    pub(crate) fn next_object_id(&mut self) -> i64 {
        self.counters.last_object += 1;
        self.counters.last_object
    }

    pub(crate) fn next_lock_id(&mut self) -> i64 {
        self.counters.last_lock += 1;
        self.counters.last_lock
    }

    pub(crate) fn is_first_write(&self) -> bool {
        self.counters.last_event == 0
    }

    /// Adds an event to the log, and returns its id: the new version of the row that it describes.
    pub(crate) fn record(&mut self, mut event: Event) -> i64 {
        self.changed = true;
        self.counters.last_event += 1;
        event.id = self.counters.last_event;
        if !event.table_body.is_empty() {
            // Without a version, it is the state that this event itself brings about.
            event.table_version.get_or_insert(event.id);
        }
        event.happened_at = self.now;
        self.events.push(event);
        self.counters.last_event
    }

    /// Writes the events so far, for a query that has to see them.
    pub(super) fn flush_events(&mut self) -> Result<()> {
        let new = std::mem::take(&mut self.events);
        // They may be other members', so a failure must not pass for one that changed nothing.
        events::insert(self, &new).inspect_err(|_| self.changed = true)
    }

    /// Offers a row to the cache, should the transaction commit.
    pub(super) fn publish(&mut self, table: Arc<StoredTable>) {
        self.written.push(table);
    }

    /// Writes what was held back. Only COMMIT is left.
    pub(super) fn finish(mut self) -> Result<Vec<Arc<StoredTable>>> {
        self.flush_events()?;
        if self.counters != self.stored {
            Fixed::<()>::new("UPDATE counters")
                .then(" SET ", counters::last_event, self.counters.last_event)
                .then(", ", counters::last_object, self.counters.last_object)
                .then(", ", counters::last_lock, self.counters.last_lock)
                .then(" WHERE ", counters::id, 1_i64)
                .execute(self.db)?;
        }
        Ok(self.written)
    }
}
