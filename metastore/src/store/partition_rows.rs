//! The rows of partitions, and how their stored pieces are put together as clients get them.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use bytes::{BufMut, Bytes, BytesMut};
use diesel::prelude::*;
use parking_lot::Mutex;
use skep_idl::hive::{Partition, StorageDescriptor, Table};
use skep_idl::{FastStr, Wire};
use skep_schema::partition_formats as formats;
use skep_schema::partitions::dsl as column;
use skep_schema::partitions::table as partitions;

use super::connection::on_each_backend;
use super::partition_reads::base;
use super::{Db, StoredTable};
use crate::error::{Error, Result};
use crate::filter::partitions::PartitionFilter;
use crate::partition_value::within_table;
use crate::spool::Spool;

const DESCRIPTOR_FIELD: i16 = 6;
const LOCATION_FIELD: i16 = 2;
const SHORTEST_RUN: usize = 32;
const SEARCHES_AFTER_A_MISS: u8 = 8;
/// The formats that a cached table keeps may take this many times its own size.
pub(super) const FORMATS_KEPT: usize = 2;

#[derive(Queryable, Selectable)]
#[diesel(table_name = skep_schema::partitions)]
pub(crate) struct Row {
    pub(super) name: String,
    pub(super) id: i64,
    format: Option<i64>,
    location: Option<String>,
    pub(super) location_key: Option<String>,
    body: Vec<u8>,
}

/// Those of `names` that exist, in that order, as one statement found them.
pub(crate) fn named(db: &mut Db, table: &StoredTable, names: &[String]) -> Result<Vec<Row>> {
    let query = partitions.filter(column::table_id.eq(table.id)).filter(column::name.eq_any(names));
    let mut rows: Vec<Row> = match consecutive(db, table, names)? {
        Some(rows) => rows,
        None => on_each_backend!(db, |db| query.select(Row::as_select()).load(db))?,
    };
    if names.is_sorted() {
        rows.sort_by(|one, other| one.name.cmp(&other.name));
    } else {
        let positions: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        rows.sort_by_cached_key(|row| positions.get(row.name.as_str()).copied());
    }
    Ok(rows)
}

/// Engines often ask for a run of neighbours, and one scan of the index costs a third of a search for each.
fn consecutive(db: &mut Db, table: &StoredTable, names: &[String]) -> Result<Option<Vec<Row>>> {
    let ([first, .., last], true) = (names, names.len() >= SHORTEST_RUN && names.is_sorted()) else { return Ok(None) };
    let pause = &table.of_partitions.searches_before_next_scan;
    if pause.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
        return Ok(None);
    }
    let within = partitions.filter(column::table_id.eq(table.id)).filter(column::name.between(first, last));
    let query = within.limit(names.len() as i64 + 1);
    let mut rows: Vec<Row> = on_each_backend!(db, |db| query.select(Row::as_select()).load(db))?;
    if rows.len() > names.len() {
        pause.store(SEARCHES_AFTER_A_MISS, Relaxed);
        return Ok(None);
    }
    if !rows.iter().map(|row| &row.name).eq(names) {
        rows.retain(|row| names.binary_search(&row.name).is_ok());
    }
    Ok(Some(rows))
}

/// Those that pass, in order of name, if one statement that reads at most `most` rows can find them all.
pub(crate) fn matching(db: &mut Db, table_id: i64, filter: &PartitionFilter, most: usize) -> Result<Option<Vec<Row>>> {
    let Some(Ok([(low, high)])) = filter.ranges().map(<[_; 1]>::try_from) else { return Ok(None) };
    let within = column::sort_key.between(within_table(table_id, low), within_table(table_id, high));
    let query = partitions.filter(within).limit(most as i64 + 1);
    let mut rows: Vec<Row> = on_each_backend!(db, |db| query.select(Row::as_select()).load(db))?;
    if rows.len() > most {
        return Ok(None);
    }
    rows.retain(|row| filter.accepts(&row.name));
    rows.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(Some(rows))
}

/// What a table's partitions share, as far as it has been read.
///
/// A format never changes, and a base changes only together with its table's row. So one state of a table can keep them.
#[derive(Debug, Default)]
pub(super) struct Shared {
    parts: Mutex<SharedParts>,
    searches_before_next_scan: AtomicU8,
}

