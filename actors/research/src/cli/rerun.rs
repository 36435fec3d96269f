//! `neuler rerun`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use neuler_lab::{Lab, Recorded};

use super::{print, print_json};
use crate::{settings::Settings, text};

#[derive(Debug, Args)]
pub struct Flags {
    /// An experiment's folder, the one that holds plan.json
    folder: PathBuf,
    /// Install the folder's own requirements.txt first. That happens outside the sandbox, so read it before you do
    #[arg(long)]
    recorded_packages: bool,
}

pub async fn run(Flags { folder, recorded_packages }: Flags, settings: &Settings, json: bool) -> Result<()> {
    let (recorded, cache, progress) =
        (Recorded::read(&folder)?, settings.librarian.cache()?, |line: &str| eprintln!("{line}"));
    let lab = if recorded_packages {
        recorded.own_lab(&settings.lab, &cache, &progress).await?
    } else {
        Lab::open(&settings.lab, &cache, &progress).await?
    };
    let rerun = recorded.rerun(&lab, &progress).await?;
    if json {
        print_json(&rerun)?;
    } else {
        rerun.environment_changes.iter().for_each(|change| eprintln!("note: {}", text::one_line(change)));
        print(&rerun.differences.iter().map(|difference| text::one_line(difference) + "\n").collect::<String>())?;
    }
    let hint = if rerun.environment_changes.is_empty() || recorded_packages { "" } else { "; try --recorded-packages" };
    ensure!(rerun.differences.is_empty(), "the rerun did not give the recorded results{hint}");
    if !json {
        print(&format!(
            "All {} seeds gave the recorded numbers: {}.\n",
            recorded.plan.seeds, recorded.results.analysis.verdict
        ))?;
    }
    Ok(())
}
