//! What other writers put in a file survives a load and a commit.

use super::*;

/// A file in Java's layout, with each of `members` in place of its own or after them.
fn file(version: u32, members: &[(&str, &str)]) -> String {
    let mut object = crate::json::Object::default();
    let plain = table(version).to_json();
    for (name, json) in crate::json::Object::parse("file", &plain).unwrap().members().chain(members.iter().copied()) {
        object = object.with_raw(name, json.to_owned());
    }
    object.to_json()
}

/// The members come back byte for byte: after a load, and after commits that append, and that evolve the schema.
#[track_caller]
fn assert_survives(version: u32, members: &[(&str, &str)]) {
    let text = file(version, members);
    let loaded = load(&text).unwrap();
    assert_eq!(loaded.to_json(), text);

    let mut appended = snapshot(900, Some(1), if version == 1 { 0 } else { 900 });
    appended["first-row-id"] = json!(0);
    appended["added-rows"] = json!(1);
    let schema = structure([base_columns(), vec![column(99, "late", "int")]].concat());
    let committed = update(
        &loaded,
        [
            add(appended),
            set_ref("new", "branch", 900),
            json!({"action": "add-schema", "schema": schema}),
            json!({"action": "set-current-schema", "schema-id": -1}),
        ],
    )
    .to_json();
    for (name, json) in members.iter().filter(|(name, _)| *name != "current-schema-id") {
        // A list or map may have grown at its end.
        let kept = format!("\"{name}\":{}", json.strip_suffix([']', '}']).unwrap_or(json));
        assert!(committed.contains(&kept), "{kept} is not in {committed}");
    }
}

