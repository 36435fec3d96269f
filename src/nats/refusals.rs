//! Tells senders, and `neuler.rejected`, of input that was refused. It never holds up the input itself.

use std::time::{Duration, Instant};

use async_nats::Subject;
use bytes::Bytes;
use neuler_brain::{Message, Pulse, World, check_name};
use serde::Serialize;
use tokio::sync::mpsc;

use super::Bus;
use crate::api::ApiError;
use crate::engine::Engine;
use crate::intake::Stimulus;
use crate::limits::Limits;

/// Past this, refusals are only counted.
const BACKLOG: usize = 16 << 10;
const QUOTED_BYTES: usize = 1024;
const LOG_EVERY: Duration = Duration::from_secs(5);

#[derive(Default, Serialize)]
#[serde(tag = "event", rename = "rejected")]
pub struct Rejection {
    pub pulse: Pulse,
    pub beast: Option<String>,
    pub cause: String,
    /// How many messages this stands for.
    pub count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The start of what was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

impl Rejection {
    pub fn of(pulse: Pulse, beast: Option<&str>, cause: String, body: &[u8]) -> Self {
        let body = Some(String::from_utf8_lossy(&body[..body.len().min(QUOTED_BYTES)]).into_owned());
        Self { pulse, beast: beast.map(Into::into), cause, count: 1, body, ..Self::default() }
    }

    pub fn overload(pulse: Pulse, count: u64) -> Self {
        Self {
            pulse,
            cause: "the daemon is overloaded or stopping; send again, or use the queue".into(),
            count,
            ..Self::default()
        }
    }
}

enum Refusal {
    Bad(Box<Rejection>, Option<Subject>),
    /// Only answered: each pulse reports the number of these.
    Overload(Pulse, Subject),
}

/// A stimulus as it arrived.
pub struct Sent<'a> {
    /// Or what is wrong with its name.
    pub beast: Result<&'a str, &'a String>,
    pub body: &'a [u8],
    pub subject: Option<&'a str>,
    pub reply: Option<&'a Subject>,
}

#[derive(Clone)]
pub struct Refusals {
    reports: mpsc::Sender<Refusal>,
    limits: Limits,
}

impl Refusals {
    pub fn start(bus: Bus, limits: Limits) -> Self {
        let (reports, refusals) = mpsc::channel(BACKLOG);
        tokio::spawn(report(bus, refusals));
        Self { reports, limits }
    }

    /// The message for the brain, or the cause for which it has been refused.
    pub fn screen(&self, engine: &Engine, world: &World, sent: Sent) -> Result<Message, String> {
        let parse = || Stimulus::parse(sent.body)?.into_message(sent.beast?, world, self.limits);
        parse().inspect_err(|cause| self.refuse(Some(engine), sent, cause))
    }

    /// Counts a refusal, and reports it.
    pub fn refuse(&self, engine: Option<&Engine>, sent: Sent, cause: &str) {
        engine.inspect(|engine| engine.counters.rejected.add(1));
        let beast = sent.beast.ok().filter(|beast| check_name(beast).is_ok());
        let rejection = Rejection::of(engine.map_or(0, Engine::pulse), beast, cause.into(), sent.body);
        self.bad(Rejection { subject: sent.subject.map(Into::into), ..rejection }, sent.reply.cloned());
    }

    pub fn bad(&self, rejection: Rejection, reply: Option<Subject>) {
        self.reports.try_send(Refusal::Bad(Box::new(rejection), reply)).ok();
    }

    pub fn overload(&self, pulse: Pulse, reply: Subject) {
        self.reports.try_send(Refusal::Overload(pulse, reply)).ok();
    }
}

async fn report(bus: Bus, mut refusals: mpsc::Receiver<Refusal>) {
    let mut logged: Option<Instant> = None;
    while let Some(refusal) = refusals.recv().await {
        let (code, rejection, reply) = match refusal {
            Refusal::Bad(rejection, reply) => (400, *rejection, reply),
            Refusal::Overload(pulse, reply) => (503, Rejection::overload(pulse, 1), Some(reply)),
        };
        let body = Bytes::from(serde_json::to_vec(&rejection).unwrap_or_default());
        if code == 400 {
            bus.client.publish(bus.subjects.of("rejected"), body.clone()).await.ok();
            if logged.is_none_or(|logged| logged.elapsed() >= LOG_EVERY) {
                logged = Some(Instant::now());
                tracing::warn!(cause = ?rejection.cause, "refused input; all refusals go to {}", bus.subjects.of("rejected"));
            }
        }
        if let Some(reply) = reply {
            bus.client
                .publish_with_headers(reply, ApiError { code, message: rejection.cause }.headers(), body)
                .await
                .ok();
        }
    }
}
