//! Dropping partitions.

use std::collections::BTreeSet;
use std::sync::Arc;

use skep_access::Caller;
use skep_idl::Wire;
use skep_idl::hive::Partition;
use skep_storage::Location;

use super::Metastore;
use super::deletion::{self, Disposal};
use super::partition_reads::Selection;
use super::sweep::{Doomed, Owner};
use crate::error::{Error, Result};
use crate::name::TableName;
use crate::store::events::Event;
use crate::store::partition_reads::{self, Parent, StoredPartition, default_location};
use crate::store::places::Subject;
use crate::store::{Db, Tx, partition_writes};
use crate::table_facts::{TableFacts, is_true, location_of};

impl Metastore {
    /// Drops the chosen partitions and returns them. Unless `if_exists`, every name must be that of a partition.
    pub(crate) async fn drop_partitions(
        &self,
        caller: &Caller,
        table: &TableName,
        (selection, if_exists): (Selection, bool),
        wish: Disposal,
    ) -> Result<Vec<Partition>> {
        let (caller, table, storage) = (caller.clone(), table.clone(), self.storage.clone());
        let plan = move |db: &mut Db| {
            let parent = partition_reads::parent(db, &table)?;
            let names = selection.names(db, &parent, usize::MAX)?;
            let old = partition_reads::load(db, &parent, &names)?;
            if old.len() != names.len() && !if_exists {
                return Err(Error::NoSuchObject("Some partitions to drop are missing".into()));
            }
            let disposal = wish.for_table(&parent.table);
            let owned =
                old.iter().filter(|_| disposal != Disposal::Keep).filter_map(|old| data_directory(&old.partition));
            let (directories, id) = (deletion::deletable(&storage, owned)?, parent.stored.id);
            let subject = Subject::Partitions(id, Arc::new(names.into_iter().collect()));
            Ok((Doomed::new(disposal).with(directories, Owner::PartitionsOf(id), &subject), (parent, old)))
        };
        let mut expected = Doomed::default();
        if let Some((doomed, (parent, _))) = self.foresee(wish != Disposal::Keep, plan.clone()).await? {
            expected = doomed;
            expected.leave_out(&self.escapes(&parent, expected.directories()).await);
        }
        let stock = self.take_stock(&expected).await?;
        let drop = self.store.write(move |tx| {
            let (doomed, (parent, old)) = plan(tx.db())?;
            delete(tx, &caller, &parent, &old)?;
            Ok((stock.record(tx, doomed)?, parent, old))
        });
        let (mut deletion, parent, old) = drop.await?;
        if wish.for_table(&parent.table) != Disposal::Keep {
            let escapes = self.escapes(&parent, deletion.doomed.directories()).await;
            escapes.iter().for_each(deletion::log_kept);
            deletion.doomed.leave_out(&escapes);
            self.delete_now(deletion).await;
            let emptied = self.without_escapes(&parent, parents_within(&parent, &old)).await;
            self.remove_unused_directories(emptied, &Subject::Partitions(parent.stored.id, Arc::default())).await;
        }
        Ok(old.into_iter().map(|old| old.partition).collect())
    }
}

/// Deletes partitions from the store, with their event.
pub(super) fn delete(tx: &mut Tx, caller: &Caller, parent: &Parent, old: &[StoredPartition]) -> Result<()> {
    if old.is_empty() {
        return Ok(());
    }
    let values: Vec<_> =
        old.iter().map(|old| Partition { values: old.partition.values.clone(), ..Partition::default() }).collect();
    tx.record(Event {
        old_body: Some(values.to_bytes().into()),
        ..Event::within("DROP_PARTITION", caller, &parent.stored)
    });
    partition_writes::delete(tx, parent.stored.id, old)
}

/// The directories between a table and those of `partitions` that lie at their default location, parents first.
pub(super) fn parents_within(parent: &Parent, partitions: &[StoredPartition]) -> Vec<Location> {
    let mut parents = BTreeSet::new();
    for StoredPartition { name, partition, .. } in partitions {
        let roots = parent.base.as_deref().into_iter().chain(parent.table.location().map(|location| location.as_str()));
        for root in roots
            .filter(|root| location_of(&partition.sd).is_some_and(|location| *location == default_location(root, name)))
        {
            parents.extend(
                name.match_indices('/').filter_map(|(slash, _)| Some(default_location(root, name.get(..slash)?))),
            );
        }
    }
    parents.iter().filter_map(|parent| Location::parse(parent).ok()).collect()
}

/// An archived partition's location is inside its archive, which lies in the directory that it had before.
fn data_directory(partition: &Partition) -> Option<&skep_idl::FastStr> {
    let parameters = partition.parameters.as_ref().filter(|parameters| is_true(parameters.get("is_archived")));
    parameters.map_or(location_of(&partition.sd), |parameters| parameters.get("original_location"))
}
