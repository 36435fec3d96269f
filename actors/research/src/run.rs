//! A session at work: the one object through which agents record steps, spend money and report progress.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    budget::{OutOfBudget, utc_today},
    contracts::Job,
    events::{Event, EventKind},
    files,
    manager::{Agents, Services},
    session::{Session, Step},
    store::OpenSession,
    trace::Trace,
};

#[derive(Clone)]
pub struct Run(Arc<Shared>);

pub struct Shared {
    pub services: Arc<Services>,
    pub agents: Arc<Agents>,
    pub job: Job,
    pub folder: PathBuf,
    pub trace: Trace,
    started: Instant,
    time_spent_before_min: f64,
    /// Taken when the run ends, so that a straggler can neither write nor keep the lock.
    open: Mutex<Option<OpenSession>>,
}

impl std::ops::Deref for Run {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// Money set aside for a call. It stays spent unless it is settled.
pub struct Reservation {
    cost_usd: f64,
    day: Date,
}

impl Run {
    pub fn new(open: OpenSession, services: Arc<Services>, agents: Arc<Agents>) -> Self {
        Self(Arc::new(Shared {
            trace: Trace::new(&services.settings.trace, open.session.session_id),
            services,
            agents,
            job: open.session.job.clone(),
            folder: open.folder.clone(),
            started: Instant::now(),
            time_spent_before_min: open.session.spent.time_min.max(0.0),
            open: Mutex::new(Some(open)),
        }))
    }

    /// Does `work` once: its output is saved, and answers any later step with the same agent, name and input.
    /// Steps may nest and may run side by side.
    pub async fn step<T: Serialize + DeserializeOwned>(
        &self,
        agent: &str,
        name: &str,
        input: &impl Serialize,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let input = serde_json::to_value(input)?;
        let recalled = self.with_session(|open| {
            let same = |step: &&Step| step.agent == agent && step.name == name && step.input == input;
            let step = open.session.steps.iter().find(same);
            Ok(step.map(|step| Deserialize::deserialize(&step.output)).transpose()?)
        });
        if let Some(output) = recalled.with_context(|| format!("cannot read the saved step {name:?}"))? {
            return Ok(output);
        }

        self.progress(format!("{agent}: {name}"));
        let started = Timestamp::now();
        let output = work.await;
        let error = output.as_ref().err().map(|error| format!("{error:#}"));
        self.trace.record(&format!("{agent}: {name}"), started, error, || json!({"neuler.agent": agent}));
        let output = output?;

        let (agent, name) = (agent.to_owned(), name.to_owned());
        let saved = serde_json::to_value(&output)?;
        let step = Step { agent: agent.clone(), name: name.clone(), input, output: saved, timestamp: Timestamp::now() };
        let event = self.update(move |session| {
            session.steps.push(step);
            Ok(Event::new(session, EventKind::Step { index: session.steps.len() - 1, agent, name }))
        });
        self.services.publish(event.await?);
        Ok(output)
    }

    pub fn progress(&self, message: impl Into<String>) {
        let kind = EventKind::Progress { message: message.into() };
        if let Ok(event) = self.with_session(|open| Ok(Event::new(&open.session, kind))) {
            self.services.publish(event);
        }
    }

    /// Writes a file in the session's folder and lists it among the artifacts.
    pub async fn write_artifact(&self, name: &str, content: impl Into<Vec<u8>>) -> Result<()> {
        files::check_relative(name)?;
        let (path, content) = (self.folder.join(name), content.into());
        tokio::task::spawn_blocking(move || files::write_atomically(&path, &content)).await??;
        self.list_artifact(Path::new(name))
    }

    /// Lists a file that is in the session's folder already. The list is saved with the next step or the result.
    pub fn list_artifact(&self, relative: &Path) -> Result<()> {
        self.with_session(|open| {
            if !open.session.artifacts.iter().any(|listed| listed == relative) {
                open.session.artifacts.push(relative.to_owned());
            }
            Ok(())
        })
    }

    /// The session's own copy of an input file that the job names.
    pub async fn input(&self, name: &str) -> Result<PathBuf> {
        let id = self.with_session(|open| Ok(open.session.session_id))?;
        let (store, name) = (self.services.store.clone(), name.to_owned());
        tokio::task::spawn_blocking(move || store.input(id, &name)).await?
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_secs_f64((self.job.budget.time_min - self.time_spent_min()).max(0.0) * 60.0)
    }

    /// Sets aside the most that a call can cost, or stops the session if a cap has no room for it.
    pub async fn reserve(&self, cost_usd: f64) -> Result<Reservation> {
        let reservation = Reservation { cost_usd, day: utc_today() };
        self.spend(reservation.day, cost_usd, true).await?;
        Ok(reservation)
    }

    pub async fn settle(&self, reservation: Reservation, billed_usd: f64) -> Result<()> {
        self.spend(reservation.day, billed_usd - reservation.cost_usd, false).await
    }

    async fn spend(&self, day: Date, cost_usd: f64, reserving: bool) -> Result<()> {
        if cost_usd == 0.0 {
            return Ok(());
        }
        let services = self.services.clone();
        self.update(move |session| {
            let (spent, limit) = (session.spent.cost_usd, session.job.budget.cost_usd);
            ensure!(
                !reserving || spent + cost_usd <= limit,
                OutOfBudget(format!(
                    "the next model call could cost ${cost_usd:.4}, and ${spent:.4} of ${limit} is spent; \
                     continue with a larger --cost"
                ))
            );
            if let Some(cap) = &services.daily_cap {
                cap.add(day, cost_usd, reserving)?;
            }
            session.spent.cost_usd = (spent + cost_usd).max(0.0);
            Ok(())
        })
        .await
    }

    /// Ends the run and hands back its session.
    pub fn close(&self) -> Result<OpenSession> {
        self.with_session(|_| Ok(()))?;
        self.open.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take().context("the session has ended")
    }

    fn time_spent_min(&self) -> f64 {
        self.time_spent_before_min + self.started.elapsed().as_secs_f64() / 60.0
    }

    fn with_session<T>(&self, use_it: impl FnOnce(&mut OpenSession) -> Result<T>) -> Result<T> {
        let mut open = self.open.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let open = open.as_mut().context("the session has ended")?;
        open.session.spent.time_min = self.time_spent_min();
        use_it(open)
    }

    async fn update<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let run = self.clone();
        let change_and_save =
            |open: &mut OpenSession| change(&mut open.session).and_then(|out| open.save().map(|()| out));
        tokio::task::spawn_blocking(move || run.with_session(change_and_save)).await?
    }
}
