//! The gateway's types as those of `skep.thrift`, and back.

use std::sync::Arc;
use std::time::Duration;

use skep_idl::FastStr;
use skep_idl::hive::{
    SkepChange, SkepCommit, SkepDatabaseEdit, SkepDrop, SkepKind, SkepName, SkepPage, SkepProperties, SkepReason,
    SkepReceipt, SkepRefusal, SkepRename, SkepTableCommit, SkepTableEdit, SkepUpdate,
};
use skep_rest_gateway::{
    Change, DatabaseEdit, Kind, LockId, MetastoreError, Page, PropertyEdits, Receipt, TableCommit, TableEdit, TableName,
};
use skep_storage::Location;

use crate::Result;

pub(super) trait Carried {
    type Wire;

    fn to_wire(&self) -> Self::Wire;

    fn from_wire(wire: Self::Wire) -> Self;
}

impl Carried for TableName {
    type Wire = SkepName;

    fn to_wire(&self) -> SkepName {
        SkepName { database: FastStr::new(&self.database), table: FastStr::new(&self.table) }
    }

    fn from_wire(name: SkepName) -> Self {
        Self { database: name.database.into(), table: name.table.into() }
    }
}

impl Carried for Kind {
    type Wire = SkepKind;

    fn to_wire(&self) -> SkepKind {
        match self {
            Self::IcebergTable => SkepKind::ICEBERG_TABLE,
            Self::IcebergView => SkepKind::ICEBERG_VIEW,
            Self::Other => SkepKind::OTHER,
        }
    }

    fn from_wire(kind: SkepKind) -> Self {
        [Self::IcebergTable, Self::IcebergView].into_iter().find(|own| own.to_wire() == kind).unwrap_or(Self::Other)
    }
}

impl Carried for Page {
    type Wire = SkepPage;

    fn to_wire(&self) -> SkepPage {
        let limit = self.limit.and_then(|limit| limit.try_into().ok());
        SkepPage { after: self.after.as_ref().map(FastStr::new), limit }
    }

    fn from_wire(page: SkepPage) -> Self {
        Self { after: page.after.map(String::from), limit: page.limit.and_then(|limit| limit.try_into().ok()) }
    }
}

impl Carried for Receipt {
    type Wire = SkepReceipt;

    fn to_wire(&self) -> SkepReceipt {
        SkepReceipt {
            key: FastStr::new(&self.key),
            answer: self.answer.clone(),
            lifetime_millis: millis(self.lifetime),
        }
    }

    fn from_wire(receipt: SkepReceipt) -> Self {
        Self { key: receipt.key.into(), answer: receipt.answer, lifetime: duration(receipt.lifetime_millis) }
    }
}

impl Carried for PropertyEdits {
    type Wire = SkepProperties;

    fn to_wire(&self) -> SkepProperties {
        SkepProperties {
            updates: self.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))).collect(),
            removals: self.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key.clone()).collect(),
        }
    }

    fn from_wire(properties: SkepProperties) -> Self {
        let removals = properties.removals.into_iter().map(|key| (key, None));
        removals.chain(properties.updates.into_iter().map(|(key, value)| (key, Some(value)))).collect()
    }
}

impl Carried for TableEdit {
    type Wire = SkepTableEdit;

    fn to_wire(&self) -> SkepTableEdit {
        SkepTableEdit {
            sd: self.storage.clone(),
            parameters: self.parameters.to_wire(),
            view_text: self.view_text.clone(),
        }
    }

    fn from_wire(edit: SkepTableEdit) -> Self {
        Self { storage: edit.sd, parameters: PropertyEdits::from_wire(edit.parameters), view_text: edit.view_text }
    }
}

impl Carried for TableCommit {
    type Wire = SkepTableCommit;

    fn to_wire(&self) -> SkepTableCommit {
        match self {
            Self::Create(table) => SkepTableCommit::Create(table.as_ref().clone()),
            Self::Update { name, expected_location, edit } => SkepTableCommit::Update(SkepUpdate {
                name: name.to_wire(),
                expected_location: expected_location.clone(),
                edit: edit.as_deref().map(Carried::to_wire),
            }),
        }
    }

    fn from_wire(commit: SkepTableCommit) -> Self {
        match commit {
            SkepTableCommit::Create(table) => Self::Create(table.into()),
            SkepTableCommit::Update(SkepUpdate { name, expected_location, edit }) => Self::Update {
                name: TableName::from_wire(name),
                expected_location,
                edit: edit.map(TableEdit::from_wire).map(Arc::new),
            },
        }
    }
}

impl Carried for Change {
    type Wire = SkepChange;

    fn to_wire(&self) -> SkepChange {
        match self {
            Self::Nothing => SkepChange::Nothing(true),
            Self::CreateDatabase(database) => SkepChange::CreateDatabase(database.as_ref().clone()),
            Self::AlterDatabase { name, edit } => {
                SkepChange::AlterDatabase(SkepDatabaseEdit { name: FastStr::new(name), properties: edit.0.to_wire() })
            }
            Self::DropDatabase { name } => SkepChange::DropDatabase(FastStr::new(name)),
            Self::Commit { tables, holding } => SkepChange::Commit(SkepCommit {
                commits: tables.iter().map(Carried::to_wire).collect(),
                holding: holding.map(|lock| lock.0),
            }),
            Self::Rename { from, to, kind } => SkepChange::Rename(SkepRename {
                source: from.to_wire(),
                destination: to.to_wire(),
                kind: kind.to_wire(),
            }),
            Self::Drop { name, kind, expected_location, purge } => SkepChange::DropTable(SkepDrop {
                name: name.to_wire(),
                kind: kind.to_wire(),
                expected_location: expected_location.clone(),
                purge: texts(purge),
            }),
        }
    }

