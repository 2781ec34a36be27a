//! A new directory on each file system, and shorthands for paths in it.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use skep_storage::{AzureSettings, GcsSettings, Location, LocationKey, S3Settings, Storage, StorageSettings};

pub(crate) struct Site {
    pub(crate) storage: Storage,
    root: String,
    /// Another spelling of `root`.
    alias: String,
    _scratch: Option<tempfile::TempDir>,
}

fn variable(name: &str) -> String {
    std::env::var(format!("SKEP_TEST_{name}")).unwrap_or_else(|_| panic!("SKEP_TEST_{name} is not set"))
}

/// The bucket or directory that the server was started with, and a new name in it.
fn new_root() -> String {
    format!("{}/case-{:x}", variable("ROOT"), fastrand::u64(..))
}

impl Site {
    pub(crate) fn local() -> Self {
        Self::on_disk(|root| Self::new(StorageSettings::default(), format!("file://{root}"), root))
    }

    pub(crate) fn local_mount() -> Self {
        Self::on_disk(|root| Self::mounted(StorageSettings::default(), root))
    }

    pub(crate) fn s3() -> Self {
        let root = new_root();
        Self::new(s3_settings(), root.clone(), root.replace("s3a:", "s3n:"))
    }

    pub(crate) fn s3_mount() -> Self {
        Self::mounted(s3_settings(), new_root())
    }

    pub(crate) fn gcs() -> Self {
        let (mut settings, mut gcs, root) = (StorageSettings::default(), GcsSettings::default(), new_root());
        gcs.endpoint = Some(variable("STORAGE_GCS_ENDPOINT").parse().unwrap());
        gcs.token = Some(variable("STORAGE_GCS_TOKEN").as_str().into());
        settings.gcs = Some(gcs);
        Self::new(settings, root.clone(), root.replace("gs:", "GS:"))
    }

    pub(crate) fn azure() -> Self {
        let (mut settings, mut azure, root) = (StorageSettings::default(), AzureSettings::default(), new_root());
        azure.endpoint = Some(variable("STORAGE_AZURE_ENDPOINT").parse().unwrap());
        azure.key = Some(variable("STORAGE_AZURE_KEY").as_str().into());
        settings.azure_accounts.insert(variable("STORAGE_AZURE_ACCOUNT"), azure);
        Self::new(settings, root.clone(), root.replace("abfss:", "wasb:").replace(".dfs.", ".blob."))
    }

    pub(crate) fn hdfs() -> Self {
        let (mut settings, root) = (StorageSettings::default(), new_root());
        let cluster = root.split('/').take(3).collect::<Vec<_>>().join("/");
        settings.hdfs.get_or_insert_default().properties.insert("fs.defaultFS".into(), cluster.clone());
        Self::new(settings, root.clone(), root.replace(&cluster, "hdfs://"))
    }

    fn new(settings: StorageSettings, root: String, alias: String) -> Self {
        Self { storage: Storage::new(settings).unwrap(), root, alias, _scratch: None }
    }

    fn on_disk(site: fn(String) -> Self) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("case").display().to_string();
        Self { _scratch: Some(scratch), ..site(root) }
    }

    fn mounted(mut settings: StorageSettings, target: String) -> Self {
        let prefix = "ofs://manager/volume/bucket";
        settings.mounts.push((Location::parse(prefix).unwrap(), Location::parse(&target).unwrap()));
        Self::new(settings, prefix.into(), target)
    }

    pub(crate) fn at(&self, path: &str) -> Location {
        Location::parse(&format!("{}/{path}", self.root)).unwrap()
    }

    pub(crate) fn alias(&self, path: &str) -> Location {
        Location::parse(&format!("{}/{path}", self.alias)).unwrap()
    }

    pub(crate) fn all(&self, paths: &[impl AsRef<str>]) -> Vec<Location> {
        paths.iter().map(|path| self.at(path.as_ref())).collect()
    }

    /// Found through the other spelling, as those of another client's tables would be.
    pub(crate) async fn keys(&self, paths: &[&str]) -> Vec<LocationKey> {
        stream::iter(paths)
            .then(|path| async { self.storage.identity(&self.alias(path)).await.unwrap() })
            .collect()
            .await
    }

    /// Each file holds its path. A path that ends in a slash is a directory.
    pub(crate) async fn put(&self, paths: &[impl AsRef<str>]) {
        let (directories, files): (Vec<&str>, Vec<&str>) =
            paths.iter().map(AsRef::as_ref).partition(|path| path.ends_with('/'));
        self.storage.make_directories(self.all(&directories), &mut Vec::new()).await.unwrap();
        let write = |path: &str| {
            let (file, content) = (self.at(path), Bytes::from(path.to_owned()));
            async move { self.storage.create_file(&file, content).await.unwrap() }
        };
        stream::iter(files).for_each_concurrent(16, write).await;
    }

    pub(crate) async fn text(&self, path: &str) -> String {
        String::from_utf8(self.storage.read(&self.at(path), 1000).await.unwrap().into()).unwrap()
    }

    pub(crate) async fn has(&self, path: &str) -> bool {
        self.storage.exists(&self.at(path)).await.unwrap()
    }

    /// The sorted paths of the files below `directory`, relative to it.
    pub(crate) async fn files(&self, directory: &str) -> Vec<String> {
        let (root, prefix) = (self.at(directory), self.at(&format!("{directory}/")));
        let listed = self.storage.list_files(&root, Vec::new()).await.unwrap();
        let relative = listed.iter().map(|file| file.location.as_str().strip_prefix(prefix.as_str()).unwrap().into());
        sorted(relative.collect())
    }

    /// Moves a directory in the way that its file system has.
    pub(crate) async fn rename(&self, from: &str, to: &str) {
        let (storage, from, to) = (&self.storage, self.at(from), self.at(to));
        if !storage.moves_by_copy(&from, &to) {
            return storage.move_directory(&from, &to).await.unwrap();
        }
        assert!(storage.move_directory(&from, &to).await.is_err());
        let files = storage.list_files(&from, Vec::new()).await.unwrap();
        let files: Vec<Location> = files.into_iter().map(|file| file.location).collect();
        storage.copy_files(&from, &to, &files).await.unwrap();
        storage.delete_files(&from, files, Vec::new()).await.unwrap();
        storage.prune_directories(&from, Vec::new()).await.unwrap();
    }

    /// Where the trash `trash` holds what was in the site's directory.
    pub(crate) async fn in_trash(&self) -> String {
        let key = self.storage.identity(&self.at("")).await.unwrap();
        format!("trash/Current/{}", key.as_str().splitn(4, '/').last().unwrap().trim_end_matches('/'))
    }
}

pub(crate) fn sorted(mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    paths
}

fn s3_settings() -> StorageSettings {
    let (mut settings, mut s3) = (StorageSettings::default(), S3Settings::default());
    s3.endpoint = Some(variable("STORAGE_S3_ENDPOINT").parse().unwrap());
    s3.access_key_id = Some(variable("STORAGE_S3_ACCESS_KEY_ID"));
    s3.secret_access_key = Some(variable("STORAGE_S3_SECRET_ACCESS_KEY").as_str().into());
    settings.s3 = Some(s3);
    settings
}
