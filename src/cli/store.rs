//! Commands on a store as a whole.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::output::Output;
use super::{Link, text};
use crate::files;
use crate::settings::Settings;
use crate::store::{Folder, backup};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the whole store to a file; the daemon may be running
    Backup { file: PathBuf },
    /// Make a store from a backup, in a folder that has none
    Restore { file: PathBuf },
}

impl Command {
    pub async fn run(self, settings: Settings, output: Output) -> Result<()> {
        let report = match self {
            Self::Backup { file } => back_up(settings, file).await?,
            Self::Restore { file } => restore(&settings, file)?,
        };
        output.show(report.to_string().as_bytes(), text::fields)
    }
}

async fn back_up(settings: Settings, file: PathBuf) -> Result<Value> {
    ensure!(!file.exists(), "{} exists, and is not overwritten", file.display());
    let (data, mut draft) = (settings.data.clone(), files::draft_of(&file)?);
    let link = Link::open(settings).await?;
    let answer = link.ask("backup", &json!({})).await;
    link.close().await?;
    let answer: Value = serde_json::from_slice(&answer?)?;
    let made = data.join(answer["file"].as_str().unwrap_or_default());
    let mut contents =
        File::open(&made).with_context(|| format!("the backup is {} in the daemon's data folder", answer["file"]))?;
    let bytes = std::io::copy(&mut contents, &mut draft);
    std::fs::remove_file(made)?;
    let bytes = bytes?;
    files::keep_new(draft, &file)?;
    Ok(json!({ "file": file, "bytes": bytes }))
}

fn restore(settings: &Settings, file: PathBuf) -> Result<Value> {
    let data = settings.data.display();
    let contents = File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let folder = Folder::lock(&settings.data, Duration::ZERO).context(data.to_string())?;
    ensure!(
        !Folder::holds_store(&settings.data),
        "{data} holds a store, which is not overwritten; restore into a new folder with --data"
    );
    backup::restore(BufReader::new(contents), folder)?;
    Ok(json!({ "restored": file, "data": settings.data }))
}
