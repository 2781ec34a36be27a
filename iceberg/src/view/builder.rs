//! Creates a view, and applies a commit's updates to a copy of its metadata.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use uuid::Uuid;

use super::request::Update;
use super::version::{LogEntry, Version};
use super::{FORMAT_VERSION, NewView, ViewCommit, ViewMetadata};
use crate::commit::{Added, AddedIds, CommonUpdate, next_id, replace, requirement_failed};
use crate::error::{ensure, invalid};
use crate::file::without_trailing_slash;
use crate::layout::Layout;
use crate::list::{Item, List};
use crate::schema::Schemas;
use crate::{Error, Result, properties};

const HISTORY_SIZE: &str = "version.history.num-entries";
const DROP_DIALECT_ALLOWED: &str = "replace.drop-dialect.allowed";

impl ViewMetadata {
    /// A new view at `location`, with schema 0 and version 1.
    pub fn create(request: &NewView, location: &str, now_ms: i64) -> Result<Self> {
        ensure!(request.version.value.has_representations(), "Cannot create view without specifying a query");
        without_trailing_slash(location)?;
        request.schema.check_types_known(None)?;
        let mut version = request.version.clone();
        for (name, value) in [("version-id", 1), ("schema-id", 0), ("timestamp-ms", now_ms)] {
            version = Version::with_member(&version, name, value)?;
        }
        let mut view = Self {
            layout: Layout::default(),
            format_version: FORMAT_VERSION,
            uuid: Uuid::new_v4().to_string(),
            location: location.to_owned(),
            properties: Arc::new(request.properties.clone()),
            schemas: Schemas::default(),
            current_version_id: 1,
            versions: List::from_iter([version]),
            version_log: List::from_iter([LogEntry::item(now_ms, 1)]),
        };
        view.schemas.add(&request.schema)?;
        view.history_size()?;
        Ok(view)
    }

    /// Checks the requirements and applies the updates. Returns `None` if they change nothing.
    pub fn commit(&self, commit: &ViewCommit, now_ms: i64) -> Result<Option<Self>> {
        if self.format_version > FORMAT_VERSION {
            return Err(Error::Unsupported(format!(
                "Cannot commit to a view of format version v{} (supported: v{FORMAT_VERSION})",
                self.format_version
            )));
        }
        if let Some(uuid) = commit.required_uuids.iter().find(|uuid| !uuid.eq_ignore_ascii_case(&self.uuid)) {
            return Err(requirement_failed(format!("view UUID does not match: expected {} != {uuid}", self.uuid)));
        }
        let mut builder =
            Builder { view: self.clone(), added_schemas: AddedIds::default(), added_versions: AddedIds::default() };
        let mut changed = false;
        for update in &commit.updates {
            changed |= builder.apply(update)?;
        }
        changed.then(|| builder.finish(self, now_ms)).transpose()
    }

    fn history_size(&self) -> Result<usize> {
        let size = properties::integer(&self.properties, HISTORY_SIZE, 10)?;
        let positive = usize::try_from(size).ok().filter(|size| *size > 0);
        positive.ok_or_else(|| invalid!("{HISTORY_SIZE} must be positive but was {size}"))
    }
}

/// Each method that applies an update returns whether it changed anything.
struct Builder {
    view: ViewMetadata,
    added_schemas: AddedIds,
    added_versions: AddedIds,
}

impl Builder {
    fn apply(&mut self, update: &Update) -> Result<bool> {
        match update {
            Update::Common(update) => self.apply_common(update),
            Update::AddVersion(version) => self.add_version(version),
            Update::SetCurrentVersion(id) => {
                let id = self.added_versions.try_resolve(*id);
                let id =
                    id.ok_or_else(|| invalid!("Cannot set last version id: no current version id has been set"))?;
                ensure!(self.view.version(id).is_some(), "Cannot set current version to unknown version: {id}");
                Ok(replace(&mut self.view.current_version_id, id))
            }
        }
    }

