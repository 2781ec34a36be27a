//! Storing, merging and deleting column statistics.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;
use skep_access::Caller;
use skep_idl::hive::{ColumnStatistics, ColumnStatisticsObj};
use skep_idl::{FastStr, Wire};

use super::Metastore;
use super::partition_reads::{Selection, Which};
use super::statistics_reads::{ColumnChoice, engine_name};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{DatabaseName, MAX_NAME_BYTES, TableName, storable};
use crate::partition_name::{fold_keys, key_name};
use crate::store::events::Event;
use crate::store::partition_reads::{self, Parent, StoredPartition};
use crate::store::partition_writes::{self, NewPartition};
use crate::store::statistics::{self, WHOLE_TABLE};
use crate::store::{Tx, tables};
use crate::table_facts::{Parameters, TableFacts, columns_of};
use crate::{accuracy, column_statistics};

impl Metastore {
    /// Stores all of `statistics` or none. With `merge`, they describe rows that were added to those described before.
    pub(crate) async fn set_statistics(
        &self,
        caller: &Caller,
        statistics: Vec<ColumnStatistics>,
        merge: bool,
    ) -> Result<()> {
        let caller = caller.clone();
        let set = move |tx: &mut Tx| {
            let mut parent: Option<Parent> = None;
            for statistics in &statistics {
                let about = &statistics.stats_desc;
                let table =
                    DatabaseName::in_catalog(about.cat_name.as_deref(), &about.db_name).table(&about.table_name);
                if about.is_tbl_level {
                    set_for_table(tx, &caller, &table, statistics, merge)?;
                    continue;
                }
                let known = parent.take().filter(|parent| parent.stored.name == table);
                let parent = parent.insert(known.map_or_else(|| partition_reads::parent(tx.db(), &table), Ok)?);
                let name = fold_keys(required(about.part_name.as_ref(), "The partition's name")?);
                set_for_partition(tx, &caller, parent, &name, statistics, merge)?;
            }
            Ok(())
        };
        self.store.write(set).await
    }

    /// Deletes the statistics of partitions, or without any, of the table. No columns means all, and so for the engine.
    pub(crate) async fn delete_statistics(
        &self,
        caller: &Caller,
        table: TableName,
        partitions: Option<Vec<FastStr>>,
        (columns, engine): (Vec<FastStr>, Option<FastStr>),
    ) -> Result<()> {
        let caller = caller.clone();
        let (columns, engine): (Vec<_>, _) =
            (columns.iter().map(|column| storable(&column.to_lowercase())).collect(), engine.as_deref().map(storable));
        let delete = move |tx: &mut Tx| {
            let parent = partition_reads::parent(tx.db(), &table)?;
            let subjects = match &partitions {
                Some(names) => {
                    names.iter().map(|name| find(tx, &parent, &fold_keys(name)).map(Some)).collect::<Result<_>>()?
                }
                None => vec![None],
            };
            let mut deleted = 0;
            for partition in subjects {
                let id = partition.as_ref().map_or(WHOLE_TABLE, |partition| partition.id);
                let mut present = statistics::present(tx.db(), parent.stored.id, id)?;
                present.retain(|(column, by)| {
                    (columns.is_empty() || columns.contains(column))
                        && engine.as_ref().is_none_or(|engine| engine == by)
                });
                let present: Vec<&str> = present.iter().map(|(column, _)| column.as_str()).collect();
                statistics::delete(tx, parent.stored.id, id, &present, engine.as_deref())?;
                deleted += present.len();
                for column in present {
                    tx.record(deletion_event(&caller, &parent, partition.as_ref(), column));
                }
            }
            match deleted == 0 && !columns.is_empty() {
                true => Err(Error::NoSuchObject(format!(
                    "Column stats doesn't exist for table={table} col={}",
                    columns.join(",")
                ))),
                false => Ok(()),
            }
        };
        self.store.write(delete).await
    }
}

pub(super) fn set_for_table(
    tx: &mut Tx,
    caller: &Caller,
    name: &TableName,
    given: &ColumnStatistics,
    merge: bool,
) -> Result<()> {
    let parent = partition_reads::parent(tx.db(), name)?;
    let mut table = parent.table.clone();
    let Some(stored) = store(tx, &parent, None, table.parameters.get_or_insert_default(), given, merge)? else {
        return Ok(());
    };
    let details = json!({"parameters": text_map(table.parameters.as_ref())});
    tables::amend(tx, caller, &parent.stored, table, |event| {
        let about = Event::about("UPDATE_TBL_COL_STAT_EVENT", caller, &parent.stored).with_details(&details);
        let (table_body, new_body) = (event.new_body.unwrap_or_default().into(), Some(stored.to_bytes().into()));
        Event { object_id: event.object_id, table_body, new_body, ..about }
    })
}

