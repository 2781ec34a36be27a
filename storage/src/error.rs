/// Why a location could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    #[error("Invalid location {location:?}: {reason}")]
    InvalidLocation { location: String, reason: &'static str },
    #[error("No file system is configured for {location:?}; only local paths and file: locations are served")]
    UnknownScheme { location: String },
    #[error("{location:?} does not exist")]
    NotFound { location: String },
    #[error("Cannot {action} {location:?}: {source}")]
    Io { action: &'static str, location: String, source: std::io::Error },
}
