//! Altering, renaming and exchanging partitions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use skep_access::Caller;
use skep_idl::hive::Partition;
use skep_idl::{FastStr, Wire};
use skep_storage::Location;

use super::file_statistics::StatisticsHints;
use super::partition_add::{self, check_belongs, check_copies, same_parent, valid_name};
use super::partition_reads::{Selection, Which};
use super::{Metastore, partition_drop, schema_change, text_of};
use crate::accuracy;
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::partition_name::key_name;
use crate::pattern::Pattern;
use crate::store::Tx;
use crate::store::events::Event;
use crate::store::partition_reads::{self, Parent, StoredPartition, default_location};
use crate::store::partition_writes::{self, NewPartition};
use crate::store::places::Subject;
use crate::table_facts::{TableFacts, columns_of, location_of};

impl Metastore {
    /// Replaces all of the partitions that have these values, or none.
    pub(crate) async fn alter_partitions(
        &self,
        caller: &Caller,
        table: &TableName,
        partitions: Vec<Partition>,
        hints: StatisticsHints,
    ) -> Result<()> {
        let seen = self.read_partitioned(table, |_, parent| Ok(parent)).await?;
        let names = partitions
            .iter()
            .map(|partition| valid_name(&seen, partition, &Pattern::ANY))
            .collect::<Result<Vec<_>>>()?;
        let (_, old) = self.load_partitions(table, Selection::Names(names.iter().map(FastStr::new).collect())).await?;
        check_all_found(&old, &names)?;
        let bare = partitions.iter().filter(|partition| columns_of(&partition.sd).is_empty()).count();
        check_copies(bare, &seen.table.columns().to_vec())?;
        let mut new = Vec::new();
        for (name, mut partition) in names.iter().cloned().zip(partitions) {
            check_belongs(&partition, table)?;
            if let Some(root) = seen.table.location() {
                let given = required(location_of(&partition.sd), "The partition's location")?;
                // Hive stores a relative location, which each engine then resolves in its own way.
                let resolved = Location::parse(given).or_else(|_| Location::parse(root)?.join(given))?;
                partition.sd.iter_mut().for_each(|sd| sd.location = Some(text_of(&resolved)));
            }
            // A client that fetched partitions without their columns sends them back so.
            if let Some(columns) =
                partition.sd.as_mut().and_then(|sd| sd.cols.as_mut()).filter(|columns| columns.is_empty())
            {
                *columns = seen.table.columns().to_vec();
            }
            new.push(self.prepare_partition(&seen, name, partition).await?);
        }
        if !hints.leave_alone {
            self.recount(&old, &mut new, hints).await?;
        }
        let caller = caller.clone();
        self.store
            .write(move |tx| {
                let parent = same_parent(tx, &seen)?;
                let old = partition_reads::load(tx.db(), &parent, &names)?;
                check_all_found(&old, &names)?;
                replace(tx, &caller, &parent, &old, new.clone(), |event| event)
            })
            .await
    }

