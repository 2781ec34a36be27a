//! What a commit assumes about the table.

use super::TableMetadata;
use super::refs::MAIN;
use crate::Result;
use crate::commit::requirement_failed;
use crate::error::invalid;
use crate::json::Object;

#[derive(Clone, Debug)]
pub(super) enum Requirement {
    Create,
    Uuid(String),
    /// Without an id, the ref must not exist.
    Ref {
        name: String,
        snapshot_id: Option<i64>,
    },
    Id {
        description: &'static str,
        expected: i32,
        actual: fn(&TableMetadata) -> i32,
    },
}

impl Requirement {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("requirement", text)?;
        let id = |member, description, actual| Ok(Self::Id { description, expected: object.get(member)?, actual });
        match object.get::<String>("type")?.as_str() {
            "assert-create" => Ok(Self::Create),
            "assert-table-uuid" => Ok(Self::Uuid(object.get("uuid")?)),
            "assert-ref-snapshot-id" => {
                Ok(Self::Ref { name: object.get("ref")?, snapshot_id: object.optional("snapshot-id")? })
            }
            "assert-last-assigned-field-id" => {
                id("last-assigned-field-id", "last assigned field id", |table| table.last_column_id)
            }
            "assert-current-schema-id" => id("current-schema-id", "current schema", |table| table.current_schema_id),
            "assert-last-assigned-partition-id" => {
                id("last-assigned-partition-id", "last assigned partition id", |table| table.last_partition_id)
            }
            "assert-default-spec-id" => id("default-spec-id", "default partition spec", |table| table.default_spec_id),
            "assert-default-sort-order-id" => {
                id("default-sort-order-id", "default sort order", |table| table.default_sort_order_id)
            }
            other => Err(invalid!("Cannot validate requirement against a table: {other}")),
        }
    }

    pub(super) fn check(&self, table: &TableMetadata) -> Result<()> {
        self.violation(table).map(requirement_failed).map_or(Ok(()), Err)
    }

    fn violation(&self, table: &TableMetadata) -> Option<String> {
        match self {
            Self::Create => Some("table already exists".to_owned()),
            Self::Uuid(uuid) => {
                let actual = table.uuid().unwrap_or("null");
                (!uuid.eq_ignore_ascii_case(actual))
                    .then(|| format!("UUID does not match: expected {actual} != {uuid}"))
            }
            Self::Ref { name, snapshot_id } => match (table.refs.get(name), *snapshot_id) {
                (None, None) => None,
                // When `refs` omits main, some clients infer it from the current snapshot.
                (None, expected) if name == MAIN && expected == table.current_snapshot_id => None,
                (None, Some(id)) => Some(format!("branch or tag {name} is missing, expected {id}")),
                (Some(found), None) => Some(format!("{} {name} was created concurrently", found.kind)),
                (Some(found), Some(id)) => (found.snapshot_id != id)
                    .then(|| format!("{} {name} has changed: expected id {id} != {}", found.kind, found.snapshot_id)),
            },
            Self::Id { description, expected, actual } => {
                let actual = actual(table);
                (actual != *expected).then(|| format!("{description} changed: expected id {expected} != {actual}"))
            }
        }
    }
}
