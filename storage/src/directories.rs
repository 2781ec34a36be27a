//! Trees on a remote file system that has real directories and an atomic rename.

use std::io::{Error, ErrorKind, Result};

use bytes::Bytes;

use crate::concurrent::{attempt_all, try_each};
use crate::file_system::{self, FailureAt, FileSystem, Kind, Listed, Remote};
use crate::rules::{self, Keep, Usage};

pub(crate) struct Entry {
    /// The last segment of its path.
    pub(crate) name: String,
    pub(crate) is_directory: bool,
    pub(crate) size: u64,
    /// Differs once a file has been rewritten.
    pub(crate) version: String,
}

/// The calls of such a file system. Paths are absolute, without empty or dot segments.
pub(crate) trait Directories: Sync {
    fn status(&self, path: &str) -> impl Future<Output = Result<Option<Entry>>> + Send;
    /// The direct children. Fails with [`ErrorKind::NotFound`] if the directory is missing.
    fn list(&self, directory: &str) -> impl Future<Output = Result<Vec<Entry>>> + Send;
    fn read(&self, file: &str, max_bytes: u64) -> impl Future<Output = Result<Bytes>> + Send;
    /// Makes missing parents. Fails with [`ErrorKind::AlreadyExists`].
    fn create_file(&self, file: &str, content: Bytes) -> impl Future<Output = Result<()>> + Send;
    /// Makes missing parents.
    fn make_directory(&self, path: &str) -> impl Future<Output = Result<()>> + Send;
    /// The parent of `to` exists. Fails if `to` does.
    fn rename(&self, from: &str, to: &str) -> impl Future<Output = Result<()>> + Send;
    /// A missing path is no error. Fails with [`ErrorKind::DirectoryNotEmpty`] unless `recursive`.
    fn delete(&self, path: &str, recursive: bool) -> impl Future<Output = Result<()>> + Send;
}

#[derive(Clone)]
pub(crate) struct DirectoryTree<D> {
    pub(crate) calls: D,
    pub(crate) concurrency: usize,
}

