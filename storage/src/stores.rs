//! Finds the file system, and the path in it, that a location names.

use crate::directories::DirectoryTree;
use crate::hdfs::{Cluster, Hdfs};
use crate::local::Local;
use crate::location::Scheme;
use crate::mounts::Mounts;
use crate::objects::{Bucket, ObjectStores};
use crate::rules::Keep;
use crate::{Location, LocationKey, StorageError, StorageSettings};

#[derive(Clone)]
pub(crate) enum System {
    Local(Local),
    Hdfs(DirectoryTree<Cluster>),
    Objects(Bucket),
}

/// Awaits a call of [`crate::file_system::FileSystem`] on a [`System`].
macro_rules! on {
    ($system:expr, $($call:tt)+) => {
        match &$system {
            $crate::stores::System::Local(system) => system.$($call)+.await,
            // Boxed, so that callers' futures stay small.
            $crate::stores::System::Hdfs(system) => $crate::stores::boxed(system.$($call)+).await,
            $crate::stores::System::Objects(system) => $crate::stores::boxed(system.$($call)+).await,
        }
    };
}
pub(crate) use on;

pub(crate) fn boxed<'a, T>(work: impl Future<Output = T> + Send + 'a) -> futures_util::future::BoxFuture<'a, T> {
    Box::pin(work)
}

#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) system: System,
    /// The same for all places of one file system, however they are spelled.
    pub(crate) top: LocationKey,
    /// Absolute, without empty or dot segments.
    pub(crate) path: String,
    /// With mounts followed.
    location: Location,
}

impl Place {
    pub(crate) fn key(&self) -> LocationKey {
        match self.path.trim_start_matches('/') {
            "" => self.top.clone(),
            path => self.top.join(path),
        }
    }

    /// The path of the file here. To an object store, `a//b` and `a/b` are different files.
    pub(crate) fn file_path(&self) -> &str {
        match self.system {
            System::Objects(_) => self.location.literal_path().unwrap_or(&self.path),
            _ => &self.path,
        }
    }

    /// The path of the file here relative to the directory `root`, if it lies in it.
    pub(crate) fn file_below(&self, root: &Self) -> Option<&str> {
        let directory = root.path.trim_end_matches('/');
        let relative = self.file_path().strip_prefix(directory)?.strip_prefix('/')?;
        (self.top == root.top && !relative.is_empty()).then_some(relative)
    }

    /// The location of another path of this file system.
    pub(crate) fn sibling(&self, path: &str) -> Result<Location, StorageError> {
        self.location.with_path(path)
    }
}

#[derive(Default)]
pub(crate) struct Stores {
    pub(crate) mounts: Mounts,
    objects: ObjectStores,
    hdfs: Option<Hdfs>,
    concurrency: usize,
}

impl Stores {
    pub(crate) fn new(settings: &StorageSettings) -> Result<Self, StorageError> {
        let mounts = Mounts::new(&settings.mounts)?;
        let targets = || settings.mounts.iter().map(|(_, target)| target);
        let named: Vec<&Location> = settings.roots.iter().chain(targets()).collect();
        let clusters = named.iter().filter(|root| root.scheme() == Scheme::Hdfs).map(|root| root.authority());
        let clusters: Vec<&str> = clusters.collect();
        let hdfs = settings.hdfs.clone().or_else(|| (!clusters.is_empty()).then(Default::default));
        let stores = Self {
            mounts,
            objects: ObjectStores::new(settings, &named)?,
            hdfs: hdfs.map(|hdfs| Hdfs::new(&hdfs, settings.limits, &clusters)).transpose()?,
            concurrency: settings.limits.concurrency,
        };
        for target in targets() {
            stores.place(target).map_err(|error| StorageError::settings("storage.mounts", error))?;
        }
        Ok(stores)
    }

    pub(crate) fn place(&self, given: &Location) -> Result<Place, StorageError> {
        let location = self.mounts.resolve(given)?;
        let mut top = location.top();
        let system = match location.scheme() {
            Scheme::Local => Some(System::Local(Local)),
            Scheme::S3 | Scheme::Gcs | Scheme::Azure => self.objects.bucket(&location)?.map(System::Objects),
            Scheme::Hdfs => {
                self.hdfs.as_ref().and_then(|hdfs| hdfs.cluster(location.authority())).map(|(name, calls)| {
                    top = LocationKey::from_stored(format!("hdfs://{name}/"));
                    System::Hdfs(DirectoryTree { calls, concurrency: self.concurrency })
                })
            }
            Scheme::Other => None,
        };
        let system = system.ok_or_else(|| StorageError::UnknownScheme { location: given.to_string() })?;
        Ok(Place { system, top, path: location.path(), location })
    }

    /// The places to keep in the file system of `place`. A key may be spelled through a mount.
    pub(crate) fn keep(&self, place: &Place, keys: Vec<LocationKey>) -> Keep {
        let real = |key: LocationKey| match place.top.contains(&key) {
            true => key,
            false => Location::parse(key.as_str()).and_then(|kept| self.place(&kept)).map_or(key, |kept| kept.key()),
        };
        Keep::within(&place.top, keys.into_iter().map(real))
    }

    /// The path of `trash`, if it is in the file system of `place`. Nothing can be moved to another.
    pub(crate) fn trash(&self, place: &Place, trash: Option<&Location>) -> Result<Option<String>, StorageError> {
        let trash = trash.map(|trash| self.place(trash)).transpose()?;
        if trash.as_ref().is_some_and(|trash| trash.top != place.top) {
            tracing::warn!(
                location = place.location.as_str(),
                "Deleting for good: the trash is on another file system"
            );
        }
        Ok(trash.filter(|trash| trash.top == place.top).map(|trash| trash.path))
    }
}
