//! Deletes listed files. Hive cannot say who else uses a path, so the only guard is the table's own directory.

use skep_idl::calls::GetAllDatabases;
use skep_idl::hive::Table;
use skep_rest_gateway::MetastoreError;
use skep_storage::{Location, LocationKey, StorageError};

use super::Java;
use super::databases::EXTERNAL_WAREHOUSE;
use crate::Result;

impl Java {
    /// The table's directory, unless it is, or holds, the root of a file system, a warehouse or a database.
    pub(super) async fn purge_root(&self, row: &Table) -> Result<Option<Location>> {
        let root = Location::parse(row.sd.as_ref().and_then(|sd| sd.location.as_deref()).unwrap_or_default());
        let root = root.map_err(failed)?;
        if !self.storage.serves(&root) {
            return Err(MetastoreError::Invalid(format!(
                "Cannot delete {root}: the gateway has no such file system. Configure it, or drop without a purge"
            )));
        }
        let place = self.storage.identity(&root).await.map_err(failed)?;
        if place.is_root() || self.roots(&root).await?.iter().any(|other| place.contains(other)) {
            tracing::warn!(location = root.as_str(), "A purge leaves the files of a table that holds a database");
            return Ok(None);
        }
        Ok(Some(root))
    }

    /// Where the warehouses and the databases are. One without a scheme is taken to be on the file system of `base`.
    async fn roots(&self, base: &Location) -> Result<Vec<LocationKey>> {
        let mut roots =
            vec![self.setting("hive.metastore.warehouse.dir").await?, self.setting(EXTERNAL_WAREHOUSE).await?];
        for name in self.client.read(&GetAllDatabases {}).await? {
            match self.stored_database(&name).await {
                Ok(database) => roots.extend([database.location_uri, database.managed_location_uri]),
                Err(MetastoreError::NoSuchDatabase(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let mut places = Vec::new();
        for root in roots.iter().flatten().filter_map(|root| Location::parse(root).ok()?.qualified_by(base).ok()) {
            places.push(self.storage.identity(&root).await.unwrap_or_else(|_| root.key()));
        }
        Ok(places)
    }

    /// Nothing records it, so it does not resume.
    pub(super) async fn purge(&self, root: &Location, files: Vec<Location>) -> Result<()> {
        let purge = async {
            self.storage.delete_files(root, files, Vec::new()).await?;
            self.storage.prune_directories(root, Vec::new()).await
        };
        tracing::info!(location = root.as_str(), "Purging a dropped table");
        purge.await.map_err(|error| {
            MetastoreError::Unfinished(format!("The table was dropped, but files of it remain in {root}: {error}"))
        })?;
        tracing::info!(location = root.as_str(), "Purged a dropped table");
        Ok(())
    }

    pub(super) async fn delete_metadata_files(&self, root: &Location, files: Vec<Location>) -> Result<()> {
        if self.storage.identity(root).await.map_err(failed)?.is_root() {
            return Ok(());
        }
        self.storage.delete_files(root, files, Vec::new()).await.map_err(failed)
    }
}

fn failed(error: StorageError) -> MetastoreError {
    MetastoreError::Failed(error.to_string())
}
