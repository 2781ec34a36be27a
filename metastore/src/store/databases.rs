//! Database rows. Each function that writes one also records its event.

use diesel::prelude::*;
use skep_access::Caller;
use skep_idl::Wire;
use skep_idl::hive::Database;
use skep_schema::catalog_databases::dsl as column;
use skep_schema::catalog_databases::table as databases;
use skep_storage::LocationKey;

use super::events::Event;
use super::{Db, Page, Tx, decode};
use crate::error::{Error, Result};
use crate::name::DatabaseName;

#[derive(Clone)]
pub(crate) struct StoredDatabase {
    pub(crate) id: i64,
    pub(crate) name: DatabaseName,
    pub(crate) database: Database,
}

/// Where a database's two locations really are.
#[derive(Clone, Default)]
pub(crate) struct DatabasePlaces {
    pub(crate) location: Option<LocationKey>,
    pub(crate) managed: Option<LocationKey>,
}

#[diesel::dsl::auto_type]
pub(super) fn is_named<'a>(name: &'a DatabaseName) -> _ {
    let catalog: &'a str = name.catalog();
    let name: &'a str = name.name();
    column::catalog_name.eq(catalog).and(column::name.eq(name))
}

pub(crate) fn find(db: &mut Db, name: &DatabaseName) -> Result<Option<StoredDatabase>> {
    let query = databases.filter(is_named(name)).select((column::id, column::body));
    let Some((id, body)) = query.first::<(i64, Vec<u8>)>(db).optional()? else { return Ok(None) };
    Ok(Some(StoredDatabase { id, name: name.clone(), database: decode(body.into())? }))
}

pub(crate) fn get(db: &mut Db, name: &DatabaseName) -> Result<StoredDatabase> {
    find(db, name)?.ok_or_else(|| Error::NoSuchDatabase(name.clone()))
}

pub(crate) fn id(db: &mut Db, name: &DatabaseName) -> Result<i64> {
    let id = databases.filter(is_named(name)).select(column::id).first(db).optional()?;
    id.ok_or_else(|| Error::NoSuchDatabase(name.clone()))
}

pub(crate) fn name_by_id(db: &mut Db, id: i64) -> Result<Option<DatabaseName>> {
    let found: Option<(String, String)> =
        databases.find(id).select((column::catalog_name, column::name)).first(db).optional()?;
    Ok(found.map(|(catalog, name)| DatabaseName::in_catalog(Some(&catalog), &name)))
}

/// `(id, name)` of each database of a catalog, in order of name.
pub(crate) fn ids(db: &mut Db, catalog: &str) -> Result<Vec<(i64, String)>> {
    let query = databases.filter(column::catalog_name.eq(catalog)).order(column::name);
    Ok(query.select((column::id, column::name)).load(db)?)
}

pub(crate) fn matching(db: &mut Db, catalog: &str, wanted: impl Fn(&str) -> bool) -> Result<Vec<Database>> {
    let query = databases.filter(column::catalog_name.eq(catalog)).order(column::name);
    let rows: Vec<(String, Vec<u8>)> = query.select((column::name, column::body)).load(db)?;
    rows.into_iter().filter(|(name, _)| wanted(name)).map(|(_, body)| decode(body.into())).collect()
}

pub(crate) fn names(db: &mut Db, catalog: &str, page: &Page) -> Result<Vec<String>> {
    let query = databases.filter(column::catalog_name.eq(catalog)).filter(column::name.gt(&page.after));
    Ok(query.select(column::name).order(column::name).limit(page.limit).load(db)?)
}

pub(crate) fn insert(
    tx: &mut Tx,
    caller: &Caller,
    name: &DatabaseName,
    database: &Database,
    places: &DatabasePlaces,
) -> Result<()> {
    let id = tx.next_object_id();
    let body = database.to_bytes();
    tx.check_row_size(body.len())?;
    let version = tx.record(Event { new_body: Some(body.to_vec()), ..Event::new("CREATE_DATABASE", caller, name, id) });
    let row = (
        column::id.eq(id),
        column::catalog_name.eq(name.catalog().as_str()),
        column::name.eq(name.name().as_str()),
        column::version.eq(version),
        column::location_key.eq(places.location.as_ref().map(LocationKey::as_str)),
        column::managed_location_key.eq(places.managed.as_ref().map(LocationKey::as_str)),
        column::body.eq(&*body),
    );
    diesel::insert_into(databases).values(row).execute(tx.change())?;
    Ok(())
}

pub(crate) fn update(
    tx: &mut Tx,
    caller: &Caller,
    old: &StoredDatabase,
    database: &Database,
    places: &DatabasePlaces,
) -> Result<()> {
    let body = database.to_bytes();
    tx.check_row_size(body.len())?;
    let version = tx.record(Event {
        old_body: Some(old.database.to_bytes().into()),
        new_body: Some(body.to_vec()),
        ..Event::new("ALTER_DATABASE", caller, &old.name, old.id)
    });
    let changes = (
        column::version.eq(version),
        column::location_key.eq(places.location.as_ref().map(LocationKey::as_str)),
        column::managed_location_key.eq(places.managed.as_ref().map(LocationKey::as_str)),
        column::body.eq(&*body),
    );
    diesel::update(databases.find(old.id)).set(changes).execute(tx.change())?;
    Ok(())
}

pub(crate) fn delete(tx: &mut Tx, caller: &Caller, old: &StoredDatabase) -> Result<()> {
    let old_body = Some(old.database.to_bytes().into());
    tx.record(Event { old_body, ..Event::new("DROP_DATABASE", caller, &old.name, old.id) });
    diesel::delete(databases.find(old.id)).execute(tx.change())?;
    super::entries::delete_attached(tx, &[old.id])
}
