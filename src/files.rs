//! Reading users' text files and writing private ones.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};

/// Genomes and settings.
const LARGEST_TEXT_BYTES: u64 = 16 << 20;

/// UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = io::read_to_string(decode(&read_at_most(path, LARGEST_TEXT_BYTES)?[..]));
    text.with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_at_most(path: &Path, most_bytes: u64) -> anyhow::Result<Vec<u8>> {
    let (mut bytes, stated) = (Vec::new(), fs::metadata(path).map_or(0, |about| about.len()));
    if stated <= most_bytes {
        let read = File::open(path).and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {}", path.display()))?;
    }
    let size = stated.max(bytes.len() as u64);
    ensure!(size <= most_bytes, "{} is over the limit of {} MiB", path.display(), most_bytes >> 20);
    Ok(bytes)
}

/// A file that only its owner can read, beside `path` until it is persisted there.
pub fn draft_of(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::NamedTempFile::new_in(path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")))
}

/// Replaces the file in one step.
pub fn write_private(path: &Path, contents: &[u8]) -> io::Result<File> {
    let mut draft = draft_of(path)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path)?)
}

/// The secret kept in this file, made on first use.
pub fn token(path: &Path) -> io::Result<String> {
    if let Some(token) = fs::read_to_string(path).ok().filter(|token| !token.trim().is_empty()) {
        return Ok(token.trim().into());
    }
    let token = uuid::Uuid::new_v4().simple().to_string();
    write_private(path, token.as_bytes())?;
    Ok(token)
}

/// Gives a draft its name, unless a file has it already.
pub fn keep_new(draft: tempfile::NamedTempFile, path: &Path) -> anyhow::Result<()> {
    draft.as_file().sync_all()?;
    draft
        .persist_noclobber(path)
        .map_err(|failure| failure.error)
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_tree(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

pub fn sync_tree(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        File::open(entry?.path())?.sync_all()?;
    }
    File::open(folder)?.sync_all()
}
