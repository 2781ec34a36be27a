//! Altering and renaming a table.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{CreationMetadata, Table};
use skep_storage::Location;

use super::fence::{self, Verdict};
use super::file_statistics::StatisticsHints;
use super::table_create::{check_definition, name_of};
use super::{Metastore, column_types, descriptors, schema_change, warehouse};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::store::places::Subject;
use crate::store::tables::{self, Position};
use crate::store::{Receipt, StoredTable, TableKind, Tx, databases, partition_reads, partition_writes};
use crate::table_facts::TableFacts;

/// These keep their own schema, and match columns by id or by name.
const SELF_DESCRIBING_SERDES: [&str; 2] =
    ["org.apache.hadoop.hive.kudu.KuduSerDe", "org.apache.iceberg.mr.hive.HiveIcebergSerDe"];

#[derive(Clone, Default)]
pub(crate) struct AlterOptions {
    /// A parameter, and the value that it must have.
    pub(crate) condition: Option<(FastStr, FastStr)>,
    /// Whether a new `metadata_location` has to follow from the stored one.
    pub(crate) fenced: bool,
    pub(crate) check_column_types: bool,
    pub(crate) allow_new_keys: bool,
    /// Whether the partitions get the new columns too.
    pub(crate) cascade: bool,
    pub(crate) hints: StatisticsHints,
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
            None if new.is_view() => self.warehouse.qualify(new.location())?,
            None => {
                let kept = old.location().filter(|_| *name != new_name);
                Some(required(self.warehouse.qualify(new.location().or(kept))?, "The table's location")?)
            }
        };
        warehouse::set_location(&mut new, location.as_ref());
        let place = match new.location() == old.location() {
            true => seen.place.clone(),
            false => self.place_of(location.as_ref()).await?,
        };
        if *name == new_name {
            self.count_table_files(&mut new, false, options.hints).await?;
        }
        descriptors::complete_table(&mut new, &new_name, self.clock.now());

        let (caller, name, moves) = (caller.clone(), name.clone(), movement.iter().cloned().collect());
        let id = seen.id;
        let alter = move |tx: &mut Tx, rehearsal: bool| {
            let (stored, current) = tables::get(tx.db(), &name)?;
            if fence::judge(tx, &stored, &current, &new, &options)? == Verdict::AlreadyApplied {
                return Ok(());
            }
            if movement.is_some() && stored.version != seen.version {
                return Err(Error::InvalidOperation(format!("{name} was changed during its rename. Try again")));
            }
            let database_id = claim_name(tx, &stored, &new_name)?;
            check_change(&current, &new, &options)?;
            if rehearsal {
                return Ok(());
            }
            let creation_metadata = current.creation_metadata.clone().map(|metadata| CreationMetadata {
                db_name: new_name.database().name().clone(),
                tbl_name: new_name.name().clone(),
                ..metadata
            });
            let mut table = Table { create_time: current.create_time, creation_metadata, ..new.clone() };
            schema_change::follow(tx, &name, &current, &mut table, options.cascade)?;
            match movement.as_ref().zip(place.as_ref()) {
                Some((movement, place)) => partition_writes::follow_move(tx, stored.id, movement, place)?,
                // Without partitions, the next ones can lie by default in the new location.
                None if table.location() != current.location()
                    && partition_reads::names(tx.db(), stored.id, None, 1)?.is_empty() =>
                {
                    partition_writes::delete_all(tx, stored.id)?;
                }
                None => {}
            }
            let position = Position { database_id, name: new_name.clone(), place: place.clone() };
            tables::put(tx, &caller, Some(&stored), position, table).map(drop)
        };
        self.with_moves(moves, (id, id), alter).await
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

    /// Records that a materialized view has been rebuilt.
    pub(crate) async fn set_creation_metadata(
        &self,
        caller: &Caller,
        name: TableName,
        mut metadata: CreationMetadata,
    ) -> Result<()> {
        let caller = caller.clone();
        metadata.materialization_time = Some(self.clock.now());
        self.store
            .write(move |tx| {
                let (stored, table) = tables::get(tx.db(), &name)?;
                tables::amend(
                    tx,
                    &caller,
                    &stored,
                    Table { creation_metadata: Some(metadata.clone()), ..table },
                    |event| event,
                )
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
        let is_movable = old.follows_renames() && old.kind() == TableKind::Other;
        let Some(source) = self.warehouse.qualify(old.location())?.filter(|_| is_movable && stored.name != *new_name)
        else {
            return Ok(None);
        };
        let usual = async |name: &TableName| {
            self.warehouse.table_location(&self.database(caller, name.database()).await?, name, !old.is_external())
        };
        let is_repointed = self.warehouse.qualify(new.location())?.is_some_and(|given| given.key() != source.key());
        if is_repointed || usual(&stored.name).await?.key() != source.key() {
            return Ok(None);
        }
        let destination = usual(new_name).await?;
        let can_move = destination.key() != source.key() && self.is_movable(&source, Subject::Table(stored.id)).await?;
        Ok(can_move.then_some((source, destination)))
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
    if current.is_view() || new.kind() != TableKind::Other {
        return Ok(());
    }
    let mut bucketed = new.sd.iter().flat_map(|sd| sd.bucket_cols.iter().flatten());
    // Spark keeps some tables' columns in parameters, and their buckets too.
    if let Some(missing) = bucketed.find(|name| !new.columns().is_empty() && !new.has_column(name)) {
        return Err(Error::InvalidOperation(format!(
            "Bucket columns - [{missing}] doesn't match with any table columns"
        )));
    }
    let serde = current.serde();
    if options.check_column_types && !serde.is_some_and(|serde| SELF_DESCRIBING_SERDES.contains(&serde)) {
        column_types::check_compatible(current.columns(), new.columns())?;
    }
    if !options.allow_new_keys && !current.keys().iter().map(|key| &key.name).eq(new.keys().iter().map(|key| &key.name))
    {
        return Err(Error::InvalidOperation("partition keys can not be changed.".into()));
    }
    Ok(())
}
