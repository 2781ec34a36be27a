//! Bad input gets an error, and never a panic or a file that cannot be read back.

use super::views::{replace_with, view};
use super::*;
use crate::ViewMetadata;

fn nested_lists(depth: usize) -> String {
    let open: String = (2..depth + 2)
        .map(|id| format!(r#"{{"type":"list","element-id":{id},"element-required":true,"element":"#))
        .collect();
    let field = format!(r#"{{"id":1,"name":"c","required":true,"type":{open}"int"{}}}"#, "}".repeat(depth));
    format!(r#"{{"schema":{{"type":"struct","fields":[{field}]}}}}"#)
}

/// Copies of `value` in which one member or item, at any depth, is something else.
fn mutations(value: &Value) -> Vec<Value> {
    let mut all = vec![
        json!(null),
        json!(-1),
        json!(i32::MAX),
        json!(i64::MAX),
        json!(i64::MIN),
        json!("é["),
        json!([]),
        json!({}),
    ];
    let mut replace = |child: &Value, put: &dyn Fn(&mut Value, Value)| {
        for mutation in mutations(child) {
            let mut copy = value.clone();
            put(&mut copy, mutation);
            all.push(copy);
        }
    };
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, child)| replace(child, &|copy, new| copy[name] = new))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, child): (usize, _)| replace(child, &|copy, new| copy[at] = new))
        }
        _ => {}
    }
    all
}

fn busy_commit() -> Value {
    let mut second = snapshot(2, Some(1), 2);
    second["first-row-id"] = json!(0);
    second["added-rows"] = json!(5);
    let by_id = json!({"transform": "identity", "source-id": 1, "direction": "asc", "null-order": "nulls-last"});
    json!([
        {"action": "upgrade-format-version", "format-version": 3},
        {"action": "add-schema", "schema": structure([column(1, "id", "long")])},
        {"action": "set-current-schema", "schema-id": -1},
        {"action": "add-spec", "spec": {"fields": [{"name": "b", "transform": "bucket[2]", "source-id": 1}]}},
        {"action": "add-sort-order", "sort-order": {"fields": [by_id]}},
        add(second), set_ref("main", "branch", 2),
        {"action": "remove-snapshots", "snapshot-ids": [1]},
    ])
}

/// Returns whether the commit was accepted.
fn commit_and_reload(table: &TableMetadata, updates: Value) -> bool {
    let Ok(Some(committed)) = try_update(table, updates) else { return false };
    let json = committed.metadata.to_json();
    assert_eq!(load(&json).unwrap().to_json(), json);
    true
}

#[test]
fn any_one_wrong_value_in_a_commit() {
    let table = table_with_history(1);
    assert!(commit_and_reload(&table, busy_commit()));
    for updates in mutations(&busy_commit()) {
        commit_and_reload(&table, updates);
    }
}

#[test]
fn any_one_wrong_value_in_a_file() {
    for file in mutations(&value(&table_with_history(1))) {
        match load(file) {
            Ok(table) => {
                let _ = (table.hive_columns(), table.current_snapshot(), table.files(), table.to_json_refs_only());
                commit_and_reload(&table, busy_commit());
            }
            Err(error) => assert!(matches!(error, Error::Corrupt(_)), "{error:?}"),
        }
    }
}

#[test]
fn any_one_wrong_value_for_a_view() {
    let file: Value = serde_json::from_str(&view().to_json()).unwrap();
    let mut accepted = 0;
    for case in mutations(&json!({"file": file, "updates": replace_with(0, &[("spark", "select 2")])})) {
        let view = ViewMetadata::parse(case["file"].to_string().as_bytes());
        if let Ok(Some(view)) = view.and_then(|view| view.commit(&request(&case)?, NOW)) {
            ViewMetadata::parse(view.to_json().as_bytes()).unwrap();
            accepted += 1;
        }
    }
    assert!(accepted > 0);
}

#[test]
fn malformed_files() {
    let text = table_with_history(1).to_json();
    for end in 0..text.len() {
        assert_corrupt(load(&text[..end]), "Invalid table metadata");
    }
    assert_corrupt(load(format!("{text},1")), "trailing characters");
    assert_corrupt(load(text.replace(":999", ":9 99")), "expected");
    assert_corrupt(TableMetadata::parse(b"{\"\xff\":1}"), "utf-8");
    assert_corrupt(load(view().to_json()), "missing field: current-schema-id");
    assert_corrupt(ViewMetadata::parse(text.as_bytes()), "missing field: view-uuid");
}

#[test]
fn nesting_is_bounded() {
    let deepest = TableMetadata::create(&request(nested_lists(196)).unwrap(), LOCATION, NOW).unwrap();
    assert_eq!(load(deepest.to_json()).unwrap().hive_columns()[0].hive_type.matches("array<").count(), 196);
    for depth in [197, 100_000] {
        assert_invalid(request::<crate::NewTable>(nested_lists(depth)), "nested more than 200 levels");
    }
    assert_corrupt(load("[".repeat(100_000)), "nested more than 256 levels");

    let mut file = value(&table(2));
    file["schemas"] = json!("here");
    let schema = nested_lists(251).replacen(r#"{"schema":"#, "", 1);
    load(file.to_string().replace(r#""here""#, &format!("[{}]", &schema[..schema.len() - 1]))).unwrap();
}

#[test]
fn long_names_are_not_multiplied_without_bound() {
    let children: Vec<Value> = (2..1100).map(|id| column(id, &id.to_string(), "int")).collect();
    let schema = structure([column(1, &"n".repeat(1 << 16), structure(children))]);
    assert_invalid(create(json!({"schema": schema})), "column names exceed");
}

#[test]
fn the_number_of_updates_is_bounded() {
    assert_invalid(try_update(&table(2), vec![set_property("k", "v"); 10_001]), "at most 10000 updates");
    let add_spec = json!({"action": "add-spec", "spec": {"fields": []}});
    assert_unchanged(try_update(&table(2), vec![add_spec.clone(); 256]));
    assert_invalid(try_update(&table(2), vec![add_spec; 257]), "at most 256 updates");
}

#[test]
fn ids_do_not_wrap() {
    let mut file = value(&table(2));
    file["schemas"][0]["schema-id"] = json!(i32::MAX);
    file["current-schema-id"] = json!(i32::MAX);
    let add_schema = json!({"action": "add-schema", "schema": structure([column(1, "a", "int")])});
    assert_invalid(try_update(&load(file).unwrap(), [add_schema]), "No id is left");
}
