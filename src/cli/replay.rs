//! `replay`: its output and its summary.

use std::fs::File;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use neuler_brain::view::Named;
use neuler_brain::{Brain, World};
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{self, Output};
use super::text::{self, items};
use crate::api::rules::{Learned, Which};
use crate::replay::source::{Columns, Source};
use crate::replay::{Played, Player};
use crate::settings::Settings;
use crate::store::Folder;

/// Of a file's events, a person is shown only the first.
const EVENTS_SHOWN: u64 = 200;
const MISTAKES_SHOWN: u64 = 20;
const RULES_SHOWN: usize = 10;
const BEASTS_SUMMED_UP: usize = 200;
const PROGRESS_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Replay {
    /// JSON Lines, CSV or TSV; - is standard input
    file: PathBuf,
    #[command(flatten)]
    pub brain: super::BrainFlags,
    #[command(flatten)]
    columns: Columns,
    /// Print nothing but mistakes
    #[arg(long, short, conflicts_with = "json")]
    quiet: bool,
    /// Show every event, not only the first 200
    #[arg(long)]
    all: bool,
}

struct Printer {
    world: Arc<World>,
    source: String,
    json: bool,
    quiet: bool,
    events_left: u64,
    progress_shown: Instant,
    stimuli: u64,
    actions: u64,
    frames: u64,
    rejected: u64,
    failure: Option<anyhow::Error>,
}

impl Replay {
    pub async fn run(self, settings: &Settings, output: Output) -> Result<()> {
        let (setup, source) = (settings.setup()?, self.source(settings)?);
        // Only the flag counts: a setting that is meant for the daemon must not pour a replay into its store.
        let store =
            settings.sources.has_flag("data").then(|| Folder::lock(&settings.data, Duration::from_secs(1))?.open());
        let mut player = Player::start(setup, store.transpose().context(settings.data.display().to_string())?).await?;
        let printer = Arc::new(Mutex::new(Printer {
            world: player.world().clone(),
            source: source.name.clone(),
            json: output.json,
            quiet: self.quiet,
            events_left: if self.all || output.json || source.size.is_none() { u64::MAX } else { EVENTS_SHOWN },
            progress_shown: Instant::now(),
            stimuli: 0,
            actions: 0,
            frames: 0,
            rejected: 0,
            failure: None,
        }));
        let (shared, is_fleeting) = (printer.clone(), matches!(player, Player::Fleeting { .. }));
        let show = move |played| {
            let mut printer = shared.lock().unwrap_or_else(PoisonError::into_inner);
            printer.show(played);
            // With a store, the work is worth finishing even when nobody reads about it.
            printer.failure.is_none() || !is_fleeting
        };
        let played = player.play(source, settings.limits, !self.quiet, Arc::new(show)).await;
        let learned = if self.quiet || output.json || played.is_err() {
            None
        } else {
            Some(learned(player.brain(), player.world()).await?)
        };
        let pulse = player.brain().pulse();
        player.close().await.and(played)?;
        printer.lock().unwrap_or_else(PoisonError::into_inner).finish(pulse, learned)
    }

    fn source(&self, settings: &Settings) -> Result<Source> {
        let (columns, period) = (self.columns.clone(), settings.pulse);
        if self.file.as_os_str() == "-" {
            return Ok(Source {
                name: "standard input".into(),
                bytes: Box::new(std::io::stdin()),
                size: None,
                columns,
                period,
            });
        }
        let name = self.file.display().to_string();
        let file = File::open(&self.file).with_context(|| format!("cannot read {name}"))?;
        let size = Some(file.metadata()?).filter(|about| about.is_file()).map(|about| about.len());
        Ok(Source { name, bytes: Box::new(file), size, columns, period })
    }
}

impl Printer {
    fn show(&mut self, played: Played) {
        (self.stimuli, self.actions, self.frames) =
            (self.stimuli + played.stimuli, self.actions + played.actions, self.frames + played.frames);
        let (world, mut lines) = (self.world.clone(), Vec::new());
        for event in &played.events {
            self.add(&mut lines, &Named(&world.lexicon, event));
        }
        for rejection in &played.rejections {
            self.rejected += 1;
            if self.rejected <= MISTAKES_SHOWN {
                eprintln!("{}: line {}: {}", self.source, rejection.line.unwrap_or(0), rejection.cause);
            }
            if self.json {
                self.add(&mut lines, rejection);
            }
        }
        if let Some(pulse) = played.answer.filter(|_| !self.quiet) {
            self.add(&mut lines, &json!({ "event": "pulse", "pulse": pulse }));
        }
        if !lines.is_empty() && self.failure.is_none() {
            self.failure = output::write(&lines).err();
        }
        if let Some(progress) =
            played.progress.filter(|_| !self.quiet && !self.json && self.progress_shown.elapsed() >= PROGRESS_EVERY)
        {
            self.progress_shown = Instant::now();
            let end = if std::io::stderr().is_terminal() { '\r' } else { '\n' };
            eprint!("{:3.0}%  {} stimuli, {} frames{end}", 100.0 * progress.min(1.0), self.stimuli, self.frames);
        }
    }

    fn add(&mut self, lines: &mut Vec<u8>, event: &impl Serialize) {
        if self.events_left == 0 {
            return;
        }
        self.events_left -= 1;
        if self.json {
            serde_json::to_writer(&mut *lines, event).expect("events always serialise");
        } else {
            lines.extend(text::event(&json!(event)).bytes());
        }
        lines.extend(if self.events_left == 0 { "\n   ...  (--all shows the rest)\n" } else { "\n" }.bytes());
    }

    fn finish(&mut self, pulse: u64, learned: Option<Value>) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        if let Some(learned) = learned {
            let Self { stimuli, actions, frames, .. } = self;
            let beasts = self.world.lexicon.beasts.count();
            output::print(&format!(
                "\nReplayed {stimuli} stimuli to {beasts} beasts, up to pulse {pulse}: {actions} actions, {frames} frames.\n"
            ))?;
            output::print(&text::learned(&learned))?;
        }
        ensure!(self.rejected == 0, "{} of the lines were refused; the others were played", self.rejected);
        Ok(())
    }
}

/// What has most evidence behind it.
async fn learned(brain: &Brain, world: &World) -> Result<Value> {
    let mut learned = Learned::default();
    for (id, _) in world.lexicon.beasts.iter().take(BEASTS_SUMMED_UP) {
        let beast = brain.copy(&[id]).await?.remove(0);
        learned.add(world, id, &beast.memory.rules, &beast.arcs, &Which::default())?;
    }
    let keep_best = |rows: &mut Vec<Value>, evidence: fn(&Value) -> Option<f64>| {
        rows.sort_by(|a, b| evidence(b).unwrap_or(0.0).total_cmp(&evidence(a).unwrap_or(0.0)));
        rows.truncate(RULES_SHOWN);
    };
    learned.rules.retain(|rule| !rule["action"].is_null());
    keep_best(&mut learned.rules, |rule| rule["frames"].as_f64());
    keep_best(&mut learned.teacher_rules, |rule| items(&rule["replies"]).first()?["frames"].as_f64());
    keep_best(&mut learned.links, |link| link["strength"].as_f64());
    Ok(json!(Learned { more: false, ..learned }))
}
