//! Data sets, and their copy inside an experiment's folder.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::{Settings, files, http};

const MOST_FILES: usize = 200_000;
const LARGEST_DOWNLOAD: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Dataset {
    /// The script draws its own data from its seed.
    Synthetic,
    Mnist,
    /// The user's file or folder.
    Files(PathBuf),
}

impl From<&str> for Dataset {
    fn from(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "synthetic" => Self::Synthetic,
            "mnist" => Self::Mnist,
            _ => Self::Files(name.into()),
        }
    }
}

/// A data set as it lies in an experiment's `data/` folder. Later changes to the original do not reach it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Data {
    pub name: String,
    /// Over the names and contents of its files. Synthetic data has none.
    pub sha256: Option<String>,
}

impl Dataset {
    /// Says at once, without copying anything, why the user's files cannot be a data set.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        let Self::Files(path) = self else { return Ok(()) };
        let listed = path.canonicalize().map_err(Into::into).and_then(|real| list(&real, settings.max_dataset));
        listed.map(drop).with_context(|| unusable(path))
    }

    pub(crate) async fn copy_into(&self, experiment: &Path, settings: &Settings, cache: &Path) -> Result<Data> {
        let source = match self {
            Self::Synthetic => return Ok(Data { name: "synthetic".into(), sha256: None }),
            Self::Mnist => mnist(settings, cache).await?,
            Self::Files(path) => path.clone(),
        };
        Data::stage(source, experiment, settings, Transfer::Copy).await
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transfer {
    Copy,
    /// A hard link, where the file system has them.
    Link,
}

impl Data {
    pub(crate) async fn stage(source: PathBuf, experiment: &Path, settings: &Settings, how: Transfer) -> Result<Self> {
        let (folder, largest) = (experiment.join("data"), settings.max_dataset);
        files::blocking(move || {
            let name = copy(&source, &folder, largest, how).with_context(|| unusable(&source))?;
            Ok(Self { name, sha256: Some(fingerprint(&folder)?) })
        })
        .await
    }

    /// The value of `NEULER_DATASET`.
    pub fn location(&self) -> String {
        if self.sha256.is_some() { format!("/data/{}", self.name) } else { self.name.clone() }
    }

    pub(crate) fn folder(&self, experiment: &Path) -> Option<PathBuf> {
        self.sha256.as_ref().map(|_| experiment.join("data"))
    }

    pub(crate) async fn check_unchanged(&self, experiment: &Path) -> Result<()> {
        let Some(folder) = self.folder(experiment) else { return Ok(()) };
        ensure!(!folder.is_symlink(), "{} is a link", folder.display());
        let now = files::blocking(move || fingerprint(&folder)).await?;
        ensure!(
            Some(now) == self.sha256,
            "the data in {} has changed since the experiment began",
            experiment.display()
        );
        Ok(())
    }
}

fn unusable(source: &Path) -> String {
    format!("cannot use the data set {} (give synthetic, mnist or a path)", source.display())
}

/// Returns the name of the copy inside `folder`.
fn copy(source: &Path, folder: &Path, largest: ByteSize, how: Transfer) -> Result<String> {
    let real = source.canonicalize()?;
    let name = source.file_name().or(real.file_name()).context("it has no name")?.to_string_lossy().into_owned();
    files::remove_folder(folder)?;
    // Listed in full first, so that too large a set is refused before a byte is copied.
    let entries = list(&real, largest)?;
    std::fs::create_dir_all(folder)?;
    // Under root a script runs as another user.
    std::fs::set_permissions(folder, PermissionsExt::from_mode(0o755))?;
    for entry in entries {
        let target: PathBuf = folder.join(&name).join(entry.path().strip_prefix(&real)?).components().collect();
        let mode = if entry.file_type().is_dir() {
            std::fs::create_dir(&target)?;
            0o755
        } else {
            if how == Transfer::Copy || std::fs::hard_link(entry.path(), &target).is_err() {
                std::fs::copy(entry.path(), &target)
                    .with_context(|| format!("cannot copy {}", entry.path().display()))?;
            }
            0o644
        };
        std::fs::set_permissions(&target, PermissionsExt::from_mode(mode))?;
    }
    Ok(name)
}

/// Hidden files, such as `.env` and `.git`, are no part of a data set and may hold secrets.
fn list(root: &Path, largest: ByteSize) -> Result<Vec<DirEntry>> {
    let shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let (mut entries, mut size) = (Vec::new(), 0);
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(shown) {
        let entry = entry?;
        if entry.file_type().is_file() {
            size += entry.metadata()?.len();
        } else if !entry.file_type().is_dir() {
            bail!("{} is a link or a special file; put a copy in its place", entry.path().display());
        }
        ensure!(size <= largest.0, "it is larger than research.lab.max_dataset ({largest})");
        ensure!(entries.len() <= MOST_FILES, "it has more than {MOST_FILES} files and folders");
        entries.push(entry);
    }
    ensure!(size > 0, "it is empty");
    Ok(entries)
}

fn fingerprint(folder: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            hash.update(format!("{}\0{}\0", entry.path().strip_prefix(folder)?.display(), entry.metadata()?.len()));
            std::io::copy(&mut File::open(entry.path())?, &mut hash)?;
        }
    }
    Ok(format!("{:x}", hash.finalize()))
}

async fn mnist(settings: &Settings, cache: &Path) -> Result<PathBuf> {
    let (path, expected) = (cache.join("datasets/mnist.npz"), settings.mnist_sha256.to_ascii_lowercase());
    if tokio::fs::read(&path).await.is_ok_and(|bytes| files::sha256(bytes) == expected) {
        return Ok(path);
    }
    let bytes = http::download(&settings.mnist_url, LARGEST_DOWNLOAD).await.with_context(|| {
        format!("cannot fetch MNIST from research.lab.mnist_url; with no network, put the file at {}", path.display())
    })?;
    let found = files::sha256(&bytes);
    ensure!(found == expected, "the MNIST download has SHA-256 {found}, but research.lab.mnist_sha256 is {expected}");
    files::write(&path, bytes)?;
    Ok(path)
}
