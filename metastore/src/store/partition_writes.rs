//! Writes partitions. Their operations record the events, since one may cover many rows.

use std::collections::HashMap;

use bytes::Bytes;
use diesel::prelude::*;
use sha2::{Digest, Sha256};
use skep_idl::Wire;
use skep_idl::hive::{Partition, StorageDescriptor};
use skep_schema::partitions::dsl as column;
use skep_schema::{partition_bases as bases, partition_formats as formats, partitions};
use skep_storage::{Location, LocationKey};

use super::batches::length;
use super::connection::{BATCH, on_each_backend};
use super::partition_reads::{self, Parent, StoredPartition, default_location};
use super::{Db, Tx, entries, statistics};
use crate::error::Result;
use crate::partition_value::{KeyType, sort_key};
use crate::table_facts::{TableFacts, location_of};

/// A partition to store.
#[derive(Clone)]
pub(crate) struct NewPartition {
    pub(crate) name: String,
    pub(crate) partition: Partition,
    /// Where its location really is, if that was looked up.
    pub(crate) place: Option<LocationKey>,
}

impl From<StoredPartition> for NewPartition {
    fn from(StoredPartition { name, partition, place, .. }: StoredPartition) -> Self {
        Self { name, partition, place }
    }
}

#[derive(Insertable)]
#[diesel(table_name = partitions, treat_none_as_default_value = false)]
struct Row<'a> {
    table_id: i64,
    name: &'a str,
    id: i64,
    sort_key: Vec<u8>,
    format: Option<i64>,
    location: Option<String>,
    location_key: Option<String>,
    body: Vec<u8>,
}

impl Row<'_> {
    fn size(&self) -> usize {
        self.name.len() + self.sort_key.len() + length(&self.location) + length(&self.location_key) + self.body.len()
    }
}

/// The storage descriptors of a batch, without their locations.
#[derive(Default)]
struct Formats {
    digests: HashMap<Bytes, i64>,
    /// Most partitions are stored as the one before them, and comparing is cheaper than encoding.
    last: Option<(StorageDescriptor, i64)>,
}

impl Formats {
    fn digest_of(&mut self, sd: &StorageDescriptor) -> i64 {
        if let Some((last, digest)) = &mut self.last {
            last.location.clone_from(&sd.location);
            if last == sd {
                return *digest;
            }
        }
        let format = StorageDescriptor { location: None, ..sd.clone() };
        let digest = *self.digests.entry(format.to_bytes()).or_insert_with_key(|body| digest(body));
        self.last = Some((format, digest));
        digest
    }
}

/// What a partition does not share with the others of its table.
fn own_fields(partition: &Partition) -> Partition {
    Partition {
        cat_name: None,
        db_name: None,
        table_name: None,
        sd: None,
        values: partition.values.clone(),
        parameters: partition.parameters.clone(),
        privileges: partition.privileges.clone(),
        col_stats: partition.col_stats.clone(),
        file_metadata: partition.file_metadata.clone(),
        ..*partition
    }
}

/// Stores partitions whose names are free, each under the id that comes with it.
pub(crate) fn insert<'a>(
    tx: &mut Tx,
    parent: &Parent,
    new: impl Iterator<Item = (i64, &'a NewPartition)>,
) -> Result<()> {
    let (table_id, types) = (parent.stored.id, parent.table.keys().iter().map(KeyType::of).collect::<Vec<_>>());
    let base = ensure_base(tx, parent)?;
    let (mut rows, mut shared) = (Vec::new(), Formats::default());
    for (id, NewPartition { name, partition, place }) in new {
        let location = location_of(&partition.sd).map(ToString::to_string).unwrap_or_default();
        let location = Some(location)
            .filter(|location| base.as_ref().is_none_or(|base| default_location(base, name) != *location));
        let key = |location: &String| place.clone().or_else(|| Some(Location::parse(location).ok()?.key()));
        rows.push(Row {
            table_id,
            name,
            id,
            sort_key: sort_key(table_id, &types, name),
            format: partition.sd.as_ref().map(|sd| shared.digest_of(sd)),
            location_key: location.as_ref().and_then(key).map(|key| key.as_str().into()),
            location,
            body: own_fields(partition).to_bytes().into(),
        });
    }
    for (body, digest) in shared.digests {
        let stored = formats::table.find((table_id, digest)).select(formats::digest);
        if stored.first::<i64>(tx.db()).optional()?.is_none() {
            tx.check_row_size(body.len())?;
            let row = (formats::table_id.eq(table_id), formats::digest.eq(digest), formats::body.eq(&*body));
            diesel::insert_into(formats::table).values(row).execute(tx.change())?;
        }
    }
    for batch in tx.batches(&rows, Row::size)? {
        match tx.change() {
            Db::Postgres(db) => insert_as_arrays(db, table_id, batch),
            db => on_each_backend!(db, |db| diesel::insert_into(partitions::table).values(batch).execute(db)),
        }?;
    }
    Ok(())
}

