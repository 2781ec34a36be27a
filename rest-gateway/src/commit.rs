//! Moves the pointers of one or more tables, all or none.
//!
//! A commit waits its turn, works out the new metadata, writes the files durably, and asks the metastore to swap the
//! pointers if they are still the ones it read. It has three outcomes: applied; certainly not applied, and then its
//! files are deleted; or unknown, and then they stay.

use std::sync::Arc;
use std::time::Duration;

use skep_storage::{Location, Storage};

use crate::edit::{Edit, Prepared};
use crate::error::{Error, Failure, Result};
use crate::gateway::Gateway;
use crate::idempotency::{Answer, Ticket};
use crate::metastore::{Change, LockId, Metastore, MetastoreError, Revision, TableCommit, TableName};
use crate::names::Subject;
use crate::queue::Place;
use crate::reply::Reply;
use crate::request::Request;
use crate::versions::Version;

/// How often a change is worked out again because a Thrift client or another node came first.
pub(crate) const MAX_ATTEMPTS: u32 = 10;

/// The edits of one request.
struct Batch<'a> {
    request: &'a Request,
    names: &'a [TableName],
    edits: &'a [Edit],
    ticket: &'a Ticket,
    /// Whether the reply is the first table's metadata, or empty.
    shows_metadata: bool,
}

impl Batch<'_> {
    fn subject(&self) -> Subject {
        self.edits.first().map_or(Subject::Table, Edit::subject)
    }

    fn answer(&self, prepared: &[Prepared]) -> Answer {
        match (self.names.first(), prepared.first()) {
            (Some(name), Some(first)) if self.shows_metadata => {
                Answer::metadata(self.subject(), name, &first.version.file)
            }
            _ => Answer::NoContent,
        }
    }
}

/// A table after a commit.
struct Landed {
    version: Arc<Version>,
    obsolete_files: Vec<String>,
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn commit_one(
        &self,
        request: &Request,
        ticket: &Ticket,
        name: TableName,
        edit: Edit,
    ) -> Result<Reply> {
        self.commit(Batch { request, names: &[name], edits: &[edit], ticket, shows_metadata: true }).await
    }

    pub(crate) async fn commit_together(
        &self,
        request: &Request,
        ticket: &Ticket,
        names: &[TableName],
        edits: &[Edit],
    ) -> Result<Reply> {
        self.commit(Batch { request, names, edits, ticket, shows_metadata: false }).await
    }

