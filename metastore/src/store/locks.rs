//! Lock rows. They record no events.

use diesel::prelude::*;
use skep_schema::locks;

use super::connection::on_each_backend;
use super::{Db, Tx};
use crate::error::Result;

/// One part of a lock. The columns are described in `skep_schema`.
#[derive(Clone, Debug, Default, Queryable, Selectable, Insertable)]
#[diesel(table_name = locks, treat_none_as_default_value = false)]
pub(crate) struct LockRow {
    pub(crate) id: i64,
    pub(crate) part: i32,
    pub(crate) catalog_name: String,
    pub(crate) database_name: String,
    pub(crate) table_name: String,
    pub(crate) partition_name: String,
    pub(crate) mode: i32,
    pub(crate) transaction_id: i64,
    pub(crate) acquired_at: Option<i64>,
    pub(crate) heartbeat_at: i64,
    pub(crate) lease: i64,
    pub(crate) user_name: String,
    pub(crate) host_name: String,
    pub(crate) agent: String,
}

impl LockRow {
    pub(crate) fn has_expired(&self, now: i64) -> bool {
        self.heartbeat_at.saturating_add(self.lease) < now
    }

    fn size(&self) -> usize {
        let scope = [&self.catalog_name, &self.database_name, &self.table_name, &self.partition_name];
        scope.into_iter().chain([&self.user_name, &self.host_name, &self.agent]).map(String::len).sum()
    }
}

pub(crate) fn parts(db: &mut Db, id: i64) -> Result<Vec<LockRow>> {
    Ok(locks::table.filter(locks::id.eq(id)).order(locks::part).select(LockRow::as_select()).load(db)?)
}

pub(crate) fn all(db: &mut Db) -> Result<Vec<LockRow>> {
    Ok(locks::table.order((locks::id, locks::part)).select(LockRow::as_select()).load(db)?)
}

/// The parts on a table and on its database. With an empty `table`, all parts in the database.
pub(crate) fn near(db: &mut Db, database: &str, table: &str) -> Result<Vec<LockRow>> {
    let in_database = locks::table.filter(locks::database_name.eq(database));
    let on_table = in_database.filter(locks::table_name.eq_any([table, ""]));
    Ok(match table {
        "" => in_database.select(LockRow::as_select()).load(db),
        _ => on_each_backend!(db, |db| on_table.select(LockRow::as_select()).load(db)),
    }?)
}

pub(crate) fn insert(tx: &mut Tx, parts: &[LockRow]) -> Result<()> {
    for batch in tx.batches(parts, LockRow::size)? {
        match batch {
            // Only the single form is kept as a prepared statement.
            [part] => diesel::insert_into(locks::table).values(part).execute(tx.change()),
            _ => on_each_backend!(tx.change(), |db| diesel::insert_into(locks::table).values(batch).execute(db)),
        }?;
    }
    Ok(())
}

pub(crate) fn renew(tx: &mut Tx, id: i64, acquired_at: Option<i64>) -> Result<()> {
    let changes = (locks::heartbeat_at.eq(tx.now()), locks::acquired_at.eq(acquired_at));
    diesel::update(locks::table.filter(locks::id.eq(id))).set(changes).execute(tx.change())?;
    Ok(())
}

pub(crate) fn delete(tx: &mut Tx, id: i64) -> Result<()> {
    diesel::delete(locks::table.filter(locks::id.eq(id))).execute(tx.change())?;
    Ok(())
}

pub(crate) fn delete_expired(tx: &mut Tx) -> Result<usize> {
    let expired = locks::lease.lt(tx.now().into_sql::<diesel::sql_types::BigInt>() - locks::heartbeat_at);
    Ok(diesel::delete(locks::table.filter(expired)).execute(tx.change())?)
}
