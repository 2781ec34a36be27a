//! Measures, lists and copies local trees. Links to directories are not followed, so every walk ends.

use std::fs;
use std::io::Result;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::delete::{is_kept, real_directory, unless_missing};
use super::files;
use crate::file_system::Listed;
use crate::rules::{self, Keep, Usage};

/// What cannot be read is left out, as in Hive.
pub(super) fn measure(root: &Path) -> Option<Usage> {
    let mut usage = Usage::default();
    let mut pending = vec![root.is_dir().then(|| root.to_owned())?];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            if rules::is_hidden(&entry.file_name().to_string_lossy()) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            } else if let Some(file) = fs::metadata(entry.path()).ok().filter(fs::Metadata::is_file) {
                usage.add_file(file.len());
            }
        }
    }
    Some(usage)
}

/// A name that is not UTF-8 is left out, because no location can spell it.
pub(super) fn list_files(root: &Path, keep: &Keep) -> Result<Vec<Listed>> {
    let listed = |(path, file): (PathBuf, fs::Metadata)| {
        let version = format!("{}.{} {}", file.mtime(), file.mtime_nsec(), file.ino());
        Some(Listed { relative_path: path.to_str()?.into(), stamp: rules::stamp(file.len(), &version) })
    };
    Ok(below(root, keep)?.into_iter().filter(|(_, entry)| !entry.is_dir()).filter_map(listed).collect())
}

pub(super) fn copy_files(from: &Path, to: &Path, names: &[String]) -> Result<()> {
    let directories = below(from, &Keep::default())?.into_iter().filter(|(_, entry)| entry.is_dir());
    let directories: Vec<PathBuf> = directories.map(|(path, _)| to.join(path)).chain([to.into()]).collect();
    files::make_directories(directories.iter().map(PathBuf::as_path), &mut Vec::new()).map_err(|(_, error)| error)?;
    for name in names {
        let (source, target) = (from.join(name), to.join(name));
        let is_link = fs::symlink_metadata(&source)?.is_symlink();
        // Writing over a link would follow it.
        unless_missing(fs::remove_file(&target))?;
        if is_link {
            symlink(fs::read_link(source)?, target)?;
        } else {
            fs::copy(source, &target)?;
            files::sync(&target)?;
        }
    }
    directories.iter().try_for_each(|directory| files::sync(directory))
}

/// Everything below `root` and outside `keep`, by its path relative to `root`.
fn below(root: &Path, keep: &Keep) -> Result<Vec<(PathBuf, fs::Metadata)>> {
    let Some(root) = real_directory(root)? else { return Ok(Vec::new()) };
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(directory) = pending.pop() {
        for entry in unless_missing(fs::read_dir(root.join(&directory)))?.into_iter().flatten() {
            let entry = entry?;
            let Some(metadata) = unless_missing(entry.metadata())? else { continue };
            // A link that leads to a kept place is part of the way there.
            if is_kept(&entry.path(), keep) || metadata.is_symlink() && keep.lies_below(&entry.path().to_string_lossy())
            {
                continue;
            }
            let path = directory.join(entry.file_name());
            pending.extend(metadata.is_dir().then(|| path.clone()));
            found.push((path, metadata));
        }
    }
    Ok(found)
}
