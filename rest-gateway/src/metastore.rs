//! What the gateway needs from a metastore. It speaks of Hive rows; Iceberg's files are the gateway's business.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{Database, Table};
use skep_storage::Location;

use crate::{DatabaseEdit, TableEdit};

/// A metastore that the gateway can serve. Names are passed as the client sent them: the metastore folds their case
/// and judges them. Every read sees every change that was acknowledged before it began.
pub trait Metastore: Send + Sync + 'static {
    /// It may change, as when another server comes to answer at the same address.
    fn abilities(&self) -> impl Future<Output = Result<Abilities, MetastoreError>> + Send;

    fn database(&self, caller: &Caller, name: &str) -> impl Future<Output = Result<Database, MetastoreError>> + Send;

    /// Names in ascending order.
    fn database_names(
        &self,
        caller: &Caller,
        page: &Page,
    ) -> impl Future<Output = Result<Vec<String>, MetastoreError>> + Send;

    /// Fails with `NoSuchTable`, even when it is the database that is missing.
    fn entry(&self, caller: &Caller, name: &TableName) -> impl Future<Output = Result<Entry, MetastoreError>> + Send;

    /// Names of one kind, in ascending order.
    fn table_names(
        &self,
        caller: &Caller,
        database: &str,
        kind: Kind,
        page: &Page,
    ) -> impl Future<Output = Result<Vec<String>, MetastoreError>> + Send;

    /// Where a new table of this name would go by Hive's rules. Fails if the name or the database is no good.
    fn default_location(
        &self,
        caller: &Caller,
        name: &TableName,
    ) -> impl Future<Output = Result<Location, MetastoreError>> + Send;

    /// Makes a change and stores its receipt, both or neither. For [`Change::Commit`] it returns each table's new
    /// revision, in order; otherwise nothing.
    fn apply(
        &self,
        caller: &Caller,
        change: Change,
        receipt: Option<Receipt>,
    ) -> impl Future<Output = Result<Vec<Revision>, MetastoreError>> + Send;

    /// The answer stored under an idempotency key, unless it has expired.
    fn receipt(&self, caller: &Caller, key: &str)
    -> impl Future<Output = Result<Option<Bytes>, MetastoreError>> + Send;

    /// Joins the queue for exclusive locks on `tables`, and fails with `Locked` if they are not granted within `wait`.
    /// The lock of a dead gateway lapses by itself.
    fn lock(
        &self,
        caller: &Caller,
        tables: &[TableName],
        wait: Duration,
    ) -> impl Future<Output = Result<LockId, MetastoreError>> + Send;

    fn unlock(&self, caller: &Caller, lock: LockId) -> impl Future<Output = Result<(), MetastoreError>> + Send;

    /// Deletes those of `files`, which `table` no longer needs, that lie inside `root` and that no other table uses.
    fn delete_obsolete_files(
        &self,
        caller: &Caller,
        table: &TableName,
        root: &Location,
        files: Vec<Location>,
    ) -> impl Future<Output = Result<(), MetastoreError>> + Send;

    /// Succeeds if the metastore can serve requests now.
    fn check_ready(&self) -> impl Future<Output = Result<(), MetastoreError>> + Send;
}

/// What a metastore can keep, beyond what every Hive metastore can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abilities {
    /// One commit may change several tables.
    pub transactions: bool,
    pub receipts: bool,
    /// A commit checks the locks as it swaps the pointer, so it needs no lock of its own.
    pub checks_locks: bool,
}

impl Abilities {
    pub const FULL: Self = Self { transactions: true, receipts: true, checks_locks: true };
    pub const NONE: Self = Self { transactions: false, receipts: false, checks_locks: false };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

/// A part of a listing: at most `limit` names that sort after `after`.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub after: Option<String>,
    pub limit: Option<usize>,
}

