//! Every way in which a request fails, and its form on the wire.
//!
//! Iceberg's Java client picks an exception by status and type, and its test suites match the messages.

use hyper::StatusCode;
use serde_json::json;
use skep_storage::StorageError;

use crate::metastore::{MetastoreError, TableName};
use crate::names::{Subject, dotted, with_dots};
use crate::reply::Reply;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Messages quote the request, which may be huge.
const MAX_MESSAGE_CHARS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    BadRequest,
    /// Valid JSON, but against the rules of the API or the table format.
    IllegalArgument,
    /// A route or a metadata file.
    NotFound,
    NoSuchNamespace,
    NoSuchTable,
    NoSuchView,
    MethodNotAllowed,
    Unsupported,
    SlowRequest,
    AlreadyExists,
    NamespaceNotEmpty,
    /// Certainly not applied: the client will delete the files that it wrote.
    CommitFailed,
    TooLarge,
    Unprocessable,
    Internal,
    /// A file that is not what it should be.
    BadFile,
    /// Perhaps applied.
    StateUnknown,
    /// Not applied, and worth sending again.
    Unavailable,
    /// Not applied, because another copy of the request has been answered.
    Resent,
}

impl Failure {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error { failure: self, message: message.into() }
    }

    fn on_the_wire(self) -> (StatusCode, &'static str) {
        match self {
            Self::BadRequest => (StatusCode::BAD_REQUEST, "BadRequestException"),
            Self::IllegalArgument => (StatusCode::BAD_REQUEST, "IllegalArgumentException"),
            Self::NotFound => (StatusCode::NOT_FOUND, "NotFoundException"),
            Self::NoSuchNamespace => (StatusCode::NOT_FOUND, "NoSuchNamespaceException"),
            Self::NoSuchTable => (StatusCode::NOT_FOUND, "NoSuchTableException"),
            Self::NoSuchView => (StatusCode::NOT_FOUND, "NoSuchViewException"),
            Self::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowedException"),
            Self::Unsupported => (StatusCode::NOT_ACCEPTABLE, "UnsupportedOperationException"),
            Self::SlowRequest => (StatusCode::REQUEST_TIMEOUT, "RequestTimeoutException"),
            Self::AlreadyExists => (StatusCode::CONFLICT, "AlreadyExistsException"),
            Self::NamespaceNotEmpty => (StatusCode::CONFLICT, "NamespaceNotEmptyException"),
            Self::CommitFailed => (StatusCode::CONFLICT, "CommitFailedException"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "RequestTooLargeException"),
            Self::Unprocessable => (StatusCode::UNPROCESSABLE_ENTITY, "UnprocessableEntityException"),
            Self::Internal | Self::BadFile => (StatusCode::INTERNAL_SERVER_ERROR, "ServiceFailureException"),
            Self::StateUnknown | Self::Resent => (StatusCode::INTERNAL_SERVER_ERROR, "CommitStateUnknownException"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailableException"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Error {
    pub(crate) failure: Failure,
    message: String,
}

impl Error {
    pub(crate) fn status(&self) -> StatusCode {
        self.failure.on_the_wire().0
    }

    pub(crate) fn to_json(&self) -> String {
        let (status, exception) = self.failure.on_the_wire();
        let message: String = self.message.chars().take(MAX_MESSAGE_CHARS).collect();
        json!({"error": {"message": message, "type": exception, "code": status.as_u16()}}).to_string()
    }

    pub(crate) fn to_reply(&self) -> Reply {
        Reply::json(self.status(), self.to_json())
    }

    pub(crate) fn missing(subject: Subject, name: &TableName) -> Self {
        let failure = match subject {
            Subject::Table => Failure::NoSuchTable,
            Subject::View => Failure::NoSuchView,
        };
        failure.because(format!("{subject} does not exist: {}", dotted(name)))
    }

    /// `name` was wanted for a `subject`, but `holder` has it.
    pub(crate) fn taken(subject: Subject, name: &TableName, holder: Subject) -> Self {
        let likeness = if holder == subject { "" } else { " with same name" };
        Failure::AlreadyExists.because(format!("{holder}{likeness} already exists: {}", dotted(name)))
    }

    /// A folder that vanishes under a write is no 404, which clients would read as a missing table.
    pub(crate) fn from_write(error: StorageError) -> Self {
        match error {
            StorageError::NotFound { location } => {
                Failure::Unavailable.because(format!("Cannot write {location:?}: its folder does not exist"))
            }
            error => error.into(),
        }
    }

    /// The metastore's refusal of a request about a `subject`.
    pub(crate) fn about(subject: Subject, error: MetastoreError) -> Self {
        let failure = match &error {
            MetastoreError::NoSuchTable(name) => return Self::missing(subject, name),
            MetastoreError::TableExists(name, kind) => return Self::taken(subject, name, Subject::holding(*kind)),
            MetastoreError::Modified(_) | MetastoreError::Locked(_) => {
                return Failure::CommitFailed.because(format!("Cannot commit: {error}"));
            }
            MetastoreError::NoSuchDatabase(_) => {
                return Failure::NoSuchNamespace.because(with_dots(&error.to_string()));
            }
            MetastoreError::DatabaseExists(_) => Failure::AlreadyExists,
            MetastoreError::DatabaseNotEmpty(_) => Failure::NamespaceNotEmpty,
            MetastoreError::ReceiptExists => Failure::Resent,
            MetastoreError::Unsupported(_) => Failure::Unsupported,
            MetastoreError::Invalid(_) => Failure::BadRequest,
            MetastoreError::Unavailable(_) => Failure::Unavailable,
            MetastoreError::Failed(_) | MetastoreError::Unfinished(_) => Failure::Internal,
            MetastoreError::OutcomeUnknown(_) => Failure::StateUnknown,
        };
        failure.because(error.to_string())
    }
}

impl From<MetastoreError> for Error {
    fn from(error: MetastoreError) -> Self {
        Self::about(Subject::Table, error)
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        match &error {
            StorageError::NotFound { location } => {
                Failure::NotFound.because(format!("Failed to open input stream for file: {location}"))
            }
            StorageError::InvalidLocation { .. } | StorageError::UnknownScheme { .. } => {
                Failure::BadRequest.because(error.to_string())
            }
            StorageError::Io { source, .. } if is_bad_path(source) => Failure::BadRequest.because(error.to_string()),
            StorageError::Io { source, .. } if is_outage(source) => Failure::Unavailable.because(error.to_string()),
            _ => Failure::Internal.because(error.to_string()),
        }
    }
}

/// Whether the fault lies with the path that was asked for, so that trying again cannot help.
fn is_bad_path(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::{FileTooLarge, InvalidFilename, InvalidInput, NotADirectory};
    matches!(error.kind(), FileTooLarge | InvalidFilename | InvalidInput | NotADirectory)
}

/// Whether a store did not answer, or failed on its own side. No error of a local disk is of the kind `Other`.
fn is_outage(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::*;
    let is_cut = matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof);
    is_cut || matches!(error.kind(), ConnectionRefused | HostUnreachable | NetworkUnreachable | Other | TimedOut)
}

impl From<skep_iceberg::Error> for Error {
    fn from(error: skep_iceberg::Error) -> Self {
        let failure = match error {
            skep_iceberg::Error::Invalid(_) => Failure::IllegalArgument,
            skep_iceberg::Error::CommitFailed(_) => Failure::CommitFailed,
            skep_iceberg::Error::Unsupported(_) => Failure::Unsupported,
            _ => Failure::BadFile,
        };
        failure.because(error.to_string())
    }
}
