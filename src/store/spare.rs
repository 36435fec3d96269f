//! A copy of sled's folder, kept while sled recovers from a log that may be damaged.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::files::{copy_tree, sync_tree};

pub struct Spare {
    whole: PathBuf,
    /// Its name while it is made or deleted, so that half a copy is never taken for a whole one.
    partial: PathBuf,
}

impl Spare {
    /// One that is there already is from a start that was cut short, and is older than what sled did then.
    pub fn in_folder(data: &Path) -> Self {
        let spare = Self { whole: data.join("store.unopened"), partial: data.join("store.copying") };
        fs::remove_dir_all(&spare.partial).ok();
        spare
    }

    pub fn exists(&self) -> bool {
        self.whole.exists()
    }

    pub fn make(&self, live: &Path) -> io::Result<()> {
        copy_tree(live, &self.partial).inspect_err(|_| drop(fs::remove_dir_all(&self.partial)))?;
        fs::rename(&self.partial, &self.whole)
    }

    pub fn put_back(&self, live: &Path) -> io::Result<()> {
        sync_tree(&self.whole)?;
        fs::remove_dir_all(live)?;
        fs::rename(&self.whole, live)
    }

    pub fn discard(&self) -> io::Result<()> {
        fs::rename(&self.whole, &self.partial)?;
        fs::remove_dir_all(&self.partial)
    }
}
