//! The stored form of a table: what Hive returns for the parts that a client left out.

use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, PrincipalType, StorageDescriptor, Table};

use crate::clock::hive_seconds;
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

pub(super) fn complete_descriptor(sd: &mut StorageDescriptor) {
    lower_names(sd.cols.get_or_insert_default());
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
pub(super) fn stamp(parameters: &mut Parameters, now: i64) {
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
