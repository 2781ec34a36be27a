//! Choosing and reading partitions.

use std::collections::BTreeSet;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, Table};

use super::{Metastore, Shape};
use crate::error::{Error, Result};
use crate::filter::partitions::PartitionFilter;
use crate::name::{TableName, storable};
use crate::partition_name::{self, key_name};
use crate::store::Db;
use crate::store::partition_reads::{self, EncodedPartitions, Parent, StoredPartition};
use crate::table_facts::TableFacts;

/// Which of a table's partitions. They always come in order of name.
#[derive(Clone)]
pub(crate) enum Selection {
    All,
    /// Those that exist among these, spelled exactly.
    Names(Vec<FastStr>),
    Filter(FastStr),
    /// By the leading keys, where an empty value matches anything.
    Values(Vec<FastStr>),
    /// One that must exist.
    One(Which),
}

#[derive(Clone)]
pub(crate) enum Which {
    Values(Vec<FastStr>),
    Name(FastStr),
}

impl Which {
    pub(super) fn values(&self, table: &Table) -> Result<Vec<FastStr>> {
        match self {
            Self::Values(values) => Ok(values.clone()),
            Self::Name(name) => partition_name::values(table.keys(), name),
        }
    }
}

impl Selection {
    /// At most `limit` names. Of those that were given as names, some may not exist.
    pub(super) fn names(&self, db: &mut Db, parent: &Parent, limit: usize) -> Result<Vec<String>> {
        let (id, keys) = (parent.stored.id, parent.table.keys());
        let filter = match self {
            Self::All => None,
            Self::Filter(filter) => Some(PartitionFilter::parse(keys, filter)?),
            Self::Values(values) => Some(PartitionFilter::of_values(keys, values)?),
            Self::Names(names) => {
                return Ok(names
                    .iter()
                    .map(|name| storable(name))
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .take(limit)
                    .collect());
            }
            Self::One(which) => {
                let values = which.values(&parent.table)?;
                let name = vec![partition_name::make(keys, &values)?];
                return if partition_reads::ids(db, id, &name)?.is_empty() {
                    Err(no_such_partition(&values))
                } else {
                    Ok(name)
                };
            }
        };
        partition_reads::names(db, id, filter.as_ref(), limit)
    }
}

pub(super) fn no_such_partition(values: &[FastStr]) -> Error {
    Error::NoSuchObject(format!("partition values=[{}]", values.join(", ")))
}

impl Metastore {
    pub(crate) async fn partition_names(
        &self,
        _caller: &Caller,
        table: &TableName,
        selection: Selection,
        limit: usize,
    ) -> Result<Vec<String>> {
        self.read_partitioned(table, move |db, parent| selection.names(db, &parent, limit)).await
    }

    /// At most `limit` partitions, encoded, and their table.
    pub(crate) async fn partitions(
        &self,
        _caller: &Caller,
        table: &TableName,
        selection: Selection,
        limit: usize,
        shape: Shape,
    ) -> Result<(Table, EncodedPartitions)> {
        let (settings, most) = (self.settings.clone(), self.settings.max_partitions_per_request.unwrap_or(usize::MAX));
        self.read_partitioned(table, move |db, parent| {
            let (names, table) = (selection.names(db, &parent, limit)?, parent.stored.name.name());
            if names.len() > most {
                return Err(Error::InvalidArgument(format!(
                    "Number of partitions scanned (={}) on table '{table}' exceeds limit (={most}). This is controlled \
                     on the metastore server by hive.max_partitions_per_request",
                    names.len()
                )));
            }
            let encoded = shape
                .encode(db, &parent, &names, &settings)?
                .ok_or_else(|| super::reply_too_large(settings.max_reply_size))?;
            Ok((parent.table, encoded))
        })
        .await
    }

    /// The values that the chosen partitions have for `keys`.
    pub(crate) async fn partition_values(
        &self,
        _caller: &Caller,
        table: &TableName,
        selection: Selection,
        keys: Vec<FieldSchema>,
    ) -> Result<Vec<Vec<FastStr>>> {
        self.read_partitioned(table, move |db, parent| {
            let position = |wanted: &FieldSchema| {
                let found =
                    parent.table.keys().iter().position(|key| key_name(key).eq_ignore_ascii_case(key_name(wanted)));
                found.ok_or_else(|| Error::InvalidArgument(format!("{} is not a partition key", key_name(wanted))))
            };
            let positions = keys.iter().map(position).collect::<Result<Vec<_>>>()?;
            let row = |name: String| {
                let values: Vec<FastStr> = partition_name::pairs(&name).map(|(_, value)| value).collect();
                positions.iter().filter_map(|position| values.get(*position).cloned()).collect()
            };
            Ok(selection.names(db, &parent, usize::MAX)?.into_iter().map(row).collect())
        })
        .await
    }

    /// For planning a change outside its transaction.
    pub(super) async fn load_partitions(
        &self,
        table: &TableName,
        selection: Selection,
    ) -> Result<(Parent, Vec<StoredPartition>)> {
        self.read_partitioned(table, move |db, parent| {
            let names = selection.names(db, &parent, usize::MAX)?;
            partition_reads::load(db, &parent, &names).map(|found| (parent, found))
        })
        .await
    }

    /// Reads one snapshot of a table, which must exist.
    pub(super) async fn read_partitioned<T: Send + 'static>(
        &self,
        table: &TableName,
        read: impl Fn(&mut Db, Parent) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let table = table.clone();
        let with_parent = move |db: &mut Db| partition_reads::parent(db, &table).and_then(|parent| read(db, parent));
        self.store.read(move |db| db.snapshot(&with_parent)).await
    }
}
