//! Trees in an object store. A directory exists while it has a marker, or anything lies below it.

use std::collections::{HashMap, HashSet};
use std::io::{Error, ErrorKind, Result};

use bytes::Bytes;

use super::Bucket;
use super::service::Creation;
use super::walk::{Entry, key, normal};
use crate::concurrent::{attempt_all, try_each};
use crate::file_system::{self, FailureAt, FileSystem, Kind, Listed, Remote};
use crate::rules::{self, Keep, Usage};

/// Each batch is many deletions to the store, which throttles them as such.
const BATCHES_AT_ONCE: usize = 2;

impl Remote for Bucket {
    fn concurrency(&self) -> usize {
        self.concurrency
    }

    async fn kind(&self, path: &str) -> Result<Option<Kind>> {
        if !self.walk(path)?.first(1).await?.is_empty() || path == "/" {
            return Ok(Some(Kind::Directory));
        }
        let kind = |entry: &Entry| if entry.is_marker { Kind::Directory } else { Kind::File };
        Ok(self.beside(path).await?.first().map(kind))
    }

    async fn make_directory(&self, path: &str) -> Result<()> {
        self.service.mark(key(path)?).await
    }

    async fn measure(&self, directory: &str) -> Result<Option<Usage>> {
        let (mut walk, mut usage, mut exists) = (self.walk(directory)?, Usage::default(), directory == "/");
        while let Some(page) = walk.next_page().await? {
            exists |= !page.is_empty();
            for file in page.iter().filter(|entry| !entry.is_marker) {
                if !rules::segments(below(directory, &file.path)).any(rules::is_hidden) {
                    usage.add_file(file.object.size);
                }
            }
        }
        Ok((exists || self.beside(directory).await?.iter().any(|entry| entry.is_marker)).then_some(usage))
    }
}

impl FileSystem for Bucket {
    /// Iceberg's own clients keep a `//` in a key, and Hadoop's drop it.
    async fn read(&self, file: &str, max_bytes: u64) -> Result<Bytes> {
        let mut content = self.service.get(key(file)?, max_bytes).await;
        if !matches!(content, Ok(Some(_))) && normal(file) != file {
            content = self.service.get(key(&normal(file))?, max_bytes).await?.map_or(content, |found| Ok(Some(found)));
        }
        content?.ok_or_else(|| ErrorKind::NotFound.into())
    }

    async fn create_file(&self, file: &str, content: Bytes) -> Result<()> {
        let is_ours = match self.service.create(key(file)?, content.clone()).await? {
            Creation::Done => true,
            Creation::Taken => false,
            Creation::TakenOnRetry => match self.service.get(key(file)?, content.len() as u64).await {
                Err(error) if error.kind() == ErrorKind::FileTooLarge => false,
                stored => stored? == Some(content),
            },
        };
        is_ours.then_some(()).ok_or_else(|| Error::new(ErrorKind::AlreadyExists, "the file exists"))
    }

    async fn exists(&self, path: &str) -> Result<bool> {
        let normal = normal(path);
        Ok(self.kind(&normal).await?.is_some() || normal != path && self.service.head(key(path)?).await?.is_some())
    }

    async fn make_directories(&self, paths: Vec<String>, made: &mut Vec<String>) -> std::result::Result<(), FailureAt> {
        file_system::make_directories(self, paths, made).await
    }

    async fn usage(&self, directories: Vec<String>) -> std::result::Result<Vec<Option<Usage>>, FailureAt> {
        file_system::usage(self, directories).await
    }

    async fn list_files(&self, root: &str, keep: Keep) -> Result<Vec<Listed>> {
        let (mut walk, mut files) = (self.walk(root)?, Vec::new());
        while let Some(page) = walk.next_page().await? {
            for Entry { object, .. } in page.into_iter().filter(|entry| !entry.is_marker && !keep.covers(&entry.path)) {
                let relative_path = object.key.strip_prefix(&walk.prefix).unwrap_or(&object.key).into();
                files.push(Listed { relative_path, stamp: rules::stamp(object.size, &object.version) });
            }
        }
        Ok(files)
    }

