//! `cluster status` and `cluster import`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::Link;
use super::output::Output;
use super::text::{self, items, plain};
use crate::api::beasts::{One, Search};
use crate::api::portable::Parcel;
use crate::cluster::table::Leases;
use crate::limits::PAGE_ROWS;
use crate::nats::Bus;
use crate::settings::{Settings, Sources};

const COLUMNS: [&str; 7] = ["partition", "pulse", "lag_ms", "queued", "beasts", "stimuli", "holder"];
const MOVED_AT_ONCE: usize = 32;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show who holds each partition, and how far behind it is
    Status,
    /// Copy every beast of a stopped single-machine store into the cluster
    Import {
        /// The store's data folder
        folder: PathBuf,
        /// Overwrite beasts that the cluster has already
        #[arg(long)]
        replace: bool,
    },
}

impl Command {
    pub async fn run(self, settings: Settings, output: Output) -> Result<()> {
        let bus = Link::bus(&settings).await?;
        let leases = Leases::open(&bus).await?;
        match self {
            Self::Status => output.show(status(&bus, &leases).await?.to_string().as_bytes(), table),
            Self::Import { folder, replace } => {
                let mut source = Settings { data: folder, sources: Sources::default(), ..settings };
                source.nats.url = None;
                let store = Link::open(source).await?;
                ensure!(matches!(store, Link::Store(_)), "a daemon is using that folder; stop it first");
                let moved = import(&store, &Link::Daemon(bus), replace).await;
                store.close().await?;
                output.show(moved?.to_string().as_bytes(), text::fields)
            }
        }
    }
}

async fn status(bus: &Bus, leases: &Leases) -> Result<Value> {
    let (table, _) = leases.read().await?;
    let partitions = table.holders.iter().enumerate().map(async |(partition, holder)| {
        let answer =
            bus.ask_within(bus.subjects.partition(partition, "status"), Bytes::new(), Duration::from_secs(1)).await;
        let mut row: Value = answer.ok().and_then(|answer| serde_json::from_slice(&answer).ok()).unwrap_or_default();
        row["serving"] = row.is_object().into();
        (row["partition"], row["holder"]) = (partition.into(), json!(holder));
        row
    });
    let queue = bus.jetstream().get_stream(bus.subjects.stream("QUEUE")).await.ok();
    Ok(json!({
        "daemons": table.daemons.keys().collect::<Vec<_>>(),
        "queued": queue.map(|queue| queue.cached_info().state.messages),
        "partitions": join_all(partitions).await,
    }))
}

fn table(status: &Value) -> String {
    let line = |cells: [String; 7]| {
        format!("{}  {}", cells[..6].iter().map(|cell| format!("{cell:>10}")).collect::<String>(), cells[6])
    };
    let rows = items(&status["partitions"]).iter().map(|row| {
        line(COLUMNS.map(|column| plain(&row[column]))) + if row["serving"] == true { "" } else { " (not serving)" }
    });
    let summary =
        format!("{} daemons; {} stimuli wait in the queue", items(&status["daemons"]).len(), plain(&status["queued"]));
    [summary, line(COLUMNS.map(Into::into))].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

async fn import(store: &Link, cluster: &Link, replace: bool) -> Result<Value> {
    let (mut search, mut beasts, mut frames) = (Search { limit: Some(PAGE_ROWS), ..Search::default() }, 0, 0);
    loop {
        let page: Value = serde_json::from_slice(&store.ask("beasts", &search).await?)?;
        let names: Vec<_> = items(&page["beasts"]).iter().filter_map(|beast| beast["beast"].as_str()).collect();
        let moves = stream::iter(&names).map(async |&name| {
            let parcel: Parcel = serde_json::from_slice(&store.ask("export", &One { beast: name.into() }).await?)?;
            let imported = cluster
                .ask("import", &Parcel { replace, ..parcel })
                .await
                .with_context(|| format!("cannot move {name}"))?;
            anyhow::Ok(serde_json::from_slice::<Value>(&imported)?["frames"].as_u64().unwrap_or(0))
        });
        let mut moves = moves.buffer_unordered(MOVED_AT_ONCE);
        while let Some(count) = moves.next().await {
            (beasts, frames) = (beasts + 1, frames + count?);
        }
        search.after = names.last().map(|&name| name.into());
        if page["more"] != true {
            return Ok(json!({ "beasts": beasts, "frames": frames }));
        }
    }
}
