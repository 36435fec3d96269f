//! The way to a store: through its daemon if one is running, or else by opening it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use serde::Serialize;

use crate::api;
use crate::daemon::Card;
use crate::engine::Engine;
use crate::fleet::Fleet;
use crate::nats::{Address, Bus, Patience};
use crate::settings::Settings;
use crate::store::{Folder, StoreError};

/// For a daemon that is starting, or another command, to finish with the folder.
const PATIENCE: Duration = Duration::from_secs(30);

pub enum Link {
    Daemon(Bus),
    Store(Box<Fleet>),
}

enum Found {
    Daemon(Address),
    Folder(Folder),
    Nothing,
}

impl Link {
    pub async fn open(settings: Settings) -> Result<Self> {
        Self::open_or_make(settings, false).await
    }

    pub async fn open_or_make(settings: Settings, make: bool) -> Result<Self> {
        let data = settings.data.display().to_string();
        let folder = match find(&settings).await? {
            Found::Daemon(address) => return Ok(Self::Daemon(address.connect(Patience::None).await?)),
            Found::Folder(folder) if Folder::holds_store(&settings.data) => folder,
            _ if settings.nats.url.is_some() && !(make && settings.sources.has_flag("data")) => {
                return Ok(Self::Daemon(settings.address().connect(Patience::None).await?));
            }
            Found::Folder(folder) if make => folder,
            Found::Nothing if make => Folder::lock(&settings.data, PATIENCE).context(data.clone())?,
            _ => bail!("{data} holds no store yet; `neuler serve` or `neuler replay --data` makes one"),
        };
        let is_new = !Folder::holds_store(&settings.data);
        let store = folder.open().context(data.clone())?;
        let engine = Engine::open(store, None, tokio::sync::mpsc::unbounded_channel().0).await.context(data)?;
        engine.interrupt().await?;
        if is_new {
            engine.adopt(settings.setup()?).await?;
        }
        Ok(Self::Store(Box::new(Fleet::single(settings, engine))))
    }

    /// The broker of a daemon that is, or will be, running.
    pub async fn bus(settings: &Settings) -> Result<Bus> {
        match find(settings).await? {
            Found::Daemon(address) => address,
            _ if settings.nats.url.is_some() => settings.address(),
            _ => bail!(
                "no daemon is running on {}; start one with `neuler serve`, or name a broker with --nats",
                settings.data.display()
            ),
        }
        .connect(Patience::None)
        .await
    }

    /// The daemon that is running on the data folder, if any.
    pub async fn running(settings: &Settings) -> Result<Option<Self>> {
        let Found::Daemon(address) = find(settings).await? else { return Ok(None) };
        Ok(Some(Self::Daemon(address.connect(Patience::None).await?)))
    }

    pub async fn ask(&self, call: &str, request: &impl Serialize) -> Result<Bytes> {
        let body = api::json(request)?;
        Ok(match self {
            Self::Daemon(bus) => bus.ask(bus.subjects.of(&format!("api.{call}")), body).await?,
            Self::Store(fleet) => api::call(fleet, call, body).await?,
        })
    }

    pub async fn close(self) -> Result<()> {
        if let Self::Store(fleet) = self {
            fleet.close().await?;
        }
        Ok(())
    }
}

async fn find(settings: &Settings) -> Result<Found> {
    let (data, sources) = (&settings.data, &settings.sources);
    if (sources.has_flag("nats.url") && !sources.has_flag("data")) || !data.exists() {
        return Ok(Found::Nothing);
    }
    let deadline = Instant::now() + PATIENCE;
    loop {
        match (Folder::lock(data, Duration::ZERO), Card::read(data)) {
            (Ok(folder), _) => {
                Card::remove(data);
                return Ok(Found::Folder(folder));
            }
            (Err(StoreError::InUse), Some(Card { mut address, .. })) => {
                // The card has no password, but the URL that this command was given may.
                if address.token.is_none() && settings.address().public_url() == address.url {
                    address.url = settings.address().url;
                }
                return Ok(Found::Daemon(address));
            }
            (Err(StoreError::InUse), None) if Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            // Another user's folder is no obstacle when there is a broker to ask.
            (Err(StoreError::Unusable(_)), _) if settings.nats.url.is_some() => return Ok(Found::Nothing),
            (Err(error), _) => return Err(error).context(data.display().to_string()),
        }
    }
}
