//! One machine: one engine, on its own disk.

use std::sync::Arc;

use anyhow::Result;
use neuler_brain::Setup;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{DRAIN_PATIENCE, Engines};
use crate::engine::{Delivery, Engine};
use crate::fleet::Fleet;
use crate::nats::Bus;
use crate::nats::queue::Queue;
use crate::nats::refusals::Refusals;
use crate::settings::Settings;
use crate::store::Folder;

pub async fn open(folder: Folder, setup: Setup, deliver: mpsc::UnboundedSender<Delivery>) -> Result<Arc<Engine>> {
    let engine = Engine::open(folder.open()?, None, deliver).await?;
    engine.interrupt().await?;
    engine.adopt(setup).await?;
    Ok(engine)
}

pub async fn start(settings: Settings, engine: Arc<Engine>, bus: &Bus, refusals: &Refusals) -> Engines {
    if let Err(error) = bus.ensure_streams(&settings.nats, 1).await {
        let (queue, actions, cause) =
            (bus.subjects.of("queue.*"), bus.subjects.stream("ACTIONS"), format!("{error:#}"));
        tracing::warn!(%cause, "JetStream is not available, so {queue} and the stream {actions} are off; the core subjects work");
    }
    let (period, stopped) = (settings.pulse, engine.clone());
    let fleet = Arc::new(Fleet::single(settings, engine.clone()));
    let queue = Queue::new(fleet.clone(), bus.clone(), refusals.clone(), 1);
    let reader = tokio::spawn(queue.clone().run());
    let running = tokio::spawn(async move {
        let ended = engine.run(period).await;
        timeout(DRAIN_PATIENCE, queue.purged()).await.ok();
        reader.abort();
        Ok(ended?)
    });
    Engines { fleet, running, stop: Box::new(move || stopped.stop()) }
}
