//! The orientation reflex and semantic memory: which stimuli get attention, and which are replies.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Pulse;
use crate::actor::Organ;
use crate::batch::{Batch, Cause, Step};
use crate::episodic::frame::Class;
use crate::event::Role;
use crate::foresight::{WINDOW, fetch};
use crate::genome::Genome;
use crate::herd::Herd;
use crate::lexicon::{ActionId, BeastId, Lexicon, Pair};
use crate::relabel::Relabel;
use crate::world::World;

pub struct Orientation {
    pub attentions: Herd<Attention>,
    /// How many frames wait for a reply.
    pub waiting: usize,
    world: Arc<World>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Attention {
    pub pairs: HashMap<Pair, Familiarity>,
    /// Overrides the daemon's setting.
    pub test_mode: Option<bool>,
    pub(crate) frames_opened: u64,
    wait: Option<Wait>,
    /// Frames that ended at `ended_at`. They reach the runs once that pulse is over.
    endings: SmallVec<[(Pair, Ending); 1]>,
    ended_at: Pulse,
    /// The previous message with names, if it was let through as settled.
    let_through: Option<(Pair, Pulse)>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Familiarity {
    pub samples: u64,
    pub run: u32,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Ending {
    action: Option<ActionId>,
    class: Class,
}

#[derive(Clone, Serialize, Deserialize)]
struct Wait {
    pair: Pair,
    importance: f64,
    action: Option<ActionId>,
}

impl Organ for Orientation {
    const PLACE: usize = 1;
    type Part = Attention;

    fn new(world: Arc<World>) -> Self {
        Self { attentions: Herd::default(), waiting: 0, world }
    }

    fn process(&mut self, batch: &mut Batch) {
        let now = batch.clock.pulse;
        for (beast, action) in batch.feedback.filled.drain(..) {
            if let Some(wait) = &mut self.attentions[beast].wait {
                wait.action = Some(action);
            }
        }
        for steps in batch.steps.chunks_mut(WINDOW) {
            steps.iter().for_each(|step| self.attentions[step.beast].foresee(step));
            for step in steps {
                let has_names =
                    matches!(step.cause, Cause::Message(at) if !batch.messages[at as usize].stimuli.is_empty());
                self.take(step, has_names, now);
            }
        }
    }

    fn part(&self, beast: BeastId) -> &Attention {
        &self.attentions[beast]
    }

    fn put(&mut self, beast: BeastId, attention: Attention) {
        self.waiting += usize::from(attention.wait.is_some());
        self.waiting -= usize::from(std::mem::replace(&mut self.attentions[beast], attention).wait.is_some());
    }
}

impl Orientation {
    fn take(&mut self, step: &mut Step, has_names: bool, now: Pulse) {
        let (attention, genome) = (&mut self.attentions[step.beast], self.world.genome(step.beast));
        self.waiting -= usize::from(attention.wait.is_some());
        if now > attention.ended_at {
            attention.update_runs();
        }
        step.test_mode = attention.test_mode.unwrap_or(self.world.setup.test_mode);
        match step.cause {
            Cause::Interruption => attention.interrupt(),
            Cause::Timeout => attention.end_wait(genome, step.importance, now),
            _ if has_names => {
                attention.notice_surprise(genome, &self.world.lexicon, step, now);
                step.role = attention.orient(genome, step, now);
            }
            _ => {}
        }
        self.waiting += usize::from(attention.wait.is_some());
    }
}

impl Attention {
    fn foresee(&self, step: &Step) {
        let pairs = step.pair().into_iter().chain(self.endings.first().map(|&(pair, _)| pair));
        pairs.filter_map(|pair| self.pairs.get(&pair)).for_each(fetch);
    }

    fn orient(&mut self, genome: &Genome, step: &mut Step, now: Pulse) -> Role {
        let Some(pair) = step.pair() else { return Role::NoWinner };
        let known = self.pairs.entry(pair).or_default();
        known.samples += 1;
        step.samples = known.samples;
        let recheck = || genome.recheck > 0 && step.samples.is_multiple_of(genome.recheck);
        if self.wait.is_some() {
            self.end_wait(genome, step.importance, now);
            Role::Reply
        } else if known.samples < genome.or_well_known {
            Role::Unfamiliar
        } else if known.run >= genome.habituation && !step.test_mode && !recheck() {
            self.let_through = Some((pair, now));
            Role::Settled
        } else {
            self.wait = Some(Wait { pair, importance: step.importance, action: None });
            self.frames_opened += 1;
            step.frame = self.frames_opened;
            Role::Attended
        }
    }

    /// Pain or a demonstration right after a settled stimulus brings attention back to it.
    fn notice_surprise(&mut self, genome: &Genome, lexicon: &Lexicon, step: &Step, now: Pulse) {
        let Some((pair, at)) = self.let_through.take() else { return };
        let hurts = step.valence < -genome.tolerance;
        let shown = step.winner.and_then(|image| genome.shown_by(image));
        if now - at >= genome.response_waiting_period || (!hurts && shown.is_none()) {
            return;
        }
        let Some(known) = self.pairs.get_mut(&pair) else { return };
        let reflex = genome.reflex(lexicon, pair);
        let expected_pain = known.ending.is_some_and(|ending| ending.class == Class::Bad);
        let avoidable = reflex.is_some_and(|reflex| reflex.candidates.len() > 1);
        let corrected = reflex.is_none() && shown.is_some() && known.ending.and_then(|ending| ending.action) != shown;
        if corrected || (hurts && (avoidable || !expected_pain)) {
            known.erase_run();
        }
    }

    fn end_wait(&mut self, genome: &Genome, importance: f64, now: Pulse) {
        if let Some(wait) = self.wait.take() {
            let class = Class::of(importance - wait.importance, genome.tolerance);
            self.endings.push((wait.pair, Ending { action: wait.action, class }));
            self.ended_at = now;
        }
    }

    fn update_runs(&mut self) {
        for (pair, ending) in self.endings.drain(..) {
            let known = self.pairs.entry(pair).or_default();
            known.run = if known.ending == Some(ending) { known.run.saturating_add(1) } else { 1 };
            known.ending = Some(ending);
        }
    }

    pub fn interrupt(&mut self) {
        self.wait = None;
    }

    pub(crate) fn unsettle(&mut self, pair: Pair) {
        self.endings.retain(|(ended, _)| *ended != pair);
        if let Some(known) = self.pairs.get_mut(&pair) {
            known.erase_run();
        }
    }

    /// Drops all that is tied to this clock.
    pub(crate) fn depart(&mut self) {
        self.update_runs();
        (self.wait, self.let_through, self.ended_at) = (None, None, 0);
    }

    pub(crate) fn relabel(&mut self, labels: &Relabel) {
        let pairs = self.pairs.drain().map(|(pair, mut known)| {
            if let Some(ending) = &mut known.ending {
                ending.action = ending.action.map(|action| labels.action(action));
            }
            (labels.pair(pair), known)
        });
        self.pairs = pairs.collect();
    }
}

impl Familiarity {
    fn erase_run(&mut self) {
        (self.run, self.ending) = (0, None);
    }
}
