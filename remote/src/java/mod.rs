//! In front of Hive's own metastore: the protocol that Iceberg's `HiveCatalog` follows, with Hive's ordinary calls.

mod databases;
mod lineage;
mod locks;
mod names;
mod outcome;
mod purge;
mod rows;
mod swap;
mod tables;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::calls::{GetAllDatabases, GetDatabase};
use skep_idl::hive::Database;
use skep_idl::{Exception, FastStr};
use skep_rest_gateway::{
    Abilities, Change, Entry, Kind, LockId, Metastore, MetastoreError, Page, Receipt, Revision, TableCommit, TableName,
};
use skep_storage::{Location, Storage};
use tokio_util::task::TaskTracker;

use self::locks::Locks;
use crate::{CallError, Client, Result};

/// Hive compares columns by position, and would refuse to drop or move an Iceberg column. Releases spell it both ways.
pub(crate) const CONNECTION_OPTIONS: &[(&str, &str)] = &[
    ("hive.metastore.disallow.incompatible.col.type.changes", "false"),
    ("metastore.disallow.incompatible.col.type.changes", "false"),
];

pub(crate) struct Java {
    client: Arc<Client>,
    storage: Storage,
    locks: Locks,
    trust_swap_condition: bool,
    lock_wait: Duration,
}

impl Java {
    pub(crate) fn new(client: Arc<Client>, storage: Storage, trust_swap_condition: bool, lock_wait: Duration) -> Self {
        Self { locks: Locks::new(client.clone()), client, storage, trust_swap_condition, lock_wait }
    }

    pub(crate) fn holds(&self, lock: LockId) -> bool {
        self.locks.holds(lock)
    }

    pub(crate) fn releases(&self) -> TaskTracker {
        self.locks.releases.clone()
    }

    /// Runs `work` under the lock of `name`.
    async fn locked<T, F: Future<Output = Result<T>>>(
        &self,
        name: &TableName,
        work: impl FnOnce(LockId) -> F,
    ) -> Result<T> {
        let lock = self.locks.acquire(name, self.lock_wait).await?;
        let outcome = work(lock).await;
        if matches!(outcome, Err(MetastoreError::OutcomeUnknown(_))) {
            self.locks.prolong(lock);
        }
        self.locks.release(lock).await;
        outcome
    }

    async fn commit(&self, tables: Vec<TableCommit>, holding: Option<LockId>) -> Result<Revision> {
        match (only(tables)?, holding) {
            (TableCommit::Create(table), _) => self.create_table(*table, holding).await,
            (TableCommit::Update { name, .. }, None) => Err(MetastoreError::Locked(name)),
            (TableCommit::Update { name, expected_location, edit }, Some(lock)) => {
                self.update_table(&name, &expected_location, edit.as_deref(), lock).await
            }
        }
    }
}

impl Metastore for Java {
    async fn abilities(&self) -> Result<Abilities> {
        Ok(Abilities::NONE)
    }

    async fn database(&self, _: &Caller, name: &str) -> Result<Database> {
        self.stored_database(name).await
    }

    async fn database_names(&self, _: &Caller, page: &Page) -> Result<Vec<String>> {
        Ok(part_of(self.client.read(&GetAllDatabases {}).await?, page))
    }

    async fn entry(&self, _: &Caller, name: &TableName) -> Result<Entry> {
        let row = self.row(name).await?;
        Ok(Entry { revision: rows::revision(&row), kind: rows::kind(&row), metadata_location: rows::pointer(&row) })
    }

    async fn table_names(&self, _: &Caller, database: &str, kind: Kind, page: &Page) -> Result<Vec<String>> {
        Ok(part_of(self.names_of_kind(database, kind).await?, page))
    }

    async fn default_location(&self, _: &Caller, name: &TableName) -> Result<Location> {
        self.default_table_location(name).await
    }

    async fn apply(&self, _: &Caller, change: Change, receipt: Option<Receipt>) -> Result<Vec<Revision>> {
        if receipt.is_some() {
            return Err(MetastoreError::Unavailable("The metastore was replaced by one without receipts".into()));
        }
        match change {
            Change::Nothing => {}
            Change::CreateDatabase(database) => self.create_database(*database).await?,
            Change::AlterDatabase { name, edit } => self.alter_database(&name, &edit).await?,
            Change::DropDatabase { name } => self.drop_database(&name).await?,
            Change::Commit { tables, holding } => return Ok(vec![self.commit(tables, holding).await?]),
            Change::Rename { from, to, kind } => self.rename_table(&from, &to, kind).await?,
            Change::Drop { name, kind, expected_location, purge } => {
                self.drop_table(&name, kind, expected_location, purge).await?;
            }
        }
        Ok(Vec::new())
    }

    async fn receipt(&self, _: &Caller, _: &str) -> Result<Option<Bytes>> {
        Ok(None)
    }

    async fn lock(&self, _: &Caller, tables: &[TableName], wait: Duration) -> Result<LockId> {
        self.locks.acquire(&only(tables.to_vec())?, wait).await
    }

    async fn unlock(&self, _: &Caller, lock: LockId) -> Result<()> {
        self.locks.release(lock).await;
        Ok(())
    }

    async fn delete_obsolete_files(
        &self,
        _: &Caller,
        _: &TableName,
        root: &Location,
        files: Vec<Location>,
    ) -> Result<()> {
        self.delete_metadata_files(root, files).await
    }

    async fn check_ready(&self) -> Result<()> {
        let call = GetDatabase { name: Some("default".into()) };
        match self.client.read_within(self.client.settings().connect_timeout, &call).await {
            Ok(_) | Err(CallError::Thrown(Exception::NoSuchObject, _)) => Ok(()),
            Err(error) => Err(MetastoreError::Unavailable(error.to_string())),
        }
    }
}

fn only<T>(tables: Vec<T>) -> Result<T> {
    let several = |_| MetastoreError::Unsupported("This metastore changes one table at a time".into());
    <[T; 1]>::try_from(tables).map(|[table]| table).map_err(several)
}

/// Hive has no pages, and sorts as its database does.
fn part_of(mut names: Vec<FastStr>, page: &Page) -> Vec<String> {
    names.retain(|name| page.after.as_ref().is_none_or(|after| name.as_str() > after.as_str()));
    names.sort_unstable();
    names.dedup();
    names.into_iter().take(page.limit.unwrap_or(usize::MAX)).map(String::from).collect()
}
