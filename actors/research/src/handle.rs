//! The way in to the research agents, the same for the command line and the daemon.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use ractor::{Actor, ActorRef};
use tokio::sync::{Semaphore, broadcast, oneshot};
use uuid::Uuid;

use crate::{
    budget::DailyCap,
    compute::Compute,
    contracts::{BudgetChange, Job},
    events::{Event, EventKind},
    manager::{self, Conduct, Services},
    model::Models,
    roster::{Place, Roster},
    session::{HumanReview, Session, Status, Summary},
    settings::Settings,
    store::{OpenSession, Store},
    supervisor::Supervisor,
};

const EVENT_BACKLOG: usize = 1024;

#[derive(Clone)]
pub struct Research {
    services: Arc<Services>,
    supervisor: ActorRef<Conduct>,
    roster: Roster,
}

/// Resolves to the session as its run left it.
pub(crate) type Ending = oneshot::Receiver<Result<Session>>;

impl Research {
    /// Starts the agents for a daemon: with the daily cap, and with heavy work at low priority.
    pub async fn start(settings: Settings, data: &Path) -> Result<Self> {
        Self::spawn(settings, data, true).await
    }

    /// Starts the agents for a command that somebody is waiting for.
    pub(crate) async fn start_in_foreground(settings: Settings, data: &Path) -> Result<Self> {
        Self::spawn(settings, data, false).await
    }

    async fn spawn(settings: Settings, data: &Path, daemon: bool) -> Result<Self> {
        settings.librarian.check()?;
        let store = Store::new(data, settings.lab.max_dataset.0)?;
        let services = Arc::new(Services {
            models: Models::new(&settings.model)?,
            compute: Compute::new(daemon),
            lab: Default::default(),
            daily_cap: daemon.then(|| DailyCap::new(settings.daily_cost_usd, store.root().join("spent-today.json"))),
            turns: Semaphore::new(settings.parallel_sessions.clamp(1, 1024)),
            events: broadcast::channel(EVENT_BACKLOG).0,
            settings,
            store,
        });
        let (supervisor, _) = Actor::spawn(None, Supervisor(services.clone()), ()).await?;
        Ok(Self { services, supervisor, roster: Roster::default() })
    }

    /// Answers as soon as the session is on disk. A job whose `session_id` exists already resumes that session.
    pub async fn submit(&self, job: Job) -> Result<Uuid> {
        match job.session_id {
            Some(id) if self.services.store.exists(id) => self.resume(id).await.map(|()| id),
            _ => Ok(self.begin(job).await?.0),
        }
    }

    /// Carries on from the last step. A finished session announces its result again, and a running one runs on.
    pub async fn resume(&self, id: Uuid) -> Result<()> {
        if !self.is_running(id) {
            self.carry_on(id, |_| Ok(false)).await?;
        }
        Ok(())
    }

    /// Sets new totals for a session that is not running.
    pub async fn change_budget(&self, id: Uuid, change: BudgetChange) -> Result<()> {
        self.with_store(move |store| {
            let mut open = store.open(id)?;
            change.apply(&mut open.session.job.budget);
            open.session.job.budget.check()?;
            open.save()
        })
        .await
    }

    pub fn is_running(&self, id: Uuid) -> bool {
        self.roster.holds(id)
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<Summary>> {
        self.with_store(|store| Ok(store.list())).await
    }

    pub async fn show(&self, id: Uuid) -> Result<Session> {
        self.with_store(move |store| store.read(id)).await
    }

    /// Holds `session.json` and all else that the session needs. Copied to another machine, it continues there.
    pub fn session_folder(&self, id: Uuid) -> PathBuf {
        self.services.store.folder(id)
    }

    /// Copies a session with all its steps, or the first few.
    pub async fn fork(&self, id: Uuid, steps_kept: Option<usize>) -> Result<Uuid> {
        self.with_store(move |store| store.fork(id, steps_kept)).await
    }

    /// Records a person's answer to a result.
    pub async fn review(&self, id: Uuid, accept: bool, note: Option<String>) -> Result<()> {
        let event = self.with_store(move |store| {
            let mut open = store.open(id)?;
            let status = open.session.status;
            ensure!(status.has_result(), "session {id} has no result to review: it is {status}");
            let review = HumanReview { accepted: accept, note, timestamp: Timestamp::now() };
            open.session.status = if accept { Status::Completed } else { Status::Rejected };
            open.session.review = Some(review.clone());
            open.save()?;
            Ok(Event::new(&open.session, EventKind::Reviewed(review)))
        });
        self.services.publish(event.await?);
        Ok(())
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.services.events.subscribe()
    }

    /// The one session whose id starts like this.
    pub async fn find(&self, prefix: &str) -> Result<Uuid> {
        let prefix = prefix.to_owned();
        self.with_store(move |store| store.find(&prefix)).await
    }

    pub(crate) async fn begin(&self, mut job: Job) -> Result<(Uuid, Ending)> {
        job.check()?;
        let id = *job.session_id.get_or_insert_with(Uuid::new_v4);
        let place = self.roster.admit(id)?;
        let open = self.with_store(|store| store.create(job)).await?;
        Ok((id, self.conduct(open, place)?))
    }

    /// Continues a session after `amend` has changed its job and said whether that calls for a new result.
    pub(crate) async fn carry_on(
        &self,
        id: Uuid,
        amend: impl FnOnce(&mut Session) -> Result<bool> + Send + 'static,
    ) -> Result<Ending> {
        let place = self.roster.admit(id)?;
        let open = self.with_store(move |store| {
            let mut open = store.open(id)?;
            if amend(&mut open.session)? || !open.session.status.has_result() {
                open.session.job.check()?;
                open.session.reopen();
                open.save()?;
            }
            Ok(open)
        });
        let open = open.await?;
        if !open.session.status.has_result() {
            return self.conduct(open, place);
        }
        let session = open.release();
        drop(place);
        manager::announce(&self.services, &session);
        let (done, ending) = oneshot::channel();
        drop(done.send(Ok(session)));
        Ok(ending)
    }

    fn conduct(&self, open: OpenSession, place: Place) -> Result<Ending> {
        let (done, ending) = oneshot::channel();
        self.supervisor.cast(Conduct { open, place, done }).map_err(|_| anyhow!("the Research Manager has stopped"))?;
        Ok(ending)
    }

    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.services.store.clone();
        tokio::task::spawn_blocking(move || work(&store)).await?
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn research_goes_on_after_the_manager_or_an_agent_has_died() {
        let data = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(data.path().join("research/inputs")).unwrap();
        std::fs::write(data.path().join("research/inputs/library.csv"), "Title\nOperator splitting").unwrap();
        let settings = json!({"librarian": {"embedding_model": "none"}, "trace": {"url": "none"}});
        let research = Research::start(serde_json::from_value(settings).unwrap(), data.path()).await.unwrap();
        for kill_an_agent in [false, true] {
            let manager = research.supervisor.get_children().remove(0);
            let victim = if kill_an_agent { manager.get_children().remove(0) } else { manager.clone() };
            victim.kill();
            manager.wait(None).await.unwrap();

            let job = json!({"task": "splitting", "solution_type": "A", "corpus": "library.csv", "no_llm": true});
            let (_, ending) = research.begin(serde_json::from_value(job).unwrap()).await.unwrap();
            assert_eq!(ending.await.unwrap().unwrap().result["papers"][0]["title"], "Operator splitting");
        }
    }
}
