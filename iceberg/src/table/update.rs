//! The body of a commit to a table.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::entries::{StatisticsFile, encryption_key_from_request};
use super::refs::Ref;
use super::requirement::Requirement;
use super::snapshot::NewSnapshot;
use crate::commit::{CommonUpdate, UpdateCount};
use crate::json::{self, Object};
use crate::list::Item;
use crate::partition::Spec;
use crate::sort::SortOrder;
use crate::{Error, Result};

/// The REST `CommitTableRequest`, without its identifier. It deserializes from JSON text only.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct TableCommit {
    pub(super) requirements: Vec<Requirement>,
    pub(super) updates: Vec<Update>,
}

#[derive(Clone, Debug)]
pub(super) enum Update {
    Common(CommonUpdate),
    SetCurrentSchema(i32),
    RemoveSchemas(HashSet<i32>),
    AddSpec(Spec),
    SetDefaultSpec(i32),
    RemoveSpecs(HashSet<i32>),
    AddSortOrder(SortOrder),
    SetDefaultSortOrder(i32),
    AddSnapshot(NewSnapshot),
    SetRef(String, Ref),
    RemoveRef(String),
    SetStatistics(Item<StatisticsFile>),
    SetPartitionStatistics(Item<StatisticsFile>),
    Expire(Expiry),
    AddEncryptionKey(Item<Arc<str>>),
    RemoveEncryptionKey(String),
}

/// Removals by snapshot id. Java sends an update for each, so neighbours are merged to take one pass.
#[derive(Clone, Debug, Default)]
pub(super) struct Expiry {
    pub(super) snapshots: HashSet<i64>,
    pub(super) statistics: HashSet<i64>,
    pub(super) partition_statistics: HashSet<i64>,
}

impl TableCommit {
    /// Whether the commit has the requirement `assert-create`.
    pub fn is_create(&self) -> bool {
        self.requirements.iter().any(|requirement| matches!(requirement, Requirement::Create))
    }

    /// The locations of its `set-location` updates.
    pub fn locations(&self) -> impl Iterator<Item = &str> {
        self.updates.iter().filter_map(|update| match update {
            Update::Common(CommonUpdate::SetLocation(location)) => Some(location.as_str()),
            _ => None,
        })
    }
}

impl TryFrom<Box<RawValue>> for TableCommit {
    type Error = Error;

    fn try_from(body: Box<RawValue>) -> Result<Self> {
        let text = json::request(&body)?;
        let request = Object::parse("commit", &text)?;
        let (mut updates, mut count) = (Vec::new(), UpdateCount::default());
        for update in request.optional_raw_items("updates")? {
            match (updates.last_mut(), Update::parse(update.get())?) {
                (Some(Update::Expire(run)), Update::Expire(next)) => {
                    run.snapshots.extend(next.snapshots);
                    run.statistics.extend(next.statistics);
                    run.partition_statistics.extend(next.partition_statistics);
                }
                (_, update) => {
                    count.add(update.is_slow())?;
                    updates.push(update);
                }
            }
        }
        Ok(Self { requirements: request.optional_items("requirements", Requirement::parse)?, updates })
    }
}

impl Update {
    fn is_slow(&self) -> bool {
        matches!(self, Self::AddSpec(_) | Self::AddSortOrder(_) | Self::Common(CommonUpdate::RemoveProperties(_)))
    }

    fn parse(text: &str) -> Result<Self> {
        let update = Object::parse("update", text)?;
        let snapshot_id = || update.get("snapshot-id").map(|id| HashSet::from([id]));
        Ok(match update.get::<String>("action")?.to_ascii_lowercase().as_str() {
            "set-current-schema" => Self::SetCurrentSchema(update.get("schema-id")?),
            "remove-schemas" => Self::RemoveSchemas(update.get("schema-ids")?),
            "add-spec" => Self::AddSpec(Spec::parse(update.raw("spec")?)?),
            "set-default-spec" => Self::SetDefaultSpec(update.get("spec-id")?),
            "remove-partition-specs" => Self::RemoveSpecs(update.get("spec-ids")?),
            "add-sort-order" => Self::AddSortOrder(SortOrder::parse(update.raw("sort-order")?)?),
            "set-default-sort-order" => Self::SetDefaultSortOrder(update.get("sort-order-id")?),
            "add-snapshot" => Self::AddSnapshot(NewSnapshot::parse(update.raw("snapshot")?)?),
            "set-snapshot-ref" => Self::SetRef(update.get("ref-name")?, Ref::from_request(&update)?),
            "remove-snapshot-ref" => Self::RemoveRef(update.get("ref-name")?),
            "set-statistics" => Self::SetStatistics(StatisticsFile::from_table_request(update.raw("statistics")?)?),
            "set-partition-statistics" => Self::SetPartitionStatistics(StatisticsFile::from_partition_request(
                update.raw("partition-statistics")?,
            )?),
            "remove-snapshots" => Self::Expire(Expiry { snapshots: update.get("snapshot-ids")?, ..Expiry::default() }),
            "remove-statistics" => Self::Expire(Expiry { statistics: snapshot_id()?, ..Expiry::default() }),
            "remove-partition-statistics" => {
                Self::Expire(Expiry { partition_statistics: snapshot_id()?, ..Expiry::default() })
            }
            "add-encryption-key" => Self::AddEncryptionKey(encryption_key_from_request(update.raw("encryption-key")?)?),
            "remove-encryption-key" => Self::RemoveEncryptionKey(update.get("key-id")?),
            action => Self::Common(CommonUpdate::parse(action, &update, "table")?),
        })
    }
}
