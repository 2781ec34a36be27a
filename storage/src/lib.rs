//! Locations, and the directories and files behind them: on local disk, in object stores and on HDFS.

mod concurrent;
mod directories;
mod error;
mod file_system;
mod hdfs;
mod local;
mod location;
mod mounts;
mod objects;
mod rules;
mod settings;
mod stores;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub use error::StorageError;
use file_system::FileSystem;
pub use hdfs::HdfsSettings;
pub use location::{Location, LocationKey};
pub use rules::Usage;
pub use settings::{AzureSettings, CloudVariables, Endpoint, GcsSettings, Limits, S3Settings, Secret, StorageSettings};
use stores::{Place, Stores, System, on};

/// The way to every file system. Blocking work runs off the async workers. The default serves only local files.
#[derive(Clone, Default)]
pub struct Storage {
    stores: Arc<Stores>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedFile {
    /// Spelled under the root as that was given.
    pub location: Location,
    /// Differs once the file has been rewritten. It is the same in every process and release.
    pub stamp: u64,
}

impl fmt::Debug for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Storage").finish_non_exhaustive()
    }
}

impl Storage {
    /// Reads the files that the settings name, but sends no request.
    pub fn new(settings: StorageSettings) -> Result<Self, StorageError> {
        Ok(Self { stores: Arc::new(Stores::new(&settings)?) })
    }

    /// Whether files and directories at `location` can be reached.
    pub fn serves(&self, location: &Location) -> bool {
        self.check_served(location).is_ok()
    }

    /// As [`Self::serves`], with an error that says what to configure.
    pub fn check_served(&self, location: &Location) -> Result<(), StorageError> {
        self.stores.place(location).map(drop)
    }

    /// The directories that mounts lead to. To clients, each is the top of a file system.
    pub fn mount_targets(&self) -> impl Iterator<Item = &Location> {
        self.stores.mounts.targets()
    }

    /// Reads a whole regular file of at most `max_bytes`.
    pub async fn read(&self, file: &Location, max_bytes: u64) -> Result<Bytes, StorageError> {
        let place = self.stores.place(file)?;
        on!(place.system, read(place.file_path(), max_bytes)).map_err(failed("read", file))
    }

    /// Writes a new file. When this returns, the file and the folders made for it survive a power cut.
    pub async fn create_file(&self, file: &Location, content: Bytes) -> Result<(), StorageError> {
        let place = self.stores.place(file)?;
        on!(place.system, create_file(place.file_path(), content)).map_err(failed("write", file))
    }

    /// Whether a file that was read earlier is known to be gone.
    ///
    /// This guards cache hits, so it is one `stat` on the calling thread, and a remote store is not asked.
    pub fn has_vanished(&self, file: &Location) -> bool {
        self.local_path(file).is_some_and(|path| matches!(Path::new(&path).try_exists(), Ok(false)))
    }

    /// Whether anything is at `location`, be it an empty directory or a dangling link.
    pub async fn exists(&self, location: &Location) -> Result<bool, StorageError> {
        let place = self.stores.place(location)?;
        on!(place.system, exists(place.file_path())).map_err(failed("inspect", location))
    }

    /// Makes directories and their parents, durably. Adds those that were missing to `made`, parents first, even if
    /// it then fails.
    pub async fn make_directories(
        &self,
        directories: Vec<Location>,
        made: &mut Vec<Location>,
    ) -> Result<(), StorageError> {
        let places = directories.iter().map(|directory| self.stores.place(directory).map(Some));
        for batch in Batch::all(places.collect::<Result<_, _>>()?) {
            let mut missing = Vec::new();
            let outcome = on!(batch.first.system, make_directories(batch.paths, &mut missing));
            made.extend(missing.iter().filter_map(|path| batch.first.sibling(path).ok()));
            outcome.map_err(failed_at("create directory", &batch.first))?;
        }
        Ok(())
    }

    /// What each directory holds, or `None` for one that is missing or is not served.
    pub async fn usage(&self, directories: &[Location]) -> Result<Vec<Option<Usage>>, StorageError> {
        let mut usages = BTreeMap::new();
        for batch in Batch::all(directories.iter().map(|directory| self.stores.place(directory).ok()).collect()) {
            let found = on!(batch.first.system, usage(batch.paths)).map_err(failed_at("list", &batch.first))?;
            usages.extend(batch.positions.into_iter().zip(found));
        }
        Ok((0..directories.len()).map(|position| usages.remove(&position).flatten()).collect())
    }

