//! Creating, reading, changing and dropping databases.

use std::sync::Arc;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{Database, DatabaseType, PrincipalType};
use skep_storage::{Location, Storage};

use super::deletion::{self, Disposal};
use super::sweep::{Doomed, Owner};
use super::warehouse::{self, Warehouse};
use super::{Metastore, catalogs, functions, table_drop, text_of};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{DEFAULT_CATALOG, DEFAULT_DATABASE, DatabaseName};
use crate::pattern::Pattern;
use crate::store::databases::{self, DatabasePlaces};
use crate::store::entries::{self, Kind};
use crate::store::places::Subject;
use crate::store::{Db, Page, Receipt, Tx, tables};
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
        if database.r#type == Some(DatabaseType::REMOTE) {
            return Err(Error::InvalidObject(
                "Remote databases are not supported: Skep does not connect to other databases".into(),
            ));
        }
        let no_catalog = |error| if let Error::NoSuchObject(text) = error { Error::InvalidObject(text) } else { error };
        if name.catalog() != DEFAULT_CATALOG
            && database.location_uri.as_ref().is_none_or(|location| location.is_empty())
        {
            let catalog = self.catalog(caller, name.catalog()).await.map_err(no_catalog)?;
            let root = required(self.warehouse.qualify(catalog.location_uri.as_ref())?, "The catalog's location")?;
            database.location_uri = Some(text_of(&warehouse::database_directory(&root, &name)?));
        }
        database.create_time = Some(hive_seconds(self.clock.now()));
        database.owner_name.get_or_insert(FastStr::new(caller.user()));
        let (directories, places) = self.complete_database(&name, &mut database).await?;
        let caller = caller.clone();
        let insert = self.write(receipt, move |tx| {
            if databases::find(tx.db(), &name)?.is_some() {
                return Err(Error::DatabaseExists(name.clone()));
            }
            catalogs::get(tx.db(), name.catalog()).map_err(no_catalog)?;
            databases::insert(tx, &caller, &name, &database, &places)
        });
        self.with_directories(directories, Subject::Absent, insert).await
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
            database.parameters = new.parameters.clone();
            database.owner_name = new.owner_name.clone();
            database.owner_type = new.owner_type.or(database.owner_type);
            replace_if_given(&mut database.description, &new.description);
            replace_if_given(&mut database.location_uri, &new.location_uri);
            replace_if_given(&mut database.managed_location_uri, &new.managed_location_uri);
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
        let (caller, plan) = (caller.clone(), self.drop_planner(name.clone(), how));
        let stock = self.take_stock(&self.foresee(how.delete_data, plan.clone()).await?.unwrap_or_default()).await?;
        let name = name.clone();
        let drop = self.write(receipt, move |tx| {
            let doomed = plan(tx.db())?;
            delete(tx, &caller, &name)?;
            stock.record(tx, doomed)
        });
        self.delete_now(drop.await?).await;
        Ok(())
    }

    /// Gives a function that checks whether a database can be dropped, and finds the directories that go with it.
    pub(super) fn drop_planner(
        &self,
        name: DatabaseName,
        how: DatabaseDrop,
    ) -> impl Fn(&mut Db) -> Result<Doomed> + Clone + Send + use<> {
        let (warehouse, storage) = (self.warehouse.clone(), self.storage.clone());
        move |db| plan_drop(db, (&warehouse, &storage), &name, how)
    }

    /// Puts a database into its stored form. Returns its directories, and where they really are.
    pub(super) async fn complete_database(
        &self,
        name: &DatabaseName,
        database: &mut Database,
    ) -> Result<(Vec<Location>, DatabasePlaces)> {
        let location = self.warehouse.qualify(database.location_uri.as_ref())?;
        let location = location.map_or_else(|| self.warehouse.database_location(name), Ok)?;
        let managed = self.warehouse.qualify(database.managed_location_uri.as_ref())?;
        database.location_uri = Some(text_of(&location));
        database.managed_location_uri = managed.as_ref().map(text_of);
        fill_defaults(name, database);
        let places = DatabasePlaces {
            location: self.place_of(Some(&location)).await?,
            managed: self.place_of(self.warehouse.managed_location(name, database)?.as_ref()).await?,
        };
        Ok((managed.into_iter().chain([location]).collect(), places))
    }
}

fn plan_drop(
    db: &mut Db,
    (warehouse, storage): (&Warehouse, &Storage),
    name: &DatabaseName,
    how: DatabaseDrop,
) -> Result<Doomed> {
    let old = databases::get(db, name)?;
    let own_functions = entries::of_owner(db, old.id, Kind::Function)?;
    let own_tables = tables::names(db, old.id, None, &Page::new(None, (!how.cascade).then_some(1)))?;
    for (count, what) in [(own_tables.len(), "tables"), (own_functions.len(), "functions")] {
        if count > 0 && !how.cascade {
            return Err(Error::DatabaseNotEmpty(name.clone(), what));
        }
    }
    let mut doomed = Doomed::new(Disposal::Trash);
    if !how.delete_data {
        return Ok(doomed);
    }
    let managed = warehouse.managed_location(name, &old.database)?.as_ref().map(text_of);
    let own = deletion::deletable(storage, managed.iter().chain(&old.database.location_uri))?;
    for table in own_tables {
        let (stored, table) = tables::get(db, &name.table(&table))?;
        if table.owns_its_data() {
            let directories = table_drop::directories(db, storage, &stored, &table)?;
            doomed = doomed.with(directories, Owner::Table, &Subject::Table(stored.id));
        }
    }
    Ok(doomed.with(own, Owner::Database, &Subject::Absent))
}

/// Deletes a database from the store, with all that is in it.
pub(super) fn delete(tx: &mut Tx, caller: &Caller, name: &DatabaseName) -> Result<()> {
    let old = databases::get(tx.db(), name)?;
    for table in tables::names(tx.db(), old.id, None, &Page::ALL)? {
        let (stored, _) = tables::get(tx.db(), &name.table(&table))?;
        tables::delete(tx, caller, &stored)?;
    }
    let own_functions = entries::of_owner(tx.db(), old.id, Kind::Function)?;
    own_functions.iter().try_for_each(|function| functions::delete(tx, caller, (old.id, name), &function.name))?;
    databases::delete(tx, caller, &old)
}

/// In Hive's alters, a blank text leaves the old one.
pub(super) fn replace_if_given(old: &mut Option<FastStr>, new: &Option<FastStr>) {
    if new.as_ref().is_some_and(|text| !text.trim().is_empty()) {
        old.clone_from(new);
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
