//! Catalogs: the level of naming above databases.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{Catalog, Database, PrincipalType};

use super::databases::{self as database_rules, DatabaseDrop};
use super::{Metastore, roles, text_of};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{self, DEFAULT_CATALOG, DEFAULT_DATABASE, DatabaseName, fold};
use crate::store::entries::{self, Entry, GLOBAL, Kind};
use crate::store::places::Subject;
use crate::store::{Db, Page, Tx, databases};

impl Metastore {
    pub(crate) async fn catalog(&self, _caller: &Caller, name: &str) -> Result<Catalog> {
        let name = fold(name);
        self.store.read(move |db| get(db, &name)).await
    }

    pub(crate) async fn catalog_names(&self, _caller: &Caller) -> Result<Vec<String>> {
        let catalogs = self.store.read(|db| entries::of_owner(db, GLOBAL, Kind::Catalog)).await?;
        Ok(catalogs.into_iter().map(|entry| entry.name).collect())
    }

    /// A name for the store that no other has.
    pub(crate) async fn identity(&self, _caller: &Caller) -> Result<Option<FastStr>> {
        self.store.read(|db| entries::find(db, GLOBAL, Kind::StoreIdentity, "")).await
    }

    pub(crate) async fn create_catalog(&self, caller: &Caller, catalog: Catalog) -> Result<()> {
        let description = format!("Default database for catalog {}", catalog.name.as_deref().unwrap_or_default());
        let database = Database { description: Some(description.into()), ..Database::default() };
        self.insert_catalog(caller, catalog, database, |_| Ok(true)).await
    }

    /// Gives a new store what Hive's clients expect to find.
    pub(super) async fn create_defaults(&self) -> Result<()> {
        if self.store.read(|db| entries::find::<Catalog>(db, GLOBAL, Kind::Catalog, DEFAULT_CATALOG)).await?.is_some() {
            return Ok(());
        }
        let catalog = Catalog {
            name: Some(DEFAULT_CATALOG.into()),
            description: Some("Default catalog, for Hive".into()),
            location_uri: Some(text_of(&self.warehouse.root)),
            ..Catalog::default()
        };
        let database = Database {
            description: Some("Default Hive database".into()),
            location_uri: Some(text_of(&self.warehouse.database_location(&DatabaseName::new(DEFAULT_DATABASE))?)),
            owner_name: Some(roles::PUBLIC.into()),
            owner_type: Some(PrincipalType::ROLE),
            ..Database::default()
        };
        // Another server may be starting on the same store.
        let first = |tx: &mut Tx| {
            if tx.is_first_write() {
                let identity = FastStr::from(uuid::Uuid::new_v4().to_string());
                entries::put(tx, Kind::StoreIdentity, &Entry::new(GLOBAL, "", &identity))?;
                roles::create_defaults(tx)?;
            }
            Ok(tx.is_first_write())
        };
        self.insert_catalog(&Caller::default(), catalog, database, first).await
    }

    /// Only the location and the description can change, and the parameters.
    pub(crate) async fn alter_catalog(&self, _caller: &Caller, name: &str, new: Catalog) -> Result<()> {
        let name = fold(name);
        self.warehouse.qualify(new.location_uri.as_ref())?;
        let alter = move |tx: &mut Tx| {
            let mut catalog = get(tx.db(), &name)?;
            if new.name.as_deref().map(fold).as_ref() != Some(&name) {
                return Err(Error::InvalidOperation("You cannot change a catalog's name".into()));
            }
            database_rules::replace_if_given(&mut catalog.location_uri, &new.location_uri);
            database_rules::replace_if_given(&mut catalog.description, &new.description);
            catalog.parameters = new.parameters.clone().or(catalog.parameters);
            entries::put(tx, Kind::Catalog, &Entry::new(GLOBAL, &name, &catalog))
        };
        self.store.write(alter).await
    }

    /// Drops a catalog that holds nothing but its empty default database.
    pub(crate) async fn drop_catalog(&self, caller: &Caller, name: &str) -> Result<()> {
        let (caller, name) = (caller.clone(), fold(name));
        if name == DEFAULT_CATALOG {
            return Err(Error::InvalidArgument(format!("Can not drop {DEFAULT_CATALOG} catalog")));
        }
        let default = DatabaseName::in_catalog(Some(&name), DEFAULT_DATABASE);
        let plan_default = self.drop_planner(default.clone(), DatabaseDrop { cascade: false, delete_data: true });
        let plan = {
            let name = name.clone();
            move |db: &mut Db| {
                get(db, &name)?;
                let inside = databases::names(db, &name, &Page::new(None, Some(2)))?;
                if inside.iter().any(|database| database != DEFAULT_DATABASE) {
                    return Err(Error::InvalidOperation(format!(
                        "There are non-default databases in the catalog {name} so it cannot be dropped."
                    )));
                }
                (!inside.is_empty()).then(|| plan_default(db)).transpose()
            }
        };
        let stock = self.take_stock(&self.foresee(true, plan.clone()).await?.flatten().unwrap_or_default()).await?;
        let drop = self.store.write(move |tx| {
            let doomed = plan(tx.db())?;
            if doomed.is_some() {
                database_rules::delete(tx, &caller, &default)?;
            }
            entries::delete(tx, GLOBAL, Kind::Catalog, &name)?;
            stock.record(tx, doomed.unwrap_or_default())
        });
        self.delete_now(drop.await?).await;
        Ok(())
    }

    /// Stores a catalog and its default database, if `proceed` says so.
    async fn insert_catalog(
        &self,
        caller: &Caller,
        mut catalog: Catalog,
        mut database: Database,
        proceed: fn(&mut Tx) -> Result<bool>,
    ) -> Result<()> {
        let name = fold(required(catalog.name.as_deref(), "The catalog's name")?);
        name::check(&name, "catalog")?;
        if catalog.location_uri.as_ref().is_none_or(|location| location.is_empty()) {
            return Err(Error::InvalidObject("You must specify a path for the catalog".into()));
        }
        let now = Some(hive_seconds(self.clock.now()));
        (catalog.name, catalog.create_time) = (Some(name.clone()), now);
        (database.location_uri, database.create_time) = (database.location_uri.or(catalog.location_uri.clone()), now);
        database.owner_name.get_or_insert(FastStr::new(caller.user()));
        let (caller, default) = (caller.clone(), DatabaseName::in_catalog(Some(&name), DEFAULT_DATABASE));
        let (directories, places) = self.complete_database(&default, &mut database).await?;
        let insert = self.store.write(move |tx| {
            if !proceed(tx)? {
                return Ok(());
            }
            if entries::find::<Catalog>(tx.db(), GLOBAL, Kind::Catalog, &name)?.is_some() {
                return Err(Error::ObjectExists(format!("Catalog {name} already exists")));
            }
            entries::put(tx, Kind::Catalog, &Entry::new(GLOBAL, &name, &catalog))?;
            databases::insert(tx, &caller, &default, &database, &places)
        });
        self.with_directories(directories, Subject::Absent, insert).await
    }
}

pub(super) fn get(db: &mut Db, name: &str) -> Result<Catalog> {
    entries::find(db, GLOBAL, Kind::Catalog, name)?
        .ok_or_else(|| Error::NoSuchObject(format!("No such catalog {name}")))
}
