//! Branches and tags.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::Result;
use crate::error::ensure;
use crate::json::{self, Object};
use crate::list::Item;

pub(super) const MAIN: &str = "main";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ref {
    pub(super) snapshot_id: i64,
    /// `branch` or `tag`.
    pub(super) kind: String,
    min_snapshots_to_keep: Option<i32>,
    max_snapshot_age_ms: Option<i64>,
    max_ref_age_ms: Option<i64>,
}

impl Ref {
    fn branch(snapshot_id: i64) -> Self {
        let kind = "branch".to_owned();
        Self { snapshot_id, kind, min_snapshots_to_keep: None, max_snapshot_age_ms: None, max_ref_age_ms: None }
    }

    fn read(object: &Object) -> Result<Self> {
        Ok(Self {
            snapshot_id: object.get("snapshot-id")?,
            kind: object.get::<String>("type")?.to_ascii_lowercase(),
            min_snapshots_to_keep: object.optional("min-snapshots-to-keep")?,
            max_snapshot_age_ms: object.optional("max-snapshot-age-ms")?,
            max_ref_age_ms: object.optional("max-ref-age-ms")?,
        })
    }

    pub(super) fn from_request(update: &Object) -> Result<Self> {
        let new = Self::read(update)?;
        if !new.is_branch() {
            ensure!(new.kind == "tag", "Invalid snapshot ref type: {}", new.kind);
            ensure!(new.min_snapshots_to_keep.is_none(), "Tags do not support setting minSnapshotsToKeep");
            ensure!(new.max_snapshot_age_ms.is_none(), "Tags do not support setting maxSnapshotAgeMs");
        }
        ensure!(new.min_snapshots_to_keep.is_none_or(|n| n > 0), "Min snapshots to keep must be greater than 0");
        ensure!(new.max_snapshot_age_ms.is_none_or(|ms| ms > 0), "Max snapshot age must be greater than 0 ms");
        ensure!(new.max_ref_age_ms.is_none_or(|ms| ms > 0), "Max reference age must be greater than 0");
        Ok(new)
    }

    pub(super) fn is_branch(&self) -> bool {
        self.kind == "branch"
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Refs(Arc<IndexMap<String, Item<Ref>>>);

impl Refs {
    pub(super) fn read(file: &Object, current_snapshot_id: Option<i64>) -> Result<Self> {
        let Some(text) = file.optional_raw("refs") else {
            let mut refs = Self::default();
            if let Some(id) = current_snapshot_id {
                refs.set(MAIN, &Ref::branch(id))?;
            }
            return Ok(refs);
        };
        let read = |(name, text): (&str, &str)| {
            Ok((name.to_owned(), Item::new(Ref::read(&Object::parse("ref", text)?)?, text)))
        };
        Ok(Self(Arc::new(Object::parse("refs", text)?.members().map(read).collect::<Result<_>>()?)))
    }

    pub(super) fn to_json(&self) -> String {
        let members: Vec<String> =
            self.0.iter().map(|(name, item)| format!("{}:{}", json::text(name), item.json)).collect();
        format!("{{{}}}", members.join(","))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Ref> {
        self.0.get(name).map(|item| &item.value)
    }

    pub(super) fn snapshot_ids(&self) -> impl Iterator<Item = i64> {
        self.0.values().map(|item| item.value.snapshot_id)
    }

    /// A ref that moves keeps its place and its unknown members.
    pub(super) fn set(&mut self, name: &str, new: &Ref) -> Result<()> {
        let json = Object::parse("ref", self.0.get(name).map_or("{}", |item| &item.json))?
            .with("snapshot-id", &new.snapshot_id)
            .with("type", &new.kind)
            .with("min-snapshots-to-keep", &new.min_snapshots_to_keep)
            .with("max-snapshot-age-ms", &new.max_snapshot_age_ms)
            .with("max-ref-age-ms", &new.max_ref_age_ms)
            .to_json();
        Arc::make_mut(&mut self.0).insert(name.to_owned(), Item::new(new.clone(), &json));
        Ok(())
    }

    /// Returns whether the ref existed.
    pub(super) fn remove(&mut self, name: &str) -> bool {
        Arc::make_mut(&mut self.0).shift_remove(name).is_some()
    }

    pub(super) fn remove_pointing_at(&mut self, snapshot_ids: &HashSet<i64>) {
        Arc::make_mut(&mut self.0).retain(|_, item| !snapshot_ids.contains(&item.value.snapshot_id));
    }

    pub(super) fn heap_size(&self) -> usize {
        self.0.iter().map(|(name, item)| name.len() + item.json.len() + 2 * size_of::<Item<Ref>>()).sum()
    }
}
