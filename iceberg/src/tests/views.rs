use super::*;
use crate::ViewMetadata;

fn version(schema_id: i32, queries: &[(&str, &str)]) -> Value {
    let representations: Value =
        queries.iter().map(|(dialect, sql)| json!({"type": "sql", "sql": sql, "dialect": dialect})).collect();
    json!({
        "version-id": 1, "timestamp-ms": NOW - 5, "schema-id": schema_id, "summary": {"engine-name": "test"},
        "default-namespace": ["db"], "representations": representations,
    })
}

fn create_view(version: Value, properties: Value) -> Result<ViewMetadata> {
    let schema = structure([column(7, "a", "int")]);
    let body = json!({"name": "v", "schema": schema, "view-version": version, "properties": properties});
    ViewMetadata::create(&request(body)?, LOCATION, CREATED)
}

pub(super) fn view() -> ViewMetadata {
    create_view(version(-1, &[("spark", "select 1")]), json!({})).unwrap()
}

fn try_change(view: &ViewMetadata, updates: impl Into<Value>) -> Result<Option<ViewMetadata>> {
    view.commit(&request(json!({"updates": updates.into()}))?, NOW)
}

#[track_caller]
fn change(view: &ViewMetadata, updates: impl Into<Value>) -> ViewMetadata {
    let json = try_change(view, updates).unwrap().expect("a change").to_json();
    ViewMetadata::parse(json.as_bytes()).unwrap()
}

fn make_current(id: i32) -> Value {
    json!({"action": "set-current-view-version", "view-version-id": id})
}

pub(super) fn replace_with(schema_id: i32, queries: &[(&str, &str)]) -> [Value; 2] {
    [json!({"action": "add-view-version", "view-version": version(schema_id, queries)}), make_current(-1)]
}

fn file(view: &ViewMetadata) -> Value {
    serde_json::from_str(&view.to_json()).unwrap()
}

/// The ids of the versions, and of the log's entries.
fn ids(view: &ViewMetadata) -> Value {
    json!([each(&file(view)["versions"], "version-id"), each(&file(view)["version-log"], "version-id")])
}

#[test]
fn a_new_view_has_javas_file() {
    let view = view();
    let mut first = version(0, &[("spark", "select 1")]);
    first["timestamp-ms"] = json!(CREATED);
    let schema = json!({"type": "struct", "schema-id": 0, "fields": [column(7, "a", "int")]});
    let expected = json!({
        "view-uuid": view.uuid(), "format-version": 1, "location": LOCATION, "schemas": [schema],
        "current-version-id": 1, "versions": [first], "version-log": [{"timestamp-ms": CREATED, "version-id": 1}],
    });
    assert_eq!(view.to_json(), expected.to_string());
    assert_eq!(view.schema_json(), schema.to_string());
    assert!(view.next_file(None).unwrap().location.ends_with(".gz.metadata.json"));
}

#[test]
fn bad_views() {
    assert_invalid(create_view(version(0, &[]), json!({})), "Cannot create view without specifying a query");
    assert_invalid(
        create_view(version(0, &[("trino", "a"), ("TRINO", "b")]), json!({})),
        "Invalid view version: Cannot add multiple queries for dialect trino",
    );
    assert_invalid(
        create_view(version(0, &[("trino", "a")]), json!({"version.history.num-entries": "0"})),
        "version.history.num-entries must be positive but was 0",
    );
}

#[test]
fn a_replacement_with_a_new_schema() {
    let mut updates = vec![json!({"action": "add-schema", "schema": structure([column(1, "b", "long")])})];
    updates.extend(replace_with(-1, &[("spark", "select 2"), ("Hive", "select 3")]));
    let replaced = change(&view(), updates);
    assert_eq!(ids(&replaced), json!([[1, 2], [1, 2]]));
    assert_eq!(each(&file(&replaced)["versions"], "schema-id"), json!([0, 1]));
    assert_eq!(file(&replaced)["version-log"][1]["timestamp-ms"], NOW - 5);
    assert_eq!(replaced.hive_columns()[0].hive_type, "bigint");
    assert_eq!((view().sql().unwrap(), replaced.sql().unwrap()), ("select 1".to_owned(), "select 3".to_owned()));
}

#[test]
fn an_equal_version_is_reused() {
    let replaced = change(&view(), replace_with(0, &[("spark", "select 2")]));
    let [add_first_again, _] = replace_with(0, &[("spark", "select 1")]);
    assert_unchanged(try_change(&replaced, [add_first_again.clone(), make_current(2)]));
    let reverted = change(&replaced, [add_first_again, make_current(1)]);
    assert_eq!(ids(&reverted), json!([[1, 2], [1, 2, 1]]));
    assert_eq!(file(&reverted)["version-log"][2]["timestamp-ms"], NOW);
}

