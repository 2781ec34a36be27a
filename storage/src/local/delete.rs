//! Deletion on the local file system. Nothing here follows a link out of the directory that it was given.

use std::fs;
use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};

use super::files;
use crate::rules::{self, Keep};

pub(super) fn remove_if_empty(directory: &Path) -> Result<bool> {
    match fs::remove_dir(directory) {
        Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::NotADirectory) => Ok(false),
        other => unless_missing(other).map(|removed| removed.is_some()),
    }
}

pub(super) fn check_removable(path: &Path) -> Result<()> {
    match path.parent().and_then(|parent| fs::metadata(parent).ok()) {
        Some(parent) if parent.permissions().readonly() => {
            Err(Error::new(ErrorKind::PermissionDenied, "the directory above it is not writable"))
        }
        _ => Ok(()),
    }
}

pub(super) fn delete_tree(root: &Path, keep: &Keep, trash: Option<&Path>) -> Result<()> {
    match real_directory(root)? {
        Some(root) => delete_around(&root, keep, trash),
        None if is_kept(root, keep) => Ok(()),
        None => unless_missing(fs::remove_file(root)).map(drop),
    }
}

pub(super) fn empty_directory(root: &Path, keep: &Keep, trash: Option<&Path>) -> Result<()> {
    match real_directory(root)? {
        Some(root) => delete_contents(&root, keep, trash),
        None => delete_tree(root, keep, trash).and_then(|()| fs::create_dir_all(root)),
    }
}

fn delete_around(directory: &Path, keep: &Keep, trash: Option<&Path>) -> Result<()> {
    if is_kept(directory, keep) {
        Ok(())
    } else if leads_to_kept(directory, keep) {
        delete_contents(directory, keep, trash)
    } else {
        discard(directory, trash, |path| fs::remove_dir_all(path))
    }
}

fn delete_contents(directory: &Path, keep: &Keep, trash: Option<&Path>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            delete_around(&path, keep, trash)?;
        } else if !is_kept(&path, keep) && !leads_to_kept(&path, keep) {
            discard(&path, trash, |path| fs::remove_file(path))?;
        }
    }
    Ok(())
}

fn discard(path: &Path, trash: Option<&Path>, remove: fn(&Path) -> Result<()>) -> Result<()> {
    if let Some(trash) = trash {
        match move_to_trash(path, trash) {
            Ok(()) => return Ok(()),
            Err(error) => tracing::warn!(?path, %error, "Deleting what cannot be moved to the trash"),
        }
    }
    unless_missing(remove(path)).map(drop)
}

fn move_to_trash(path: &Path, trash: &Path) -> Result<()> {
    let mut target = trash.join(rules::CURRENT_TRASH).join(path.strip_prefix("/").map_err(Error::other)?);
    fs::create_dir_all(target.parent().unwrap_or(trash))?;
    while files::exists(&target)? {
        target.as_mut_os_string().push(rules::trash_suffix());
    }
    fs::rename(path, target)
}

/// Tries every file, then reports the first failure.
pub(super) fn delete_files(root: &Path, files: &[PathBuf], keep: &Keep, trash: Option<&Path>) -> Result<()> {
    let Some(root) = real_directory(root)? else { return Ok(()) };
    let delete = |file: &PathBuf| {
        let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Ok(()) };
        let Some(file) = unless_missing(folder.canonicalize())?.map(|folder| folder.join(name)) else { return Ok(()) };
        if !file.starts_with(&root) || is_kept(&file, keep) {
            return Ok(());
        }
        match unless_missing(fs::symlink_metadata(&file))? {
            Some(entry) if !entry.is_dir() => discard(&file, trash, |path| fs::remove_file(path)),
            _ => Ok(()),
        }
    };
    let mut outcome = Ok(());
    for file in files {
        outcome = outcome.and(delete(file));
    }
    outcome
}