    /// Gives a partition the values of `new`. In a managed table its directory follows.
    pub(crate) async fn rename_partition(
        &self,
        caller: &Caller,
        table: &TableName,
        (values, mut new): (Vec<FastStr>, Partition),
        whitelist: &Pattern,
    ) -> Result<()> {
        if values.is_empty() {
            return self.alter_partitions(caller, table, vec![new], StatisticsHints::default()).await;
        }
        let (seen, mut old) = self.load_partitions(table, Selection::One(Which::Values(values))).await?;
        let old = required(old.pop(), "The partition")?;
        let name = valid_name(&seen, &new, whitelist)?;
        check_belongs(&new, table)?;
        let source = self.warehouse.qualify(location_of(&old.partition.sd))?;
        let subject = Subject::Partitions(seen.stored.id, Arc::new([old.name.clone()].into()));
        let mut moves = Vec::new();
        if let Some((source, root)) = source.clone().zip(seen.table.location().filter(|_| seen.table.follows_renames()))
        {
            let destination = Location::parse(&default_location(root, &name))?;
            if destination.key() != source.key() && self.is_movable(&source, subject).await? {
                moves.push((source, destination));
            }
        }
        if let Some(sd) = &mut new.sd {
            sd.location = source.as_ref().map(text_of);
        }
        let mut renamed = [self.prepare_partition(&seen, name.clone(), new).await?];
        self.recount(
            &[StoredPartition { name: name.clone(), ..old.clone() }],
            &mut renamed,
            StatisticsHints::default(),
        )
        .await?;
        let [mut renamed] = renamed;
        if let Some(((_, destination), sd)) = moves.first().zip(renamed.partition.sd.as_mut()) {
            sd.location = Some(text_of(destination));
            renamed.place = self.place_of(Some(destination)).await?;
        }
        let (caller, id) = (caller.clone(), seen.stored.id);
        let rename = move |tx: &mut Tx, rehearsal: bool| {
            let parent = same_parent(tx, &seen)?;
            let old = unchanged(tx, &parent, std::slice::from_ref(&old))?;
            if !partition_reads::ids(tx.db(), parent.stored.id, std::slice::from_ref(&name))?.is_empty() {
                return Err(Error::InvalidOperation(format!(
                    "Partition already exists: {}.{name}",
                    parent.stored.name
                )));
            }
            if rehearsal { Ok(()) } else { replace(tx, &caller, &parent, &old, vec![renamed.clone()], |event| event) }
        };
        self.with_moves(moves, (id, id), rename).await
    }

    /// Moves the partitions that have the values in `spec`, with their files, to a table of the same schema.
    pub(crate) async fn exchange_partitions(
        &self,
        caller: &Caller,
        spec: &BTreeMap<FastStr, FastStr>,
        (from, to): (TableName, TableName),
    ) -> Result<Vec<Partition>> {
        let refuse = |reason: String| Err(Error::InvalidArgument(reason));
        if from.database().catalog() != to.database().catalog() {
            return refuse("You cannot move a partition across catalogs".into());
        }
        let target = self.read_partitioned(&to, |_, parent| Ok(parent)).await?;
        let values: Vec<_> =
            target.table.keys().iter().map(|key| spec.get(key_name(key)).cloned().unwrap_or_default()).collect();
        if !values.is_sorted_by_key(|value| value.is_empty()) || values.iter().all(|value| value.is_empty()) {
            return refuse("Partitions are exchanged by values for the leading keys of both tables".into());
        }
        let (source, old) = self.load_partitions(&from, Selection::Values(values)).await?;
        let same = |one, other| {
            schema_change::vanished(one, other).is_empty() && schema_change::vanished(other, one).is_empty()
        };
        let same_keys = source.table.keys().iter().map(key_name).eq(target.table.keys().iter().map(key_name));
        if !same_keys
            || !same(source.table.columns(), target.table.columns())
            || !same(source.table.keys(), target.table.keys())
        {
            return refuse("The tables have different schemas. Their partitions cannot be exchanged.".into());
        }
        if old.is_empty() {
            return refuse(format!("No partition is found with the values {spec:?} for the table {}", from.name()));
        }
        let subject = Subject::Partitions(source.stored.id, Arc::new(old.iter().map(|old| old.name.clone()).collect()));
        let (mut moves, mut new) = (Vec::new(), Vec::new());
        for StoredPartition { name, partition, .. } in &old {
            let usual = |parent: &Parent| {
                Ok::<_, Error>(Location::parse(&default_location(
                    required(parent.table.location(), "The table's location")?,
                    name,
                ))?)
            };
            let (directory, mut partition) = (usual(&source)?, partition.clone());
            let is_there = self
                .warehouse
                .qualify(location_of(&partition.sd))?
                .is_some_and(|location| location.key() == directory.key());
            if !is_there
                || !self.storage.exists(&directory).await?
                || !self.is_movable(&directory, subject.clone()).await?
            {
                return refuse(format!(
                    "The partition {name} cannot be exchanged: {directory} is not its own directory"
                ));
            }
            partition.sd.iter_mut().for_each(|sd| sd.location = None);
            new.push(self.prepare_partition(&target, name.clone(), partition).await?);
            moves.push((directory, usual(&target)?));
        }
        let (caller, exchanged) = (caller.clone(), new.iter().map(|new| new.partition.clone()).collect());
        let (emptied, ids) = (partition_drop::parents_within(&source, &old), (source.stored.id, target.stored.id));
        let exchange = move |tx: &mut Tx, rehearsal: bool| {
            let (source, target) = (same_parent(tx, &source)?, same_parent(tx, &target)?);
            let old = unchanged(tx, &source, &old)?;
            let names: Vec<String> = old.iter().map(|old| old.name.clone()).collect();
            if let Some(taken) = partition_reads::ids(tx.db(), target.stored.id, &names)?.into_keys().min() {
                return Err(Error::InvalidArgument(format!(
                    "The partition {taken} already exists in the table {}",
                    to.name()
                )));
            }
            if !rehearsal {
                partition_add::insert(tx, &caller, &target, &Vec::from_iter(&new))?;
                partition_drop::delete(tx, &caller, &source, &old)?;
            }
            Ok(())
        };
        self.with_moves(moves, ids, exchange).await?;
        self.remove_unused_directories(emptied, &subject).await;
        Ok(exchanged)
    }

