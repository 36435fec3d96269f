//! Takes a finished script's files out of its folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Limits;

const DEEPEST: usize = 4;

/// Links, pipes and sockets are left behind. No process of the sandbox is alive, so nothing changes under the walk.
pub fn regular_files(folder: &Path, limits: &Limits) -> BTreeMap<PathBuf, Vec<u8>> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(DEEPEST).sort_by_file_name();
    let regular = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    // Sparse files and hard links can claim far more than the tmpfs holds.
    let mut room = limits.disk.0;
    regular
        .take(limits.files as usize)
        .filter_map(|entry| {
            let name = entry.path().strip_prefix(folder).ok()?;
            name.to_str().filter(|name| !name.contains(char::is_control))?;
            room = room.checked_sub(entry.metadata().ok()?.len())?;
            Some((name.to_owned(), std::fs::read(entry.path()).ok()?))
        })
        .collect()
}