pub(super) fn prune_directories(root: &Path, keep: &Keep) -> Result<()> {
    let mut pending = Vec::from_iter(real_directory(root)?);
    let mut parents_first = Vec::new();
    while let Some(directory) = pending.pop() {
        if is_kept(&directory, keep) {
            continue;
        }
        for entry in unless_missing(fs::read_dir(&directory))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
        parents_first.push(directory);
    }
    parents_first.iter().rev().try_for_each(|directory| remove_if_empty(directory).map(drop))
}

/// The true path of `root`, if it is itself a directory and not a link to one.
pub(super) fn real_directory(root: &Path) -> Result<Option<PathBuf>> {
    if !unless_missing(fs::symlink_metadata(root))?.is_some_and(|metadata| metadata.is_dir()) {
        return Ok(None);
    }
    let root = root.canonicalize()?;
    rules::refuse_top(&root.to_string_lossy())?;
    Ok(Some(root))
}

pub(super) fn is_kept(path: &Path, keep: &Keep) -> bool {
    keep.covers(&path.to_string_lossy())
}

fn leads_to_kept(path: &Path, keep: &Keep) -> bool {
    keep.lies_below(&path.to_string_lossy())
}

pub(super) fn unless_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::LocationKey;

    fn keeping(path: &Path) -> Keep {
        Keep::within(&LocationKey::of_local(Path::new("/")), [LocationKey::of_local(path)])
    }

    fn tree(files: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        for file in files {
            files::create_file(&top.join(file), b"x").unwrap();
        }
        (scratch, top)
    }

    #[test]
    fn a_tree_is_deleted_around_kept_places_and_link_targets() {
        let (_scratch, top) = tree(&["t/a", "t/x/b", "t/x/nested/c", "outside/d"]);
        symlink(top.join("outside"), top.join("t/link")).unwrap();
        delete_tree(&top.join("t"), &keeping(&top.join("t/x/nested")), None).unwrap();
        let left = ["t/a", "t/x/b", "t/link", "t/x/nested/c", "outside/d"].map(|path| top.join(path).exists());
        assert_eq!(left, [false, false, false, true, true]);
    }

    #[test]
    fn the_trash_keeps_each_generation() {
        let (_scratch, top) = tree(&[]);
        for file in ["t/first", "t/second"] {
            files::create_file(&top.join(file), b"x").unwrap();
            delete_tree(&top.join("t"), &Keep::default(), Some(&top.join("trash"))).unwrap();
        }
        let bin = top.join("trash/Current").join(top.strip_prefix("/").unwrap());
        assert!(bin.join("t/first").exists() && !top.join("t").exists());
        assert!(fs::read_dir(bin).unwrap().any(|entry| entry.unwrap().path().join("second").exists()));
    }

    #[test]
    fn a_linked_root_loses_only_the_link() {
        let (_scratch, top) = tree(&["target/a"]);
        symlink(top.join("target"), top.join("t")).unwrap();
        delete_files(&top.join("t"), &[top.join("t/a")], &Keep::default(), None).unwrap();
        delete_tree(&top.join("t"), &Keep::default(), None).unwrap();
        assert!(top.join("target/a").exists() && !top.join("t").exists());
    }

    #[test]
    fn listed_files_go_only_when_really_inside() {
        let (_scratch, top) = tree(&["t/data/a", "t/unlisted", "t/kept/b", "outside/c", "outside/d"]);
        symlink(top.join("outside"), top.join("t/link")).unwrap();
        let files = ["t/data/a", "t/kept/b", "t/link/c", "outside/d", "t/missing/e"].map(|path| top.join(path));
        let keep = keeping(&top.join("t/kept"));
        delete_files(&top.join("t"), &files, &keep, None).unwrap();
        prune_directories(&top.join("t"), &keep).unwrap();
        assert_eq!(files.map(|file| file.exists()), [false, true, true, true, false]);
        assert!(top.join("t/unlisted").exists() && !top.join("t/data").exists());
    }
}
