//! The stored form of a table or a partition: what Hive returns for the parts that a client left out.

use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, Partition, PrincipalType, StorageDescriptor, Table};

use crate::clock::hive_seconds;
use crate::error::{Result, required};
use crate::name::TableName;
use crate::table_facts::{DDL_TIME, EXTERNAL, MANAGED, Parameters, TableFacts};

pub(super) fn complete_table(table: &mut Table, name: &TableName, now: i64) {
    table.cat_name = Some(name.database().catalog().clone());
    table.db_name = Some(name.database().name().clone());
    table.table_name = Some(name.name().clone());
    table.owner_type.get_or_insert(PrincipalType::USER);
    table.last_access_time.get_or_insert(0);
    table.retention.get_or_insert(0);
    table.rewrite_enabled.get_or_insert(false);
    table.write_id = Some(table.write_id.unwrap_or_default().max(0));
    stamp(table.parameters.get_or_insert_default(), now);
    lower_names(table.partition_keys.get_or_insert_default());
    if let Some(sd) = &mut table.sd {
        complete_descriptor(sd);
    }
    // The parameter decides between these two types.
    if matches!(table.table_type.as_deref(), None | Some("" | MANAGED | EXTERNAL)) {
        table.table_type = Some(FastStr::from_static_str(if table.is_external() { EXTERNAL } else { MANAGED }));
    }
    // These describe a caller or a request, not the table.
    (table.privileges, table.col_stats, table.is_stats_compliant, table.access_type) = (None, None, None, None);
    (table.required_read_capabilities, table.required_write_capabilities) = (None, None);
    (table.temporary, table.file_metadata, table.dictionary, table.txn_id) = (None, None, None, None);
}

pub(super) fn complete_partition(partition: &mut Partition, table: &TableName, now: i64) {
    partition.cat_name = Some(table.database().catalog().clone());
    partition.db_name = Some(table.database().name().clone());
    partition.table_name = Some(table.name().clone());
    partition.create_time.get_or_insert(0);
    partition.last_access_time.get_or_insert(0);
    partition.write_id.get_or_insert(-1);
    stamp(partition.parameters.get_or_insert_default(), now);
    if let Some(sd) = &mut partition.sd {
        complete_descriptor(sd);
    }
    (partition.privileges, partition.col_stats, partition.is_stats_compliant, partition.file_metadata) =
        (None, None, None, None);
}

pub(super) fn check(sd: &StorageDescriptor) -> Result<()> {
    required(sd.serde_info.as_ref(), "The SerDeInfo object")?;
    check_columns(sd.cols.as_deref().unwrap_or_default())
}

pub(super) fn check_columns(columns: &[FieldSchema]) -> Result<()> {
    columns.iter().try_for_each(|column| {
        required(column.name.as_ref().and(column.r#type.as_ref()), "A column's name or type").map(drop)
    })
}

fn complete_descriptor(sd: &mut StorageDescriptor) {
    lower_names(sd.cols.as_deref_mut().unwrap_or_default());
    sd.compressed.get_or_insert(false);
    sd.num_buckets.get_or_insert(0);
    sd.bucket_cols.get_or_insert_default();
    for order in sd.sort_cols.get_or_insert_default() {
        lower(&mut order.col);
    }
    sd.parameters.get_or_insert_default();
    sd.stored_as_sub_directories.get_or_insert(false);
    let skew = sd.skewed_info.get_or_insert_default();
    skew.skewed_col_names.get_or_insert_default();
    skew.skewed_col_values.get_or_insert_default();
    skew.skewed_col_value_location_maps.get_or_insert_default();
    if let Some(serde) = &mut sd.serde_info {
        serde.parameters.get_or_insert_default();
    }
}

/// Hive sets the time of the last change only when the client has removed it.
fn stamp(parameters: &mut Parameters, now: i64) {
    if parameters.get(DDL_TIME).is_none_or(|time| time == "0") {
        parameters.insert(FastStr::from_static_str(DDL_TIME), hive_seconds(now).to_string().into());
    }
}

fn lower_names(columns: &mut [FieldSchema]) {
    columns.iter_mut().for_each(|column| lower(&mut column.name));
}

fn lower(name: &mut Option<FastStr>) {
    if let Some(name) = name.as_mut().filter(|name| name.chars().any(char::is_uppercase)) {
        *name = name.to_lowercase().into();
    }
}
