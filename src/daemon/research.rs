//! Where the two halves meet: research jobs from NATS and from beasts' actions, and their news going back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use bytes::Bytes;
use neuler_brain::genome::ResearchKind;
use neuler_brain::{Action, EventKind as BeastEvent};
use neuler_research::{BudgetChange, Event, EventKind, Job, Research, Session, Status};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::api::{self, Answer, ApiError};
use crate::cluster::{self, jobs::Jobs};
use crate::engine::Delivery;
use crate::fleet::Fleet;
use crate::nats::Bus;
use crate::nats::publisher::Preview;
use crate::nats::refusals::{Refusals, Rejection};

/// Each is `neuler.research.<name>`.
pub const CALLS: [&str; 5] = ["submit", "list", "show", "continue", "review"];
/// All that a stimulus's data may set. Its sender is not trusted with budgets, code or files.
const FROM_STIMULUS: [&str; 6] = ["task", "topic", "gap", "hypothesis", "depth", "until_year"];
const ACTION_NAMESPACE: Uuid = Uuid::from_u128(0x6e65_756c_6572_4000_8000_6163_7469_6f6e);

#[derive(Clone)]
pub struct Laboratory {
    pub research: Research,
    /// In a cluster, the work queue and the sessions' shared copies.
    shared: Option<Arc<Jobs>>,
    fleet: Arc<Fleet>,
    bus: Bus,
    refusals: Refusals,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Which {
    session_id: Uuid,
    accept: Option<bool>,
    note: Option<String>,
    budget: Option<BudgetChange>,
}

impl Laboratory {
    pub async fn start(fleet: &Arc<Fleet>, bus: &Bus, refusals: &Refusals) -> Result<Self> {
        let research = Research::start(fleet.settings.research.clone(), &fleet.settings.data).await?;
        let (events, (refuse, refused)) = (research.subscribe(), mpsc::unbounded_channel());
        let shared = match fleet.peers {
            Some(_) => Some(Jobs::start(bus, &research, cluster::replicas(&fleet.settings, bus)).await?),
            None => None,
        };
        match &shared {
            Some(jobs) => tokio::spawn(jobs.clone().work(refuse)),
            None => tokio::spawn(carry_on(research.clone())),
        };
        let laboratory = Self { research, shared, fleet: fleet.clone(), bus: bus.clone(), refusals: refusals.clone() };
        tokio::spawn(laboratory.clone().relay(events, refused));
        Ok(laboratory)
    }

    pub async fn call(&self, name: &str, body: Bytes) -> Answer {
        let refused = |error: anyhow::Error| ApiError::bad(format!("{error:#}"));
        if name == "submit" {
            let mut job: Job = api::parse(&body)?;
            job.origin = json!({ "caller": job.origin });
            return api::json(&json!({ "session_id": self.submit(job).await.map_err(refused)? }));
        } else if name == "list" {
            if let Some(jobs) = &self.shared {
                jobs.fetch_all().await.map_err(ApiError::unavailable)?;
            }
            return api::json(&json!({ "sessions": self.research.list().await.map_err(refused)? }));
        }
        let Which { session_id, accept, note, budget } = api::parse(&body)?;
        if let Some(jobs) = &self.shared {
            jobs.fetch(session_id).await.map_err(ApiError::unavailable)?;
        }
        let session = self.research.show(session_id).await.map_err(ApiError::missing)?;
        match (name, accept) {
            ("show", _) => return api::json(&session),
            ("continue", _) => self.resume(&session, budget).await.map_err(refused)?,
            ("review", Some(accept)) => {
                self.research.review(session_id, accept, note).await.map_err(refused)?;
                let Session { status, review, .. } = self.research.show(session_id).await.map_err(refused)?;
                return api::json(&json!({ "session_id": session_id, "status": status, "review": review }));
            }
            ("review", None) => return Err(ApiError::bad("a review needs `accept`: true or false")),
            _ => return Err(ApiError::missing("there is no such research call")),
        }
        api::json(&json!({ "session_id": session_id }))
    }

    async fn submit(&self, job: Job) -> Result<Uuid> {
        let Some(jobs) = &self.shared else { return self.research.submit(job).await };
        job.check()?;
        let id = job.session_id.unwrap_or_else(Uuid::new_v4);
        jobs.order(id, Some(job)).await.map(|()| id)
    }

    async fn resume(&self, session: &Session, budget: Option<BudgetChange>) -> Result<()> {
        let id = session.session_id;
        if let Some(budget) = budget {
            // Another daemon's work holds no lock here.
            ensure!(self.shared.is_none() || session.status != Status::InProgress, "session {id} is running already");
            self.research.change_budget(id, budget).await?;
            if let Some(jobs) = &self.shared {
                jobs.store(id, true).await?;
            }
        }
        match &self.shared {
            Some(jobs) => jobs.order(id, None).await,
            None => self.research.resume(id).await,
        }
    }

    async fn relay(self, mut events: Receiver<Event>, mut refused: mpsc::UnboundedReceiver<Event>) {
        loop {
            let event = tokio::select! {
                Some(event) = refused.recv() => Ok(event),
                event = events.recv() => event,
            };
            match event {
                Ok(event) if self.share(&event).await => self.announce(&event).await,
                Ok(_) => {}
                Err(RecvError::Lagged(count)) => tracing::warn!(count, "research events were not published"),
                Err(RecvError::Closed) => return,
            }
        }
    }

