//! The data folder: its lock, and the guards around sled's recovery.
//!
//! sled takes damage for the end of its log: it opens without complaint, short of data, and erases what lay beyond.
//! So a witness file outside sled says how far the log must reach, and a copy is kept until the store has proved whole.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::ahead::{self, Ahead};
use super::codec::FORMAT;
use super::records::{Record, Records};
use super::{Head, Keeper, Store, StoreError};

/// sled does not survive a failed write well, so writing stops while this much is left.
const RESERVE_BYTES: u64 = 8 << 20;
/// What sled may write for each byte that it is given.
const AMPLIFICATION: u64 = 4;
/// The spare copy, once it is no longer needed.
const SPENT: &str = "store.spent";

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
        let witnessed = self.read_witness()?;
        let (live, spare) = (self.sled_folder(), self.path.join("store.unopened"));
        if witnessed.is_some() && !live.join("db").exists() && !spare.exists() {
            return Err(StoreError::damaged("the file store/db is missing"));
        }
        fs::remove_dir_all(self.path.join(SPENT)).ok();
        require_space(&self.path, 0)?;
        if live.exists() && !spare.exists() {
            self.keep_spare(&live, &spare)?;
        }
        let opened = catch_unwind(AssertUnwindSafe(|| {
            let records = Records::open(&live)?;
            ahead::redo(&self.path, &records)?;
            let store = Store::load(records)?;
            match witnessed {
                Some(seq) if store.head().seq < seq => {
                    Err(StoreError::damaged(format!("its log ends at entry {} of {seq}", store.head().seq)))
                }
                _ => Ok(store),
            }
        }));
        let opened = opened.unwrap_or_else(|_| Err(StoreError::damaged("sled could not read it")));
        if spare.exists() && opened.is_ok() {
            fs::rename(&spare, self.path.join(SPENT))?;
        } else if spare.exists() {
            fs::remove_dir_all(&live)?;
            fs::rename(&spare, &live)?;
            sync_tree(&live)?;
        }
        let store = opened?;
        // Recovery wrote a new snapshot, and a new store has new files.
        sync_tree(&live)?;
        File::open(&self.path)?.sync_all()?;
        // Deleting a large copy takes a while. If the process ends first, the next start deletes the rest.
        let spent = self.path.join(SPENT);
        let cleaner = std::thread::spawn(move || drop(fs::remove_dir_all(spent)));
        Ok(store.kept_by(wrap(Disk {
            ahead: Ahead::new(&self.path),
            folder: self,
            admitted: Vec::new(),
            witness: None,
            cleaner: Some(cleaner),
        })))
    }

    fn keep_spare(&self, live: &Path, spare: &Path) -> Result<(), StoreError> {
        let partial = self.path.join("store.copying");
        let copied = copy_tree(live, &partial).and_then(|()| fs::rename(&partial, spare));
        match copied.map_err(StoreError::from) {
            Err(StoreError::DiskFull) => {
                tracing::warn!("no room for a spare copy of the store while it opens; going on without one");
                Ok(fs::remove_dir_all(&partial)?)
            }
            copied => copied,
        }
    }

    fn witness_path(&self) -> PathBuf {
        self.path.join("store.head")
    }

    /// The last log entry that is known to have been synced.
    pub(super) fn read_witness(&self) -> Result<Option<u64>, StoreError> {
        let text = match fs::read_to_string(self.witness_path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text?,
        };
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok());
        match (field("format"), field("entry")) {
            (Some(format), _) if format > FORMAT.into() => Err(StoreError::Newer(format as u32)),
            (Some(_), Some(seq)) => Ok(Some(seq)),
            _ => Err(StoreError::damaged("the file store.head is unreadable")),
        }
    }
}

/// Keeps commits by syncing them to this machine's disk.
pub struct Disk {
    folder: Folder,
    ahead: Ahead,
    admitted: Vec<Vec<Record>>,
    witness: Option<File>,
    cleaner: Option<JoinHandle<()>>,
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.cleaner.take().map(JoinHandle::join);
    }
}

impl Keeper for Disk {
    fn admit(&mut self, writes: &[Record]) -> Result<(), StoreError> {
        self.admitted.push(writes.to_vec());
        require_space(&self.folder.path, writes.iter().map(|write| write.sealed.len() as u64).sum())
    }

    fn secure(&mut self, records: &Records, head: &Head) -> Result<(), StoreError> {
        let first = head.seq + 1 - self.admitted.len() as u64;
        self.ahead.secure(&(first..).zip(self.admitted.drain(..)).collect::<Vec<_>>(), records)?;
        let text = format!("format {FORMAT}\nentry {:020}\n", head.seq);
        match &self.witness {
            // Not synced: it may lag after a power cut, but it never runs ahead.
            Some(witness) => witness.write_all_at(text.as_bytes(), 0)?,
            None => self.witness = Some(crate::files::write_private(&self.folder.witness_path(), text.as_bytes())?),
        }
        Ok(())
    }
}

pub fn free_bytes(path: &Path) -> std::io::Result<u64> {
    let space = rustix::fs::statvfs(path)?;
    Ok(space.f_bavail.saturating_mul(space.f_frsize))
}

fn require_space(path: &Path, bytes: u64) -> Result<(), StoreError> {
    if free_bytes(path)? < RESERVE_BYTES + AMPLIFICATION * bytes { Err(StoreError::DiskFull) } else { Ok(()) }
}

pub fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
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

fn sync_tree(folder: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        File::open(entry?.path())?.sync_all()?;
    }
    File::open(folder)?.sync_all()
}