/// What a row is, by its `table_type` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    IcebergTable,
    IcebergView,
    /// A Hive table or view, which the gateway does not serve but whose name is taken.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Revision {
    /// Names one state of one row, and is never used for another. Unlike a file's path, it is safe as a cache key.
    Known(i64),
    /// The row's file is not cached.
    Unknown,
}

impl Revision {
    pub fn number(self) -> Option<i64> {
        match self {
            Self::Known(number) => Some(number),
            Self::Unknown => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LockId(pub i64);

/// The little of a row that a load needs.
#[derive(Clone, Debug)]
pub struct Entry {
    pub revision: Revision,
    pub kind: Kind,
    pub metadata_location: Option<FastStr>,
}

/// New values by key. `None` removes the key.
pub type PropertyEdits = BTreeMap<FastStr, Option<FastStr>>;

#[derive(Clone)]
pub enum Change {
    /// Stores only the receipt.
    Nothing,
    CreateDatabase(Box<Database>),
    AlterDatabase {
        name: String,
        edit: DatabaseEdit,
    },
    /// Drops an empty database and leaves its files.
    DropDatabase {
        name: String,
    },
    /// Changes all of the tables or none. Fails with `Locked` if a lock other than `holding` is held on one of them.
    Commit {
        tables: Vec<TableCommit>,
        holding: Option<LockId>,
    },
    /// Fails with `NoSuchTable` unless `from` is of this kind.
    Rename {
        from: TableName,
        to: TableName,
        kind: Kind,
    },
    /// Fails with `NoSuchTable` unless the row is of this kind, and with `Modified` if `expected_location` is given
    /// and is not its pointer. Of the files in `purge`, those are deleted that lie inside the table's location and
    /// that no other table is known to use.
    Drop {
        name: TableName,
        kind: Kind,
        expected_location: Option<FastStr>,
        purge: Vec<Location>,
    },
}

#[derive(Clone)]
pub enum TableCommit {
    Create(Box<Table>),
    /// Fails with `Modified` unless the row's pointer is `expected_location`. Without `edit` it only checks that.
    Update {
        name: TableName,
        expected_location: FastStr,
        edit: Option<Arc<TableEdit>>,
    },
}

/// The answer to a request, kept so that a resent one is not applied twice.
#[derive(Clone, Debug)]
pub struct Receipt {
    /// Without NUL.
    pub key: String,
    /// Opaque to the metastore.
    pub answer: Bytes,
    pub lifetime: Duration,
}

impl Receipt {
    pub const MAX_KEY_BYTES: usize = 255;
}

/// Apart from `OutcomeUnknown` and `Unfinished`, each of these means that nothing was changed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MetastoreError {
    #[error("Namespace does not exist: {0}")]
    NoSuchDatabase(String),
    #[error("Namespace already exists: {0}")]
    DatabaseExists(String),
    #[error("Namespace {0} is not empty")]
    DatabaseNotEmpty(String),
    #[error("Table does not exist: {}.{}", .0.database, .0.table)]
    NoSuchTable(TableName),
    /// The name is taken by a row of this kind.
    #[error("Table already exists: {}.{}", .0.database, .0.table)]
    TableExists(TableName, Kind),
    #[error("{}.{} was changed by another writer", .0.database, .0.table)]
    Modified(TableName),
    #[error("{}.{} is locked by another writer", .0.database, .0.table)]
    Locked(TableName),
    /// Another request has stored a receipt under the same key.
    #[error("The idempotency key is in use")]
    ReceiptExists,
    /// A bad name, location or row.
    #[error("{0}")]
    Invalid(String),
    /// This metastore cannot make the change safely.
    #[error("{0}")]
    Unsupported(String),
    /// Overloaded, stopping, or cut off from its database. Trying again is safe.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Failed(String),
    /// The change may have been applied, so files that it names must stay.
    #[error("{0}")]
    OutcomeUnknown(String),
    /// A table was dropped, but not all of its files were deleted.
    #[error("{0}")]
    Unfinished(String),
}
