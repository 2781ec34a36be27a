//! Creating a table.

use std::sync::Arc;

use skep_access::Caller;
use skep_idl::hive::{Database, Table};
use skep_storage::{Location, LocationKey};

use super::{Metastore, column_types, descriptors, text_of};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{DatabaseName, TableName};
use crate::store::tables::{self, Position};
use crate::store::{StoredTable, TableKind, Tx, databases};
use crate::table_facts::TableFacts;

/// A table that has passed the checks that need no transaction.
pub(super) struct NewTable {
    pub(super) name: TableName,
    /// The directory that it needs.
    pub(super) directory: Option<Location>,
    place: Option<LocationKey>,
    table: Table,
}

impl Metastore {
    /// Where a table of this name goes if it is given no location.
    pub async fn default_table_location(&self, caller: &Caller, name: &TableName) -> Result<Location> {
        name.check()?;
        default_location(&self.database(caller, name.database()).await?, name, false)
    }

    pub(crate) async fn create_table(&self, caller: &Caller, table: Table) -> Result<()> {
        let new = self.prepare_table(caller, table).await?;
        let (caller, directories) = (caller.clone(), new.directory.iter().cloned().collect());
        let insert = self.store.write(move |tx| {
            let database_id = new.check(tx)?;
            new.insert(tx, &caller, database_id).map(drop)
        });
        self.with_directories(directories, insert).await
    }

    pub(super) async fn prepare_table(&self, caller: &Caller, mut table: Table) -> Result<NewTable> {
        let name = name_of(&table, None)?;
        name.check()?;
        check_definition(&table)?;
        let mut location = self.qualify(table.location())?;
        if location.is_none() && !table.is_view() {
            let database = self.database(caller, name.database()).await?;
            location = Some(default_location(&database, &name, !table.is_external())?);
        }
        if let Some(sd) = &mut table.sd {
            sd.location = location.as_ref().map(text_of);
        }
        if let Some(parameters) = &mut table.parameters {
            parameters.remove("DO_NOT_UPDATE_STATS");
        }
        let now = self.clock.now();
        table.create_time = Some(hive_seconds(now));
        descriptors::complete_table(&mut table, &name, now);
        let place = self.place_of(location.as_ref()).await?;
        Ok(NewTable { name, directory: location.filter(|_| !table.is_view()), place, table })
    }
}

impl NewTable {
    /// Returns the id of its database if the name is free.
    pub(super) fn check(&self, tx: &mut Tx) -> Result<i64> {
        match tables::find(tx.db(), &self.name)? {
            Some((taken, _)) => Err(Error::TableExists(self.name.clone(), taken.kind())),
            None => databases::id(tx.db(), self.name.database()),
        }
    }

    pub(super) fn insert(&self, tx: &mut Tx, caller: &Caller, database_id: i64) -> Result<Arc<StoredTable>> {
        let position = Position { database_id, name: self.name.clone(), place: self.place.clone() };
        tables::put(tx, caller, None, position, self.table.clone())
    }
}

/// The name that a table gives itself. One without a catalog is in `catalog`, or else in the default one.
pub(super) fn name_of(table: &Table, catalog: Option<&str>) -> Result<TableName> {
    let database = required(table.db_name.as_deref(), "The table's database name")?;
    let name =
        table.table_name.as_deref().ok_or_else(|| Error::InvalidObject("null is not a valid object name".into()))?;
    Ok(DatabaseName::in_catalog(table.cat_name.as_deref().or(catalog), database).table(name))
}

pub(super) fn default_location(database: &Database, name: &TableName, managed: bool) -> Result<Location> {
    let root = database.managed_location_uri.as_ref().filter(|_| managed).or(database.location_uri.as_ref());
    Ok(Location::parse(required(root, "The database's location")?)?.child_for(name.name(), "")?)
}

pub(super) fn check_definition(table: &Table) -> Result<()> {
    let sd = required(table.sd.as_ref(), "The table's storage descriptor")?;
    required(sd.cols.as_ref(), "The table's list of columns")?;
    required(sd.serde_info.as_ref(), "The table's SerDe")?;
    // An Iceberg table's columns are only a copy of its schema, which has types that Hive lacks.
    if table.kind() == TableKind::Other {
        column_types::check_known(table.columns())?;
    }
    column_types::check_known(table.keys())?;
    let is_column = |name: &str| {
        table.columns().iter().filter_map(|column| column.name.as_ref()).any(|column| column.eq_ignore_ascii_case(name))
    };
    let mut skewed = sd.skewed_info.iter().flat_map(|skew| skew.skewed_col_names.iter().flatten());
    match skewed.find(|name| !is_column(name)) {
        Some(name) => Err(Error::InvalidObject(format!("Invalid skew column {name}"))),
        None => Ok(()),
    }
}
