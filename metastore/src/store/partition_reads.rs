//! Finds partitions.

use std::collections::{BTreeSet, HashMap};

use bytes::BytesMut;
use diesel::prelude::*;
use skep_idl::hive::{Partition, Table};
use skep_schema::partition_bases as bases;
use skep_schema::partitions::dsl as column;
use skep_schema::partitions::table as partitions;
use skep_storage::LocationKey;

use super::connection::{BATCH, on_each_backend};
use super::partition_rows::{self, Assembler};
use super::{Db, StoredTable, decode, tables};
use crate::error::Result;
use crate::filter::partitions::PartitionFilter;
use crate::name::TableName;
use crate::partition_value::within_table;
use crate::spool::Spool;

const NAMES_A_QUERY: usize = 10_000;

/// A table, with what its partitions are read against.
pub(crate) struct Parent {
    pub(crate) stored: StoredTable,
    pub(crate) table: Table,
    pub(crate) base: Option<String>,
}

#[derive(Clone)]
pub(crate) struct StoredPartition {
    pub(crate) id: i64,
    pub(crate) name: String,
    pub(crate) partition: Partition,
    /// Where it really is, if it has a location of its own.
    pub(crate) place: Option<LocationKey>,
}

pub(crate) fn parent(db: &mut Db, name: &TableName) -> Result<Parent> {
    let (stored, table) = tables::get(db, name)?;
    Ok(Parent { base: base(db, stored.id)?, stored, table })
}

pub(crate) fn base(db: &mut Db, table_id: i64) -> Result<Option<String>> {
    Ok(bases::table.find(table_id).select(bases::location).first(db).optional()?)
}

/// The location that a partition has when none is stored.
pub(crate) fn default_location(base: &str, name: &str) -> String {
    format!("{}/{name}", base.trim_end_matches('/'))
}

/// The first `limit` names that pass, ascending.
pub(crate) fn names(db: &mut Db, table_id: i64, filter: Option<&PartitionFilter>, limit: usize) -> Result<Vec<String>> {
    let passes = |name: &String| filter.is_none_or(|filter| filter.accepts(name));
    if let Some(ranges) = filter.and_then(PartitionFilter::ranges) {
        let mut found = BTreeSet::new();
        for (low, high) in ranges {
            let within = column::sort_key.between(within_table(table_id, low), within_table(table_id, high));
            let names: Vec<String> =
                on_each_backend!(db, |db| partitions.filter(within).select(column::name).load(db))?;
            found.extend(names.into_iter().filter(passes));
        }
        return Ok(found.into_iter().take(limit).collect());
    }
    let (mut found, mut after) = (Vec::new(), String::new());
    let size = if filter.is_some() { NAMES_A_QUERY } else { limit.min(NAMES_A_QUERY) };
    while found.len() < limit {
        let rest = partitions.filter(column::table_id.eq(table_id)).filter(column::name.gt(&after));
        let query = rest.order(column::name).limit(size as i64).select(column::name);
        let names: Vec<String> = on_each_backend!(db, |db| query.load(db))?;
        let last = names.last().filter(|_| names.len() == size).cloned();
        found.extend(names.into_iter().filter(passes));
        let Some(last) = last else { break };
        after = last;
    }
    found.truncate(limit);
    Ok(found)
}

/// `(name, id)` of those of `names` that exist.
pub(crate) fn ids(db: &mut Db, table_id: i64, names: &[String]) -> Result<HashMap<String, i64>> {
    let mut found = HashMap::new();
    for batch in names.chunks(BATCH) {
        let query = partitions.filter(column::table_id.eq(table_id)).filter(column::name.eq_any(batch));
        found.extend(on_each_backend!(db, |db| query.select((column::name, column::id)).load::<(String, i64)>(db))?);
    }
    Ok(found)
}

/// This reads through the table's partitions: only grants need it.
pub(crate) fn name_by_id(db: &mut Db, table_id: i64, id: i64) -> Result<Option<String>> {
    Ok(partitions
        .filter(column::table_id.eq(table_id))
        .filter(column::id.eq(id))
        .select(column::name)
        .first(db)
        .optional()?)
}

/// `(name, location)` of the partitions that have a location of their own.
pub(crate) fn own_locations(db: &mut Db, table_id: i64) -> Result<HashMap<String, String>> {
    let query = partitions.filter(column::table_id.eq(table_id)).filter(column::location.is_not_null());
    Ok(query
        .select((column::name, column::location.assume_not_null()))
        .load::<(String, String)>(db)?
        .into_iter()
        .collect())
}

/// Those of `names` that exist, in that order.
pub(crate) fn load(db: &mut Db, parent: &Parent, names: &[String]) -> Result<Vec<StoredPartition>> {
    let (mut assembler, mut found) = (Assembler::new(&parent.stored, &parent.table), Vec::new());
    for batch in names.chunks(BATCH) {
        let rows = partition_rows::named(db, &parent.stored, batch)?;
        assembler.prepare(db, &rows)?;
        for row in rows {
            let mut encoded = BytesMut::new();
            assembler.write(&row, &mut encoded)?;
            let place = row.location_key.map(LocationKey::from_stored);
            found.push(StoredPartition { id: row.id, name: row.name, partition: decode(encoded.freeze())?, place });
        }
    }
    Ok(found)
}

/// As [`load`], without decoding anything.
pub(crate) fn encode(db: &mut Db, parent: &Parent, names: &[String], spool: &mut Spool) -> Result<()> {
    let mut assembler = Assembler::new(&parent.stored, &parent.table);
    names.chunks(BATCH).try_for_each(|batch| {
        let rows = partition_rows::named(db, &parent.stored, batch)?;
        assembler.spool(db, &rows, spool)
    })
}