    /// The files below `root` and outside `keep`, hidden ones too. Links are listed, never followed.
    pub async fn list_files(&self, root: &Location, keep: Vec<LocationKey>) -> Result<Vec<ListedFile>, StorageError> {
        let place = self.stores.place(root)?;
        let keep = self.stores.keep(&place, keep);
        let files = on!(place.system, list_files(&place.path, keep)).map_err(failed("list", root))?;
        // The files were found without the root's empty segments, which an object store would take literally.
        let is_literal = self.stores.place(&root.join("x")?)?.file_below(&place) == Some("x");
        let root = if is_literal { root.clone() } else { root.normalised()? };
        let spell =
            |file: file_system::Listed| Ok(ListedFile { location: root.join(&file.relative_path)?, stamp: file.stamp });
        files.into_iter().map(spell).collect()
    }

    /// Fails if the local directory above `location` is marked read-only.
    pub async fn check_removable(&self, location: &Location) -> Result<(), StorageError> {
        self.check_served(location)?;
        let Some(path) = self.local_path(location) else { return Ok(()) };
        local::check_removable(path).await.map_err(failed("delete", location))
    }

    /// Whether both lie in one bucket of an object store, where no rename is atomic.
    pub fn moves_by_copy(&self, from: &Location, to: &Location) -> bool {
        self.ends(from, to, "move").is_ok_and(|(from, _)| matches!(from.system, System::Objects(_)))
    }

    /// Moves a directory within a file system that has an atomic rename, durably. Fails if something is at `to`.
    pub async fn move_directory(&self, from: &Location, to: &Location) -> Result<(), StorageError> {
        let (source, target) = self.ends(from, to, "move")?;
        on!(source.system, move_directory(&source.path, &target.path)).map_err(failed("move", from))
    }

    /// Copies `files`, which lie under `from`, to the same names under `to`, in one bucket or on local disk.
    ///
    /// It makes `to`, and the directories of `from` even if they are empty. Doing it again does no harm.
    pub async fn copy_files(&self, from: &Location, to: &Location, files: &[Location]) -> Result<(), StorageError> {
        let (source, target) = self.ends(from, to, "copy")?;
        let relative = |file: &Location| {
            let reason = "it does not lie in the directory that is copied";
            let relative = self.stores.place(file)?.file_below(&source).map(String::from);
            relative.ok_or_else(|| StorageError::InvalidLocation { location: file.to_string(), reason })
        };
        let files = files.iter().map(relative).collect::<Result<_, _>>()?;
        on!(source.system, copy_files(&source.path, &target.path, files)).map_err(failed("copy", from))
    }

    /// The key of the place that `location` really names, with mounts and symbolic links followed.
    pub async fn identity(&self, location: &Location) -> Result<LocationKey, StorageError> {
        match self.stores.place(location) {
            Ok(Place { system: System::Local(_), path, .. }) => {
                local::identity(path).await.map_err(failed("inspect", location))
            }
            Ok(place) => Ok(place.key()),
            Err(_) => Ok(location.key()),
        }
    }

    /// Removes a directory if it is empty. A missing or occupied one is left, without error.
    pub async fn remove_if_empty(&self, directory: &Location) -> Result<(), StorageError> {
        let place = self.stores.place(directory)?;
        on!(place.system, remove_if_empty(&place.path)).map_err(failed("remove", directory))
    }

    /// Deletes `root` and all below it, apart from the places in `keep`. Links are removed, never followed.
    ///
    /// With `trash`, they are moved into its folder `Current` as Hadoop does. What is on another file system is
    /// deleted. So is a local file that cannot be moved, while a remote one stays and the call fails.
    pub async fn delete_tree(
        &self,
        root: &Location,
        keep: Vec<LocationKey>,
        trash: Option<&Location>,
    ) -> Result<(), StorageError> {
        let place = self.stores.place(root)?;
        let (keep, trash) = (self.stores.keep(&place, keep), self.stores.trash(&place, trash)?);
        on!(place.system, delete_tree(&place.path, keep, trash)).map_err(failed("delete", root))
    }