    fn apply_common(&mut self, update: &CommonUpdate) -> Result<bool> {
        let view = &mut self.view;
        match update {
            CommonUpdate::AssignUuid(uuid) => {
                ensure!(*uuid == view.uuid, "Cannot reassign uuid");
                Ok(false)
            }
            CommonUpdate::UpgradeFormatVersion(version) => {
                ensure!(*version >= FORMAT_VERSION, "Cannot downgrade v{FORMAT_VERSION} view to v{version}");
                ensure!(*version == FORMAT_VERSION, "Unsupported format version: {version}");
                Ok(false)
            }
            CommonUpdate::AddSchema(schema) => {
                schema.check_types_known(view.schemas.get(view.current_version()?.schema_id).ok().as_deref())?;
                Ok(self.added_schemas.record(view.schemas.add(schema)?))
            }
            CommonUpdate::SetLocation(location) => {
                without_trailing_slash(location)?;
                Ok(replace(&mut view.location, location.clone()))
            }
            CommonUpdate::SetProperties(updates) => Ok(properties::set(&mut view.properties, updates)),
            CommonUpdate::RemoveProperties(keys) => Ok(properties::remove(&mut view.properties, keys)),
        }
    }

    fn add_version(&mut self, new: &Item<Arc<Version>>) -> Result<bool> {
        let view = &mut self.view;
        let schema_id = self.added_schemas.resolve(new.value.schema_id, "schema")?;
        ensure!(view.schemas.contains(schema_id), "Cannot add version with unknown schema: {schema_id}");
        let new = Version::with_member(new, "schema-id", schema_id.into())?;
        if let Some(same) = view.versions.values().find(|version| version.same_as(&new.value)) {
            return Ok(self.added_versions.record(Added::Existing(same.id)));
        }
        let id = next_id(view.versions.values().map(|version| version.id), new.value.id.max(1))?;
        view.versions.push(Version::with_member(&new, "version-id", id.into())?);
        Ok(self.added_versions.record(Added::New(id)))
    }

    fn finish(mut self, base: &ViewMetadata, now_ms: i64) -> Result<ViewMetadata> {
        let current = self.view.current_version()?;
        let current_id = current.id;
        if current_id != base.current_version_id {
            self.view.schemas.get(current.schema_id)?;
            if !properties::flag(&self.view.properties, DROP_DIALECT_ALLOWED, false) {
                check_dialects_kept(&base.current_version()?.dialects(), &current.dialects())?;
            }
            // A return to an old version happens now, not when that was made.
            let logged_ms = if self.added_versions.all.contains(&current_id) { current.timestamp_ms } else { now_ms };
            self.view.version_log.push(LogEntry::item(logged_ms, current_id));
        }
        self.expire_versions()?;
        Ok(self.view)
    }

    /// Keeps the current version, those just added, and the latest others that the history has room for.
    fn expire_versions(&mut self) -> Result<()> {
        let view = &mut self.view;
        let mut kept: HashSet<i32> = self.added_versions.all.iter().copied().chain([view.current_version_id]).collect();
        let room = view.history_size()?.saturating_sub(kept.len());
        let others: BTreeSet<i32> =
            view.versions.values().map(|version| version.id).filter(|id| !kept.contains(id)).collect();
        kept.extend(others.into_iter().rev().take(room));
        if view.versions.remove(|version| !kept.contains(&version.id)) {
            view.version_log = view.version_log.after_last(|entry| !kept.contains(&entry.version_id));
        }
        Ok(())
    }
}

fn check_dialects_kept(before: &BTreeSet<String>, after: &BTreeSet<String>) -> Result<()> {
    let list = |dialects: &BTreeSet<String>| Vec::from_iter(dialects.iter().cloned()).join(", ");
    ensure!(
        before.is_subset(after),
        "Cannot replace view due to loss of view dialects ({DROP_DIALECT_ALLOWED}=false):\n\
         Previous dialects: [{}]\nNew dialects: [{}]",
        list(before),
        list(after)
    );
    Ok(())
}
