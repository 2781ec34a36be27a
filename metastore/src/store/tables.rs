//! Table rows. Each function that writes one also records its event.

use std::sync::Arc;

use bytes::Bytes;
use diesel::prelude::*;
use skep_access::Caller;
use skep_idl::hive::Table;
use skep_idl::{FastStr, Wire};
use skep_schema::catalog_databases;
use skep_schema::catalog_tables::dsl as column;
use skep_schema::catalog_tables::table as tables;
use skep_storage::{Location, LocationKey};

use super::connection::BATCH;
use super::databases::is_named;
use super::events::{Event, pointer_change};
use super::partition_rows::Shared;
use super::prepared::Fixed;
use super::{Db, Page, Tx, decode};
use crate::error::{Error, Result};
use crate::name::{DatabaseName, TableName};
use crate::table_facts::{FORMAT, POINTER, TableFacts};

/// What a row is, by its `table_type` parameter. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableKind {
    Other = 0,
    IcebergTable = 1,
    IcebergView = 2,
}

/// One state of one table, encoded as clients get it.
#[derive(Debug)]
pub struct StoredTable {
    pub(crate) id: i64,
    pub(crate) database_id: i64,
    pub(crate) name: TableName,
    pub(crate) version: i64,
    pub(crate) place: Option<LocationKey>,
    pub(crate) body: Bytes,
    kind: TableKind,
    pointer: Option<FastStr>,
    pub(super) is_partitioned: bool,
    pub(super) of_partitions: Shared,
}

impl StoredTable {
    /// A number that no other state of any table has.
    pub fn version(&self) -> i64 {
        self.version
    }

    pub fn kind(&self) -> TableKind {
        self.kind
    }

    /// The `metadata_location` parameter.
    pub fn pointer(&self) -> Option<&FastStr> {
        self.pointer.as_ref()
    }

    pub(crate) fn decode(&self) -> Result<Table> {
        decode(self.body.clone())
    }
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = skep_schema::catalog_tables)]
struct Row {
    id: i64,
    database_id: i64,
    name: String,
    version: i64,
    location_key: Option<String>,
    body: Vec<u8>,
}

impl Row {
    fn into_stored(self, database: &DatabaseName) -> Result<(StoredTable, Table)> {
        let body = Bytes::from(self.body);
        let table: Table = decode(body.clone())?;
        let stored = StoredTable {
            id: self.id,
            database_id: self.database_id,
            name: database.table(&self.name),
            version: self.version,
            place: self.location_key.map(LocationKey::from_stored),
            body,
            kind: table.kind(),
            pointer: table.parameter(POINTER).cloned(),
            is_partitioned: !table.keys().is_empty(),
            of_partitions: Shared::default(),
        };
        Ok((stored, table))
    }
}

pub(crate) fn find(db: &mut Db, name: &TableName) -> Result<Option<(StoredTable, Table)>> {
    let named = tables.inner_join(catalog_databases::table).filter(is_named(name.database()));
    let row = named.filter(column::name.eq(name.name().as_str())).select(Row::as_select()).first(db).optional()?;
    row.map(|row: Row| row.into_stored(name.database())).transpose()
}

pub(crate) fn get(db: &mut Db, name: &TableName) -> Result<(StoredTable, Table)> {
    find(db, name)?.ok_or_else(|| Error::NoSuchTable(name.clone()))
}

/// The name that a table has now.
pub(crate) fn name_by_id(db: &mut Db, id: i64) -> Result<Option<TableName>> {
    let names = (catalog_databases::catalog_name, catalog_databases::name, column::name);
    let query = tables.inner_join(catalog_databases::table).filter(column::id.eq(id)).select(names);
    let found: Option<(String, String, String)> = query.first(db).optional()?;
    Ok(found.map(|(catalog, database, name)| DatabaseName::in_catalog(Some(&catalog), &database).table(&name)))
}

