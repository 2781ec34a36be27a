//! The local file system. Each call is one hop to a thread that may block.

mod delete;
mod files;
mod walk;

use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::LocationKey;
use crate::file_system::{FailureAt, FileSystem, Listed};
use crate::rules::{Keep, Usage};

#[derive(Clone)]
pub(crate) struct Local;

impl FileSystem for Local {
    async fn read(&self, file: &str, max_bytes: u64) -> Result<Bytes> {
        at(file, move |file| files::read(file, max_bytes)).await
    }

    async fn create_file(&self, file: &str, content: Bytes) -> Result<()> {
        at(file, move |file| files::create_file(file, &content)).await
    }

    async fn exists(&self, path: &str) -> Result<bool> {
        at(path, files::exists).await
    }

    async fn make_directories(&self, paths: Vec<String>, made: &mut Vec<String>) -> std::result::Result<(), FailureAt> {
        let make = move |_: &Path| {
            let mut missing = Vec::new();
            let outcome = files::make_directories(paths.iter().map(Path::new), &mut missing);
            Ok((missing, outcome))
        };
        let (missing, outcome) = at("/", make).await.map_err(|error| ("/".into(), error))?;
        made.extend(missing.iter().map(|path| path.display().to_string()));
        outcome.map_err(|(path, error)| (path.display().to_string(), error))
    }

    async fn usage(&self, directories: Vec<String>) -> std::result::Result<Vec<Option<Usage>>, FailureAt> {
        let measure = move |_: &Path| Ok(directories.iter().map(|path| walk::measure(Path::new(path))).collect());
        at("/", measure).await.map_err(|error| ("/".into(), error))
    }

    async fn list_files(&self, root: &str, keep: Keep) -> Result<Vec<Listed>> {
        at(root, move |root| walk::list_files(root, &keep)).await
    }

    async fn move_directory(&self, from: &str, to: &str) -> Result<()> {
        let to = PathBuf::from(to);
        at(from, move |from| files::move_directory(from, &to)).await
    }

    async fn copy_files(&self, from: &str, to: &str, files: Vec<String>) -> Result<()> {
        let to = PathBuf::from(to);
        at(from, move |from| walk::copy_files(from, &to, &files)).await
    }

    async fn remove_if_empty(&self, directory: &str) -> Result<()> {
        at(directory, |directory| delete::remove_if_empty(directory).map(drop)).await
    }

    async fn delete_tree(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()> {
        at(root, move |root| delete::delete_tree(root, &keep, trash.as_deref().map(Path::new))).await
    }

    async fn empty_directory(&self, root: &str, keep: Keep, trash: Option<String>) -> Result<()> {
        at(root, move |root| delete::empty_directory(root, &keep, trash.as_deref().map(Path::new))).await
    }

    async fn delete_files(&self, root: &str, files: Vec<String>, keep: Keep, trash: Option<String>) -> Result<()> {
        let files: Vec<PathBuf> = files.into_iter().map(PathBuf::from).collect();
        at(root, move |root| delete::delete_files(root, &files, &keep, trash.as_deref().map(Path::new))).await
    }

    async fn prune_directories(&self, root: &str, keep: Keep) -> Result<()> {
        at(root, move |root| delete::prune_directories(root, &keep)).await
    }
}

pub(crate) async fn identity(path: String) -> Result<LocationKey> {
    at(&path, |path| Ok(LocationKey::of_local(&files::resolve(path)))).await
}

pub(crate) async fn check_removable(path: String) -> Result<()> {
    at(&path, delete::check_removable).await
}

async fn at<T: Send + 'static>(path: &str, work: impl FnOnce(&Path) -> Result<T> + Send + 'static) -> Result<T> {
    let path = PathBuf::from(path);
    tokio::task::spawn_blocking(move || work(&path)).await.unwrap_or_else(|stopped| Err(Error::other(stopped)))
}
