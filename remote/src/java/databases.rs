//! Reads and changes databases, and finds where tables go.

use skep_idl::calls::{AlterDatabase, CreateDatabase, DropDatabase, GetConfigValue, GetDatabase, GetDatabaseReq};
use skep_idl::hive::{Database, GetDatabaseRequest};
use skep_idl::{Exception, FastStr};
use skep_rest_gateway::{DatabaseEdit, MetastoreError, TableName};
use skep_storage::Location;

use super::outcome::settle;
use super::{Java, names};
use crate::{CallError, Result};

pub(super) const EXTERNAL_WAREHOUSE: &str = "hive.metastore.warehouse.external.dir";
/// Gateways lock this table name to take turns at a database's properties. A lock on the database would stop commits.
const PROPERTIES_LOCK: &str = "skep namespace properties";

impl Java {
    /// The database without Hive 4's translation, which shows another location than it stores.
    pub(super) async fn stored_database(&self, name: &str) -> Result<Database> {
        let request = GetDatabaseRequest {
            name: Some(names::of_database(name)?),
            // Unlike the other requests, this one has no default.
            catalog_name: Some(self.default_catalog().await?),
            processor_capabilities: Some(vec!["MANAGERAWMETADATA".into()]),
            processor_identifier: Some("Skep gateway".into()),
        };
        match self.client.read(&GetDatabaseReq { request: Some(request) }).await {
            Err(CallError::UnknownMethod(_)) => self.translated_database(name).await,
            found => found.map_err(|error| about_database(name, error)),
        }
    }

    async fn default_catalog(&self) -> Result<FastStr> {
        match self.setting("metastore.catalog.default").await {
            // Hive 2 has no catalogs, and shows no key of this form.
            Ok(None) | Err(MetastoreError::Failed(_)) => Ok("hive".into()),
            found => found.map(Option::unwrap_or_default),
        }
    }

    async fn translated_database(&self, name: &str) -> Result<Database> {
        let call = GetDatabase { name: Some(names::of_database(name)?) };
        self.client.read(&call).await.map_err(|error| about_database(name, error))
    }

    pub(super) async fn missing_database(&self, name: &str) -> Option<MetastoreError> {
        self.stored_database(name).await.err().filter(|error| matches!(error, MetastoreError::NoSuchDatabase(_)))
    }

    async fn database_if_any(&self, name: &str) -> Result<Option<Database>> {
        match self.stored_database(name).await {
            Err(MetastoreError::NoSuchDatabase(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A key of the server's configuration, unless it is empty.
    pub(super) async fn setting(&self, key: &'static str) -> Result<Option<FastStr>> {
        let value =
            self.client.read(&GetConfigValue { name: Some(key.into()), default_value: Some("".into()) }).await?;
        Ok(Some(value).filter(|value| !value.is_empty()))
    }

    pub(super) async fn default_table_location(&self, name: &TableName) -> Result<Location> {
        let table = names::folded(&name.table)?;
        // With two warehouses, Hive refuses an external table in the one for managed tables.
        let database = match self.setting(EXTERNAL_WAREHOUSE).await? {
            Some(_) => self.translated_database(&name.database).await?,
            None => self.stored_database(&name.database).await?,
        };
        let parent = Location::parse(database.location_uri.as_deref().unwrap_or_default());
        parent
            .and_then(|parent| parent.child_for(&table, ""))
            .map_err(|error| MetastoreError::Invalid(error.to_string()))
    }

    pub(super) async fn create_database(&self, mut database: Database) -> Result<()> {
        let name = names::folded(database.name.as_deref().unwrap_or_default())?;
        if name.contains('/') && database.location_uri.is_none() {
            let message =
                "A namespace with a slash in its name needs a location, or Hive would read the name as a path";
            return Err(MetastoreError::Invalid(message.into()));
        }
        let exists = MetastoreError::DatabaseExists(name.to_string());
        if self.database_if_any(&name).await?.is_some() {
            return Err(exists);
        }
        database.name = Some(name.clone());
        let is_ours = |found: Database| {
            let has = |(key, value)| found.parameters.as_ref().and_then(|found| found.get(key)) == Some(value);
            (&found.description, &found.owner_name) == (&database.description, &database.owner_name)
                && database.parameters.iter().flatten().all(has)
        };
        match self.client.write(&CreateDatabase { database: Some(database.clone()) }).await {
            Ok(()) => Ok(()),
            Err(CallError::Thrown(Exception::AlreadyExists, _)) => Err(exists),
            Err(error) => {
                settle(&error, None, || async { Ok(self.database_if_any(&name).await?.is_some_and(is_ours)) }).await
            }
        }
    }

    pub(super) async fn alter_database(&self, name: &str, edit: &DatabaseEdit) -> Result<()> {
        let edited = |mut database: Database| {
            edit.apply_to(&mut database);
            database
        };
        let is_applied = || async {
            let current = self.stored_database(name).await?;
            Ok(edited(current.clone()) == current)
        };
        let alter = |_| async {
            let database = edited(self.stored_database(name).await?);
            match self.client.write(&AlterDatabase { dbname: database.name.clone(), db: Some(database) }).await {
                Ok(()) => Ok(()),
                Err(error @ CallError::Thrown(Exception::NoSuchObject, _)) => Err(about_database(name, error)),
                Err(error) => settle(&error, None, is_applied).await,
            }
        };
        self.locked(&TableName { database: names::of_database(name)?.into(), table: PROPERTIES_LOCK.into() }, alter)
            .await
    }

    pub(super) async fn drop_database(&self, name: &str) -> Result<()> {
        // Hive 3 fails with a null pointer on a database that is missing.
        let stored = self.stored_database(name).await?;
        let call = DropDatabase { name: stored.name, delete_data: Some(false), cascade: Some(false) };
        match self.client.write(&call).await {
            Ok(()) => Ok(()),
            Err(error @ CallError::Thrown(Exception::NoSuchObject, _)) => Err(about_database(name, error)),
            Err(CallError::Thrown(Exception::InvalidOperation, _)) => {
                Err(MetastoreError::DatabaseNotEmpty(name.into()))
            }
            Err(error) => settle(&error, None, || async { Ok(self.database_if_any(name).await?.is_none()) }).await,
        }
    }
}

fn about_database(name: &str, error: CallError) -> MetastoreError {
    match error {
        CallError::Thrown(Exception::NoSuchObject, _) => MetastoreError::NoSuchDatabase(name.into()),
        error => error.into(),
    }
}
