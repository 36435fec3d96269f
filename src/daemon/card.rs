//! The file by which commands find the daemon that is using a data folder.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files;
use crate::nats::Address;

#[derive(Serialize, Deserialize)]
pub struct Card {
    pub pid: u32,
    #[serde(flatten)]
    pub address: Address,
}

impl Card {
    /// A killed daemon leaves its card behind, so this counts only while the folder is locked.
    pub fn read(data: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(data)).ok()?).ok()
    }

    pub fn write(&self, data: &Path) -> io::Result<()> {
        files::write_private(&path(data), &serde_json::to_vec_pretty(self)?).map(drop)
    }

    pub fn remove(data: &Path) {
        std::fs::remove_file(path(data)).ok();
    }
}

fn path(data: &Path) -> PathBuf {
    data.join("daemon.json")
}
