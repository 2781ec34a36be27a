//! Updates of everything but snapshots.

use super::*;

fn use_schema(fields: impl Into<Value>) -> [Value; 2] {
    [
        json!({"action": "add-schema", "schema": structure(fields)}),
        json!({"action": "set-current-schema", "schema-id": -1}),
    ]
}

fn use_spec(fields: Value) -> [Value; 2] {
    [
        json!({"action": "add-spec", "spec": {"spec-id": 77, "fields": fields}}),
        json!({"action": "set-default-spec", "spec-id": -1}),
    ]
}

fn use_order(fields: Value) -> [Value; 2] {
    [
        json!({"action": "add-sort-order", "sort-order": {"order-id": 77, "fields": fields}}),
        json!({"action": "set-default-sort-order", "sort-order-id": -1}),
    ]
}

fn part(name: &str, transform: &str, source: i32, id: Option<i32>) -> Value {
    json!({"name": name, "transform": transform, "source-id": source, "field-id": id})
}

fn ascending(source: i32) -> Value {
    json!({"transform": "identity", "source-id": source, "direction": "asc", "null-order": "nulls-first"})
}

fn upgrade(version: u32) -> [Value; 1] {
    [json!({"action": "upgrade-format-version", "format-version": version})]
}

#[test]
fn schemas_get_the_next_id_and_column_ids_never_fall() {
    let wide = update(&table(1), use_schema([column(1, "id", "long"), column(9, "x", "int")]));
    let file = value(&update(&wide, use_schema([column(1, "id", "long")])));
    assert_eq!(each(&file["schemas"], "schema-id"), json!([0, 1, 2]));
    assert_eq!([&file["current-schema-id"], &file["last-column-id"]], [2, 9]);
    assert_eq!(file["schema"], file["schemas"][2]);
}

#[test]
fn an_equal_definition_is_reused_and_is_not_last_added() {
    let table = table(2);
    for ([add, set], message) in [
        (use_schema(base_columns()), "Cannot set last added schema: no schema has been added"),
        (use_spec(json!([])), "Cannot set last added spec: no spec has been added"),
        (use_order(json!([])), "Cannot set last added sort order: no sort order has been added"),
    ] {
        assert_unchanged(try_update(&table, [add.clone()]));
        assert_invalid(try_update(&table, [add, set]), message);
    }
    let [add, set] = use_schema([column(4, "x", "decimal(9,2)")]);
    let [respelled, _] = use_schema([column(4, "x", "DECIMAL(9, 2)")]);
    assert_eq!(each(&value(&update(&table, [add, respelled, set]))["schemas"], "schema-id"), json!([0, 1]));
}

#[test]
fn unknown_ids_cannot_be_used() {
    for (action, member) in [
        ("set-current-schema", "schema-id"),
        ("set-default-spec", "spec-id"),
        ("set-default-sort-order", "sort-order-id"),
    ] {
        assert_invalid(try_update(&table(2), [json!({"action": action, member: 5})]), "unknown");
        assert_unchanged(try_update(&table(2), [json!({"action": action, member: 0})]));
    }
}

#[test]
fn every_added_schema_must_suit_the_version() {
    let [add, _] = use_schema([column(4, "v", "variant")]);
    assert_invalid(try_update(&table(2), [add.clone()]), "variant is not supported until v3");
    update(&table(2), [upgrade(3)[0].clone(), add]);
}

#[test]
fn an_unknown_type_may_stay_but_not_arrive() {
    let mut file = value(&table(3));
    file["schemas"][0]["fields"][1]["type"] = json!("tensor[3]");
    let table = load(file).unwrap();
    update(&table, use_schema([column(2, "renamed", "tensor[3]")]));
    assert_invalid(try_update(&table, use_schema([column(4, "new", "tensor[3]")])), "Cannot parse type string");
}

#[test]
fn specs_keep_their_field_ids() {
    let fields = json!([part("id_bucket", "bucket[8]", 1, Some(1004))]);
    let file = value(&update(&table(2), use_spec(fields.clone())));
    assert_eq!(file["partition-specs"][1], json!({"spec-id": 1, "fields": fields}));
    assert_eq!([&file["default-spec-id"], &file["last-partition-id"]], [1, 1004]);
    assert_invalid(try_update(&table(1), use_spec(fields)), "sequential IDs that are required in v1");
}

