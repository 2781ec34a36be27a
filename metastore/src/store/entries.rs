//! Small objects that are found only by owner, kind and name. They go when their owner does.

use bytes::Bytes;
use diesel::prelude::*;
use skep_idl::Wire;
use skep_schema::entries;

use super::connection::BATCH;
use super::{Db, Tx, decode};
use crate::error::Result;
use crate::name::storable;

/// The owner of what belongs to no database or table.
pub(crate) const GLOBAL: i64 = 0;

/// The numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    StoreIdentity = 1,
    Catalog = 2,
    Connector = 3,
    Function = 4,
    Constraint = 5,
    Role = 6,
    Membership = 7,
    Grant = 8,
    PartitionMark = 9,
}

#[derive(Clone, Queryable, Selectable)]
#[diesel(table_name = entries)]
pub(crate) struct Entry {
    pub(crate) owner_id: i64,
    pub(crate) name: String,
    pub(crate) related_id: Option<i64>,
    pub(crate) body: Vec<u8>,
}

impl Entry {
    pub(crate) fn new(owner_id: i64, name: &str, value: &impl Wire) -> Self {
        Self { owner_id, name: name.into(), related_id: None, body: value.to_bytes().into() }
    }

    pub(crate) fn decode<T: Wire>(&self) -> Result<T> {
        decode(Bytes::copy_from_slice(&self.body))
    }
}

pub(crate) fn find<T: Wire>(db: &mut Db, owner: i64, kind: Kind, name: &str) -> Result<Option<T>> {
    let query = entries::table.find((owner, kind as i32, storable(name))).select(entries::body);
    query.first::<Vec<u8>>(db).optional()?.map(|body| decode(body.into())).transpose()
}

/// In order of name.
pub(crate) fn of_owner(db: &mut Db, owner: i64, kind: Kind) -> Result<Vec<Entry>> {
    let query = entries::table.filter(entries::owner_id.eq(owner)).filter(entries::kind.eq(kind as i32));
    Ok(query.order(entries::name).select(Entry::as_select()).load(db)?)
}

/// Those of [`of_owner`] whose name is `prefix` followed by ASCII.
pub(crate) fn with_prefix(db: &mut Db, owner: i64, kind: Kind, prefix: &str) -> Result<Vec<Entry>> {
    let query = entries::table.filter(entries::owner_id.eq(owner)).filter(entries::kind.eq(kind as i32));
    let query = query.filter(entries::name.between(prefix, format!("{prefix}\u{7f}")));
    Ok(query.order(entries::name).select(Entry::as_select()).load(db)?)
}

pub(crate) fn related_to(db: &mut Db, related: i64, kind: Kind) -> Result<Vec<Entry>> {
    let query = entries::table.filter(entries::related_id.eq(related)).filter(entries::kind.eq(kind as i32));
    Ok(query.order((entries::owner_id, entries::name)).select(Entry::as_select()).load(db)?)
}

pub(crate) fn of_kind(db: &mut Db, kind: Kind) -> Result<Vec<Entry>> {
    let query = entries::table.filter(entries::kind.eq(kind as i32)).order((entries::owner_id, entries::name));
    Ok(query.select(Entry::as_select()).load(db)?)
}

/// Stores an entry, in place of any of that name.
pub(crate) fn put(tx: &mut Tx, kind: Kind, entry: &Entry) -> Result<()> {
    tx.check_row_size(entry.body.len())?;
    delete(tx, entry.owner_id, kind, &entry.name)?;
    let row = (
        entries::owner_id.eq(entry.owner_id),
        entries::kind.eq(kind as i32),
        entries::name.eq(storable(&entry.name)),
        entries::related_id.eq(entry.related_id),
        entries::body.eq(&entry.body),
    );
    diesel::insert_into(entries::table).values(row).execute(tx.change())?;
    Ok(())
}

pub(crate) fn delete(tx: &mut Tx, owner: i64, kind: Kind, name: &str) -> Result<()> {
    diesel::delete(entries::table.find((owner, kind as i32, storable(name)))).execute(tx.change())?;
    Ok(())
}

/// Deletes what belongs or refers to objects that are gone.
pub(super) fn delete_attached(tx: &mut Tx, objects: &[i64]) -> Result<()> {
    for batch in objects.chunks(BATCH) {
        diesel::delete(entries::table.filter(entries::owner_id.eq_any(batch))).execute(tx.change())?;
        diesel::delete(entries::table.filter(entries::related_id.eq_any(batch))).execute(tx.change())?;
    }
    Ok(())
}
