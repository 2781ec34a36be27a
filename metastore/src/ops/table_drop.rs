//! Dropping a table.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::Table;
use skep_storage::{Location, Storage};

use super::deletion::{self, Disposal};
use super::leases::Lease;
use super::purge::Purge;
use super::sweep::{Doomed, Owner};
use super::{Metastore, fence};
use crate::error::Result;
use crate::name::TableName;
use crate::store::partition_reads::{self, default_location};
use crate::store::places::Subject;
use crate::store::{Db, Receipt, StoredTable, TableKind, tables};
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
    pub(crate) async fn drop_table(&self, caller: &Caller, name: &TableName, wish: Disposal) -> Result<()> {
        let (caller, name, storage) = (caller.clone(), name.clone(), self.storage.clone());
        let plan = move |db: &mut Db| {
            let (stored, table) = tables::get(db, &name)?;
            let disposal = wish.for_table(&table);
            let directories =
                if disposal == Disposal::Keep { Vec::new() } else { directories(db, &storage, &stored, &table)? };
            Ok((Doomed::new(disposal).with(directories, Owner::Table, &Subject::Table(stored.id)), stored))
        };
        let expected =
            self.foresee(wish != Disposal::Keep, plan.clone()).await?.map(|(doomed, _)| doomed).unwrap_or_default();
        if let Some(own) = expected.directories().last() {
            self.storage.check_removable(own).await?;
        }
        let stock = self.take_stock(&expected).await?;
        let drop = self.store.write(move |tx| {
            let (doomed, stored) = plan(tx.db())?;
            tables::delete(tx, &caller, &stored)?;
            stock.record(tx, doomed)
        });
        self.delete_now(drop.await?).await;
        Ok(())
    }

    pub async fn drop_iceberg(&self, caller: &Caller, drop: IcebergDrop, receipt: Option<Receipt>) -> Result<()> {
        let (caller, storage, length) = (caller.clone(), self.storage.clone(), self.settings.job_lease);
        let dropping = self.write(receipt, move |tx| {
            let (stored, table) = tables::get_of_kind(tx.db(), &drop.name, drop.kind)?;
            if drop.expected_pointer.is_some() && drop.expected_pointer.as_ref() != stored.pointer() {
                return Err(fence::modified(&stored, POINTER, stored.pointer(), drop.expected_pointer.as_ref(), ""));
            }
            let root = deletion::deletable(&storage, table.location().filter(|_| !drop.purge.is_empty()))?.pop();
            tables::delete(tx, &caller, &stored)?;
            let purge = root.map(|root| Purge::new(root, &drop.purge));
            purge.map(|purge| Ok((Lease::on_new_job(tx, &purge, length)?, purge))).transpose()
        });
        if let Some((lease, purge)) = dropping.await? {
            self.purge(&lease, purge).await;
        }
        Ok(())
    }
}

/// The directories of a table's partitions that lie outside it, and then its own.
pub(super) fn directories(
    db: &mut Db,
    storage: &Storage,
    stored: &StoredTable,
    table: &Table,
) -> Result<Vec<Location>> {
    let own = deletion::deletable(storage, table.location())?;
    if table.keys().is_empty() {
        return Ok(own);
    }
    let mut located = partition_reads::own_locations(db, stored.id)?;
    if let Some(base) = partition_reads::base(db, stored.id)?
        .filter(|base| Some(base.as_str()) != table.location().map(FastStr::as_str))
    {
        for name in partition_reads::names(db, stored.id, None, usize::MAX)? {
            located.entry(name).or_insert_with_key(|name| default_location(&base, name));
        }
    }
    let mut outside = deletion::deletable(storage, located.values().filter(|location| !location.is_empty()))?;
    outside.retain(|location| !own.iter().any(|own| own.key().contains(&location.key())));
    Ok([outside, own].concat())
}
