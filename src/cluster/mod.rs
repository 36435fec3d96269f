//! Many daemons on one JetStream.

pub mod archive;
pub mod jobs;
mod journal;
mod partition;
pub mod table;
mod tenant;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use self::table::Leases;
use self::tenant::Tenant;
use crate::daemon::Engines;
use crate::engine::Delivery;
use crate::fleet::Fleet;
use crate::nats::Bus;
use crate::nats::queue::Queue;
use crate::nats::refusals::Refusals;
use crate::settings::Settings;
use crate::store::Folder;

/// For JetStream to elect its leaders when the brokers have only just started.
const JOIN_PATIENCE: Duration = Duration::from_secs(30);

/// What each partition of this daemon needs.
#[derive(Clone)]
struct Member {
    queue: Queue,
    deliver: mpsc::UnboundedSender<Delivery>,
    /// For the partitions' sled stores.
    scratch: PathBuf,
}

/// Three copies on a NATS cluster, unless the settings say otherwise.
pub fn replicas(settings: &Settings, bus: &Bus) -> usize {
    settings.cluster.replicas.unwrap_or(if bus.client.server_info().cluster.is_some() { 3 } else { 1 })
}

pub async fn join(
    settings: Settings,
    bus: &Bus,
    refusals: &Refusals,
    deliver: mpsc::UnboundedSender<Delivery>,
) -> Result<Engines> {
    let (replicas, deadline) = (replicas(&settings, bus), Instant::now() + JOIN_PATIENCE);
    let (leases, partitions) = loop {
        match prepare(&settings, bus, replicas).await {
            Ok(prepared) => break prepared,
            Err(error)
                if Instant::now() > deadline || (replicas == 1 && format!("{error:#}").contains("unavailable")) =>
            {
                bail!("a cluster needs JetStream, with room for {replicas} copies: {error:#}")
            }
            Err(_) => sleep(Duration::from_millis(250)).await,
        }
    };
    if Folder::holds_store(&settings.data) {
        tracing::warn!(
            "the data folder holds a single machine's store, which a cluster does not use; see `neuler cluster import`"
        );
    }
    let scratch = settings.data.join("partitions");
    std::fs::remove_dir_all(&scratch).ok();
    std::fs::create_dir_all(&scratch)?;
    let (term, setup) = (settings.cluster.lease, settings.setup()?);
    let fleet = Arc::new(Fleet::clustered(settings, setup, bus.clone(), partitions));
    let queue = Queue::new(fleet.clone(), bus.clone(), refusals.clone(), replicas);
    let tenant = Tenant::new(Member { queue, deliver, scratch }, leases, term);
    let (stop, stopped) = oneshot::channel();
    Ok(Engines {
        fleet,
        running: tokio::spawn(tenant.run(stopped)),
        stop: Box::new(move || stop.send(()).unwrap_or(())),
    })
}

/// The first daemon fixes the number of partitions for good.
async fn prepare(settings: &Settings, bus: &Bus, replicas: usize) -> Result<(Leases, usize)> {
    bus.ensure_streams(&settings.nats, replicas).await?;
    let leases = Leases::create(bus, replicas).await?;
    let (mut table, revision) = leases.read().await?;
    if table.holders.is_empty() {
        table.holders = vec![None; settings.cluster.partitions];
        leases.write(&table, revision).await?;
    }
    Ok((leases, table.holders.len()))
}
