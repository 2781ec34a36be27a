/// Why metadata could not be read or changed. Each kind asks something different of the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request is wrong, and sending it again will not help.
    #[error("{0}")]
    Invalid(String),
    /// The request was made from stale metadata. The client may refresh and retry.
    #[error("{0}")]
    CommitFailed(String),
    /// The input may be valid, but uses a part of the format that is not implemented.
    #[error("{0}")]
    Unsupported(String),
    /// A file is not what it should be.
    #[error("{0}")]
    Corrupt(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Files and requests share their parsers, which blame a request. This blames a file instead.
    pub(crate) fn in_file(self, kind: &str) -> Self {
        match self {
            Self::Invalid(reason) => Self::Corrupt(format!("Invalid {kind}: {reason}")),
            other => other,
        }
    }
}

macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::Error::Invalid(format!($($message)+))
    };
}

/// Returns `Error::Invalid` unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}

pub(crate) use {ensure, invalid};
