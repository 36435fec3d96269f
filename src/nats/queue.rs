//! Applies the JetStream queue: in order, and each message once.
//!
//! Each engine stores the mark of the last message that it applied and skips up to it, so the reader can always start
//! again from the front. What has been stored is purged from the stream, which takes the place of acknowledging.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use async_nats::jetstream::stream::Stream;
use bytes::Bytes;
use futures::StreamExt;
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Bus;
use super::refusals::{Refusals, Sent};
use crate::engine::Engine;
use crate::fleet::{Fleet, partition_of};
use crate::store::{QueueMark, codec};

const CHUNK: usize = 4096;
const PULLED_MESSAGES: usize = 2 * CHUNK;
const PULLED_BYTES: usize = 16 << 20;
const PURGE_EVERY: Duration = Duration::from_millis(100);
const CHEAP_PURGE: u64 = 500;
/// About what JetStream keeps beside each message's subject and body.
const STORED_OVERHEAD: usize = 64;
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// How often a broker without JetStream is asked again.
const RECHECK_EVERY: Duration = Duration::from_secs(30);
const HANDOFF_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Queued {
    mark: QueueMark,
    subject: String,
    body: Bytes,
}

impl Queued {
    /// `expected` counts this consumer's deliveries.
    fn of(message: async_nats::jetstream::Message, expected: u64) -> Result<Self> {
        let info = message.info().map_err(|error| anyhow!("{error}"))?;
        ensure!(info.consumer_sequence == expected, "a delivery was lost");
        let mark =
            QueueMark { sequence: info.stream_sequence, published_ns: info.published.unix_timestamp_nanos() as i64 };
        Ok(Self { mark, subject: message.subject.to_string(), body: message.message.payload })
    }
}

/// How far one reader has got.
#[derive(Clone, Copy, Default, PartialEq)]
struct Stored {
    through: u64,
    messages: u64,
    bytes: u64,
}

#[derive(Clone)]
pub struct Queue {
    pub fleet: Arc<Fleet>,
    pub bus: Bus,
    pub refusals: Refusals,
    pub replicas: usize,
    /// Whether the stream holds messages that have been stored.
    needs_purge: watch::Sender<bool>,
}

impl Queue {
    pub fn new(fleet: Arc<Fleet>, bus: Bus, refusals: Refusals, replicas: usize) -> Self {
        Self { fleet, bus, refusals, replicas, needs_purge: watch::Sender::new(false) }
    }

    /// After this, another store that takes over the queue will not apply the same messages again.
    pub async fn purged(&self) {
        self.needs_purge.subscribe().wait_for(|needs_purge| !needs_purge).await.ok();
    }

    /// Never returns.
    pub async fn run(self) {
        let mut reconnects = self.bus.reconnects.clone();
        loop {
            reconnects.mark_unchanged();
            let attempt = async {
                match self.bus.ensure_streams(&self.fleet.settings.nats, self.replicas).await {
                    Ok(stream) => {
                        let ended = self.read(&stream).await;
                        tracing::debug!(?ended, "reading the queue again");
                    }
                    Err(error) if format!("{error:#}").contains("timed out") || self.fleet.peers.is_some() => {}
                    Err(_) => sleep(RECHECK_EVERY).await,
                }
                sleep(RETRY_AFTER).await;
            };
            tokio::select! {
                () = attempt => {}
                Ok(()) = reconnects.changed() => {}
            }
        }
    }

    async fn read(&self, stream: &Stream) -> Result<()> {
        let config = pull::Config {
            deliver_policy: self.start(stream).await,
            ack_policy: AckPolicy::None,
            memory_storage: true,
            num_replicas: 1,
            inactive_threshold: Duration::from_secs(10),
            ..pull::Config::default()
        };
        let consumer = stream.create_consumer(config).await?;
        let pulls = consumer.stream().max_messages_per_batch(PULLED_MESSAGES).max_bytes_per_batch(PULLED_BYTES);
        let messages = pulls.heartbeat(Duration::from_secs(1)).expires(Duration::from_secs(5)).messages().await?;
        let mut chunks = tokio_unconstrained(messages).ready_chunks(CHUNK);
        let (stored, to_purge) = watch::channel(Stored::default());
        let apply = async {
            let mut delivered = 0;
            while let Some(chunk) = chunks.next().await {
                let mut queued = Vec::with_capacity(chunk.len());
                for message in chunk {
                    delivered += 1;
                    queued.push(Queued::of(message?, delivered)?);
                }
                let through = queued.last().map_or(0, |last| last.mark.sequence);
                let bytes: usize =
                    queued.iter().map(|message| message.subject.len() + message.body.len() + STORED_OVERHEAD).sum();
                self.distribute(queued).await?;
                self.needs_purge.send_replace(true);
                stored.send_modify(|stored| {
                    *stored = Stored { through, messages: delivered, bytes: stored.bytes + bytes as u64 }
                });
            }
            Err::<(), _>(anyhow!("the consumer ended"))
        };
        tokio::try_join!(self.purge(stream, to_purge), apply).map(drop)
    }

