//! Keeps one daemon's leases, and holds the partitions that they name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::Member;
use super::table::{Leases, Table};
use crate::engine::Lease;

const LEAVE_PATIENCE: Duration = Duration::from_secs(30);
const RETRY_HOLDING_AFTER: Duration = Duration::from_millis(200);
/// Renewals in the time of one lease.
const RENEWALS: u32 = 10;

struct Holding {
    lease: Arc<Lease>,
    /// Taken when the partition is being handed over.
    release: Option<oneshot::Sender<()>>,
}

pub(super) struct Tenant {
    name: String,
    member: Member,
    leases: Leases,
    term: Duration,
    holdings: BTreeMap<usize, Holding>,
    running: JoinSet<usize>,
    /// Handed over, and yet to be struck from the table.
    released: BTreeSet<usize>,
    /// Each other daemon's count, and for how long this one has seen it stand still.
    silences: BTreeMap<String, (u64, Duration)>,
    renewed: Instant,
    leaving_since: Option<Instant>,
}

impl Tenant {
    pub fn new(member: Member, leases: Leases, term: Duration) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self {
            name: format!("{host}/{}/{:04x}", std::process::id(), uuid::Uuid::new_v4().as_fields().1),
            member,
            leases,
            term,
            holdings: BTreeMap::new(),
            running: JoinSet::new(),
            released: BTreeSet::new(),
            silences: BTreeMap::new(),
            renewed: Instant::now(),
            leaving_since: None,
        }
    }

    pub async fn run(mut self, mut stop: oneshot::Receiver<()>) -> Result<()> {
        let bus = self.member.queue.bus.clone();
        let subject = bus.subjects.of("cluster.changed");
        let mut changes = bus.client.subscribe(subject.clone()).await?;
        loop {
            let mut pause = self.term / RENEWALS;
            match timeout(self.term / 3, self.renew()).await {
                Ok(Ok(true)) => drop(bus.client.publish(subject.clone(), Default::default()).await),
                Ok(Ok(false)) => {}
                // Most often another daemon wrote first, so try again soon, and out of step with it.
                Ok(Err(_)) => pause = Duration::from_millis(5 + u64::from(uuid::Uuid::new_v4().as_bytes()[0] % 40)),
                Err(_) => pause = Duration::ZERO,
            }
            if let Some(since) = self.leaving_since.filter(|_| self.holdings.is_empty())
                && (self.released.is_empty() || self.renewed.elapsed() > self.term || since.elapsed() > LEAVE_PATIENCE)
            {
                return Ok(());
            }
            tokio::select! {
                () = sleep(pause) => {}
                _ = changes.next() => {}
                Some(ended) = self.running.join_next() => {
                    let partition = ended?;
                    if self.holdings.remove(&partition).is_some_and(|holding| holding.release.is_none()) {
                        self.released.insert(partition);
                    }
                }
                _ = &mut stop, if self.leaving_since.is_none() => {
                    self.leaving_since = Some(Instant::now());
                    self.holdings.values_mut().for_each(Holding::hand_over);
                }
            }
        }
    }

    /// Returns whether it changed anything but its own count.
    async fn renew(&mut self) -> Result<bool> {
        let began = Instant::now();
        let (before, revision) = self.leases.read().await?;
        anyhow::ensure!(before.holders.len() == self.member.queue.fleet.partitions(), "the table of leases is gone");
        // Time in which this daemon could not renew either does not count against the others.
        let watched = began.duration_since(self.renewed).min(3 * self.term / RENEWALS);
        let silence = |(daemon, &count): (&String, &u64)| {
            let known = self.silences.get(daemon).filter(|(seen, _)| *seen == count);
            (daemon.clone(), (count, known.map_or(Duration::ZERO, |(_, silence)| *silence + watched)))
        };
        let silences: BTreeMap<_, _> =
            before.daemons.iter().filter(|(daemon, _)| **daemon != self.name).map(silence).collect();

        let mut table = before.clone();
        silences.iter().filter(|(_, (_, silence))| *silence >= self.term).for_each(|(daemon, _)| table.remove(daemon));
        for &partition in &self.released {
            table.holders[partition].take_if(|holder| *holder == self.name);
        }
        *table.daemons.entry(self.name.clone()).or_default() += 1;
        match self.leaving_since {
            Some(_) if self.holdings.is_empty() => table.remove(&self.name),
            Some(_) => {}
            None => table.claim_share(&self.name),
        }
        self.leases.write(&table, revision).await?;
        (self.renewed, self.silences) = (began, silences);
        self.released.clear();
        self.follow(&table);
        Ok(table.holders != before.holders || table.daemons.keys().ne(before.daemons.keys()))
    }

    /// Starts and stops partitions to match the table.
    fn follow(&mut self, table: &Table) {
        // It ends a little before the others would call it over.
        let until = self.renewed + self.term - 2 * self.term / RENEWALS;
        let mine: Vec<_> = table.held_by(&self.name).collect();
        for (partition, holding) in &self.holdings {
            if mine.contains(partition) { holding.lease.extend(until) } else { holding.lease.revoke() }
        }
        let share = if self.leaving_since.is_some() { 0 } else { table.share_of(&self.name) };
        for (rank, partition) in mine.into_iter().enumerate() {
            match self.holdings.get_mut(&partition) {
                Some(holding) if rank >= share => holding.hand_over(),
                Some(_) => {}
                None if rank >= share => drop(self.released.insert(partition)),
                None => self.start(partition, until),
            }
        }
    }

    fn start(&mut self, partition: usize, until: Instant) {
        let (member, lease, (release, released)) =
            (self.member.clone(), Arc::new(Lease::until(until)), oneshot::channel());
        self.holdings.insert(partition, Holding { lease: lease.clone(), release: Some(release) });
        self.running.spawn(async move {
            match member.hold(partition, lease, released).await {
                Ok(()) => tracing::info!(partition, "handed a partition over"),
                Err(error) => {
                    tracing::warn!(partition, "lost a partition: {error:#}");
                    sleep(RETRY_HOLDING_AFTER).await;
                }
            }
            partition
        });
    }
}

impl Holding {
    fn hand_over(&mut self) {
        self.release.take().map(|release| release.send(()));
    }
}
