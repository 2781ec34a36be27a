//! Adding partitions.

use std::collections::HashSet;
use std::sync::Arc;

use skep_access::Caller;
use skep_idl::hive::{Partition, StorageDescriptor};
use skep_idl::{FastStr, Wire};
use skep_storage::Location;

use super::file_statistics::{DO_NOT_UPDATE, StatisticsHints};
use super::partition_reads::Which;
use super::{Metastore, descriptors, statistics_writes, text_of};
use crate::accuracy;
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{DatabaseName, TableName};
use crate::partition_name;
use crate::pattern::Pattern;
use crate::store::Tx;
use crate::store::events::Event;
use crate::store::partition_reads::{self, Parent, default_location};
use crate::store::partition_writes::{self, NewPartition};
use crate::store::places::Subject;
use crate::table_facts::{TableFacts, is_true, location_of};

#[derive(Clone)]
pub(crate) struct AddOptions {
    pub(crate) if_not_exists: bool,
    /// Whether the partitions take their table's columns, which the client left out to save bytes.
    pub(crate) use_table_columns: bool,
    /// What every value must match.
    pub(crate) whitelist: Pattern,
    pub(crate) hints: StatisticsHints,
}

impl Metastore {
    /// Adds all of the partitions or none, and returns those that were new.
    pub(crate) async fn add_partitions(
        &self,
        caller: &Caller,
        table: &TableName,
        partitions: Vec<Partition>,
        options: AddOptions,
    ) -> Result<Vec<Partition>> {
        let seen = self.read_partitioned(table, |_, parent| Ok(parent)).await?;
        if options.use_table_columns {
            check_copies(partitions.len(), &seen.table.columns().to_vec())?;
        }
        let (mut new, mut statistics, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for mut partition in partitions {
            check_belongs(&partition, table)?;
            let name = valid_name(&seen, &partition, &options.whitelist)?;
            if !names.insert(name.clone()) {
                return Err(Error::InvalidArgument(format!("Duplicate partitions in the list: {name}")));
            }
            if let Some(sd) = partition.sd.as_mut().filter(|_| options.use_table_columns) {
                sd.cols = Some(seen.table.columns().to_vec());
            }
            statistics.extend(partition.col_stats.take().map(|statistics| (name.clone(), statistics)));
            partition.create_time = Some(hive_seconds(self.clock.now()));
            new.push(self.prepare_partition(&seen, name, partition).await?);
        }
        // Those that exist get no directory, in case theirs is elsewhere.
        let (id, names) = (seen.stored.id, Vec::from_iter(names));
        let taken = self.store.read(move |db| partition_reads::ids(db, id, &names)).await?;
        let mut new = without_taken(new, |name| taken.contains_key(name), options.if_not_exists)?;

        let directory = |new: &NewPartition| Location::parse(location_of(&new.partition.sd)?).ok();
        if !is_true(seen.table.parameter(DO_NOT_UPDATE)) {
            let located = new.iter_mut().filter_map(|new| Some((directory(new)?, new.partition.parameters.as_mut()?)));
            let uncounted = located.filter(|(_, parameters)| !accuracy::has_file_statistics(parameters)).collect();
            self.count_partition_files(uncounted, true, options.hints).await?;
        }
        let (caller, directories) = (caller.clone(), new.iter().filter_map(directory).collect());
        let new = Arc::new(new);
        let insert = self.store.write(move |tx| {
            let parent = same_parent(tx, &seen)?;
            let names: Vec<String> = new.iter().map(|new| new.name.clone()).collect();
            let taken = partition_reads::ids(tx.db(), id, &names)?;
            let new = without_taken(new.to_vec(), |name| taken.contains_key(name), options.if_not_exists)?;
            let added = insert(tx, &caller, &parent, new)?;
            for (name, statistics) in
                statistics.iter().filter(|(name, _)| names.contains(name) && !taken.contains_key(name))
            {
                statistics_writes::set_for_partition(tx, &caller, &parent, name, statistics, false)?;
            }
            Ok(added)
        });
        self.with_directories(directories, Subject::Partitions(id, Arc::default()), insert).await
    }

    /// Adds a partition that is stored as its table is.
    pub(crate) async fn append_partition(
        &self,
        caller: &Caller,
        name: &TableName,
        which: Which,
        options: AddOptions,
    ) -> Result<Partition> {
        let table = self.store.table(name).await?.decode()?;
        let values = which.values(&table)?;
        if table.location().is_none() {
            return Err(Error::InvalidArgument("Cannot append a partition to a view".into()));
        }
        let partition = Partition {
            values: Some(values),
            db_name: table.db_name,
            table_name: table.table_name,
            sd: table.sd.map(|sd| StorageDescriptor { location: None, ..sd }),
            ..Partition::default()
        };
        required(self.add_partitions(caller, name, vec![partition], options).await?.pop(), "The partition")
    }

    /// Puts a partition into its stored form. One without a location gets its default one.
    pub(super) async fn prepare_partition(
        &self,
        parent: &Parent,
        name: String,
        mut partition: Partition,
    ) -> Result<NewPartition> {
        let given = self.warehouse.qualify(location_of(&partition.sd))?;
        let usual = parent.table.location().map(|root| Location::parse(&default_location(root, &name))).transpose()?;
        if given.is_some() && usual.is_none() {
            return Err(Error::InvalidArgument("Cannot specify location for a view partition".into()));
        }
        let is_elsewhere = given.is_some() && given != usual;
        let location = given.or(usual);
        if location.is_some() || partition.sd.is_some() {
            let sd = required(partition.sd.as_mut(), "The partition's storage descriptor")?;
            descriptors::check(sd)?;
            sd.location = location.as_ref().map(text_of);
        }
        descriptors::complete_partition(&mut partition, &parent.stored.name, self.clock.now());
        let place = match parent.stored.place.as_ref().filter(|_| !is_elsewhere) {
            Some(table_place) => Some(table_place.join(&name)),
            None => self.place_of(location.as_ref()).await?,
        };
        Ok(NewPartition { name, partition, place })
    }
}

/// Stores partitions whose names are free, with their event.
pub(super) fn insert(tx: &mut Tx, caller: &Caller, parent: &Parent, new: Vec<NewPartition>) -> Result<Vec<Partition>> {
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<i64> = new.iter().map(|_| tx.next_object_id()).collect();
    partition_writes::insert(tx, parent, ids.into_iter().zip(&new))?;
    let added: Vec<Partition> = new.into_iter().map(|new| new.partition).collect();
    tx.record(Event {
        new_body: Some(added.to_bytes().into()),
        ..Event::within("ADD_PARTITION", caller, &parent.stored)
    });
    Ok(added)
}

/// The table as it is now, provided that what was planned against `seen` still fits it.
pub(super) fn same_parent(tx: &mut Tx, seen: &Parent) -> Result<Parent> {
    let now = partition_reads::parent(tx.db(), &seen.stored.name)?;
    if now.stored.id != seen.stored.id
        || now.table.keys() != seen.table.keys()
        || now.table.location() != seen.table.location()
    {
        return Err(Error::InvalidOperation(format!("{} was changed meanwhile. Try again", seen.stored.name)));
    }
    Ok(now)
}

pub(super) fn check_belongs(partition: &Partition, table: &TableName) -> Result<()> {
    let Some((database, name)) = partition.db_name.as_ref().zip(partition.table_name.as_ref()) else {
        return Err(Error::InvalidArgument("The database and table name must be set in the partition.".into()));
    };
    let own = DatabaseName::in_catalog(Some(table.database().catalog()), database).table(name);
    if own != *table {
        return Err(Error::InvalidArgument(format!(
            "Partition does not belong to target table {table}. It belongs to the table {own}"
        )));
    }
    Ok(())
}

/// The name under which a partition can be stored.
pub(super) fn valid_name(parent: &Parent, partition: &Partition, whitelist: &Pattern) -> Result<String> {
    let values = partition.values.as_deref().unwrap_or_default();
    check_characters(values, whitelist)?;
    match partition_name::make(parent.table.keys(), values)? {
        name if name.len() <= partition_name::MAX_BYTES => Ok(name),
        _ => Err(Error::InvalidArgument(format!(
            "The partition's name is longer than {} bytes",
            partition_name::MAX_BYTES
        ))),
    }
}

/// Bounds what a short request can grow to, where it names once something that each of its partitions gets.
pub(crate) fn check_copies(count: usize, shared: &impl Wire) -> Result<()> {
    const MAX_BYTES: usize = 256 << 20;
    match count.saturating_mul(shared.to_bytes().len()) <= MAX_BYTES {
        true => Ok(()),
        false => Err(Error::InvalidArgument(format!(
            "The partitions come to more than {MAX_BYTES} bytes with their columns. Send fewer at a time"
        ))),
    }
}

pub(crate) fn check_characters(values: &[FastStr], whitelist: &Pattern) -> Result<()> {
    match values.iter().find(|value| !whitelist.matches(value)) {
        Some(value) => Err(Error::InvalidArgument(format!(
            "Partition value '{value}' contains a character not matched by whitelist pattern"
        ))),
        None => Ok(()),
    }
}

fn without_taken(
    mut new: Vec<NewPartition>,
    is_taken: impl Fn(&str) -> bool,
    if_not_exists: bool,
) -> Result<Vec<NewPartition>> {
    if let Some(taken) = new.iter().find(|new| !if_not_exists && is_taken(&new.name)) {
        return Err(Error::ObjectExists(format!("Partition already exists: {}", taken.name)));
    }
    new.retain(|new| !is_taken(&new.name));
    Ok(new)
}
