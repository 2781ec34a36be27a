//! Choosing and reading partitions.

use std::sync::Arc;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, Table};

use super::{Metastore, Shape};
use crate::error::{Error, Result};
use crate::filter::partitions::PartitionFilter;
use crate::name::{TableName, storable};
use crate::partition_name::{self, key_name};
use crate::spool::{EncodedList, Spool};
use crate::store::partition_reads::{self, Parent, StoredPartition};
use crate::store::partition_rows::{self, Assembler, Row};
use crate::store::{BATCH, Db, StoredTable};
use crate::table_facts::TableFacts;

/// Which of a table's partitions. They always come in order of name.
#[derive(Clone, Debug)]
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

#[derive(Clone, Debug)]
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
        let id = parent.stored.id;
        match self.bind(&parent.table, limit)? {
            Bound::Filter(filter) => partition_reads::names(db, id, filter.as_ref(), limit),
            Bound::Names(names, Some(missing)) if partition_reads::ids(db, id, &names)?.is_empty() => Err(missing),
            Bound::Names(names, _) => Ok(names),
        }
    }

    /// At most `limit` rows, if one statement that reads at most `most` can find them.
    fn rows(
        &self,
        db: &mut Db,
        (stored, table): (&StoredTable, &Table),
        limit: usize,
        most: usize,
    ) -> Result<Option<Vec<Row>>> {
        let rows = match self.bind(table, limit)? {
            Bound::Filter(Some(filter)) => partition_rows::matching(db, stored.id, &filter, most)?,
            Bound::Names(names, missing) if names.len() <= most => {
                let rows = partition_rows::named(db, stored, &names)?;
                Some(missing.filter(|_| rows.is_empty()).map_or(Ok(rows), Err)?)
            }
            _ => None,
        };
        Ok(rows.map(|rows| rows.into_iter().take(limit).collect()))
    }

    fn bind(&self, table: &Table, limit: usize) -> Result<Bound> {
        Ok(match self {
            Self::All => Bound::Filter(None),
            Self::Filter(filter) => Bound::Filter(Some(PartitionFilter::parse(table.keys(), filter)?)),
            Self::Values(values) => Bound::Filter(Some(PartitionFilter::of_values(table.keys(), values)?)),
            Self::Names(names) => {
                let mut names: Vec<String> = names.iter().map(|name| storable(name)).collect();
                names.sort_unstable();
                names.dedup();
                names.truncate(limit);
                Bound::Names(names, None)
            }
            Self::One(which) => {
                let values = which.values(table)?;
                Bound::Names(vec![partition_name::make(table.keys(), &values)?], Some(no_such_partition(&values)))
            }
        })
    }
}

/// A selection in the terms of one table.
enum Bound {
    Filter(Option<PartitionFilter>),
    /// With the error if none of them exists.
    Names(Vec<String>, Option<Error>),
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
    ) -> Result<(Table, EncodedList)> {
        let _turn = self.reply_memory.turn().await?;
        // A list of names is long, and seldom comes twice.
        let recurs =
            matches!(selection, Selection::Filter(_) | Selection::Values(_)) && shape.leaves_all_but_privileges();
        let question = recurs.then(|| format!("{selection:?} {limit} {}", shape.holder.is_some()));
        let (memory, wish) = (self.reply_memory.clone(), Arc::new((selection, shape)));
        let (most, with_sketches) =
            (self.settings.max_partitions_per_request.unwrap_or(usize::MAX), self.settings.return_sketches);
        let at_once = {
            let (memory, wish) = (memory.clone(), wish.clone());
            move |db: &mut Db, stored: &StoredTable| {
                let ((selection, shape), table) = (&*wish, stored.decode()?);
                if !shape.is_plain(&table) {
                    return Ok(None);
                }
                let Some(rows) = selection.rows(db, (stored, &table), limit, most.min(BATCH))? else {
                    return Ok(None);
                };
                let mut spool = Spool::new(&memory);
                Assembler::new(stored, &table).spool(db, &rows, &mut spool)?;
                spool.finish().map(Some)
            }
        };
        if let Some((stored, list)) = self.store.list_partitions(table, question, &memory, at_once).await? {
            return Ok((stored.decode()?, list));
        }
        self.read_partitioned(table, move |db, parent| {
            let (selection, shape) = &*wish;
            let (names, table) = (selection.names(db, &parent, limit)?, parent.stored.name.name());
            if names.len() > most {
                return Err(Error::InvalidArgument(format!(
                    "Number of partitions scanned (={}) on table '{table}' exceeds limit (={most}). This is controlled \
                     on the metastore server by hive.max_partitions_per_request",
                    names.len()
                )));
            }
            let mut spool = Spool::new(&memory);
            shape.encode(db, &parent, &names, with_sketches, &mut spool)?;
            Ok((parent.table, spool.finish()?))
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
