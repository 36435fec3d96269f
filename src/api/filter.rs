//! Picks frames by any mix of their fields.

use std::ops::RangeInclusive;

use neuler_brain::{ActionId, Frame, ImageId, Lexicon, Node, NodeId, Pair, Status};
use serde::{Deserialize, Deserializer, Serialize};

use super::ApiError;
use crate::store::Block;
use crate::times;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Filter {
    #[arg(long)]
    pub beast: Option<String>,
    /// A state and all its contexts, as in bad/feeding
    #[arg(long)]
    pub node: Option<String>,
    /// bad, normal or good, whatever the contexts
    #[arg(long)]
    pub state: Option<String>,
    /// A context that was active
    #[arg(long)]
    pub context: Option<String>,
    /// Repeat it for a combination
    #[arg(long)]
    #[serde(deserialize_with = "one_or_many")]
    pub stimulus: Vec<String>,
    #[arg(long)]
    pub action: Option<String>,
    /// The operator's reply
    #[arg(long)]
    #[serde(deserialize_with = "one_or_many")]
    pub reply: Vec<String>,
    /// open, answered, expired or interrupted
    #[arg(long, value_parser = |text: &str| serde_json::from_value::<Status>(text.into()))]
    pub status: Option<Status>,
    #[arg(long, allow_negative_numbers = true)]
    pub min_effect: Option<f64>,
    #[arg(long, allow_negative_numbers = true)]
    pub max_effect: Option<f64>,
    /// Opened at or after this time, or within a duration such as 2h
    #[arg(long)]
    pub since: Option<String>,
    /// Opened at or before this time
    #[arg(long)]
    pub until: Option<String>,
    #[arg(long)]
    pub from_pulse: Option<u64>,
    #[arg(long)]
    pub to_pulse: Option<u64>,
    /// A frame's number; repeat it for several
    #[arg(long)]
    #[serde(deserialize_with = "one_or_many")]
    pub frame: Vec<u64>,
    /// Frames after this one
    #[arg(long, visible_alias = "next", value_name = "FRAME")]
    #[serde(alias = "next")]
    pub after: Option<u64>,
    /// Frames before this one
    #[arg(long, visible_alias = "previous", value_name = "FRAME")]
    #[serde(alias = "previous")]
    pub before: Option<u64>,
}

pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected one value or a list of them")]
    enum Either<T> {
        Many(Vec<T>),
        One(Option<T>),
    }
    Ok(match Either::deserialize(input)? {
        Either::Many(many) => many,
        Either::One(one) => one.into_iter().collect(),
    })
}

/// `Some(None)` asks for a name that the store has never seen, and so matches nothing.
type Wanted<Id> = Option<Option<Id>>;

#[derive(Clone)]
pub struct Matcher {
    node: Wanted<NodeId>,
    /// From `state` and `context`. Sorted.
    nodes: Option<Vec<NodeId>>,
    image: Wanted<ImageId>,
    action: Wanted<ActionId>,
    reply: Wanted<ImageId>,
    status: Option<Status>,
    complete_only: bool,
    effects: Option<RangeInclusive<f64>>,
    times: Option<RangeInclusive<i64>>,
    pulses: RangeInclusive<u64>,
    /// Sorted.
    frames: Vec<u64>,
    pub numbers: RangeInclusive<u64>,
}

impl Filter {
    /// Whether it speaks only of what a rule is made of: the node, the stimulus and the action.
    pub(super) fn names_rules(&self) -> bool {
        let Self { beast, node, state, context, stimulus, action, .. } = self.clone();
        *self == Self { beast, node, state, context, stimulus, action, ..Self::default() }
    }

