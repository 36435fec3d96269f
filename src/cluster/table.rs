//! The leases: one value in a key-value bucket, which each daemon changes only if nobody else just has.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use async_nats::jetstream::kv;
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use serde::{Deserialize, Serialize};

use crate::nats::Bus;

const KEY: &str = "leases";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Each daemon renews its leases by counting up.
    pub daemons: BTreeMap<String, u64>,
    /// By partition.
    pub holders: Vec<Option<String>>,
}

impl Table {
    pub fn held_by<'t>(&'t self, daemon: &'t str) -> impl DoubleEndedIterator<Item = usize> + 't {
        (0..self.holders.len()).filter(move |&partition| self.holders[partition].as_deref() == Some(daemon))
    }

    /// Shares differ by one at most, and the larger go to those who hold most, so that few partitions move.
    pub fn share_of(&self, daemon: &str) -> usize {
        let mut daemons: Vec<_> = self.daemons.keys().collect();
        daemons.sort_by_key(|daemon| std::cmp::Reverse(self.held_by(daemon).count()));
        let Some(rank) = daemons.iter().position(|other| *other == daemon) else { return 0 };
        self.holders.len() / daemons.len() + usize::from(rank < self.holders.len() % daemons.len())
    }

    pub fn claim_share(&mut self, daemon: &str) {
        let missing = self.share_of(daemon).saturating_sub(self.held_by(daemon).count());
        let free = self.holders.iter_mut().filter(|holder| holder.is_none());
        free.take(missing).for_each(|holder| *holder = Some(daemon.into()));
    }

    pub fn remove(&mut self, daemon: &str) {
        self.daemons.remove(daemon);
        self.holders.iter_mut().for_each(|holder| drop(holder.take_if(|holder| holder == daemon)));
    }
}

pub struct Leases(kv::Store);

impl Leases {
    pub async fn create(bus: &Bus, replicas: usize) -> Result<Self> {
        // The client's own call for this fails on nats-server 2.9.
        let bucket = bus.subjects.stream("LEASES");
        let config = Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            num_replicas: replicas,
            ..Config::default()
        };
        bus.ensure_stream(config).await?;
        Self::open(bus).await
    }

    pub async fn open(bus: &Bus) -> Result<Self> {
        Ok(Self(
            bus.jetstream()
                .get_key_value(bus.subjects.stream("LEASES"))
                .await
                .context("no cluster is on this broker")?,
        ))
    }

    /// The table and its revision. Both are empty for a new cluster.
    pub async fn read(&self) -> Result<(Table, u64)> {
        let Some(entry) = self.0.entry(KEY).await? else { return Ok(Default::default()) };
        Ok((serde_json::from_slice(&entry.value).context("the table of leases is unreadable")?, entry.revision))
    }

    /// Fails if the table is no longer at that revision.
    pub async fn write(&self, table: &Table, revision: u64) -> Result<()> {
        self.0.update(KEY, serde_json::to_vec(table)?.into(), revision).await?;
        Ok(())
    }
}
