//! What `doctor` checks around the store. Each check says what it found, or what is wrong and how to mend it.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_nats::jetstream::context::RequestErrorKind;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Link;
use crate::console::Files;
use crate::nats::broker::find_program;
use crate::nats::{Bus, Patience};
use crate::settings::Settings;
use crate::store::folder::free_bytes;

/// The oldest broker that Neuler is tested with.
const OLDEST_NATS: [u32; 3] = [2, 9, 10];
/// Room for the two streams at their default size, and for the store to grow.
const LEAST_FREE_BYTES: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(5);

pub fn disk(settings: &Settings) -> Result<String> {
    let data = std::path::absolute(&settings.data)?;
    let folder = data.ancestors().find(|folder| folder.exists()).unwrap_or(&data);
    let (free, place) = (free_bytes(folder)?, folder.display());
    let found = format!("{:.1} GiB free in {place}", free as f64 / f64::from(1 << 30));
    ensure!(free >= LEAST_FREE_BYTES, "only {found}; the daemon stops when its disk is full");
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)
        .with_context(|| format!("this user cannot write in {place}; run as the daemon's user, or set `data`"))?;
    Ok(found)
}

pub async fn nats_server(settings: &Settings) -> Result<String> {
    if settings.nats.url.is_some() {
        return Ok("not needed, as a broker is named".into());
    }
    let program = find_program(&settings.broker.command)?;
    let run = tokio::process::Command::new(&program).arg("--version").kill_on_drop(true).output();
    let said = async { anyhow::Ok(timeout(PATIENCE, run).await??.stdout) };
    let said = said.await.with_context(|| format!("cannot run {}", program.display()))?;
    let said = String::from_utf8_lossy(&said);
    let version = said.trim().strip_prefix("nats-server: v");
    let version = version.with_context(|| format!("{} is not nats-server", program.display()))?;
    check_version(version)?;
    Ok(format!("{version} at {}", program.display()))
}

fn check_version(version: &str) -> Result<()> {
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    let oldest = OLDEST_NATS.map(|number| number.to_string()).join(".");
    ensure!(numbers[..] >= OLDEST_NATS[..], "nats-server {version} is too old; install {oldest} or later");
    Ok(())
}

/// The running daemon's broker, or else the one that is named. Its own broker is not there until it starts.
async fn connect(settings: &Settings) -> Result<Option<Bus>> {
    Ok(match Link::running(settings).await? {
        Some(Link::Daemon(bus)) => Some(bus),
        _ if settings.nats.url.is_some() => Some(settings.address().connect(Patience::None).await?),
        _ => None,
    })
}

pub async fn broker(settings: &Settings) -> Result<String> {
    let Some(bus) = connect(settings).await? else { return Ok("the daemon will start its own".into()) };
    let info = bus.client.server_info();
    check_version(&info.version)?;
    Ok(format!("connected to nats-server {} on port {}", info.version, info.port))
}

pub async fn jetstream(settings: &Settings) -> Result<String> {
    let bus = connect(settings).await.ok().context("unknown, as the broker cannot be reached")?;
    let Some(bus) = bus else { return Ok("the daemon's own broker will have it".into()) };
    // The client's own `query_account` cannot read the answer of nats-server 2.9.
    match bus.jetstream().request::<_, _, Value>("INFO", &()).await {
        Ok(account) if account["error"].is_null() => Ok(format!("on, with {} streams", account["streams"])),
        Err(error) if error.kind() == RequestErrorKind::TimedOut => bail!("no answer; may this user use $JS.API.INFO?"),
        _ => bail!("off, so there is no queue and no action stream; start nats-server with --jetstream"),
    }
}

pub async fn console(settings: &Settings) -> Result<String> {
    let (wanted, files) = (&settings.console, Files::of(&settings.data));
    if !wanted.enabled {
        return Ok("turned off".into());
    } else if !matches!(Link::running(settings).await, Ok(Some(_))) {
        TcpListener::bind((wanted.address, 0)).with_context(|| format!("cannot listen on {}", wanted.address))?;
        let is_free = wanted.port > 0 && TcpListener::bind((wanted.address, wanted.port)).is_ok();
        return Ok(format!(
            "will be on {}",
            if is_free { format!("port {}", wanted.port) } else { "any free port".into() }
        ));
    }
    let address = files.last_address().context("it did not start; the daemon's log says why")?;
    let answer = timeout(PATIENCE, ask_health(address)).await.unwrap_or_else(|late| Err(late.into()));
    match answer.with_context(|| format!("no answer from http://{address}"))?.split(' ').nth(1) {
        Some("200") => Ok(format!("http://{address} answers, and the pulse beats")),
        Some("503") => bail!("http://{address} answers, but the pulse has stopped; restart the daemon"),
        _ => bail!("something other than the console answers on {address}"),
    }
}

async fn ask_health(address: SocketAddr) -> std::io::Result<String> {
    let (mut stream, mut answer) = (TcpStream::connect(address).await?, String::new());
    stream.write_all(b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n").await?;
    stream.take(4096).read_to_string(&mut answer).await?;
    Ok(answer)
}
