//! One beast's vitals. Drift has a closed form, so they change only when something happens to them.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Pulse;
use crate::genome::{Context, Genome, Vital};
use crate::lexicon::{NodeId, VitalId};
use crate::node::State;
use crate::relabel::Relabel;

const MOST_CONTEXTS: usize = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Body {
    /// `None` until the beast is born.
    pub node: Option<NodeId>,
    /// The values at `anchor`, in the genome's order.
    vitals: Vec<(VitalId, f64)>,
    anchor: Pulse,
    valence: f64,
    was_bad: bool,
    good_until: Option<Pulse>,
    /// When the node may next change by itself.
    pub(super) wake: Option<Pulse>,
}

impl Body {
    /// Lines the vitals up with the genome's. One that is new to the beast gets its starting value.
    pub(super) fn fit(&mut self, genome: &Genome) {
        let value = |vital: &Vital| self.vitals.iter().find(|(id, _)| *id == vital.id).map_or(vital.start, |old| old.1);
        self.vitals = genome.vitals.iter().map(|vital| (vital.id, clamp(vital, value(vital)))).collect();
    }

    pub(super) fn be_born(&mut self, genome: &Genome, now: Pulse) {
        self.anchor = now;
        self.fit(genome);
    }

    fn value(&self, genome: &Genome, index: usize, now: Pulse) -> f64 {
        let vital = &genome.vitals[index];
        clamp(vital, self.vitals[index].1 + vital.drift * now.saturating_sub(self.anchor) as f64)
    }

    pub fn vitals(&self, genome: &Genome, now: Pulse) -> Vec<(VitalId, f64)> {
        (0..self.vitals.len()).map(|index| (self.vitals[index].0, self.value(genome, index, now))).collect()
    }

    pub fn importance(&self, genome: &Genome, now: Pulse) -> f64 {
        let strain =
            |(index, vital): (usize, &Vital)| vital.weight * (self.value(genome, index, now) - vital.best).abs();
        self.valence - genome.vitals.iter().enumerate().map(strain).fold(0.0, |sum, strain| sum + strain)
    }

    fn anchor_at(&mut self, genome: &Genome, now: Pulse) {
        if now > self.anchor {
            for index in 0..self.vitals.len() {
                self.vitals[index].1 = self.value(genome, index, now);
            }
            self.anchor = now;
        }
    }

    pub(super) fn set(&mut self, genome: &Genome, id: VitalId, value: f64, now: Pulse) {
        if let Some(index) = genome.vitals.iter().position(|vital| vital.id == id) {
            self.anchor_at(genome, now);
            self.vitals[index].1 = clamp(&genome.vitals[index], value);
        }
    }

    pub(super) fn absorb(&mut self, genome: &Genome, impact: &[(usize, f64)], now: Pulse) {
        for &(index, amount) in impact {
            self.anchor_at(genome, now);
            self.vitals[index].1 = clamp(&genome.vitals[index], self.vitals[index].1 + amount);
        }
    }

    pub(super) fn feel(&mut self, valence: f64) {
        self.valence += valence;
    }

    /// The state at `now`. The one worked out before has held up to the pulse `held_until`.
    pub(super) fn update_state(&mut self, genome: &Genome, now: Pulse, held_until: Pulse) -> State {
        if self.was_bad {
            self.good_until = Some(held_until + genome.good_pulses);
        }
        self.was_bad =
            (0..self.vitals.len()).any(|index| self.low(genome, index, now) || self.high(genome, index, now));
        self.good_until = self.good_until.filter(|&until| now <= until && !self.was_bad);
        match self.good_until {
            _ if self.was_bad => State::Bad,
            Some(_) => State::Good,
            None => State::Normal,
        }
    }

    /// The active contexts, sorted.
    pub(super) fn contexts<'g>(&self, genome: &'g Genome, state: State, now: Pulse) -> SmallVec<[&'g str; 4]> {
        let mut taken = SmallVec::<[&Context; MOST_CONTEXTS]>::new();
        for context in &genome.contexts {
            let wanted = context.states.contains(&state)
                || context.low.iter().any(|&index| self.low(genome, index, now))
                || context.high.iter().any(|&index| self.high(genome, index, now));
            let clash =
                |other: &&Context| other.opposes.contains(&context.name) || context.opposes.contains(&other.name);
            if wanted && taken.len() < MOST_CONTEXTS && !taken.iter().any(clash) {
                taken.push(context);
            }
        }
        let mut names: SmallVec<_> = taken.iter().map(|context| context.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    fn low(&self, genome: &Genome, index: usize, now: Pulse) -> bool {
        self.value(genome, index, now) < genome.vitals[index].norm[0]
    }

    fn high(&self, genome: &Genome, index: usize, now: Pulse) -> bool {
        self.value(genome, index, now) > genome.vitals[index].norm[1]
    }

    /// The first pulse at which the node could differ. It errs early, and the beast is then looked at again.
    pub(super) fn next_change(&self, genome: &Genome, now: Pulse) -> Option<Pulse> {
        let crossings = genome.vitals.iter().enumerate().filter_map(|(index, vital)| {
            let (low, high) = (self.low(genome, index, now), self.high(genome, index, now));
            let edge = match (vital.drift > 0.0, low, high) {
                _ if vital.drift == 0.0 => return None,
                (true, true, _) => vital.norm[0],
                (false, _, true) => vital.norm[1],
                (true, false, false) if vital.norm[1] < vital.range[1] => vital.norm[1],
                (false, false, false) if vital.norm[0] > vital.range[0] => vital.norm[0],
                _ => return None,
            };
            Some(self.anchor.saturating_add(((edge - self.vitals[index].1) / vital.drift) as Pulse))
        });
        crossings.chain(self.good_until.map(|until| until + 1)).min().map(|pulse| pulse.max(now + 1))
    }

    /// Closes the books under this genome, and has the node worked out anew on the next pulse.
    pub(crate) fn settle(&mut self, genome: &Genome, now: Pulse) {
        self.anchor_at(genome, now);
        self.wake = self.node.map(|_| now + 1);
    }

    /// Moves a settled body to a clock that now reads `now`.
    pub(crate) fn move_clock(&mut self, now: Pulse) {
        self.good_until = self.good_until.and_then(|until| (until + now).checked_sub(self.anchor));
        self.anchor = now;
        self.wake = self.node.map(|_| now + 1);
    }

    pub(crate) fn relabel(&mut self, labels: &Relabel) {
        self.node = self.node.map(|node| labels.node(node));
        self.vitals.iter_mut().for_each(|(id, _)| *id = labels.vital(*id));
    }
}

fn clamp(vital: &Vital, value: f64) -> f64 {
    value.clamp(vital.range[0], vital.range[1])
}
