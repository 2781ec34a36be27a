//! Column statistics, one row for each engine's view of one column of a table or a partition.

use diesel::prelude::*;
use skep_idl::Wire;
use skep_idl::hive::ColumnStatisticsObj;
use skep_schema::column_statistics::dsl as column;
use skep_schema::column_statistics::table as statistics;

use super::connection::{BATCH, on_each_backend};
use super::{Db, Tx, decode};
use crate::error::Result;

/// In place of a partition's id.
pub(crate) const WHOLE_TABLE: i64 = 0;

pub(crate) struct StoredStatistics {
    pub(crate) partition_id: i64,
    pub(crate) analyzed_at: i64,
    pub(crate) value: ColumnStatisticsObj,
}

/// In order of column within each partition.
pub(crate) fn load(
    db: &mut Db,
    table_id: i64,
    partitions: &[i64],
    columns: &[&str],
    engine: &str,
) -> Result<Vec<StoredStatistics>> {
    let mut found = Vec::new();
    for partitions in partitions.chunks(BATCH) {
        for columns in columns.chunks(BATCH) {
            let query =
                statistics.filter(column::table_id.eq(table_id)).filter(column::partition_id.eq_any(partitions));
            let query = query.filter(column::column_name.eq_any(columns)).filter(column::engine.eq(engine));
            let rows = query.order((column::partition_id, column::column_name)).select((
                column::partition_id,
                column::analyzed_at,
                column::body,
            ));
            for (partition_id, analyzed_at, body) in rows.load::<(i64, i64, Vec<u8>)>(db)? {
                found.push(StoredStatistics { partition_id, analyzed_at, value: decode(body.into())? });
            }
        }
    }
    Ok(found)
}

/// `(column, engine)` of each row of a table or a partition.
pub(crate) fn present(db: &mut Db, table_id: i64, partition_id: i64) -> Result<Vec<(String, String)>> {
    let query = statistics.filter(column::table_id.eq(table_id)).filter(column::partition_id.eq(partition_id));
    Ok(query.select((column::column_name, column::engine)).load(db)?)
}

/// Whether any partition has statistics.
pub(crate) fn of_any_partition(db: &mut Db, table_id: i64) -> Result<bool> {
    let query = statistics.filter(column::table_id.eq(table_id)).filter(column::partition_id.gt(WHOLE_TABLE));
    Ok(query.select(column::partition_id).first::<i64>(db).optional()?.is_some())
}

/// `values` must be of different columns.
pub(crate) fn put(
    tx: &mut Tx,
    table_id: i64,
    partition_id: i64,
    engine: &str,
    values: &[ColumnStatisticsObj],
) -> Result<()> {
    let now = tx.now();
    let encoded: Vec<_> = values.iter().map(|value| (value.col_name.as_str(), value.to_bytes())).collect();
    for batch in tx.batches(&encoded, |(name, body)| name.len() + engine.len() + body.len())? {
        let names: Vec<&str> = batch.iter().map(|(name, _)| *name).collect();
        delete(tx, table_id, partition_id, &names, Some(engine))?;
        let row = |(name, body): &(&str, bytes::Bytes)| {
            (
                column::table_id.eq(table_id),
                column::partition_id.eq(partition_id),
                column::column_name.eq(name.to_string()),
                column::engine.eq(engine),
                column::analyzed_at.eq(now),
                column::body.eq(body.to_vec()),
            )
        };
        let rows: Vec<_> = batch.iter().map(row).collect();
        on_each_backend!(tx.change(), |db| diesel::insert_into(statistics).values(rows).execute(db))?;
    }
    Ok(())
}

/// Without an engine, those of every engine go.
pub(crate) fn delete(
    tx: &mut Tx,
    table_id: i64,
    partition_id: i64,
    columns: &[&str],
    engine: Option<&str>,
) -> Result<()> {
    for batch in columns.chunks(BATCH) {
        let rows = statistics.filter(column::table_id.eq(table_id)).filter(column::partition_id.eq(partition_id));
        let rows = rows.filter(column::column_name.eq_any(batch));
        match engine {
            Some(engine) => diesel::delete(rows.filter(column::engine.eq(engine))).execute(tx.change()),
            None => diesel::delete(rows).execute(tx.change()),
        }?;
    }
    Ok(())
}

pub(super) fn delete_of_partitions(tx: &mut Tx, table_id: i64, partitions: &[i64]) -> Result<()> {
    for batch in partitions.chunks(BATCH) {
        let rows = statistics.filter(column::table_id.eq(table_id)).filter(column::partition_id.eq_any(batch));
        diesel::delete(rows).execute(tx.change())?;
    }
    Ok(())
}

pub(super) fn delete_all(tx: &mut Tx, table_id: i64) -> Result<()> {
    diesel::delete(statistics.filter(column::table_id.eq(table_id))).execute(tx.change())?;
    Ok(())
}
