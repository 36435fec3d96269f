//! A genome as it is written, with the place of each value that can be wrong.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::ResearchKind;
use crate::node::State;

pub type Name = Spanned<String>;
pub type Number = Option<Spanned<f64>>;
pub type Count = Option<Spanned<u32>>;
pub type Interval = Option<Spanned<Vec<f64>>>;
pub type Impact = BTreeMap<Name, Spanned<f64>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GenomeFile {
    pub response_waiting_period: Count,
    pub or_block_pulses: Count,
    pub or_well_known: Count,
    pub habituation: Count,
    pub recheck: Count,
    pub good_pulses: Count,
    pub chain_window: Count,
    pub tolerance: Number,
    pub conditioning: ConditioningFile,
    pub vitals: BTreeMap<Name, VitalFile>,
    pub contexts: BTreeMap<Name, ContextFile>,
    pub stimuli: BTreeMap<Name, StimulusFile>,
    pub actions: BTreeMap<Name, ActionFile>,
    pub reflexes: Vec<ReflexFile>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConditioningFile {
    pub window: Count,
    pub rate: Number,
    pub extinction: Number,
    pub threshold: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VitalFile {
    pub range: Interval,
    pub norm: Interval,
    pub best: Number,
    pub start: Number,
    pub weight: Number,
    pub drift: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContextFile {
    pub low: Vec<Name>,
    pub high: Vec<Name>,
    pub state: Vec<State>,
    pub weight: Number,
    pub opposes: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StimulusFile {
    pub salience: Number,
    pub valence: Number,
    pub impact: Impact,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActionFile {
    pub impact: Impact,
    pub learnable: bool,
    pub research: Option<ResearchKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReflexFile {
    #[serde(default)]
    pub stimuli: Vec<Name>,
    pub state: Option<State>,
    #[serde(default)]
    pub contexts: Vec<Name>,
    pub action: Name,
    #[serde(default)]
    pub alternatives: Vec<Name>,
}