    pub(crate) async fn turn(&self, names: &[TableName]) -> Result<Vec<Place<'_>>> {
        let turn = tokio::time::timeout(self.settings.request_timeout, self.queues.turn(names)).await;
        turn.map_err(|_| Failure::Unavailable.because("Too many changes to this table are waiting"))
    }

    async fn commit(&self, batch: Batch<'_>) -> Result<Reply> {
        let turn = self.turn(batch.names).await?;
        let mut lock = None;
        let landed = self.contend(&batch, &mut lock).await;
        self.release(batch.request, &mut lock).await;
        drop(turn);

        let landed = landed?;
        for (name, table) in batch.names.iter().zip(&landed).filter(|(_, table)| !table.obsolete_files.is_empty()) {
            if let Err(error) = self.delete_obsolete_files(batch.request, name, table).await {
                tracing::warn!(?error, "Cannot delete old metadata files");
            }
        }
        Ok(landed
            .first()
            .filter(|_| batch.shows_metadata)
            .map_or_else(Reply::no_content, |first| first.version.reply()))
    }

    /// Tries without a lock, which is the usual case. Once it meets a Thrift client's lock it joins the queue for one,
    /// since polling could starve behind a stream of such clients. A metastore that checks no locks gets one first.
    async fn contend(&self, batch: &Batch<'_>, lock: &mut Option<LockId>) -> Result<Vec<Landed>> {
        let request = batch.request;
        let refused = |error| Error::about(batch.subject(), error);
        let is_update = batch.edits.iter().any(|edit| matches!(edit, Edit::Update(_)));
        if is_update && !self.metastore.abilities().await?.checks_locks {
            *lock = Some(self.queue_for_lock(batch).await?);
        }
        let mut attempts = 0;
        loop {
            attempts += 1;
            let mut prepared = Vec::with_capacity(batch.edits.len());
            for (name, edit) in batch.names.iter().zip(batch.edits) {
                prepared.push(self.prepare(request, name, edit).await?);
            }
            self.write_files(&prepared).await?;
            let error = match self.swap(batch, &prepared, *lock).await {
                Ok(revisions) => return Ok(self.remember(prepared, revisions)),
                Err(error @ MetastoreError::OutcomeUnknown(_)) => return Err(refused(error)),
                Err(error) => error,
            };
            self.discard_files(&prepared).await;
            match error {
                _ if attempts == MAX_ATTEMPTS => return Err(refused(error)),
                MetastoreError::Locked(_) => {
                    self.release(request, lock).await;
                    *lock = Some(self.queue_for_lock(batch).await?);
                }
                // Random, so that two nodes do not collide again.
                MetastoreError::Modified(_) => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(..2 * u64::from(attempts)))).await;
                }
                // The next attempt finds the newcomer, and words the refusal to suit the edit.
                MetastoreError::TableExists(..) => {}
                _ => return Err(refused(error)),
            }
        }
    }

    async fn queue_for_lock(&self, batch: &Batch<'_>) -> Result<LockId> {
        // Counted from the request's arrival, or writers in line would each wait in full.
        let wait = self.settings.lock_wait.saturating_sub(batch.request.arrived.elapsed());
        let lock = self.metastore.lock(&batch.request.caller, batch.names, wait).await;
        lock.map_err(|error| Error::about(batch.subject(), error))
    }

    async fn write_files(&self, prepared: &[Prepared]) -> Result<()> {
        for (done, table) in prepared.iter().enumerate() {
            let Some(content) = table.content.clone() else { continue };
            if let Err(error) = self.storage.create_file(&table.version.file, content).await {
                self.discard_files(prepared.get(..done).unwrap_or_default()).await;
                let error = Error::from_write(error);
                if error.failure == Failure::Unavailable {
                    // The store may have taken the file all the same. The client need not wait for another timeout.
                    tokio::spawn(discard(self.storage.clone(), table.version.file.clone()));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    async fn swap(
        &self,
        batch: &Batch<'_>,
        prepared: &[Prepared],
        holding: Option<LockId>,
    ) -> Result<Vec<Revision>, MetastoreError> {
        let receipt = batch.ticket.receipt(|| batch.answer(prepared));
        // One table that does not change is a plain read. Several must still be shown to stand so at one instant.
        if let [Prepared { commit: TableCommit::Update { edit: None, .. }, replaces, .. }] = prepared {
            return self.record(batch.request, receipt).await.map(|()| Vec::from_iter(*replaces));
        }
        let tables = prepared.iter().map(|table| table.commit.clone()).collect();
        self.metastore.apply(&batch.request.caller, Change::Commit { tables, holding }, receipt).await
    }

    fn remember(&self, prepared: Vec<Prepared>, revisions: Vec<Revision>) -> Vec<Landed> {
        let land = |(table, revision): (Prepared, Revision)| {
            if let Some(replaced) = table.replaces.filter(|replaced| *replaced != revision) {
                self.versions.forget(replaced);
            }
            Landed { version: self.versions.insert(revision, table.version), obsolete_files: table.obsolete_files }
        };
        prepared.into_iter().zip(revisions).map(land).collect()
    }

    async fn discard_files(&self, prepared: &[Prepared]) {
        for file in prepared.iter().filter(|table| table.content.is_some()).map(|table| &table.version.file) {
            discard(self.storage.clone(), file.clone()).await;
        }
    }

    async fn release(&self, request: &Request, lock: &mut Option<LockId>) {
        if let Some(lock) = lock.take()
            && let Err(error) = self.metastore.unlock(&request.caller, lock).await
        {
            tracing::warn!(?error, "Cannot release a commit's lock, which will lapse instead");
        }
    }

    /// The paths come from the metadata log, which whoever wrote a registered file was free to fill.
    async fn delete_obsolete_files(&self, request: &Request, name: &TableName, table: &Landed) -> Result<()> {
        let current = &table.version.file;
        let files = table.obsolete_files.iter().filter_map(|file| Location::parse(file).ok());
        let mut files: Vec<Location> = files.filter(is_metadata_file).collect();
        for root in [folder_of(current)?, Location::parse(table.version.document().await?.location())?] {
            let place = root.key();
            let inside: Vec<Location> = files.extract_if(.., |file| place.contains(&file.key())).collect();
            if !inside.is_empty() {
                self.metastore.delete_obsolete_files(&request.caller, name, &root, inside).await?;
            }
        }
        Ok(())
    }
}

/// Whether it is named as Iceberg's metadata is. No other file is deleted as obsolete.
pub fn is_metadata_file(file: &Location) -> bool {
    [".metadata.json", ".metadata.json.gz"].iter().any(|ending| file.as_str().ends_with(ending))
}

async fn discard(storage: Storage, file: Location) {
    let deletion = async { storage.delete_files(&folder_of(&file)?, vec![file], Vec::new()).await };
    if let Err(error) = deletion.await {
        tracing::warn!(?error, "Cannot delete the metadata file of a commit that was not applied");
    }
}

fn folder_of(file: &Location) -> Result<Location, skep_storage::StorageError> {
    Location::parse(file.as_str().trim_end_matches(|c| c != '/'))
}
