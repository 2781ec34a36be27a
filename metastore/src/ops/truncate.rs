//! Emptying a table, or some of its partitions.

use std::sync::Arc;

use serde_json::json;
use skep_access::Caller;
use skep_idl::FastStr;
use skep_storage::Usage;

use super::deletion::{self, Disposal};
use super::{Metastore, partition_alter, partition_reads::Selection};
use crate::accuracy;
use crate::error::{Error, Result};
use crate::name::TableName;
use crate::store::events::Event;
use crate::store::partition_writes::NewPartition;
use crate::store::places::Subject;
use crate::store::{TableKind, Tx, partition_reads, tables};
use crate::table_facts::{TableFacts, location_of};

impl Metastore {
    /// Without `partitions`, all of the table is emptied. The files go first, so a failure can be mended by repeating.
    pub(crate) async fn truncate(
        &self,
        caller: &Caller,
        name: &TableName,
        partitions: Option<Vec<FastStr>>,
        delete_files: bool,
    ) -> Result<()> {
        let (parent, found) = self.load_partitions(name, partitions.map_or(Selection::All, Selection::Names)).await?;
        if parent.table.is_view() {
            return Err(Error::InvalidOperation(format!("{name} is a view, and cannot be truncated")));
        }
        if delete_files && parent.stored.kind() != TableKind::Other {
            return Err(Error::InvalidOperation(format!(
                "{name} is an Iceberg table: emptying its directory would destroy it. Delete its rows through Iceberg"
            )));
        }
        let (id, is_whole) = (parent.stored.id, parent.table.keys().is_empty());
        let names: Vec<String> = found.iter().map(|stored| stored.name.clone()).collect();
        if delete_files {
            let locations = found.iter().filter_map(|stored| location_of(&stored.partition.sd));
            let directories =
                deletion::deletable(&self.storage, locations.chain(parent.table.location().filter(|_| is_whole)))?;
            let subject = if is_whole {
                Subject::Table(id)
            } else {
                Subject::Partitions(id, Arc::new(names.iter().cloned().collect()))
            };
            let directories = self.without_escapes(&parent, directories).await;
            self.empty_directories(&directories, &subject, Disposal::Trash.or_purge(&parent.table)).await?;
        }
        let (caller, name) = (caller.clone(), name.clone());
        let truncated = |event: Event| event.with_details(&json!({"isTruncateOp": "true"}));
        let record = move |tx: &mut Tx| {
            let parent = partition_reads::parent(tx.db(), &name)?;
            if is_whole {
                let mut table = parent.table;
                accuracy::set_emptied(table.parameters.get_or_insert_default());
                return tables::amend(tx, &caller, &parent.stored, table, truncated);
            }
            let old = partition_reads::load(tx.db(), &parent, &names)?;
            let mut new: Vec<NewPartition> = old.iter().cloned().map(NewPartition::from).collect();
            new.iter_mut().for_each(|new| accuracy::set_emptied(new.partition.parameters.get_or_insert_default()));
            for parameters in
                new.iter_mut().filter_map(|new| new.partition.parameters.as_mut()).filter(|_| delete_files)
            {
                accuracy::set_file_statistics(parameters, Usage::default());
            }
            partition_alter::replace(tx, &caller, &parent, &old, new, truncated)
        };
        self.store.write(record).await
    }
}
