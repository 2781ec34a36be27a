//! The gateway's view of a metastore in the same process, for its own REST port and for `skep gateway`.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::hive::{Database, SkepChange, SkepQuestion, SkepReceipt, Table};
use skep_metastore::{
    self as catalog, Answering, DatabaseName, Error, GatewayCalls, IcebergDrop, TableChange, TableKind,
};
use skep_rest_gateway::{
    Abilities, Change, Entry, Kind, LockId, Metastore, MetastoreError, Page, Receipt, Revision, TableCommit, TableName,
};
use skep_storage::Location;

pub(crate) struct Embedded(pub(crate) Arc<catalog::Metastore>);

type Result<T> = std::result::Result<T, MetastoreError>;

impl GatewayCalls for Embedded {
    fn ask(&self, caller: Caller, question: SkepQuestion) -> Answering<'_> {
        Box::pin(async move { skep_remote::answer_question(self, &caller, question).await })
    }

    fn apply(&self, caller: Caller, change: SkepChange, receipt: Option<SkepReceipt>) -> Answering<'_> {
        Box::pin(async move { skep_remote::answer_change(self, &caller, change, receipt).await })
    }
}

impl Metastore for Embedded {
    async fn abilities(&self) -> Result<Abilities> {
        Ok(Abilities::FULL)
    }

    async fn database(&self, caller: &Caller, name: &str) -> Result<Database> {
        self.0.database(caller, &DatabaseName::new(name)).await.map_err(translate)
    }

    async fn database_names(&self, caller: &Caller, page: &Page) -> Result<Vec<String>> {
        self.0.database_names(caller, page_in(page)).await.map_err(translate)
    }

    async fn entry(&self, caller: &Caller, name: &TableName) -> Result<Entry> {
        let table = self.0.table(caller, &name_in(name)).await.map_err(translate)?;
        Ok(Entry {
            revision: Revision::Known(table.version()),
            kind: kind_out(table.kind()),
            metadata_location: table.pointer().cloned(),
        })
    }

    async fn table_names(&self, caller: &Caller, database: &str, kind: Kind, page: &Page) -> Result<Vec<String>> {
        self.0.table_names(caller, &DatabaseName::new(database), kind_in(kind), page_in(page)).await.map_err(translate)
    }

    async fn default_location(&self, caller: &Caller, name: &TableName) -> Result<Location> {
        self.0.default_table_location(caller, &name_in(name)).await.map_err(translate)
    }

    async fn apply(&self, caller: &Caller, change: Change, receipt: Option<Receipt>) -> Result<Vec<Revision>> {
        let receipt = receipt.map(|receipt| catalog::Receipt::new(receipt.key, receipt.answer, receipt.lifetime));
        let outcome = match change {
            Change::Nothing => match receipt {
                Some(receipt) => self.0.store_receipt(caller, receipt).await,
                None => Ok(()),
            },
            Change::CreateDatabase(database) => self.0.create_database(caller, *database, receipt).await,
            Change::AlterDatabase { name, edit } => {
                let merge = Arc::new(move |database: &mut Database| edit.apply_to(database));
                self.0.alter_database(caller, &DatabaseName::new(&name), merge, receipt).await
            }
            Change::DropDatabase { name } => {
                self.0.drop_empty_database(caller, &DatabaseName::new(&name), receipt).await
            }
            Change::Commit { tables, holding } => {
                let changes = tables.into_iter().map(change_in).collect();
                let versions = self.0.commit(caller, changes, holding.map(|lock| lock.0), receipt).await;
                return Ok(versions.map_err(translate)?.into_iter().map(Revision::Known).collect());
            }
            Change::Rename { from, to, kind } => {
                self.0.rename_table(caller, (name_in(&from), name_in(&to)), kind_in(kind), receipt).await
            }
            Change::Drop { name, kind, expected_location, purge } => {
                let mut drop = IcebergDrop::new(name_in(&name), kind_in(kind));
                (drop.expected_pointer, drop.purge) = (expected_location, purge);
                self.0.drop_iceberg(caller, drop, receipt).await
            }
        };
        outcome.map(|()| Vec::new()).map_err(translate)
    }

