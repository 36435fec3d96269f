//! Episodic memory: it writes the frames, learns from them, and has the last word on each action.

mod advice;
pub(crate) mod frame;
mod memory;
mod replies;
mod rule;
mod rules;
mod scribe;
mod trust;

use std::sync::Arc;

pub use advice::Adviser;
pub use memory::Memory;
pub use replies::Replies;
pub use rule::Rule;
pub use rules::{Rules, Situation};

use self::scribe::Scribe;
use crate::Pulse;
use crate::actor::Organ;
use crate::agenda::Agenda;
use crate::batch::{Batch, Cause, Output};
use crate::event::Choice;
use crate::herd::Herd;
use crate::input::Clock;
use crate::lexicon::BeastId;
use crate::reflexes::Held;
use crate::world::World;

pub struct Episodic {
    pub memories: Herd<Memory>,
    impacts: Agenda,
    timeouts: Agenda,
    world: Arc<World>,
}

impl Organ for Episodic {
    const PLACE: usize = 3;
    type Part = Memory;

    fn new(world: Arc<World>) -> Self {
        let (impacts, timeouts) = Default::default();
        Self { memories: Herd::default(), impacts, timeouts, world }
    }

    fn begin_pulse(&mut self, batch: &mut Batch) {
        let (now, feedback) = (batch.clock.pulse, &mut batch.feedback);
        for (beast, held) in feedback.released.drain(..) {
            let filled = self.scribe(beast, batch.clock, batch.emits, &mut batch.output).release(held);
            feedback.filled.extend(filled.map(|action| (beast, action)));
        }
        for beast in self.impacts.take(now) {
            let memory = &mut self.memories[beast];
            if memory.impacts_due <= now {
                feedback.impacts.extend(std::mem::take(&mut memory.unfelt).into_iter().map(|action| (beast, action)));
            }
        }
        for beast in self.timeouts.take(now) {
            if self.deadline(beast).is_some_and(|deadline| deadline <= now) {
                feedback.timeouts.push(beast);
            }
        }
    }

    fn process(&mut self, batch: &mut Batch) {
        for mut step in batch.steps.drain(..) {
            let mut scribe = self.scribe(step.beast, batch.clock, batch.emits, &mut batch.output);
            if let Some(moved) = step.moved.take() {
                let data = match step.cause {
                    Cause::Message(index) => &batch.messages[index as usize].data,
                    _ => &None,
                };
                scribe.arrive(step.node, *moved, data);
            }
            match step.cause {
                Cause::Drift => {}
                Cause::Interruption => scribe.interrupt(),
                Cause::Timeout => scribe.expire(&step),
                Cause::Message(index) => {
                    let receipt = scribe.record(&step, &batch.messages[index as usize]);
                    batch.output.receipts.extend(receipt);
                }
            }
        }
    }

    fn next_due(&self) -> Option<Pulse> {
        self.impacts.next().into_iter().chain(self.timeouts.next()).min()
    }

    fn part(&self, beast: BeastId) -> &Memory {
        &self.memories[beast]
    }

    fn put(&mut self, beast: BeastId, memory: Memory) {
        if !memory.unfelt.is_empty() {
            self.impacts.add(memory.impacts_due, beast);
        }
        self.memories[beast] = memory;
        if let Some(deadline) = self.deadline(beast) {
            self.timeouts.add(deadline, beast);
        }
    }
}

impl Episodic {
    /// What a held reflex would fire if it were due now.
    pub fn advice_for(&self, beast: BeastId, held: &Held) -> Option<Choice> {
        let (genome, lexicon) = (self.world.genome(beast), &self.world.lexicon);
        Adviser { rules: &self.memories[beast].rules, genome, lexicon }.advise(held.pair, held.reflex, true)
    }

    fn deadline(&self, beast: BeastId) -> Option<Pulse> {
        let frame = self.memories[beast].open_frame()?;
        Some(frame.opened_pulse + self.world.genome(beast).response_waiting_period)
    }

    fn scribe<'a>(&'a mut self, beast: BeastId, clock: Clock, emits: bool, output: &'a mut Output) -> Scribe<'a> {
        Scribe {
            beast,
            clock,
            emits,
            output,
            genome: self.world.genome(beast),
            world: &self.world,
            memory: &mut self.memories[beast],
            impacts: &mut self.impacts,
            timeouts: &mut self.timeouts,
        }
    }
}
