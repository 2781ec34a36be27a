//! The rules of trees, which hold on every file system. Paths here are absolute within their file system.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Error, ErrorKind, Result};
use std::ops::Bound;
use std::time::SystemTime;

use md5::{Digest, Md5};

use crate::LocationKey;

/// The data files below a directory. Those whose path has a part that begins with `_` or `.` are not data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    pub files: u64,
    pub bytes: u64,
}

impl Usage {
    pub(crate) fn add_file(&mut self, size: u64) {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
    }
}

pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// The places of one file system that a deletion or a listing leaves out.
#[derive(Clone, Default)]
pub(crate) struct Keep {
    /// Each begins and ends with a slash.
    paths: BTreeSet<String>,
}

impl Keep {
    /// Those of `keys` that lie in the file system whose top is `top`.
    pub(crate) fn within(top: &LocationKey, keys: impl IntoIterator<Item = LocationKey>) -> Self {
        Self {
            paths: keys.into_iter().filter_map(|key| key.as_str().strip_prefix(top.as_str()).map(slashed)).collect(),
        }
    }

    /// Whether `path` is a kept place or lies in one.
    pub(crate) fn covers(&self, path: &str) -> bool {
        let path = slashed(path);
        path.match_indices('/').filter_map(|(slash, _)| path.get(..=slash)).any(|above| self.paths.contains(above))
    }

    /// Whether `path` is a kept place or holds one.
    pub(crate) fn lies_below(&self, path: &str) -> bool {
        let path = slashed(path);
        let mut after = self.paths.range::<str, _>((Bound::Included(path.as_str()), Bound::Unbounded));
        after.next().is_some_and(|kept| kept.starts_with(&path))
    }
}

fn slashed(path: &str) -> String {
    segments(path).fold(String::from("/"), |slashed, segment| slashed + segment + "/")
}

pub(crate) fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

pub(crate) fn child(directory: &str, name: &str) -> String {
    format!("{}/{name}", directory.trim_end_matches('/'))
}

/// The directory above `path`, unless that is the top, which always exists.
pub(crate) fn parent(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(parent, _)| parent).filter(|parent| !parent.is_empty())
}

/// Groups directories so that none comes before one that it holds.
pub(crate) fn deepest_first<T>(directories: Vec<T>, path_of: fn(&T) -> &str) -> Vec<Vec<T>> {
    let mut levels = BTreeMap::<_, Vec<T>>::new();
    for directory in directories {
        levels.entry(segments(path_of(&directory)).count()).or_default().push(directory);
    }
    levels.into_values().rev().collect()
}

pub(crate) fn refuse_top(path: &str) -> Result<()> {
    match segments(path).next() {
        Some(_) => Ok(()),
        None => Err(Error::new(ErrorKind::PermissionDenied, "it is the root of the file system")),
    }
}

/// Hadoop's folder for what was dropped last. Below it, a path is spelled in full.
pub(crate) const CURRENT_TRASH: &str = "Current";

/// What Hadoop appends to a name that the trash already holds.
pub(crate) fn trash_suffix() -> String {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().to_string()
}

pub(crate) fn check_size(size: u64, max_bytes: u64) -> Result<()> {
    if size > max_bytes {
        return Err(Error::new(ErrorKind::FileTooLarge, format!("it is larger than the limit of {max_bytes} bytes")));
    }
    Ok(())
}

pub(crate) fn destination_exists() -> Error {
    Error::new(ErrorKind::AlreadyExists, "the destination exists")
}

/// Stamps are stored, so this must never change.
pub(crate) fn stamp(size: u64, version: &str) -> u64 {
    let digest = Md5::digest(format!("{size} {version}"));
    digest.iter().take(8).fold(0, |stamp, byte| stamp << 8 | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Location;

    #[test]
    fn kept_places_go_by_whole_segments_of_their_own_file_system() {
        let key = |text| Location::parse(text).unwrap().key();
        let keep = Keep::within(&key("s3://b"), ["s3a://b/t/x", "s3://b/t-1/y", "s3://b2/u", "/v"].map(key));
        assert!(["/t/x", "/t/x/f", "/t//x/f"].iter().all(|path| keep.covers(path)));
        assert!(!["/t", "/t/xy", "/u", "/v"].iter().any(|path| keep.covers(path)));
        assert!(["/", "/t", "/t/x"].iter().all(|path| keep.lies_below(path)));
        assert!(!["/t/x/f", "/t-", "/u"].iter().any(|path| keep.lies_below(path)));
    }

    #[test]
    fn stamps_are_the_same_in_every_release() {
        assert_eq!(stamp(3, "v"), 0x3e94_1d21_d812_3c6d);
    }
}
