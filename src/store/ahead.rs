//! A small file that makes small commits durable ahead of sled.
//!
//! sled's flush wakes a pool of threads and waits for the disk twice, which takes milliseconds at its worst. Here a group
//! of commits costs one write into a file that is already laid out, and one sync. When the file is full, or a group is
//! large, sled is synced instead and the file starts over.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Record, Records, StoreError, codec};

const PAGE_BYTES: usize = 4096;
const FILE_BYTES: usize = 2 << 20;
/// Writing more than this twice would cost more than sled's flush.
const LARGEST_GROUP_BYTES: usize = 64 << 10;

/// A commit's entry number, and its writes.
pub type Written = (u64, Vec<Record>);

pub struct Ahead {
    path: PathBuf,
    file: Option<File>,
    end: usize,
    /// The last entry that sled has synced.
    pub synced: u64,
    /// When sled had last written, as of its last sync.
    sled_written: Option<SystemTime>,
}

impl Ahead {
    /// sled must have synced all that the file held before.
    pub fn new(folder: &Path, synced: u64) -> Self {
        Self { path: path(folder), file: None, end: 0, synced, sled_written: None }
    }

    /// Returns once the commits are durable, here or in sled.
    pub fn secure(&mut self, commits: &[Written], records: &Records) -> Result<(), StoreError> {
        let bytes: usize = commits.iter().flat_map(|(_, writes)| writes).map(|write| write.sealed.len() + 16).sum();
        let group = (bytes <= LARGEST_GROUP_BYTES).then(|| {
            let sealed = codec::seal(&[], &commits);
            [&(sealed.len() as u32).to_le_bytes()[..], &sealed].concat()
        });
        let Some(group) = group.filter(|group| self.end + group.len() <= FILE_BYTES) else {
            (self.end, self.synced) = (0, commits.last().map_or(self.synced, |(seq, _)| *seq));
            return records.sync();
        };
        // sled takes what it has written for durable, and soon reuses the space of what that replaced.
        let written = Some(records.file().metadata()?.modified()?);
        if std::mem::replace(&mut self.sled_written, written) != written {
            records.file().sync_data()?;
        }
        let file = match &mut self.file {
            Some(file) => file,
            unmade => unmade.insert(lay_out(&self.path)?),
        };
        file.write_all_at(&group, self.end as u64)?;
        self.end += group.len();
        Ok(file.sync_data()?)
    }
}

/// Real zeros, so that no later sync has to record new blocks; and page by page, or the kernel would cache the file in
/// large pieces and go through a whole one at each sync.
fn lay_out(path: &Path) -> io::Result<File> {
    let mut file = File::create(path)?;
    (0..FILE_BYTES / PAGE_BYTES).try_for_each(|_| file.write_all(&[0; PAGE_BYTES]))?;
    file.sync_all()?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
    Ok(file)
}

/// The commits in the file, oldest first, up to the first group that is torn. Some may be from before it started over.
pub fn read(folder: &Path) -> io::Result<Vec<Written>> {
    let bytes = match std::fs::read(path(folder)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let mut rest = &bytes[..];
    let groups = std::iter::from_fn(|| {
        let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        codec::open::<Vec<Written>>(&[], rest.split_off(..length as usize)?).ok()
    });
    Ok(groups.flatten().collect())
}

/// Gives sled the commits that it had not yet written when the process ended.
pub fn redo(folder: &Path, records: &Records) -> Result<(), StoreError> {
    let mut reached = records.last()?.map_or(0, |last| last.key.number());
    for (seq, writes) in read(folder)? {
        if seq == reached + 1 {
            records.apply(&writes)?;
            reached = seq;
        }
    }
    records.sync()
}

fn path(folder: &Path) -> PathBuf {
    folder.join("store.ahead")
}