impl<D: Directories> DirectoryTree<D> {
    /// What `directory` holds, with full paths. One that has just been deleted holds nothing.
    async fn children(&self, directory: String) -> Result<Vec<(String, Entry)>> {
        match self.calls.list(&directory).await {
            Ok(entries) => {
                Ok(entries.into_iter().map(|entry| (rules::child(&directory, &entry.name), entry)).collect())
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Shows `visit` what lies below `root`, parents first. It enters the directories for which `visit` says so.
    async fn walk(&self, root: &str, mut visit: impl FnMut(&str, &Entry) -> bool) -> Result<()> {
        let mut level = vec![root.to_owned()];
        while !level.is_empty() {
            let found = try_each(level, self.concurrency, |directory| self.children(directory)).await?;
            let entered = found.into_iter().flatten().filter(|(path, entry)| visit(path, entry) && entry.is_directory);
            level = entered.map(|(path, _)| path).collect();
        }
        Ok(())
    }

    async fn is_directory(&self, path: &str) -> Result<bool> {
        Ok(self.kind(path).await? == Some(Kind::Directory))
    }

    async fn delete_contents(&self, root: &str, keep: &Keep, trash: Option<&str>) -> Result<()> {
        let mut doomed = Vec::new();
        let visit = |path: &str, _: &Entry| {
            if !keep.covers(path) && !keep.lies_below(path) {
                doomed.push(path.to_owned());
            }
            !keep.covers(path) && keep.lies_below(path)
        };
        self.walk(root, visit).await?;
        attempt_all(doomed, self.concurrency, |path| async move { self.discard(&path, trash).await }).await
    }

    async fn discard(&self, path: &str, trash: Option<&str>) -> Result<()> {
        let Some(trash) = trash else { return self.calls.delete(path, true).await };
        let moved = async { self.move_directory(path, &file_system::place_in_trash(self, trash, path).await?).await };
        file_system::trashed(moved.await)
    }

    async fn delete_unless_occupied(&self, path: String) -> Result<()> {
        match self.calls.delete(&path, false).await {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            other => other,
        }
    }
}

impl<D: Directories> Remote for DirectoryTree<D> {
    fn concurrency(&self) -> usize {
        self.concurrency
    }

    async fn kind(&self, path: &str) -> Result<Option<Kind>> {
        Ok(self.calls.status(path).await?.map(|entry| if entry.is_directory { Kind::Directory } else { Kind::File }))
    }

    async fn make_directory(&self, path: &str) -> Result<()> {
        self.calls.make_directory(path).await
    }

    async fn measure(&self, directory: &str) -> Result<Option<Usage>> {
        if !self.is_directory(directory).await? {
            return Ok(None);
        }
        let mut usage = Usage::default();
        let visit = |_: &str, entry: &Entry| {
            if !entry.is_directory && !rules::is_hidden(&entry.name) {
                usage.add_file(entry.size);
            }
            !rules::is_hidden(&entry.name)
        };
        self.walk(directory, visit).await?;
        Ok(Some(usage))
    }
}

impl<D: Directories> FileSystem for DirectoryTree<D> {
    async fn read(&self, file: &str, max_bytes: u64) -> Result<Bytes> {
        self.calls.read(file, max_bytes).await
    }

    async fn create_file(&self, file: &str, content: Bytes) -> Result<()> {
        self.calls.create_file(file, content).await
    }

    async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.kind(path).await?.is_some())
    }

    async fn make_directories(&self, paths: Vec<String>, made: &mut Vec<String>) -> std::result::Result<(), FailureAt> {
        file_system::make_directories(self, paths, made).await
    }

    async fn usage(&self, directories: Vec<String>) -> std::result::Result<Vec<Option<Usage>>, FailureAt> {
        file_system::usage(self, directories).await
    }

    async fn list_files(&self, root: &str, keep: Keep) -> Result<Vec<Listed>> {
        let mut files = Vec::new();
        if self.is_directory(root).await? {
            let visit = |path: &str, entry: &Entry| {
                if !entry.is_directory && !keep.covers(path) {
                    let relative_path = path.strip_prefix(root).unwrap_or(path).trim_start_matches('/').into();
                    files.push(Listed { relative_path, stamp: rules::stamp(entry.size, &entry.version) });
                }
                !keep.covers(path)
            };
            self.walk(root, visit).await?;
        }
        Ok(files)
    }

    async fn move_directory(&self, from: &str, to: &str) -> Result<()> {
        if self.exists(to).await? {
            return Err(rules::destination_exists());
        }
        if let Some(parent) = rules::parent(to) {
            self.calls.make_directory(parent).await?;
        }
        self.calls.rename(from, to).await
    }

    async fn copy_files(&self, _from: &str, _to: &str, _files: Vec<String>) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "this file system moves directories, and does not copy them"))
    }

    async fn remove_if_empty(&self, directory: &str) -> Result<()> {
        if rules::refuse_top(directory).is_ok() && self.is_directory(directory).await? {
            self.delete_unless_occupied(directory.into()).await?;
        }
        Ok(())
    }

    async fn delete_tree(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()> {
        rules::refuse_top(root)?;
        match self.kind(root).await? {
            Some(Kind::Directory) if keep.lies_below(root) => self.delete_contents(root, &keep, trash.as_deref()).await,
            Some(_) if !keep.covers(root) => self.discard(root, trash.as_deref()).await,
            _ => Ok(()),
        }
    }

    async fn empty_directory(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()> {
        rules::refuse_top(root)?;
        if self.is_directory(root).await? {
            return self.delete_contents(root, &keep, trash.as_deref()).await;
        }
        self.delete_tree(root, keep, trash).await?;
        self.calls.make_directory(root).await
    }

    async fn delete_files(&self, root: &str, mut files: Vec<String>, keep: Keep, trash: Option<String>) -> Result<()> {
        rules::refuse_top(root)?;
        files.retain(|file| !keep.covers(file));
        let trash = trash.as_deref();
        let delete = |file: String| async move {
            match self.kind(&file).await? {
                Some(Kind::File) if trash.is_some() => self.discard(&file, trash).await,
                Some(Kind::File) => self.delete_unless_occupied(file).await,
                _ => Ok(()),
            }
        };
        attempt_all(files, self.concurrency, delete).await
    }

    async fn prune_directories(&self, root: &str, keep: Keep) -> Result<()> {
        rules::refuse_top(root)?;
        if keep.covers(root) || !self.is_directory(root).await? {
            return Ok(());
        }
        let mut directories = vec![root.to_owned()];
        let visit = |path: &str, entry: &Entry| {
            if entry.is_directory && !keep.covers(path) {
                directories.push(path.to_owned());
            }
            !keep.covers(path)
        };
        self.walk(root, visit).await?;
        for level in rules::deepest_first(directories, String::as_str) {
            attempt_all(level, self.concurrency, |directory| self.delete_unless_occupied(directory)).await?;
        }
        Ok(())
    }
}
