//! What [`crate::Storage`] asks of a file system. Its methods of the same names say what each must do.

use std::collections::{BTreeMap, HashSet};
use std::io::{Error, ErrorKind, Result};

use bytes::Bytes;

use crate::concurrent::try_each;
use crate::rules::{self, Keep, Usage};

/// A file below a listed root.
pub(crate) struct Listed {
    pub(crate) relative_path: String,
    pub(crate) stamp: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Directory,
}

/// The path at which a call about many failed, and why.
pub(crate) type FailureAt = (String, Error);

/// Paths are absolute and have no dot segments. Only the path of a file in an object store may have empty ones.
///
/// [`ErrorKind::NotFound`] means that the file system answered, and has no such path.
pub(crate) trait FileSystem {
    async fn read(&self, file: &str, max_bytes: u64) -> Result<Bytes>;
    async fn create_file(&self, file: &str, content: Bytes) -> Result<()>;
    async fn exists(&self, path: &str) -> Result<bool>;
    async fn make_directories(&self, paths: Vec<String>, made: &mut Vec<String>) -> std::result::Result<(), FailureAt>;
    async fn usage(&self, directories: Vec<String>) -> std::result::Result<Vec<Option<Usage>>, FailureAt>;
    async fn list_files(&self, root: &str, keep: Keep) -> Result<Vec<Listed>>;
    async fn move_directory(&self, from: &str, to: &str) -> Result<()>;
    /// `files` are relative to `from`.
    async fn copy_files(&self, from: &str, to: &str, files: Vec<String>) -> Result<()>;
    async fn remove_if_empty(&self, directory: &str) -> Result<()>;
    async fn delete_tree(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()>;
    async fn empty_directory(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()>;
    /// `files` lie inside `root`, as far as their text tells.
    async fn delete_files(&self, root: &str, files: Vec<String>, keep: Keep, trash: Option<String>) -> Result<()>;
    async fn prune_directories(&self, root: &str, keep: Keep) -> Result<()>;
}

/// A file system in which each step is a request, so that steps are worth taking side by side.
pub(crate) trait Remote: Sync {
    fn concurrency(&self) -> usize;
    fn kind(&self, path: &str) -> impl Future<Output = Result<Option<Kind>>> + Send;
    /// Its parent exists.
    fn make_directory(&self, path: &str) -> impl Future<Output = Result<()>> + Send;
    fn measure(&self, directory: &str) -> impl Future<Output = Result<Option<Usage>>> + Send;
}

pub(crate) async fn make_directories(
    system: &impl Remote,
    paths: Vec<String>,
    made: &mut Vec<String>,
) -> std::result::Result<(), FailureAt> {
    for level in missing_by_depth(system, paths).await?.into_values() {
        // A request that fails may still have been carried out.
        made.extend(level.iter().cloned());
        let make = |path: String| async move { system.make_directory(&path).await.map_err(|error| (path, error)) };
        try_each(level, system.concurrency(), make).await?;
    }
    Ok(())
}

async fn missing_by_depth(
    system: &impl Remote,
    mut paths: Vec<String>,
) -> std::result::Result<BTreeMap<usize, Vec<String>>, FailureAt> {
    let (mut missing, mut seen, mut are_parents) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new(), false);
    while !paths.is_empty() {
        paths.retain(|path| seen.insert(path.clone()));
        let if_missing = |path: String| async move {
            match system.kind(&path).await {
                Ok(None) => Ok(Some(path)),
                Ok(Some(Kind::Directory)) => Ok(None),
                Ok(Some(Kind::File)) => Err((path, Error::new(ErrorKind::AlreadyExists, "a file has that name"))),
                // Rights often end at the warehouse.
                Err(error) if are_parents && error.kind() == ErrorKind::PermissionDenied => Ok(None),
                Err(error) => Err((path, error)),
            }
        };
        let found = try_each(std::mem::take(&mut paths), system.concurrency(), if_missing).await?;
        for path in found.into_iter().flatten() {
            paths.extend(rules::parent(&path).map(String::from));
            missing.entry(rules::segments(&path).count()).or_default().push(path);
        }
        are_parents = true;
    }
    Ok(missing)
}

pub(crate) async fn usage(
    system: &impl Remote,
    directories: Vec<String>,
) -> std::result::Result<Vec<Option<Usage>>, FailureAt> {
    let measure = |path: String| async move { system.measure(&path).await.map_err(|error| (path, error)) };
    try_each(directories, system.concurrency(), measure).await
}

/// A path in the trash for `path` that nothing has yet.
pub(crate) async fn place_in_trash(system: &impl Remote, trash: &str, path: &str) -> Result<String> {
    let mut target = rules::child(trash, rules::CURRENT_TRASH) + path;
    while system.kind(&target).await?.is_some() {
        target += &rules::trash_suffix();
    }
    Ok(target)
}

/// What does not reach the trash stays. An outage or a missing right must not turn into a deletion for good.
pub(crate) fn trashed(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Error::other(format!("the trash does not take it, and only a purge skips the trash: {error}")))
        }
        _ => Ok(()),
    }
}