    /// Past what an engine here shows to be stored, or else from the front.
    async fn start(&self, stream: &Stream) -> DeliverPolicy {
        let Some(mark) = self.fleet.held().iter().map(|engine| engine.stored_mark()).max_by_key(|mark| mark.sequence)
        else {
            return DeliverPolicy::All;
        };
        match stream.get_raw_message(mark.sequence).await {
            // It is still the same stream. Other partitions may lack their parts of that last chunk.
            Ok(message)
                if mark.sequence > CHUNK as u64 && message.time.unix_timestamp_nanos() <= mark.published_ns.into() =>
            {
                DeliverPolicy::ByStartSequence { start_sequence: mark.sequence - CHUNK as u64 }
            }
            _ => DeliverPolicy::All,
        }
    }

    /// nats-server 2.9 drops whole blocks cheaply but single messages slowly, so under load this waits for a lull, or
    /// for a quarter of the queue.
    async fn purge(&self, stream: &Stream, mut stored: watch::Receiver<Stored>) -> Result<()> {
        let capacity =
            u64::try_from(stream.cached_info().config.max_bytes).unwrap_or(self.fleet.settings.nats.queue_bytes as u64);
        let mut purged = Stored::default();
        loop {
            let before = *stored.wait_for(|stored| *stored != purged).await?;
            sleep(PURGE_EVERY).await;
            let now = *stored.borrow();
            if now == before || now.messages - purged.messages <= CHEAP_PURGE || now.bytes - purged.bytes > capacity / 4
            {
                // In two steps: asked to purge past its last message, the server clears the whole stream, and with it any
                // message that arrives just then. Sequence 1 would mean the whole stream too.
                if now.through > 1 {
                    stream.purge().sequence(now.through).await?;
                }
                stream.delete_message(now.through).await.ok();
                purged = now;
                self.needs_purge.send_replace(*stored.borrow() != purged);
            }
        }
    }

    /// Returns once every message is stored.
    async fn distribute(&self, queued: Vec<Queued>) -> Result<()> {
        let partitions = self.fleet.partitions();
        let mut shares: Vec<Vec<Queued>> = (0..partitions).map(|_| Vec::new()).collect();
        for message in queued {
            let beast = self.bus.subjects.beast_in("queue", &message.subject).unwrap_or_default();
            shares[partition_of(&beast, partitions)].push(message);
        }
        let shares = shares.iter().enumerate().filter(|(_, share)| !share.is_empty());
        try_join_all(shares.map(|(partition, share)| self.hand_over(partition, share))).await.map(drop)
    }

    /// In a cluster it tries until the partition has a holder that stores them.
    async fn hand_over(&self, partition: usize, share: &[Queued]) -> Result<()> {
        loop {
            let stored = match &self.fleet.engines()[partition] {
                Some(engine) => self.apply(engine, share).await,
                None => {
                    let (subject, body) = (self.bus.subjects.partition(partition, "queue"), codec::seal(&[], &share));
                    self.bus.ask_within(subject, body.into(), HANDOFF_PATIENCE).await.map(drop).map_err(Into::into)
                }
            };
            if stored.is_ok() || self.fleet.peers.is_none() {
                return stored;
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn apply(&self, engine: &Engine, share: &[Queued]) -> Result<()> {
        let (world, mut messages) = (engine.world(), Vec::with_capacity(share.len()));
        for Queued { mark, subject, body } in share {
            let beast = self.bus.subjects.beast_in("queue", subject);
            let sent = Sent { beast: beast.as_deref(), body, subject: Some(subject), reply: None };
            messages.extend(self.refusals.screen(engine, &world, sent).map(|message| (*mark, message)));
        }
        Ok(engine.enqueue(messages).await?)
    }
}

/// tokio would end each chunk after 128 messages, and each chunk waits for the disk.
fn tokio_unconstrained<S: futures::Stream + Unpin>(mut stream: S) -> impl futures::Stream<Item = S::Item> + Unpin {
    futures::stream::poll_fn(move |context| std::pin::pin!(tokio::task::unconstrained(stream.next())).poll(context))
}
