//! Prefixes that stand for a location in a store.

use crate::location::Scheme;
use crate::{Location, LocationKey, StorageError};

/// Longest prefix first.
#[derive(Default)]
pub(crate) struct Mounts(Vec<(LocationKey, Location)>);

impl Mounts {
    /// A prefix has a scheme that no store has, and a target has a store's. So no mount leads to another.
    pub(crate) fn new(mounts: &[(Location, Location)]) -> Result<Self, StorageError> {
        let mut table: Vec<(LocationKey, Location)> = Vec::new();
        for (prefix, target) in mounts {
            let reason = if prefix.scheme() != Scheme::Other {
                "has a store's own scheme. Mount other prefixes, such as ofs:, viewfs: or webhdfs:"
            } else if target.scheme() == Scheme::Other {
                "must lead to a path, or to a file:, s3:, gs:, abfs:, wasb: or hdfs: location"
            } else if table.iter().any(|(other, _)| *other == prefix.key()) {
                "is mounted twice. Remove one"
            } else {
                table.push((prefix.key(), target.clone()));
                continue;
            };
            return Err(StorageError::settings("storage.mounts", format!("{:?} {reason}", prefix.as_str())));
        }
        table.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.as_str().len()));
        Ok(Self(table))
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Location> {
        self.0.iter().map(|(_, target)| target)
    }

    /// Where `location` really lies. Its dot segments are resolved first, so they cannot leave the target.
    pub(crate) fn resolve(&self, location: &Location) -> Result<Location, StorageError> {
        if location.scheme() != Scheme::Other {
            return Ok(location.clone());
        }
        let key = location.key();
        let mount = self.0.iter().find_map(|(prefix, target)| Some((key.below(prefix)?, target)));
        match mount {
            Some(("", target)) => Ok(target.clone()),
            Some((rest, target)) => target.normalised()?.join(rest),
            None => Ok(location.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mounts(table: &[(&str, &str)]) -> Result<Mounts, StorageError> {
        let at = |text| Location::parse(text).unwrap();
        Mounts::new(&table.iter().map(|(prefix, target)| (at(prefix), at(target))).collect::<Vec<_>>())
    }

    #[test]
    fn the_longest_prefix_of_whole_segments_wins() {
        let mounts = mounts(&[("viewfs://c/data", "s3://a/x/"), ("viewfs://c/data/hot/", "gs://b")]).unwrap();
        for (location, target) in [
            ("viewfs://C/data/t/p=%3A #", "s3://a/x/t/p=%3A #"),
            ("viewfs://c/data/hot/t", "gs://b/t"),
            ("viewfs://c/data/hotter", "s3://a/x/hotter"),
            ("viewfs://c/data/hot/../t", "s3://a/x/t"),
            ("viewfs://c/data/../secret", "viewfs://c/data/../secret"),
            ("viewfs://c/database", "viewfs://c/database"),
        ] {
            assert_eq!(mounts.resolve(&Location::parse(location).unwrap()).unwrap().as_str(), target);
        }
    }

    #[test]
    fn chains_loops_and_doubles_are_refused() {
        assert!(mounts(&[("ofs://a/", "viewfs://b/"), ("viewfs://b/", "s3://c")]).is_err());
        assert!(mounts(&[("s3://a", "s3://a/b")]).is_err());
        assert!(mounts(&[("ofs://a/b", "s3://a"), ("OFS://a/b/", "s3://b")]).is_err());
    }
}
