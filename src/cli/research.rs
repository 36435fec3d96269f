//! The research commands, with what they need from the beasts and the daemon.

use std::io::Write;

use anyhow::Result;
use neuler_research::Research;
use neuler_research::cli::{Command, run as run_agents};
use serde_json::json;
use uuid::Uuid;

use super::output::Output;
use super::text::plain;
use super::{Link, csv};
use crate::api;
use crate::cluster::archive::Archive;
use crate::nats::Bus;
use crate::settings::Settings;

pub async fn run(mut command: Command, settings: Settings, output: Output) -> Result<()> {
    if matches!(command, Command::Session(_))
        && let Some(Link::Daemon(bus)) = Link::running(&settings).await.ok().flatten()
    {
        let research = Research::start(settings.research.clone(), &settings.data).await?;
        if let Ok(archive) = Archive::open(&bus).await {
            for id in archive.sessions().await? {
                archive.fetch(id, &research.session_folder(id), false).await?;
            }
        }
        if let Some((prefix, accept, note)) = command.as_review() {
            return review(&bus, research.find(prefix).await?, accept, note, output).await;
        }
    }
    let scratch = tempfile::tempdir()?;
    if let Some(dataset) = command.dataset_mut()
        && let Some(beast) = dataset.strip_prefix("frames:")
    {
        let path = scratch.path().join("frames.csv");
        let (link, mut file) = (Link::open(settings.clone()).await?, std::fs::File::create(&path)?);
        let exported = async {
            link.ask("beast", &json!({ "beast": beast })).await?;
            csv::write(&link, Some(beast.into()), &mut |bytes| Ok(file.write_all(bytes)?)).await
        };
        let exported = exported.await;
        link.close().await.and(exported)?;
        *dataset = path.display().to_string();
    }
    run_agents(command, settings.research, &settings.data, output.json).await
}

/// Through the daemon, so that a beast that started the job hears the review as its reply.
async fn review(bus: &Bus, id: Uuid, accept: bool, note: Option<&str>, output: Output) -> Result<()> {
    let request = api::json(&json!({ "session_id": id, "accept": accept, "note": note }))?;
    let reviewed = bus.ask(bus.subjects.of("research.review"), request).await?;
    output.show(&reviewed, |session| format!("session {id} is {}", plain(&session["status"])))
}
