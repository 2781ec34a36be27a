//! Drop, purge and unregister.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use skep_iceberg::TableMetadata;
use skep_storage::{Location, StorageError};

use crate::commit::MAX_ATTEMPTS;
use crate::compute::{UNKNOWN_SIZE, compute};
use crate::document::Document;
use crate::error::{Error, Failure, Result};
use crate::gateway::Gateway;
use crate::idempotency::{Answer, Ticket};
use crate::metastore::{Change, Metastore, MetastoreError};
use crate::names::Subject;
use crate::reply::Reply;
use crate::request::Request;
use crate::versions::{MAX_FILE_BYTES, Pointer, Snapshots, Version};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    Drop,
    Purge,
    /// A drop that answers with the last metadata.
    Unregister,
}

/// Each is whole in memory while it is decoded.
const MANIFESTS_AT_ONCE: usize = 8;

type PathsIn = fn(&[u8]) -> skep_iceberg::Result<Vec<String>>;

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn drop_one(&self, subject: Subject, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let removal = match subject {
            Subject::Table => request.choice("purgeRequested", ("false", Removal::Drop), ("true", Removal::Purge))?,
            Subject::View => Removal::Drop,
        };
        self.remove(subject, removal, request, ticket).await
    }

    pub(crate) async fn unregister(&self, request: &Request, ticket: &Ticket) -> Result<Reply> {
        self.remove(Subject::Table, Removal::Unregister, request, ticket).await
    }

    async fn remove(&self, subject: Subject, removal: Removal, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let Request { caller, name, .. } = request;
        let _turn = self.turn(std::slice::from_ref(name)).await?;
        let mut attempts = 0;
        loop {
            attempts += 1;
            let (pointer, last): (Pointer, Option<Arc<Version>>) = match removal {
                Removal::Unregister => {
                    self.current(caller, subject, name, Snapshots::All).await.map(|(at, last)| (at, Some(last)))?
                }
                Removal::Drop | Removal::Purge => (self.pointer(caller, subject, name).await?, None),
            };
            let purge = if removal == Removal::Purge { self.files_to_purge(&pointer).await? } else { Vec::new() };
            let expected_location = (removal != Removal::Drop).then_some(pointer.file);
            let change = Change::Drop { name: name.clone(), kind: subject.kind(), expected_location, purge };
            let answer = || last.as_ref().map_or(Answer::NoContent, |last| Answer::metadata(subject, name, &last.file));
            match self.metastore.apply(caller, change, ticket.receipt(answer)).await {
                Ok(_) => {
                    self.versions.forget(pointer.revision);
                    return Ok(last.map_or_else(Reply::no_content, |last| last.reply()));
                }
                Err(MetastoreError::Modified(_)) if attempts < MAX_ATTEMPTS => {}
                Err(error) => return Err(Error::about(subject, error)),
            }
        }
    }

    /// A damaged table can still be dropped: what its broken files lead to is left behind, with a warning.
    async fn files_to_purge(&self, pointer: &Pointer) -> Result<Vec<Location>> {
        let document = match self.version_at(Subject::Table, pointer, Snapshots::All).await {
            Ok(version) => version.document().await?,
            Err(error) if matches!(error.failure, Failure::NotFound | Failure::BadFile) => {
                tracing::warn!(?error, "A purge leaves the files of a table whose metadata cannot be read");
                return Ok(Vec::new());
            }
            Err(error) => return Err(error),
        };
        let Document::Table(table) = &*document else { return Ok(Vec::new()) };
        let mut files = self.reachable_files(table).await?;
        files.insert(pointer.file.to_string());
        Ok(files.into_iter().filter_map(|file| Location::parse(&file).ok()).collect())
    }

    async fn reachable_files(&self, table: &TableMetadata) -> Result<BTreeSet<String>> {
        let named = table.files()?;
        let mut manifests = BTreeSet::from_iter(named.manifests);
        manifests.append(&mut self.paths_in_all(named.manifest_lists.clone(), skep_iceberg::manifest_paths).await?);
        let mut files = BTreeSet::new();
        // Without gc.enabled, the data files may belong to another table.
        if table.gc_enabled() {
            files = self.paths_in_all(Vec::from_iter(manifests.clone()), skep_iceberg::content_paths).await?;
        }
        files.append(&mut manifests);
        files.extend([named.manifest_lists, named.statistics, named.previous_metadata].into_iter().flatten());
        Ok(files)
    }

    async fn paths_in_all(&self, files: Vec<String>, decode: PathsIn) -> Result<BTreeSet<String>> {
        let mut reads = stream::iter(files).map(|file| self.paths_in(file, decode)).buffer_unordered(MANIFESTS_AT_ONCE);
        let mut paths = BTreeSet::new();
        while let Some(more) = reads.try_next().await? {
            paths.extend(more);
        }
        Ok(paths)
    }

    async fn paths_in(&self, file: String, decode: PathsIn) -> Result<Vec<String>> {
        let read = async { self.storage.read(&Location::parse(&file)?, MAX_FILE_BYTES as u64).await };
        let paths = match read.await {
            Ok(content) => compute(UNKNOWN_SIZE, move || Ok(decode(&content)?)).await,
            // Spark deletes the files itself, and then asks for a purge.
            Err(StorageError::NotFound { .. }) => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        };
        match paths {
            Err(error) if !matches!(error.failure, Failure::Internal | Failure::Unavailable) => {
                tracing::warn!(?file, ?error, "A purge leaves the files that an unreadable manifest lists");
                Ok(Vec::new())
            }
            paths => paths,
        }
    }
}
