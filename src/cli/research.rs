//! The research commands, with what they need from the beasts and the daemon.

use std::io::Write;

use anyhow::{Result, bail};
use neuler_research::cli::{Command, run as run_agents};
use serde_json::{Value, json};

use super::output::Output;
use super::text::{items, plain};
use super::{Link, memory};
use crate::api;
use crate::nats::Bus;
use crate::settings::Settings;

pub async fn run(mut command: Command, settings: Settings, output: Output) -> Result<()> {
    if matches!(command, Command::Session(_))
        && let Some(Link::Daemon(bus)) = Link::running(&settings).await.ok().flatten()
    {
        // In a cluster, this also brings the sessions to this machine.
        let sessions: Value = serde_json::from_slice(&ask(&bus, "list", json!({})).await?)?;
        if let Some((prefix, accept, note)) = command.as_review() {
            return review(&bus, &sessions["sessions"], prefix, json!({ "accept": accept, "note": note }), output)
                .await;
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
            memory::write_csv(&link, Some(beast.into()), &mut |bytes| Ok(file.write_all(bytes)?)).await
        };
        let exported = exported.await;
        link.close().await.and(exported)?;
        *dataset = path.display().to_string();
    }
    run_agents(command, settings.research, &settings.data, output.json).await
}

/// Through the daemon, so that a beast that started the job hears the review as its reply.
async fn review(bus: &Bus, sessions: &Value, prefix: &str, mut review: Value, output: Output) -> Result<()> {
    let ids = items(sessions).iter().map(|session| &session["session_id"]);
    let [id] = ids.filter(|id| plain(id).starts_with(&prefix.to_lowercase())).collect::<Vec<_>>()[..] else {
        bail!("there is not exactly one session whose id starts with {prefix}")
    };
    review["session_id"] = id.clone();
    ask(bus, "review", review).await?;
    let session: Value = serde_json::from_slice(&ask(bus, "show", json!({ "session_id": id })).await?)?;
    let report = json!({ "session_id": id, "status": session["status"], "review": session["review"] });
    output.show(&api::json(&report)?, |_| format!("session {} is {}", plain(id), plain(&session["status"])))
}

async fn ask(bus: &Bus, call: &str, request: Value) -> api::Answer {
    bus.ask(bus.subjects.of(&format!("research.{call}")), api::json(&request)?).await
}
