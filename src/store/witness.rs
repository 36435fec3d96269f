//! The file `store.head`: what sled had been given when the store was last written.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::StoreError;
use super::codec::FORMAT;
use super::preflight::Outline;

const NAME: &str = "store.head";

#[derive(Default)]
pub struct Witness {
    /// The last log entry that is known to have been synced.
    pub entry: u64,
    /// Of sled's file. Format 1 has none.
    pub outline: Option<Outline>,
}

impl Witness {
    pub fn read(folder: &Path) -> Result<Self, StoreError> {
        let text = match fs::read_to_string(folder.join(NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text?,
        };
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok());
        let outline =
            || Some(Outline { bytes: field("bytes")?, blank_segments: field("blank")?, synced: field("synced")? });
        match (field("format"), field("entry")) {
            (Some(format), _) if format > FORMAT.into() => Err(StoreError::Newer(format as u32)),
            (Some(_), Some(entry)) => Ok(Self { entry, outline: outline() }),
            _ => Err(StoreError::damaged("the file store.head is unreadable")),
        }
    }

    /// `file` is kept open for the next time.
    pub fn write(folder: &Path, entry: u64, outline: Outline, file: &mut Option<File>) -> io::Result<()> {
        let Outline { bytes, blank_segments, synced } = outline;
        let text = format!(
            "format {FORMAT}\nentry {entry:020}\nbytes {bytes:020}\nblank {blank_segments:020}\nsynced {synced:020}\n"
        );
        match file {
            // Not synced: it may lag after a power cut, but its entry never runs ahead.
            Some(file) => file.write_all_at(text.as_bytes(), 0)?,
            None => *file = Some(crate::files::write_private(&folder.join(NAME), text.as_bytes())?),
        }
        Ok(())
    }
}
