//! A research session: everything needed to show it, fork it or carry on with it.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::contracts::{Job, Outcome, SolutionType};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Completed,
    /// A copy of another session that has not been continued yet.
    Forked,
    /// Finished with too little confidence.
    AwaitingReview,
    /// A person turned the result down.
    Rejected,
    OutOfBudget,
    Failed,
}

impl Status {
    pub fn has_result(self) -> bool {
        matches!(self, Self::Completed | Self::AwaitingReview | Self::Rejected)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A finished piece of work. Asked for again with the same agent, name and input, it is answered from here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub agent: String,
    pub name: String,
    pub input: Value,
    pub output: Value,
    pub timestamp: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub time_min: f64,
    /// Includes what is reserved for calls under way, so a kill cannot hide a call that was billed.
    pub cost_usd: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HumanReview {
    pub accepted: bool,
    pub note: Option<String>,
    pub timestamp: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub version: u32,
    pub session_id: Uuid,
    pub parent_session_id: Option<Uuid>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub job: Job,
    pub status: Status,
    pub spent: Spent,
    /// Why the session stopped short.
    pub error: Option<String>,
    pub confidence: Option<f64>,
    /// What lowered the confidence.
    pub concerns: Vec<String>,
    pub review: Option<HumanReview>,
    /// The result in a few lines of plain text.
    pub summary: String,
    /// Relative to the session's folder.
    pub artifacts: Vec<PathBuf>,
    pub steps: Vec<Step>,
    pub result: Value,
}

impl Session {
    pub(crate) fn new(job: Job) -> Self {
        Self {
            version: FORMAT_VERSION,
            session_id: job.session_id.unwrap_or_else(Uuid::new_v4),
            parent_session_id: None,
            created_at: Timestamp::now(),
            job,
            status: Status::InProgress,
            spent: Spent::default(),
            error: None,
            confidence: None,
            concerns: Vec::new(),
            review: None,
            summary: String::new(),
            artifacts: Vec::new(),
            steps: Vec::new(),
            result: Value::Null,
        }
    }

    /// A new session that starts with this one's first steps already paid for.
    pub(crate) fn fork(self, steps_kept: Option<usize>) -> Self {
        let steps = self.steps.into_iter().take(steps_kept.unwrap_or(usize::MAX)).collect();
        let job = Job { session_id: None, ..self.job };
        Self { parent_session_id: Some(self.session_id), status: Status::Forked, steps, ..Self::new(job) }
    }

    /// Drops the result, which is about to be worked out again from the steps.
    pub(crate) fn reopen(&mut self) {
        (self.status, self.result) = (Status::InProgress, Value::Null);
        (self.error, self.confidence, self.review) = (None, None, None);
        self.concerns.clear();
        self.summary.clear();
    }

    pub fn outcome(&self, folder: &Path) -> Option<Outcome> {
        Some(Outcome {
            result: self.result.clone(),
            session_id: self.session_id,
            confidence: self.confidence?,
            artifacts: self.artifacts.iter().map(|artifact| folder.join(artifact)).collect(),
        })
    }
}

/// The part of a session that a list shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub session_id: Uuid,
    pub parent_session_id: Option<Uuid>,
    pub created_at: Timestamp,
    pub task: String,
    pub solution_type: SolutionType,
    #[serde(default)]
    pub origin: Value,
    pub status: Status,
    pub spent: Spent,
    pub confidence: Option<f64>,
    pub review: Option<HumanReview>,
}
