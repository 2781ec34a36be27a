use crate::location::Scheme;

/// Why a location could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    #[error("Invalid location {location:?}: {reason}")]
    InvalidLocation { location: String, reason: &'static str },
    #[error("No file system is configured for {location:?}. {}", how_to_serve(location))]
    UnknownScheme { location: String },
    /// The store was reached, and has no such file.
    #[error("{location:?} does not exist")]
    NotFound { location: String },
    #[error("Cannot {action} {location:?}: {source}")]
    Io { action: &'static str, location: String, source: std::io::Error },
    /// From [`crate::Storage::new`]. The reason holds no secret.
    #[error("{key} cannot be used: {reason}")]
    Settings { key: String, reason: String },
}

impl StorageError {
    pub(crate) fn settings(key: impl Into<String>, reason: impl ToString) -> Self {
        Self::Settings { key: key.into(), reason: reason.to_string() }
    }
}

fn how_to_serve(location: &str) -> &'static str {
    match Scheme::of(location) {
        Scheme::S3 => "Set storage.s3.enabled to true, or set the storage.s3 keys that the bucket needs",
        Scheme::Gcs => "Set storage.gcs.enabled to true, or set storage.gcs.credentials_file",
        Scheme::Azure => "Set storage.azure.enabled to true, or set the storage.azure keys that the account needs",
        Scheme::Hdfs => "Name its cluster in storage.hdfs.config_dir or storage.hdfs.properties",
        Scheme::Local | Scheme::Other => "Map it to a configured store in storage.mounts",
    }
}
