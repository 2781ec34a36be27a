use super::*;

fn check(table: &TableMetadata, requirement: &Value) -> Result<Option<Committed>> {
    table.commit(FILE, &request(json!({"requirements": [requirement], "updates": []}))?, NOW)
}

fn on_ref(name: &str, id: Option<i64>) -> Value {
    json!({"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": id})
}

#[track_caller]
fn assert_fails(table: &TableMetadata, requirement: &Value, reason: &str) {
    assert_eq!(check(table, requirement).unwrap_err(), Error::CommitFailed(format!("Requirement failed: {reason}")));
}

#[test]
fn ids() {
    let table = table(2);
    for (member, actual, description) in [
        ("last-assigned-field-id", 3, "last assigned field id"),
        ("current-schema-id", 0, "current schema"),
        ("last-assigned-partition-id", 999, "last assigned partition id"),
        ("default-spec-id", 0, "default partition spec"),
        ("default-sort-order-id", 0, "default sort order"),
    ] {
        let requirement = |id| json!({"type": format!("assert-{member}"), member: id});
        assert_unchanged(check(&table, &requirement(actual)));
        assert_fails(&table, &requirement(7), &format!("{description} changed: expected id 7 != {actual}"));
    }
}

#[test]
fn identity() {
    let table = table(2);
    let uuid = table.uuid().unwrap();
    assert_unchanged(check(&table, &json!({"type": "assert-table-uuid", "uuid": uuid.to_uppercase()})));
    let other = json!({"type": "assert-table-uuid", "uuid": UUID});
    assert_fails(&table, &other, &format!("UUID does not match: expected {uuid} != {UUID}"));
    assert_fails(&table, &json!({"type": "assert-create"}), "table already exists");
}

#[test]
fn refs() {
    let table = update(&table_with_history(2), [set_ref("v1", "tag", 1)]);
    assert_unchanged(check(&table, &on_ref("main", Some(2))));
    assert_unchanged(check(&table, &on_ref("dev", None)));
    assert_fails(&table, &on_ref("main", Some(1)), "branch main has changed: expected id 1 != 2");
    assert_fails(&table, &on_ref("main", None), "branch main was created concurrently");
    assert_fails(&table, &on_ref("v1", None), "tag v1 was created concurrently");
    assert_fails(&table, &on_ref("dev", Some(2)), "branch or tag dev is missing, expected 2");
}

#[test]
fn main_may_be_implied_by_the_current_snapshot() {
    let mut file = value(&table_with_history(2));
    file["refs"] = json!({});
    let table = load(file).unwrap();
    assert_unchanged(check(&table, &on_ref("main", Some(2))));
    assert_unchanged(check(&table, &on_ref("main", None)));
    assert_fails(&table, &on_ref("main", Some(1)), "branch or tag main is missing, expected 1");
}

#[test]
fn what_is_not_for_a_table_is_bad_input() {
    let table = table(2);
    assert_invalid(check(&table, &json!({"type": "assert-view-uuid", "uuid": UUID})), "against a table");
    assert_invalid(check(&table, &json!({"type": "assert-current-schema-id"})), "missing field: current-schema-id");
    assert_invalid(try_update(&table, [json!({"action": "explode"})]), "to a table: explode");
    assert_invalid(try_update(&table, [json!({"action": "set-current-view-version", "view-version-id": 1})]), "table");
}