pub(super) fn set_for_partition(
    tx: &mut Tx,
    caller: &Caller,
    parent: &Parent,
    name: &str,
    given: &ColumnStatistics,
    merge: bool,
) -> Result<()> {
    let old = find(tx, parent, name)?;
    let mut new = NewPartition::from(old.clone());
    let Some(stored) = store(tx, parent, Some(&old), new.partition.parameters.get_or_insert_default(), given, merge)?
    else {
        return Ok(());
    };
    let details = json!({"parameters": text_map(new.partition.parameters.as_ref()), "partVals": values(&old)});
    let event = Event::within("UPDATE_PART_COL_STAT_EVENT", caller, &parent.stored).with_details(&details);
    tx.record(Event { new_body: Some(stored.to_bytes().into()), ..event });
    match new.partition == old.partition {
        true => Ok(()),
        false => partition_writes::replace(tx, parent, &[old], &[new]),
    }
}

/// Stores the rows and notes them in `parameters`. Returns them as stored, unless there were none.
fn store(
    tx: &mut Tx,
    parent: &Parent,
    partition: Option<&StoredPartition>,
    parameters: &mut Parameters,
    given: &ColumnStatistics,
    merge: bool,
) -> Result<Option<ColumnStatistics>> {
    let (table_id, id) = (parent.stored.id, partition.map_or(WHOLE_TABLE, |partition| partition.id));
    let stored = given.stats_obj.iter().cloned().map(column_statistics::as_stored);
    let mut values: BTreeMap<FastStr, ColumnStatisticsObj> =
        stored.map(|value| (value.col_name.clone(), value)).collect();
    let engine = engine_name(given.engine.as_ref());
    // A table whose SerDe supplies its columns may declare none.
    let own = partition.map_or(&[][..], |stored| columns_of(&stored.partition.sd));
    let known: HashSet<&str> = parent.table.columns().iter().chain(own).map(key_name).collect();
    let is_known = |column: &FastStr| parent.table.columns().is_empty() || known.contains(column.as_str());
    if let Some(unknown) =
        values.keys().find(|column| !is_known(column) || column.len() > MAX_NAME_BYTES || column.contains('\0'))
    {
        return Err(Error::InvalidArgument(format!("Column {unknown} doesn't exist in table {}", parent.stored.name)));
    }
    if engine.len() > MAX_NAME_BYTES {
        return Err(Error::InvalidArgument(format!("The engine's name is longer than {MAX_NAME_BYTES} bytes")));
    }
    if merge {
        // Added to statistics that were not accurate, these would pass for those of the whole.
        values.retain(|column, _| accuracy::has_column(parameters, column));
        for old in ColumnChoice::new(values.keys(), given.engine.as_ref()).load(tx.db(), table_id, &[id])? {
            if let Some(new) = values.get_mut(&old.value.col_name) {
                *new = column_statistics::merge(&old.value, new.clone());
            }
        }
    }
    if values.is_empty() {
        return Ok(None);
    }
    accuracy::add_columns(parameters, values.keys().map(FastStr::as_str));
    let mut stored = ColumnStatistics {
        stats_obj: values.into_values().collect(),
        engine: Some(FastStr::new(&engine)),
        ..given.clone()
    };
    let (about, table) = (&mut stored.stats_desc, &parent.stored.name);
    (about.cat_name, about.db_name, about.table_name) =
        (Some(table.database().catalog().clone()), table.database().name().clone(), table.name().clone());
    (about.part_name, about.last_analyzed) =
        (partition.map(|partition| FastStr::new(&partition.name)), Some(hive_seconds(tx.now()).into()));
    statistics::put(tx, table_id, id, &engine, &stored.stats_obj)?;
    Ok(Some(stored))
}

fn find(tx: &mut Tx, parent: &Parent, name: &str) -> Result<StoredPartition> {
    let names = Selection::One(Which::Name(FastStr::new(name))).names(tx.db(), parent, 1)?;
    required(partition_reads::load(tx.db(), parent, &names)?.pop(), "The partition")
}

fn deletion_event(caller: &Caller, parent: &Parent, partition: Option<&StoredPartition>, column: &str) -> Event {
    let (kind, details) = match partition {
        Some(partition) => (
            "DELETE_PART_COL_STAT_EVENT",
            json!({"colName": column, "partName": partition.name, "partValues": values(partition)}),
        ),
        None => ("DELETE_TBL_COL_STAT_EVENT", json!({"colName": column})),
    };
    Event::about(kind, caller, &parent.stored).with_details(&details)
}

fn values(partition: &StoredPartition) -> Vec<&str> {
    partition.partition.values.iter().flatten().map(FastStr::as_str).collect()
}

fn text_map(parameters: Option<&Parameters>) -> BTreeMap<&str, &str> {
    parameters.into_iter().flatten().map(|(key, value)| (key.as_str(), value.as_str())).collect()
}