/// A row of another kind counts as missing.
pub(crate) fn get_of_kind(db: &mut Db, name: &TableName, kind: TableKind) -> Result<(StoredTable, Table)> {
    find(db, name)?.filter(|(stored, _)| stored.kind == kind).ok_or_else(|| Error::NoSuchTable(name.clone()))
}

/// Shows `visit` each table of a database in order of name, holding a batch in memory at a time.
pub(crate) fn for_each(
    db: &mut Db,
    database_id: i64,
    database: &DatabaseName,
    mut visit: impl FnMut(StoredTable, Table),
) -> Result<()> {
    let mut after = String::new();
    loop {
        let rest = tables.filter(column::database_id.eq(database_id)).filter(column::name.gt(&after));
        let rows: Vec<Row> = rest.order(column::name).limit(BATCH as i64).select(Row::as_select()).load(db)?;
        let Some(last) = rows.last() else { return Ok(()) };
        after = last.name.clone();
        for row in rows {
            let (stored, table) = row.into_stored(database)?;
            visit(stored, table);
        }
    }
}

/// `(name, encoded table)` for those of `names` that exist, in no order, or `None` once they exceed `max_bytes`.
pub(crate) fn bodies(
    db: &mut Db,
    database_id: i64,
    names: &[&str],
    max_bytes: usize,
) -> Result<Option<Vec<NamedBody>>> {
    let mut found: Vec<NamedBody> = Vec::new();
    for batch in names.chunks(BATCH) {
        let named = tables.filter(column::database_id.eq(database_id)).filter(column::name.eq_any(batch));
        found.extend(named.select((column::name, column::body)).load::<NamedBody>(db)?);
        if found.iter().map(|(_, body)| body.len()).sum::<usize>() > max_bytes {
            return Ok(None);
        }
    }
    Ok(Some(found))
}

type NamedBody = (String, Vec<u8>);

pub(crate) fn names(db: &mut Db, database_id: i64, kind: Option<TableKind>, page: &Page) -> Result<Vec<String>> {
    let kinds = kind.map_or((i32::MIN, i32::MAX), |kind| (kind as i32, kind as i32));
    let query = tables.filter(column::database_id.eq(database_id)).filter(column::name.gt(&page.after));
    let query = query.filter(column::kind.between(kinds.0, kinds.1));
    Ok(query.select(column::name).order(column::name).limit(page.limit).load(db)?)
}

/// The parameters that a summary keeps.
pub(crate) const SUMMARY_PARAMETERS: [&str; 2] = ["comment", FORMAT];

/// Each table's name, type, owner, last access time and [`SUMMARY_PARAMETERS`], in order of name.
pub(crate) fn summaries(db: &mut Db, database_id: i64) -> Result<impl Iterator<Item = Result<Table>> + use<>> {
    let query = tables.filter(column::database_id.eq(database_id)).order(column::name).select(column::summary);
    Ok(query.load::<Vec<u8>>(db)?.into_iter().map(|summary| decode(summary.into())))
}

fn summary(table: &Table) -> Bytes {
    let kept = SUMMARY_PARAMETERS.iter().filter_map(|&key| Some((key.into(), table.parameter(key)?.clone())));
    let summary = Table {
        table_name: table.table_name.clone(),
        table_type: table.table_type.clone(),
        owner: table.owner.clone(),
        owner_type: table.owner_type,
        last_access_time: table.last_access_time,
        parameters: Some(kept.collect()),
        ..Table::default()
    };
    summary.to_bytes()
}

/// Where a table is, in the catalog and in storage.
pub(crate) struct Position {
    pub(crate) database_id: i64,
    pub(crate) name: TableName,
    pub(crate) place: Option<LocationKey>,
}

/// Stores a new table, or replaces `old`.
pub(crate) fn put(
    tx: &mut Tx,
    caller: &Caller,
    old: Option<&StoredTable>,
    position: Position,
    table: Table,
) -> Result<Arc<StoredTable>> {
    put_as(tx, caller, old, position, table, |event| event)
}

