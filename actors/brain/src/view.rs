//! Events and frames as users see them: with names, ready for JSON.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Pulse;
use crate::episodic::frame::{Frame, Status};
use crate::event::{ActionKey, Event, EventKind, Receipt, Role, Source, Trace};
use crate::lexicon::{ImageId, Lexicon, NodeId, VitalId};
use crate::node::Node;

/// Any value of the brain, with the lexicon that names its ids.
#[derive(Clone, Copy)]
pub struct Named<'a, T>(pub &'a Lexicon, pub T);

struct AsText<T>(T);

impl<T: Display> Serialize for AsText<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&self.0)
    }
}

struct AsList<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for AsList<I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.clone())
    }
}

impl Serialize for Named<'_, ImageId> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.stimuli(self.1))
    }
}

/// Writes an object's fields in order, without naming a type for it.
macro_rules! object {
    ($out:expr, $($key:ident: $value:expr),* $(,)?) => {{
        use serde::ser::SerializeStruct;
        let mut object = $out.serialize_struct("", [$(stringify!($key)),*].len())?;
        $(object.serialize_field(stringify!($key), &$value)?;)*
        object.end()
    }};
}

impl Serialize for Named<'_, NodeId> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let node = Node::of(self.0, self.1);
        object!(out, state: node.state(), contexts: AsList(node.contexts()))
    }
}

impl Serialize for Named<'_, &[(VitalId, f64)]> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.1.iter().map(|&(vital, value)| (self.0.vitals.name(vital), value)))
    }
}

#[derive(Serialize)]
pub struct FrameView<'a> {
    #[serde(flatten)]
    heading: Option<FrameHeading<'a>>,
    beast: &'a str,
    frame: u64,
    status: Status,
    opened_pulse: Pulse,
    closed_pulse: Option<Pulse>,
    early_reply: bool,
    perception_node_id: u32,
    stimulus_image_id: u32,
    action_image_id: Option<u32>,
    response_stimulus_image_id: Option<u32>,
    node: Named<'a, NodeId>,
    stimulus: Named<'a, ImageId>,
    action: Option<&'a str>,
    response: Option<Named<'a, ImageId>>,
    diff_before: f64,
    effect: Option<f64>,
    outcome: Option<f64>,
    opened_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
}

#[derive(Serialize)]
struct FrameHeading<'a> {
    event: &'static str,
    pulse: Pulse,
    expects: Option<Named<'a, ImageId>>,
}

impl<'a> FrameView<'a> {
    pub fn new(lexicon: &'a Lexicon, beast: &'a str, frame: &Frame) -> Self {
        let time = |time: Option<i64>| time.and_then(|time| Timestamp::from_millisecond(time).ok());
        Self {
            heading: None,
            beast,
            frame: frame.number,
            status: frame.status,
            opened_pulse: frame.opened_pulse,
            closed_pulse: frame.closed_pulse(),
            early_reply: frame.early_reply,
            // Users count from 1.
            perception_node_id: frame.pair.node.0 + 1,
            stimulus_image_id: frame.pair.image.0 + 1,
            action_image_id: frame.action.map(|action| action.0 + 1),
            response_stimulus_image_id: frame.response.map(|image| image.0 + 1),
            node: Named(lexicon, frame.pair.node),
            stimulus: Named(lexicon, frame.pair.image),
            action: frame.action.map(|action| lexicon.actions.name(action)),
            response: frame.response.map(|image| Named(lexicon, image)),
            diff_before: frame.diff_before,
            effect: frame.effect(),
            outcome: frame.outcome(),
            opened_at: time(frame.opened_at),
            closed_at: time(frame.closed_at),
        }
    }
}

impl EventKind {
    /// The `event` field, and the subject's second token.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Action(_) => "action",
            Self::Frame { .. } => "frame",
            Self::Situation { .. } => "situation",
            Self::Trace(_) => "trace",
        }
    }
}

impl Serialize for Named<'_, &Event> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(lexicon, Event { beast, pulse, kind }) = *self;
        let (event, pulse, beast) = (kind.name(), *pulse, lexicon.beasts.name(*beast));
        match kind {
            EventKind::Action(action) => {
                let ActionKey { image, choice, frame, .. } = action.key;
                let data = action.data.as_deref().and_then(|data| serde_json::from_str::<&RawValue>(data).ok());
                let stimulus = AsList(image.map(|image| lexicon.stimuli(image)).into_iter().flatten());
                object!(out,
                    event: event, id: AsText(action.key), pulse: pulse, beast: beast,
                    action: lexicon.actions.name(choice.action), stimulus: stimulus, source: choice.source,
                    delayed: frame.is_some(), frame: frame, data: data,
                )
            }
            EventKind::Frame { frame, expects } => {
                let heading = Some(FrameHeading { event, pulse, expects: expects.map(|image| Named(lexicon, image)) });
                FrameView { heading, ..FrameView::new(lexicon, beast, frame) }.serialize(out)
            }
            EventKind::Situation { node, vitals } => object!(out,
                event: event, pulse: pulse, beast: beast, perception_node_id: node.0 + 1,
                node: Named(lexicon, *node), vitals: Named(lexicon, &vitals[..]),
            ),
            EventKind::Trace(trace) => {
                let (reason, frame, text) = narrate(lexicon, trace);
                object!(out, event: event, pulse: pulse, beast: beast, reason: reason, frame: frame, text: text)
            }
        }
    }
}

impl Serialize for Named<'_, &Receipt> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(lexicon, receipt) = *self;
        let (role, source): (Role, Option<Source>) = (receipt.role, receipt.choice.map(|choice| choice.source));
        object!(out,
            event: "stored", pulse: receipt.pulse, beast: lexicon.beasts.name(receipt.beast), role: role,
            stimulus: receipt.pair.map(|pair| Named(lexicon, pair.image)), frame: receipt.frame,
            action: receipt.choice.map(|choice| lexicon.actions.name(choice.action)), source: source,
            id: receipt.fired.map(AsText), delayed: receipt.due.is_some(), due_pulse: receipt.due,
            expects: receipt.expects.map(|image| Named(lexicon, image)),
        )
    }
}

fn narrate(lexicon: &Lexicon, trace: &Trace) -> (&'static str, Option<u64>, String) {
    let words = |image: ImageId| lexicon.stimuli(image).collect::<Vec<_>>().join(" + ");
    match *trace {
        Trace::FrameBegun { frame, image } => (
            "frame_begun",
            Some(frame),
            format!("Frame {frame} begun on {}. Waiting for a reaction or a reply.", words(image)),
        ),
        Trace::ActionRecorded { frame, image, action } => {
            let action = lexicon.actions.name(action);
            ("action_recorded", Some(frame), format!("{} led to {action}, recorded in frame {frame}.", words(image)))
        }
        Trace::ReplyRecorded { frame, image, reply } => {
            let text = format!("{} came as the reply after {}. Frame {frame} is complete.", words(reply), words(image));
            ("reply_recorded", Some(frame), text)
        }
        Trace::NoReaction { frame, image } => {
            ("no_reaction", Some(frame), format!("No reaction to {}. Frame {frame} is deleted.", words(image)))
        }
        Trace::NoWinner { ref stimuli } => {
            let names: Vec<_> = stimuli.iter().map(|&name| words(name)).collect();
            ("no_winner", None, format!("No frame: no winner among {}, as none has any salience.", names.join(", ")))
        }
        Trace::WeakExperience { image, samples, needed } => {
            let text =
                format!("No frame: weak experience of {}, {samples} of the {needed} samples needed.", words(image));
            ("weak_experience", None, text)
        }
    }
}
