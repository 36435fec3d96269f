//! `console`, and what `serve` says about the console.

use std::io::IsTerminal;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Link;
use super::output::Output;
use super::text::plain;
use crate::console::Files;
use crate::settings::Settings;

pub async fn show_link(settings: &Settings, output: Output) -> Result<()> {
    let (files, data) = (Files::of(&settings.data), settings.data.display());
    ensure!(settings.console.enabled, "the console is turned off by the setting console.enabled");
    let running = Link::running(settings).await?;
    running.with_context(|| format!("no daemon is running on {data}; start one with `neuler serve`"))?;
    let link = files.link().with_context(|| format!("the daemon on {data} has no console; its log says why"))?;
    let report = json!({ "link": link, "token_file": files.token, "webhook_token_file": files.webhook_token });
    output.show(report.to_string().as_bytes(), |report| plain(&report["link"]))
}

/// Output that is not a terminal may be a log, so it gets no token.
pub fn invitation(url: &str, files: &Files, command: &str) -> String {
    match files.link().filter(|_| std::io::stdout().is_terminal()) {
        Some(link) => format!("Open the console: {link}"),
        None => format!("The console is on {url}, and `{command} console` prints the link that opens it"),
    }
}
