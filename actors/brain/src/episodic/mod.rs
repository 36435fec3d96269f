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

use self::frame::Sequel;
use self::scribe::Scribe;
use crate::Pulse;
use crate::actor::Organ;
use crate::agenda::Agenda;
use crate::batch::{Batch, Cause, Output, Step};
use crate::event::{Choice, Role};
use crate::foresight::WINDOW;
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
        for released in feedback.released.chunks(WINDOW) {
            Rules::foresee(released.iter().map(|(beast, held)| (&self.memories[*beast].rules, held.pair, None)));
            for (beast, held) in released {
                let filled = self.scribe(*beast, batch.clock, batch.emits, &mut batch.output).release(held);
                feedback.filled.extend(filled.map(|action| (*beast, action)));
            }
        }
        feedback.released.clear();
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
        for steps in batch.steps.chunks_mut(WINDOW) {
            self.foresee(steps);
            for step in steps {
                let message = match step.cause {
                    Cause::Message(index) => Some(&batch.messages[index as usize]),
                    _ => None,
                };
                self.scribe(step.beast, batch.clock, batch.emits, &mut batch.output).take(step, message);
            }
        }
        batch.steps.clear();
        self.timeouts.trim(|due, beast| {
            // Within its own pulse, another frame could still open and share the deadline.
            let opened = due - self.world.genome(beast).response_waiting_period;
            opened < batch.clock.pulse
                && self.memories[beast].open_frame().is_none_or(|open| open.opened_pulse > opened)
        });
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

    /// A step ends the beast's last frame, or is its sequel.
    fn foresee(&self, steps: &[Step]) {
        Rules::foresee(steps.iter().filter_map(|step| {
            let memory = &self.memories[step.beast];
            let frame = memory.recent.last().filter(|frame| frame.sequel == Sequel::Awaited)?;
            Some((&memory.rules, frame.pair, frame.action.filter(|_| step.role == Role::Reply)))
        }));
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
