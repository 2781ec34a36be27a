//! Which live objects use a part of storage.

use diesel::prelude::*;
use skep_schema::{catalog_databases as databases, catalog_tables as tables};
use skep_storage::LocationKey;

use super::Db;
use crate::error::Result;

macro_rules! keys_within {
    ($db:expr, $table:expr, $column:expr, $root:expr) => {{
        let within = $column.ge($root.as_str()).and($column.lt($root.upper_bound()));
        let keys: Vec<Option<String>> = $table.filter(within).select($column).load($db)?;
        keys.into_iter().flatten().map(LocationKey::from_stored)
    }};
}

/// The locations of databases at or below `root`.
pub(crate) fn databases_within(db: &mut Db, root: &LocationKey) -> Result<Vec<LocationKey>> {
    let plain = keys_within!(db, databases::table, databases::location_key, root);
    Ok(plain.chain(keys_within!(db, databases::table, databases::managed_location_key, root)).collect())
}

/// The locations of tables at, below or above `root`, apart from the table `except`.
pub(crate) fn tables_overlapping(db: &mut Db, root: &LocationKey, except: Option<i64>) -> Result<Vec<LocationKey>> {
    let others = tables::table.filter(tables::id.ne(except.unwrap_or_default()));
    let ancestors: Vec<&str> = root.ancestors().collect();
    let above: Vec<Option<String>> =
        others.filter(tables::location_key.eq_any(ancestors)).select(tables::location_key).load(db)?;
    let above = above.into_iter().flatten().map(LocationKey::from_stored);
    Ok(above.chain(keys_within!(db, others, tables::location_key, root)).collect())
}
