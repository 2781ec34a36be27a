//! Metadata files: their names, their log and their compression.

use super::*;
use crate::{compress, decompress};

/// The name with its random part starred.
fn next_name(table: &TableMetadata, previous: Option<&str>) -> (String, bool) {
    let file = table.next_file(previous).unwrap();
    let (start, rest) = file.location.split_once('-').unwrap();
    uuid::Uuid::try_parse(&rest[..36]).unwrap();
    (format!("{start}-*{}", &rest[36..]), file.gzip)
}

#[test]
fn versions_count_on_from_the_previous_name() {
    for (previous, version) in [
        (None, "00000"),
        (Some("s3://a-b/00041-x.metadata.json"), "00042"),
        (Some("/t/99999-x.gz.metadata.json"), "100000"),
        (Some("/t/4294967295-x.metadata.json"), "4294967296"),
        (Some("/1-t/v7.metadata.json"), "00000"),
    ] {
        assert_eq!(next_name(&table(2), previous), (format!("{LOCATION}/metadata/{version}-*.metadata.json"), false));
    }
}

#[test]
fn properties_choose_the_folder_and_the_codec() {
    let codec = |name| set_property("write.metadata.compression-codec", name);
    let table = update(&table(2), [set_property("write.metadata.path", "file:/meta/"), codec("GZIP")]);
    assert_eq!(next_name(&table, None), ("file:/meta/00000-*.gz.metadata.json".to_owned(), true));
    assert_invalid(update(&table, [codec("lz4")]).next_file(None), "Invalid codec name: lz4");
}

#[test]
fn the_log_is_trimmed_and_its_files_released_on_request() {
    let mut table = table(2);
    let mut commit = |file: &str, update: Value| {
        let committed = table.commit(file, &request(json!({"updates": [update]})).unwrap(), NOW).unwrap().unwrap();
        table = committed.metadata;
        (table.files().unwrap().previous_metadata.concat(), committed.obsolete_files.concat())
    };
    let max = |count| set_property("write.metadata.previous-versions-max", count);
    for (file, update, log, obsolete) in [
        ("a", max("2"), "a", ""),
        ("b", set_property("k", "1"), "ab", ""),
        ("c", set_property("k", "2"), "bc", ""),
        ("d", set_property("write.metadata.delete-after-commit.enabled", "true"), "cd", "b"),
        ("c", set_property("k", "3"), "dc", ""),
        ("e", max("-5"), "e", "dc"),
    ] {
        assert_eq!(commit(file, update), (log.to_owned(), obsolete.to_owned()));
    }
}

#[test]
fn the_log_has_the_time_of_the_previous_file() {
    let log = &value(&table_with_history(1))["metadata-log"];
    assert_eq!(*log, json!([{"timestamp-ms": CREATED, "metadata-file": FILE}]));
}

#[test]
fn a_purge_starts_from_manifest_lists_and_inline_manifests() {
    let inline = json!({"snapshot-id": 2, "timestamp-ms": 5, "manifests": ["m1", "m2"]});
    let files = update(&table(1), [add(snapshot(1, None, 0)), add(inline)]).files().unwrap();
    assert_eq!(files.manifest_lists, [format!("{LOCATION}/metadata/snap-1.avro")]);
    assert_eq!(files.manifests, ["m1", "m2"]);
}

#[test]
fn gzip_is_bounded_and_checked() {
    let json = vec![b' '; 100_000];
    let gzip = compress(&json);
    assert!(gzip.len() < 1000);
    assert_eq!(decompress(gzip.clone(), json.len()).unwrap(), json);
    assert_eq!(decompress(gzip.repeat(2), usize::MAX).unwrap(), json.repeat(2));
    assert_eq!(decompress(json.clone(), json.len()).unwrap(), json);
    assert_corrupt(decompress(gzip.clone(), 99_999), "more than 99999 bytes");
    assert_corrupt(decompress(json, 99_999), "more than 99999 bytes");
    assert_corrupt(decompress(gzip[..gzip.len() - 1].to_vec(), usize::MAX), "Invalid gzip file");
}
