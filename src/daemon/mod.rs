//! `neuler serve`: starts the parts, and stops them in the order that loses nothing.

mod card;
pub mod health;
pub mod research;
mod single;
mod systemd;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use card::Card;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;

use self::research::Laboratory;
use crate::engine::Delivery;
use crate::fleet::Fleet;
use crate::nats::broker::OwnBroker;
use crate::nats::gateway::Gateway;
use crate::nats::publisher::Publisher;
use crate::nats::refusals::Refusals;
use crate::nats::{Address, Bus, Patience, service};
use crate::settings::Settings;
use crate::store::Folder;
use crate::{api, cluster};

/// A command may be holding the folder for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
/// For each step of a stop that needs the broker.
const DRAIN_PATIENCE: Duration = Duration::from_secs(2);

/// What a running daemon's parts share.
#[derive(Clone)]
pub struct Daemon {
    pub fleet: Arc<Fleet>,
    pub bus: Bus,
    pub refusals: Refusals,
    pub laboratory: Laboratory,
}

/// The engines at work. `running` ends after `stop`, or at a failure.
pub struct Engines {
    pub fleet: Arc<Fleet>,
    pub running: JoinHandle<Result<()>>,
    pub stop: Box<dyn FnOnce() + Send>,
}

pub async fn serve(settings: Settings, on_ready: impl FnOnce(&Daemon, Option<&OwnBroker>)) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut told_to_stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let mut hangup = signal(SignalKind::hangup())?;
    let (data, setup) = (settings.data.clone(), settings.setup()?);
    let in_folder = || data.display().to_string();
    let folder = Folder::lock(&data, LOCK_PATIENCE).with_context(in_folder)?;
    Card::remove(&data);

    let (deliver, deliveries) = mpsc::unbounded_channel();
    // One machine's store is opened first, so that its faults show even when the broker is away.
    let (_cluster_folder, engine) = match settings.cluster.enabled {
        true => (Some(folder), None),
        false => (None, Some(single::open(folder, setup, deliver.clone()).await.with_context(in_folder)?)),
    };
    ensure!(
        engine.is_some() || settings.nats.url.is_some(),
        "a cluster needs a broker that its daemons share: give --nats URL"
    );

    let own_broker = settings.nats.url.is_none().then(|| OwnBroker::start(&settings)).transpose()?;
    let address = own_broker.as_ref().map_or_else(|| settings.address(), |own| own.address.clone());
    let bus = tokio::select! {
        bus = address.connect(Patience::Endless) => bus?,
        () = told_to_stop() => return Ok(()),
    };
    let (refusals, mut tasks) = (Refusals::start(bus.clone(), settings.limits), JoinSet::new());
    let Engines { fleet, mut running, stop } = match engine {
        Some(engine) => single::start(settings, engine, &bus, &refusals).await,
        None => cluster::join(settings, &bus, &refusals, deliver).await?,
    };

    let laboratory = Laboratory::start(&fleet, &bus, &refusals).await?;
    let daemon = Daemon { fleet, bus, refusals, laboratory };
    let (stop_intake, intake) = daemon.listen(&mut tasks, deliveries).await?;
    // In a cluster, this waits until every partition has a holder.
    if let Err(error) = api::call(&daemon.fleet, "status", Default::default()).await {
        tracing::warn!("{error}");
    }
    let address = Address { url: address.public_url(), ..address };
    tracing::info!(nats = %address.url, data = %data.display(), "serving");
    Card { pid: std::process::id(), address }.write(&data)?;
    on_ready(&daemon, own_broker.as_ref());
    tasks.spawn(systemd::attend(daemon.fleet.clone()));

    let ended = loop {
        tokio::select! {
            ended = &mut running => break ended,
            _ = hangup.recv() => daemon.reload().await,
            () = told_to_stop() => {
                tracing::info!("stopping");
                systemd::stopping();
                // The client's own drain drops what is still on its way from the broker.
                daemon.catch_up().await;
                stop_intake.send(()).ok();
                timeout(DRAIN_PATIENCE, intake).await.ok();
                stop();
                break running.await;
            }
        }
    };
    Card::remove(&data);
    daemon.catch_up().await;
    daemon.bus.is_closing.store(true, Relaxed);
    ended?.with_context(in_folder)
}

impl Daemon {
    /// Returns once the broker knows of every subscription. The rest is the way to stop the gateway, and its end.
    async fn listen(
        &self,
        tasks: &mut JoinSet<()>,
        deliveries: mpsc::UnboundedReceiver<Delivery>,
    ) -> Result<(oneshot::Sender<()>, JoinHandle<()>)> {
        let Self { fleet, bus, refusals, laboratory } = self.clone();
        tasks.spawn(Publisher::new(bus.clone()).await?.run(deliveries, laboratory.clone()));

        let service = service::start(&bus).await?;
        let asked = fleet.clone();
        let answer = move |call, body| {
            let fleet = asked.clone();
            async move { api::call(&fleet, call, body).await }
        };
        tasks.spawn(service::serve(&bus, &service, "api", &api::CALLS, answer).await?);
        let answer = move |call, body| {
            let laboratory = laboratory.clone();
            async move { laboratory.call(call, body).await }
        };
        let research = service::serve(&bus, &service, "research", &research::CALLS, answer).await?;
        tasks.spawn(async move {
            let _service = service;
            research.await;
        });
        tasks.spawn(sleep_on_schedule(fleet.clone()));

        let gateway = Gateway { fleet, bus: bus.clone(), refusals };
        let (stimuli, (stop, stopped)) = (gateway.subscribe().await?, oneshot::channel());
        let intake = tokio::spawn(gateway.run(stimuli, stopped));
        timeout(10 * DRAIN_PATIENCE, bus.round_trip())
            .await
            .context("the broker does not let this user use _INBOX subjects")??;
        Ok((stop, intake))
    }

    async fn catch_up(&self) {
        if self.bus.is_connected() {
            timeout(DRAIN_PATIENCE, self.bus.round_trip()).await.ok();
        }
    }

    async fn reload(&self) {
        let reloaded = async {
            let setup = self.fleet.reread_setup()?;
            for engine in self.fleet.held() {
                engine.adopt(setup.clone()).await?;
            }
            anyhow::Ok(())
        };
        match reloaded.await {
            Ok(()) => tracing::info!("reloaded the genome"),
            Err(error) => tracing::error!("the genome was not reloaded, and the old one stays in force: {error:#}"),
        }
    }
}

async fn sleep_on_schedule(fleet: Arc<Fleet>) {
    let every = fleet.settings.sleep.every;
    while !every.is_zero() {
        // By the calendar, so that a daemon that is restarted often still sleeps.
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        tokio::time::sleep(every - Duration::from_nanos((now.as_nanos() % every.as_nanos()) as u64)).await;
        for engine in fleet.held() {
            match api::answer(&fleet, &engine, "sleep", &[]).await {
                Ok(tally) => tracing::debug!(tally = %String::from_utf8_lossy(&tally), "slept"),
                Err(error) => tracing::warn!(%error, "sleep failed"),
            }
        }
    }
}
