//! Permanent functions.

use skep_access::Caller;
use skep_idl::hive::Function;
use skep_idl::{FastStr, Wire};

use super::Metastore;
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{self, DatabaseName, fold};
use crate::pattern::Pattern;
use crate::store::entries::{self, Entry, Kind};
use crate::store::events::Event;
use crate::store::{Db, Tx, databases};

impl Metastore {
    pub(crate) async fn function(&self, _caller: &Caller, database: DatabaseName, name: &str) -> Result<Function> {
        let name = fold(name);
        self.store.read(move |db| db.snapshot(|db| Ok(get(db, &database, &name)?.1))).await
    }

    pub(crate) async fn functions(
        &self,
        _caller: &Caller,
        database: &DatabaseName,
        pattern: Pattern,
    ) -> Result<Vec<Function>> {
        self.read_database(database, move |db, id, _| {
            let all = entries::of_owner(db, id, Kind::Function)?;
            all.iter().filter(|entry| pattern.matches(&entry.name)).map(Entry::decode).collect()
        })
        .await
    }

    /// Those of every database of a catalog.
    pub(crate) async fn all_functions(&self, _caller: &Caller, catalog: &str) -> Result<Vec<Function>> {
        let all = self.store.read(|db| entries::of_kind(db, Kind::Function)).await?;
        let mut functions = all.iter().map(Entry::decode).collect::<Result<Vec<Function>>>()?;
        functions.retain(|function| function.cat_name.as_deref() == Some(catalog));
        Ok(functions)
    }

    pub(crate) async fn create_function(&self, caller: &Caller, mut function: Function) -> Result<()> {
        let (database, name) = complete(&mut function, None)?;
        function.owner_name.get_or_insert(FastStr::new(caller.user()));
        function.create_time = Some(hive_seconds(self.clock.now()));
        let caller = caller.clone();
        self.store
            .write(move |tx| claim(tx, &database, &name).and_then(|id| insert(tx, &caller, (id, &database), &function)))
            .await
    }

    /// Hive has no event for this, so it is logged as a drop and a creation.
    pub(crate) async fn alter_function(
        &self,
        caller: &Caller,
        database: DatabaseName,
        name: &str,
        mut new: Function,
    ) -> Result<()> {
        let (caller, name) = (caller.clone(), fold(name));
        let (new_database, new_name) = complete(&mut new, Some(database.catalog()))?;
        if new_database.catalog() != database.catalog() {
            return Err(Error::InvalidArgument("You cannot move a function between catalogs".into()));
        }
        let alter = move |tx: &mut Tx| {
            let (id, old) = get(tx.db(), &database, &name)?;
            let new_id = if (&new_database, &new_name) == (&database, &name) {
                id
            } else {
                claim(tx, &new_database, &new_name)?
            };
            delete(tx, &caller, (id, &database), &name)?;
            insert(tx, &caller, (new_id, &new_database), &Function { create_time: old.create_time, ..new.clone() })
        };
        self.store.write(alter).await
    }

    pub(crate) async fn drop_function(&self, caller: &Caller, database: DatabaseName, name: &str) -> Result<()> {
        let (caller, name) = (caller.clone(), fold(name));
        self.store
            .write(move |tx| {
                get(tx.db(), &database, &name).and_then(|(id, _)| delete(tx, &caller, (id, &database), &name))
            })
            .await
    }
}

pub(super) fn delete(tx: &mut Tx, caller: &Caller, (id, database): (i64, &DatabaseName), name: &str) -> Result<()> {
    tx.record(
        Event::new("DROP_FUNCTION", caller, database, 0).with_details(&serde_json::json!({"functionName": name})),
    );
    entries::delete(tx, id, Kind::Function, name)
}

fn insert(tx: &mut Tx, caller: &Caller, (id, database): (i64, &DatabaseName), function: &Function) -> Result<()> {
    tx.record(Event {
        new_body: Some(function.to_bytes().into()),
        ..Event::new("CREATE_FUNCTION", caller, database, 0)
    });
    entries::put(tx, Kind::Function, &Entry::new(id, function.function_name.as_deref().unwrap_or_default(), function))
}

/// The function, and the id of its database. Spark matches the end of this error.
fn get(db: &mut Db, database: &DatabaseName, name: &str) -> Result<(i64, Function)> {
    let missing = || Error::NoSuchObject(format!("Function {}.{name} does not exist", database.name()));
    let id = databases::find(db, database)?.ok_or_else(missing)?.id;
    Ok((id, entries::find(db, id, Kind::Function, name)?.ok_or_else(missing)?))
}

/// The id of the database, if no function there has the name.
fn claim(tx: &mut Tx, database: &DatabaseName, name: &str) -> Result<i64> {
    let id = databases::id(tx.db(), database)?;
    match entries::find::<Function>(tx.db(), id, Kind::Function, name)? {
        Some(_) => Err(Error::ObjectExists(format!("Function {name} already exists"))),
        None => Ok(id),
    }
}

/// Checks a function, puts it into its stored form, and returns its database and name.
fn complete(function: &mut Function, catalog: Option<&str>) -> Result<(DatabaseName, FastStr)> {
    let name = fold(required(function.function_name.as_deref(), "Function name")?);
    let database = required(function.db_name.as_deref(), "Database name in Function")?;
    let database = DatabaseName::in_catalog(function.cat_name.as_deref().or(catalog), database);
    name::check(&name, "object")?;
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(Error::InvalidObject(format!("{name} is not a valid object name: use letters, digits and _")));
    }
    if function.class_name.is_none() {
        return Err(Error::InvalidObject("Function class name cannot be null".into()));
    }
    required(function.owner_type, "Function owner type")?;
    required(function.function_type, "Function type")?;
    (function.cat_name, function.db_name) = (Some(database.catalog().clone()), Some(database.name().clone()));
    function.function_name = Some(name.clone());
    function.resource_uris.get_or_insert_default();
    Ok((database, name))
}
