//! The life of a frame, and the events that tell of it.

use std::sync::Arc;

use super::frame::{Frame, Sequel, Status};
use super::{Adviser, Memory};
use crate::Pulse;
use crate::agenda::Agenda;
use crate::batch::{Cause, Move, Output, Step};
use crate::event::{Action, ActionKey, Choice, Event, EventKind, Receipt, Role, Source, Trace};
use crate::genome::Genome;
use crate::input::{Clock, Message};
use crate::lexicon::{ActionId, BeastId, ImageId, NodeId, Pair};
use crate::reflexes::Held;
use crate::world::World;

/// Episodic memory at work on one beast.
pub struct Scribe<'a> {
    pub beast: BeastId,
    pub clock: Clock,
    pub emits: bool,
    pub output: &'a mut Output,
    pub genome: &'a Genome,
    pub world: &'a World,
    pub memory: &'a mut Memory,
    pub impacts: &'a mut Agenda,
    pub timeouts: &'a mut Agenda,
}

impl Scribe<'_> {
    /// `message` is the step's cause, if it has one.
    pub fn take(&mut self, step: &mut Step, message: Option<&Message>) {
        if let Some(moved) = step.moved.take() {
            self.arrive(step.node, *moved, message.map_or(&None, |message| &message.data));
        }
        match (step.cause, message) {
            (_, Some(message)) => {
                let receipt = self.record(step, message);
                self.output.receipts.extend(receipt);
            }
            (Cause::Interruption, _) => self.interrupt(),
            (Cause::Timeout, _) => self.expire(step),
            _ => {}
        }
    }

    fn arrive(&mut self, node: NodeId, moved: Move, data: &Option<Arc<str>>) {
        self.emit(|_| EventKind::Situation { node, vitals: moved.vitals });
        for action in moved.drives {
            self.fire(node, None, Choice { action, source: Source::Drive }, None, data);
        }
    }

    fn record(&mut self, step: &Step, message: &Message) -> Option<Receipt> {
        let (beast, pulse, role, pair) = (self.beast, self.clock.pulse, step.role, step.pair());
        let mut receipt =
            Receipt { beast, pulse, role, pair, frame: None, choice: None, fired: None, due: None, expects: None };
        let Some(pair) = pair else {
            let no_winner = step.test_mode && role == Role::NoWinner;
            self.narrate(no_winner, || Trace::NoWinner { stimuli: message.stimuli.to_vec() });
            return message.wants_receipt.then_some(receipt);
        };
        if role == Role::Reply {
            receipt.frame = self.answer(step, pair.image);
        } else {
            self.note_sequel(step, pair);
        }
        if role == Role::Attended {
            // A genetic reflex always leads to some action, so choosing it can wait until it is due.
            let is_genetic = step.reflex.is_some_and(|reflex| reflex.source == Source::Genetic);
            let choose_now = message.wants_receipt || !is_genetic;
            receipt.choice = if choose_now { self.advise(pair, step.reflex, true) } else { step.reflex };
            receipt.due = receipt.choice.map(|_| pulse + self.genome.or_block_pulses);
            receipt.frame = Some(step.frame);
            self.open(step, pair, receipt.choice.is_some());
        } else {
            let (samples, needed) = (step.samples, self.genome.or_well_known);
            let weak = step.test_mode && role == Role::Unfamiliar;
            self.narrate(weak, || Trace::WeakExperience { image: pair.image, samples, needed });
            receipt.choice = self.advise(pair, step.reflex, false);
            receipt.fired = receipt.choice.map(|choice| self.fire(pair.node, step.winner, choice, None, &message.data));
        }
        message.wants_receipt.then(|| {
            let action = receipt.choice.map(|choice| choice.action);
            Receipt { expects: self.memory.rules.expected_reply(pair.image, action), ..receipt }
        })
    }

    /// Fires a held reflex. Returns the action if its frame is still waiting.
    pub fn release(&mut self, held: &Held) -> Option<ActionId> {
        let Pair { node, image } = held.pair;
        let was_promised = held.reflex.is_some() || self.memory.frame_mut(held.frame).is_some_and(|frame| frame.held);
        let choice = was_promised.then(|| self.advise(held.pair, held.reflex, true))?;
        if let Some(choice) = choice {
            self.fire(node, Some(image), choice, Some(held.frame), &held.data);
        }
        let frame = self.memory.frame_mut(held.frame)?;
        frame.action = choice.map(|choice| choice.action);
        frame.early_reply = frame.is_complete();
        frame.held = false;
        let frame = *frame;
        if frame.early_reply {
            self.memory.rules.refresh(&frame);
        }
        self.announce(&frame);
        let action = frame.action?;
        self.narrate(held.test_mode, || Trace::ActionRecorded { frame: frame.number, image, action });
        (frame.status == Status::Open).then_some(action)
    }

    fn expire(&mut self, step: &Step) {
        let Some(open) = self.memory.open_frame() else { return };
        if open.action.is_some() || open.held {
            self.close(Status::Expired, None, step.importance);
        } else if let Some(frame) = self.close(Status::Deleted, None, step.importance) {
            self.memory.recent.pop();
            self.narrate(step.test_mode, || Trace::NoReaction { frame: frame.number, image: frame.pair.image });
        }
    }

    /// A held reflex still fires.
    fn interrupt(&mut self) {
        if let Some(frame) = self.memory.interrupt() {
            self.announce(&frame);
        }
    }

    fn open(&mut self, step: &Step, pair: Pair, held: bool) {
        let frame = Frame {
            number: step.frame,
            status: Status::Open,
            pair,
            action: None,
            response: None,
            opened_pulse: self.clock.pulse,
            lasted: 0,
            opened_at: self.clock.time,
            closed_at: None,
            diff_before: step.importance_before,
            diff_felt: step.importance,
            diff_after: step.importance,
            early_reply: false,
            held,
            sequel: Sequel::Awaited,
        };
        if self.memory.recent.capacity() == 0 {
            self.memory.recent.reserve_exact(1);
        }
        self.memory.recent.push(frame);
        self.timeouts.add(self.clock.pulse + self.genome.response_waiting_period, self.beast);
        self.announce(&frame);
        self.narrate(step.test_mode, || Trace::FrameBegun { frame: frame.number, image: pair.image });
    }

    fn answer(&mut self, step: &Step, reply: ImageId) -> Option<u64> {
        let frame = self.close(Status::Answered, Some(reply), step.importance)?;
        self.narrate(step.test_mode, || Trace::ReplyRecorded { frame: frame.number, image: frame.pair.image, reply });
        Some(frame.number)
    }

    fn close(&mut self, status: Status, response: Option<ImageId>, importance: f64) -> Option<Frame> {
        let frame = self.memory.recent.last_mut().filter(|frame| frame.status == Status::Open)?;
        (frame.status, frame.response, frame.diff_after) = (status, response, importance);
        (frame.lasted, frame.closed_at) = ((self.clock.pulse - frame.opened_pulse) as u32, self.clock.time);
        let frame = *frame;
        self.output.frames += u64::from(frame.is_complete());
        self.memory.rules.learn(self.genome, &self.world.lexicon, &frame);
        self.announce(&frame);
        Some(frame)
    }

    fn note_sequel(&mut self, step: &Step, pair: Pair) {
        let Some(frame) = self.memory.recent.last_mut().filter(|frame| frame.sequel == Sequel::Awaited) else { return };
        let in_time = |closed: Pulse| self.clock.pulse - closed < self.genome.chain_window;
        let felt = (step.importance - step.importance_before) as f32;
        frame.sequel =
            if frame.closed_pulse().is_some_and(in_time) { Sequel::Stimulus { pair, felt } } else { Sequel::Quiet };
        self.memory.rules.follow(frame);
    }

    fn advise(&self, pair: Pair, reflex: Option<Choice>, attended: bool) -> Option<Choice> {
        let adviser = Adviser { rules: &self.memory.rules, genome: self.genome, lexicon: &self.world.lexicon };
        adviser.advise(pair, reflex, attended)
    }

    fn fire(
        &mut self,
        node: NodeId,
        image: Option<ImageId>,
        choice: Choice,
        frame: Option<u64>,
        data: &Option<Arc<str>>,
    ) -> ActionKey {
        let (origin, beast, pulse) = (self.world.origin, self.beast, self.clock.pulse);
        self.memory.actions_fired += 1;
        self.output.actions += 1;
        if !self.genome.impact_of(choice.action).is_empty() {
            if self.memory.unfelt.is_empty() {
                // A delayed action fires ahead of its own pulse's impacts.
                self.memory.impacts_due = pulse + u64::from(frame.is_none());
                self.impacts.add(self.memory.impacts_due, beast);
            }
            self.memory.unfelt.push(choice.action);
        }
        let key = ActionKey { origin, beast, serial: self.memory.actions_fired, pulse, node, image, choice, frame };
        self.emit(|_| EventKind::Action(Action { key, data: data.clone() }));
        key
    }

    fn announce(&mut self, frame: &Frame) {
        self.emit(|memory| {
            let expects = || memory.rules.expected_reply(frame.pair.image, frame.action);
            EventKind::Frame {
                frame: Box::new(*frame),
                expects: (frame.status == Status::Open).then(expects).flatten(),
            }
        });
    }

    fn narrate(&mut self, wanted: bool, trace: impl FnOnce() -> Trace) {
        if wanted {
            self.emit(|_| EventKind::Trace(trace()));
        }
    }

    fn emit(&mut self, kind: impl FnOnce(&Memory) -> EventKind) {
        if self.emits {
            self.output.events.push(Event { beast: self.beast, pulse: self.clock.pulse, kind: kind(self.memory) });
        }
    }
}
