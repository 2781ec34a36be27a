//! Reading and durable writing on the local file system.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Error, ErrorKind, Read, Result, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::rules;

pub(super) fn read(path: &Path, max_bytes: u64) -> Result<Bytes> {
    // Checked before opening, because opening a pipe would block for ever.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    rules::check_size(metadata.len(), max_bytes)?;
    let mut content = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
    File::open(path)?.take(max_bytes).read_to_end(&mut content)?;
    Ok(content.into())
}

pub(super) fn create_file(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_directory(parent(path))?;
            File::create_new(path)?
        }
        other => other?,
    };
    let written = file.write_all(content).and_then(|()| file.sync_all()).and_then(|()| sync_parent(path));
    if written.is_err() {
        // The write's own error is the one to report.
        let _ = fs::remove_file(path);
    }
    written
}

pub(super) fn exists(path: &Path) -> Result<bool> {
    match fs::symlink_metadata(path) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
        Err(error) => Err(error),
    }
}

fn make_directory(path: &Path) -> Result<()> {
    make_directories([path], &mut Vec::new()).map_err(|(_, error)| error)
}

/// Each parent is synced once, however many children it gains.
pub(super) fn make_directories<'a>(
    paths: impl IntoIterator<Item = &'a Path>,
    made: &mut Vec<PathBuf>,
) -> std::result::Result<(), (PathBuf, Error)> {
    for path in paths {
        let missing: Vec<&Path> = path.ancestors().take_while(|directory| !directory.is_dir()).collect();
        for directory in missing.into_iter().rev() {
            match fs::create_dir(directory) {
                Ok(()) => made.push(directory.into()),
                Err(_) if directory.is_dir() => {}
                Err(error) => return Err((path.into(), error)),
            }
        }
    }
    let parents: BTreeSet<&Path> = made.iter().map(|directory| parent(directory)).collect();
    parents.into_iter().try_for_each(|parent| sync(parent).map_err(|error| (parent.into(), error)))
}

pub(super) fn move_directory(from: &Path, to: &Path) -> Result<()> {
    if exists(to)? {
        return Err(rules::destination_exists());
    }
    make_directory(parent(to))?;
    fs::rename(from, to)?;
    sync_parent(to)?;
    sync_parent(from)
}

/// Follows the links in as much of `path` as exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    path.ancestors()
        .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)))
        .map_or_else(|| path.to_owned(), |resolved| resolved.components().collect())
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sync_parent(path: &Path) -> Result<()> {
    sync(parent(path))
}

pub(super) fn sync(path: &Path) -> Result<()> {
    File::open(path)?.sync_all()
}
