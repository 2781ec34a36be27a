use super::*;

fn with_properties(properties: Value) -> Result<TableMetadata> {
    create(json!({"schema": structure(base_columns()), "properties": properties}))
}

fn with_type(field_type: impl Into<Value>, version: &str) -> Result<TableMetadata> {
    create(json!({"schema": structure([column(1, "c", field_type)]), "properties": {"format-version": version}}))
}

fn from_updates(updates: Value) -> Result<TableMetadata> {
    let commit: crate::TableCommit = request(json!({"requirements": [{"type": "assert-create"}], "updates": updates}))?;
    assert!(commit.is_create());
    TableMetadata::create_from_commit(&commit, NOW)
}

#[test]
fn a_minimal_request_gives_javas_file() {
    let table =
        create(json!({"name": "t", "schema": structure([column(7, "a", "INT")]), "partition-spec": null})).unwrap();
    let expected = json!({
        "format-version": 2, "table-uuid": table.uuid(), "location": LOCATION, "last-sequence-number": 0,
        "last-updated-ms": CREATED, "last-column-id": 1, "current-schema-id": 0,
        "schemas": [{"type": "struct", "schema-id": 0, "fields": [column(1, "a", "int")]}],
        "default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}], "last-partition-id": 999,
        "default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": {"write.parquet.compression-codec": "zstd"}, "current-snapshot-id": -1, "refs": {},
        "snapshots": [], "statistics": [], "partition-statistics": [], "snapshot-log": [], "metadata-log": [],
    });
    assert_eq!(table.to_json(), expected.to_string());
}

#[test]
fn each_version_has_its_own_members() {
    let (v1, v3) = (value(&table(1)), value(&table(3)));
    assert_eq!((&v1["schema"], &v1["partition-spec"]), (&v1["schemas"][0], &json!([])));
    assert_eq!(v1.get("last-sequence-number"), None);
    assert_eq!((v3.get("current-snapshot-id"), &v3["next-row-id"]), (Some(&Value::Null), &json!(0)));
}

#[test]
fn ids_are_fresh_and_siblings_come_first() {
    let schema = |[point, x, key, tags, k, v, element]: [i32; 7]| {
        let list = json!({"type": "list", "element-id": element, "element": "int", "element-required": true});
        let map =
            json!({"type": "map", "key-id": k, "key": "string", "value-id": v, "value": list, "value-required": false});
        json!({"type": "struct", "schema-id": 0, "identifier-field-ids": [key], "fields": [
            column(point, "point", structure([column(x, "x", "date")])),
            {"id": key, "name": "key", "required": true, "type": "long", "doc": "d", "x-mask": "hash"},
            column(tags, "tags", map),
        ]})
    };
    let spec = |source, id| json!([{"name": "x_day", "transform": "day", "source-id": source, "field-id": id}]);
    let order =
        |id| json!([{"transform": "identity", "source-id": id, "direction": "desc", "null-order": "nulls-last"}]);
    let file = value(
        &create(json!({
            "schema": schema([70, 60, 50, 40, 30, 20, 10]),
            "partition-spec": {"spec-id": 5, "fields": spec(60, 2000)},
            "write-order": {"order-id": 9, "fields": order(50)},
        }))
        .unwrap(),
    );
    assert_eq!(file["schemas"].to_string(), json!([schema([1, 4, 2, 3, 5, 6, 7])]).to_string());
    assert_eq!(file["partition-specs"], json!([{"spec-id": 0, "fields": spec(4, 1000)}]));
    assert_eq!(file["sort-orders"], json!([{"order-id": 1, "fields": order(2)}]));
    assert_eq!([&file["last-column-id"], &file["last-partition-id"], &file["default-sort-order-id"]], [7, 1000, 1]);
}

#[test]
fn reserved_properties_are_not_stored() {
    let given = json!({"format-version": "1", "uuid": "x", "write.parquet.compression-codec": "gzip", "k": "v"});
    let table = with_properties(given).unwrap();
    assert_eq!(table.format_version(), 1);
    assert_eq!(json!(table.properties()), json!({"write.parquet.compression-codec": "gzip", "k": "v"}));
}

#[test]
fn bad_properties() {
    for (key, value, message) in [
        ("format-version", "4", "Unsupported format version: v4 (supported: v3)"),
        ("format-version", "0", "Unsupported format version: v0"),
        ("format-version", "two", "Invalid format-version: two"),
        ("commit.retry.num-retries", "x", "must have integer value"),
        ("commit.retry.min-wait-ms", "-1", "must have non negative integer value"),
        ("write.metadata.previous-versions-max", "x", "must have integer value"),
        ("encryption.key-id", "k", "Invalid properties for v2: [encryption.key-id]"),
        ("write.metadata.metrics.column.nope", "full", "could not find column nope"),
    ] {
        assert_invalid(with_properties(json!({key: value})), message);
    }
    with_properties(json!({"write.metadata.metrics.column.name": "full"})).unwrap();
}

