//! The calls on one HDFS cluster.

use std::io::{Error, ErrorKind, Result};
use std::sync::Arc;

use bytes::Bytes;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, HdfsError, WriteOptions};
use parking_lot::Mutex;

use super::name_nodes::NameNodes;
use crate::directories::{Directories, Entry};
use crate::rules;

#[derive(Clone)]
pub(crate) struct Cluster {
    name: Arc<str>,
    name_nodes: Arc<NameNodes>,
    umask: u32,
}

impl Cluster {
    pub(super) fn new(name: String, name_nodes: NameNodes, umask: u32) -> Self {
        Self { name: name.into(), name_nodes: Arc::new(name_nodes), umask }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Writes a hidden file in `directory`. Each attempt has its own name, so a late one cannot spoil the next.
    async fn write_draft(&self, directory: &str, content: &Bytes, drafts: &Mutex<Vec<String>>) -> Result<String> {
        let write = |client: Client, _| async move {
            let draft = rules::child(directory, &format!(".skep-{:032x}.tmp", fastrand::u128(..)));
            drafts.lock().push(draft.clone());
            let mut file = client.create(&draft, WriteOptions::default().permission(0o666 & !self.umask)).await?;
            file.write_bytes(content.clone()).await?;
            // Closing alone leaves the bytes in the DataNodes' memory.
            match file.hsync().await {
                Err(HdfsError::OperationFailed(reason)) if reason.contains("erasure-coded") => {}
                other => other?,
            }
            file.close().await.map(|()| draft)
        };
        self.name_nodes.call(write).await
    }
}

impl Directories for Cluster {
    async fn status(&self, path: &str) -> Result<Option<Entry>> {
        if check_name(path).is_err() {
            return Ok(None);
        }
        let status = self.name_nodes.call(|client, _| async move { client.get_file_info(path).await }).await;
        Ok(unless_missing(status)?.map(entry))
    }

    async fn list(&self, directory: &str) -> Result<Vec<Entry>> {
        check_name(directory)?;
        let children = self.name_nodes.call(|client, _| async move { client.list_status(directory, false).await });
        // The listing of a file is that file.
        Ok(children.await?.into_iter().filter(|child| child.path != directory).map(entry).collect())
    }

    async fn read(&self, file: &str, max_bytes: u64) -> Result<Bytes> {
        check_name(file)?;
        let read = |client: Client, _| async move {
            let reader = client.read(file).await?;
            match rules::check_size(reader.file_length() as u64, max_bytes) {
                Ok(()) => reader.read_range(0, reader.file_length()).await.map(Ok),
                Err(too_large) => Ok(Err(too_large)),
            }
        };
        self.name_nodes.call(read).await?
    }

    /// The file gets its name once it is whole and on disk.
    async fn create_file(&self, file: &str, content: Bytes) -> Result<()> {
        check_name(file)?;
        let drafts = Mutex::default();
        let outcome = async {
            let draft = self.write_draft(rules::parent(file).unwrap_or("/"), &content, &drafts).await?;
            self.rename(&draft, file).await?;
            drafts.lock().pop();
            Ok(())
        };
        let outcome = outcome.await;
        for draft in drafts.into_inner() {
            if let Err(error) = self.delete(&draft, false).await {
                tracing::warn!(path = draft, error = error.to_string(), "A draft may be left in HDFS");
                break;
            }
        }
        outcome
    }

    async fn make_directory(&self, path: &str) -> Result<()> {
        check_name(path)?;
        self.name_nodes.call(|client, _| async move { client.mkdirs(path, 0o777 & !self.umask, true).await }).await
    }

    /// This is HDFS's `rename2`, which never moves into a directory that is at `to`.
    async fn rename(&self, from: &str, to: &str) -> Result<()> {
        check_name(from).and(check_name(to))?;
        let rename = |client: Client, may_have_run| async move {
            let outcome = client.rename(from, to, false).await;
            if outcome.is_err() && may_have_run && !exists(&client, from).await? && exists(&client, to).await? {
                return Ok(());
            }
            outcome
        };
        self.name_nodes.call(rename).await
    }

    async fn delete(&self, path: &str, recursive: bool) -> Result<()> {
        check_name(path)?;
        let deleted = self.name_nodes.call(|client, _| async move { client.delete(path, recursive).await }).await;
        unless_missing(deleted).map(drop)
    }
}

/// Below `/.reserved` every file has a second path, by which a drop could reach another table's files.
fn check_name(path: &str) -> Result<()> {
    let reason = if rules::segments(path).next() == Some(".reserved") {
        "paths below /.reserved are not served"
    } else if path.contains(':') {
        "HDFS allows no colon in a path"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::InvalidFilename, reason))
}

async fn exists(client: &Client, path: &str) -> hdfs_native::Result<bool> {
    match client.get_file_info(path).await {
        Err(HdfsError::FileNotFound(_)) => Ok(false),
        other => other.map(|_| true),
    }
}

fn unless_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn entry(status: FileStatus) -> Entry {
    Entry {
        name: status.path.rsplit('/').next().unwrap_or_default().into(),
        is_directory: status.isdir,
        size: status.length as u64,
        version: status.modification_time.to_string(),
    }
}
