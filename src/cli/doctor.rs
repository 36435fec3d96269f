//! `doctor`: checks what the daemon needs, and says how to mend what is wrong.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::output::Output;
use super::text::{self, items, plain};
use super::{Link, checks, memory};
use crate::settings::Settings;
use crate::store::{Folder, salvage};

#[derive(clap::Args)]
pub struct Doctor {
    /// [default: all of them]
    #[arg(value_name = "CHECK", conflicts_with = "salvage")]
    checks: Vec<Check>,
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
        let mut checks = Vec::new();
        for &check in if self.checks.is_empty() { Check::value_variants() } else { &self.checks } {
            let (level, text) = match check.run(&settings).await {
                Ok(found) => ("ok", found),
                Err(error) => (if check.is_optional() { "warn" } else { "fail" }, format!("{error:#}")),
            };
            checks.push(json!({ "check": check, "ok": level != "fail", "level": level, "text": text }));
        }
        let failures = checks.iter().filter(|check| check["ok"] == false).count();
        let line = |check: &Value| {
            let [level, check, text] = ["level", "check", "text"].map(|key| plain(&check[key]));
            format!("{:<6}{check:<13}{text}", level.replace("fail", "FAIL"))
        };
        output.show(json!({ "checks": checks }).to_string().as_bytes(), |report| {
            items(&report["checks"]).iter().map(line).collect::<Vec<_>>().join("\n")
        })?;
        ensure!(failures == 0, "{failures} of the checks failed");
        Ok(())
    }
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum Check {
    Genomes,
    Store,
    Disk,
    NatsServer,
    Broker,
    Jetstream,
    Console,
    Sandbox,
    Model,
}

impl Check {
    /// The daemon runs without these, with something turned off.
    fn is_optional(self) -> bool {
        matches!(self, Self::Jetstream | Self::Sandbox | Self::Model)
    }

    async fn run(self, settings: &Settings) -> Result<String> {
        match self {
            Self::Genomes => settings.setup().map(|_| "sound".into()),
            Self::Store => check_store(settings).await,
            Self::Disk => checks::disk(settings),
            Self::NatsServer => checks::nats_server(settings).await,
            Self::Broker => checks::broker(settings).await,
            Self::Jetstream => checks::jetstream(settings).await,
            Self::Console => checks::console(settings).await,
            Self::Sandbox => neuler_research::check_sandbox(&settings.research).await,
            Self::Model => neuler_research::check_model(&settings.research),
        }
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
