//! What may be deleted: the files of dropped objects, and nothing else.

use std::collections::HashSet;

use futures_util::StreamExt;
use skep_idl::hive::Table;
use skep_storage::{Location, LocationKey, Storage};

use super::leases::Lease;
use super::{Metastore, moves};
use crate::error::{Error, Result};
use crate::store::Db;
use crate::store::partition_reads::Parent;
use crate::store::places::{self, Subject};
use crate::table_facts::{TableFacts, is_true};

const DIRECTORIES_AT_ONCE: usize = 8;
const PATIENCE_MILLIS: i64 = 24 * 3600 * 1000;

/// What becomes of a dropped object's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Disposal {
    Keep,
    /// To the trash, if there is one.
    Trash,
    Purge,
}

impl Disposal {
    /// What a client's wish comes to for the files of `table`.
    pub(super) fn for_table(self, table: &Table) -> Self {
        if self == Self::Keep || !table.owns_its_data() { Self::Keep } else { self.or_purge(table) }
    }

    pub(super) fn or_purge(self, table: &Table) -> Self {
        if is_true(table.parameter("auto.purge")) || is_true(table.parameter("skip.trash")) {
            Self::Purge
        } else {
            self
        }
    }
}

/// What else lives at, above or below a place.
#[derive(Clone)]
pub(super) struct Neighbours {
    place: LocationKey,
    /// Tables, partitions, and both ends of the moves that are under way.
    data: Vec<LocationKey>,
    databases: Vec<LocationKey>,
    /// Whether it is the top of a file system, or holds a warehouse, the trash or the store.
    is_protected: bool,
}

impl Neighbours {
    fn lies_in_other_data(&self) -> bool {
        self.data.iter().any(|other| other.contains(&self.place))
    }

    fn is_no_root(&self) -> bool {
        !self.is_protected && self.databases.is_empty()
    }

    /// For a database that is about to be dropped.
    pub(super) fn forget_own_database(&mut self) {
        self.databases.retain(|database| *database != self.place);
    }

    /// Overlooks a table or a partition that lies exactly here.
    pub(super) fn forget_tenant(&mut self) {
        self.data.retain(|other| *other != self.place);
    }

    /// The places to spare when it is deleted on a table's behalf, or `None` if it must stay whole.
    pub(super) fn spared_by_table(self) -> Option<Vec<LocationKey>> {
        (self.is_no_root() && !self.lies_in_other_data()).then_some(self.data)
    }

    pub(super) fn spared_by_database(self) -> Option<Vec<LocationKey>> {
        let stays = self.is_protected || self.databases.contains(&self.place) || self.lies_in_other_data();
        (!stays).then(|| [self.data, self.databases].concat())
    }

    /// A table that shares the directory may have been registered from the same files.
    pub(super) fn spared_by_purge(self) -> Option<Vec<LocationKey>> {
        (!self.place.is_root() && !self.lies_in_other_data()).then_some(self.data)
    }
}

