//! Sessions on disk: `<data>/research/sessions/<id>/session.json`, with their inputs and artifacts beside it.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use tempfile::TempDir;
use uuid::Uuid;

use crate::{
    contracts::Job,
    files,
    session::{FORMAT_VERSION, Session, Summary},
};

const SESSION_FILE: &str = "session.json";
const INPUTS: &str = "inputs";
/// Unless the settings allow a larger data set.
const MAX_INPUT_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub struct Store {
    root: PathBuf,
    max_input_bytes: u64,
}

/// A session that only its holder may change. The lock ends with the process, so a kill leaves none behind.
pub struct OpenSession {
    pub session: Session,
    pub folder: PathBuf,
    _lock: File,
}

impl OpenSession {
    pub fn release(self) -> Session {
        self.session
    }

    pub fn save(&self) -> Result<()> {
        files::write_atomically(&self.folder.join(SESSION_FILE), &serde_json::to_vec_pretty(&self.session)?)
    }
}

impl Store {
    pub fn new(data: &Path, max_dataset_bytes: u64) -> Result<Self> {
        Ok(Self {
            root: std::path::absolute(data)?.join("research"),
            max_input_bytes: max_dataset_bytes.max(MAX_INPUT_BYTES),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, id: Uuid) -> PathBuf {
        self.root.join("sessions").join(id.to_string())
    }

    pub fn exists(&self, id: Uuid) -> bool {
        self.folder(id).join(SESSION_FILE).exists()
    }

    pub fn create(&self, job: Job) -> Result<OpenSession> {
        let session = Session::new(job);
        let draft = self.draft()?;
        for (name, file) in &session.job.attachments {
            copy_input(file, &draft.path().join(INPUTS).join(name), self.max_input_bytes)?;
        }
        self.publish(session, draft)
    }

    pub fn open(&self, id: Uuid) -> Result<OpenSession> {
        ensure!(self.exists(id), "there is no session {id}");
        let lock = lock(&self.folder(id), id)?;
        Ok(OpenSession { session: self.read(id)?, folder: self.folder(id), _lock: lock })
    }

    pub fn fork(&self, id: Uuid, steps_kept: Option<usize>) -> Result<Uuid> {
        let (session, draft) = (self.read(id)?.fork(steps_kept), self.draft()?);
        files::copy_folder(&self.folder(id), draft.path(), u64::MAX).context("cannot copy the session's folder")?;
        Ok(self.publish(session, draft)?.session.session_id)
    }

    pub fn read(&self, id: Uuid) -> Result<Session> {
        ensure!(self.exists(id), "there is no session {id}");
        let path = self.folder(id).join(SESSION_FILE);
        let read = || parse(&fs::read(&path)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads only as far as the steps, which with the result are nearly all of a file that `save` wrote.
    fn summary(&self, id: Uuid) -> Result<Summary> {
        let path = self.folder(id).join(SESSION_FILE);
        let read = || {
            let (mut file, mut head, mut line_start) = (BufReader::new(File::open(&path)?), Vec::new(), 0);
            while file.read_until(b'\n', &mut head)? > 0 && !head[line_start..].starts_with(br#"  "steps":"#) {
                line_start = head.len();
            }
            parse(&[&head[..line_start], br#""steps": []}"#].concat()).or_else(|_| parse(&fs::read(&path)?))
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Newest first. One damaged file does not hide the others.
    pub fn list(&self) -> Vec<Summary> {
        let readable = |id| self.summary(id).inspect_err(|error| tracing::warn!("{error:#}")).ok();
        let mut sessions: Vec<Summary> = self.ids().filter_map(readable).collect();
        sessions.sort_by_key(|session| std::cmp::Reverse(session.created_at));
        sessions
    }

    /// The one session whose id starts like this.
    pub fn find(&self, prefix: &str) -> Result<Uuid> {
        let matching: Vec<Uuid> = self.ids().filter(|id| id.to_string().starts_with(prefix)).collect();
        match matching[..] {
            [id] if !prefix.is_empty() => Ok(id),
            [] => bail!("there is no session {prefix} in {}; `neuler session list` shows them", self.root.display()),
            _ => bail!("{prefix:?} could be more than one session; give more of the id"),
        }
    }

    /// A job's input file. One that was not attached comes from `<data>/research/inputs`, which the operator fills.
    pub fn input(&self, id: Uuid, name: &str) -> Result<PathBuf> {
        files::check_relative(name)?;
        let own = self.folder(id).join(INPUTS).join(name);
        if !own.exists() {
            copy_input(&self.root.join(INPUTS).join(name), &own, self.max_input_bytes)?;
        }
        Ok(own)
    }

    fn ids(&self) -> impl Iterator<Item = Uuid> {
        let entries = fs::read_dir(self.root.join("sessions")).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&id| self.exists(id))
    }

    /// A folder that other users cannot enter, since the inputs in it may be private.
    fn draft(&self) -> Result<TempDir> {
        let sessions = self.root.join("sessions");
        let create = || tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(&self.root);
        fs::create_dir_all(&sessions)
            .and_then(|()| create())
            .with_context(|| format!("cannot write in {}", sessions.display()))
    }

    /// The folder gets its name only when it is whole.
    fn publish(&self, session: Session, draft: TempDir) -> Result<OpenSession> {
        let folder = self.folder(session.session_id);
        let open = OpenSession { _lock: lock(draft.path(), session.session_id)?, session, folder: draft.path().into() };
        open.save()?;
        let rename =
            || fs::rename(draft.path(), &folder).and_then(|()| File::open(self.root.join("sessions"))?.sync_all());
        rename().with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(OpenSession { folder, ..open })
    }
}

fn lock(folder: &Path, id: Uuid) -> Result<File> {
    let folder = File::open(folder)?;
    match folder.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => bail!("session {id} is running already"),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Format {
        version: u32,
    }
    let Format { version } = serde_json::from_slice(json)?;
    ensure!(version <= FORMAT_VERSION, "it has format {version}, which needs a newer Neuler");
    Ok(serde_json::from_slice(json)?)
}

fn copy_input(from: &Path, to: &Path, max_bytes: u64) -> Result<()> {
    let copy = || -> Result<()> {
        let found = fs::metadata(from)?;
        ensure!(found.is_file() || found.is_dir(), "it is neither a file nor a folder");
        ensure!(found.len() <= max_bytes, "it is larger than {} MiB", max_bytes >> 20);
        let folder = to.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let scratch = tempfile::tempdir_in(folder)?;
        let draft = scratch.path().join("input");
        if found.is_dir() {
            ensure!(!folder.canonicalize()?.starts_with(from.canonicalize()?), "it holds the data folder itself");
            files::copy_folder(from, &draft, max_bytes)?;
        } else {
            fs::copy(from, &draft)?;
        }
        Ok(fs::rename(draft, to)?)
    };
    copy().with_context(|| format!("cannot read {}", from.display()))
}
