//! Creating a table.

use std::collections::HashSet;
use std::sync::Arc;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{ColumnStatistics, PrincipalPrivilegeSet, Table};
use skep_storage::{Location, LocationKey};

use super::constraints;
use super::file_statistics::StatisticsHints;
use super::{Metastore, column_types, descriptors, privileges, statistics_writes, warehouse};
use crate::accuracy;
use crate::clock::hive_seconds;
use crate::constraint::PlacedConstraint;
use crate::error::{Error, Result, required};
use crate::name::{DEFAULT_CATALOG, DatabaseName, TableName};
use crate::store::places::Subject;
use crate::store::tables::{self, Position};
use crate::store::{StoredTable, TableKind, Tx, databases};
use crate::table_facts::{MANAGED, TRANSLATED, TableFacts};

/// A table that has passed the checks that need no transaction.
pub(super) struct NewTable {
    pub(super) name: TableName,
    /// The directory that it needs.
    pub(super) directory: Option<Location>,
    place: Option<LocationKey>,
    table: Table,
    grants: Option<PrincipalPrivilegeSet>,
    statistics: Option<ColumnStatistics>,
}

impl Metastore {
    /// Where a table of this name goes if it is given no location.
    pub async fn default_table_location(&self, caller: &Caller, name: &TableName) -> Result<Location> {
        name.check()?;
        self.warehouse.table_location(&self.database(caller, name.database()).await?, name, false)
    }

    pub(crate) async fn create_table(
        &self,
        caller: &Caller,
        table: Table,
        constraints: Vec<PlacedConstraint>,
        hints: StatisticsHints,
    ) -> Result<()> {
        let new = self.prepare_table(caller, self.translate(caller, table).await?, hints).await?;
        let (caller, directories) = (caller.clone(), new.directory.iter().cloned().collect());
        let insert = self.store.write(move |tx| {
            let database_id = new.check(tx)?;
            new.insert(tx, &caller, database_id)?;
            constraints::add(tx, &caller, &constraints)
        });
        self.with_directories(directories, Subject::Absent, insert).await
    }

    /// What Hive 4 makes of a managed table that is not transactional, if the setting asks for that.
    pub(crate) async fn translate(&self, caller: &Caller, mut table: Table) -> Result<Table> {
        let name = name_of(&table, None)?;
        table.cat_name = Some(name.database().catalog().clone());
        let is_plain = table.table_type.as_deref() == Some(MANAGED) && !table.is_transactional();
        if !self.settings.translate_managed_tables || !is_plain || name.database().catalog() != DEFAULT_CATALOG {
            return Ok(table);
        }
        let flags = ["EXTERNAL", "external.table.purge", TRANSLATED].map(|key| (key.into(), "TRUE".into()));
        table.parameters.get_or_insert_default().extend(flags);
        table.table_type = Some(crate::table_facts::EXTERNAL.into());
        if table.location().is_none() {
            let location = self.default_table_location(caller, &name).await?;
            warehouse::set_location(&mut table, Some(&location));
        }
        Ok(table)
    }

    pub(super) async fn prepare_table(
        &self,
        caller: &Caller,
        mut table: Table,
        hints: StatisticsHints,
    ) -> Result<NewTable> {
        let name = name_of(&table, None)?;
        name.check()?;
        check_definition(&table)?;
        if table
            .location()
            .and_then(|location| Location::parse(location).ok())
            .is_some_and(|location| location.key().is_root())
        {
            return Err(Error::InvalidObject(format!("{} location must not be root path", name.name())));
        }
        let mut location = self.warehouse.qualify(table.location())?;
        if location.is_none() && !table.is_view() {
            let database = self.database(caller, name.database()).await?;
            location = Some(self.warehouse.table_location(&database, &name, !table.is_external())?);
        }
        warehouse::set_location(&mut table, location.as_ref());
        self.vouch_for_empty_table(&mut table, location.as_ref()).await?;
        self.count_table_files(&mut table, true, hints).await?;
        let (now, grants, statistics) = (self.clock.now(), table.privileges.take(), table.col_stats.take());
        table.create_time = Some(hive_seconds(now));
        descriptors::complete_table(&mut table, &name, now);
        let place = self.place_of(location.as_ref()).await?;
        Ok(NewTable { name, directory: location.filter(|_| !table.is_view()), place, table, grants, statistics })
    }

    /// HiveServer2 asks for exact statistics of zero, should the new table have no files.
    async fn vouch_for_empty_table(&self, table: &mut Table, location: Option<&Location>) -> Result<()> {
        let request = table
            .dictionary
            .as_ref()
            .and_then(|dictionary| dictionary.values.get("setStatsStateForCreateTable")?.first());
        let request = request.and_then(|json| serde_json::from_slice::<serde_json::Value>(json).ok());
        let Some((_, location)) = request.filter(|request| request.get("enabled") == Some(&true.into())).zip(location)
        else {
            return Ok(());
        };
        let usage = self.storage.usage(std::slice::from_ref(location)).await?.pop().flatten();
        if self.storage.serves(location) && usage.is_none_or(|usage| usage.files == 0) {
            let columns: Vec<FastStr> = table.columns().iter().filter_map(|column| column.name.clone()).collect();
            accuracy::set_new_and_empty(table.parameters.get_or_insert_default(), columns.iter().map(FastStr::as_str));
        }
        Ok(())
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
        let stored = tables::put(tx, caller, None, position, self.table.clone())?;
        if let Some(grants) = &self.grants {
            privileges::grant_on_new_table(tx, stored.id, grants)?;
        }
        if let Some(statistics) = &self.statistics {
            statistics_writes::set_for_table(tx, caller, &self.name, statistics, false)?;
        }
        Ok(stored)
    }
}

/// The name that a table gives itself. One without a catalog is in `catalog`, or else in the default one.
pub(super) fn name_of(table: &Table, catalog: Option<&str>) -> Result<TableName> {
    let database = required(table.db_name.as_deref(), "The table's database name")?;
    let name = required(table.table_name.as_deref(), "The table's name")?;
    Ok(DatabaseName::in_catalog(table.cat_name.as_deref().or(catalog), database).table(name))
}

pub(super) fn check_definition(table: &Table) -> Result<()> {
    let sd = required(table.sd.as_ref(), "The table's storage descriptor")?;
    required(sd.cols.as_ref(), "The table's list of columns")?;
    descriptors::check(sd)?;
    descriptors::check_columns(table.keys())?;
    column_types::check_known(table.keys(), "partition column")?;
    // An Iceberg table's columns are only a copy of its schema, which has types that Hive lacks and minds case.
    if table.kind() != TableKind::Other {
        return Ok(());
    }
    column_types::check_known(table.columns(), "column")?;
    let mut columns = HashSet::new();
    let mut names = table.columns().iter().filter_map(|column| column.name.as_ref());
    if let Some(twice) = names.find(|name| !columns.insert(name.to_lowercase())) {
        return Err(Error::InvalidArgument(format!("Duplicate column name {twice}")));
    }
    let mut skewed = sd.skewed_info.iter().flat_map(|skew| skew.skewed_col_names.iter().flatten());
    match skewed.find(|name| !columns.contains(&name.to_lowercase())) {
        Some(name) => Err(Error::InvalidObject(format!("Invalid skew column {name}"))),
        None => Ok(()),
    }
}
