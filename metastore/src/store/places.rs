//! Which live objects use a part of storage.

use std::collections::HashSet;
use std::sync::Arc;

use diesel::prelude::*;
use skep_schema::{catalog_databases as databases, catalog_tables as tables, partition_bases as bases, partitions};
use skep_storage::LocationKey;

use super::Db;
use crate::error::Result;

/// On whose behalf a place is looked at. Its own use of the place does not count.
#[derive(Clone)]
pub(crate) enum Subject {
    /// Something that is not in the catalog, or no longer.
    Absent,
    /// A table with all of its partitions.
    Table(i64),
    /// Partitions of this table: those named, or ones that are not in the catalog.
    Partitions(i64, Arc<HashSet<String>>),
}

/// The rows whose `$key` is at, below or above `$place`.
macro_rules! overlapping {
    ($db:expr, $query:expr, $key:expr, $place:expr => $row:ty) => {{
        let mut rows: Vec<$row> =
            $query.filter($key.ge($place.as_str()).and($key.lt($place.upper_bound()))).load($db)?;
        rows.extend($query.filter($key.eq_any($place.ancestors())).load::<$row>($db)?);
        rows
    }};
}

/// The locations of databases at or below `root`.
pub(crate) fn databases_within(db: &mut Db, root: &LocationKey) -> Result<Vec<LocationKey>> {
    let (plain, managed, end) = (databases::location_key, databases::managed_location_key, root.upper_bound());
    let mut keys: Vec<Option<String>> =
        databases::table.filter(plain.ge(root.as_str()).and(plain.lt(&end))).select(plain).load(db)?;
    keys.extend(
        databases::table
            .filter(managed.ge(root.as_str()).and(managed.lt(&end)))
            .select(managed)
            .load::<Option<String>>(db)?,
    );
    Ok(keys.into_iter().flatten().map(LocationKey::from_stored).collect())
}

/// The locations of tables and partitions at, below or above `place`.
pub(crate) fn data_overlapping(db: &mut Db, place: &LocationKey, subject: &Subject) -> Result<Vec<LocationKey>> {
    let query = tables::table.select((tables::id, tables::location_key.assume_not_null()));
    let mut roots = overlapping!(db, query, tables::location_key, place => (i64, String));
    let query = bases::table.select((bases::table_id, bases::location_key));
    let base_roots = overlapping!(db, query, bases::location_key, place => (i64, String));
    let query =
        partitions::table.select((partitions::table_id, partitions::name, partitions::location_key.assume_not_null()));
    let mut parts = overlapping!(db, query, partitions::location_key, place => (i64, String, String));

    for (table, base) in &base_roots {
        // A table that has left its base behind uses it only while a partition still lies there.
        let still_there =
            partitions::table.filter(partitions::table_id.eq(table)).filter(partitions::location.is_null());
        if !roots.iter().any(|(other, root)| (other, root) == (table, base))
            && still_there.select(partitions::id).first::<i64>(db).optional()?.is_some()
        {
            roots.push((*table, base.clone()));
        }
    }
    match subject {
        Subject::Absent => {}
        Subject::Table(own) => {
            roots.retain(|(table, _)| table != own);
            parts.retain(|(table, ..)| table != own);
        }
        Subject::Partitions(own, names) => {
            // Lying in its own table is what a partition does.
            roots.retain(|(table, key)| table != own || key.starts_with(place.as_str()));
            for (_, base) in base_roots.iter().filter(|(table, _)| table == own) {
                let siblings =
                    default_located(db, *own, place.as_str().strip_prefix(base.as_str()).unwrap_or_default())?;
                parts.extend(siblings.into_iter().map(|name| (*own, name.clone(), format!("{base}{name}/"))));
            }
            parts.retain(|(table, name, _)| table != own || !names.contains(name));
        }
    }
    let keys = roots.into_iter().map(|(_, key)| key).chain(parts.into_iter().map(|(.., key)| key));
    Ok(keys.map(LocationKey::from_stored).collect())
}

/// The paths below `place` through which tables are reached that really lie elsewhere. `spelled` leads to `place` too.
pub(crate) fn links_within(
    db: &mut Db,
    place: &LocationKey,
    spelled: &LocationKey,
    subject: &Subject,
) -> Result<Vec<LocationKey>> {
    let own = if let Subject::Table(own) | Subject::Partitions(own, _) = subject { *own } else { 0 };
    let mut links = Vec::new();
    for root in HashSet::from([place, spelled]) {
        let within = tables::spelled_key.gt(root.as_str()).and(tables::spelled_key.lt(root.upper_bound()));
        let keys: Vec<String> = tables::table
            .filter(within)
            .filter(tables::id.ne(own))
            .select(tables::spelled_key.assume_not_null())
            .load(db)?;
        links.extend(
            keys.iter().filter_map(|key| Some(place.join(key.strip_prefix(root.as_str())?.trim_end_matches('/')))),
        );
    }
    Ok(links)
}

/// The partitions that lie by default at, below or above `path`, which is relative to their base and ends in a slash.
fn default_located(db: &mut Db, table_id: i64, path: &str) -> Result<Vec<String>> {
    let Some(stem) = path.strip_suffix('/') else { return Ok(Vec::new()) };
    let query = partitions::table
        .filter(partitions::table_id.eq(table_id))
        .filter(partitions::location.is_null())
        .select(partitions::name);
    let at_or_above = path.match_indices('/').filter_map(|(slash, _)| path.get(..slash));
    let mut names: Vec<String> = query.filter(partitions::name.eq_any(at_or_above)).load(db)?;
    names.extend(
        query.filter(partitions::name.ge(path).and(partitions::name.lt(format!("{stem}0")))).load::<String>(db)?,
    );
    Ok(names)
}