#[test]
fn missing_partition_field_ids_are_assigned() {
    let (day, name) = (part("day", "day", 3, None), part("name", "identity", 2, None));
    for (version, ids) in [(1, [1000, 1001]), (2, [1001, 1000])] {
        let first = update(&table(version), use_spec(json!([day])));
        let file = value(&update(&first, use_spec(json!([name, day]))));
        assert_eq!(each(&file["partition-specs"][2]["fields"], "field-id"), json!(ids));
    }
}

#[test]
fn bad_specs() {
    let list = json!({"type": "list", "element-id": 5, "element": "int", "element-required": true});
    let table = update(&table(2), use_schema([base_columns(), vec![column(4, "l", list)]].concat()));
    let one = |name, transform, source| json!([part(name, transform, source, Some(1000))]);
    let two = |name, id| json!([part("p", "day", 3, Some(1000)), part(name, "bucket[2]", 1, id)]);
    for (fields, message) in [
        (one("p", "identity", 9), "Cannot find source column for partition field"),
        (one("p", "hour", 1), "Invalid source type long for transform: hour"),
        (one("p", "truncate[4]", 3), "Invalid source type timestamptz for transform: truncate[4]"),
        (one("p", "bucket[0]", 1), "must be > 0"),
        (one("p", "bucket[99999999999]", 1), "must be > 0"),
        (one("p", "identity", 4), "Cannot partition by non-primitive source field"),
        (one("p", "identity", 5), "Invalid partition field parent"),
        (one("name", "identity", 1), "sourced from different field in schema: name"),
        (one("", "identity", 1), "Cannot use empty partition name"),
        (two("p", Some(1001)), "Cannot use partition name more than once: p"),
        (two("q", Some(1000)), "Cannot use a partition field id more than once"),
        (two("q", None), "1 missing of 2 fields"),
    ] {
        assert_invalid(try_update(&table, use_spec(fields)), message);
    }
    update(&table, use_spec(one("p", "hilbert", 1)));
}

#[test]
fn sort_orders() {
    let sorted = update(&table(2), use_order(json!([ascending(2)])));
    assert_eq!(value(&sorted)["sort-orders"][1], json!({"order-id": 1, "fields": [ascending(2)]}));
    assert_invalid(try_update(&sorted, use_order(json!([ascending(9)]))), "Cannot find source column for sort field");
    let mut sideways = ascending(1);
    sideways["direction"] = json!("sideways");
    assert_invalid(try_update(&sorted, use_order(json!([sideways]))), "Invalid sort direction");
}

#[test]
fn a_table_that_was_created_sorted_can_be_unsorted() {
    let body = json!({"schema": structure(base_columns()), "write-order": {"order-id": 1, "fields": [ascending(1)]}});
    let file = value(&update(&create(body).unwrap(), use_order(json!([]))));
    assert_eq!((each(&file["sort-orders"], "order-id"), &file["default-sort-order-id"]), (json!([1, 0]), &json!(0)));
}

#[test]
fn a_new_schema_must_suit_the_specs_and_the_order() {
    let partitioned = update(&table(2), use_spec(json!([part("day", "day", 3, Some(1000))])));
    let without_at = use_schema([column(1, "id", "long")]);
    assert_invalid(try_update(&partitioned, without_at.clone()), "Cannot find source column for partition field");
    let sorted = update(&table(2), use_order(json!([ascending(3)])));
    assert_invalid(try_update(&sorted, without_at.clone()), "Cannot find source column for sort field");

    let unpartitioned = update(&partitioned, [json!({"action": "set-default-spec", "spec-id": 0})]);
    update(&unpartitioned, without_at);
    let clash = use_schema([base_columns(), vec![column(4, "day", "int")]].concat());
    assert_invalid(try_update(&unpartitioned, clash), "sourced from different field in schema: day");
}

#[test]
fn a_schema_that_takes_the_current_id_is_checked_too() {
    let wide = use_schema([base_columns(), vec![column(4, "x", "int")]].concat());
    let table = update(&table(2), [wide, use_order(json!([ascending(4)]))].concat());
    let remove_current = [
        json!({"action": "set-current-schema", "schema-id": 0}),
        json!({"action": "remove-schemas", "schema-ids": [1]}),
    ];
    let updates = [remove_current, use_schema([column(1, "id", "long")])].concat();
    assert_invalid(try_update(&table, updates), "Cannot find source column for sort field");
}

