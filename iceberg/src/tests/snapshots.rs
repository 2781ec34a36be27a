use super::*;

fn remove(ids: &[i64]) -> Value {
    json!({"action": "remove-snapshots", "snapshot-ids": ids})
}

fn with(mut snapshot: Value, members: Value) -> Value {
    snapshot.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    snapshot
}

fn statistics(id: i64, path: &str) -> [Value; 2] {
    let file = |path: String| json!({"snapshot-id": id, "statistics-path": path, "file-size-in-bytes": 9});
    let blob = json!({"type": "theta", "snapshot-id": id, "sequence-number": id, "fields": [1]});
    let footer = json!({"file-footer-size-in-bytes": 4, "blob-metadata": [blob]});
    [
        json!({"action": "set-statistics", "statistics": with(file(format!("{path}.puffin")), footer)}),
        json!({"action": "set-partition-statistics", "partition-statistics": file(format!("{path}.parquet"))}),
    ]
}

fn logged(table: &TableMetadata) -> Value {
    each(&value(table)["snapshot-log"], "snapshot-id")
}

#[test]
fn an_append() {
    let file = value(&table_with_history(2));
    assert_eq!(file["snapshots"][1], snapshot(2, Some(1), 2));
    assert_eq!(file["snapshots"][0].get("parent-snapshot-id"), None, "Java cannot read a null here");
    assert_eq!([&file["current-snapshot-id"], &file["last-sequence-number"], &file["last-updated-ms"]], [2, 2, NOW]);
    assert_eq!(file["refs"], json!({"main": {"snapshot-id": 2, "type": "branch"}}));
    assert_eq!(file["snapshot-log"][1], json!({"timestamp-ms": NOW - 998, "snapshot-id": 2}));
}

#[test]
fn a_commit_leaves_its_base_alone() {
    let base = table_with_history(2);
    let before = base.to_json();
    update(&base, [add(snapshot(3, Some(2), 3)), set_ref("main", "branch", 3), remove(&[1]), set_property("k", "v")]);
    assert_eq!(base.to_json(), before);
}

#[test]
fn stale_numbers_can_be_retried() {
    let stale = |reason| Error::CommitFailed(format!("Validation failed, please retry: {reason}"));
    assert_eq!(
        try_update(&table_with_history(2), [add(snapshot(3, Some(1), 2))]).unwrap_err(),
        stale("Cannot add snapshot with sequence number 2 older than last sequence number 2")
    );
    let rows = |id, first| add(with(snapshot(id, None, id), json!({"first-row-id": first, "added-rows": 10})));
    let v3 = update(&table(3), [rows(1, 0), rows(2, 10)]);
    assert_eq!(value(&v3)["next-row-id"], 20);
    assert_eq!(
        try_update(&v3, [rows(3, 10)]).unwrap_err(),
        stale("Cannot add a snapshot, first-row-id is behind table next-row-id: 10 < 20")
    );
    assert_invalid(try_update(&v3, [rows(3, i64::MAX)]), "overflow");
}

#[test]
fn a_replacing_snapshot_may_reuse_a_sequence_number() {
    assert_eq!(value(&update(&table_with_history(2), [add(snapshot(3, None, 1))]))["last-sequence-number"], 2);
}

#[test]
fn bad_snapshots() {
    let base = table_with_history(1);
    for (members, message) in [
        (json!({"snapshot-id": 1}), "Snapshot already exists for id: 1"),
        (json!({"snapshot-id": -1}), "stands for no snapshot"),
        (json!({"snapshot-id": u64::MAX}), "Cannot parse snapshot"),
        (json!({"manifest-list": null}), "missing field: manifest-list"),
        (json!({"summary": {"total-records": 1}}), "Cannot parse summary"),
        (json!({"first-row-id": 0}), "required when first-row-id is set"),
        (json!({"first-row-id": 0, "added-rows": -1}), "Invalid added-rows (cannot be negative): -1"),
    ] {
        assert_invalid(try_update(&base, [add(with(snapshot(2, Some(1), 2), members))]), message);
    }
    assert_invalid(try_update(&table(1), [add(snapshot(1, None, 1))]), "Sequence number must be 0 in v1: 1");
    assert_invalid(try_update(&table(3), [add(snapshot(1, None, 1))]), "first-row-id is null");
}

#[test]
fn bad_refs() {
    let table = table_with_history(1);
    for (update, message) in [
        (set_ref("main", "tag", 1), "Cannot set main to a tag, it must be a branch"),
        (set_ref("b", "branch", 9), "Cannot set b to unknown snapshot: 9"),
        (set_ref("b", "twig", 1), "Invalid snapshot ref type: twig"),
        (with(set_ref("t", "tag", 1), json!({"min-snapshots-to-keep": 1})), "Tags do not support"),
        (with(set_ref("t", "tag", 1), json!({"max-snapshot-age-ms": 1})), "Tags do not support"),
        (with(set_ref("b", "branch", 1), json!({"max-ref-age-ms": 0})), "must be greater than 0"),
    ] {
        assert_invalid(try_update(&table, [update]), message);
    }
}

