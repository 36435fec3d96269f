//! Reading users' text files and writing private ones.

use std::fs::File;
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
    let text = File::open(path).and_then(|file| io::read_to_string(decode(file).take(LARGEST_TEXT_BYTES + 1)));
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(text.len() as u64 <= LARGEST_TEXT_BYTES, "{} is over the limit of 16 MiB", path.display());
    Ok(text)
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
    if let Some(token) = std::fs::read_to_string(path).ok().filter(|token| !token.trim().is_empty()) {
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
