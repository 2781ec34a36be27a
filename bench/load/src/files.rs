//! Clients that only write durable files, which is the least that a REST commit must do.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::measure::{Client, Outcome};

pub(crate) struct FileWriter {
    folder: PathBuf,
    content: Bytes,
    written: usize,
}

pub(crate) fn clients(folder: &Path, bytes: usize, count: usize) -> io::Result<Vec<FileWriter>> {
    let content = Bytes::from(vec![b'x'; bytes]);
    let client = |index| {
        let folder = folder.join(format!("{}-{index}", std::process::id()));
        fs::create_dir_all(&folder)?;
        Ok(FileWriter { folder, content: content.clone(), written: 0 })
    };
    (0..count).map(client).collect()
}

impl Client for FileWriter {
    async fn call(&mut self) -> io::Result<Outcome> {
        self.written += 1;
        let (folder, name, content) = (self.folder.clone(), self.written.to_string(), self.content.clone());
        let write = move || {
            let mut file = File::create_new(folder.join(name))?;
            file.write_all(&content)?;
            file.sync_all()?;
            File::open(folder)?.sync_all()
        };
        tokio::task::spawn_blocking(write).await??;
        Ok(Outcome::Done)
    }
}
