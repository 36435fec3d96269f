//! The `[research.lab]` settings.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The interpreter from which the environment is made.
    pub python: PathBuf,
    /// Packages beyond the pinned ones, as pip names them: `pandas==2.3.3`.
    pub packages: Vec<String>,
    /// The bubblewrap program.
    pub bwrap: PathBuf,
    /// More folders that the interpreter needs to read, such as `/nix/store`.
    pub readable: Vec<PathBuf>,
    /// How many seeds run at once.
    pub parallel: usize,
    pub limits: Limits,
    /// The largest data set that is copied into an experiment's folder.
    pub max_dataset: ByteSize,
    pub mnist_url: String,
    pub mnist_sha256: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            python: "python3".into(),
            packages: Vec::new(),
            bwrap: "bwrap".into(),
            readable: Vec::new(),
            parallel: 2,
            limits: Limits::default(),
            max_dataset: ByteSize::gib(1),
            mnist_url: "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz".into(),
            mnist_sha256: "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1".into(),
        }
    }
}

/// What one run of one script may use.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(with = "humantime_serde")]
    pub time: Duration,
    /// For all of the script's processes together.
    pub memory: ByteSize,
    /// Threads count as processes.
    pub processes: u64,
    pub disk: ByteSize,
    pub files: u64,
    /// Standard output and standard error together.
    pub output: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(120),
            memory: ByteSize::gib(2),
            processes: 64,
            disk: ByteSize::mib(128),
            files: 1000,
            output: ByteSize::mib(1),
        }
    }
}