#[test]
fn types_must_suit_the_version() {
    for name in ["variant", "unknown", "timestamptz_ns", "geometry(srid:3857)", "geography"] {
        let message = format!("Invalid schema for v2:\n- Invalid type for c: {name} is not supported until v3");
        assert_invalid(with_type(name, "2"), &message);
        with_type(name, "3").unwrap();
    }
    for name in ["strng", "decimal(39,0)", "decimal(9)", "fixed[-1]", "int[3]", ""] {
        assert_invalid(with_type(name, "3"), "Cannot parse type string to primitive");
    }
}

#[test]
fn bad_schemas() {
    let identified = |field: Value, id| json!({"type": "struct", "identifier-field-ids": [id], "fields": [field]});
    let required =
        |id, field_type: Value| json!({"id": id, "name": format!("c{id}"), "required": true, "type": field_type});
    let defaulted = |member: &str, value: Value| {
        structure([json!({"id": 1, "name": "c", "required": false, "type": "int", member: value})])
    };
    for (schema, message) in [
        (structure([column(1, "a", "int"), column(2, "a", "int")]), "multiple fields for name a: 1 and 2"),
        (structure([column(1, "a", "int"), column(1, "b", "int")]), "multiple fields for id 1: a and b"),
        (structure([json!({"id": 1, "name": "a", "type": "int"})]), "Cannot parse missing field: required"),
        (json!({"type": "list", "fields": []}), "not a struct type"),
        (identified(column(1, "a", "int"), 2), "field does not exist"),
        (identified(column(1, "a", "int"), 1), "not a required field"),
        (identified(required(1, json!("double")), 1), "must not be float or double"),
        (identified(column(1, "s", structure([required(2, json!("int"))])), 2), "nested in an optional field s"),
        (defaulted("initial-default", json!(1)), "non-null default (1) is not supported until v3"),
        (defaulted("write-default", json!("one")), "Cannot parse default as a int value"),
    ] {
        assert_invalid(create(json!({"schema": schema})), message);
    }
}

#[test]
fn a_staged_create_keeps_its_ids() {
    for version in 1..=3 {
        let mut first = snapshot(5, None, i64::from(version > 1));
        first["first-row-id"] = json!(0);
        first["added-rows"] = json!(4);
        let spec =
            json!({"spec-id": 0, "fields": [{"name": "a", "transform": "identity", "source-id": 7, "field-id": 1000}]});
        let table = from_updates(json!([
            {"action": "assign-uuid", "uuid": UUID},
            {"action": "upgrade-format-version", "format-version": version},
            {"action": "add-schema", "schema": structure([column(7, "a", "int")])},
            {"action": "set-current-schema", "schema-id": -1},
            {"action": "add-spec", "spec": spec},
            {"action": "set-default-spec", "spec-id": -1},
            {"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}},
            {"action": "set-default-sort-order", "sort-order-id": -1},
            {"action": "set-location", "location": "file:/t/"},
            add(first), set_ref("main", "branch", 5),
        ]));
        let table = load(table.unwrap().to_json()).unwrap();
        assert_eq!((table.format_version(), table.uuid(), table.location()), (version, Some(UUID), "file:/t"));
        assert_eq!(table.spec_json(), Some(spec.to_string()));
        assert_eq!(table.current_snapshot().unwrap().id, 5);
        assert_eq!(value(&table)["last-column-id"], 7);
        assert_eq!(value(&table)["metadata-log"], json!([]));
    }
}

#[test]
fn a_staged_create_needs_a_schema_and_a_location() {
    let schema = json!({"action": "add-schema", "schema": structure(base_columns())});
    let location = json!({"action": "set-location", "location": LOCATION});
    assert_invalid(from_updates(json!([location])), "without a schema");
    assert_invalid(from_updates(json!([schema])), "without a location");
    assert_invalid(from_updates(json!([add(snapshot(1, None, 1))])), "before a schema is added");
    load(from_updates(json!([schema, location])).unwrap().to_json()).unwrap();

    let requirements = json!([{"type": "assert-create"}, {"type": "assert-table-uuid", "uuid": UUID}]);
    let commit: crate::TableCommit =
        request(json!({"requirements": requirements, "updates": [schema, location]})).unwrap();
    assert_eq!(commit.locations().collect::<Vec<_>>(), [LOCATION]);
    assert_invalid(TableMetadata::create_from_commit(&commit, NOW), "Invalid create requirements");
}