/// Replaces a table where it is. `describe` may turn its `ALTER_TABLE` into a more telling event.
pub(crate) fn amend(
    tx: &mut Tx,
    caller: &Caller,
    old: &StoredTable,
    table: Table,
    describe: impl FnOnce(Event) -> Event,
) -> Result<()> {
    let position = Position { database_id: old.database_id, name: old.name.clone(), place: old.place.clone() };
    put_as(tx, caller, Some(old), position, table, describe).map(drop)
}

fn put_as(
    tx: &mut Tx,
    caller: &Caller,
    old: Option<&StoredTable>,
    position: Position,
    mut table: Table,
    describe: impl FnOnce(Event) -> Event,
) -> Result<Arc<StoredTable>> {
    let Position { database_id, name, place } = position;
    let id = old.map_or_else(|| tx.next_object_id(), |old| old.id);
    table.id = Some(id);
    let (body, summary, kind) = (table.to_bytes(), summary(&table), table.kind());
    tx.check_row_size(body.len() + summary.len().max(old.map_or(0, |old| old.body.len())))?;
    let pointer = table.parameter(POINTER).cloned();
    let moved = old.and_then(StoredTable::pointer).zip(pointer.as_ref()).filter(|(from, to)| from != to);
    let version = tx.record(describe(Event {
        table_name: Some(name.name().to_string()),
        pointer_change: moved.map(|(from, to)| pointer_change(id, from, to)),
        old_body: old.map(|old| old.body.to_vec()),
        new_body: Some(body.to_vec()),
        ..Event::new(if old.is_some() { "ALTER_TABLE" } else { "CREATE_TABLE" }, caller, name.database(), id)
    }));
    let spelled = table.location().and_then(|location| Location::parse(location).ok()).map(|location| location.key());
    let spelled = spelled.as_ref().filter(|key| Some(*key) != place.as_ref()).map(LocationKey::as_str);
    let values = (
        column::spelled_key.eq(spelled),
        column::database_id.eq(database_id),
        column::name.eq(name.name().as_str()),
        column::version.eq(version),
        column::kind.eq(kind as i32),
        column::location_key.eq(place.as_ref().map(LocationKey::as_str)),
        column::summary.eq(&*summary),
        column::body.eq(&*body),
    );
    match old {
        // The usual change, as a prepared statement.
        Some(old) if (&old.name, old.database_id, &old.place) == (&name, database_id, &place) => {
            Fixed::<()>::new("UPDATE catalog_tables")
                .then(" SET ", column::spelled_key, spelled)
                .then(", ", column::version, version)
                .then(", ", column::kind, kind as i32)
                .then(", ", column::summary, &*summary)
                .then(", ", column::body, &*body)
                .then(" WHERE ", column::id, id)
                .execute(tx.change())
        }
        Some(_) => diesel::update(tables.find(id)).set(values).execute(tx.change()),
        None => diesel::insert_into(tables).values((column::id.eq(id), values)).execute(tx.change()),
    }?;
    // An exact copy, since the cache weighs length and the encoder leaves spare room.
    let body = Bytes::copy_from_slice(&body);
    let (is_partitioned, of_partitions) = (!table.keys().is_empty(), Shared::default());
    let stored = Arc::new(StoredTable {
        id,
        database_id,
        name,
        version,
        place,
        body,
        kind,
        pointer,
        is_partitioned,
        of_partitions,
    });
    tx.publish(stored.clone());
    Ok(stored)
}

pub(crate) fn delete(tx: &mut Tx, caller: &Caller, old: &StoredTable) -> Result<()> {
    tx.record(Event {
        table_name: Some(old.name.name().to_string()),
        old_body: Some(old.body.to_vec()),
        ..Event::new("DROP_TABLE", caller, old.name.database(), old.id)
    });
    diesel::delete(tables.find(old.id)).execute(tx.change())?;
    super::partition_writes::delete_all(tx, old.id)?;
    super::statistics::delete_all(tx, old.id)?;
    super::entries::delete_attached(tx, &[old.id])
}