    async fn receipt(&self, caller: &Caller, key: &str) -> Result<Option<Bytes>> {
        self.0.receipt(caller, key).await.map_err(translate)
    }

    async fn lock(&self, caller: &Caller, tables: &[TableName], wait: Duration) -> Result<LockId> {
        let tables: Vec<_> = tables.iter().map(name_in).collect();
        self.0.lock_tables(caller, &tables, wait).await.map(LockId).map_err(translate)
    }

    async fn unlock(&self, caller: &Caller, lock: LockId) -> Result<()> {
        self.0.unlock(caller, lock.0).await.map_err(translate)
    }

    async fn delete_obsolete_files(
        &self,
        caller: &Caller,
        table: &TableName,
        root: &Location,
        files: Vec<Location>,
    ) -> Result<()> {
        self.0.delete_obsolete_files(caller, &name_in(table), root, files).await.map_err(translate)
    }

    async fn check_ready(&self) -> Result<()> {
        self.0.check_ready().await.map_err(translate)
    }
}

fn translate(error: Error) -> MetastoreError {
    match error {
        Error::NoSuchDatabase(name) => MetastoreError::NoSuchDatabase(name.name().to_string()),
        Error::DatabaseExists(name) => MetastoreError::DatabaseExists(name.name().to_string()),
        Error::DatabaseNotEmpty(name, _) => MetastoreError::DatabaseNotEmpty(name.name().to_string()),
        Error::NoSuchTable(name) => MetastoreError::NoSuchTable(name_out(&name)),
        Error::TableExists(name, kind) | Error::RenameTargetExists(name, kind) => {
            MetastoreError::TableExists(name_out(&name), kind_out(kind))
        }
        Error::Modified { table, .. } => MetastoreError::Modified(name_out(&table)),
        Error::Locked(name) => MetastoreError::Locked(name_out(&name)),
        Error::ReceiptExists => MetastoreError::ReceiptExists,
        Error::InvalidObject(text) | Error::InvalidOperation(text) | Error::InvalidArgument(text) => {
            MetastoreError::Invalid(text)
        }
        Error::Unavailable(_) | Error::Database { .. } => MetastoreError::Unavailable(error.to_string()),
        Error::OutcomeUnknown(_) => MetastoreError::OutcomeUnknown(error.to_string()),
        _ => MetastoreError::Failed(error.to_string()),
    }
}

fn change_in(commit: TableCommit) -> TableChange {
    match commit {
        TableCommit::Create(table) => TableChange::Create(table),
        TableCommit::Update { name, expected_location, edit } => {
            let merge = edit.map(|edit| Arc::new(move |row: &mut Table| edit.apply_to(row)) as _);
            TableChange::Update { name: name_in(&name), expected: expected_location, merge }
        }
    }
}

fn name_in(name: &TableName) -> catalog::TableName {
    DatabaseName::new(&name.database).table(&name.table)
}

fn name_out(name: &catalog::TableName) -> TableName {
    TableName { database: name.database().name().to_string(), table: name.name().to_string() }
}

fn page_in(page: &Page) -> catalog::Page {
    catalog::Page::new(page.after.as_deref(), page.limit)
}

fn kind_in(kind: Kind) -> TableKind {
    match kind {
        Kind::IcebergTable => TableKind::IcebergTable,
        Kind::IcebergView => TableKind::IcebergView,
        Kind::Other => TableKind::Other,
    }
}

fn kind_out(kind: TableKind) -> Kind {
    match kind {
        TableKind::IcebergTable => Kind::IcebergTable,
        TableKind::IcebergView => Kind::IcebergView,
        _ => Kind::Other,
    }
}
