//! What an error from HDFS means.

use std::io::{Error, ErrorKind};

use hdfs_native::HdfsError;

pub(super) enum Failure {
    /// The NameNode did nothing, since it is not active or not ready.
    Deferred(Error),
    /// No answer came, so the call may have taken effect.
    Unanswered(Error),
    /// Another attempt would end the same way.
    Refused(Error),
}

impl Failure {
    pub(super) fn into_error(self) -> Error {
        let (Self::Deferred(error) | Self::Unanswered(error) | Self::Refused(error)) = self;
        error
    }

    pub(super) fn timed_out() -> Self {
        Self::Unanswered(Error::new(ErrorKind::TimedOut, "HDFS did not answer in time"))
    }
}

impl From<HdfsError> for Failure {
    fn from(error: HdfsError) -> Self {
        match error {
            // hdfs-native drops the reason that a NameNode gives for closing a connection.
            HdfsError::IOError(error) if error.kind() == ErrorKind::ConnectionAborted => {
                Self::Unanswered(Error::other("the connection was closed, as it also is if Kerberos is needed"))
            }
            // The socket's own kind could be taken for a fact about the path.
            HdfsError::IOError(error) => Self::Unanswered(Error::other(error)),
            HdfsError::DataTransferError(_) => Self::Unanswered(Error::other(error)),
            HdfsError::FileNotFound(_) => Self::Refused(ErrorKind::NotFound.into()),
            HdfsError::AlreadyExists(message) => Self::Refused(Error::new(ErrorKind::AlreadyExists, summary(&message))),
            HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
                let error = Error::new(kind_of(&class, summary(&message)), summary(&message));
                if defers(&class) { Self::Deferred(error) } else { Self::Refused(error) }
            }
            other => Self::Refused(Error::other(other)),
        }
    }
}

/// A stack trace follows the first line.
fn summary(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or_default()
}

/// Whether an exception of this Java class means "not here" or "not yet".
pub(super) fn defers(class: &str) -> bool {
    let deferring =
        ["StandbyException", "ObserverRetryOnActiveException", "RetriableException", "NotReplicatedYetException"];
    deferring.contains(&simple_name(class))
}

fn kind_of(class: &str, message: &str) -> ErrorKind {
    match simple_name(class) {
        "FileNotFoundException" if message.starts_with("Path is not a file") => ErrorKind::InvalidInput,
        "FileNotFoundException" => ErrorKind::NotFound,
        "ParentNotDirectoryException" => ErrorKind::NotADirectory,
        "AccessControlException" if message.contains("is not a directory") => ErrorKind::NotADirectory,
        "AccessControlException" | "AuthorizationException" => ErrorKind::PermissionDenied,
        "PathIsNotEmptyDirectoryException" => ErrorKind::DirectoryNotEmpty,
        "InvalidPathException" | "FSLimitException$PathComponentTooLongException" => ErrorKind::InvalidFilename,
        _ => ErrorKind::Other,
    }
}