#[derive(Clone, Debug, Default)]
struct SharedParts {
    base: Option<FastStr>,
    formats: HashMap<i64, Bytes>,
}

/// Thrift's fields may come in any order, so a struct is joined from others by leaving out their closing bytes.
pub(crate) struct Assembler<'a> {
    stored: &'a StoredTable,
    table_names: Bytes,
    parts: SharedParts,
}

impl<'a> Assembler<'a> {
    pub(crate) fn new(stored: &'a StoredTable, table: &Table) -> Self {
        let Table { cat_name, db_name, table_name, .. } = table;
        let (cat_name, db_name, table_name) = (cat_name.clone(), db_name.clone(), table_name.clone());
        let names = Partition { cat_name, db_name, table_name, write_id: None, ..Partition::default() };
        Self { stored, table_names: names.to_bytes(), parts: stored.of_partitions.parts.lock().clone() }
    }

    /// Reads what `rows` share, unless it is known.
    pub(super) fn prepare(&mut self, db: &mut Db, rows: &[Row]) -> Result<()> {
        let (table_id, SharedParts { base: known_base, formats: known }) = (self.stored.id, &mut self.parts);
        let missing: BTreeSet<i64> =
            rows.iter().filter_map(|row| row.format).filter(|format| !known.contains_key(format)).collect();
        if missing.is_empty() && (known_base.is_some() || rows.iter().all(|row| row.location.is_some())) {
            return Ok(());
        }
        if known_base.is_none() {
            *known_base = base(db, table_id)?.map(|base| FastStr::new(base.trim_end_matches('/')));
        }
        let query = formats::table.filter(formats::table_id.eq(table_id)).filter(formats::digest.eq_any(missing));
        let query = query.select((formats::digest, formats::body));
        let found: Vec<(i64, Vec<u8>)> = on_each_backend!(db, |db| query.load(db))?;
        known.extend(found.into_iter().map(|(digest, body)| (digest, body.into())));
        if known.values().map(Bytes::len).sum::<usize>() <= FORMATS_KEPT * self.stored.body.len() {
            *self.stored.of_partitions.parts.lock() = self.parts.clone();
        }
        Ok(())
    }

    pub(crate) fn spool(&mut self, db: &mut Db, rows: &[Row], spool: &mut Spool) -> Result<()> {
        self.prepare(db, rows)?;
        let typical = rows.last().map_or(0, |row| self.size(row) + self.size(row) / 32);
        let mut with_count_left = rows.iter().zip((1..=rows.len()).rev());
        with_count_left.try_for_each(|(row, left)| spool.add(left * typical, |out| self.write(row, out)))
    }

    /// At least what `write` adds.
    fn size(&self, row: &Row) -> usize {
        const HEADERS: usize = 12;
        let format = row.format.and_then(|format| self.parts.formats.get(&format)).map_or(0, Bytes::len);
        let base = self.parts.base.as_ref().map_or(0, |base| base.len());
        let location = row.location.as_ref().map_or(base + row.name.len(), String::len);
        row.body.len() + self.table_names.len() + format + location + HEADERS
    }

    pub(super) fn write(&self, row: &Row, out: &mut BytesMut) -> Result<()> {
        let open =
            |encoded: &[u8], out: &mut BytesMut| out.put_slice(encoded.split_last().map_or(&[], |(_, fields)| fields));
        open(&row.body, out);
        if let Some(format) = row.format {
            let lost = || Error::Internal(format!("the format of partition {} is missing", row.name));
            out.put_u8(StorageDescriptor::TYPE);
            out.put_i16(DESCRIPTOR_FIELD);
            open(self.parts.formats.get(&format).ok_or_else(lost)?, out);
            let location = match (&row.location, &self.parts.base) {
                (Some(own), _) => [own, "", ""],
                (None, Some(base)) => [base, "/", &row.name],
                (None, None) => [""; 3],
            };
            if let length @ 1.. = location.iter().map(|part| part.len()).sum::<usize>() {
                out.put_u8(FastStr::TYPE);
                out.put_i16(LOCATION_FIELD);
                out.put_u32(length as u32);
                location.iter().for_each(|part| out.put_slice(part.as_bytes()));
            }
            out.put_u8(0);
        }
        out.put_slice(&self.table_names);
        Ok(())
    }
}
