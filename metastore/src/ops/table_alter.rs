//! Altering and renaming a table.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::Table;
use skep_storage::Location;

use super::fence::{self, Verdict};
use super::table_create::{check_definition, default_location, name_of};
use super::{Metastore, column_types, descriptors, text_of};
use crate::error::{Error, Result};
use crate::name::TableName;
use crate::store::tables::{self, Position};
use crate::store::{Receipt, StoredTable, TableKind, Tx, databases, places};
use crate::table_facts::{MANAGED, TableFacts};

/// These keep their own schema, and match columns by id or by name.
const SELF_DESCRIBING_SERDES: [&str; 2] =
    ["org.apache.hadoop.hive.kudu.KuduSerDe", "org.apache.iceberg.mr.hive.HiveIcebergSerDe"];

#[derive(Clone)]
pub(crate) struct AlterOptions {
    /// A parameter, and the value that it must have.
    pub(crate) condition: Option<(FastStr, FastStr)>,
    /// Whether a new `metadata_location` has to follow from the stored one.
    pub(crate) fenced: bool,
    pub(crate) check_column_types: bool,
}

impl Metastore {
    /// Replaces a table with `new`, which may have another name.
    pub(crate) async fn alter_table(
        &self,
        caller: &Caller,
        name: &TableName,
        mut new: Table,
        options: AlterOptions,
    ) -> Result<()> {
        let new_name = name_of(&new, Some(name.database().catalog()))?;
        if new_name.database().catalog() != name.database().catalog() {
            return Err(Error::InvalidOperation("Tables cannot be moved between catalogs".into()));
        }
        new_name.check()?;
        check_definition(&new)?;
        let seen = self.store.table(name).await?;
        let old = seen.decode()?;
        let movement = self.plan_move(caller, &seen, &old, &new_name, &new).await?;
        let location = match &movement {
            Some((_, destination)) => Some(destination.clone()),
            None => self.qualify(new.location().or(old.location().filter(|_| !new.is_view())))?,
        };
        if let Some(sd) = &mut new.sd {
            sd.location = location.as_ref().map(text_of);
        }
        let place = match new.location() == old.location() {
            true => seen.place.clone(),
            false => self.place_of(location.as_ref()).await?,
        };
        descriptors::complete_table(&mut new, &new_name, self.clock.now());

        let (caller, name, is_moving) = (caller.clone(), name.clone(), movement.is_some());
        let alter = move |tx: &mut Tx, rehearsal: bool| {
            let (stored, current) = tables::get(tx.db(), &name)?;
            if fence::judge(tx, &stored, &current, &new, &options)? == Verdict::AlreadyApplied {
                return Ok(());
            }
            if is_moving && stored.version != seen.version {
                return Err(Error::InvalidOperation(format!("{name} was changed during its rename. Try again")));
            }
            let database_id = claim_name(tx, &stored, &new_name)?;
            check_change(&current, &new, &options)?;
            if !rehearsal {
                let position = Position { database_id, name: new_name.clone(), place: place.clone() };
                let table = Table { create_time: current.create_time, ..new.clone() };
                tables::put(tx, &caller, Some(&stored), position, table)?;
            }
            Ok(())
        };
        self.with_moves(movement.into_iter().collect(), alter).await
    }

    /// Renames an Iceberg table or view. Nothing else about it changes.
    pub async fn rename_table(
        &self,
        caller: &Caller,
        (from, to): (TableName, TableName),
        kind: TableKind,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        to.check()?;
        let caller = caller.clone();
        self.write(receipt, move |tx| {
            let (stored, mut table) = tables::get_of_kind(tx.db(), &from, kind)?;
            if from == to {
                return Err(Error::RenameTargetExists(to.clone(), kind));
            }
            let position =
                Position { database_id: claim_name(tx, &stored, &to)?, name: to.clone(), place: stored.place.clone() };
            descriptors::complete_table(&mut table, &to, tx.now());
            tables::put(tx, &caller, Some(&stored), position, table).map(drop)
        })
        .await
    }

    /// A managed table that lies where its name put it follows its name.
    async fn plan_move(
        &self,
        caller: &Caller,
        stored: &StoredTable,
        old: &Table,
        new_name: &TableName,
        new: &Table,
    ) -> Result<Option<(Location, Location)>> {
        let is_movable = old.table_type.as_deref() == Some(MANAGED) && old.kind() == TableKind::Other;
        if stored.name == *new_name || !is_movable {
            return Ok(None);
        }
        let Some(source) = self.qualify(old.location())? else { return Ok(None) };
        let usual = default_location(&self.database(caller, stored.name.database()).await?, &stored.name, true)?;
        if usual.key() != source.key() || self.qualify(new.location())?.is_some_and(|given| given.key() != source.key())
        {
            return Ok(None);
        }
        let (place, id) = (self.storage.identity(&source).await?, stored.id);
        let is_shared = self.store.read(move |db| {
            let tables = places::tables_overlapping(db, &place, Some(id))?;
            Ok(tables.iter().any(|other| place.contains(other)) || !places::databases_within(db, &place)?.is_empty())
        });
        // Moving it would take another table's files away.
        if is_shared.await? {
            return Ok(None);
        }
        Ok(Some((source, default_location(&self.database(caller, new_name.database()).await?, new_name, true)?)))
    }
}

/// Returns the id of the database of `name`, if no other table has that name.
fn claim_name(tx: &mut Tx, stored: &StoredTable, name: &TableName) -> Result<i64> {
    if stored.name == *name {
        return Ok(stored.database_id);
    }
    match tables::find(tx.db(), name)? {
        Some((taken, _)) => Err(Error::RenameTargetExists(name.clone(), taken.kind())),
        None => databases::id(tx.db(), name.database()),
    }
}

fn check_change(current: &Table, new: &Table, options: &AlterOptions) -> Result<()> {
    if current.is_view() {
        return Ok(());
    }
    let same_keys = current.keys().len() == new.keys().len()
        && current.keys().iter().zip(new.keys()).all(|(old, new)| (&old.name, &old.r#type) == (&new.name, &new.r#type));
    // Migrating a Hive table to Iceberg in place takes its keys away.
    if !same_keys && new.kind() == TableKind::Other {
        return Err(Error::InvalidOperation("partition keys can not be changed.".into()));
    }
    let serde = current.sd.as_ref().and_then(|sd| sd.serde_info.as_ref()?.serialization_lib.as_deref());
    let describes_itself =
        new.kind() != TableKind::Other || serde.is_some_and(|serde| SELF_DESCRIBING_SERDES.contains(&serde));
    if options.check_column_types && !describes_itself {
        column_types::check_compatible(current.columns(), new.columns())?;
    }
    Ok(())
}
