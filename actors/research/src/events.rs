//! What sessions tell their watchers.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    contracts::Outcome,
    session::{HumanReview, Session, Spent, Status},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub session_id: Uuid,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub origin: Value,
    pub spent: Spent,
    #[serde(flatten)]
    pub kind: EventKind,
}

/// Every kind but `Progress` is sent after the session file holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventKind {
    Progress {
        message: String,
    },
    /// `index` is the step's place in the session's `steps`.
    Step {
        index: usize,
        agent: String,
        name: String,
    },
    Result {
        status: Status,
        summary: String,
        output: Outcome,
    },
    /// Follows a result whose confidence is too low.
    Escalation {
        task: String,
        confidence: f64,
        concerns: Vec<String>,
    },
    Reviewed(HumanReview),
    Failure {
        status: Status,
        error: String,
    },
}

impl Event {
    pub(crate) fn new(session: &Session, kind: EventKind) -> Self {
        Self { session_id: session.session_id, origin: session.job.origin.clone(), spent: session.spent, kind }
    }
}
