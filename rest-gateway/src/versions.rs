//! Metadata files, read once and kept as finished replies under the revision of the row that points to them.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::HeaderValue;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};
use serde_json::json;
use sha2::{Digest, Sha256};
use skep_access::Caller;
use skep_idl::FastStr;
use skep_storage::{Location, StorageError};

use crate::compute::{UNKNOWN_SIZE, compute};
use crate::document::Document;
use crate::error::{Error, Failure, Result};
use crate::gateway::Gateway;
use crate::metastore::{Metastore, Revision, TableName};
use crate::names::Subject;
use crate::reply::Reply;

/// The largest metadata file or manifest, before and after decompression.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// An entry must fit in one shard, so there are few, however many cores there are.
const CACHE_SHARDS: usize = 2;
const TYPICAL_ENTRY_BYTES: usize = 32 << 10;
const ENTRY_OVERHEAD_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Snapshots {
    All,
    /// Those that a branch or a tag names.
    Refs,
}

/// What a row points to.
pub(crate) struct Pointer {
    pub(crate) revision: Revision,
    pub(crate) file: FastStr,
}

/// The content of one metadata file.
#[derive(Clone)]
pub(crate) struct Version {
    subject: Subject,
    pub(crate) file: Location,
    /// The reply up to where the metadata begins.
    opening: Bytes,
    pub(crate) json: Bytes,
    pub(crate) etag: Option<HeaderValue>,
    /// Kept only after a commit, which makes another likely. Most tables are only read.
    document: Option<Arc<Document>>,
}

impl Version {
    pub(crate) fn new(file: Location, json: Vec<u8>, document: Arc<Document>) -> Self {
        let opening = format!(r#"{{"metadata-location":{},"metadata":"#, json!(file.as_str())).into();
        Self { subject: document.subject(), file, opening, json: exact(json), etag: None, document: Some(document) }
    }

    pub(crate) fn reply(&self) -> Reply {
        let parts = [self.opening.clone(), self.json.clone(), Bytes::from_static(b"}")];
        Reply::spliced(StatusCode::OK, parts).tagged(self.etag.clone())
    }

    pub(crate) async fn document(&self) -> Result<Arc<Document>> {
        if let Some(document) = &self.document {
            return Ok(document.clone());
        }
        let (subject, json) = (self.subject, self.json.clone());
        compute(json.len(), move || Ok(Document::parse(subject, &json)?.into())).await
    }

    /// The file's name is part of the tag because a store that is restored from a backup uses revisions again.
    fn tagged(self, (revision, snapshots): Key) -> Arc<Self> {
        let digest = match revision {
            Revision::Known(number) => Sha256::digest(format!("{number} {snapshots:?} {}", self.file)),
            Revision::Unknown => Sha256::new_with_prefix(&self.opening).chain_update(&self.json).finalize(),
        };
        let etag = HeaderValue::try_from(format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(digest)));
        Arc::new(Self { etag: etag.ok(), ..self })
    }
}

/// The cache weighs lengths, so spare capacity would escape its bound.
fn exact(bytes: Vec<u8>) -> Bytes {
    bytes.into_boxed_slice().into()
}

type Key = (Revision, Snapshots);

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Arc<Version>> for BySize {
    fn weight(&self, _: &Key, version: &Arc<Version>) -> u64 {
        let parsed = version.document.as_ref().map_or(0, |document| document.heap_size());
        (ENTRY_OVERHEAD_BYTES + 2 * version.opening.len() + version.json.len() + parsed) as u64
    }
}

pub(crate) struct VersionCache(Cache<Key, Arc<Version>, BySize>);

impl VersionCache {
    pub(crate) fn new(bytes: usize) -> Self {
        let (entries, bytes) = ((bytes / TYPICAL_ENTRY_BYTES).clamp(1, 1 << 16), bytes as u64);
        let mut options = OptionsBuilder::new();
        options.shards(CACHE_SHARDS).estimated_items_capacity(entries).weight_capacity(bytes);
        Self(match options.build() {
            Ok(options) => Cache::with_options(options, BySize, Default::default(), Default::default()),
            Err(_) => Cache::with_weighter(entries, bytes, BySize),
        })
    }

