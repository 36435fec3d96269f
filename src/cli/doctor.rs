//! `doctor`: checks what the daemon needs, and says how to mend what is wrong.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::output::Output;
use super::text::{self, items, plain};
use super::{Link, memory};
use crate::settings::Settings;
use crate::store::{Folder, salvage};

#[derive(clap::Args)]
pub struct Doctor {
    /// Copy all that is readable in a damaged store to this new folder
    #[arg(long, value_name = "NEW_FOLDER")]
    salvage: Option<PathBuf>,
}

impl Doctor {
    pub async fn run(self, settings: Settings, output: Output) -> Result<()> {
        if let Some(target) = self.salvage {
            let _damaged = Folder::lock(&settings.data, Duration::ZERO).context(settings.data.display().to_string())?;
            ensure!(!Folder::holds_store(&target), "{} holds a store already; name a new folder", target.display());
            let report = salvage::salvage(&settings.data, &Folder::lock(&target, Duration::ZERO)?, settings.setup()?)?;
            return output.show(&serde_json::to_vec(&report)?, text::fields);
        }
        let checks = [("genomes", settings.setup().map(|_| "sound".into())), ("store", check_store(&settings).await)];
        let failures = checks.iter().filter(|(_, result)| result.is_err()).count();
        let checks = checks.map(|(check, result)| {
            json!({ "check": check, "ok": result.is_ok(), "text": result.unwrap_or_else(|error| format!("{error:#}")) })
        });
        let line = |check: &Value| {
            format!(
                "{:<6}{:<10}{}",
                if check["ok"] == true { "ok" } else { "FAIL" },
                plain(&check["check"]),
                plain(&check["text"])
            )
        };
        output.show(json!({ "checks": checks }).to_string().as_bytes(), |report| {
            items(&report["checks"]).iter().map(line).collect::<Vec<_>>().join("\n")
        })?;
        ensure!(failures == 0, "{failures} of the checks failed");
        Ok(())
    }
}

/// Reads every frame, which checks every checksum.
async fn check_store(settings: &Settings) -> Result<String> {
    if !Folder::holds_store(&settings.data) {
        return Ok(format!("none yet in {}", settings.data.display()));
    }
    let (link, mut frames) = (Link::open(settings.clone()).await?, 0);
    let mut count = |page: &[&_]| {
        frames += page.len();
        Ok(())
    };
    let read = memory::each_page(&link, None, &mut count).await;
    link.close().await.and(read)?;
    Ok(format!("all {frames} frames in {} are sound", settings.data.display()))
}
