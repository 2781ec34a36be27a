//! Manifests, encoded by hand.

use std::io::Write;

use super::*;
use crate::{content_paths, manifest_paths};

const SYNC: &[u8] = b"0123456789abcdef";
const CODECS: [&str; 4] = ["null", "deflate", "snappy", "zstandard"];

fn long(value: i64) -> Vec<u8> {
    let mut rest = ((value << 1) ^ (value >> 63)).cast_unsigned();
    let mut out = Vec::new();
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
    out
}

fn bytes(data: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(data.as_ref().len() as i64), data.as_ref()].concat()
}

pub(crate) fn pack(codec: &str, data: &[u8]) -> Vec<u8> {
    match codec {
        "deflate" => {
            let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(data).unwrap();
            encoder.finish().unwrap()
        }
        "snappy" => {
            let mut crc = flate2::Crc::new();
            crc.update(data);
            [snap::raw::Encoder::new().compress_vec(data).unwrap(), crc.sum().to_be_bytes().to_vec()].concat()
        }
        "zstandard" => ruzstd::encoding::compress_to_vec(data, ruzstd::encoding::CompressionLevel::Fastest),
        _ => data.to_vec(),
    }
}

/// A container of blocks, each a count and its bytes as stored.
fn container(schema: &Value, codec: &str, blocks: &[(i64, Vec<u8>)]) -> Vec<u8> {
    let header = [long(2), bytes("avro.codec"), bytes(codec), bytes("avro.schema"), bytes(schema.to_string()), long(0)];
    let mut file = [b"Obj\x01", header.concat().as_slice(), SYNC].concat();
    for (count, stored) in blocks {
        file.extend([&long(*count), &bytes(stored), SYNC].concat());
    }
    file
}

fn record(name: &str, fields: &[(i32, Value)]) -> Value {
    let field = |(id, avro_type): &(i32, Value)| json!({"name": format!("f{id}"), "type": avro_type, "field-id": id});
    json!({"type": "record", "name": name, "fields": fields.iter().map(field).collect::<Value>()})
}

/// Every kind of type lies before the path, and a partition field has the path's id.
fn manifest(codec: &str) -> Vec<u8> {
    let uuid = json!({"type": "fixed", "name": "uuid_fixed", "size": 16, "logicalType": "uuid"});
    let partition =
        record("r102", &[(100, json!("string")), (1000, json!(["null", uuid])), (1001, json!("x.uuid_fixed"))]);
    let bounds = json!({"type": "array", "items": record("k_v", &[(126, json!("int")), (127, json!("bytes"))])});
    let data_file = record(
        "r2",
        &[
            (102, partition),
            (125, json!(["null", bounds])),
            (900, json!({"type": "map", "values": "double"})),
            (901, json!({"type": "enum", "name": "e", "symbols": ["a"]})),
            (902, json!("boolean")),
            (903, json!({"type": "float"})),
            (100, json!("string")),
        ],
    );
    let schema = record("manifest_entry", &[(0, json!("int")), (2, data_file), (1, json!(["null", "long"]))]);
    let entry = |status, path: &str| {
        let partition = [bytes("decoy"), long(1), vec![7; 32]].concat();
        let bounds = [long(1), long(-1), bytes([long(1), bytes("lo")].concat()), long(0)].concat();
        let others = [long(1), bytes("k"), vec![0; 8], long(0), long(0), vec![1], vec![0; 4]].concat();
        [long(status), partition, bounds, others, bytes(path), long(1), long(i64::MIN)].concat()
    };
    let blocks = [(2, [entry(1, "a"), entry(2, "é")].concat()), (1, entry(0, "c"))];
    container(&schema, codec, &blocks.map(|(count, data)| (count, pack(codec, &data))))
}

/// A manifest list whose entries have a field of type `extra` after the path.
fn list(extra: Value, count: i64, data: &[Vec<u8>]) -> Result<Vec<String>> {
    manifest_paths(&container(&record("m", &[(500, json!("string")), (1, extra)]), "null", &[(count, data.concat())]))
}

#[test]
fn paths_are_found_by_id_with_every_codec() {
    for codec in CODECS {
        assert_eq!(content_paths(&manifest(codec)).unwrap(), ["a", "é", "c"], "{codec}");
    }
    assert_eq!(list(json!("long"), 2, &[bytes("m1"), long(9), bytes("m2"), long(9)]).unwrap(), ["m1", "m2"]);
    assert_eq!(content_paths(&manifest("xz")), Err(Error::Unsupported("Unsupported Avro codec: xz".to_owned())));
    assert_corrupt(manifest_paths(&manifest("null")), "no path at field id [500]");
    assert_corrupt(content_paths(b"PAR1"), "not an Avro file");
}

#[test]
fn a_damaged_file_gives_an_error_or_at_most_its_entries() {
    for codec in CODECS {
        let file = manifest(codec);
        let blocks = file.windows(SYNC.len()).position(|window| window == SYNC).unwrap();
        for at in (0..40).chain(blocks..file.len()) {
            assert_eq!(content_paths(&file[..at]).is_ok(), file[..at].ends_with(SYNC), "{codec} cut at {at}");
            for mask in [0x01, 0x80, 0xff] {
                let mut damaged = file.clone();
                damaged[at] ^= mask;
                assert!(content_paths(&damaged).unwrap_or_default().len() <= 3);
            }
        }
    }
}

#[test]
fn lengths_and_counts_are_not_trusted() {
    let null = || json!("null");
    assert_corrupt(list(null(), 1, &[long(i64::MAX)]), "ends early");
    assert_corrupt(list(null(), 1, &[long(-1)]), "negative");
    assert_corrupt(list(null(), 1, &[vec![0xff; 11]]), "too long");
    assert_corrupt(list(null(), i64::MAX, &[bytes("m")]), "ends early");
    assert_corrupt(list(null(), 1, &[bytes("m"), bytes("n")]), "longer than its records");
    assert_corrupt(list(null(), 1, &[bytes([0xff])]), "not UTF-8");
    assert_corrupt(list(json!(["null"]), 1, &[bytes("m"), long(1)]), "no such branch");
    let nulls = json!({"type": "array", "items": "null"});
    assert_corrupt(list(nulls, 1, &[bytes("m"), long(i64::MAX)]), "more values than it can hold");
}

#[test]
fn schemas_cannot_recurse_or_explode() {
    assert_corrupt(list(json!("m"), 0, &[]), "unknown or recursive Avro type: m");
    // Each record holds the one before it twice, and all are empty.
    let doubling = |levels: i32| {
        let level = |n: i32| {
            let inner = if n == 0 { json!("null") } else { json!(format!("r{}", n - 1)) };
            (n, record(&format!("r{n}"), &[(1, inner.clone()), (2, inner)]))
        };
        record("all", &(0..levels).map(level).collect::<Vec<_>>())
    };
    assert_corrupt(list(doubling(60), 1, &[bytes("m")]), "more values than it can hold");
    assert_corrupt(list(doubling(100), 1, &[bytes("m")]), "nested more than 64 levels");
}
