//! The calls that every object store has.

use std::io::Result;

use async_trait::async_trait;
use bytes::Bytes;

#[derive(Clone)]
pub(super) struct Object {
    pub(super) key: String,
    pub(super) size: u64,
    /// Differs once the object has been rewritten.
    pub(super) version: String,
    /// Whether its metadata calls it a directory.
    pub(super) is_folder: bool,
}

pub(super) struct Page {
    pub(super) objects: Vec<Object>,
    /// What to ask the next page with.
    pub(super) next: Option<String>,
}

pub(super) enum Creation {
    Done,
    Taken,
    /// Taken, perhaps by an earlier attempt whose reply was lost.
    TakenOnRetry,
}

/// One bucket. Keys are exact, and have no dot segments.
#[async_trait]
pub(super) trait Service: Send + Sync {
    /// Fails if the bucket is missing. A page may be short, or empty, and still not be the last.
    async fn list(&self, prefix: &str, limit: usize, page: Option<&str>) -> Result<Page>;
    /// `None` may also mean that the bucket is missing.
    async fn head(&self, key: &str) -> Result<Option<Object>>;
    /// Fails if the bucket is missing.
    async fn get(&self, key: &str, max_bytes: u64) -> Result<Option<Bytes>>;
    async fn create(&self, key: &str, content: Bytes) -> Result<Creation>;
    /// Writes the marker that Hadoop's connector writes for the directory `key`, if it is missing.
    async fn mark(&self, key: &str) -> Result<()>;
    /// Overwrites `to`. Fails with `NotFound` if the source is gone.
    async fn copy(&self, from: &Object, to: &str) -> Result<()>;
    /// A missing object is no error.
    async fn delete(&self, key: &str) -> Result<()>;
    fn batch_size(&self) -> usize;
    /// Returns the keys that the store did not confirm as deleted.
    async fn delete_batch(&self, keys: Vec<String>) -> Result<Vec<String>>;
}
