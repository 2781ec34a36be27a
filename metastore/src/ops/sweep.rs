//! Makes the deletion of directories survive a crash.
//!
//! Their files are listed before the drop, and the list is stored with it. Whoever resumes the job deletes only files
//! that are on that list and unchanged, because an engine may have written a successor's there, under the same names.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skep_storage::{ListedFile, Location, LocationKey};

use super::deletion::{Disposal, Neighbours, concurrently, log_kept, report};
use super::leases::Lease;
use super::{Metastore, moves};
use crate::error::{Error, Result};
use crate::store::jobs::{Kind, Work, location_text};
use crate::store::places::Subject;
use crate::store::{Db, Tx};

/// Recording these takes 20 MB, while every replica's writes wait.
pub(super) const MAX_RECORDED_FILES: usize = 1_000_000;

/// Whose directory it was.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Owner {
    Database,
    Table,
    /// Some partitions of the table with this id, which lives on.
    PartitionsOf(i64),
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Inventory {
    #[serde(with = "location_text")]
    directory: Location,
    owner: Owner,
    /// The `fingerprint` of each file, ascending.
    files: Vec<u64>,
}

impl Inventory {
    pub(super) fn new(directory: Location, owner: Owner, files: &[ListedFile]) -> Self {
        let mut files: Vec<u64> = files.iter().map(fingerprint).collect();
        files.sort_unstable();
        Self { directory, owner, files }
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
        let directories = doomed.directories();
        if !directories.is_empty() {
            moves::check_not_being_copied(tx.db(), &directories)?;
        }
        let still: HashSet<&str> = directories.iter().map(Location::as_str).collect();
        let directories = self.inventories.iter().filter(|each| still.contains(each.directory.as_str())).cloned();
        let sweep = Sweep { directories: directories.collect(), to_trash: doomed.to_trash };
        Ok(Deletion { lease: sweep.record(tx, self.lease)?, doomed, sweep })
    }
}

/// What a committed drop has yet to delete.
pub(super) struct Deletion {
    pub(super) doomed: Doomed,
    sweep: Sweep,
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
        let mut inventories: Vec<Inventory> = inventories.collect::<Result<_>>()?;
        let files: usize = inventories.iter().map(|each| each.files.len()).sum();
        if files > MAX_RECORDED_FILES {
            tracing::warn!(files, "A drop has too many files to record, so its deletion will not resume after a crash");
            inventories.clear();
        }
        Ok(Stock { inventories, lease: self.settings.job_lease })
    }

    /// Deletes the directories whole, since the client waits with its successor for the reply. On an object store,
    /// where deletion may outlast its patience, only the recorded files go.
    pub(super) async fn delete_now(&self, Deletion { doomed, sweep, lease }: Deletion) {
        let trash = self.trash(doomed.to_trash);
        let recorded: HashMap<_, _> = sweep.directories.iter().map(|each| (each.directory.as_str(), each)).collect();
        let delete = async {
            let mut outcome = Ok(());
            for group in doomed.directories.chunk_by(|(_, one, _), (_, other, _)| one == other) {
                let deletions = group.iter().map(|(directory, owner, _)| async {
                    if let Some(lease) = &lease {
                        // After a long pause, the client has given up waiting.
                        self.confirm(lease).await?;
                    }
                    let Some(spared) = spared(self.neighbours_after(directory, *owner).await?, *owner) else {
                        log_kept(directory);
                        return Ok(());
                    };
                    match recorded.get(directory.as_str()).filter(|_| self.is_on_object_store(directory)) {
                        Some(inventory) => {
                            self.delete_recorded(inventory, spared.clone(), trash).await?;
                            Ok(self.storage.prune_directories(directory, spared).await?)
                        }
                        None => Ok(self.storage.delete_tree(directory, spared, trash).await?),
                    }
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

    /// A successor in the same directory keeps that, and its own files. It must not inherit the recorded ones.
    async fn sweep_directory(&self, inventory: &Inventory, trash: Option<&Location>) -> Result<()> {
        let Inventory { directory, owner, .. } = inventory;
        let found = self.neighbours_after(directory, *owner).await?;
        let mut without_successor = found.clone();
        without_successor.forget_tenant();
        match spared(without_successor, *owner) {
            Some(spared) => self.delete_recorded(inventory, spared, trash).await?,
            None => log_kept(directory),
        }
        let Some(spared) = spared(found, *owner) else { return Ok(()) };
        Ok(self.storage.prune_directories(directory, spared).await?)
    }

    async fn delete_recorded(
        &self,
        Inventory { directory, files: recorded, .. }: &Inventory,
        spared: Vec<LocationKey>,
        trash: Option<&Location>,
    ) -> Result<()> {
        let present = self.storage.list_files(directory, spared.clone()).await?.into_iter();
        let files = present.filter(|file| recorded.binary_search(&fingerprint(file)).is_ok()).map(|file| file.location);
        Ok(match trash {
            Some(trash) => self.storage.trash_files(directory, files.collect(), spared, trash).await,
            None => self.storage.delete_files(directory, files.collect(), spared).await,
        }?)
    }

    /// The neighbours of a directory whose owner is gone.
    async fn neighbours_after(&self, directory: &Location, owner: Owner) -> Result<Neighbours> {
        let subject = match owner {
            Owner::PartitionsOf(table) => Subject::Partitions(table, Arc::default()),
            Owner::Database | Owner::Table => Subject::Absent,
        };
        self.neighbours(directory, &subject).await
    }
}

fn spared(found: Neighbours, owner: Owner) -> Option<Vec<LocationKey>> {
    if owner == Owner::Database { found.spared_by_database() } else { found.spared_by_table() }
}

/// Names one state of one file.
fn fingerprint(file: &ListedFile) -> u64 {
    digest(file.stamp, file.location.as_str())
}

/// Jobs store these, so the function never changes.
pub(super) fn digest(number: u64, text: &str) -> u64 {
    let digest = Sha256::new().chain_update(number.to_be_bytes()).chain_update(text).finalize();
    digest.first_chunk().copied().map_or(0, u64::from_be_bytes)
}
