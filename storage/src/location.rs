//! Locations as clients spell them, and the normal form in which they are compared.
//!
//! They are split by hand: a URL parser would decode `%3A` in partition names and cut at `#` and `?`.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::StorageError;

/// Twice what S3 allows in a key, and within what a PostgreSQL index entry holds.
const MAX_LOCATION_BYTES: usize = 2048;

/// An absolute location: `scheme://authority/path`, `scheme:/path`, or a bare local path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    text: Arc<str>,
}

/// The kind of file system that a location names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Local,
    S3,
    Gcs,
    Azure,
    Hdfs,
    Other,
}

impl Scheme {
    pub(crate) fn of(location: &str) -> Self {
        let Parts { scheme, authority, .. } = Parts::of(location);
        match scheme.unwrap_or("file").to_ascii_lowercase().as_str() {
            "file" if matches!(authority, "" | "localhost") => Self::Local,
            "s3" | "s3a" | "s3n" => Self::S3,
            "gs" => Self::Gcs,
            "abfs" | "abfss" | "wasb" | "wasbs" => Self::Azure,
            "hdfs" => Self::Hdfs,
            _ => Self::Other,
        }
    }
}

struct Parts<'a> {
    scheme: Option<&'a str>,
    authority: &'a str,
    path: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let is_scheme = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphabetic())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let Some((scheme, rest)) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)) else {
            return Self { scheme: None, authority: "", path: text };
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.find('/').and_then(|slash| rest.split_at_checked(slash)).unwrap_or((rest, "/")),
            None => ("", rest),
        };
        Self { scheme: Some(scheme), authority, path }
    }

    /// The path without empty and dot segments. Hadoop also resolves `..` by text, before any link.
    fn segments(&self) -> Vec<&'a str> {
        let mut segments = Vec::new();
        for segment in self.path.split('/') {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                _ => segments.push(segment),
            }
        }
        segments
    }
}

impl Location {
    pub fn parse(text: &str) -> Result<Self, StorageError> {
        let reason = if text.len() > MAX_LOCATION_BYTES {
            "it is longer than 2048 bytes"
        } else if text.contains('\0') {
            "it contains a NUL character"
        } else if !Parts::of(text).path.starts_with('/') {
            "it is not absolute"
        } else {
            return Ok(Self { text: text.into() });
        };
        Err(StorageError::InvalidLocation { location: text.chars().take(200).collect(), reason })
    }

    /// The location as it was given.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The location of `child`, a relative path that the caller has made safe.
    pub fn join(&self, child: &str) -> Result<Self, StorageError> {
        let separator = if self.text.ends_with('/') { "" } else { "/" };
        Self::parse(&format!("{}{separator}{child}", self.text))
    }

    /// The directory for the object called `name`, in Hive's spelling: a character that is not a letter, a digit or
    /// `_` becomes `-<code>-`, so no name can leave this directory.
    pub fn child_for(&self, name: &str, suffix: &str) -> Result<Self, StorageError> {
        let mut child = String::with_capacity(name.len() + suffix.len());
        for c in name.chars() {
            if c.is_alphanumeric() || c == '_' {
                child.push(c);
            } else {
                child.push_str(&format!("-{}-", u32::from(c)));
            }
        }
        self.join(&(child + suffix))
    }

    /// Where this location goes when the directory `from` moves to `to`, if it lies in that directory.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Result<Self, StorageError>> {
        let key = self.key();
        Some(match key.below(&from.key())? {
            "" => Ok(to.clone()),
            rest => to.join(rest),
        })
    }

    /// The location as Hadoop spells it, without empty or dot segments. A bare path gets the scheme and authority of
    /// `base`.
    pub fn qualified_by(&self, base: &Self) -> Result<Self, StorageError> {
        let own = Parts::of(&self.text);
        let Parts { scheme, authority, .. } = Parts::of(if own.scheme.is_some() { &self.text } else { &base.text });
        let (scheme, path) = (scheme.unwrap_or("file"), own.segments().join("/"));
        Self::parse(&if authority.is_empty() {
            format!("{scheme}:/{path}")
        } else {
            format!("{scheme}://{authority}/{path}")
        })
    }

    /// The normal form, judged by text alone. [`crate::Storage::identity`] also follows mounts and links.
    pub fn key(&self) -> LocationKey {
        let mut key = self.top();
        for segment in Parts::of(&self.text).segments() {
            key.0.push_str(segment);
            key.0.push('/');
        }
        key
    }

    /// The key of the top of its file system.
    pub(crate) fn top(&self) -> LocationKey {
        let Parts { scheme, authority, .. } = Parts::of(&self.text);
        let (scheme, authority) = match self.scheme() {
            Scheme::Local => return LocationKey(LOCAL_ROOT.into()),
            Scheme::S3 => ("s3", authority),
            // `container@account`. The rest of the host only picks one of the account's two interfaces.
            Scheme::Azure => ("abfs", authority.split('.').next().unwrap_or(authority)),
            _ => (scheme.unwrap_or_default(), authority),
        };
        LocationKey(format!("{scheme}://{authority}/").to_ascii_lowercase())
    }

    pub(crate) fn scheme(&self) -> Scheme {
        Scheme::of(&self.text)
    }

    pub(crate) fn authority(&self) -> &str {
        Parts::of(&self.text).authority
    }

    /// The absolute path, without empty or dot segments.
    pub(crate) fn path(&self) -> String {
        format!("/{}", Parts::of(&self.text).segments().join("/"))
    }

    /// The path as it is spelled, unless it has dot segments or ends in a slash.
    pub(crate) fn literal_path(&self) -> Option<&str> {
        Some(Parts::of(&self.text).path).filter(|path| !path.ends_with('/') && !has_dot_segment(path))
    }

    /// Another absolute path in the same file system.
    pub(crate) fn with_path(&self, path: &str) -> Result<Self, StorageError> {
        let own = Parts::of(&self.text).path;
        Self::parse(&format!("{}{path}", self.text.strip_suffix(own).unwrap_or(&self.text)))
    }

    /// The same location, without empty or dot segments.
    pub(crate) fn normalised(&self) -> Result<Self, StorageError> {
        self.with_path(&self.path())
    }
}

