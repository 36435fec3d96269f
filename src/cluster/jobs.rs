//! Research jobs through a work queue. One whose worker falls silent goes to another, which carries on from its last step.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy};
use async_nats::jetstream::{AckKind, Message};
use futures::StreamExt;
use neuler_research::{Event, EventKind, Job, Research, Spent, Status};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::sleep;
use uuid::Uuid;

use super::archive::Archive;
use crate::nats::Bus;

const JOBS_PER_DAEMON: usize = 2;
const JOBS_WAITING: i64 = 10_000;
const SILENCE_ALLOWED: Duration = Duration::from_secs(6);
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(1);
const PULL_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
struct Order {
    session_id: Uuid,
    /// Absent for a session that is to continue.
    job: Option<Job>,
}

pub struct Jobs {
    bus: Bus,
    research: Research,
    archive: Archive,
    consumer: PullConsumer,
    /// The sessions that this daemon has worked on, each with its latest attempt.
    attempts: Mutex<HashMap<Uuid, Uuid>>,
    /// One transfer at a time, so that an older copy never lands on a newer.
    transfer: tokio::sync::Mutex<()>,
}

impl Jobs {
    pub async fn start(bus: &Bus, research: &Research, replicas: usize) -> Result<Arc<Self>> {
        let config = Config {
            name: bus.subjects.stream("JOBS"),
            subjects: vec![bus.subjects.of("cluster.job")],
            retention: RetentionPolicy::WorkQueue,
            discard: DiscardPolicy::New,
            max_messages: JOBS_WAITING,
            num_replicas: replicas,
            ..Config::default()
        };
        let workers =
            pull::Config { durable_name: Some("workers".into()), ack_wait: SILENCE_ALLOWED, ..pull::Config::default() };
        let consumer = bus.ensure_stream(config).await?.get_or_create_consumer("workers", workers).await?;
        let (archive, attempts, transfer) =
            (Archive::create(bus, replicas).await?, Mutex::default(), Default::default());
        Ok(Arc::new(Self { bus: bus.clone(), research: research.clone(), archive, consumer, attempts, transfer }))
    }

    pub async fn order(&self, session_id: Uuid, job: Option<Job>) -> Result<()> {
        let (is_new, order) = (job.is_some(), serde_json::to_vec(&Order { session_id, job })?);
        let message = PublishMessage::build().payload(order.into());
        // An action that is sent again after a handover orders its job again.
        let message = if is_new { message.message_id(session_id.to_string()) } else { message };
        self.bus.jetstream().send_publish(self.bus.subjects.of("cluster.job"), message).await?.await?;
        Ok(())
    }

    /// Never returns. A job that cannot start has no session to tell of it, so its failure goes to `refusals`.
    pub async fn work(self: Arc<Self>, refusals: mpsc::UnboundedSender<Event>) {
        let worker = || async {
            loop {
                if let Err(error) = self.take_one(&refusals).await {
                    tracing::debug!("the research queue: {error:#}");
                    sleep(SIGN_OF_LIFE_EVERY).await;
                }
            }
        };
        futures::future::join_all((0..JOBS_PER_DAEMON).map(|_| worker())).await;
    }

    async fn take_one(&self, refusals: &mpsc::UnboundedSender<Event>) -> Result<()> {
        let mut pulled = self.consumer.batch().max_messages(1).expires(PULL_PATIENCE).messages().await?;
        let Some(message) = pulled.next().await.transpose().map_err(|error| anyhow!("{error}"))? else { return Ok(()) };
        if let Ok(order) = serde_json::from_slice(&message.payload) {
            tokio::select! {
                done = self.attempt(order, refusals) => if !done? { return Ok(()) },
                () = show_life(&message) => {}
            }
        }
        message.double_ack().await.map_err(|error| anyhow!("{error}"))
    }

    /// Returns false if another daemon has taken the job over.
    async fn attempt(
        &self,
        Order { session_id: id, job }: Order,
        refusals: &mpsc::UnboundedSender<Event>,
    ) -> Result<bool> {
        let attempt = Uuid::new_v4();
        self.archive.claim(id, attempt).await?;
        self.bring(id, true).await?;
        self.attempts().insert(id, attempt);
        let origin = job.as_ref().map(|job| job.origin.clone()).unwrap_or_default();
        let started = match job {
            Some(job) => self.research.submit(Job { session_id: Some(id), ..job }).await.map(drop),
            None => self.research.resume(id).await,
        };
        if let Err(error) = started {
            let kind = EventKind::Failure { status: Status::Failed, error: format!("{error:#}") };
            refusals.send(Event { session_id: id, origin, spent: Spent::default(), kind }).ok();
        }
        while self.research.is_running(id) {
            sleep(Duration::from_millis(100)).await;
        }
        self.store(id, false).await
    }

    /// Returns false if this daemon's work on the session no longer counts. A person's change always does.
    pub async fn store(&self, id: Uuid, is_by_hand: bool) -> Result<bool> {
        let _turn = self.transfer.lock().await;
        let attempt = self.attempts().get(&id).copied().filter(|_| !is_by_hand);
        self.archive.store(id, &self.research.session_folder(id), attempt).await
    }

    pub async fn fetch(&self, id: Uuid) -> Result<()> {
        self.bring(id, false).await
    }

    async fn bring(&self, id: Uuid, force: bool) -> Result<()> {
        let _turn = self.transfer.lock().await;
        if !self.research.is_running(id) {
            self.archive.fetch(id, &self.research.session_folder(id), force).await?;
        }
        Ok(())
    }

    pub async fn fetch_all(&self) -> Result<()> {
        for id in self.archive.sessions().await? {
            self.fetch(id).await?;
        }
        Ok(())
    }

    fn attempts(&self) -> MutexGuard<'_, HashMap<Uuid, Uuid>> {
        self.attempts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn show_life(message: &Message) {
    loop {
        sleep(SIGN_OF_LIFE_EVERY).await;
        message.ack_with(AckKind::Progress).await.ok();
    }
}
