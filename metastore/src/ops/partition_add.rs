//! Adding partitions.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::{BufMut, BytesMut};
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
        let id = seen.stored.id;
        if options.if_not_exists {
            // Those that exist get no directory, in case theirs is elsewhere.
            let names = Vec::from_iter(names);
            let taken = self.store.read(move |db| partition_reads::ids(db, id, &names)).await?;
            new.retain(|new| !taken.contains_key(&new.name));
        }
        let directories = self.count_new_files(&seen, &mut new, options.hints).await?;
        let (caller, new) = (caller.clone(), Arc::new(new));
        let wanted = new.clone();
        let insert = self.store.write(move |tx| {
            let parent = same_parent(tx, &seen)?;
            let names: Vec<String> = wanted.iter().map(|new| new.name.clone()).collect();
            let taken = partition_reads::ids(tx.db(), id, &names)?;
            if let Some(name) = names.iter().find(|name| !options.if_not_exists && taken.contains_key(*name)) {
                return Err(Error::ObjectExists(format!("Partition already exists: {name}")));
            }
            let free: Vec<_> = wanted.iter().filter(|new| !taken.contains_key(&new.name)).collect();
            insert(tx, &caller, &parent, &free)?;
            for (name, statistics) in
                statistics.iter().filter(|(name, _)| names.contains(name) && !taken.contains_key(name))
            {
                statistics_writes::set_for_partition(tx, &caller, &parent, name, statistics, false)?;
            }
            Ok(taken)
        });
        let taken = self.with_directories(directories, Subject::Partitions(id, Arc::default()), insert).await?;
        let added = Arc::unwrap_or_clone(new).into_iter().filter(|new| !taken.contains_key(&new.name));
        Ok(added.map(|new| new.partition).collect())
    }

    /// Counts the files of the partitions that come without counts. Returns the directories that may be missing.
    async fn count_new_files(
        &self,
        parent: &Parent,
        new: &mut [NewPartition],
        hints: StatisticsHints,
    ) -> Result<Vec<Location>> {
        let (mut directories, mut uncounted) = (Vec::new(), Vec::new());
        let is_counted = !is_true(parent.table.parameter(DO_NOT_UPDATE));
        for NewPartition { partition, .. } in new {
            let Some(Ok(directory)) = location_of(&partition.sd).map(|text| Location::parse(text)) else { continue };
            let parameters =
                partition.parameters.as_mut().filter(|each| is_counted && !accuracy::has_file_statistics(each));
            uncounted.extend(parameters.map(|parameters| (directory.clone(), parameters)));
            directories.push(directory);
        }
        let existing = self.count_partition_files(uncounted, true, hints).await?;
        let existing: HashSet<&str> = existing.iter().map(Location::as_str).collect();
        // On an object store, `with_directories` must see those too that exist, in case they are being copied.
        let may_be_copied = directories.first().is_some_and(|first| self.is_on_object_store(first));
        directories.retain(|directory| may_be_copied || !existing.contains(directory.as_str()));
        Ok(directories)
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
pub(super) fn insert(tx: &mut Tx, caller: &Caller, parent: &Parent, new: &[&NewPartition]) -> Result<()> {
    let Some(first) = new.first() else { return Ok(()) };
    let ids: Vec<i64> = new.iter().map(|_| tx.next_object_id()).collect();
    partition_writes::insert(tx, parent, ids.into_iter().zip(new.iter().copied()))?;
    // A list of partitions, encoded without a copy of each.
    let mut list = BytesMut::with_capacity(((new.len() + 1) * (first.partition.to_bytes().len() + 16)).min(16 << 20));
    list.put_u8(Partition::TYPE);
    list.put_u32(new.len() as u32);
    new.iter().for_each(|new| new.partition.write(&mut list));
    tx.record(Event { new_body: Some(list.into()), ..Event::within("ADD_PARTITION", caller, &parent.stored) });
    Ok(())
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
