//! The batch that travels from organ to organ. Each fills in its own part.

use crate::event::{Choice, Event, Receipt, Role};
use crate::input::{Clock, Message};
use crate::lexicon::{ActionId, BeastId, ImageId, NodeId, Pair, VitalId};
use crate::reflexes::Held;

#[derive(Default)]
pub struct Batch {
    pub(crate) clock: Clock,
    pub(crate) messages: Vec<Message>,
    pub(crate) interrupted: Vec<BeastId>,
    pub(crate) feedback: Feedback,
    pub(crate) steps: Vec<Step>,
    /// Off when nobody will read the events.
    pub(crate) emits: bool,
    pub(crate) output: Output,
}

#[derive(Default)]
pub struct Output {
    pub events: Vec<Event>,
    /// One for each message that wanted one, in order.
    pub receipts: Vec<Receipt>,
    /// Beasts whose state changed, with repeats.
    pub touched: Vec<BeastId>,
    /// How many frames were completed.
    pub frames: u64,
    pub actions: u64,
}

/// What flows against the usual direction. It travels with the pulse, which is a barrier.
#[derive(Default)]
pub(crate) struct Feedback {
    pub released: Vec<(BeastId, Held)>,
    /// Actions written into frames that still wait.
    pub filled: Vec<(BeastId, ActionId)>,
    pub impacts: Vec<(BeastId, ActionId)>,
    pub timeouts: Vec<BeastId>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// The index in `Batch::messages`.
    Message(u32),
    Drift,
    Timeout,
    Interruption,
}

/// One thing that happened to one beast.
pub(crate) struct Step {
    pub beast: BeastId,
    pub cause: Cause,

    // From perception.
    pub node: NodeId,
    pub moved: Option<Box<Move>>,
    pub winner: Option<ImageId>,
    pub valence: f64,
    pub importance_before: f64,
    pub importance: f64,

    // From orientation.
    pub role: Role,
    pub samples: u64,
    /// The number of the frame that this step opens.
    pub frame: u64,
    pub test_mode: bool,

    // From reflexes.
    pub reflex: Option<Choice>,
}

/// A change of node.
pub(crate) struct Move {
    pub from: Option<NodeId>,
    pub vitals: Vec<(VitalId, f64)>,
    pub drives: Vec<ActionId>,
}

impl Step {
    pub fn new(beast: BeastId, cause: Cause, node: NodeId, importance: f64) -> Self {
        Self {
            beast,
            cause,
            node,
            moved: None,
            winner: None,
            valence: 0.0,
            importance_before: importance,
            importance,
            role: Role::Deactivation,
            samples: 0,
            frame: 0,
            test_mode: false,
            reflex: None,
        }
    }

    pub fn pair(&self) -> Option<Pair> {
        self.winner.map(|image| Pair { node: self.node, image })
    }
}
