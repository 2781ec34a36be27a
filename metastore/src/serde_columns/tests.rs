//! The expected columns come from Hive 4.0.1's AvroSerDe and OpenCSVSerde.

use super::*;

fn column(name: &'static str, hive_type: &'static str, comment: &'static str) -> FieldSchema {
    FieldSchema { name: Some(name.into()), r#type: Some(hive_type.into()), comment: Some(comment.into()) }
}

fn record(name: &str, types: &[String]) -> String {
    let fields: Vec<_> = types.iter().zip(0..).map(|(avro, n)| format!(r#"{{"name":"c{n}","type":{avro}}}"#)).collect();
    format!(r#"{{"type":"record","name":"{name}","fields":[{}]}}"#, fields.join(","))
}

fn assert_refused(schema: &str, reason: &str) {
    let error = from_avro(schema).unwrap_err().to_string();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn avro_types_become_hive_types() {
    for (avro, hive) in [
        (r#""null""#, "void"),
        (r#""boolean""#, "boolean"),
        (r#""int""#, "int"),
        (r#""long""#, "bigint"),
        (r#""float""#, "float"),
        (r#""double""#, "double"),
        (r#""bytes""#, "binary"),
        (r#"{"type":"string"}"#, "string"),
        (r#"["null","int"]"#, "int"),
        (r#"["long","null"]"#, "bigint"),
        (r#"["int","null","string"]"#, "uniontype<int,string>"),
        (r#"["int"]"#, "uniontype<int>"),
        (r#"["null"]"#, "uniontype<void>"),
        ("[]", "uniontype<>"),
        (r#"{"type":"array","items":["null","long"]}"#, "array<bigint>"),
        (r#"{"type":"map","values":"bytes"}"#, "map<string,binary>"),
        (r#"{"type":"enum","name":"E","symbols":["A"]}"#, "string"),
        (r#"{"type":"fixed","name":"F","size":8,"logicalType":"decimal","precision":9}"#, "binary"),
        (r#"{"type":"bytes","logicalType":"DECIMAL","precision":"9","scale":2}"#, "decimal(9,2)"),
        (r#"{"type":"bytes","logicalType":"decimal","precision":38}"#, "decimal(38,0)"),
        (r#"{"type":"int","logicalType":"date"}"#, "date"),
        (r#"{"type":"int","logicalType":"DATE"}"#, "int"),
        (r#"{"type":"long","logicalType":"timestamp-millis"}"#, "timestamp"),
        (r#"{"type":"long","logicalType":"timestamp-micros"}"#, "bigint"),
        (r#"{"type":"string","logicalType":"char","maxLength":255}"#, "char(255)"),
        (r#"{"type":"string","logicalType":"varchar","maxLength":"20"}"#, "varchar(20)"),
        (
            r#"{"type":"error","name":"S","fields":[{"name":"Aa","type":"int"},{"name":"b","type":"long"}]}"#,
            "struct<aa:int,b:bigint>",
        ),
        (r#"{"type":"record","name":"S","fields":[]}"#, "struct<>"),
    ] {
        assert_eq!(from_avro(&record("R", &[avro.into()])).unwrap(), [column("c0", hive, "")], "{avro}");
    }
}

#[test]
fn names_resolve_by_namespace_and_comments_are_skipped() {
    let schema = r#"/* licence */ {"type":"record","name":"R","namespace":"a","fields":[
        {"name":"Home","doc":"see http://x/*y*/","default":7,"type":
            {"type":"record","name":"P","fields":[{"name":"x","type":{"type":"fixed","name":"b.P","size":1}}]}},
        {"name":"two","type": // "twice
            {"type":"record","name":"Q","fields":[{"name":"p","type":"P"},{"name":"q","type":["null","a.P"]}]}},
        {"name":"other","type":{"type":"b.P"}}]}"#;
    let expected = [
        column("home", "struct<x:binary>", "see http://x/*y*/"),
        column("two", "struct<p:struct<x:binary>,q:struct<x:binary>>", ""),
        column("other", "binary", ""),
    ];
    assert_eq!(from_avro(schema).unwrap(), expected);
}

#[test]
fn bad_schemas_are_refused() {
    assert_refused(r#""int""#, "must be a record");
    assert_refused("{", "line 1");
    assert_refused("/*", "must be a record");
    for (avro, reason) in [
        (r#"{"type":"bytes","logicalType":"decimal","precision":39}"#, "precision must be"),
        (r#"{"type":"bytes","logicalType":"decimal","precision":2,"scale":3}"#, "scale must be"),
        (r#"{"type":"bytes","logicalType":"decimal"}"#, "precision must be"),
        (r#"{"type":"string","logicalType":"char","maxLength":256}"#, "maxLength must be"),
        (r#"{"type":"string","logicalType":"varchar"}"#, "maxLength must be"),
        (r#"["null","R"]"#, "R is recursive"),
        (r#""Missing""#, "Missing is not defined"),
        (r#"["int",["long"]]"#, "directly holds another"),
        (r#"{"type":{"type":"int"}}"#, "type is missing"),
        (r#"{"type":"array"}"#, "type is missing"),
        (r#"{"type":"enum","name":"R","symbols":[]}"#, "defined twice"),
        (r#"{"type":"record","name":"S","fields":[{"name":"a:b","type":"int"}]}"#, "not a valid field name"),
        (
            r#"{"type":"record","name":"S","fields":[{"name":"a","type":"int"},{"name":"a","type":"int"}]}"#,
            "two fields named a",
        ),
        ("7", "type is missing"),
    ] {
        assert_refused(&record("R", &[avro.into()]), reason);
    }
}

#[test]
fn size_and_depth_are_limited() {
    // Each record holds the one before it, `copies` times.
    let chain = |records: usize, copies: usize| {
        let link = |n: usize| record(&format!("T{}", n + 1), &vec![format!(r#""T{n}""#); copies]);
        record("R", &[record("T0", &[])].into_iter().chain((0..records - 1).map(link)).collect::<Vec<_>>())
    };
    assert_eq!(from_avro(&chain(100, 1)).unwrap().len(), 100);
    assert_refused(&chain(101, 1), "deeper than 100");
    assert_refused(&chain(60, 2), "expands to more than 64 MiB");
    assert_refused(&"[".repeat(100_000), "recursion limit");
    assert_refused(&" ".repeat(17 << 20), "larger than 16 MiB");
}

#[test]
fn csv_columns_are_strings() {
    assert_eq!(
        from_csv(&[column("Id", "int", "key"), column("tags", "array<string>", "x")]),
        [column("id", "string", "from deserializer"), column("tags", "string", "from deserializer")]
    );
}
