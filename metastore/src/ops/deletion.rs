//! Deletes the files of dropped objects, and nothing else.
//!
//! The drop has been committed by then, so a failure is logged and does not fail the request.

use skep_idl::FastStr;
use skep_storage::{Location, LocationKey, Storage};

use super::Metastore;
use crate::error::{Error, Result};
use crate::store::places;
use crate::store::purges::{self, Purge};

const PURGE_PATIENCE_MILLIS: i64 = 24 * 3600 * 1000;

/// What else lives at, above or below a place.
pub(super) struct Neighbours {
    place: LocationKey,
    tables: Vec<LocationKey>,
    databases: Vec<LocationKey>,
    /// Whether it is the top of a file system, or holds the warehouse or the store.
    is_protected: bool,
}

impl Neighbours {
    fn lies_in_a_table(&self) -> bool {
        self.tables.iter().any(|table| table.contains(&self.place))
    }

    /// The places to spare when it is deleted on a table's behalf, or `None` if it must stay whole.
    pub(super) fn spared_by_table(self) -> Option<Vec<LocationKey>> {
        (!self.is_protected && self.databases.is_empty() && !self.lies_in_a_table()).then_some(self.tables)
    }

    pub(super) fn spared_by_database(self) -> Option<Vec<LocationKey>> {
        let stays = self.is_protected || self.databases.contains(&self.place) || self.lies_in_a_table();
        (!stays).then(|| [self.tables, self.databases].concat())
    }
}

/// Refuses a drop, before it happens, whose files would be left for the next table of that name to find.
pub(super) fn deletable<'a>(
    storage: &Storage,
    locations: impl IntoIterator<Item = &'a FastStr>,
) -> Result<Vec<Location>> {
    let check = |location: &FastStr| match Location::parse(location)? {
        location if storage.serves(&location) => Ok(location),
        location => Err(Error::Storage(format!(
            "Cannot delete {location}: only local files are served. Drop it without deleting its data"
        ))),
    };
    locations.into_iter().map(check).collect()
}

impl Metastore {
    pub(super) async fn delete_table_directories(&self, directories: Vec<Location>) {
        self.delete_directories(directories, Neighbours::spared_by_table).await;
    }

    pub(super) async fn delete_database_directories(&self, directories: Vec<Location>) {
        self.delete_directories(directories, Neighbours::spared_by_database).await;
    }

    /// Removes empty directories that were made for a change that failed, unless a racing change has claimed them.
    pub(super) async fn remove_unused_directories(&self, directories: Vec<Location>) {
        for directory in directories.iter().rev() {
            let remove = async {
                let found = self.neighbours(directory).await?;
                if !found.is_protected && !found.tables.contains(&found.place) && found.databases.is_empty() {
                    self.storage.remove_if_empty(directory).await?;
                }
                Ok(())
            };
            report(directory, remove.await);
        }
    }

    /// Runs a purge that was just recorded, and removes the directories that it leaves empty.
    pub(super) async fn purge_now(&self, purge: Purge) {
        let root = purge.root.clone();
        let run = async {
            self.purge(purge).await?;
            match self.neighbours(&root).await?.spared_by_table() {
                Some(spared) => Ok(self.storage.prune_directories(&root, spared).await?),
                None => Ok(()),
            }
        };
        report(&root, run.await);
    }

    /// Finishes the purges that a crash or a failure interrupted. A successor may own the directories by now.
    pub(super) async fn resume_purges_started_by(&self, time: i64) -> Result<()> {
        let mut after = 0;
        while let Some(purge) = self.store.read(move |db| purges::next(db, after, time)).await? {
            let (id, root, started_at) = (purge.id, purge.root.clone(), purge.started_at);
            after = id;
            tracing::info!(location = root.as_str(), files = purge.files.len(), "Resuming a purge");
            let outcome = self.purge(purge).await;
            if outcome.is_err() && self.clock.now() - started_at > PURGE_PATIENCE_MILLIS {
                tracing::error!(location = root.as_str(), "Giving up a purge that has failed for a day");
                self.store.write(move |tx| purges::delete(tx, id)).await?;
            }
            report(&root, outcome);
        }
        Ok(())
    }

    async fn purge(&self, Purge { id, root, files, .. }: Purge) -> Result<()> {
        let found = self.neighbours(&root).await?;
        // A table that shares the directory may have been registered from the same files.
        if found.place.is_root() || found.lies_in_a_table() {
            log_kept(&root);
        } else {
            self.storage.delete_files(&root, files, found.tables).await?;
        }
        self.store.write(move |tx| purges::delete(tx, id)).await
    }

    async fn delete_directories(&self, directories: Vec<Location>, spared: fn(Neighbours) -> Option<Vec<LocationKey>>) {
        for directory in &directories {
            let delete = async {
                match spared(self.neighbours(directory).await?) {
                    Some(spared) => self.storage.delete_tree(directory, spared).await?,
                    None => log_kept(directory),
                }
                Ok(())
            };
            report(directory, delete.await);
        }
    }

    pub(super) async fn neighbours(&self, location: &Location) -> Result<Neighbours> {
        let place = self.storage.identity(location).await?;
        let is_protected = place.is_root() || self.protected.iter().any(|protected| place.contains(protected));
        self.store
            .read(move |db| {
                let tables = places::tables_overlapping(db, &place, None)?;
                Ok(Neighbours {
                    databases: places::databases_within(db, &place)?,
                    tables,
                    place: place.clone(),
                    is_protected,
                })
            })
            .await
    }
}

fn log_kept(directory: &Location) {
    tracing::warn!(
        location = directory.as_str(),
        "Keeping the files of a dropped object: the place is a root or in use"
    );
}

fn report(directory: &Location, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(location = directory.as_str(), error = error.to_string(), "Cannot delete files");
    }
}
