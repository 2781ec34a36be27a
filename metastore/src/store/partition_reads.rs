//! Finds partitions, and puts their stored pieces together as clients get them.

use std::collections::{BTreeSet, HashMap};

use bytes::{BufMut, Bytes, BytesMut};
use diesel::prelude::*;
use skep_idl::hive::{Partition, StorageDescriptor, Table};
use skep_idl::{FastStr, Reader, Wire};
use skep_schema::partitions::dsl as column;
use skep_schema::partitions::table as partitions;
use skep_schema::{partition_bases as bases, partition_formats as formats};
use skep_storage::LocationKey;

use super::connection::{BATCH, on_each_backend};
use super::{Db, StoredTable, decode, tables};
use crate::error::{Error, Result};
use crate::filter::partitions::PartitionFilter;
use crate::name::TableName;
use crate::partition_value::within_table;

const NAMES_A_QUERY: usize = 10_000;
const DESCRIPTOR_FIELD: i16 = 6;
const LOCATION_FIELD: i16 = 2;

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

/// Encoded partitions, one after another.
#[derive(Default)]
pub(crate) struct EncodedPartitions {
    pub(crate) count: usize,
    pub(crate) pieces: Vec<Bytes>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = skep_schema::partitions)]
struct Row {
    name: String,
    id: i64,
    format: Option<i64>,
    location: Option<String>,
    location_key: Option<String>,
    body: Vec<u8>,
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
    let (mut assembler, mut found) = (Assembler::new(parent), Vec::new());
    for batch in names.chunks(BATCH) {
        for row in assembler.rows(db, batch)? {
            let mut encoded = BytesMut::new();
            assembler.write(&row, &mut encoded)?;
            let place = row.location_key.map(LocationKey::from_stored);
            found.push(StoredPartition { id: row.id, name: row.name, partition: decode(encoded.freeze())?, place });
        }
    }
    Ok(found)
}

/// As [`load`], without decoding anything. Gives `None` as soon as they exceed `max_bytes`.
pub(crate) fn encode(
    db: &mut Db,
    parent: &Parent,
    names: &[String],
    max_bytes: usize,
) -> Result<Option<EncodedPartitions>> {
    let (mut assembler, mut found, mut size) = (Assembler::new(parent), EncodedPartitions::default(), 0);
    for batch in names.chunks(BATCH) {
        let rows = assembler.rows(db, batch)?;
        let room = rows.iter().map(|row| assembler.size(row)).sum();
        size += room;
        if size > max_bytes {
            return Ok(None);
        }
        let mut piece = BytesMut::with_capacity(room);
        rows.iter().try_for_each(|row| assembler.write(row, &mut piece))?;
        found.count += rows.len();
        found.pieces.push(piece.freeze());
    }
    Ok(Some(found))
}

impl EncodedPartitions {
    pub(crate) fn decode(self) -> impl Iterator<Item = Result<Partition>> {
        self.pieces.into_iter().flat_map(|piece| {
            let mut reader = Reader::new(piece, usize::MAX);
            let read =
                move || (reader.remaining() > 0).then(|| Partition::read(&mut reader).map_err(super::undecodable));
            std::iter::from_fn(read)
        })
    }
}

/// Thrift's fields may come in any order, so a struct is joined from others by leaving out their closing bytes.
struct Assembler<'a> {
    parent: &'a Parent,
    table_names: Bytes,
    formats: HashMap<i64, Vec<u8>>,
}

impl<'a> Assembler<'a> {
    fn new(parent: &'a Parent) -> Self {
        let Table { cat_name, db_name, table_name, .. } = &parent.table;
        let (cat_name, db_name, table_name) = (cat_name.clone(), db_name.clone(), table_name.clone());
        let names = Partition { cat_name, db_name, table_name, write_id: None, ..Partition::default() };
        Self { parent, table_names: names.to_bytes(), formats: HashMap::new() }
    }

    fn rows(&mut self, db: &mut Db, names: &[String]) -> Result<Vec<Row>> {
        let table_id = self.parent.stored.id;
        let query = partitions.filter(column::table_id.eq(table_id)).filter(column::name.eq_any(names));
        let mut rows: Vec<Row> = on_each_backend!(db, |db| query.select(Row::as_select()).load(db))?;
        let positions: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        rows.sort_by_cached_key(|row| positions.get(row.name.as_str()).copied());
        let missing: BTreeSet<i64> =
            rows.iter().filter_map(|row| row.format).filter(|format| !self.formats.contains_key(format)).collect();
        if !missing.is_empty() {
            let query = formats::table.filter(formats::table_id.eq(table_id)).filter(formats::digest.eq_any(missing));
            self.formats.extend(on_each_backend!(db, |db| query.select((formats::digest, formats::body)).load::<(
                i64,
                Vec<u8>
            )>(
                db
            ))?);
        }
        Ok(rows)
    }

    /// At least what `write` adds.
    fn size(&self, row: &Row) -> usize {
        const HEADERS: usize = 12;
        let format = row.format.and_then(|format| self.formats.get(&format)).map_or(0, Vec::len);
        let base = self.parent.base.as_ref().map_or(0, String::len);
        let location = row.location.as_ref().map_or(base + row.name.len(), String::len);
        row.body.len() + self.table_names.len() + format + location + HEADERS
    }

    fn write(&self, row: &Row, out: &mut BytesMut) -> Result<()> {
        let open =
            |encoded: &[u8], out: &mut BytesMut| out.put_slice(encoded.split_last().map_or(&[], |(_, fields)| fields));
        open(&row.body, out);
        if let Some(format) = row.format {
            let lost = || Error::Internal(format!("the format of partition {} is missing", row.name));
            out.put_u8(StorageDescriptor::TYPE);
            out.put_i16(DESCRIPTOR_FIELD);
            open(self.formats.get(&format).ok_or_else(lost)?, out);
            let default = || Some(default_location(self.parent.base.as_ref()?, &row.name));
            if let Some(location) = row.location.clone().or_else(default).filter(|location| !location.is_empty()) {
                out.put_u8(FastStr::TYPE);
                out.put_i16(LOCATION_FIELD);
                out.put_u32(location.len() as u32);
                out.put_slice(location.as_bytes());
            }
            out.put_u8(0);
        }
        out.put_slice(&self.table_names);
        Ok(())
    }
}
