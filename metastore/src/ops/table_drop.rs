//! Dropping a table.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_storage::Location;

use super::{Metastore, deletion, fence};
use crate::error::Result;
use crate::name::TableName;
use crate::store::{Receipt, TableKind, purges, tables};
use crate::table_facts::{POINTER, TableFacts};

/// The drop of an Iceberg table or view.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IcebergDrop {
    name: TableName,
    kind: TableKind,
    /// The pointer that the row must have.
    pub expected_pointer: Option<FastStr>,
    /// Files to delete, if they lie inside the table and in no other.
    pub purge: Vec<Location>,
}

impl IcebergDrop {
    pub fn new(name: TableName, kind: TableKind) -> Self {
        Self { name, kind, expected_pointer: None, purge: Vec::new() }
    }
}

impl Metastore {
    /// Hive's drop. The files are gone when it returns, because an engine may write a successor's there at once.
    pub(crate) async fn drop_table(&self, caller: &Caller, name: &TableName, delete_data: bool) -> Result<()> {
        let (caller, name, storage) = (caller.clone(), name.clone(), self.storage.clone());
        let drop = self.store.write(move |tx| {
            let (stored, table) = tables::get(tx.db(), &name)?;
            let directories =
                deletion::deletable(&storage, table.location().filter(|_| delete_data && table.owns_its_data()))?;
            tables::delete(tx, &caller, &stored)?;
            Ok(directories)
        });
        self.delete_table_directories(drop.await?).await;
        Ok(())
    }

    pub async fn drop_iceberg(&self, caller: &Caller, drop: IcebergDrop, receipt: Option<Receipt>) -> Result<()> {
        let (caller, storage) = (caller.clone(), self.storage.clone());
        let dropping = self.write(receipt, move |tx| {
            let (stored, table) = tables::get_of_kind(tx.db(), &drop.name, drop.kind)?;
            if drop.expected_pointer.is_some() && drop.expected_pointer.as_ref() != stored.pointer() {
                return Err(fence::modified(&stored, POINTER, stored.pointer(), drop.expected_pointer.as_ref(), ""));
            }
            let root = deletion::deletable(&storage, table.location().filter(|_| !drop.purge.is_empty()))?.pop();
            tables::delete(tx, &caller, &stored)?;
            root.map(|root| purges::insert(tx, root, drop.purge.clone())).transpose()
        });
        if let Some(purge) = dropping.await? {
            self.purge_now(purge).await;
        }
        Ok(())
    }
}
