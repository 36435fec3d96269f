//! What comes out of the brain.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Pulse;
use crate::episodic::frame::Frame;
use crate::lexicon::{ActionId, BeastId, ImageId, NodeId, Pair, VitalId};

#[derive(Clone, Debug)]
pub struct Event {
    pub beast: BeastId,
    pub pulse: Pulse,
    pub kind: EventKind,
}

impl Event {
    pub fn of_frame(beast: BeastId, pulse: Pulse, frame: Frame) -> Self {
        Self { beast, pulse, kind: EventKind::Frame { frame: Box::new(frame), expects: None } }
    }
}

#[derive(Clone, Debug)]
pub enum EventKind {
    Action(Action),
    Frame { frame: Box<Frame>, expects: Option<ImageId> },
    Situation { node: NodeId, vitals: Vec<(VitalId, f64)> },
    Trace(Trace),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Genetic,
    Conditioned,
    Learned,
    Drive,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub action: ActionId,
    pub source: Source,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Action {
    pub key: ActionKey,
    pub data: Option<Arc<str>>,
}

/// An action's id. It spells out the action's whole cause, so any action can be explained without having been kept.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionKey {
    /// Tells one store's actions from another's.
    pub origin: u32,
    pub beast: BeastId,
    pub serial: u64,
    pub pulse: Pulse,
    pub node: NodeId,
    /// A drive has no stimulus.
    pub image: Option<ImageId>,
    pub choice: Choice,
    /// Only a delayed action has a frame.
    pub frame: Option<u64>,
}

impl fmt::Display for ActionKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: [u64; 9] = [
            self.origin.into(),
            self.beast.0.into(),
            self.serial,
            self.pulse,
            self.node.0.into(),
            self.image.map_or(0, |image| u64::from(image.0) + 1),
            self.choice.action.0.into(),
            self.choice.source as u64,
            self.frame.unwrap_or(0),
        ];
        // Every action pays for this, and `write!` takes four times as long.
        let mut text = [b'-'; 9 * 17];
        let mut start = text.len();
        for mut field in fields.into_iter().rev() {
            loop {
                start -= 1;
                text[start] = b"0123456789abcdef"[field as usize % 16];
                field /= 16;
                if field == 0 {
                    break;
                }
            }
            start -= 1;
        }
        out.write_str(std::str::from_utf8(&text[start + 1..]).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for ActionKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let mut fields = text.trim().split('-').map(|field| u64::from_str_radix(field, 16).ok());
            let mut next = || fields.next().flatten();
            let small = |field: u64| u32::try_from(field).ok();
            let key = Self {
                origin: small(next()?)?,
                beast: BeastId(small(next()?)?),
                serial: next()?,
                pulse: next()?,
                node: NodeId(small(next()?)?),
                image: small(next()?)?.checked_sub(1).map(ImageId),
                choice: Choice {
                    action: ActionId(small(next()?)?),
                    source: *[Source::Genetic, Source::Conditioned, Source::Learned, Source::Drive]
                        .get(next()? as usize)?,
                },
                frame: Some(next()?).filter(|&frame| frame > 0),
            };
            fields.next().is_none().then_some(key)
        };
        parse().ok_or_else(|| "that is not an action id; copy the `id` of an action event".into())
    }
}

/// What the orientation reflex made of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Deactivation,
    NoWinner,
    Reply,
    Unfamiliar,
    Settled,
    Attended,
}

/// The answer to a message that asked for one.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub beast: BeastId,
    pub pulse: Pulse,
    pub role: Role,
    pub pair: Option<Pair>,
    /// The frame that the message opened or answered.
    pub frame: Option<u64>,
    pub choice: Option<Choice>,
    pub fired: Option<ActionKey>,
    pub due: Option<Pulse>,
    pub expects: Option<ImageId>,
}

/// Test mode's narration.
#[derive(Clone, Debug)]
pub enum Trace {
    FrameBegun { frame: u64, image: ImageId },
    ActionRecorded { frame: u64, image: ImageId, action: ActionId },
    ReplyRecorded { frame: u64, image: ImageId, reply: ImageId },
    NoReaction { frame: u64, image: ImageId },
    NoWinner { stimuli: Vec<ImageId> },
    WeakExperience { image: ImageId, samples: u64, needed: u64 },
}
