//! Manifest lists and manifests. Fields are found by id, since writers differ in their names and order.

use crate::Result;
use crate::avro::Container;
use crate::error::{ensure, invalid};

const MANIFEST_PATH: i32 = 500;
const DATA_FILE: i32 = 2;
const FILE_PATH: i32 = 100;

/// Far more than any writer puts in one file. It bounds the memory of the result.
const MAX_ENTRIES: usize = 4_000_000;

/// The manifests that a manifest list names.
pub fn manifest_paths(manifest_list: &[u8]) -> Result<Vec<String>> {
    paths(manifest_list, &[MANIFEST_PATH]).map_err(|error| error.in_file("manifest list"))
}

/// The data and delete files that a manifest names, including those that it marks as deleted.
pub fn content_paths(manifest: &[u8]) -> Result<Vec<String>> {
    paths(manifest, &[DATA_FILE, FILE_PATH]).map_err(|error| error.in_file("manifest"))
}

fn paths(file: &[u8], field_ids: &[i32]) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    Container::open(file)?.for_each_record(|schema, decoder| {
        let path = decoder.select_bytes(schema, field_ids)?;
        let path = path.ok_or_else(|| invalid!("an entry has no path at field id {field_ids:?}"))?;
        ensure!(paths.len() < MAX_ENTRIES, "more than {MAX_ENTRIES} entries");
        paths.push(str::from_utf8(path).map_err(|_| invalid!("a path is not UTF-8"))?.to_owned());
        Ok(())
    })?;
    Ok(paths)
}