    pub fn compile(&self, lexicon: &Lexicon) -> Result<Matcher, ApiError> {
        let image = |names: &[String]| (!names.is_empty()).then(|| lexicon.images.find(&Lexicon::image_name(names)));
        let time = |text: &Option<String>| text.as_deref().map(times::parse_bound).transpose().map_err(ApiError::bad);
        let (since, until) = (time(&self.since)?, time(&self.until)?);
        let state = self.state.as_deref().map(str::parse).transpose().map_err(ApiError::bad)?;
        let nodes = (state.is_some() || self.context.is_some()).then(|| {
            let fits =
                |node: Node| state.is_none_or(|state| node.is(state)) && self.context.iter().all(|name| node.has(name));
            lexicon.nodes.iter().map(|(id, _)| id).filter(|&id| fits(Node::of(lexicon, id))).collect()
        });
        let mut frames = self.frame.clone();
        frames.sort_unstable();
        let first = self.after.map_or(0, |after| after.saturating_add(1)).max(frames.first().copied().unwrap_or(0));
        let last = self.before.map_or(u64::MAX, |before| before.saturating_sub(1));
        Ok(Matcher {
            node: self.node.as_deref().map(|path| Node::find(lexicon, path)).transpose().map_err(ApiError::bad)?,
            nodes,
            image: image(&self.stimulus),
            action: self.action.as_deref().map(|name| lexicon.actions.find(name)),
            reply: image(&self.reply),
            status: self.status,
            complete_only: false,
            effects: (self.min_effect.or(self.max_effect))
                .map(|_| self.min_effect.unwrap_or(f64::MIN)..=self.max_effect.unwrap_or(f64::MAX)),
            times: since.or(until).map(|_| since.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX)),
            pulses: self.from_pulse.unwrap_or(0)..=self.to_pulse.unwrap_or(u64::MAX),
            numbers: first..=last.min(frames.last().copied().unwrap_or(u64::MAX)),
            frames,
        })
    }
}

impl Matcher {
    pub fn complete_only(&mut self) {
        self.complete_only = true;
    }

    pub fn is_complete_only(&self) -> bool {
        self.complete_only
    }

    pub fn no_older_than(&mut self, frame: &Frame) {
        match frame.opened_at {
            Some(time) => self.times = Some(time..=self.times.as_ref().map_or(i64::MAX, |times| *times.end())),
            None => self.pulses = frame.opened_pulse..=*self.pulses.end(),
        }
    }

    pub fn matches(&self, frame: &Frame) -> bool {
        self.matches_rule(frame.pair, frame.action)
            && (frame.is_complete() || !self.complete_only)
            && is_met(self.reply, frame.response)
            && self.status.is_none_or(|status| status == frame.status)
            && self
                .effects
                .as_ref()
                .is_none_or(|effects| frame.effect().is_some_and(|effect| effects.contains(&effect)))
            && self.times.as_ref().is_none_or(|times| frame.opened_at.is_some_and(|time| times.contains(&time)))
            && self.pulses.contains(&frame.opened_pulse)
            && self.numbers.contains(&frame.number)
            && (self.frames.is_empty() || self.frames.binary_search(&frame.number).is_ok())
    }

    pub fn matches_rule(&self, pair: Pair, action: Option<ActionId>) -> bool {
        self.matches_pair(pair) && is_met(self.action, action)
    }

    pub fn matches_pair(&self, pair: Pair) -> bool {
        is_met(self.image, Some(pair.image))
            && is_met(self.node, Some(pair.node))
            && self.nodes.as_ref().is_none_or(|nodes| nodes.binary_search(&pair.node).is_ok())
    }

    /// Whether it can pick only some of the pairs.
    pub fn narrows_pairs(&self) -> bool {
        self.image.is_some() || self.node.is_some() || self.nodes.is_some()
    }

    pub fn image(&self) -> Option<ImageId> {
        self.image.flatten()
    }

    pub fn is_hopeless(&self) -> bool {
        self.node == Some(None) || self.image == Some(None) || self.action == Some(None) || self.reply == Some(None)
    }

    pub fn may_match(&self, block: &Block) -> bool {
        fn overlap<T: Ord>(wanted: &RangeInclusive<T>, [low, high]: [T; 2]) -> bool {
            *wanted.start() <= high && low <= *wanted.end()
        }
        overlap(&self.pulses, block.pulses)
            && self.times.as_ref().is_none_or(|wanted| block.times.is_some_and(|times| overlap(wanted, times)))
            && (self.status != Some(Status::Interrupted) || block.interrupted > 0)
    }
}

fn is_met<Id: PartialEq>(wanted: Wanted<Id>, actual: Option<Id>) -> bool {
    wanted.is_none_or(|wanted| wanted.is_some() && wanted == actual)
}