#[test]
fn only_unused_definitions_can_be_removed() {
    let changes = [use_schema([column(1, "id", "long")]), use_spec(json!([part("id", "identity", 1, Some(1000))]))];
    let table = update(&table(2), changes.concat());
    let remove_schemas = |ids| json!({"action": "remove-schemas", "schema-ids": ids});
    let remove_specs = |ids| json!({"action": "remove-partition-specs", "spec-ids": ids});
    assert_invalid(try_update(&table, [remove_schemas([1])]), "Cannot remove the current schema");
    assert_invalid(try_update(&table, [remove_specs([1])]), "Cannot remove the default partition spec");
    assert_unchanged(try_update(&table, [remove_schemas([8]), remove_specs([8])]));
    let file = value(&update(&table, [remove_schemas([0]), remove_specs([0])]));
    assert_eq!(
        [each(&file["schemas"], "schema-id"), each(&file["partition-specs"], "spec-id")],
        [json!([1]), json!([1])]
    );
}

#[test]
fn format_versions_only_rise() {
    assert_unchanged(try_update(&table(2), upgrade(2)));
    assert_invalid(try_update(&table(2), upgrade(1)), "Cannot downgrade v2 table to v1");
    assert_invalid(try_update(&table(2), upgrade(4)), "unsupported format version: v4 (supported: v3)");
    let upgraded = value(&update(&table(1), upgrade(3)));
    assert!(upgraded.as_object().unwrap().keys().eq(value(&table(3)).as_object().unwrap().keys()));
}

#[test]
fn properties() {
    let table =
        update(&table(2), [set_property("a", "1"), json!({"action": "set-properties", "updated": {"uuid": "2"}})]);
    assert_unchanged(try_update(
        &table,
        [set_property("a", "1"), json!({"action": "remove-properties", "removals": ["z"]})],
    ));
    let table =
        update(&table, [json!({"action": "remove-properties", "removed": ["write.parquet.compression-codec"]})]);
    assert_eq!(json!(table.properties()).to_string(), r#"{"a":"1","uuid":"2"}"#);
    assert_invalid(
        try_update(&table, [json!({"action": "set-properties", "updates": {"a": 1}})]),
        "Cannot parse updates",
    );
    assert!(table.gc_enabled());
    assert!(!update(&table, [set_property("gc.enabled", "no")]).gc_enabled());
}

#[test]
fn location_and_uuid() {
    let set_location = |location: &str| [json!({"action": "set-location", "location": location})];
    let assign = |uuid| [json!({"action": "assign-uuid", "uuid": uuid})];
    assert_eq!(update(&table(2), set_location("s3://bucket/t//")).location(), "s3://bucket/t");
    assert_unchanged(try_update(&table(2), set_location(&format!("{LOCATION}/"))));
    assert_invalid(try_update(&table(2), set_location("")), "must not be empty");
    assert_eq!(update(&table(2), assign(UUID)).uuid(), Some(UUID));
    assert_invalid(try_update(&table(2), assign("x")), "Invalid UUID");
}

#[test]
fn encryption_keys() {
    let add_key = |id, data| {
        let key = json!({"key-id": id, "encrypted-key-metadata": data, "properties": null});
        json!({"action": "add-encryption-key", "encryption-key": key})
    };
    let remove = |id| [json!({"action": "remove-encryption-key", "key-id": id})];
    let table = update(&table(3), [add_key("a", "AA=="), add_key("b", "AAE")]);
    assert_unchanged(try_update(&table, [add_key("a", "AAEC")]));
    assert_unchanged(try_update(&table, remove("c")));
    for data in ["A", "AA=", "!!!!"] {
        assert_invalid(try_update(&table, [add_key("c", data)]), "not base64");
    }
    let emptied = update(&load(table.to_json()).unwrap(), [remove("a"), remove("b")].concat());
    assert_eq!(value(&emptied).get("encryption-keys"), None);
    let keys = &value(&update(&table, remove("a")))["encryption-keys"];
    assert_eq!(*keys, json!([{"key-id": "b", "encrypted-key-metadata": "AAE"}]));
}
