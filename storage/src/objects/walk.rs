//! Reads a bucket's keys as files and directories.

use std::io::{Error, ErrorKind, Result};

use super::Bucket;
use super::http::not_understood;
use super::service::Object;
use crate::location::has_dot_segment;
use crate::rules;

const PAGE_SIZE: usize = 1000;
const MAX_KEY_BYTES: usize = 1024;
/// The marker of EMRFS and of Hadoop's old S3 connector.
const FOLDER_SUFFIX: &str = "_$folder$";

pub(super) struct Entry {
    pub(super) object: Object,
    pub(super) is_marker: bool,
    /// The file, or the directory that is marked: absolute, without empty segments.
    pub(super) path: String,
}

impl From<Object> for Entry {
    fn from(object: Object) -> Self {
        let folder = object.key.strip_suffix(FOLDER_SUFFIX).filter(|_| object.size == 0);
        let is_marker = object.is_folder || folder.is_some() || object.key.ends_with('/');
        Self { path: normal(folder.unwrap_or(&object.key)), is_marker, object }
    }
}

pub(super) fn normal(path: &str) -> String {
    format!("/{}", rules::segments(path).collect::<Vec<_>>().join("/"))
}

/// The key of the object at `path`.
pub(super) fn key(path: &str) -> Result<&str> {
    match path.strip_prefix('/').unwrap_or(path) {
        "" => Err(Error::new(ErrorKind::InvalidInput, "it is the top of a bucket")),
        key if key.len() > MAX_KEY_BYTES => Err(Error::new(ErrorKind::InvalidFilename, "it is longer than 1024 bytes")),
        key => Ok(key),
    }
}

/// The entries whose keys begin with a directory's name and a slash, a page at a time.
pub(super) struct Walk<'a> {
    bucket: &'a Bucket,
    pub(super) prefix: String,
    next: Option<String>,
    is_done: bool,
}

impl Walk<'_> {
    pub(super) async fn next_page(&mut self) -> Result<Option<Vec<Entry>>> {
        self.next_of(PAGE_SIZE).await
    }

    pub(super) async fn all(mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        while let Some(page) = self.next_page().await? {
            entries.extend(page);
        }
        Ok(entries)
    }

    /// At least `count` entries, if there are as many.
    pub(super) async fn first(mut self, count: usize) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        // A page that falls short has passed over deleted objects, and small pages would take long to do so.
        let mut limit = count;
        while entries.len() < count
            && let Some(page) = self.next_of(limit).await?
        {
            entries.extend(page);
            limit = PAGE_SIZE;
        }
        Ok(entries)
    }

    async fn next_of(&mut self, limit: usize) -> Result<Option<Vec<Entry>>> {
        if self.is_done {
            return Ok(None);
        }
        let page = self.bucket.service.list(&self.prefix, limit, self.next.as_deref()).await?;
        let is_stuck = page.next.is_some() && page.next == self.next;
        if is_stuck || page.objects.iter().any(|object| !object.key.starts_with(&self.prefix)) {
            return Err(not_understood());
        }
        (self.is_done, self.next) = (page.next.is_none(), page.next);
        Ok(Some(page.objects.into_iter().filter(is_nameable).map(Entry::from).collect()))
    }
}

/// A store or a proxy might resolve a dot segment, and so act on an object outside the directory.
fn is_nameable(object: &Object) -> bool {
    let is_nameable = !has_dot_segment(object.key.strip_suffix(FOLDER_SUFFIX).unwrap_or(&object.key));
    if !is_nameable {
        tracing::warn!(key = object.key, "Ignoring an object whose key has a dot segment");
    }
    is_nameable
}

impl Bucket {
    pub(super) fn walk(&self, directory: &str) -> Result<Walk<'_>> {
        let prefix = if directory == "/" { String::new() } else { format!("{}/", key(directory)?) };
        Ok(Walk { bucket: self, prefix, next: None, is_done: false })
    }

    /// The entries at `path` that a walk does not find: a file, and markers without a final slash.
    ///
    /// Only a walk proves that the bucket exists and may be read.
    pub(super) async fn beside(&self, path: &str) -> Result<Vec<Entry>> {
        if path == "/" {
            return Ok(Vec::new());
        }
        let (key, folder) = (key(path)?, format!("{path}{FOLDER_SUFFIX}"));
        let old_marker = async {
            let Ok(folder) = self::key(&folder) else { return Ok(None) };
            self.look_for(folder).await
        };
        let (own, old_marker) = tokio::join!(self.look_for(key), old_marker);
        Ok(own?.into_iter().chain(old_marker?).map(Entry::from).filter(|entry| entry.path == path).collect())
    }

    /// Rights to `dir/*` do not cover the key `dir`. What can be neither read nor listed is not this server's.
    async fn look_for(&self, key: &str) -> Result<Option<Object>> {
        let is_denied = |error: &Error| error.kind() == ErrorKind::PermissionDenied;
        match self.service.head(key).await {
            Err(error) if is_denied(&error) => match self.service.list(key, 1, None).await {
                Err(error) if is_denied(&error) => Ok(None),
                page => Ok(page?.objects.into_iter().find(|object| object.key == key)),
            },
            other => other,
        }
    }
}
