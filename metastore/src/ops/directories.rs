//! Directories that are made for a change, and removed if it fails.

use skep_storage::Location;

use super::{Metastore, moves};
use crate::error::{Error, Result};
use crate::store::places::Subject;

impl Metastore {
    /// Makes `directories`, then awaits `change`. If that fails, those that were missing go again.
    pub(super) async fn with_directories<T>(
        &self,
        mut directories: Vec<Location>,
        subject: Subject,
        change: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut made = Vec::new();
        directories.retain(|directory| self.storage.serves(directory));
        let on_objects: Vec<_> = directories.iter().filter(|each| self.is_on_object_store(each)).cloned().collect();
        if !on_objects.is_empty() {
            self.store.read(move |db| moves::check_not_being_copied(db, &on_objects)).await?;
        }
        let outcome = match self.storage.make_directories(directories, &mut made).await {
            Ok(()) => change.await,
            Err(error) => Err(error.into()),
        };
        if !matches!(outcome, Ok(_) | Err(Error::OutcomeUnknown(_))) {
            self.remove_unused_directories(made, &subject).await;
        }
        outcome
    }

    pub(super) fn is_on_object_store(&self, directory: &Location) -> bool {
        self.storage.moves_by_copy(directory, directory)
    }
}
