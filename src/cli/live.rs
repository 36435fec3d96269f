//! `send` and `watch`.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, stream};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Link;
use super::output::{self, Output};
use super::text::{self, plain};
use crate::nats::Bus;
use crate::settings::Settings;
use crate::{api, intake};

/// A held action that is further off than this is announced, not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Send {
    beast: String,
    /// Stimuli that arrive together
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Set a vital, as in energy=35
    #[arg(long = "vital", value_name = "NAME=VALUE", value_parser = gauge)]
    vitals: Vec<(String, f64)>,
    /// JSON or text for the action to carry as its `data`
    #[arg(long, value_name = "DATA")]
    with: Option<String>,
    /// Go through the JetStream queue, which keeps it while the daemon is down
    #[arg(long)]
    queue: bool,
    /// Do not wait for an action that attention holds back
    #[arg(long)]
    no_wait: bool,
}

#[derive(clap::Args)]
pub struct Watch {
    beast: Option<String>,
    /// Show each pulse too
    #[arg(long)]
    pulses: bool,
}

fn gauge(text: &str) -> Result<(String, f64), String> {
    let parsed = text.rsplit_once('=').and_then(|(name, value)| Some((name.into(), value.parse::<f64>().ok()?)));
    parsed.filter(|(_, value)| value.is_finite()).ok_or_else(|| "expected a name and a number, as in energy=35".into())
}

impl Send {
    pub async fn run(self, settings: &Settings, output: Output) -> Result<()> {
        neuler_brain::check_name(&self.beast).map_err(|cause| anyhow!("beast: {cause}"))?;
        let (bus, body) = (Link::bus(settings).await?, self.body()?);
        if self.queue {
            let (jetstream, subject) = (bus.jetstream(), bus.subjects.of_beast("queue", &self.beast));
            let stored = async { jetstream.publish(subject, body.into()).await?.await };
            let sequence = stored.await.context("the queue did not take it")?.sequence;
            return output.show(&api::json(&json!({ "event": "queued", "sequence": sequence }))?, |_| "Queued.".into());
        }
        let mut actions = bus.client.subscribe(bus.subjects.of_beast("action", &self.beast)).await?;
        let receipt = bus.ask(bus.subjects.of_beast("stimulus", &self.beast).to_string(), body.into()).await?;
        output.show(&receipt, in_words)?;

        let receipt: Value = serde_json::from_slice(&receipt)?;
        if receipt["delayed"] != true || self.no_wait || self.wait_for(&bus, &receipt).await? > LONGEST_WAIT {
            return Ok(());
        }
        // Waiting also means that a reply sent next comes after the action, and so teaches.
        while let Ok(Some(action)) = tokio::time::timeout(2 * LONGEST_WAIT, actions.next()).await {
            if serde_json::from_slice::<Value>(&action.payload)?["frame"] == receipt["frame"] {
                return output.show(&action.payload, |action| {
                    format!("{} does {}.  id {}", self.beast, plain(&action["action"]), plain(&action["id"]))
                });
            }
        }
        Ok(())
    }

    fn body(&self) -> Result<String> {
        #[derive(serde::Serialize)]
        struct Body<'a> {
            stimuli: &'a [String],
            vitals: Map<String, Value>,
            data: Option<Box<RawValue>>,
        }
        let data = self
            .with
            .as_ref()
            .map(|data| RawValue::from_string(data.clone()).or_else(|_| serde_json::value::to_raw_value(data)));
        let vitals = self.vitals.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        let body = serde_json::to_string(&Body { stimuli: &self.names, vitals, data: data.transpose()? })?;
        intake::check_size(body.len()).map_err(|cause| anyhow!(cause))?;
        Ok(body)
    }

    async fn wait_for(&self, bus: &Bus, receipt: &Value) -> Result<Duration> {
        let pulses = receipt["due_pulse"].as_u64().unwrap_or(0).saturating_sub(receipt["pulse"].as_u64().unwrap_or(0));
        // A sender that may not use the API still gets the usual wait.
        let status = bus.ask_within(bus.subjects.of("api.status"), Default::default(), Duration::from_secs(1)).await;
        let period = status.ok().and_then(|status| serde_json::from_slice::<Value>(&status).ok()?["pulse_ms"].as_u64());
        Ok(Duration::from_millis(pulses.saturating_mul(period.unwrap_or(1000))))
    }
}

fn in_words(receipt: &Value) -> String {
    let field = |key: &str| plain(&receipt[key]);
    let (beast, stimulus) = (field("beast"), field("stimulus"));
    let role = match receipt["role"].as_str().unwrap_or_default() {
        "reply" => format!("{beast} takes {stimulus} as the reply to frame {}", field("frame")),
        "attended" => format!("{beast} attends to {stimulus} in frame {}", field("frame")),
        "unfamiliar" => format!("{stimulus} is still unfamiliar to {beast}"),
        "settled" => format!("{beast} is used to {stimulus}"),
        "no_winner" => format!("{beast} feels it, but nothing draws its attention"),
        _ => format!("{beast} has taken it in"),
    };
    match (receipt["action"].is_null(), receipt["delayed"] == true) {
        (true, _) => format!("{role}."),
        (false, true) => {
            format!("{role}; {} ({}) is due at pulse {}.", field("action"), field("source"), field("due_pulse"))
        }
        (false, false) => {
            format!("{role}.\n{beast} does {} ({}).  id {}", field("action"), field("source"), field("id"))
        }
    }
}

impl Watch {
    pub async fn run(self, settings: &Settings, output: Output) -> Result<()> {
        let bus = Link::bus(settings).await?;
        let of_kind = |kind: &str| match &self.beast {
            Some(beast) => bus.subjects.of_beast(kind, beast).to_string(),
            None => bus.subjects.of(&format!("{kind}.*")),
        };
        let mut subjects = Vec::from(["situation", "action", "frame", "trace"].map(of_kind));
        subjects.push(bus.subjects.of("rejected"));
        subjects.extend(self.pulses.then(|| bus.subjects.of("pulse")));
        let mut subscriptions = Vec::new();
        for subject in subjects {
            subscriptions.push(bus.client.subscribe(subject).await?);
        }
        bus.round_trip().await?;
        eprintln!("Watching {}. Ctrl-C stops.", self.beast.as_deref().unwrap_or("every beast"));
        let mut events = stream::select_all(subscriptions);
        while let Some(message) = events.next().await {
            let Ok(event) = serde_json::from_slice::<Value>(&message.payload) else { continue };
            if self.beast.as_deref().zip(event["beast"].as_str()).is_none_or(|(watched, beast)| watched == beast) {
                output::print(&if output.json { output::one_line(&message.payload) } else { text::event(&event) })?;
            }
            let missed = bus.overflow.take_news();
            if missed > 0 {
                eprintln!("{missed} events came too fast to be shown");
            }
        }
        Ok(())
    }
}