fn schemas(fields: &str) -> String {
    format!(r#"[{{"type":"struct","schema-id":0,"fields":[{},{fields}]}}]"#, column(1, "id", "long"))
}

const SNAPSHOTS: &str = concat!(
    r#"[{"snapshot-id":7,"timestamp-ms":5,"manifest-list":"a"},"#,
    r#"{"snapshot-id":1,"timestamp-ms":6,"manifest-list":"b"}]"#
);

#[test]
fn unknown_members() {
    assert_survives(
        2,
        &[
            ("vendor", r#"{"z":1.10,"a":[1e400,123456789012345678901234567890,null,"\u00e9 \" "]}"#),
            ("schemas", &schemas(r#"{"x-first":1,"id":2,"name":"c","required":false,"type":"int","x-mask":"hash"}"#)),
            ("partition-specs", r#"[{"fields":[],"x":1,"spec-id":0}]"#),
            ("sort-orders", r#"[{"x":1,"order-id":0,"fields":[]}]"#),
            ("snapshots", r#"[{"x":{"y":[]},"snapshot-id":1,"timestamp-ms":5,"manifest-list":"a"}]"#),
            ("refs", r#"{"audit":{"x-owner":"ops","snapshot-id":1,"type":"tag"}}"#),
            ("snapshot-log", r#"[{"x":1,"snapshot-id":1,"timestamp-ms":5}]"#),
            ("metadata-log", r#"[{"x":1,"metadata-file":"f","timestamp-ms":5}]"#),
            ("statistics", r#"[{"x":1,"snapshot-id":1,"statistics-path":"s"}]"#),
            ("partition-statistics", r#"[{"x":1,"snapshot-id":1,"statistics-path":"p"}]"#),
        ],
    );
}

#[test]
fn a_moved_ref_keeps_its_unknown_members() {
    let refs = concat!(
        r#"{"b":{"x-owner":"ops","snapshot-id":1,"type":"branch","max-ref-age-ms":9},"#,
        r#""a":{"snapshot-id":1,"type":"tag"}}"#
    );
    let table = load(file(2, &[("snapshots", SNAPSHOTS), ("refs", refs)])).unwrap();
    assert_eq!(
        value(&update(&table, [set_ref("b", "branch", 7)]))["refs"].to_string(),
        r#"{"b":{"x-owner":"ops","snapshot-id":7,"type":"branch"},"a":{"snapshot-id":1,"type":"tag"}}"#
    );
}

#[test]
fn tags_and_branches_of_v1() {
    let refs =
        r#"{"z":{"snapshot-id":7,"type":"tag"},"b":{"snapshot-id":1,"type":"branch","min-snapshots-to-keep":2}}"#;
    assert_survives(1, &[("snapshots", SNAPSHOTS), ("refs", refs)]);
}

#[test]
fn encryption_keys_on_v2() {
    let keys = r#"[{"key-id":"k","encrypted-key-metadata":"AAEC"}]"#;
    let snapshots = r#"[{"snapshot-id":1,"timestamp-ms":5,"manifest-list":"a","key-id":"k"}]"#;
    assert_survives(2, &[("encryption-keys", keys), ("snapshots", snapshots)]);
}

#[test]
fn order_of_lists() {
    let fields =
        r#"[{"id":1,"name":"a","required":true,"type":"int"},{"id":2,"name":"b","required":true,"type":"int"}]"#;
    let schema = |id| format!(r#"{{"type":"struct","schema-id":{id},"identifier-field-ids":[2,1],"fields":{fields}}}"#);
    assert_survives(
        2,
        &[
            ("schemas", &format!("[{},{},{}]", schema(5), schema(0), schema(3))),
            ("partition-specs", r#"[{"spec-id":4,"fields":[]},{"spec-id":0,"fields":[]}]"#),
            ("sort-orders", r#"[{"order-id":4,"fields":[]},{"order-id":0,"fields":[]}]"#),
            ("properties", r#"{"z":"1","a":"2","m":"3"}"#),
            ("snapshots", SNAPSHOTS),
        ],
    );
}

#[test]
fn order_of_members() {
    let reversed: serde_json::Map<_, _> = value(&table(2)).as_object().unwrap().clone().into_iter().rev().collect();
    let committed = value(&update(&load(json!(reversed)).unwrap(), [set_property("k", "v")]));
    assert!(committed.as_object().unwrap().keys().eq(reversed.keys()));
}

#[test]
fn spelling_of_defaults_and_location() {
    let fields = r#"{"id":2,"name":"f","required":false,"type":"float","initial-default":1.1,"write-default":"NaN"},
        {"id":3,"name":"b","required":false,"type":"fixed[2]","write-default":"0AFF"},
        {"id":4,"name":"d","required":false,"type":"decimal(9,2)","write-default":"1.50"}"#
        .replace(['\n', ' '], "");
    assert_survives(3, &[("schemas", &schemas(&fields)), ("location", r#""file:/warehouse/db/t/""#)]);
}

#[test]
fn new_and_unknown_types() {
    let names =
        ["geometry(srid:4326)", "geography(OGC:CRS84, karney)", "unknown", "variant", "timestamp_ns", "tensor[3]"];
    let types = names.into_iter().map(Value::from).chain([json!({"type": "union", "of": ["int"]})]);
    let fields: Vec<String> =
        types.zip(2..).map(|(name, id)| column(id, &format!("c{id}"), name).to_string()).collect();
    assert_survives(3, &[("schemas", &schemas(&fields.join(",")))]);
}

#[test]
fn unknown_transforms_and_several_sources() {
    let specs = concat!(
        r#"[{"spec-id":1,"fields":[{"name":"old","transform":"Hilbert[4]","source-id":77,"field-id":1000}]},"#,
        r#"{"spec-id":0,"fields":[{"name":"z","transform":"zorder","source-ids":[1,2],"field-id":1001}]}]"#
    );
    let orders = concat!(
        r#"[{"order-id":1,"fields":["#,
        r#"{"transform":"zorder","source-ids":[1,2],"direction":"asc","null-order":"nulls-last"}]}]"#
    );
    assert_survives(3, &[("partition-specs", specs), ("sort-orders", orders), ("default-sort-order-id", "1")]);
}

#[test]
fn void_field_of_a_dropped_column() {
    let fields = r#"[{"name":"gone","transform":"void","source-id":77,"field-id":1000}]"#;
    let specs = format!(r#"[{{"spec-id":0,"fields":{fields}}}]"#);
    assert_survives(1, &[("partition-spec", fields), ("partition-specs", &specs)]);
}

#[test]
fn odd_snapshots() {
    // Snapshots from a table's v1 days have no sequence number, and need no summary.
    assert_survives(3, &[("snapshots", SNAPSHOTS)]);
    assert_survives(1, &[("snapshots", r#"[{"snapshot-id":1,"timestamp-ms":5,"manifests":["m1","m2"]}]"#)]);
    let snapshots = r#"[{"snapshot-id":1,"timestamp-ms":5,"summary":{"operation":"reindex"},"manifest-list":"a"}]"#;
    assert_survives(2, &[("snapshots", snapshots)]);
}

#[test]
fn pretty_files_lose_only_their_spacing() {
    let table = update(&table_with_history(2), [set_property("a b", " \" \n\\")]);
    assert_eq!(load(format!(" {:#}\r\n", value(&table))).unwrap().to_json(), table.to_json());
}

#[test]
fn earliest_v1_is_completed_and_can_be_upgraded() {
    let table = load(json!({
        "format-version": 1, "location": LOCATION, "last-updated-ms": 5, "last-column-id": 3,
        "schema": structure(base_columns()),
        "partition-spec": [{"name": "id", "transform": "identity", "source-id": 1}],
        "current-snapshot-id": 1, "snapshots": [{"snapshot-id": 1, "timestamp-ms": 5, "manifests": []}],
    }))
    .unwrap();
    assert_eq!(table.uuid(), None);

    let upgraded = update(&table, [json!({"action": "upgrade-format-version", "format-version": 2})]);
    assert!(upgraded.uuid().is_some());
    let file = value(&upgraded);
    assert_eq!((file.get("schema"), file.get("partition-spec")), (None, None));
    assert_eq!(file["schemas"][0]["schema-id"], 0);
    assert_eq!(file["partition-specs"][0]["fields"][0]["field-id"], 1000);
    assert_eq!(file["last-partition-id"], 1000);
    assert_eq!(file["last-sequence-number"], 0);
    assert_eq!(file["sort-orders"], json!([{"order-id": 0, "fields": []}]));
    assert_eq!(file["refs"], json!({"main": {"snapshot-id": 1, "type": "branch"}}));
}

#[test]
fn later_formats_load_and_refuse_commits() {
    let mut v4 = value(&table_with_history(2));
    v4["format-version"] = json!(4);
    v4["next-row-id"] = json!(0);
    v4.as_object_mut().unwrap().shift_remove("location");
    let v9 = json!({"format-version": 9, "table-uuid": UUID, "schemas": "elsewhere.json"});
    assert_eq!(load(&v4).unwrap().hive_columns().len(), 3);

    for file in [v4, v9] {
        let table = load(&file).unwrap();
        assert_eq!(table.to_json(), file.to_string());
        assert_eq!(table.to_json_refs_only(), file.to_string());
        let version = &file["format-version"];
        assert_eq!(
            try_update(&table, [set_property("k", "v")]).unwrap_err(),
            Error::Unsupported(format!(
                "Cannot commit to a table of format version v{version} (supported: v3 and earlier)"
            ))
        );
        assert!(matches!(table.files(), Err(Error::Unsupported(_))));
    }
}
