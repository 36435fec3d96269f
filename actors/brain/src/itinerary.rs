//! Where a batch goes next. It runs the clock, and passes by any organ that has nothing to do.

use std::collections::VecDeque;

use crate::Pulse;
use crate::actor::Organ;
use crate::batch::Batch;
use crate::episodic::Episodic;
use crate::input::Round;
use crate::orientation::Orientation;
use crate::perception::Perception;
use crate::reflexes::Reflexes;

const PULSE_ROUTE: &[Stop] = &[
    Stop::BeginPulse(Reflexes::PLACE),
    Stop::BeginPulse(Episodic::PLACE),
    Stop::Process(Perception::PLACE),
    Stop::Process(Orientation::PLACE),
    Stop::Process(Reflexes::PLACE),
    Stop::Process(Episodic::PLACE),
];
const MESSAGE_ROUTE: &[Stop] = PULSE_ROUTE.split_at(2).1;

#[derive(Clone, Copy)]
pub enum Stop {
    BeginPulse(usize),
    Process(usize),
}

impl Stop {
    pub fn place(self) -> usize {
        let (Self::BeginPulse(place) | Self::Process(place)) = self;
        place
    }
}

#[derive(Default)]
pub struct Itinerary {
    pub pulse: Pulse,
    pub rounds: VecDeque<Round>,
    /// By organ.
    pub due: [Option<Pulse>; 4],
    route: &'static [Stop],
}

impl Itinerary {
    /// The first pulse after `now` at which anything may happen by itself.
    pub fn next_due(&self, now: Pulse) -> Option<Pulse> {
        Some(self.due.into_iter().flatten().min()?.max(now + 1))
    }

    /// `None` once every round has been played.
    pub fn next_stop(&mut self, batch: &mut Batch) -> Option<Stop> {
        loop {
            match self.route.split_off_first() {
                Some(&stop) if self.has_work(stop, batch) => return Some(stop),
                Some(_) => {}
                None => self.route = self.next_route(batch)?,
            }
        }
    }

    /// Loads the batch with the next pulse that is due or, when there is none before it, the next round.
    fn next_route(&mut self, batch: &mut Batch) -> Option<&'static [Stop]> {
        batch.messages.clear();
        let clock = self.rounds.front()?.clock;
        if let Some(due) = self.next_due(self.pulse).filter(|&due| due <= clock.pulse) {
            (self.pulse, batch.clock) = (due, clock.at(due));
            return Some(PULSE_ROUTE);
        }
        Round { interrupted: batch.interrupted, messages: batch.messages, .. } = self.rounds.pop_front()?;
        self.pulse = self.pulse.max(clock.pulse);
        (batch.clock, batch.clock.pulse) = (clock, self.pulse);
        Some(if batch.messages.is_empty() && batch.interrupted.is_empty() { &[] } else { MESSAGE_ROUTE })
    }

    fn has_work(&self, stop: Stop, batch: &Batch) -> bool {
        let (is_due, feedback) = (self.due[stop.place()].is_some_and(|due| due <= self.pulse), &batch.feedback);
        match stop {
            Stop::BeginPulse(_) => is_due || !feedback.released.is_empty(),
            Stop::Process(Perception::PLACE) => {
                let inputs =
                    [batch.messages.len(), batch.interrupted.len(), feedback.impacts.len(), feedback.timeouts.len()];
                is_due || inputs != [0; 4]
            }
            Stop::Process(_) => !batch.steps.is_empty() || !feedback.filled.is_empty(),
        }
    }
}
