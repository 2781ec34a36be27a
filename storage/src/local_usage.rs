//! How much data a local directory holds.

use std::fs;
use std::path::Path;

/// The data files below a directory. Those whose path has a part that begins with `_` or `.` are not data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    pub files: u64,
    pub bytes: u64,
}

/// What cannot be read is left out, as in Hive. Links to directories are not followed, so the walk ends.
pub(crate) fn measure(root: &Path) -> Option<Usage> {
    let mut usage = Usage::default();
    let mut pending = vec![root.is_dir().then(|| root.to_owned())?];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(['_', '.']) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            } else if let Some(file) = fs::metadata(entry.path()).ok().filter(fs::Metadata::is_file) {
                usage.files += 1;
                usage.bytes = usage.bytes.saturating_add(file.len());
            }
        }
    }
    Some(usage)
}
