//! The data folder: its lock, and the guards around sled's recovery.
//!
//! sled takes damage for the end of its log: it opens without complaint, short of data, and erases what lay beyond.
//! So a witness file outside sled says how far the log must reach, and a file that looks damaged is copied first.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::ahead::{self, Ahead};
use super::preflight::{self, Blanks};
use super::records::{Record, Records};
use super::spare::Spare;
use super::witness::Witness;
use super::{Head, Keeper, Store, StoreError};
use crate::files::sync_tree;

/// sled does not survive a failed write well, so writing stops while this much is left.
const RESERVE_BYTES: u64 = 8 << 20;
/// What sled may write for each byte that it is given.
const AMPLIFICATION: u64 = 4;

/// A data folder that this process has locked.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Makes the folder if need be, and waits up to `patience` for another process to let go of it.
    pub fn lock(path: &Path, patience: Duration) -> Result<Self, StoreError> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let lock = File::options().create(true).append(true).open(path.join("lock"))?;
        let deadline = Instant::now() + patience;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { path: path.into(), _lock: lock }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(20))
                }
                Err(TryLockError::WouldBlock) => return Err(StoreError::InUse),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }

    pub fn holds_store(path: &Path) -> bool {
        ["store", "store.head", "store.ahead"].iter().any(|name| path.join(name).exists())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn sled_folder(&self) -> PathBuf {
        self.path.join("store")
    }

    pub fn open(self) -> Result<Store, StoreError> {
        self.open_through(|disk| Box::new(disk))
    }

    /// `wrap` may put something between the store and the disk.
    pub fn open_through(self, wrap: impl FnOnce(Disk) -> Box<dyn Keeper>) -> Result<Store, StoreError> {
        let witness = Witness::read(&self.path)?;
        let (live, spare) = (self.sled_folder(), Spare::in_folder(&self.path));
        require_space(&self.path, 0)?;
        if witness.entry > 0 && !live.join("db").exists() && !spare.exists() {
            return Err(StoreError::damaged("the file store/db is missing"));
        } else if live.join("db").exists() && !spare.exists() && !self.looks_whole()? {
            spare.make(&live)?;
        }
        let opened = catch_unwind(|| self.recover(witness.entry, spare.exists()));
        let opened = opened.unwrap_or_else(|_| Err(StoreError::damaged("sled could not read it")));
        match opened {
            _ if !spare.exists() => {}
            Ok(_) => spare.discard()?,
            Err(_) => spare.put_back(&live)?,
        }
        let store = opened?;
        // Recovery wrote a new snapshot, and a new store has new files.
        sync_tree(&live)?;
        File::open(&self.path)?.sync_all()?;
        let (ahead, blanks) = (Ahead::new(&self.path, store.head().seq), Blanks::of(store.records().file())?);
        Ok(store.kept_by(wrap(Disk { ahead, blanks, folder: self, admitted: Vec::new(), witness: None })))
    }

    /// Whether sled's recovery can erase nothing that was acknowledged.
    pub fn looks_whole(&self) -> Result<bool, StoreError> {
        let Some(outline) = Witness::read(&self.path)?.outline else { return Ok(false) };
        Ok(preflight::is_whole(&self.sled_folder().join("db"), outline)?)
    }

    fn recover(&self, witnessed: u64, is_suspect: bool) -> Result<Store, StoreError> {
        let records = Records::open(&self.sled_folder())?;
        ahead::redo(&self.path, &records)?;
        let store = Store::load(records)?;
        match store.head().seq {
            seq if seq < witnessed => Err(StoreError::damaged(format!("its log ends at entry {seq} of {witnessed}"))),
            _ if is_suspect => store.check_all().map(|()| store),
            _ => Ok(store),
        }
    }
}

/// Keeps commits by syncing them to this machine's disk.
pub struct Disk {
    folder: Folder,
    ahead: Ahead,
    blanks: Blanks,
    admitted: Vec<Vec<Record>>,
    witness: Option<File>,
}

impl Keeper for Disk {
    fn admit(&mut self, writes: &[Record]) -> Result<(), StoreError> {
        self.admitted.push(writes.to_vec());
        require_space(&self.folder.path, writes.iter().map(|write| write.sealed.len() as u64).sum())
    }

    fn secure(&mut self, records: &Records, head: &Head) -> Result<(), StoreError> {
        let first = head.seq + 1 - self.admitted.len() as u64;
        self.ahead.secure(&(first..).zip(self.admitted.drain(..)).collect::<Vec<_>>(), records)?;
        let outline = self.blanks.outline(records.file(), self.ahead.synced)?;
        Ok(Witness::write(&self.folder.path, head.seq, outline, &mut self.witness)?)
    }
}

pub fn free_bytes(path: &Path) -> std::io::Result<u64> {
    let space = rustix::fs::statvfs(path)?;
    Ok(space.f_bavail.saturating_mul(space.f_frsize))
}

fn require_space(path: &Path, bytes: u64) -> Result<(), StoreError> {
    if free_bytes(path)? < RESERVE_BYTES + AMPLIFICATION * bytes { Err(StoreError::DiskFull) } else { Ok(()) }
}
