//! Commands that read and correct memory. They work whether or not the daemon is running.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Link;
use super::output::{self, Output};
use super::text::{self, items, plain};
use crate::api::frames::{Cursor, Listing, Recall};
use crate::api::portable::Parcel;
use crate::api::{beasts, correct, rules, sleep, why};
use crate::files;
use crate::limits::{BEAST_FILE_BYTES, PAGE_ROWS};
use crate::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the pulse, the queues and the counts
    Status,
    /// List the beasts
    Beasts(beasts::Search),
    /// Show one beast's vitals and what it is waiting for
    Beast { beast: String },
    /// List the frames, in order
    Frames {
        #[arg(long)]
        beast: Option<String>,
        /// Print CSV
        #[arg(long, conflicts_with = "json")]
        csv: bool,
    },
    /// Find the latest episodes that fit
    Recall(Recall),
    /// List what has been learned
    Rules(rules::Which),
    /// Show the reply that a beast expects to a stimulus or an action
    Expect(rules::Which),
    /// Show the reflex, rules and frames behind an action
    Why(why::Why),
    /// Delete frames, a rule or a whole beast, and their influence
    Forget(correct::Forget),
    /// Change a frame in place
    Edit(correct::Edit),
    /// Prune interrupted frames, and fold old ones into the rules
    Sleep(sleep::Sleep),
    /// Switch one beast's test mode
    TestMode {
        beast: String,
        #[arg(value_parser = ["on", "off"])]
        switch: String,
    },
    /// Make the daemon read its genomes again, as SIGHUP does
    Reload,
    /// Write a whole beast to a file
    Export { beast: String, file: PathBuf },
    /// Take in a beast that was exported
    Import {
        file: PathBuf,
        /// Its new name
        #[arg(long)]
        beast: Option<String>,
        /// Overwrite a beast of that name
        #[arg(long)]
        replace: bool,
    },
}

impl Command {
    pub async fn run(self, settings: Settings, output: Output) -> Result<()> {
        let link = match self {
            Self::Reload => Link::Daemon(Link::bus(&settings).await?),
            _ => Link::open_or_make(settings, matches!(self, Self::Import { .. })).await?,
        };
        let result = self.ask(&link, output).await;
        link.close().await.and(result)
    }

    async fn ask(self, link: &Link, output: Output) -> Result<()> {
        let (call, request, readable): (_, _, fn(&Value) -> String) = match self {
            Self::Frames { beast, csv: true } => return super::csv::write(link, beast, &mut output::write).await,
            Self::Frames { beast, .. } => {
                return each_page(link, beast, &mut |page| output::write(&lines(page, output)?)).await;
            }
            Self::Recall(recall) => return show_recalled(link, &recall, output).await,
            Self::Export { beast, file } => return export(link, beast, file, output).await,
            Self::Status => ("status", json!({}), text::fields),
            Self::Beasts(search) => ("beasts", json!(search), beast_list),
            Self::Beast { beast } => ("beast", json!({ "beast": beast }), text::beast),
            Self::Rules(which) => ("rules", json!(which), text::learned),
            Self::Expect(which) => ("expect", json!(which), |rule| text::teacher_rule(rule).trim_start().into()),
            Self::Why(why) => ("why", json!(why), text::why),
            Self::Forget(forget) => ("forget", json!(forget), text::fields),
            Self::Edit(edit) => ("edit", json!(edit), text::stored_frame),
            Self::Sleep(sleep) => ("sleep", json!(sleep), text::fields),
            Self::TestMode { beast, switch } => {
                ("test_mode", json!({ "beast": beast, "on": switch == "on" }), text::fields)
            }
            Self::Reload => ("reload", json!({}), text::fields),
            Self::Import { file, beast, replace } => {
                let bytes = files::read_at_most(&file, BEAST_FILE_BYTES)?;
                ("import", json!(Parcel::of(&bytes, beast, replace)?), text::fields)
            }
        };
        output.show(&link.ask(call, &request).await?, readable)
    }
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    frames: Vec<&'a RawValue>,
    next: Option<Cursor>,
}

pub async fn each_page(
    link: &Link,
    beast: Option<String>,
    take: &mut dyn FnMut(&[&RawValue]) -> Result<()>,
) -> Result<()> {
    let mut listing = Listing { beast, cursor: None, limit: Some(PAGE_ROWS / 4) };
    loop {
        let answer = link.ask("frames", &listing).await?;
        let page: Page = serde_json::from_slice(&answer)?;
        take(&page.frames)?;
        listing.cursor = page.next;
        if listing.cursor.is_none() {
            return Ok(());
        }
    }
}

fn lines(frames: &[&RawValue], output: Output) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for frame in frames {
        match output.json {
            true => lines.extend_from_slice(frame.get().as_bytes()),
            false => lines.extend(text::stored_frame(&serde_json::from_str(frame.get())?).bytes()),
        }
        lines.push(b'\n');
    }
    Ok(lines)
}

async fn show_recalled(link: &Link, recall: &Recall, output: Output) -> Result<()> {
    let answer = link.ask("recall", recall).await?;
    let page: Page = serde_json::from_slice(&answer)?;
    if page.frames.is_empty() && !output.json {
        eprintln!("No episode fits.");
    }
    output::write(&lines(&page.frames, output)?)
}

async fn export(link: &Link, beast: String, file: PathBuf, output: Output) -> Result<()> {
    let parcel: Parcel = serde_json::from_slice(&link.ask("export", &beasts::One { beast }).await?)?;
    let (bytes, mut draft) = (parcel.bytes()?, files::draft_of(&file)?);
    draft.write_all(&bytes)?;
    files::keep_new(draft, &file)?;
    output
        .show(json!({ "beast": parcel.beast, "file": file, "bytes": bytes.len() }).to_string().as_bytes(), text::fields)
}

fn beast_list(list: &Value) -> String {
    let line = |beast: &Value| {
        format!("{:<24}{:<24}{}", plain(&beast["beast"]), text::node(&beast["node"]), plain(&beast["genome"]))
    };
    let mut lines: Vec<_> = items(&list["beasts"]).iter().map(line).collect();
    lines.push(format!("{} of {} beasts", lines.len(), list["total"]));
    lines.join("\n")
}
