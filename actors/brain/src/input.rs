//! What goes into the brain.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Pulse;
use crate::lexicon::{BeastId, ImageId, VitalId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub pulse: Pulse,
    /// Milliseconds since 1970, where known.
    pub time: Option<i64>,
    pub period_ms: u32,
}

impl Clock {
    /// The same clock at an earlier or a later pulse.
    pub fn at(self, pulse: Pulse) -> Self {
        let shift = (pulse as i64 - self.pulse as i64).saturating_mul(self.period_ms.into());
        Self { pulse, time: self.time.map(|time| time.saturating_add(shift)), ..self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub beast: BeastId,
    /// Distinct, in the order of their names.
    pub stimuli: SmallVec<[ImageId; 4]>,
    pub vitals: Box<[(VitalId, f64)]>,
    /// JSON text, handed on untouched to the action.
    pub data: Option<Arc<str>>,
    #[serde(skip)]
    pub wants_receipt: bool,
}

/// The clock advances, then open frames are interrupted, then the messages are handled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    pub clock: Clock,
    /// Beasts whose open frames were waiting when the process last ended.
    pub interrupted: Vec<BeastId>,
    pub messages: Vec<Message>,
}

impl Round {
    pub fn new(clock: Clock, messages: Vec<Message>) -> Self {
        Self { clock, interrupted: Vec::new(), messages }
    }
}