#[test]
fn dialects_are_only_dropped_on_purpose() {
    let trino = replace_with(0, &[("trino", "select 1")]);
    assert_invalid(
        try_change(&view(), trino.clone()),
        "loss of view dialects (replace.drop-dialect.allowed=false):\n\
         Previous dialects: [spark]\nNew dialects: [trino]",
    );
    change(&change(&view(), [set_property("replace.drop-dialect.allowed", "true")]), trino);
}

#[test]
fn old_versions_expire_but_never_the_current_one() {
    let keep = |count| [set_property("version.history.num-entries", count)];
    let four = ["2", "3", "4"].iter().fold(view(), |view, sql| change(&view, replace_with(0, &[("spark", sql)])));
    assert_eq!(ids(&change(&four, keep("2"))), json!([[3, 4], [3, 4]]));
    assert_eq!(ids(&change(&change(&four, [make_current(1)]), keep("2"))), json!([[1, 4], [4, 1]]));
    let two_at_once = [replace_with(0, &[("spark", "5")]), replace_with(0, &[("spark", "6")])].concat();
    assert_eq!(ids(&change(&change(&four, keep("1")), two_at_once)), json!([[5, 6], [6]]));
}

#[test]
fn bad_updates() {
    let [unknown_schema, _] = replace_with(5, &[("spark", "x")]);
    let [last_schema, _] = replace_with(-1, &[("spark", "x")]);
    let [one_dialect_twice, _] = replace_with(0, &[("spark", "x"), ("spark", "y")]);
    for (update, message) in [
        (one_dialect_twice, "Cannot add multiple queries for dialect spark"),
        (unknown_schema, "Cannot add version with unknown schema: 5"),
        (last_schema, "Cannot set last added schema: no schema has been added"),
        (make_current(-1), "Cannot set last version id"),
        (make_current(9), "Cannot set current version to unknown version: 9"),
        (json!({"action": "assign-uuid", "uuid": UUID}), "Cannot reassign uuid"),
        (json!({"action": "upgrade-format-version", "format-version": 2}), "Unsupported format version: 2"),
        (json!({"action": "upgrade-format-version", "format-version": 0}), "Cannot downgrade v1 view to v0"),
        (set_ref("main", "branch", 1), "Cannot apply update action to a view: set-snapshot-ref"),
    ] {
        assert_invalid(try_change(&view(), [update]), message);
    }
}

#[test]
fn location_and_properties() {
    let view = change(&view(), [json!({"action": "set-location", "location": "file:/v"}), set_property("k", "v")]);
    assert_eq!((view.location(), view.properties().len()), ("file:/v", 1));
    assert!(change(&view, [json!({"action": "remove-properties", "removals": ["k"]})]).properties().is_empty());
    assert_unchanged(try_change(
        &view,
        [set_property("k", "v"), json!({"action": "assign-uuid", "uuid": view.uuid()})],
    ));
}

#[test]
fn the_uuid_requirement() {
    let view = view();
    let check = |kind, uuid| view.commit(&request(json!({"requirements": [{"type": kind, "uuid": uuid}]}))?, NOW);
    assert_unchanged(check("assert-view-uuid", view.uuid()));
    assert_invalid(check("assert-table-uuid", view.uuid()), "against a view");
    assert_eq!(
        check("assert-view-uuid", UUID).unwrap_err(),
        Error::CommitFailed(format!(
            "Requirement failed: view UUID does not match: expected {} != {UUID}",
            view.uuid()
        ))
    );
}

#[test]
fn unknown_members_representations_and_order_survive() {
    let mut original = file(&change(&view(), replace_with(0, &[("spark", "select 2")])));
    original["current-schema-id"] = json!(0);
    original["versions"].as_array_mut().unwrap().reverse();
    original["versions"][0]["x-lineage"] = json!(["t"]);
    original["versions"][0]["representations"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"type": "plan", "bytes": "AA"}));

    let loaded = ViewMetadata::parse(original.to_string().as_bytes()).unwrap();
    assert_eq!(loaded.sql().unwrap(), "select 2");
    let mut committed = file(&change(&loaded, [set_property("k", "v")]));
    committed.as_object_mut().unwrap().shift_remove("properties");
    assert_eq!(committed.to_string(), original.to_string());
}

#[test]
fn a_later_format_refuses_commits() {
    let mut later = file(&view());
    later["format-version"] = json!(2);
    let view = ViewMetadata::parse(later.to_string().as_bytes()).unwrap();
    assert!(matches!(try_change(&view, [set_property("k", "v")]), Err(Error::Unsupported(_))));
}