    /// As [`Self::delete_tree`], but leaves `root` as an empty directory.
    pub async fn empty_directory(
        &self,
        root: &Location,
        keep: Vec<LocationKey>,
        trash: Option<&Location>,
    ) -> Result<(), StorageError> {
        let place = self.stores.place(root)?;
        let (keep, trash) = (self.stores.keep(&place, keep), self.stores.trash(&place, trash)?);
        on!(place.system, empty_directory(&place.path, keep, trash)).map_err(failed("empty", root))
    }

    /// Deletes those of `files` that really lie inside `root` and outside `keep`. Missing ones are no error.
    pub async fn delete_files(
        &self,
        root: &Location,
        files: Vec<Location>,
        keep: Vec<LocationKey>,
    ) -> Result<(), StorageError> {
        self.discard_files(root, files, keep, None).await
    }

    /// As [`Self::delete_files`], but each file goes into the trash as in [`Self::delete_tree`].
    pub async fn trash_files(
        &self,
        root: &Location,
        files: Vec<Location>,
        keep: Vec<LocationKey>,
        trash: &Location,
    ) -> Result<(), StorageError> {
        self.discard_files(root, files, keep, Some(trash)).await
    }

    async fn discard_files(
        &self,
        root: &Location,
        files: Vec<Location>,
        keep: Vec<LocationKey>,
        trash: Option<&Location>,
    ) -> Result<(), StorageError> {
        let place = self.stores.place(root)?;
        let (keep, trash, key) = (self.stores.keep(&place, keep), self.stores.trash(&place, trash)?, place.key());
        // Links can bring a local file inside that does not seem to be, so the disk decides.
        let may_be_inside = |file: &Place| match file.system {
            System::Local(_) => file.top == place.top,
            _ => file.path != place.path && key.contains(&file.key()),
        };
        let files = files.iter().filter_map(|file| self.stores.place(file).ok()).filter(may_be_inside);
        let files: Vec<String> = files.map(|file| file.file_path().to_owned()).collect();
        on!(place.system, delete_files(&place.path, files, keep, trash)).map_err(failed("delete files in", root))
    }

    /// Removes the directories at and below `root` that hold no file, apart from the places in `keep`.
    pub async fn prune_directories(&self, root: &Location, keep: Vec<LocationKey>) -> Result<(), StorageError> {
        let place = self.stores.place(root)?;
        let keep = self.stores.keep(&place, keep);
        on!(place.system, prune_directories(&place.path, keep)).map_err(failed("tidy", root))
    }

    fn local_path(&self, location: &Location) -> Option<String> {
        self.stores
            .place(location)
            .ok()
            .filter(|place| matches!(place.system, System::Local(_)))
            .map(|place| place.path)
    }

    fn ends(&self, from: &Location, to: &Location, action: &'static str) -> Result<(Place, Place), StorageError> {
        let (source, target) = (self.stores.place(from)?, self.stores.place(to)?);
        if source.top != target.top {
            let reason = format!("{:?} is on another file system", to.as_str());
            return Err(failed(action, from)(io::Error::new(ErrorKind::CrossesDevices, reason)));
        }
        Ok((source, target))
    }
}

/// Those of a call's directories that lie in one file system.
struct Batch {
    first: Place,
    positions: Vec<usize>,
    paths: Vec<String>,
}

impl Batch {
    fn all(places: Vec<Option<Place>>) -> Vec<Self> {
        let mut batches = BTreeMap::new();
        for (position, place) in places.into_iter().enumerate() {
            let Some(place) = place else { continue };
            let new = || Self { first: place.clone(), positions: Vec::new(), paths: Vec::new() };
            let batch = batches.entry(place.top.as_str().to_owned()).or_insert_with(new);
            batch.positions.push(position);
            batch.paths.push(place.path);
        }
        batches.into_values().collect()
    }
}

fn failed(action: &'static str, location: &Location) -> impl FnOnce(io::Error) -> StorageError {
    move |source| match source.kind() {
        ErrorKind::NotFound => StorageError::NotFound { location: location.to_string() },
        _ => StorageError::Io { action, location: location.to_string(), source },
    }
}

fn failed_at(action: &'static str, near: &Place) -> impl FnOnce(file_system::FailureAt) -> StorageError {
    move |(path, source)| {
        let location = near.sibling(&path).map_or(path, |location| location.to_string());
        StorageError::Io { action, location, source }
    }
}
