//! A checked genome, arranged for the lookups that the organs make.

mod compile;
mod file;

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Pulse;
use crate::lexicon::{ActionId, ImageId, Lexicon, Pair, VitalId};
use crate::node::{Node, State};

pub struct Genome {
    pub name: String,
    pub response_waiting_period: Pulse,
    pub or_block_pulses: Pulse,
    pub or_well_known: u64,
    pub habituation: u32,
    pub recheck: u64,
    pub good_pulses: Pulse,
    pub chain_window: Pulse,
    pub tolerance: f64,
    pub conditioning: Conditioning,
    pub vitals: Vec<Vital>,
    /// Heaviest first, then by name.
    pub contexts: Vec<Context>,
    pub stimuli: HashMap<ImageId, Stimulus>,
    pub actions: HashMap<ActionId, ActionTraits>,
    /// For each image, the most conditions first.
    pub reflexes: HashMap<ImageId, Vec<Reflex>>,
    pub drives: Vec<Reflex>,
    pub starts_research: bool,
    /// Filed under their first member.
    pub(crate) combinations: HashMap<ImageId, Vec<Combination>>,
    /// The action that has the same name as a stimulus.
    pub(crate) namesakes: HashMap<ImageId, ActionId>,
    /// An outcome this good ends the search for a better action.
    pub(crate) aspiration: f64,
}

pub struct Conditioning {
    pub window: Pulse,
    pub rate: f64,
    pub extinction: f64,
    pub threshold: f64,
}

pub struct Vital {
    pub id: VitalId,
    pub range: [f64; 2],
    pub norm: [f64; 2],
    pub best: f64,
    pub start: f64,
    pub weight: f64,
    pub drift: f64,
}

/// Amounts to add, by index in `Genome::vitals`.
pub type Impact = Vec<(usize, f64)>;

pub struct Context {
    pub name: String,
    pub low: Vec<usize>,
    pub high: Vec<usize>,
    pub states: Vec<State>,
    pub opposes: Vec<String>,
}

pub struct Stimulus {
    pub salience: f64,
    pub valence: f64,
    pub impact: Impact,
}

pub struct ActionTraits {
    pub impact: Impact,
    pub learnable: bool,
    pub research: Option<ResearchKind>,
}

/// The research job that an action starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResearchKind {
    Scout,
    Hypothesize,
    Run,
    Research,
}

pub struct Reflex {
    pub line: usize,
    pub state: Option<State>,
    pub contexts: Vec<String>,
    /// The reflex's own action, then its alternatives.
    pub candidates: Vec<ActionId>,
}

pub(crate) struct Combination {
    pub image: ImageId,
    pub members: Vec<ImageId>,
}

impl Reflex {
    pub fn action(&self) -> ActionId {
        self.candidates[0]
    }

    fn conditions(&self) -> usize {
        usize::from(self.state.is_some()) + self.contexts.len()
    }

    pub fn holds(&self, node: Node) -> bool {
        self.state.is_none_or(|state| node.is(state)) && self.contexts.iter().all(|context| node.has(context))
    }
}

impl Genome {
    pub fn stimulus(&self, image: ImageId) -> &Stimulus {
        static UNDECLARED: Stimulus = Stimulus { salience: 1.0, valence: 0.0, impact: Vec::new() };
        self.stimuli.get(&image).unwrap_or(&UNDECLARED)
    }

    pub fn reflex(&self, lexicon: &Lexicon, pair: Pair) -> Option<&Reflex> {
        let holds = |reflex: &&Reflex| reflex.conditions() == 0 || reflex.holds(Node::of(lexicon, pair.node));
        self.reflexes.get(&pair.image)?.iter().find(holds)
    }

    pub fn is_learnable(&self, action: ActionId) -> bool {
        self.actions.get(&action).is_some_and(|traits| traits.learnable)
    }

    /// The learnable action that the operator shows by sending its name.
    pub(crate) fn shown_by(&self, image: ImageId) -> Option<ActionId> {
        self.namesakes.get(&image).copied().filter(|&action| self.is_learnable(action))
    }

    pub(crate) fn impact_of(&self, action: ActionId) -> &[(usize, f64)] {
        self.actions.get(&action).map_or(&[], |traits| &traits.impact)
    }
}

/// Everything that is wrong with one genome file, each with its line.
#[derive(Debug, thiserror::Error)]
pub struct GenomeMistakes {
    file: String,
    mistakes: Vec<(usize, String)>,
}

impl fmt::Display for GenomeMistakes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.mistakes.iter().map(|(line, text)| format!("{}:{line}: {text}", self.file)).collect();
        out.write_str(&lines.join("\n"))
    }
}
