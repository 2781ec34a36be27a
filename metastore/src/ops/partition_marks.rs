//! Marks by which a writer says that a partition is complete. The partition need not exist.

use std::collections::BTreeMap;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::Table;

use super::Metastore;
use crate::error::{Error, Result};
use crate::name::TableName;
use crate::partition_name::{self, key_name};
use crate::store::entries::{self, Entry, Kind};
use crate::store::tables;
use crate::table_facts::TableFacts;

type Spec = BTreeMap<FastStr, FastStr>;

impl Metastore {
    pub(crate) async fn mark_partition(&self, _caller: &Caller, table: TableName, spec: Spec) -> Result<()> {
        self.store
            .write(move |tx| {
                let (stored, table) = tables::get(tx.db(), &table)?;
                let mark = Entry::new(stored.id, &name_of(&table, &spec)?, &tx.now());
                entries::put(tx, Kind::PartitionMark, &mark)
            })
            .await
    }

    pub(crate) async fn is_partition_marked(&self, _caller: &Caller, table: TableName, spec: Spec) -> Result<bool> {
        self.read_partitioned(&table, move |db, parent| {
            Ok(entries::find::<i64>(db, parent.stored.id, Kind::PartitionMark, &name_of(&parent.table, &spec)?)?
                .is_some())
        })
        .await
    }
}

fn name_of(table: &Table, spec: &Spec) -> Result<String> {
    let values: Vec<FastStr> = table.keys().iter().filter_map(|key| spec.get(key_name(key)).cloned()).collect();
    let name = partition_name::make(table.keys(), &values).ok();
    name.filter(|name| spec.len() == values.len() && name.len() <= partition_name::MAX_BYTES)
        .ok_or_else(|| Error::InvalidPartition(format!("{spec:?} does not give one value for each partition key")))
}