#[test]
fn a_rollback_is_logged_at_the_time_of_the_commit() {
    let table = table_with_history(2);
    assert_unchanged(try_update(&table, [set_ref("main", "branch", 2)]));
    let file = value(&update(&table, [set_ref("main", "branch", 1)]));
    assert_eq!(file["snapshot-log"][2], json!({"timestamp-ms": NOW, "snapshot-id": 1}));
}

#[test]
fn the_steps_of_a_transaction_are_not_logged() {
    let steps = [2, 3].map(|id| [add(snapshot(id, Some(id - 1), id)), set_ref("main", "branch", id)]);
    assert_eq!(logged(&update(&table_with_history(1), steps.concat())), json!([1, 3]));
}

#[test]
fn skewed_clocks_never_make_a_file_that_java_refuses() {
    let at =
        |time: i64| [add(with(snapshot(2, Some(1), 2), json!({"timestamp-ms": time}))), set_ref("main", "branch", 2)];
    let table = table_with_history(1);
    let late = value(&update(&table, at(CREATED)));
    assert_eq!(late["snapshots"][1]["timestamp-ms"], CREATED);
    assert_eq!(late["snapshot-log"][1]["timestamp-ms"], late["snapshot-log"][0]["timestamp-ms"]);
    update(&table, at(NOW + 60_000));
    assert_invalid(try_update(&table, at(NOW + 60_001)), "Invalid update timestamp");

    let mut ahead = value(&table);
    ahead["last-updated-ms"] = json!(NOW + 500_000);
    assert_eq!(value(&update(&load(ahead).unwrap(), [set_property("k", "v")]))["last-updated-ms"], NOW + 500_000);
}

#[test]
fn removing_main_keeps_the_snapshots_and_the_log() {
    let remove_ref = |name| [json!({"action": "remove-snapshot-ref", "ref-name": name})];
    assert_unchanged(try_update(&table_with_history(2), remove_ref("dev")));
    let table = update(&table_with_history(2), remove_ref("main"));
    assert_eq!((table.current_snapshot(), table.snapshot_count(), logged(&table)), (None, 2, json!([1, 2])));
    assert_eq!(value(&table)["refs"], json!({}));
}

#[test]
fn a_removed_snapshot_takes_its_refs_statistics_and_earlier_history() {
    let table = update(&table_with_history(3), [statistics(1, "one"), statistics(2, "two")].concat());
    let table = update(&table, [set_ref("old", "tag", 2)]);
    assert_unchanged(try_update(&table, [remove(&[9])]));

    let expired = update(&table, [remove(&[2])]);
    assert_eq!(each(&value(&expired)["snapshots"], "snapshot-id"), json!([1, 3]));
    assert_eq!(logged(&expired), json!([3]));
    assert_eq!(value(&expired)["refs"].get("old"), None);
    assert_eq!(expired.files().unwrap().statistics, ["one.puffin", "one.parquet"]);

    let headless = value(&update(&expired, [remove(&[3])]));
    assert_eq!((&headless["current-snapshot-id"], &headless["refs"]), (&json!(-1), &json!({})));
}

#[test]
fn statistics_are_replaced_and_removed() {
    let table = update(&table_with_history(1), statistics(1, "old"));
    assert_unchanged(try_update(&table, statistics(1, "old")));
    let table = update(&table, statistics(1, "new"));
    for (action, left) in [("remove-statistics", "new.parquet"), ("remove-partition-statistics", "new.puffin")] {
        assert_unchanged(try_update(&table, [json!({"action": action, "snapshot-id": 2})]));
        assert_eq!(update(&table, [json!({"action": action, "snapshot-id": 1})]).files().unwrap().statistics, [left]);
    }
    let [mut incomplete, _] = statistics(1, "x");
    incomplete["statistics"]["blob-metadata"][0]["fields"] = Value::Null;
    assert_invalid(try_update(&table, [incomplete]), "missing field: fields");
}

#[test]
fn a_long_history_expires_in_one_commit() {
    let mut file = value(&table_with_history(1));
    file["snapshots"] = (1..=12_000).map(|id| json!({"snapshot-id": id, "timestamp-ms": 5})).collect();
    let table = load(file).unwrap();
    assert!(table.heap_size() > table.to_json().len());
    let removals =
        (2..12_000).flat_map(|id| [remove(&[id]), json!({"action": "remove-statistics", "snapshot-id": id})]);
    let expired = update(&table, removals.collect::<Value>());
    assert_eq!(each(&value(&expired)["snapshots"], "snapshot-id"), json!([1, 12_000]));
}

#[test]
fn the_refs_form_only_drops_snapshots() {
    let table = update(&table_with_history(3), [set_ref("first", "tag", 1)]);
    let mut expected = value(&table);
    expected["snapshots"].as_array_mut().unwrap().remove(1);
    assert_eq!(table.to_json_refs_only(), expected.to_string());
}
