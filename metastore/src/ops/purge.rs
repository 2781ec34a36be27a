//! Deletes listed files of Iceberg tables. A dropped table's purge goes on after a crash.

use skep_access::Caller;
use skep_storage::Location;

use super::Metastore;
use super::deletion::{log_kept, report};
use crate::error::Result;
use crate::name::TableName;
use crate::store::places::Subject;
use crate::store::purges::{self, Purge};

const PATIENCE_MILLIS: i64 = 24 * 3600 * 1000;

impl Metastore {
    /// Runs a purge that was just recorded, and removes the directories that it leaves empty.
    pub(super) async fn purge_now(&self, purge: Purge) {
        let root = purge.root.clone();
        let run = async {
            self.purge(purge).await?;
            match self.neighbours(&root, &Subject::Absent).await?.spared_by_table() {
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
            if outcome.is_err() && self.clock.now() - started_at > PATIENCE_MILLIS {
                tracing::error!(location = root.as_str(), "Giving up a purge that has failed for a day");
                self.store.write(move |tx| purges::delete(tx, id)).await?;
            }
            report(&root, outcome);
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

    async fn purge(&self, Purge { id, root, files, .. }: Purge) -> Result<()> {
        self.delete_listed(&root, files, &Subject::Absent).await?;
        self.store.write(move |tx| purges::delete(tx, id)).await
    }

    async fn delete_listed(&self, root: &Location, files: Vec<Location>, subject: &Subject) -> Result<()> {
        match self.neighbours(root, subject).await?.spared_by_purge() {
            Some(spared) => self.storage.delete_files(root, files, [spared, self.untouchable.clone()].concat()).await?,
            None => log_kept(root),
        }
        Ok(())
    }
}
