//! `top`: the pulse, the rates and the queues, redrawn in place.

use std::collections::VecDeque;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Map, Value};
use tokio::time::MissedTickBehavior;

use super::Link;
use super::output::{self, Output};
use super::text::plain;
use crate::settings::Settings;

const COUNTS: [&str; 5] = ["stimuli", "actions", "frames", "rejected", "dropped"];
const QUEUES: [(&str, &str); 3] = [
    ("queued", "stimuli wait for the brain"),
    ("delayed", "reflexes are held back"),
    ("waiting", "frames await a reply"),
];
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Readings in each chart. With them, a line fits 80 columns.
const HISTORY: usize = 40;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(clap::Args)]
pub struct Top {
    /// The time between readings
    #[arg(long, default_value = "1s", value_name = "DURATION")]
    every: humantime::Duration,
    /// Stop after this many readings
    #[arg(long, short = 'n', value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
}

impl Top {
    pub async fn run(self, settings: &Settings, output: Output) -> Result<()> {
        let every = Duration::from(self.every);
        ensure!((0.05..=86400.0).contains(&every.as_secs_f64()), "--every must lie between 50ms and 24h");
        let link = Link::Daemon(Link::bus(settings).await?);
        let read = async || anyhow::Ok(serde_json::from_slice::<Value>(&link.ask("status", &Map::new()).await?)?);
        let start = if std::io::stdout().is_terminal() { CLEAR_SCREEN } else { "" };
        let (mut before, mut history) = ((Instant::now(), read().await?), VecDeque::new());
        let mut ticks = tokio::time::interval_at((before.0 + every).into(), every);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for _ in 0..self.count.unwrap_or(u64::MAX) {
            ticks.tick().await;
            let mut status = match read().await {
                Ok(status) => status,
                // Somebody who is watching wants to see the daemon come back.
                Err(error) if self.count.is_none() && !output.json => {
                    output::print(&format!("{start}{error:#}"))?;
                    continue;
                }
                Err(error) => return Err(error),
            };
            let rates = COUNTS.map(|key| growth(&before.1[key], &status[key]) / before.0.elapsed().as_secs_f64());
            before = (Instant::now(), status.clone());
            history.push_back(rates);
            history.drain(..history.len().saturating_sub(HISTORY));
            status["per_second"] = COUNTS.into_iter().zip(rates).collect();
            output.show(status.to_string().as_bytes(), |status| format!("{start}{}", screen(status, &history)))?;
        }
        Ok(())
    }
}

/// A restart sets the counts back, which is no negative rate.
fn growth(before: &Value, now: &Value) -> f64 {
    now.as_u64().unwrap_or(0).saturating_sub(before.as_u64().unwrap_or(0)) as f64
}

fn screen(status: &Value, history: &VecDeque<[f64; 5]>) -> String {
    let [pulse, period, lag, beasts] = ["pulse", "pulse_ms", "lag_ms", "beasts"].map(|key| plain(&status[key]));
    let mut lines = vec![
        format!("Pulse {pulse}, every {period} ms, {lag} ms late.  Beasts: {beasts}\n"),
        format!("{:<10}{:>12}{:>14}", "", "per second", "since start"),
    ];
    for (column, key) in COUNTS.into_iter().enumerate() {
        let rates = || history.iter().map(|rates| rates[column]);
        let (now, highest) = (rates().next_back().unwrap_or(0.0), rates().fold(f64::MIN_POSITIVE, f64::max));
        let chart: String = rates().map(|rate| BARS[(rate / highest * 7.0).ceil() as usize]).collect();
        lines.push(format!("{key:<10}{now:>12.1}{:>14}  {chart}", plain(&status[key])));
    }
    lines.push(String::new());
    lines.extend(QUEUES.map(|(key, meaning)| format!("{key:<10}{:>12}  {meaning}", plain(&status[key]))));
    lines.join("\n") + "\n"
}
