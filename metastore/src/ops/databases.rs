//! Creating, reading, changing and dropping databases.

use std::sync::Arc;

use skep_access::Caller;
use skep_idl::hive::{Database, DatabaseType, PrincipalType};
use skep_storage::Location;

use super::{Metastore, text_of};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{DEFAULT_CATALOG, DEFAULT_DATABASE, DatabaseName};
use crate::pattern::Pattern;
use crate::store::databases::{self, DatabasePlaces};
use crate::store::{Page, Receipt, Tx, tables};
use crate::table_facts::TableFacts;

const MAX_ALTER_ATTEMPTS: usize = 100;

#[derive(Clone, Copy, Default)]
pub(crate) struct DatabaseDrop {
    pub(crate) cascade: bool,
    pub(crate) delete_data: bool,
}

impl Metastore {
    pub async fn database(&self, _caller: &Caller, name: &DatabaseName) -> Result<Database> {
        let name = name.clone();
        self.store.read(move |db| Ok(databases::get(db, &name)?.database)).await
    }

    /// A page of the default catalog's databases.
    pub async fn database_names(&self, _caller: &Caller, page: Page) -> Result<Vec<String>> {
        self.store.read(move |db| databases::names(db, DEFAULT_CATALOG, &page)).await
    }

    pub(crate) async fn find_databases(
        &self,
        _caller: &Caller,
        catalog: &str,
        pattern: Pattern,
    ) -> Result<Vec<String>> {
        let catalog = catalog.to_owned();
        let names = self.store.read(move |db| databases::names(db, &catalog, &Page::ALL)).await?;
        Ok(names.into_iter().filter(|name| pattern.matches(name)).collect())
    }

    pub(crate) async fn databases(&self, _caller: &Caller, catalog: &str, pattern: Pattern) -> Result<Vec<Database>> {
        let catalog = catalog.to_owned();
        self.store.read(move |db| databases::matching(db, &catalog, |name| pattern.matches(name))).await
    }

    pub async fn create_database(
        &self,
        caller: &Caller,
        mut database: Database,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let name = DatabaseName::in_catalog(
            database.catalog_name.as_deref(),
            required(database.name.as_deref(), "The database name")?,
        );
        name.check()?;
        if name.catalog() != DEFAULT_CATALOG {
            return Err(Error::InvalidObject(format!("No such catalog {}", name.catalog())));
        }
        database.create_time = Some(hive_seconds(self.clock.now()));
        let (directories, places) = self.complete_database(&name, &mut database).await?;
        let caller = caller.clone();
        let insert = self.write(receipt, move |tx| match databases::find(tx.db(), &name)? {
            Some(_) => Err(Error::DatabaseExists(name.clone())),
            None => databases::insert(tx, &caller, &name, &database, &places),
        });
        self.with_directories(directories, insert).await
    }

    /// Gives a new store the database that Hive's clients expect.
    pub(super) async fn create_defaults(&self) -> Result<()> {
        let name = DatabaseName::new(DEFAULT_DATABASE);
        let mut database = Database {
            description: Some("Default Hive database".into()),
            location_uri: Some(text_of(&self.warehouse)),
            owner_name: Some("public".into()),
            owner_type: Some(PrincipalType::ROLE),
            create_time: Some(hive_seconds(self.clock.now())),
            ..Database::default()
        };
        let (directories, places) = self.complete_database(&name, &mut database).await?;
        let insert = self.store.write(move |tx| match tx.is_first_write() {
            true => databases::insert(tx, &Caller::default(), &name, &database, &places),
            false => Ok(()),
        });
        self.with_directories(directories, insert).await
    }

    /// Applies `edit` to the current row. It may be called more than once.
    pub async fn alter_database(
        &self,
        caller: &Caller,
        name: &DatabaseName,
        edit: Arc<dyn Fn(&mut Database) + Send + Sync>,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        // New locations are resolved outside the transaction, which then insists on the same ones.
        for _ in 0..MAX_ALTER_ATTEMPTS {
            let mut planned = self.database(caller, name).await?;
            edit(&mut planned);
            let given = (planned.location_uri.clone(), planned.managed_location_uri.clone());
            let (_, places) = self.complete_database(name, &mut planned).await?;
            let (caller, name, edit, receipt) = (caller.clone(), name.clone(), edit.clone(), receipt.clone());
            let update = move |tx: &mut Tx| {
                let old = databases::get(tx.db(), &name)?;
                let mut new = old.database.clone();
                edit(&mut new);
                if (new.location_uri.take(), new.managed_location_uri.take()) != given {
                    return Ok(false);
                }
                new.location_uri = planned.location_uri.clone();
                new.managed_location_uri = planned.managed_location_uri.clone();
                fill_defaults(&name, &mut new);
                super::with_receipt(tx, receipt.as_ref(), |tx| databases::update(tx, &caller, &old, &new, &places))?;
                Ok(true)
            };
            if self.store.write(update).await? {
                return Ok(());
            }
        }
        Err(Error::Unavailable(format!("other writers keep moving the database {name}")))
    }

