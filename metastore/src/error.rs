use skep_storage::StorageError;

use crate::name::{DatabaseName, TableName};
use crate::store::TableKind;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Apart from `OutcomeUnknown`, each means that the catalog was not changed.
///
/// Clients match some of these texts, so they follow Hive's.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("database {0}")]
    NoSuchDatabase(DatabaseName),
    #[error("Database {} already exists", .0.name())]
    DatabaseExists(DatabaseName),
    /// With what it holds.
    #[error("Database {name} is not empty. One or more {1} exist.", name = .0.name())]
    DatabaseNotEmpty(DatabaseName, &'static str),
    #[error("{catalog}.{0} table not found", catalog = .0.database().catalog())]
    NoSuchTable(TableName),
    #[error("Table {catalog}.{0} already exists", catalog = .0.database().catalog())]
    TableExists(TableName, TableKind),
    #[error("new table {0} already exists")]
    RenameTargetExists(TableName, TableKind),
    /// Iceberg takes this wording, up to the first value, as leave to delete the files of its commit.
    #[error(
        "The table has been modified. The parameter value for key '{key}' is '{stored}'. \
         The expected was value was '{expected}'{advice}"
    )]
    Modified { table: Box<TableName>, key: String, stored: String, expected: String, advice: &'static str },
    /// Worded so that Iceberg does not delete files, which later commits build on, and checks for itself.
    #[error("The table has been modified since this same change to {0} was applied. It was not applied again")]
    Superseded(TableName),
    #[error("Table {0} is locked by another writer")]
    Locked(TableName),
    #[error("No such lock lockid:{0}")]
    NoSuchLock(i64),
    #[error("No such transaction txnid:{0}")]
    NoSuchTransaction(i64),
    #[error("The idempotency key is in use")]
    ReceiptExists,
    /// Something other than a database or a table is missing.
    #[error("{0}")]
    NoSuchObject(String),
    /// Something other than a database or a table has that name.
    #[error("{0}")]
    ObjectExists(String),
    /// Values do not name a partition of this table.
    #[error("{0}")]
    InvalidPartition(String),
    /// The object that was sent cannot be stored.
    #[error("{0}")]
    InvalidObject(String),
    /// The request is well formed, but not allowed for this object.
    #[error("{0}")]
    InvalidOperation(String),
    /// The arguments do not go together.
    #[error("{0}")]
    InvalidInput(String),
    /// An argument is missing or malformed.
    #[error("{0}")]
    InvalidArgument(String),
    #[error("For security reasons, the config key {0} cannot be accessed")]
    SecretSetting(String),
    #[error("{0}")]
    Storage(String),
    /// The database refused a statement. `transient` is set when the same one may pass next time.
    #[error("The metastore's database failed: {message}")]
    Database { message: String, transient: bool },
    #[error("The metastore is unavailable: {0}")]
    Unavailable(String),
    #[error("The change may or may not have been applied: {0}")]
    OutcomeUnknown(String),
    #[error("Internal error: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Self::NoSuchDatabase(_) | Self::NoSuchTable(_) | Self::NoSuchObject(_))
    }

    /// Whether the server is at fault, so that its operator should hear of it.
    pub(crate) fn is_ours(&self) -> bool {
        matches!(
            self,
            Self::Storage(_)
                | Self::Database { .. }
                | Self::Unavailable(_)
                | Self::OutcomeUnknown(_)
                | Self::Internal(_)
        )
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::InvalidLocation { .. } | StorageError::UnknownScheme { .. } => {
                Self::InvalidArgument(error.to_string())
            }
            _ => Self::Storage(error.to_string()),
        }
    }
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        let transient = is_rollback(&error) || is_lock_timeout(&error);
        Self::Database { message: error.to_string().trim_end().to_owned(), transient }
    }
}

/// Whether the database undid the transaction, for a serialization failure or a deadlock.
pub(crate) fn is_rollback(error: &diesel::result::Error) -> bool {
    is_any_of(error, &["40001", "40P01"], &[])
}

pub(crate) fn is_lock_timeout(error: &diesel::result::Error) -> bool {
    is_any_of(error, &["55P03"], &["Lock wait timeout exceeded", "database is locked"])
}

/// Whether MySQL already has the table, column or index.
#[cfg(feature = "mysql")]
pub(crate) fn is_duplicate_definition(error: &diesel::result::Error) -> bool {
    is_any_of(error, &["42S01", "42S21"], &["Duplicate key name"])
}

/// diesel hides the error numbers of MySQL and SQLite, so some of their errors are known only by how they begin.
fn is_any_of(error: &diesel::result::Error, states: &[&str], openings: &[&str]) -> bool {
    let diesel::result::Error::DatabaseError(_, details) = error else { return false };
    details.sqlstate().is_some_and(|state| states.iter().any(|wanted| wanted.parse().ok() == Some(state)))
        || openings.iter().any(|opening| details.message().starts_with(opening))
}

/// Unwraps an argument or a field that Thrift lets a client leave out.
pub(crate) fn required<T>(value: Option<T>, what: &str) -> Result<T> {
    value.ok_or_else(|| Error::InvalidArgument(format!("{what} cannot be null")))
}
