//! The statistics in a table's or a partition's parameters, and the parameter that says which of them to trust.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skep_idl::FastStr;
use skep_storage::Usage;

use crate::table_facts::Parameters;

const ACCURATE: &str = "COLUMN_STATS_ACCURATE";
const FILE_STATISTICS: [&str; 3] = ["numFiles", "totalSize", "numFilesErasureCoded"];
const ROW_STATISTICS: [&str; 2] = ["numRows", "rawDataSize"];

#[derive(Default, Deserialize, Serialize)]
struct Accurate {
    #[serde(rename = "BASIC_STATS", skip_serializing_if = "Option::is_none")]
    basic: Option<Value>,
    #[serde(rename = "COLUMN_STATS", default, skip_serializing_if = "BTreeMap::is_empty")]
    columns: BTreeMap<String, Value>,
}

fn read(parameters: &Parameters) -> Accurate {
    match parameters.get(ACCURATE) {
        // Hive 1 wrote a plain flag.
        Some(flag) if flag.eq_ignore_ascii_case("true") => {
            Accurate { basic: Some("true".into()), ..Accurate::default() }
        }
        json => json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
    }
}

fn edit(parameters: &mut Parameters, change: impl FnOnce(&mut Accurate)) {
    let mut accurate = read(parameters);
    change(&mut accurate);
    parameters.insert(FastStr::from_static_str(ACCURATE), serde_json::to_string(&accurate).unwrap_or_default().into());
}

pub(crate) fn has_file_statistics(parameters: &Parameters) -> bool {
    FILE_STATISTICS.iter().all(|key| parameters.contains_key(*key))
}

pub(crate) fn same_file_statistics(old: &Parameters, new: &Parameters) -> bool {
    has_file_statistics(new) && FILE_STATISTICS.iter().all(|key| old.get(*key) == new.get(*key))
}

pub(crate) fn set_file_statistics(parameters: &mut Parameters, usage: Usage) {
    for (key, value) in FILE_STATISTICS.into_iter().zip([usage.files, usage.bytes, 0]) {
        parameters.insert(FastStr::from_static_str(key), value.to_string().into());
    }
}

/// Without exact row counts, nothing counts as accurate.
pub(crate) fn set_basic(parameters: &mut Parameters, exact: bool) {
    if exact {
        edit(parameters, |accurate| accurate.basic = Some("true".into()));
    } else {
        parameters.remove(ACCURATE);
    }
}

pub(crate) fn set_emptied(parameters: &mut Parameters) {
    for key in FILE_STATISTICS.into_iter().chain(ROW_STATISTICS) {
        if let Some(value) = parameters.get_mut(key) {
            *value = FastStr::from_static_str("0");
        }
    }
    edit(parameters, |accurate| *accurate = Accurate { basic: Some("true".into()), ..Accurate::default() });
}

pub(crate) fn set_new_and_empty<'a>(parameters: &mut Parameters, columns: impl Iterator<Item = &'a str>) {
    parameters.extend(FILE_STATISTICS.into_iter().chain(ROW_STATISTICS).map(|key| (key.into(), "0".into())));
    set_basic(parameters, true);
    add_columns(parameters, columns);
}

pub(crate) fn has_column(parameters: &Parameters, column: &str) -> bool {
    read(parameters).columns.contains_key(column)
}

pub(crate) fn add_columns<'a>(parameters: &mut Parameters, columns: impl Iterator<Item = &'a str>) {
    edit(parameters, |accurate| accurate.columns.extend(columns.map(|column| (column.into(), "true".into()))));
}

pub(crate) fn remove_columns(parameters: &mut Parameters, columns: &[String]) {
    if read(parameters).columns.keys().any(|column| columns.contains(column)) {
        edit(parameters, |accurate| accurate.columns.retain(|column, _| !columns.contains(column)));
    }
}
