//! Makes the deletion of directories survive a crash.
//!
//! Their files are listed before the drop, and the list is stored with it. Whoever resumes the job deletes only files
//! that are on that list and unchanged, because an engine may have written a successor's there, under the same names.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skep_storage::{ListedFile, Location, LocationKey};

use super::Metastore;
use super::deletion::{Disposal, Neighbours, concurrently, log_kept, report};
use super::leases::Lease;
use crate::error::{Error, Result};
use crate::store::jobs::{Kind, Work, location_text};
use crate::store::places::Subject;
use crate::store::{Db, Tx};

/// Whose directory it was.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Owner {
    Database,
    Table,
    /// Some partitions of the table with this id, which lives on.
    PartitionsOf(i64),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Inventory {
    #[serde(with = "location_text")]
    directory: Location,
    owner: Owner,
    /// The `fingerprint` of each file.
    files: Vec<u64>,
}

impl Inventory {
    pub(super) fn new(directory: Location, owner: Owner, files: &[ListedFile]) -> Self {
        Self { directory, owner, files: files.iter().map(fingerprint).collect() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sweep {
    pub(super) directories: Vec<Inventory>,
    pub(super) to_trash: bool,
}

impl Work for Sweep {
    const KIND: Kind = Kind::Sweep;
}

impl Sweep {
    pub(super) fn record(&self, tx: &mut Tx, length: Duration) -> Result<Option<Lease>> {
        (!self.directories.is_empty()).then(|| Lease::on_new_job(tx, self, length)).transpose()
    }
}

/// The directories that go with a drop, in the order of their deletion.
#[derive(Default)]
pub(super) struct Doomed {
    /// With each, what it is to the catalog until the drop.
    directories: Vec<(Location, Owner, Subject)>,
    to_trash: bool,
}

impl Doomed {
    pub(super) fn new(disposal: Disposal) -> Self {
        Self { directories: Vec::new(), to_trash: disposal == Disposal::Trash }
    }

    pub(super) fn with(mut self, directories: Vec<Location>, owner: Owner, subject: &Subject) -> Self {
        self.directories.extend(directories.into_iter().map(|directory| (directory, owner, subject.clone())));
        self
    }

    pub(super) fn directories(&self) -> Vec<Location> {
        self.directories.iter().map(|(directory, ..)| directory.clone()).collect()
    }

    pub(super) fn leave_out(&mut self, directories: &[Location]) {
        self.directories.retain(|(directory, ..)| !directories.contains(directory));
    }
}

/// What the directories of a drop held just before it.
pub(super) struct Stock {
    inventories: Vec<Inventory>,
    lease: Duration,
}

impl Stock {
    /// Stores the job in the drop's transaction. `doomed` is what that transaction found, which may differ by now.
    pub(super) fn record(&self, tx: &mut Tx, doomed: Doomed) -> Result<Deletion> {
        let still: HashSet<&str> = doomed.directories.iter().map(|(directory, ..)| directory.as_str()).collect();
        let directories = self.inventories.iter().filter(|each| still.contains(each.directory.as_str())).cloned();
        let lease = Sweep { directories: directories.collect(), to_trash: doomed.to_trash }.record(tx, self.lease)?;
        Ok(Deletion { doomed, lease })
    }
}

/// What a committed drop has yet to delete.
pub(super) struct Deletion {
    pub(super) doomed: Doomed,
    lease: Option<Lease>,
}

impl Metastore {
    /// Rehearses the `plan` of a drop, unless the client wants to keep its files.
    pub(super) async fn foresee<T: Send + 'static>(
        &self,
        deletes_files: bool,
        plan: impl Fn(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        if deletes_files { self.store.read(move |db| db.snapshot(&plan).map(Some)).await } else { Ok(None) }
    }

    /// Lists the files of a drop that is about to happen. If they cannot be reached, the drop is refused.
    pub(super) async fn take_stock(&self, doomed: &Doomed) -> Result<Stock> {
        let listings = doomed.directories.iter().map(|(directory, owner, subject)| async move {
            let mut found = self.neighbours(directory, subject).await?;
            if *owner == Owner::Database {
                found.forget_own_database();
            }
            let Some(spared) = spared(found, *owner) else { return Ok(None) };
            let files = self.storage.list_files(directory, spared).await.map_err(|error| {
                Error::Storage(format!("{error}. Nothing was dropped: try again, or drop it without deleting its data"))
            })?;
            Ok(Some(Inventory::new(directory.clone(), *owner, &files)))
        });
        let inventories = concurrently(listings.collect()).await.into_iter().filter_map(Result::transpose);
        Ok(Stock { inventories: inventories.collect::<Result<_>>()?, lease: self.settings.job_lease })
    }

    /// Deletes the directories whole. No successor is in them yet, since the client still waits for the reply.
    pub(super) async fn delete_now(&self, Deletion { doomed, lease }: Deletion) {
        let delete = async {
            let mut outcome = Ok(());
            for group in doomed.directories.chunk_by(|(_, one, _), (_, other, _)| one == other) {
                let deletions = group.iter().map(|(directory, owner, _)| async {
                    if let Some(lease) = &lease {
                        // After a long pause, the client has given up waiting.
                        self.confirm(lease).await?;
                    }
                    let Some(spared) = self.spared_in(directory, *owner).await? else { return Ok(()) };
                    Ok(self.storage.delete_tree(directory, spared, self.trash(doomed.to_trash)).await?)
                });
                let outcomes = concurrently(deletions.collect()).await;
                for ((directory, ..), each) in group.iter().zip(outcomes) {
                    report(directory, &each);
                    outcome = outcome.and(each);
                }
            }
            outcome
        };
        // The drop is committed, so a failure does not fail the request. It is logged, and the job stays.
        let _ = match &lease {
            Some(lease) => self.finish(lease, delete).await,
            None => delete.await,
        };
    }

    pub(super) async fn resume_sweeps(&self) -> Result<()> {
        while let Some((lease, sweep)) = self.adopt::<Sweep>().await? {
            let first = sweep.directories.first().map(|each| each.directory.as_str());
            tracing::info!(location = first, directories = sweep.directories.len(), "Resuming a deletion");
            self.sweep_recorded(&lease, &sweep).await;
        }
        Ok(())
    }

    /// Deletes the recorded files, and the directories that this leaves empty.
    pub(super) async fn sweep_recorded(&self, lease: &Lease, sweep: &Sweep) {
        let delete = async {
            let mut outcome = Ok(());
            for inventory in &sweep.directories {
                let each = self.sweep_directory(inventory, self.trash(sweep.to_trash)).await;
                outcome = outcome.and(self.unless_hopeless(lease, &inventory.directory, each));
            }
            outcome
        };
        // Each failure has been logged.
        let _ = self.finish(lease, delete).await;
    }

    async fn sweep_directory(&self, inventory: &Inventory, trash: Option<&Location>) -> Result<()> {
        let Inventory { directory, owner, files } = inventory;
        let Some(spared) = self.spared_in(directory, *owner).await? else { return Ok(()) };
        let recorded: HashSet<u64> = files.iter().copied().collect();
        let present = self.storage.list_files(directory, spared.clone()).await?.into_iter();
        let files = present.filter(|file| recorded.contains(&fingerprint(file))).map(|file| file.location).collect();
        match trash {
            Some(trash) => self.storage.trash_files(directory, files, spared.clone(), trash).await?,
            None => self.storage.delete_files(directory, files, spared.clone()).await?,
        }
        Ok(self.storage.prune_directories(directory, spared).await?)
    }

    /// The places to spare in a directory whose owner is gone, or `None` if it must stay whole.
    async fn spared_in(&self, directory: &Location, owner: Owner) -> Result<Option<Vec<LocationKey>>> {
        let subject = match owner {
            Owner::PartitionsOf(table) => Subject::Partitions(table, Arc::default()),
            Owner::Database | Owner::Table => Subject::Absent,
        };
        let spared = spared(self.neighbours(directory, &subject).await?, owner);
        if spared.is_none() {
            log_kept(directory);
        }
        Ok(spared)
    }
}

fn spared(found: Neighbours, owner: Owner) -> Option<Vec<LocationKey>> {
    if owner == Owner::Database { found.spared_by_database() } else { found.spared_by_table() }
}

/// Names one state of one file. Jobs store it, so it never changes.
fn fingerprint(file: &ListedFile) -> u64 {
    let digest = Sha256::new().chain_update(file.stamp.to_be_bytes()).chain_update(file.location.as_str()).finalize();
    digest.iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}