/// PostgreSQL takes longer to parse and plan thousands of placeholders than to insert the rows.
fn insert_as_arrays(db: &mut PgConnection, table_id: i64, rows: &[Row]) -> QueryResult<usize> {
    use diesel::sql_types::{Array, BigInt, Binary, Nullable, Text};
    fn each<'a, T>(rows: &'a [Row<'a>], value: impl Fn(&'a Row<'a>) -> T) -> Vec<T> {
        rows.iter().map(value).collect()
    }
    diesel::sql_query(
        "INSERT INTO partitions (table_id, name, id, sort_key, format, location, location_key, body) \
         SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7, $8)",
    )
    .bind::<BigInt, _>(table_id)
    .bind::<Array<Text>, _>(each(rows, |row| row.name))
    .bind::<Array<BigInt>, _>(each(rows, |row| row.id))
    .bind::<Array<Binary>, _>(each(rows, |row| row.sort_key.as_slice()))
    .bind::<Array<Nullable<BigInt>>, _>(each(rows, |row| row.format))
    .bind::<Array<Nullable<Text>>, _>(each(rows, |row| row.location.as_deref()))
    .bind::<Array<Nullable<Text>>, _>(each(rows, |row| row.location_key.as_deref()))
    .bind::<Array<Binary>, _>(each(rows, |row| row.body.as_slice()))
    .execute(db)
}

/// Replaces the partitions `old` with `new`. Each keeps its id, and so its statistics and grants.
pub(crate) fn replace(tx: &mut Tx, parent: &Parent, old: &[StoredPartition], new: &[NewPartition]) -> Result<()> {
    delete_rows(tx, parent.stored.id, old)?;
    insert(tx, parent, old.iter().map(|old| old.id).zip(new))
}

pub(crate) fn delete(tx: &mut Tx, table_id: i64, old: &[StoredPartition]) -> Result<()> {
    delete_rows(tx, table_id, old)?;
    let ids: Vec<i64> = old.iter().map(|old| old.id).collect();
    statistics::delete_of_partitions(tx, table_id, &ids)?;
    entries::delete_attached(tx, &ids)
}

/// Follows a directory that has moved. Only partitions with a location of their own in it are written.
pub(crate) fn follow_move(
    tx: &mut Tx,
    table_id: i64,
    (from, to): &(Location, Location),
    to_place: &LocationKey,
) -> Result<()> {
    let really = Location::parse(to_place.as_str())?;
    let moved = |location: &str| {
        let location = Location::parse(location).ok()?;
        Some(
            location
                .moved(from, to)?
                .and_then(|text| Ok((text, location.moved(from, &really).unwrap_or(Ok(really.clone()))?.key()))),
        )
    };
    if let Some(base) = partition_reads::base(tx.db(), table_id)?.as_deref().and_then(moved) {
        let (location, key) = base?;
        let changes = (bases::location.eq(location.as_str()), bases::location_key.eq(key.as_str()));
        diesel::update(bases::table.find(table_id)).set(changes).execute(tx.change())?;
    }
    for (name, location) in partition_reads::own_locations(tx.db(), table_id)? {
        if let Some((location, key)) = moved(&location).transpose()? {
            let changes = (column::location.eq(location.as_str()), column::location_key.eq(key.as_str()));
            diesel::update(partitions::table.find((table_id, name))).set(changes).execute(tx.change())?;
        }
    }
    Ok(())
}

pub(crate) fn delete_all(tx: &mut Tx, table_id: i64) -> Result<()> {
    diesel::delete(partitions::table.filter(column::table_id.eq(table_id))).execute(tx.change())?;
    diesel::delete(formats::table.filter(formats::table_id.eq(table_id))).execute(tx.change())?;
    diesel::delete(bases::table.find(table_id)).execute(tx.change())?;
    Ok(())
}

fn delete_rows(tx: &mut Tx, table_id: i64, old: &[StoredPartition]) -> Result<()> {
    for batch in old.chunks(BATCH) {
        let names = column::name.eq_any(batch.iter().map(|old| &old.name));
        diesel::delete(partitions::table.filter(column::table_id.eq(table_id)).filter(names)).execute(tx.change())?;
    }
    Ok(())
}

/// The first partitions of a table fix its base at its location.
fn ensure_base(tx: &mut Tx, parent: &Parent) -> Result<Option<String>> {
    let stored = partition_reads::base(tx.db(), parent.stored.id)?;
    let (None, Some(location), Some(place)) = (&stored, parent.table.location(), &parent.stored.place) else {
        return Ok(stored);
    };
    let row = (
        bases::table_id.eq(parent.stored.id),
        bases::location.eq(location.as_str()),
        bases::location_key.eq(place.as_str()),
    );
    diesel::insert_into(bases::table).values(row).execute(tx.change())?;
    Ok(Some(location.to_string()))
}

fn digest(body: &[u8]) -> i64 {
    Sha256::digest(body).first_chunk().copied().map_or(0, i64::from_be_bytes)
}
