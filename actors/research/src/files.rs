//! File operations that the agents share.

use std::{
    collections::HashMap,
    fs,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Component, Path},
};

use anyhow::{Context, Result, ensure};
pub use neuler_lab::write_atomically;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// Copies a folder's plain files and folders. Links, which could lead anywhere, and hidden files, which could hold
/// secrets, are left behind.
pub fn copy_folder(from: &Path, to: &Path, max_bytes: u64) -> Result<()> {
    let shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let (mut copies, mut size) = (HashMap::new(), 0_u64);
    for entry in WalkDir::new(from).into_iter().filter_entry(shown) {
        let entry = entry?;
        let (found, target) = (entry.metadata()?, to.join(entry.path().strip_prefix(from)?));
        if entry.path() == from || found.is_dir() {
            fs::create_dir_all(target)?;
        } else if found.is_file() {
            size = size.saturating_add(found.len());
            ensure!(size <= max_bytes, "it is larger than {} MiB", max_bytes >> 20);
            // A file with two names, such as a session's data set, stays one file.
            let earlier = copies.insert((found.dev(), found.ino()), target.clone());
            if earlier.is_none_or(|earlier| fs::hard_link(earlier, &target).is_err()) {
                fs::copy(entry.path(), target)?;
            }
        }
    }
    Ok(())
}

/// Refuses a name that would leave the folder it is joined to.
pub fn check_relative(name: &str) -> Result<()> {
    let stays_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(stays_inside && !name.is_empty(), "{name:?} must be a plain name, not a path");
    Ok(())
}

/// A file name that stands for some content.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    Sha256::digest(content)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Any text as a short name that is safe in a path and in a link.
pub fn plain_name(text: &str) -> String {
    text.chars().take(60).map(|letter| if letter.is_alphanumeric() { letter } else { '-' }).collect()
}

/// A text file of at most `most` bytes.
pub fn read_bounded(file: &Path, most: usize) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        encoding_rs_io::DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(fs::File::open(file)?)
            .take(most as u64 + 1)
            .read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= most, "it is longer than {most} bytes");
        String::from_utf8(bytes).context("it is not UTF-8 text; save it as UTF-8")
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}