    pub(crate) fn insert(&self, revision: Revision, version: Version) -> Arc<Version> {
        let key = (revision, Snapshots::All);
        let version = version.tagged(key);
        if revision != Revision::Unknown {
            self.0.insert(key, version.clone());
        }
        version
    }

    /// Frees the memory of a revision that no read will ask for again.
    pub(crate) fn forget(&self, revision: Revision) {
        for snapshots in [Snapshots::All, Snapshots::Refs] {
            self.0.remove(&(revision, snapshots));
        }
    }
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn pointer(&self, caller: &Caller, subject: Subject, name: &TableName) -> Result<Pointer> {
        let entry = self.metastore.entry(caller, name).await.map_err(|error| Error::about(subject, error))?;
        match entry.metadata_location {
            Some(file) if entry.kind == subject.kind() => Ok(Pointer { revision: entry.revision, file }),
            _ => Err(Error::missing(subject, name)),
        }
    }

    pub(crate) async fn current(
        &self,
        caller: &Caller,
        subject: Subject,
        name: &TableName,
        snapshots: Snapshots,
    ) -> Result<(Pointer, Arc<Version>)> {
        let mut pointer = self.pointer(caller, subject, name).await?;
        loop {
            let missing = match self.version_at(subject, &pointer, snapshots).await {
                Err(error) if error.failure == Failure::NotFound => error,
                version => return Ok((pointer, version?)),
            };
            // A later commit or a purge may have deleted the file since the row was read.
            let later = self.pointer(caller, subject, name).await?;
            if (later.revision, &later.file) == (pointer.revision, &pointer.file) {
                return Err(missing);
            }
            pointer = later;
        }
    }

    pub(crate) async fn version_at(
        &self,
        subject: Subject,
        pointer: &Pointer,
        snapshots: Snapshots,
    ) -> Result<Arc<Version>> {
        let key = (pointer.revision, snapshots);
        let version = match self.versions.0.get(&key) {
            Some(version) if version.file.as_str() == pointer.file => version,
            // The metastore has gone back to a backup, and uses its revisions again.
            Some(_) => {
                self.versions.forget(pointer.revision);
                Box::pin(self.fetch(subject, pointer, key)).await?
            }
            None if pointer.revision == Revision::Unknown => Box::pin(self.fetch(subject, pointer, key)).await?,
            // Boxed, to keep the future of a hit small. Concurrent misses share one read.
            None => Box::pin(self.versions.0.get_or_insert_async(&key, self.fetch(subject, pointer, key))).await?,
        };
        if self.storage.has_vanished(&version.file) {
            self.versions.forget(pointer.revision);
            return Err(StorageError::NotFound { location: version.file.to_string() }.into());
        }
        Ok(version)
    }

    async fn fetch(&self, subject: Subject, pointer: &Pointer, key: Key) -> Result<Arc<Version>> {
        let whole = match self.versions.0.get(&(pointer.revision, Snapshots::All)) {
            Some(whole) if whole.file.as_str() == pointer.file => Version::clone(&whole),
            _ => self.read_version(subject, Location::parse(&pointer.file)?).await?,
        };
        let json = match key {
            (_, Snapshots::All) => whole.json.clone(),
            (_, Snapshots::Refs) => {
                let document = whole.document().await?;
                compute(whole.json.len(), move || Ok(exact(document.to_json_refs_only().into()))).await?
            }
        };
        Ok(Version { json, document: None, ..whole }.tagged(key))
    }

    /// Reads and checks a metadata file, without the cache.
    pub(crate) async fn read_version(&self, subject: Subject, file: Location) -> Result<Version> {
        let content = self.storage.read(&file, MAX_FILE_BYTES as u64).await?;
        compute(UNKNOWN_SIZE, move || {
            let read = skep_iceberg::decompress(content.into(), MAX_FILE_BYTES)
                .and_then(|json| Ok((Document::parse(subject, &json)?, json)));
            match read {
                Ok((document, json)) => Ok(Version::new(file, json, document.into())),
                Err(error) => Err(Failure::BadFile.because(format!("Cannot read the metadata file {file}: {error}"))),
            }
        })
        .await
    }
}
