//! Deletes listed files of Iceberg tables. A dropped table's purge goes on after a crash.

use serde::{Deserialize, Serialize};
use skep_access::Caller;
use skep_storage::Location;

use super::Metastore;
use super::deletion::log_kept;
use super::leases::Lease;
use crate::error::Result;
use crate::name::TableName;
use crate::store::jobs::{Kind, Work, location_text};
use crate::store::places::Subject;

#[derive(Serialize, Deserialize)]
pub(super) struct Purge {
    #[serde(with = "location_text")]
    root: Location,
    files: Vec<String>,
}

impl Purge {
    pub(super) fn new(root: Location, files: &[Location]) -> Self {
        Self { root, files: files.iter().map(Location::to_string).collect() }
    }
}

impl Work for Purge {
    const KIND: Kind = Kind::Purge;
}

impl Metastore {
    /// Deletes the recorded files, and the directories that this leaves empty.
    pub(super) async fn purge(&self, lease: &Lease, Purge { root, files }: Purge) {
        let run = async {
            let files = files.iter().map(|file| Location::parse(file)).collect::<Result<_, _>>()?;
            self.delete_listed(&root, files, &Subject::Absent).await?;
            match self.neighbours(&root, &Subject::Absent).await?.spared_by_table() {
                Some(spared) => Ok(self.storage.prune_directories(&root, spared).await?),
                None => Ok(()),
            }
        };
        // The drop is committed, so a failure does not fail the request. It is logged, and the job stays.
        let _ = self.finish(lease, async { self.unless_hopeless(lease, &root, run.await) }).await;
    }

    pub(super) async fn resume_purges(&self) -> Result<()> {
        while let Some((lease, purge)) = self.adopt::<Purge>().await? {
            tracing::info!(location = purge.root.as_str(), files = purge.files.len(), "Resuming a purge");
            self.purge(&lease, purge).await;
        }
        Ok(())
    }

    /// Deletes files that a live Iceberg table no longer needs, if they lie in `root` and no other table does.
    pub async fn delete_obsolete_files(
        &self,
        caller: &Caller,
        table: &TableName,
        root: &Location,
        files: Vec<Location>,
    ) -> Result<()> {
        self.delete_listed(root, files, &Subject::Table(self.table(caller, table).await?.id)).await
    }

    async fn delete_listed(&self, root: &Location, files: Vec<Location>, subject: &Subject) -> Result<()> {
        match self.neighbours(root, subject).await?.spared_by_purge() {
            Some(spared) => self.storage.delete_files(root, files, [spared, self.untouchable.clone()].concat()).await?,
            None => log_kept(root),
        }
        Ok(())
    }
}
