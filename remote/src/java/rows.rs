//! What the gateway reads into a Hive row.

use sha2::{Digest, Sha256};
use skep_idl::hive::Table;
use skep_idl::{FastStr, Wire};
use skep_rest_gateway::{Kind, Revision};

pub(super) const POINTER: &str = "metadata_location";
pub(super) const DO_NOT_UPDATE_STATS: &str = "DO_NOT_UPDATE_STATS";
const EXTERNAL: &str = "EXTERNAL";
const UUID_LENGTH: usize = 36;

pub(super) fn parameter<'a>(row: &'a Table, key: &str) -> Option<&'a FastStr> {
    row.parameters.as_ref()?.get(key)
}

pub(super) fn set_parameter(row: &mut Table, key: &'static str, value: &'static str) {
    row.parameters.get_or_insert_default().insert(key.into(), value.into());
}

pub(super) fn pointer(row: &Table) -> Option<FastStr> {
    parameter(row, POINTER).cloned()
}

/// The value of `table_type`, which Iceberg reads in any case.
pub(super) fn format_of(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::IcebergTable => Some("ICEBERG"),
        Kind::IcebergView => Some("ICEBERG-VIEW"),
        Kind::Other => None,
    }
}

pub(super) fn kind(row: &Table) -> Kind {
    let fits = |kind: &Kind| format_of(*kind).is_some_and(|format| says(row, "table_type", format));
    [Kind::IcebergTable, Kind::IcebergView].into_iter().find(fits).unwrap_or(Kind::Other)
}

pub(super) fn is_view(row: &Table) -> bool {
    row.table_type.as_deref() == Some("VIRTUAL_VIEW")
}

pub(super) fn is_external(row: &Table) -> bool {
    says(row, EXTERNAL, "true")
}

/// Whatever an Iceberg property says: Hive moves a managed table's files on a rename, and deletes them on a drop.
pub(super) fn make_external(row: &mut Table) {
    if !is_external(row) {
        set_parameter(row, EXTERNAL, "TRUE");
    }
}

/// Whether its writers rely on the swap condition alone. Java reads all but "true" as false.
pub(super) fn is_lock_free(row: &Table) -> bool {
    parameter(row, "engine.hive.lock-enabled").is_some_and(|enabled| !enabled.eq_ignore_ascii_case("true"))
}

fn says(row: &Table, key: &str, word: &str) -> bool {
    parameter(row, key).is_some_and(|value| value.eq_ignore_ascii_case(word))
}

/// Hive's rows have no version. A file with a UUID in its name is written once, so it and the row stand in for one.
/// Any other name, such as `v1.metadata.json`, may come back with new content.
pub(super) fn revision(row: &Table) -> Revision {
    let name = parameter(row, POINTER).and_then(|file| file.rsplit('/').next()).unwrap_or_default();
    if !name.as_bytes().windows(UUID_LENGTH).any(|part| uuid::Uuid::try_parse_ascii(part).is_ok()) {
        return Revision::Unknown;
    }
    // Hive changes these as it stores a row.
    let mut parameters = row.parameters.clone().unwrap_or_default();
    parameters.retain(|key, _| key != "transient_lastDdlTime" && key != DO_NOT_UPDATE_STATS);
    let digest = Sha256::new_with_prefix(format!("{:?} {:?}", row.id, row.create_time));
    let digest = digest.chain_update(parameters.to_bytes()).finalize();
    digest.first_chunk().map_or(Revision::Unknown, |bytes| Revision::Known(i64::from_be_bytes(*bytes)))
}