    /// Hive's alter: the name and the creation time stay, and so does what the client left out.
    pub(crate) async fn replace_database(&self, caller: &Caller, name: &DatabaseName, new: Database) -> Result<()> {
        let edit = move |database: &mut Database| {
            let given = |text: &Option<skep_idl::FastStr>| text.clone().filter(|text| !text.trim().is_empty());
            database.parameters = new.parameters.clone();
            database.owner_name = new.owner_name.clone();
            database.owner_type = new.owner_type.or(database.owner_type);
            database.description = given(&new.description).or(database.description.take());
            database.location_uri = given(&new.location_uri).or(database.location_uri.take());
            database.managed_location_uri = given(&new.managed_location_uri).or(database.managed_location_uri.take());
        };
        self.alter_database(caller, name, Arc::new(edit), None).await
    }

    /// Drops a database that has no tables, and leaves its files.
    pub async fn drop_empty_database(
        &self,
        caller: &Caller,
        name: &DatabaseName,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        self.drop_database(caller, name, DatabaseDrop::default(), receipt).await
    }

    pub(crate) async fn drop_database(
        &self,
        caller: &Caller,
        name: &DatabaseName,
        how: DatabaseDrop,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        if name.name() == DEFAULT_DATABASE && name.catalog() == DEFAULT_CATALOG {
            return Err(Error::InvalidArgument(format!("Can not drop default database in catalog {DEFAULT_CATALOG}")));
        }
        let (caller, name, storage) = (caller.clone(), name.clone(), self.storage.clone());
        let drop = self.write(receipt, move |tx| {
            let old = databases::get(tx.db(), &name)?;
            if !how.cascade && !tables::names(tx.db(), old.id, None, &Page::new(None, Some(1)))?.is_empty() {
                return Err(Error::DatabaseNotEmpty(name.clone()));
            }
            let (mut contents, mut of_tables) = (Vec::new(), Vec::new());
            tables::for_each(tx.db(), old.id, &name, |stored, table| {
                of_tables.extend(table.location().filter(|_| how.delete_data && table.owns_its_data()).cloned());
                contents.push(stored);
            })?;
            let own = [&old.database.location_uri, &old.database.managed_location_uri];
            let own = super::deletion::deletable(&storage, own.into_iter().flatten().filter(|_| how.delete_data))?;
            let of_tables = super::deletion::deletable(&storage, &of_tables)?;
            contents.iter().try_for_each(|table| tables::delete(tx, &caller, table))?;
            databases::delete(tx, &caller, &old)?;
            Ok((of_tables, own))
        });
        let (of_tables, own) = drop.await?;
        self.delete_table_directories(of_tables).await;
        self.delete_database_directories(own).await;
        Ok(())
    }

    /// Puts a database into its stored form. Returns its directories, and where they really are.
    async fn complete_database(
        &self,
        name: &DatabaseName,
        database: &mut Database,
    ) -> Result<(Vec<Location>, DatabasePlaces)> {
        let location = self.qualify(database.location_uri.as_ref())?;
        // Hive escapes nothing here, but a slash would let the name choose any directory.
        let usual = || self.warehouse.join(&format!("{}.db", name.name().replace('/', "-47-")));
        let location = location.map_or_else(usual, Ok)?;
        let managed = self.qualify(database.managed_location_uri.as_ref())?;
        database.location_uri = Some(text_of(&location));
        database.managed_location_uri = managed.as_ref().map(text_of);
        fill_defaults(name, database);
        let places = DatabasePlaces {
            location: self.place_of(Some(&location)).await?,
            managed: self.place_of(managed.as_ref()).await?,
        };
        Ok((managed.into_iter().chain([location]).collect(), places))
    }
}

fn fill_defaults(name: &DatabaseName, database: &mut Database) {
    database.name = Some(name.name().clone());
    database.catalog_name = Some(name.catalog().clone());
    database.parameters.get_or_insert_default();
    database.owner_type.get_or_insert(PrincipalType::USER);
    database.r#type.get_or_insert(DatabaseType::NATIVE);
    database.privileges = None;
}
