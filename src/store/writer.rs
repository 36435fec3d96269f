//! The one thread that owns the store. Commits that queue up while it is busy share a sync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};

use tokio::sync::{oneshot, watch};

use super::{Commit, Store, StoreError};

/// Bounds how long the first commit of a group waits for the sync.
const LARGEST_GROUP: usize = 64;

type Then = Box<dyn FnOnce() + Send>;

enum Job {
    Commit(Option<Box<Commit>>, Then),
    Visit(Box<dyn FnOnce(&mut Store) + Send>),
    Close,
}

#[derive(Clone)]
pub struct Writer {
    jobs: mpsc::Sender<Job>,
    /// Commits that are not yet safe.
    unsafe_commits: Arc<AtomicUsize>,
    /// Set when the thread has ended and has let go of the store.
    end: watch::Receiver<Option<StoreError>>,
}

impl Writer {
    pub fn start(store: Store) -> Result<Self, StoreError> {
        let ((jobs, inbox), (ended, end)) = (mpsc::channel(), watch::channel(None));
        std::thread::Builder::new().name("store".into()).spawn(move || {
            let cause = match catch_unwind(AssertUnwindSafe(|| serve(store, inbox))) {
                Ok(result) => result.err().unwrap_or(StoreError::Closed),
                Err(_) => StoreError::Unusable("sled failed".into()),
            };
            ended.send_replace(Some(cause));
        })?;
        Ok(Self { jobs, unsafe_commits: Arc::default(), end })
    }

    /// Calls `then` once this commit and all before it are safe. If the store fails first, `then` is dropped.
    pub fn commit(&self, commit: Option<Commit>, then: impl FnOnce() + Send + 'static) {
        let unsafe_commits = self.unsafe_commits.clone();
        unsafe_commits.fetch_add(1, SeqCst);
        let then = move || {
            unsafe_commits.fetch_sub(1, SeqCst);
            then();
        };
        self.jobs.send(Job::Commit(commit.map(Box::new), Box::new(then))).ok();
    }

    pub fn is_idle(&self) -> bool {
        self.unsafe_commits.load(SeqCst) == 0
    }

    /// Fails once the store has.
    pub fn check(&self) -> Result<(), StoreError> {
        self.end.borrow().clone().map_or(Ok(()), Err)
    }

    /// Takes its place in the queue at once, and runs when all before it is safe. It holds up commits, so keep it short.
    pub fn visit<R: Send + 'static, F>(&self, visit: F) -> impl Future<Output = Result<R, StoreError>> + use<R, F>
    where
        F: FnOnce(&mut Store) -> Result<R, StoreError> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        self.jobs.send(Job::Visit(Box::new(move |store| drop(sender.send(visit(store)))))).ok();
        let visited = self.answer(receiver);
        async { visited.await? }
    }

    /// What a job sends or, if the store fails first and drops the job, the cause.
    pub fn answer<T>(&self, receiver: oneshot::Receiver<T>) -> impl Future<Output = Result<T, StoreError>> + use<T> {
        let writer = self.clone();
        async move {
            match receiver.await {
                Ok(answer) => Ok(answer),
                Err(_) => Err(writer.ended().await),
            }
        }
    }

    pub async fn ended(&self) -> StoreError {
        let mut end = self.end.clone();
        end.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone()).unwrap_or(StoreError::Closed)
    }

    pub async fn close(&self) -> Result<(), StoreError> {
        self.jobs.send(Job::Close).ok();
        match self.ended().await {
            StoreError::Closed => Ok(()),
            failure => Err(failure),
        }
    }
}

#[derive(Default)]
struct Group {
    waiting: Vec<Then>,
    has_written: bool,
}

impl Group {
    fn finish(&mut self, store: &mut Store) -> Result<(), StoreError> {
        if std::mem::take(&mut self.has_written) {
            store.secure()?;
        }
        self.waiting.drain(..).for_each(|then| then());
        Ok(())
    }
}

fn serve(mut store: Store, jobs: mpsc::Receiver<Job>) -> Result<(), StoreError> {
    let mut group = Group::default();
    while let Ok(first) = jobs.recv() {
        for job in std::iter::once(first).chain(jobs.try_iter()).take(LARGEST_GROUP) {
            match job {
                Job::Commit(commit, then) => {
                    group.has_written |= commit.is_some();
                    commit.map_or(Ok(()), |commit| store.commit(*commit))?;
                    group.waiting.push(then);
                }
                Job::Visit(visit) => {
                    group.finish(&mut store)?;
                    visit(&mut store);
                }
                Job::Close => return group.finish(&mut store),
            }
        }
        group.finish(&mut store)?;
    }
    Ok(())
}
