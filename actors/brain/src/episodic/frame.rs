//! One episode: a stimulus, the action, its effect and the operator's reply.

use serde::{Deserialize, Serialize};

use crate::Pulse;
use crate::lexicon::{ActionId, ImageId, Pair};
use crate::relabel::Relabel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Answered,
    Expired,
    Interrupted,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Bad,
    Neutral,
    Good,
}

impl Class {
    pub fn of(outcome: f64, tolerance: f64) -> Self {
        if outcome < -tolerance {
            Self::Bad
        } else if outcome > tolerance {
            Self::Good
        } else {
            Self::Neutral
        }
    }
}

/// The first stimulus after a frame ended, which may open no frame of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sequel {
    Awaited,
    Unknown,
    /// Nothing came within the genome's `chain_window`.
    Quiet,
    Stimulus {
        pair: Pair,
        felt: f32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub number: u64,
    pub status: Status,
    pub pair: Pair,
    pub action: Option<ActionId>,
    pub response: Option<ImageId>,
    pub opened_pulse: Pulse,
    /// Pulses from opening to ending.
    pub lasted: u32,
    pub opened_at: Option<i64>,
    pub closed_at: Option<i64>,
    pub diff_before: f64,
    /// Importance just after the stimulus was felt.
    pub diff_felt: f64,
    /// Importance at the end.
    pub diff_after: f64,
    pub early_reply: bool,
    /// An action for this frame is still in the delayed queue.
    pub held: bool,
    pub sequel: Sequel,
}

impl Frame {
    pub fn is_complete(&self) -> bool {
        matches!(self.status, Status::Answered | Status::Expired)
    }

    pub fn closed_pulse(&self) -> Option<Pulse> {
        self.has_ended().then_some(self.opened_pulse + u64::from(self.lasted))
    }

    pub fn effect(&self) -> Option<f64> {
        self.is_complete().then_some(self.diff_after - self.diff_before)
    }

    /// The effect without what the stimulus itself did.
    pub fn outcome(&self) -> Option<f64> {
        self.is_complete().then_some(self.diff_after - self.diff_felt)
    }

    /// A reply that came before the action says nothing about it.
    pub fn teaches(&self) -> bool {
        self.is_complete() && !self.early_reply && !self.held
    }

    fn has_ended(&self) -> bool {
        self.is_complete() || self.status == Status::Deleted
    }

    /// Nothing but an operator's correction will change it again.
    pub(crate) fn is_final(&self) -> bool {
        self.status != Status::Open && !self.held && self.sequel != Sequel::Awaited
    }

    pub fn relabel(&mut self, labels: &Relabel) {
        self.pair = labels.pair(self.pair);
        self.action = self.action.map(|action| labels.action(action));
        self.response = self.response.map(|image| labels.image(image));
        self.sequel.relabel(labels);
    }
}

impl Sequel {
    pub fn pair(self) -> Option<Pair> {
        match self {
            Self::Stimulus { pair, .. } => Some(pair),
            _ => None,
        }
    }

    pub(crate) fn relabel(&mut self, labels: &Relabel) {
        if let Self::Stimulus { pair, .. } = self {
            *pair = labels.pair(*pair);
        }
    }
}
