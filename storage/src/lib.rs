//! Locations, and the directories and files behind them. Only the local file system is served.

mod error;
mod local;
mod local_delete;
mod local_usage;
mod location;

use std::path::PathBuf;

use bytes::Bytes;

pub use error::StorageError;
pub use local_usage::Usage;
pub use location::{Location, LocationKey};

/// The way to every file system. Blocking work runs off the async workers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Storage {}

impl Storage {
    /// Whether files and directories at `location` can be reached.
    pub fn serves(&self, location: &Location) -> bool {
        location.local_path().is_ok()
    }

    /// Reads a whole regular file of at most `max_bytes`.
    pub async fn read(&self, file: &Location, max_bytes: u64) -> Result<Bytes, StorageError> {
        on_local(file, "read", move |path| local::read(&path, max_bytes)).await
    }

    /// Writes a new file. When this returns, the file and the folders made for it survive a power cut.
    pub async fn create_file(&self, file: &Location, content: Bytes) -> Result<(), StorageError> {
        on_local(file, "write", move |path| local::create_file(&path, &content)).await
    }

    /// Whether a file that was read earlier is known to be gone.
    ///
    /// This guards cache hits, so it is one `stat` on the calling thread: a hop to another would cost more.
    pub fn has_vanished(&self, file: &Location) -> bool {
        file.local_path().is_ok_and(|path| matches!(path.try_exists(), Ok(false)))
    }

    /// Whether anything is at `location`, be it an empty directory or a dangling link.
    pub async fn exists(&self, location: &Location) -> Result<bool, StorageError> {
        on_local(location, "inspect", |path| local::exists(&path)).await
    }

    /// Makes directories and their parents, durably. Adds those that were missing to `made`, parents first, even if
    /// it then fails.
    pub async fn make_directories(
        &self,
        directories: Vec<Location>,
        made: &mut Vec<Location>,
    ) -> Result<(), StorageError> {
        let Some(first) = directories.first().cloned() else { return Ok(()) };
        let paths = directories.iter().map(Location::local_path).collect::<Result<Vec<_>, _>>()?;
        let (missing, outcome) = on_local(&first, "create directory", move |_| {
            let mut missing = Vec::new();
            let outcome = local::make_directories(paths.iter().map(PathBuf::as_path), &mut missing);
            Ok((missing, outcome))
        })
        .await?;
        made.extend(missing.iter().filter_map(|path| Location::parse(path.to_str()?).ok()));
        outcome.map_err(|(path, source)| StorageError::Io {
            action: "create directory",
            location: path.display().to_string(),
            source,
        })
    }

    /// What each directory holds, or `None` for one that is missing or is not served.
    pub async fn usage(&self, directories: &[Location]) -> Result<Vec<Option<Usage>>, StorageError> {
        let paths: Vec<_> = directories.iter().map(|directory| directory.local_path().ok()).collect();
        let Some(first) = directories.iter().find(|directory| self.serves(directory)) else {
            return Ok(vec![None; directories.len()]);
        };
        on_local(first, "list", move |_| Ok(paths.iter().map(|path| local_usage::measure(path.as_ref()?)).collect()))
            .await
    }

    /// Fails if the directory above `location` is marked read-only.
    pub async fn check_removable(&self, location: &Location) -> Result<(), StorageError> {
        on_local(location, "delete", |path| local_delete::check_removable(&path)).await
    }

    /// Moves a directory, durably. Fails if something is at `to`.
    pub async fn move_directory(&self, from: &Location, to: &Location) -> Result<(), StorageError> {
        let target = to.local_path()?;
        on_local(from, "move", move |path| local::move_directory(&path, &target)).await
    }

    /// The key of the place that `location` really names, with symbolic links followed.
    pub async fn identity(&self, location: &Location) -> Result<LocationKey, StorageError> {
        if !self.serves(location) {
            return Ok(location.key());
        }
        on_local(location, "inspect", |path| Ok(LocationKey::of_local(&local::resolve(&path)))).await
    }

    /// Removes a directory if it is empty. A missing or occupied one is left, without error.
    pub async fn remove_if_empty(&self, directory: &Location) -> Result<(), StorageError> {
        on_local(directory, "remove", |path| local_delete::remove_if_empty(&path).map(drop)).await
    }

    /// Deletes `root` and all below it, apart from the places in `keep`. Links are removed, never followed.
    ///
    /// With `trash`, they are moved into its folder `Current` as Hadoop does, and deleted only if that fails.
    pub async fn delete_tree(
        &self,
        root: &Location,
        keep: Vec<LocationKey>,
        trash: Option<&Location>,
    ) -> Result<(), StorageError> {
        let trash = trash.map(Location::local_path).transpose()?;
        on_local(root, "delete", move |path| local_delete::delete_tree(&path, &keep, trash.as_deref())).await
    }

    /// As [`Self::delete_tree`], but leaves `root` as an empty directory.
    pub async fn empty_directory(
        &self,
        root: &Location,
        keep: Vec<LocationKey>,
        trash: Option<&Location>,
    ) -> Result<(), StorageError> {
        let trash = trash.map(Location::local_path).transpose()?;
        on_local(root, "empty", move |path| local_delete::empty_directory(&path, &keep, trash.as_deref())).await
    }

    /// Deletes those of `files` that really lie inside `root` and outside `keep`. Missing ones are no error.
    pub async fn delete_files(
        &self,
        root: &Location,
        files: Vec<Location>,
        keep: Vec<LocationKey>,
    ) -> Result<(), StorageError> {
        let files: Vec<PathBuf> = files.iter().filter_map(|file| file.local_path().ok()).collect();
        on_local(root, "delete files in", move |path| local_delete::delete_files(&path, &files, &keep)).await
    }

    /// Removes the directories at and below `root` that hold no file, apart from the places in `keep`.
    pub async fn prune_directories(&self, root: &Location, keep: Vec<LocationKey>) -> Result<(), StorageError> {
        on_local(root, "tidy", move |path| local_delete::prune_directories(&path, &keep)).await
    }
}

async fn on_local<T: Send + 'static>(
    location: &Location,
    action: &'static str,
    work: impl FnOnce(PathBuf) -> std::io::Result<T> + Send + 'static,
) -> Result<T, StorageError> {
    let path = location.local_path()?;
    let outcome = tokio::task::spawn_blocking(move || work(path)).await;
    outcome.unwrap_or_else(|stopped| Err(std::io::Error::other(stopped))).map_err(|source| {
        let location = location.to_string();
        match source.kind() {
            std::io::ErrorKind::NotFound => StorageError::NotFound { location },
            _ => StorageError::Io { action, location, source },
        }
    })
}
