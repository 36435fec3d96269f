//! One rule: what an action has led to in one node, on one stimulus.
//!
//! The rule holds a belief about the class of outcome that the action really has. Each frame is noisy evidence for it,
//! and the belief keeps slipping back toward the prior, because the world may have changed.

use serde::{Deserialize, Serialize};

use super::frame::{Class, Sequel};
use crate::lexicon::ActionId;

/// Bad, neutral, good. Most of the actions on offer are not the right one.
pub const PRIOR: [f32; 3] = [0.65, 0.15, 0.2];
/// The chance, from one frame of a pair to the next, that the world has changed.
pub const CHANGE: f32 = 0.01;
const DEMONSTRATED: [f32; 3] = [0.1, 0.1, 0.8];
/// A class's level follows about this many of its latest outcomes.
const LEVEL_SPAN: u32 = 8;
/// A chain that has held for ever is still dropped after this many misses.
const LONGEST_STREAK: u8 = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Rule {
    /// `None` for frames in which the beast did nothing.
    pub action: Option<ActionId>,
    /// Frames by class.
    pub counts: [u32; 3],
    pub outcome_sum: f64,
    pub belief: [f32; 3],
    /// The usual outcome within each class.
    levels: [f32; 3],
    /// From 0, just tried, to 1, as good as untried.
    pub(super) doubt: f32,
    pub(super) sequel: Sequel,
    streak: u8,
    /// The action has led to more than one sequel.
    pub(super) erratic: bool,
}

impl Rule {
    pub(super) fn new(action: Option<ActionId>) -> Self {
        Self {
            action,
            counts: [0; 3],
            outcome_sum: 0.0,
            belief: PRIOR,
            levels: [0.0; 3],
            doubt: 1.0,
            sequel: Sequel::Unknown,
            streak: 0,
            erratic: false,
        }
    }

    pub fn tries(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    pub fn likeliest(&self) -> Class {
        match self.belief {
            [bad, neutral, good] if good >= bad && good >= neutral => Class::Good,
            [bad, neutral, _] if neutral >= bad => Class::Neutral,
            _ => Class::Bad,
        }
    }

    /// At least as likely to be good as an action that was never tried.
    pub(super) fn may_be_good(&self) -> bool {
        self.tries() > 0 && self.belief[Class::Good as usize] >= PRIOR[Class::Good as usize]
    }

    /// Where the action reliably leads.
    pub fn leads_to(&self) -> Option<Sequel> {
        // Two in a row is often chance, so it is enough only where there has been no exception.
        (self.streak >= if self.erratic { LONGEST_STREAK } else { 2 }).then_some(self.sequel)
    }

    pub(super) fn level(&self, class: Class) -> Option<f32> {
        (self.counts[class as usize] > 0).then_some(self.levels[class as usize])
    }

    pub(super) fn largest_outcome(&self) -> f32 {
        self.levels[Class::Bad as usize].abs().max(self.levels[Class::Good as usize])
    }

    /// The expected outcome. `scale` stands in for the size of a class that the rule has not met.
    pub(super) fn value(&self, scale: f32) -> f32 {
        if self.likeliest() == Class::Neutral {
            return 0.0;
        }
        let [bad, _, good] = self.belief;
        bad * self.level(Class::Bad).unwrap_or(-scale) + good * self.level(Class::Good).unwrap_or(scale)
    }

    pub(super) fn relax(&mut self, share: f32) {
        for (belief, prior) in self.belief.iter_mut().zip(PRIOR) {
            *belief += share * (prior - *belief);
        }
        self.doubt += share * (1.0 - self.doubt);
    }

    pub(super) fn observe(&mut self, class: Class, outcome: f64, noise: f32) {
        let seen = class as usize;
        self.counts[seen] = self.counts[seen].saturating_add(1);
        self.outcome_sum += outcome;
        self.levels[seen] += (outcome as f32 - self.levels[seen]) / self.counts[seen].min(LEVEL_SPAN) as f32;
        self.belief[seen] *= (1.0 - noise) / noise;
        let total: f32 = self.belief.iter().sum();
        self.belief = self.belief.map(|belief| belief / total);
        self.doubt = 0.0;
    }

    pub(super) fn endorse(&mut self) {
        (self.belief, self.doubt) = (DEMONSTRATED, 0.0);
    }

    /// A majority vote, so that a sequel survives the odd exception.
    pub(super) fn follow(&mut self, sequel: Sequel) {
        let same = self.sequel == Sequel::Unknown || self.sequel.pair() == sequel.pair();
        self.erratic |= !same;
        if same || self.streak <= 1 {
            self.streak = if same { (self.streak + 1).min(LONGEST_STREAK) } else { 1 };
            self.sequel = sequel;
        } else {
            self.streak -= 1;
        }
    }
}
