//! A partition's commits in a replicated stream: its ordered input and pulses, and its saved beasts.
//!
//! Each message names the sequence that it must follow. A new holder writes one first, and from then on JetStream
//! refuses the old holder's.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use async_nats::jetstream::Context as JetStream;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{Config, Stream};
use futures::{StreamExt, stream};
use tokio::runtime::Handle;

use crate::engine::Lease;
use crate::nats::Bus;
use crate::store::{Head, Keeper, Record, Records, StoreError, Writer, codec};

const LARGEST_MESSAGE: usize = 256 << 10;
const READ_AT_ONCE: usize = 32;
/// What a message costs the next holder beside its bytes, counted in bytes.
const MESSAGE_WEIGHT: u64 = 2048;

/// Each message starts with these flags. A group of commits that has no `LAST` was never acknowledged.
const FIRST: u8 = 1;
const LAST: u8 = 2;

pub struct Journal {
    jetstream: JetStream,
    stream: Stream,
    subject: String,
    message_bytes: usize,
    lease: Arc<Lease>,
    sequence: AtomicU64,
    /// Of all that the stream holds.
    weight: AtomicU64,
}

impl Journal {
    /// Shuts out the previous holder.
    pub async fn take(bus: &Bus, partition: usize, replicas: usize, lease: Arc<Lease>) -> Result<Arc<Self>> {
        let subject = bus.subjects.of(&format!("cluster.log.{partition}"));
        let name = bus.subjects.stream(&format!("PARTITION_{partition}"));
        let config = Config { name, subjects: vec![subject.clone()], num_replicas: replicas, ..Config::default() };
        let stream = bus.ensure_stream(config).await?;
        let state = &stream.cached_info().state;
        let journal = Self {
            jetstream: bus.jetstream(),
            subject,
            message_bytes: LARGEST_MESSAGE.min(bus.client.max_payload() / 2),
            lease,
            sequence: state.last_sequence.into(),
            weight: (state.bytes + MESSAGE_WEIGHT * state.messages).into(),
            stream,
        };
        journal.append(&[]).await?;
        Ok(Arc::new(journal))
    }

    /// Applies every commit in the stream to an empty store.
    pub async fn replay_into(&self, records: &Records) -> Result<()> {
        let sequences = self.stream.get_info().await?.state.first_sequence..=self.sequence.load(Relaxed);
        let mut messages =
            stream::iter(sequences).map(|sequence| self.stream.get_raw_message(sequence)).buffered(READ_AT_ONCE);
        let mut group = Vec::new();
        while let Some(message) = messages.next().await {
            let payload = message?.payload;
            let (flags, bytes) = payload.split_first().context("the stream holds a message that is not neuler's")?;
            if flags & FIRST != 0 {
                group.clear();
            }
            group.extend_from_slice(bytes);
            if flags & LAST != 0 {
                let commits: Vec<Vec<Record>> = codec::open(&[], &group)?;
                // Others may share this thread, and must renew the leases meanwhile.
                tokio::task::block_in_place(|| commits.iter().try_for_each(|writes| records.apply(writes)))?;
            }
        }
        Ok(())
    }

    async fn append(&self, commits: &[Vec<Record>]) -> Result<()> {
        let sealed = codec::seal(&[], &commits);
        let count = sealed.len().div_ceil(self.message_bytes);
        for (index, bytes) in sealed.chunks(self.message_bytes).enumerate() {
            ensure!(self.lease.is_valid(), "the lease has lapsed");
            let flags = if index == 0 { FIRST } else { 0 } | if index + 1 == count { LAST } else { 0 };
            let message = PublishMessage::build().payload([&[flags], bytes].concat().into());
            let message = message.expected_last_sequence(self.sequence.load(Relaxed));
            let stored = self.jetstream.send_publish(self.subject.clone(), message).await?.await?;
            let expected = self.sequence.fetch_add(1, Relaxed) + 1;
            ensure!(stored.sequence == expected, "another daemon has written to the partition");
            self.weight.fetch_add(bytes.len() as u64 + MESSAGE_WEIGHT, Relaxed);
        }
        Ok(())
    }

    pub fn weight(&self) -> u64 {
        self.weight.load(Relaxed)
    }

    /// Writes every live record into the stream again, between the commits, and then drops all that came before.
    pub async fn snapshot(self: &Arc<Self>, writer: &Writer) -> Result<()> {
        let journal = self.clone();
        let begin =
            writer.visit(move |store| Ok((journal.sequence.load(Relaxed) + 1, journal.weight(), store.last_key())));
        let (start, old_weight, last) = begin.await?;
        let mut after = None;
        while let Some(end) = writer.visit(move |store| store.keep_again(after, last)).await? {
            after = Some(end);
        }
        // To the server, sequence 1 means the whole stream. The fence comes first, so this is at least 2.
        self.stream.purge().sequence(start).await?;
        self.weight.fetch_sub(old_weight, Relaxed);
        Ok(())
    }

    /// sled is then only a cache, and is never synced.
    pub fn keeper(self: &Arc<Self>) -> Box<dyn Keeper> {
        Box::new(Replicator { journal: self.clone(), runtime: Handle::current(), commits: Vec::new() })
    }
}

struct Replicator {
    journal: Arc<Journal>,
    runtime: Handle,
    commits: Vec<Vec<Record>>,
}

impl Keeper for Replicator {
    fn admit(&mut self, writes: &[Record]) -> Result<(), StoreError> {
        self.commits.push(writes.to_vec());
        Ok(())
    }

    /// There is no second try. After any doubt, the partition is rebuilt from what the stream really holds.
    fn secure(&mut self, _: &Records, _: &Head) -> Result<(), StoreError> {
        let appended = self.runtime.block_on(self.journal.append(&std::mem::take(&mut self.commits)));
        appended.map_err(|error| StoreError::Unusable(format!("JetStream did not take a commit: {error:#}")))
    }
}
