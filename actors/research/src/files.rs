//! File operations that the agents share.

use std::{
    fs,
    io::Read,
    path::{Component, Path},
};

use anyhow::{Context, Result, ensure};
pub use neuler_lab::write_atomically;
use sha2::{Digest, Sha256};

/// Copies a folder's plain files and folders. Links, which could lead anywhere, and hidden files, which could hold
/// secrets, are left behind.
pub fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, target) = (entry.file_type()?, to.join(entry.file_name()));
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        } else if kind.is_dir() {
            copy_folder(&entry.path(), &target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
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