    /// Counts files again for the partitions whose counts the client has changed or left out.
    async fn recount(&self, old: &[StoredPartition], new: &mut [NewPartition], hints: StatisticsHints) -> Result<()> {
        let old: HashMap<_, _> =
            old.iter().filter_map(|old| Some((&old.name, old.partition.parameters.as_ref()?))).collect();
        let mut changed = Vec::new();
        for NewPartition { name, partition, .. } in new {
            let location = self.warehouse.qualify(location_of(&partition.sd))?;
            let parameters = partition.parameters.get_or_insert_default();
            if !old.get(name).is_some_and(|old| accuracy::same_file_statistics(old, parameters)) {
                changed.extend(location.map(|location| (location, parameters)));
            } else if hints.from_task || hints.from_user {
                accuracy::set_basic(parameters, hints.from_task);
            }
        }
        self.count_partition_files(changed, false, hints).await.map(drop)
    }
}

/// Stores `new` in place of `old`, each with its event.
pub(super) fn replace(
    tx: &mut Tx,
    caller: &Caller,
    parent: &Parent,
    old: &[StoredPartition],
    mut new: Vec<NewPartition>,
    describe: impl Fn(Event) -> Event,
) -> Result<()> {
    for (old, NewPartition { partition, .. }) in old.iter().zip(&mut new) {
        let gone = schema_change::vanished(columns_of(&old.partition.sd), columns_of(&partition.sd));
        schema_change::forget_statistics(
            tx,
            (parent.stored.id, old.id),
            partition.parameters.get_or_insert_default(),
            &gone,
        )?;
        tx.record(describe(Event {
            old_body: Some(old.partition.to_bytes().into()),
            new_body: Some(partition.to_bytes().into()),
            ..Event::within("ALTER_PARTITION", caller, &parent.stored)
        }));
    }
    partition_writes::replace(tx, parent, old, &new)
}

fn check_all_found(found: &[StoredPartition], names: &[String]) -> Result<()> {
    match found.len() == names.len() {
        true => Ok(()),
        false => {
            Err(Error::InvalidOperation("alter is not possible: a partition does not exist, or is given twice".into()))
        }
    }
}

/// The partitions as they are now, provided that they are where they were seen.
fn unchanged(tx: &mut Tx, parent: &Parent, seen: &[StoredPartition]) -> Result<Vec<StoredPartition>> {
    let names: Vec<String> = seen.iter().map(|seen| seen.name.clone()).collect();
    let now = partition_reads::load(tx.db(), parent, &names)?;
    let whereabouts = |stored: &StoredPartition| (stored.id, location_of(&stored.partition.sd).cloned());
    match now.iter().map(whereabouts).eq(seen.iter().map(whereabouts)) {
        true => Ok(now),
        false => Err(Error::InvalidOperation("A partition was changed meanwhile. Try again".into())),
    }
}
