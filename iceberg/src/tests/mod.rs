//! Tests through the public interface, by subject, and what they share.

pub(crate) mod avro;
mod create;
mod definitions;
mod files;
mod hive_row;
mod hostile;
mod lossless;
mod requirements;
mod snapshots;
mod views;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Committed, Error, Result, TableMetadata};

const CREATED: i64 = 1_700_000_000_000;
const NOW: i64 = CREATED + 3_600_000;
const LOCATION: &str = "file:/warehouse/db/t";
const FILE: &str = "file:/warehouse/db/t/metadata/00000-a.metadata.json";
const UUID: &str = "5d1c7f0e-93b4-4c1a-8e57-0a6b2f9d3c41";

/// Deserializes as the gateway does, where a failure is also bad input.
fn request<T: DeserializeOwned>(body: impl ToString) -> Result<T> {
    serde_json::from_str(&body.to_string()).map_err(|error| Error::Invalid(error.to_string()))
}

fn column(id: i32, name: &str, field_type: impl Into<Value>) -> Value {
    json!({"id": id, "name": name, "required": false, "type": field_type.into()})
}

fn structure(fields: impl Into<Value>) -> Value {
    json!({"type": "struct", "fields": fields.into()})
}

fn base_columns() -> Vec<Value> {
    vec![column(1, "id", "long"), column(2, "name", "string"), column(3, "at", "timestamptz")]
}

fn create(body: Value) -> Result<TableMetadata> {
    TableMetadata::create(&request(body)?, LOCATION, CREATED)
}

fn table(version: u32) -> TableMetadata {
    create(json!({"schema": structure(base_columns()), "properties": {"format-version": version.to_string()}})).unwrap()
}

fn load(file: impl ToString) -> Result<TableMetadata> {
    TableMetadata::parse(file.to_string().as_bytes())
}

fn value(table: &TableMetadata) -> Value {
    serde_json::from_str(&table.to_json()).unwrap()
}

fn try_update(table: &TableMetadata, updates: impl Into<Value>) -> Result<Option<Committed>> {
    table.commit(FILE, &request(json!({"requirements": [], "updates": updates.into()}))?, NOW)
}

/// Also checks that what is cached after a commit is what would be read from its file.
#[track_caller]
fn update(table: &TableMetadata, updates: impl Into<Value>) -> TableMetadata {
    let metadata = try_update(table, updates).unwrap().expect("a change").metadata;
    assert_eq!(load(metadata.to_json()).unwrap().to_json(), metadata.to_json());
    metadata
}

fn snapshot(id: i64, parent: Option<i64>, sequence_number: i64) -> Value {
    json!({
        "sequence-number": sequence_number, "snapshot-id": id, "parent-snapshot-id": parent,
        "timestamp-ms": NOW - 1000 + id % 1000, "summary": {"operation": "append"},
        "manifest-list": format!("{LOCATION}/metadata/snap-{id}.avro"),
    })
}

fn add(snapshot: Value) -> Value {
    json!({"action": "add-snapshot", "snapshot": snapshot})
}

fn set_ref(name: &str, kind: &str, id: i64) -> Value {
    json!({"action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": id})
}

fn set_property(key: &str, value: &str) -> Value {
    json!({"action": "set-properties", "updates": {key: value}})
}

/// A v2 table whose main branch went through the snapshots 1 to `count`.
fn table_with_history(count: i64) -> TableMetadata {
    (1..=count).fold(table(2), |table, id| {
        update(&table, [add(snapshot(id, (id > 1).then_some(id - 1), id)), set_ref("main", "branch", id)])
    })
}

/// One member of each object in a list.
fn each(list: &Value, member: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[member].clone()).collect()
}

#[track_caller]
fn assert_invalid<T>(outcome: Result<T>, expected: &str) {
    match outcome {
        Err(Error::Invalid(message)) => assert!(message.contains(expected), "{message:?} lacks {expected:?}"),
        other => panic!("expected Invalid({expected:?}), got {:?}", other.map(drop)),
    }
}

#[track_caller]
fn assert_corrupt<T>(outcome: Result<T>, expected: &str) {
    match outcome {
        Err(Error::Corrupt(message)) => assert!(message.contains(expected), "{message:?} lacks {expected:?}"),
        other => panic!("expected Corrupt({expected:?}), got {:?}", other.map(drop)),
    }
}

#[track_caller]
fn assert_unchanged<T>(outcome: Result<Option<T>>) {
    assert!(outcome.unwrap().is_none(), "the commit changed something");
}
