//! HDFS.

use std::collections::BTreeMap;
use std::io::Result;
use std::path::PathBuf;

use bytes::Bytes;

use crate::directories::{Directories, Entry};
use crate::{Limits, StorageError};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HdfsSettings {
    pub config_dir: Option<PathBuf>,
    pub user: Option<String>,
    pub properties: BTreeMap<String, String>,
}

pub(crate) struct Hdfs;

impl Hdfs {
    pub(crate) fn new(_: &HdfsSettings, _: Limits, _named: &[&str]) -> std::result::Result<Self, StorageError> {
        Err(StorageError::settings("storage.hdfs", "HDFS is not served yet"))
    }

    pub(crate) fn cluster(&self, _authority: &str) -> Option<(String, Cluster)> {
        None
    }
}

#[derive(Clone)]
pub(crate) enum Cluster {}

impl Directories for Cluster {
    async fn status(&self, _: &str) -> Result<Option<Entry>> {
        match *self {}
    }
    async fn list(&self, _: &str) -> Result<Vec<Entry>> {
        match *self {}
    }
    async fn read(&self, _: &str, _: u64) -> Result<Bytes> {
        match *self {}
    }
    async fn create_file(&self, _: &str, _: Bytes) -> Result<()> {
        match *self {}
    }
    async fn make_directory(&self, _: &str) -> Result<()> {
        match *self {}
    }
    async fn rename(&self, _: &str, _: &str) -> Result<()> {
        match *self {}
    }
    async fn delete(&self, _: &str, _: bool) -> Result<()> {
        match *self {}
    }
}
