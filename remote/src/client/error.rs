use skep_idl::Exception;

/// Why a call has no result.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// No server got the whole call.
    #[error("No metastore answers: {0}")]
    NotSent(String),
    #[error("The metastore has no method {0}")]
    UnknownMethod(&'static str),
    /// The server would not read the call, because of its size or its own load.
    #[error("The metastore did not take the request: {0}")]
    Rejected(String),
    /// No reply came that could be read. The call may have run, or may yet.
    #[error("The metastore's reply was lost: {0}")]
    Lost(String),
    /// An exception that the method declares.
    #[error("The metastore answered: {1}")]
    Thrown(Exception, String),
    /// An exception that it does not.
    #[error("The metastore failed: {0}")]
    Crashed(String),
}

impl CallError {
    pub fn may_have_run(&self) -> bool {
        !matches!(self, Self::NotSent(_) | Self::UnknownMethod(_) | Self::Rejected(_))
    }

    /// Whether another connection might do better.
    pub fn is_of_the_link(&self) -> bool {
        matches!(self, Self::NotSent(_) | Self::Rejected(_) | Self::Lost(_))
    }
}