pub(crate) fn has_dot_segment(path: &str) -> bool {
    path.split('/').any(|segment| matches!(segment, "." | ".."))
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

const LOCAL_ROOT: &str = "file:///";

/// One spelling for each place. It ends in a slash, so that "lies inside" is "starts with".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LocationKey(String);

impl LocationKey {
    /// Takes back a key that was stored as [`Self::as_str`].
    pub fn from_stored(key: String) -> Self {
        Self(key)
    }

    pub(crate) fn of_local(path: &Path) -> Self {
        match path.to_string_lossy().trim_matches('/') {
            "" => Self(LOCAL_ROOT.into()),
            path => Self(format!("{LOCAL_ROOT}{path}/")),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The key of `child`, a relative path without empty or dot segments.
    pub fn join(&self, child: &str) -> Self {
        Self(format!("{}{child}/", self.0))
    }

    /// Whether `other` is this place or lies inside it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// The path from `directory` down to this place, if it is that directory or lies inside it.
    pub(crate) fn below(&self, directory: &Self) -> Option<&str> {
        Some(self.0.strip_prefix(&directory.0)?.trim_end_matches('/'))
    }

    /// Whether this is the top of a file system or a bucket.
    pub fn is_root(&self) -> bool {
        self.ancestors().next().is_none()
    }

    /// The keys of the directories above this one, from the root down.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        // The first two slashes follow the scheme.
        let ends = self.0.match_indices('/').skip(2);
        ends.filter_map(|(slash, _)| self.0.get(..=slash)).filter(|key| key.len() < self.0.len())
    }

    /// The first text, in byte order, after every key that this one contains.
    pub fn upper_bound(&self) -> String {
        format!("{}0", self.0.strip_suffix('/').unwrap_or(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Location {
        Location::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_place_share_a_key() {
        for text in ["/a/b", "file:/a/b", "file:///a//b/", "FILE://localhost/a/./c/../b", "/../a/b"] {
            assert_eq!(at(text).key().as_str(), "file:///a/b/", "{text}");
            assert_eq!(at(text).as_str(), text);
        }
        assert_eq!(at("s3a://Bucket/ts=10%3A00#1?x").key().as_str(), "s3://bucket/ts=10%3A00#1?x/");
        for text in ["abfss://c@acct.dfs.core.windows.net/t", "wasb://c@Acct.blob.core.windows.net/t/"] {
            assert_eq!(at(text).key().as_str(), "abfs://c@acct/t/");
        }
    }

    #[test]
    fn unusable_locations_are_refused() {
        for text in ["", "a/b", "file:a", "/a\0b", &"/a".repeat(1025)] {
            assert!(Location::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn containment_goes_by_whole_segments() {
        let key = at("/a/b").key();
        assert!(key.contains(&key) && key.contains(&at("/a/b/c").key()));
        assert!(!key.contains(&at("/a/bc").key()) && !key.contains(&at("/a").key()));
        assert_eq!(key.ancestors().collect::<Vec<_>>(), ["file:///", "file:///a/"]);
        assert_eq!(key.upper_bound(), "file:///a/b0");
        assert!(at("/").key().is_root() && at("s3://bucket").key().is_root() && !at("/a").key().is_root());
    }

    #[test]
    fn names_cannot_leave_their_directory() {
        assert_eq!(at("/w/").child_for("../a b", ".db").unwrap().as_str(), "/w/-46--46--47-a-32-b.db");
    }

    #[test]
    fn locations_are_qualified_and_spelled_as_in_hadoop() {
        assert_eq!(at("/t").qualified_by(&at("file:/w")).unwrap().as_str(), "file:/t");
        assert_eq!(at("/t").qualified_by(&at("hdfs://nn:8020/w")).unwrap().as_str(), "hdfs://nn:8020/t");
        assert_eq!(at("file:///t/").qualified_by(&at("s3://b/w")).unwrap().as_str(), "file:/t");
        assert_eq!(at("s3a://b//x/./y/../z/").qualified_by(&at("file:/w")).unwrap().as_str(), "s3a://b/x/z");
    }
}
