//! What commits to tables and to views have in common.

use std::collections::HashSet;
use std::sync::Arc;

use uuid::Uuid;

use crate::error::{ensure, invalid};
use crate::json::Object;
use crate::schema::Schema;
use crate::{Error, Properties, Result};

/// An update may scan the metadata, so their number bounds the time of a commit.
const MAX_UPDATES: usize = 10_000;
/// For the kinds whose scan is slowest. Real commits have one or two of them.
const MAX_SLOW_UPDATES: usize = 256;

/// The updates that both tables and views take.
#[derive(Clone, Debug)]
pub(crate) enum CommonUpdate {
    AssignUuid(String),
    UpgradeFormatVersion(u32),
    AddSchema(Arc<Schema>),
    SetLocation(String),
    SetProperties(Properties),
    RemoveProperties(HashSet<String>),
}

impl CommonUpdate {
    /// `target` is `table` or `view`, for the message that refuses any other action.
    pub(crate) fn parse(action: &str, update: &Object, target: &str) -> Result<Self> {
        // Early Java clients used other names for two members.
        let either = |name, legacy| if update.has(name) || !update.has(legacy) { name } else { legacy };
        Ok(match action {
            "assign-uuid" => {
                let uuid: String = update.get("uuid")?;
                ensure!(Uuid::try_parse(&uuid).is_ok(), "Invalid UUID: {uuid}");
                Self::AssignUuid(uuid)
            }
            "upgrade-format-version" => Self::UpgradeFormatVersion(update.get("format-version")?),
            "add-schema" => Self::AddSchema(Arc::new(Schema::from_request(update.raw("schema")?)?)),
            "set-location" => Self::SetLocation(update.get("location")?),
            "set-properties" => Self::SetProperties(update.get(either("updates", "updated"))?),
            "remove-properties" => Self::RemoveProperties(update.get(either("removals", "removed"))?),
            _ => return Err(invalid!("Cannot apply update action to a {target}: {action}")),
        })
    }
}

#[derive(Default)]
pub(crate) struct UpdateCount {
    all: usize,
    slow: usize,
}

impl UpdateCount {
    pub(crate) fn add(&mut self, slow: bool) -> Result<()> {
        self.all += 1;
        self.slow += usize::from(slow);
        ensure!(self.all <= MAX_UPDATES, "A commit may have at most {MAX_UPDATES} updates");
        ensure!(
            self.slow <= MAX_SLOW_UPDATES,
            "A commit may have at most {MAX_SLOW_UPDATES} updates that add a spec, a sort order or a view version, \
             or remove properties"
        );
        Ok(())
    }
}

pub(crate) fn requirement_failed(reason: String) -> Error {
    Error::CommitFailed(format!("Requirement failed: {reason}"))
}

/// Stores `value`, and returns whether that changed anything.
pub(crate) fn replace<T: PartialEq>(slot: &mut T, value: T) -> bool {
    let changed = *slot != value;
    *slot = value;
    changed
}

/// One more than the highest id, and at least `first`.
pub(crate) fn next_id(ids: impl IntoIterator<Item = i32>, first: i32) -> Result<i32> {
    let Some(highest) = ids.into_iter().max() else { return Ok(first) };
    Ok(highest.checked_add(1).ok_or_else(|| invalid!("No id is left after {highest}"))?.max(first))
}

/// The outcome of adding a schema, spec, order or view version: an equal one keeps its id.
#[derive(Clone, Copy)]
pub(crate) enum Added {
    New(i32),
    Existing(i32),
}

/// The ids of one kind that a commit has added, which give the id -1 its meaning.
#[derive(Default)]
pub(crate) struct AddedIds {
    pub(crate) all: HashSet<i32>,
    last: Option<i32>,
}

impl AddedIds {
    /// Returns whether anything changed. As in Java, -1 never stands for something that the commit found there:
    /// the client may have written files under the id that it expected.
    pub(crate) fn record(&mut self, added: Added) -> bool {
        let (Added::New(id) | Added::Existing(id)) = added;
        let is_new = matches!(added, Added::New(_));
        if is_new {
            self.all.insert(id);
        }
        self.last = self.all.get(&id).copied();
        is_new
    }

    /// Returns `None` if `id` is -1 and stands for nothing.
    pub(crate) fn try_resolve(&self, id: i32) -> Option<i32> {
        if id == -1 { self.last } else { Some(id) }
    }

    pub(crate) fn resolve(&self, id: i32, kind: &str) -> Result<i32> {
        self.try_resolve(id).ok_or_else(|| invalid!("Cannot set last added {kind}: no {kind} has been added"))
    }
}