    /// In a cluster, stores the session before its news goes out. Returns false if another daemon has taken it over.
    async fn share(&self, event: &Event) -> bool {
        let Some(jobs) = self.shared.as_ref().filter(|_| !matches!(event.kind, EventKind::Progress { .. })) else {
            return true;
        };
        let stored = jobs.store(event.session_id, matches!(event.kind, EventKind::Reviewed(_))).await;
        stored
            .inspect_err(|error| tracing::warn!(session = %event.session_id, "cannot store a session yet: {error:#}"))
            .unwrap_or(true)
    }

    async fn announce(&self, event: &Event) {
        let mut body = json!(event);
        body["pulse"] = self.fleet.held().first().map_or(0, |engine| engine.pulse()).into();
        if body.to_string().len() > self.bus.client.max_payload() {
            // `show` has the whole of it.
            body["output"]["result"] = Value::Null;
        }
        let (body, subjects) = (Bytes::from(body.to_string()), &self.bus.subjects);
        let mut subjects_told = vec![subjects.of(&format!("research.event.{}", event.session_id))];
        subjects_told
            .extend(matches!(event.kind, EventKind::Escalation { .. }).then(|| subjects.of("research.escalation")));
        for subject in subjects_told {
            self.bus.client.publish(subject, body.clone()).await.ok();
        }

        let (stimulus, mut data) = match &event.kind {
            EventKind::Result { status: Status::Completed, summary, output } => {
                ("research_done", json!({ "summary": summary, "confidence": output.confidence }))
            }
            EventKind::Escalation { confidence, concerns, .. } => {
                ("research_escalated", json!({ "confidence": confidence, "concerns": concerns }))
            }
            EventKind::Failure { error, .. } => ("research_failed", json!({ "error": error })),
            EventKind::Reviewed(review) if review.accepted => ("review_accepted", json!({ "note": review.note })),
            EventKind::Reviewed(review) => ("review_rejected", json!({ "note": review.note })),
            _ => return,
        };
        data["session_id"] = json!(event.session_id);
        if let Some(beast) = event.origin["beast"].as_str() {
            self.tell(beast, stimulus, data).await;
        }
    }

    async fn tell(&self, beast: &str, stimulus: &str, data: Value) {
        let body = json!({ "stimuli": [stimulus], "data": data }).to_string();
        // The queue keeps it if the beast's engine is not running just now.
        let kind = if self.bus.keeps_actions.load(Relaxed) { "queue" } else { "stimulus" };
        self.bus.client.publish(self.bus.subjects.of_beast(kind, beast), body.into()).await.ok();
    }

    /// The session's id comes from the action's, so an action that is sent again starts nothing new.
    async fn start_job(&self, beast: &str, kind: ResearchKind, action: &Action) {
        let id = action.key.to_string();
        let session_id = Uuid::new_v5(&ACTION_NAMESPACE, id.as_bytes());
        if self.research.show(session_id).await.is_ok() {
            return;
        }
        let submitted = async {
            let mut job = job_from(kind, action.data.as_deref())?;
            (job.session_id, job.origin) = (Some(session_id), json!({ "beast": beast, "action_id": id }));
            job.options.extend(self.fleet.settings.jobs.for_kind(kind));
            job.budget = self.fleet.settings.jobs.budget;
            self.submit(job).await
        };
        if let Err(error) = submitted.await {
            let (cause, data) =
                (format!("cannot start the research job: {error:#}"), action.data.as_deref().unwrap_or_default());
            self.refusals.bad(Rejection::of(action.key.pulse, Some(beast), cause.clone(), data.as_bytes()), None);
            // Not if this was itself such news, which would go round for ever.
            if !data.contains("\"error\"") {
                self.tell(beast, "research_failed", json!({ "error": cause })).await;
            }
        }
    }
}

impl Preview for Laboratory {
    /// A job is on disk before its action counts as sent, so a crash cannot lose it.
    async fn preview(&self, delivery: &Delivery) {
        let world = &delivery.world;
        if !world.genomes().any(|genome| genome.starts_research) {
            return;
        }
        for event in &delivery.events {
            let BeastEvent::Action(action) = &event.kind else { continue };
            let traits = world.genome(event.beast).actions.get(&action.key.choice.action);
            if let Some(kind) = traits.and_then(|traits| traits.research) {
                self.start_job(world.lexicon.beasts.name(event.beast), kind, action).await;
            }
        }
    }
}

/// Continues the daemon's jobs that a stop cut short. Those from the command line have no origin.
async fn carry_on(research: Research) {
    let sessions = research.list().await.unwrap_or_default();
    for session in sessions.iter().filter(|session| session.status == Status::InProgress && !session.origin.is_null()) {
        if let Err(error) = research.resume(session.session_id).await {
            tracing::warn!(session = %session.session_id, "cannot carry on: {error:#}");
        }
    }
}

fn job_from(kind: ResearchKind, data: Option<&str>) -> Result<Job> {
    let mut fields = match data.map(serde_json::from_str).transpose()? {
        Some(Value::String(task)) => Map::from_iter([("task".into(), task.into())]),
        Some(Value::Object(fields)) => fields,
        _ => anyhow::bail!("the stimulus's `data` must be the task, or an object with `task`"),
    };
    let surveys = matches!(kind, ResearchKind::Scout | ResearchKind::Research);
    fields.retain(|key, _| FROM_STIMULUS[..if surveys { 6 } else { 4 }].contains(&key.as_str()));
    let solution = match kind {
        ResearchKind::Scout => "A",
        ResearchKind::Hypothesize => "B",
        ResearchKind::Run => "C",
        ResearchKind::Research => "E2E",
    };
    fields.insert("solution_type".into(), solution.into());
    Ok(serde_json::from_value(fields.into())?)
}
