//! `PartitionSpec`: a list of partitions in which those that are stored alike may share one descriptor.

use std::collections::BTreeMap;

use skep_idl::hive::{
    Partition, PartitionListComposingSpec, PartitionSpec, PartitionSpecWithSharedSd, PartitionWithoutSd,
    StorageDescriptor, Table,
};
use skep_idl::{FastStr, Wire};

use crate::error::{Error, Result, required};
use crate::ops::check_copies;
use crate::table_facts::TableFacts;

/// The partitions in a spec. Those that share a descriptor get the spec's table.
pub(super) fn unpack(spec: PartitionSpec) -> Result<Vec<Partition>> {
    let Some(shared) = spec.shared_sd_partition_spec.filter(|_| spec.partition_list.is_none()) else {
        return required(spec.partition_list.and_then(|list| list.partitions), "The partition list");
    };
    let sd = required(shared.sd, "The shared storage descriptor")?;
    check_copies(shared.partitions.as_ref().map_or(0, Vec::len), &sd)?;
    let root = sd.location.clone().filter(|root| !root.is_empty());
    let root = root.ok_or_else(|| Error::InvalidArgument("The shared storage descriptor needs a location".into()))?;
    let whole = |partition: PartitionWithoutSd| Partition {
        values: partition.values,
        cat_name: spec.cat_name.clone(),
        db_name: spec.db_name.clone(),
        table_name: spec.table_name.clone(),
        create_time: partition.create_time,
        last_access_time: partition.last_access_time,
        parameters: partition.parameters,
        // Hive joins the two with nothing between, and a missing path as the word null.
        sd: Some(StorageDescriptor {
            location: Some(format!("{root}{}", partition.relative_path.as_deref().unwrap_or("null")).into()),
            ..sd.clone()
        }),
        ..Partition::default()
    };
    Ok(shared.partitions.into_iter().flatten().map(whole).collect())
}

/// One plain list, unless the table asks for sharing.
pub(super) fn pack(table: &Table, partitions: impl Iterator<Item = Result<Partition>>) -> Result<Vec<PartitionSpec>> {
    match crate::table_facts::is_true(table.parameter("hive.hcatalog.partition.spec.grouping.enabled")) {
        true => group(table, partitions),
        false => Ok(vec![PartitionSpec {
            root_path: table.location().cloned(),
            ..listed(table, partitions.collect::<Result<_>>()?)
        }]),
    }
}

/// One spec for each descriptor that partitions inside the table have, and a plain list of those outside it.
pub(super) fn group(table: &Table, partitions: impl Iterator<Item = Result<Partition>>) -> Result<Vec<PartitionSpec>> {
    let (mut groups, mut outside) = (BTreeMap::new(), Vec::new());
    for partition in partitions {
        let partition = partition?;
        let mut sd = partition.sd.clone().unwrap_or_default();
        let mut relative_path = None;
        if let Some(location) = sd.location.take() {
            relative_path = table.location().and_then(|root| location.strip_prefix(root.as_str())).map(FastStr::new);
            if relative_path.is_none() {
                outside.push(partition);
                continue;
            }
            sd.location = table.location().cloned();
        }
        let Partition { values, create_time, last_access_time, parameters, .. } = partition;
        let (create_time, last_access_time) = (create_time.or(Some(0)), last_access_time.or(Some(0)));
        let member =
            PartitionWithoutSd { values, create_time, last_access_time, relative_path, parameters, privileges: None };
        groups.entry(sd.to_bytes()).or_insert_with(|| (sd, Vec::new())).1.push(member);
    }
    let shared = groups.into_values().map(|(sd, members)| PartitionSpec {
        root_path: sd.location.clone(),
        shared_sd_partition_spec: Some(PartitionSpecWithSharedSd { partitions: Some(members), sd: Some(sd) }),
        ..of_table(table)
    });
    Ok(shared.chain((!outside.is_empty()).then(|| listed(table, outside))).collect())
}

fn listed(table: &Table, partitions: Vec<Partition>) -> PartitionSpec {
    PartitionSpec {
        partition_list: Some(PartitionListComposingSpec { partitions: Some(partitions) }),
        ..of_table(table)
    }
}

fn of_table(table: &Table) -> PartitionSpec {
    let (cat_name, db_name, table_name) = (table.cat_name.clone(), table.db_name.clone(), table.table_name.clone());
    PartitionSpec { cat_name, db_name, table_name, ..PartitionSpec::default() }
}
