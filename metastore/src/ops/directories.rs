//! Directories that are made for a change, and removed if it fails.

use skep_storage::Location;

use super::Metastore;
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
        let outcome = match self.storage.make_directories(directories, &mut made).await {
            Ok(()) => change.await,
            Err(error) => Err(error.into()),
        };
        if !matches!(outcome, Ok(_) | Err(Error::OutcomeUnknown(_))) {
            self.remove_unused_directories(made, &subject).await;
        }
        outcome
    }
}
