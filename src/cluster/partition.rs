//! Holding one partition: rebuild it from its stream, run it, and answer for it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use async_nats::{Message, Subscriber};
use bytes::Bytes;
use futures::StreamExt;
use tokio::sync::oneshot;

use super::Member;
use super::journal::Journal;
use crate::api::{self, ApiError};
use crate::engine::{Engine, Lease};
use crate::store::{Records, Store, codec};

const SNAPSHOT_CHECK: Duration = Duration::from_secs(1);

impl Member {
    /// Returns after `release`, with everything saved and sent, or as soon as the partition is lost.
    pub(super) async fn hold(&self, partition: usize, lease: Arc<Lease>, release: oneshot::Receiver<()>) -> Result<()> {
        let scratch = tempfile::Builder::new().prefix(&format!("{partition}-")).tempdir_in(&self.scratch)?;
        let journal = Journal::take(&self.queue.bus, partition, self.queue.replicas, lease.clone()).await?;
        let records = Records::open(scratch.path())?;
        journal.replay_into(&records).await?;
        let store = tokio::task::block_in_place(|| Store::load(records))?.kept_by(journal.keeper());
        let engine = Engine::open(store, Some((partition, lease.clone())), self.deliver.clone()).await?;

        let held = tokio::select! {
            held = self.run(partition, &engine, &journal, release) => held,
            () = lease.lapsed() => Err(anyhow::anyhow!("the lease has lapsed")),
        };
        self.queue.fleet.set(partition, None);
        engine.stop();
        if held.is_err() {
            lease.revoke();
            engine.writer.close().await.ok();
        }
        held
    }

    async fn run(
        &self,
        partition: usize,
        engine: &Arc<Engine>,
        journal: &Arc<Journal>,
        release: oneshot::Receiver<()>,
    ) -> Result<()> {
        let (fleet, bus) = (&self.queue.fleet, &self.queue.bus);
        engine.adopt(fleet.setup()).await?;
        let calls = bus.client.subscribe(bus.subjects.partition(partition, "*")).await?;
        fleet.set(partition, Some(engine.clone()));
        tracing::info!(partition, pulse = engine.pulse(), "holding a partition");
        let until_released = async {
            tokio::select! {
                _ = release => engine.stop(),
                // One reader keeps the queue's order. It hands each partition its part.
                () = self.queue.clone().run(), if partition == 0 => {}
                () = self.answer(engine, calls) => {}
                () = snapshots(engine, journal, fleet.settings.cluster.snapshot_bytes) => {}
            }
            std::future::pending().await
        };
        tokio::select! {
            ended = engine.clone().run(fleet.settings.pulse) => Ok(ended?),
            () = until_released => bail!("the partition stopped"),
        }
    }

    async fn answer(&self, engine: &Arc<Engine>, mut calls: Subscriber) {
        while let Some(call) = calls.next().await {
            // One that has lost the partition keeps quiet, as the new holder is answering too.
            if engine.may_act() {
                tokio::spawn(self.clone().answer_one(engine.clone(), call));
            }
        }
    }

    async fn answer_one(self, engine: Arc<Engine>, call: Message) {
        let bus = &self.queue.bus;
        let Some(reply) = call.reply.clone().filter(|reply| bus.subjects.is_safe_for_replies(reply)) else { return };
        let answer = async {
            let body = bus.gather(&call).await?;
            let answer = match call.subject.rsplit('.').next().unwrap_or_default() {
                "queue" => {
                    let stored = self.queue.apply(&engine, &codec::open::<Vec<_>>(&[], &body)?).await;
                    stored.map(|()| Bytes::new()).map_err(ApiError::unavailable)?
                }
                name => api::answer(&self.queue.fleet, &engine, name, &body).await?,
            };
            bus.offer(answer).await
        };
        let (headers, body) = answer.await.unwrap_or_else(|error| (error.headers(), Bytes::new()));
        bus.client.publish_with_headers(reply, headers, body).await.ok();
    }
}

/// Keeps the stream within twice the size of the last snapshot, or `least_bytes` beyond it.
async fn snapshots(engine: &Engine, journal: &Arc<Journal>, least_bytes: u64) {
    let mut allowed = least_bytes;
    loop {
        tokio::time::sleep(SNAPSHOT_CHECK).await;
        if journal.weight() > allowed {
            match journal.snapshot(&engine.writer).await {
                Ok(()) => allowed = journal.weight() + journal.weight().max(least_bytes),
                Err(error) => tracing::warn!(partition = engine.partition, "a snapshot failed: {error:#}"),
            }
        }
    }
}