    fn from_wire(change: SkepChange) -> Self {
        match change {
            SkepChange::Nothing(_) => Self::Nothing,
            SkepChange::CreateDatabase(database) => Self::CreateDatabase(database.into()),
            SkepChange::AlterDatabase(SkepDatabaseEdit { name, properties }) => {
                Self::AlterDatabase { name: name.into(), edit: DatabaseEdit(PropertyEdits::from_wire(properties)) }
            }
            SkepChange::DropDatabase(name) => Self::DropDatabase { name: name.into() },
            SkepChange::Commit(SkepCommit { commits, holding }) => Self::Commit {
                tables: commits.into_iter().map(TableCommit::from_wire).collect(),
                holding: holding.map(LockId),
            },
            SkepChange::Rename(SkepRename { source, destination, kind }) => Self::Rename {
                from: TableName::from_wire(source),
                to: TableName::from_wire(destination),
                kind: Kind::from_wire(kind),
            },
            SkepChange::DropTable(SkepDrop { name, kind, expected_location, purge }) => Self::Drop {
                name: TableName::from_wire(name),
                kind: Kind::from_wire(kind),
                expected_location,
                purge: locations(&purge),
            },
        }
    }
}

impl Carried for MetastoreError {
    type Wire = SkepRefusal;

    fn to_wire(&self) -> SkepRefusal {
        let bare = |reason| SkepRefusal { reason, text: None, name: None, holder: None };
        let with_text = |reason, text: &str| SkepRefusal { text: Some(FastStr::new(text)), ..bare(reason) };
        let with_name = |reason, name: &TableName| SkepRefusal { name: Some(name.to_wire()), ..bare(reason) };
        match self {
            Self::NoSuchDatabase(name) => with_text(SkepReason::NO_SUCH_DATABASE, name),
            Self::DatabaseExists(name) => with_text(SkepReason::DATABASE_EXISTS, name),
            Self::DatabaseNotEmpty(name) => with_text(SkepReason::DATABASE_NOT_EMPTY, name),
            Self::NoSuchTable(name) => with_name(SkepReason::NO_SUCH_TABLE, name),
            Self::TableExists(name, kind) => {
                SkepRefusal { holder: Some(kind.to_wire()), ..with_name(SkepReason::TABLE_EXISTS, name) }
            }
            Self::Modified(name) => with_name(SkepReason::MODIFIED, name),
            Self::Locked(name) => with_name(SkepReason::LOCKED, name),
            Self::ReceiptExists => bare(SkepReason::RECEIPT_EXISTS),
            Self::Invalid(text) => with_text(SkepReason::INVALID, text),
            Self::Unsupported(text) => with_text(SkepReason::UNSUPPORTED, text),
            Self::Unavailable(text) => with_text(SkepReason::UNAVAILABLE, text),
            Self::Failed(text) => with_text(SkepReason::FAILED, text),
            _ => with_text(SkepReason::OUTCOME_UNKNOWN, &self.to_string()),
        }
    }

    fn from_wire(SkepRefusal { reason, text, name, holder }: SkepRefusal) -> Self {
        let (text, name) = (text.unwrap_or_default().into(), TableName::from_wire(name.unwrap_or_default()));
        match reason {
            SkepReason::NO_SUCH_DATABASE => Self::NoSuchDatabase(text),
            SkepReason::DATABASE_EXISTS => Self::DatabaseExists(text),
            SkepReason::DATABASE_NOT_EMPTY => Self::DatabaseNotEmpty(text),
            SkepReason::NO_SUCH_TABLE => Self::NoSuchTable(name),
            SkepReason::TABLE_EXISTS => Self::TableExists(name, Kind::from_wire(holder.unwrap_or_default())),
            SkepReason::MODIFIED => Self::Modified(name),
            SkepReason::LOCKED => Self::Locked(name),
            SkepReason::RECEIPT_EXISTS => Self::ReceiptExists,
            SkepReason::INVALID => Self::Invalid(text),
            SkepReason::UNSUPPORTED => Self::Unsupported(text),
            SkepReason::UNAVAILABLE => Self::Unavailable(text),
            SkepReason::FAILED => Self::Failed(text),
            _ => Self::OutcomeUnknown(text),
        }
    }
}

pub(super) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

pub(super) fn duration(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or_default())
}

pub(super) fn location(text: &str) -> Result<Location> {
    Location::parse(text).map_err(|error| MetastoreError::Invalid(error.to_string()))
}

pub(super) fn texts(files: &[Location]) -> Vec<FastStr> {
    files.iter().map(|file| FastStr::new(file.as_str())).collect()
}

/// Files to delete. What is no location names no file.
pub(super) fn locations(texts: &[FastStr]) -> Vec<Location> {
    texts.iter().filter_map(|text| Location::parse(text).ok()).collect()
}
