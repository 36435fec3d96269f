//! `serve` and `check`.

use anyhow::Result;
use neuler_brain::World;
use serde_json::json;

use super::output::{self, Output};
use super::text::{items, plain};
use crate::settings::Settings;
use crate::{console, daemon};

pub async fn serve(settings: Settings, output: Output) -> Result<()> {
    let mut command = std::env::args().next().unwrap_or("neuler".into());
    if settings.sources.has_flag("data") {
        command += &format!(" --data {}", settings.data.display());
    }
    let (is_pet, url) = (settings.genome == "pet", settings.address().public_url());
    daemon::serve(settings, |daemon, own_broker| {
        let (console, files) = (console::start(daemon), console::Files::of(&daemon.fleet.settings.data));
        let url = own_broker.map_or(url, |own| own.address.url.clone());
        let token_file = own_broker.map(|own| &own.token_file);
        if output.json {
            let ready = json!({
                "event": "ready", "nats": url, "token_file": token_file, "console": console,
                "console_token_file": files.token, "webhook_token_file": files.webhook_token,
            });
            output::print(&ready.to_string()).ok();
            return;
        }
        let token = token_file.map(|file| format!(", with the token in {}", file.display())).unwrap_or_default();
        let mut lines = vec![format!("Neuler is ready on {url}{token}")];
        lines.extend(console.map(|url| super::console::invitation(&url, &files, &command)));
        lines.push("In another terminal, try:".into());
        let tries: &[_] = match is_pet {
            true => &[
                ("send rex call", "it barks"),
                ("send rex scold", "not that"),
                ("send rex call", "it tries something else"),
                ("send rex praise", "that one"),
                ("rules", "what it has learned"),
            ],
            false => &[("send BEAST STIMULUS", "shows what the beast does"), ("watch", "shows every event")],
        };
        lines.extend(tries.iter().map(|(arguments, effect)| format!("  {command} {arguments:<20} # {effect}")));
        output::print(&lines.join("\n")).ok();
    })
    .await
}

pub fn check(settings: &Settings, output: Output) -> Result<()> {
    let world = World::new(settings.setup()?, Default::default(), 0)?;
    let genomes = world.genomes().map(|genome| {
        json!({
            "genome": genome.name,
            "vitals": genome.vitals.len(),
            "contexts": genome.contexts.len(),
            "stimuli": genome.stimuli.len(),
            "actions": genome.actions.len(),
            "reflexes": genome.reflexes.values().map(Vec::len).sum::<usize>(),
            "drives": genome.drives.len(),
        })
    });
    let report = json!({ "ok": true, "genomes": genomes.collect::<Vec<_>>() });
    output.show(report.to_string().as_bytes(), |report| {
        let lines = items(&report["genomes"]).iter().map(|genome| {
            let counts =
                genome.as_object().into_iter().flatten().skip(1).map(|(kind, count)| format!("{count} {kind}"));
            format!("{} is sound: {}", plain(&genome["genome"]), counts.collect::<Vec<_>>().join(", "))
        });
        lines.collect::<Vec<_>>().join("\n")
    })
}