/// Refuses a drop, before it happens, whose files would be left for the next table of that name to find.
pub(super) fn deletable(
    storage: &Storage,
    locations: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<Location>> {
    let check = |location: Location| match storage.check_served(&location) {
        Ok(()) => Ok(location),
        Err(error) => {
            Err(Error::Storage(format!("Cannot delete the files: {error}. Or drop it without deleting its data")))
        }
    };
    locations.into_iter().map(|location| check(Location::parse(location.as_ref())?)).collect()
}

impl Metastore {
    /// Empties the directories of a live table. If one of them has to stay whole, none is touched.
    pub(super) async fn empty_directories(
        &self,
        directories: &[Location],
        subject: &Subject,
        disposal: Disposal,
    ) -> Result<()> {
        let mut spared = Vec::new();
        for directory in directories {
            let in_use =
                || Error::InvalidOperation(format!("Cannot empty {directory}: it is a root, or another table uses it"));
            spared.push(self.neighbours(directory, subject).await?.spared_by_table().ok_or_else(in_use)?);
        }
        for (directory, spared) in directories.iter().zip(spared) {
            self.storage.empty_directory(directory, spared, self.trash(disposal == Disposal::Trash)).await?;
        }
        Ok(())
    }

    /// Removes those of `directories`, given parents first, that are empty and that nothing live lies in.
    pub(super) async fn remove_unused_directories(&self, directories: Vec<Location>, subject: &Subject) {
        for directory in directories.iter().rev() {
            let remove = async {
                let found = self.neighbours(directory, subject).await?;
                if found.is_no_root() && !found.data.iter().any(|other| found.place.contains(other)) {
                    self.storage.remove_if_empty(directory).await?;
                }
                Ok(())
            };
            report(directory, &remove.await);
        }
    }

    /// Whether a directory can go elsewhere without taking anything from others.
    pub(super) async fn is_movable(&self, directory: &Location, subject: Subject) -> Result<bool> {
        let found = self.neighbours(directory, &subject).await?;
        Ok(found.is_no_root() && found.data.is_empty())
    }

    pub(super) async fn without_escapes(&self, table: &Parent, mut directories: Vec<Location>) -> Vec<Location> {
        let escapes = self.escapes(table, directories.clone()).await;
        escapes.iter().for_each(log_kept);
        directories.retain(|directory| !escapes.contains(directory));
        directories
    }

    /// The directories that seem to lie in `table`, but that a symbolic link puts outside it.
    pub(super) async fn escapes(&self, table: &Parent, directories: Vec<Location>) -> Vec<Location> {
        let roots = table.base.as_deref().into_iter().chain(table.table.location().map(|location| location.as_str()));
        let roots: Vec<Location> = roots.filter_map(|root| Location::parse(root).ok()).collect();
        let mut outside = Vec::new();
        for directory in directories {
            let escapes = async {
                let is_below =
                    |root: &&Location| root.key() != directory.key() && root.key().contains(&directory.key());
                let Some(root) = roots.iter().find(is_below) else { return Ok(false) };
                // The directory itself may be a link, which is then removed and not followed.
                let parent = self.storage.identity(&directory.join("..")?).await?;
                Ok::<_, Error>(!self.storage.identity(root).await?.contains(&parent))
            };
            if !matches!(escapes.await, Ok(false)) {
                outside.push(directory);
            }
        }
        outside
    }

    pub(super) async fn neighbours(&self, location: &Location, subject: &Subject) -> Result<Neighbours> {
        let (place, spelled, subject) = (self.storage.identity(location).await?, location.key(), subject.clone());
        let is_protected = place.is_root() || self.protected.iter().any(|protected| place.contains(protected));
        let read = move |db: &mut Db| {
            let mut data = places::links_within(db, &place, &spelled, &subject)?;
            let mut databases = Vec::new();
            // A key that was stored before its file system or its mount was configured is as it was spelled.
            for root in HashSet::from([&place, &spelled]) {
                let real = |key: LocationKey| match key.as_str().strip_prefix(root.as_str()) {
                    Some("") => place.clone(),
                    None => {
                        place.ancestors().last().map_or(place.clone(), |above| LocationKey::from_stored(above.into()))
                    }
                    Some(rest) => place.join(rest.trim_end_matches('/')),
                };
                let real = |key| if *root == place { key } else { real(key) };
                data.extend(places::data_overlapping(db, root, &subject)?.into_iter().map(real));
                databases.extend(places::databases_within(db, root)?.into_iter().map(real));
            }
            let found = Neighbours { databases, data, place: place.clone(), is_protected };
            Ok((found, moves::ends_under_way(db)?))
        };
        // In one snapshot, a directory on its way shows either as a move or as its owner's new location.
        let (mut found, under_way) = self.store.read(move |db| db.snapshot(&read)).await?;
        for end in &under_way {
            let end = self.storage.identity(end).await?;
            found.data.extend((end.contains(&found.place) || found.place.contains(&end)).then_some(end));
        }
        Ok(found)
    }

    pub(super) fn trash(&self, wanted: bool) -> Option<&Location> {
        self.settings.trash.as_ref().filter(|_| wanted)
    }

    /// Logs a job's failure to delete, and passes it on unless the job has been failing for a day.
    pub(super) fn unless_hopeless(&self, lease: &Lease, directory: &Location, outcome: Result<()>) -> Result<()> {
        report(directory, &outcome);
        if outcome.is_err() && self.clock.now() - lease.job.started_at > PATIENCE_MILLIS {
            tracing::error!(location = directory.as_str(), "Giving up a deletion that has failed for a day");
            return Ok(());
        }
        outcome
    }
}

/// Awaits the work on several directories, some at a time. The outcomes keep its order.
pub(super) async fn concurrently<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    futures_util::stream::iter(work).buffered(DIRECTORIES_AT_ONCE).collect().await
}

pub(super) fn log_kept(directory: &Location) {
    tracing::warn!(location = directory.as_str(), "Keeping files: the place is a root, in use, or behind a link");
}

pub(super) fn report(directory: &Location, outcome: &Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(location = directory.as_str(), error = error.to_string(), "Cannot delete files");
    }
}
