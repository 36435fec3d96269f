//! Research sessions in JetStream's object store, so that any daemon can show them or carry on with them.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use async_nats::jetstream::object_store::{GetErrorKind, ObjectStore};
use async_nats::jetstream::stream::{Config, DiscardPolicy, Stream};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use crate::files;
use crate::nats::Bus;

/// It names the other files, so it is read first and written last.
const SESSION_FILE: &str = "session.json";
const PATIENCE: Duration = Duration::from_secs(120);

/// Each file's length, and when it was changed.
type Stamps = BTreeMap<String, (u64, SystemTime)>;

/// The object `<id>`. Each file is the object `<id>/<path>`.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// The latest attempt at the job. An earlier one that wakes up may store nothing.
    attempt: Option<Uuid>,
    files: Stamps,
}

pub struct Archive {
    objects: ObjectStore,
    stream: Stream,
}

impl Archive {
    pub async fn create(bus: &Bus, replicas: usize) -> Result<Self> {
        let bucket = bus.subjects.stream("SESSIONS");
        let config = Config {
            name: format!("OBJ_{bucket}"),
            subjects: vec![format!("$O.{bucket}.C.>"), format!("$O.{bucket}.M.>")],
            discard: DiscardPolicy::New,
            allow_rollup: true,
            num_replicas: replicas,
            ..Config::default()
        };
        bus.ensure_stream(config).await?;
        Self::open(bus).await
    }

    /// Fails where there is no cluster.
    pub async fn open(bus: &Bus) -> Result<Self> {
        let (bucket, jetstream) = (bus.subjects.stream("SESSIONS"), bus.jetstream());
        Ok(Self {
            stream: jetstream.get_stream(format!("OBJ_{bucket}")).await?,
            objects: jetstream.get_object_store(bucket).await?,
        })
    }

    /// From the stream's subjects, because the client's own listing can end early on nats-server 2.9.
    pub async fn sessions(&self) -> Result<Vec<Uuid>> {
        let id_in = |subject: &str| Uuid::try_parse_ascii(&URL_SAFE.decode(subject.rsplit('.').next()?).ok()?).ok();
        let subjects: Vec<_> = self.stream.info_with_subjects("$O.*.M.>").await?.try_collect().await?;
        Ok(subjects.iter().filter_map(|(subject, _)| id_in(subject)).collect())
    }

    pub async fn claim(&self, id: Uuid, attempt: Uuid) -> Result<()> {
        self.write_manifest(id, &Manifest { attempt: Some(attempt), ..self.manifest(id).await? }).await
    }

    /// Stores the files that have changed. Returns false if a later attempt has claimed the session.
    pub async fn store(&self, id: Uuid, folder: &Path, attempt: Option<Uuid>) -> Result<bool> {
        let old = self.manifest(id).await?;
        if attempt.is_some() && attempt != old.attempt {
            return Ok(false);
        }
        let Ok(session) = tokio::fs::File::open(folder.join(SESSION_FILE)).await else { return Ok(true) };
        let (about, mut files) = (session.metadata().await?, stamps(folder)?);
        files.insert(SESSION_FILE.into(), (about.len(), about.modified()?));
        let mut session = Some(session);
        for path in changed(&files, &old.files) {
            let mut file = match session.take_if(|_| path == SESSION_FILE) {
                Some(session) => session,
                None => open_without_following(&folder.join(&path))?.into(),
            };
            self.objects.put(format!("{id}/{path}").as_str(), &mut file).await?;
        }
        if files != old.files {
            self.write_manifest(id, &Manifest { files, ..old }).await?;
        }
        Ok(true)
    }

    /// Brings the local copy up to date. One that is newer is about to be stored, and stays unless `force` is set.
    pub async fn fetch(&self, id: Uuid, folder: &Path, force: bool) -> Result<()> {
        let (files, local) = (self.manifest(id).await?.files, stamps(folder)?);
        let changed_at = |stamps: &Stamps| stamps.get(SESSION_FILE).map(|(_, time)| *time);
        if !force && changed_at(&local) >= changed_at(&files) {
            return Ok(());
        }
        for path in changed(&files, &local) {
            ensure!(
                Path::new(&path).components().all(|part| matches!(part, Component::Normal(_))),
                "{path:?} leaves the session's folder"
            );
            let target = folder.join(&path);
            std::fs::create_dir_all(target.parent().unwrap_or(folder))?;
            let (mut object, draft) = (self.objects.get(format!("{id}/{path}")).await?, files::draft_of(&target)?);
            if object.info.size > 0 {
                let mut file = tokio::fs::File::from_std(draft.reopen()?);
                tokio::time::timeout(PATIENCE, tokio::io::copy(&mut object, &mut file)).await??;
                file.sync_all().await?;
            }
            draft.as_file().set_modified(files[&path].1)?;
            draft.persist(target)?;
        }
        Ok(())
    }

    async fn manifest(&self, id: Uuid) -> Result<Manifest> {
        let mut object = match self.objects.get(id.to_string()).await {
            Err(error) if error.kind() == GetErrorKind::NotFound => return Ok(Manifest::default()),
            object => object?,
        };
        let mut json = Vec::new();
        tokio::time::timeout(Duration::from_secs(5), object.read_to_end(&mut json)).await??;
        Ok(serde_json::from_slice(&json)?)
    }

    async fn write_manifest(&self, id: Uuid, manifest: &Manifest) -> Result<()> {
        self.objects.put(id.to_string().as_str(), &mut &serde_json::to_vec(manifest)?[..]).await?;
        Ok(())
    }
}

/// The session's own file comes last.
fn changed(new: &Stamps, old: &Stamps) -> Vec<String> {
    let mut paths: Vec<_> =
        new.iter().filter(|&(path, stamp)| old.get(path) != Some(stamp)).map(|(path, _)| path.clone()).collect();
    paths.sort_by_key(|path| path == SESSION_FILE);
    paths
}

/// Links are left out, as an experiment may have made them. So are hidden files, which are drafts.
fn stamps(root: &Path) -> std::io::Result<Stamps> {
    let (mut stamps, mut folders) = (Stamps::new(), Vec::from_iter(root.exists().then(|| root.to_owned())));
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let Ok(about) = entry.metadata() else { continue };
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if about.is_dir() {
                folders.push(entry.path());
            } else if let (true, Some(path)) =
                (about.is_file(), entry.path().strip_prefix(root).ok().and_then(Path::to_str))
            {
                stamps.insert(path.into(), (about.len(), about.modified()?));
            }
        }
    }
    Ok(stamps)
}

fn open_without_following(path: &Path) -> std::io::Result<std::fs::File> {
    use rustix::fs::{Mode, OFlags};
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
}
