//! What a change of a table's columns means for its partitions, statistics and constraints.

use std::collections::HashSet;

use skep_idl::hive::{FieldSchema, Table};

use super::constraints;
use crate::accuracy;
use crate::error::Result;
use crate::name::TableName;
use crate::partition_name::key_name;
use crate::partition_value::KeyType;
use crate::store::partition_writes::{self, NewPartition};
use crate::store::statistics::{self, WHOLE_TABLE};
use crate::store::{Tx, partition_reads};
use crate::table_facts::{Parameters, TableFacts};

const PARTITIONS_AT_ONCE: usize = 1000;

/// Call it before `new` is stored in place of `current`, which has the name `name`.
pub(super) fn follow(tx: &mut Tx, name: &TableName, current: &Table, new: &mut Table, cascade: bool) -> Result<()> {
    let table_id = current.id.unwrap_or_default();
    let reordered = !current.keys().iter().map(KeyType::of).eq(new.keys().iter().map(KeyType::of));
    if current.columns() == new.columns() && !reordered {
        return Ok(());
    }
    let gone = vanished(current.columns(), new.columns());
    if !gone.is_empty() {
        forget_statistics(tx, (table_id, WHOLE_TABLE), new.parameters.get_or_insert_default(), &gone)?;
        constraints::follow_columns(tx, table_id, current.columns(), new.columns())?;
    }
    let cascade = cascade && current.columns() != new.columns();
    if !(cascade || reordered || !gone.is_empty() && statistics::of_any_partition(tx.db(), table_id)?) {
        return Ok(());
    }
    let mut parent = partition_reads::parent(tx.db(), name)?;
    parent.table.partition_keys = new.partition_keys.clone();
    for names in partition_reads::names(tx.db(), table_id, None, usize::MAX)?.chunks(PARTITIONS_AT_ONCE) {
        let old = partition_reads::load(tx.db(), &parent, names)?;
        let mut changed = Vec::new();
        for stored in &old {
            let mut partition = stored.partition.clone();
            if let Some(columns) = partition.sd.as_mut().map(|sd| sd.cols.get_or_insert_default()) {
                let gone = vanished(columns, new.columns());
                forget_statistics(tx, (table_id, stored.id), partition.parameters.get_or_insert_default(), &gone)?;
                if cascade {
                    *columns = new.columns().to_vec();
                }
            }
            changed.push(NewPartition { name: stored.name.clone(), partition, place: stored.place.clone() });
        }
        partition_writes::replace(tx, &parent, &old, &changed)?;
    }
    Ok(())
}

/// The columns of `old` that `new` does not have with the same type.
pub(super) fn vanished(old: &[FieldSchema], new: &[FieldSchema]) -> Vec<String> {
    let identity =
        |column: &FieldSchema| (column.name.clone(), column.r#type.as_ref().map(|text| text.to_ascii_lowercase()));
    let kept: HashSet<_> = new.iter().map(identity).collect();
    old.iter().filter(|column| !kept.contains(&identity(column))).map(|column| key_name(column).into()).collect()
}

pub(super) fn forget_statistics(
    tx: &mut Tx,
    (table_id, partition_id): (i64, i64),
    parameters: &mut Parameters,
    columns: &[String],
) -> Result<()> {
    accuracy::remove_columns(parameters, columns);
    let columns: Vec<String> = columns.iter().map(|column| crate::name::storable(column)).collect();
    statistics::delete(tx, table_id, partition_id, &columns.iter().map(String::as_str).collect::<Vec<_>>(), None)
}