    async fn move_directory(&self, _from: &str, _to: &str) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "an object store cannot rename a directory"))
    }

    async fn copy_files(&self, from: &str, to: &str, files: Vec<String>) -> Result<()> {
        let walk = self.walk(from)?;
        let prefix = walk.prefix.clone();
        let (mut directories, mut found) = (vec![to.to_owned()], HashMap::new());
        for entry in walk.all().await? {
            match entry.is_marker {
                true => directories.push(normal(&format!("{to}/{}", below(from, &entry.path)))),
                false => drop(found.insert(entry.object.key.clone(), entry.object)),
            }
        }
        self.make_directories(directories, &mut Vec::new()).await.map_err(|(_, error)| error)?;
        let (found, prefix) = (&found, &prefix);
        let copy = |file: String| async move {
            let gone = || Error::new(ErrorKind::NotFound, format!("{file:?} is gone"));
            let source = found.get(&format!("{prefix}{file}")).ok_or_else(gone)?;
            self.service.copy(source, key(&rules::child(to, &file))?).await
        };
        try_each(files, self.concurrency, copy).await.map(drop)
    }

    async fn remove_if_empty(&self, directory: &str) -> Result<()> {
        let mut entries = self.walk(directory)?.first(2).await?;
        if directory == "/" || entries.iter().any(|entry| entry.path != directory) {
            return Ok(());
        }
        entries.extend(self.beside(directory).await?);
        entries.retain(|entry| entry.is_marker);
        self.remove_markers(directory, entries).await
    }

    async fn delete_tree(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()> {
        if self.sweep(root, &keep, trash, false).await? {
            self.keep_parent(root).await;
        }
        Ok(())
    }

    async fn empty_directory(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()> {
        self.sweep(root, &keep, trash, true).await?;
        self.make_directory(root).await
    }

    async fn delete_files(&self, root: &str, mut files: Vec<String>, keep: Keep, trash: Option<String>) -> Result<()> {
        rules::refuse_top(root)?;
        files.retain(|file| !keep.covers(file));
        // No object has a name that is too long to be a key.
        let keys: Vec<String> = files.iter().filter_map(|file| key(file).ok()).map(String::from).collect();
        if let Some(trash) = trash.as_deref() {
            let save = |key: String| async move {
                let Some(entry) = self.service.head(&key).await?.map(Entry::from) else { return Ok(()) };
                let saved =
                    async { self.save(&entry, &file_system::place_in_trash(self, trash, &entry.path).await?).await };
                file_system::trashed(saved.await)
            };
            try_each(keys.clone(), self.concurrency, save).await?;
        }
        self.delete_keys(keys).await
    }

    async fn prune_directories(&self, root: &str, keep: Keep) -> Result<()> {
        rules::refuse_top(root)?;
        let (mut walk, mut markers, mut occupied) = (self.walk(root)?, Vec::new(), HashSet::new());
        let mut page = Some(self.beside(root).await?);
        while let Some(entries) = page {
            for entry in entries {
                if entry.is_marker && !keep.covers(&entry.path) {
                    markers.push(entry);
                } else {
                    let above = std::iter::successors(rules::parent(&entry.path), |path| rules::parent(path));
                    occupied.extend(above.map(String::from));
                }
            }
            page = walk.next_page().await?;
        }
        markers.retain(|marker| !occupied.contains(&marker.path));
        self.remove_markers(root, markers).await
    }
}

impl Bucket {
    /// Deletes what is at and below `root`, a page at a time. Returns whether there was anything to delete.
    async fn sweep(&self, root: &str, keep: &Keep, trash: Option<String>, spare_root: bool) -> Result<bool> {
        rules::refuse_top(root)?;
        let bin = match trash.filter(|trash| !format!("{trash}/").starts_with(&format!("{root}/"))) {
            Some(trash) => Some(file_system::place_in_trash(self, &trash, root).await?),
            None => None,
        };
        let is_spared = |entry: &Entry| {
            let is_needed = keep.lies_below(&entry.path) || spare_root && entry.path == root;
            keep.covers(&entry.path) || entry.is_marker && is_needed
        };
        let (mut walk, mut markers, mut found_any, mut outcome) = (self.walk(root)?, Vec::new(), false, Ok(()));
        let mut page = Some(self.beside(root).await?);
        while let Some(mut entries) = page {
            entries.retain(|entry| !is_spared(entry));
            found_any |= !entries.is_empty();
            if let Some(bin) = bin.as_deref() {
                let save = |entry: Entry| async move {
                    // The raw key keeps `a//b` apart from `a/b`.
                    let path = if entry.is_marker { entry.path.clone() } else { format!("/{}", entry.object.key) };
                    let saved = self.save(&entry, &format!("{bin}{}", path.strip_prefix(root).unwrap_or(&path))).await;
                    file_system::trashed(saved).map(|()| entry)
                };
                entries = try_each(entries, self.concurrency, save).await?;
            }
            let (directories, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.is_marker);
            markers.extend(directories);
            match self.delete_keys(files.into_iter().map(|file| file.object.key).collect()).await {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => outcome = Err(error),
                other => other?,
            }
            page = walk.next_page().await?;
        }
        outcome?;
        self.delete_markers(markers).await.map(|()| found_any)
    }

    /// Puts a copy of `entry` at a path in the trash.
    async fn save(&self, entry: &Entry, target: &str) -> Result<()> {
        if entry.is_marker {
            self.make_directory(target).await
        } else {
            self.service.copy(&entry.object, key(target)?).await
        }
    }

    async fn remove_markers(&self, root: &str, markers: Vec<Entry>) -> Result<()> {
        if !markers.is_empty() {
            self.delete_markers(markers).await?;
            self.keep_parent(root).await;
        }
        Ok(())
    }

    /// In Azure's hierarchical namespace a marker is a real directory, which must be empty when it is deleted.
    async fn delete_markers(&self, markers: Vec<Entry>) -> Result<()> {
        for level in rules::deepest_first(markers, |marker| &marker.path) {
            self.delete_keys(level.into_iter().map(|marker| marker.object.key).collect()).await?;
        }
        Ok(())
    }

    /// A key that a batch does not confirm is deleted alone, which retries it and tells why it fails.
    async fn delete_keys(&self, mut keys: Vec<String>) -> Result<()> {
        if keys.len() > 1 {
            let batches = keys.chunks(self.service.batch_size()).map(<[String]>::to_vec).collect();
            keys = try_each(batches, BATCHES_AT_ONCE, |batch| self.service.delete_batch(batch)).await?.concat();
        }
        attempt_all(keys, self.concurrency, |key| async move { self.service.delete(&key).await }).await
    }

    /// A directory without a marker would vanish with its last child. Hadoop does the same, and also goes on if it fails.
    async fn keep_parent(&self, path: &str) {
        let Some(parent) = rules::parent(path) else { return };
        let keep =
            async { if self.kind(parent).await?.is_none() { self.make_directory(parent).await } else { Ok(()) } };
        if let Err(error) = keep.await {
            tracing::warn!(
                path = parent,
                error = error.to_string(),
                "Cannot mark a directory that may have become empty"
            );
        }
    }
}

fn below<'a>(directory: &str, path: &'a str) -> &'a str {
    path.strip_prefix(directory).unwrap_or(path)
}
