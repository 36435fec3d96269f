//! One beast's episodic memory: its newest frames, and the rules from all of them.

use serde::{Deserialize, Serialize};

use super::frame::{Frame, Sequel, Status};
use super::rules::Rules;
use crate::Pulse;
use crate::genome::Genome;
use crate::lexicon::{ActionId, Lexicon, Pair};
use crate::relabel::Relabel;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    /// The end of the log. The store has the frames before these.
    pub recent: Vec<Frame>,
    pub rules: Rules,
    /// The rules from frames that sleep has deleted: where a rebuild starts.
    folded: Option<Box<Rules>>,
    pub actions_fired: u64,
    /// Actions whose impacts perception gets at `impacts_due`.
    pub(super) unfelt: Vec<ActionId>,
    pub(super) impacts_due: Pulse,
}

impl Memory {
    pub fn open_frame(&self) -> Option<&Frame> {
        self.recent.last().filter(|frame| frame.status == Status::Open)
    }

    pub(super) fn frame_mut(&mut self, number: u64) -> Option<&mut Frame> {
        // Nearly always the last, and the search would touch cold memory.
        let index = match self.recent.last()?.number == number {
            true => self.recent.len() - 1,
            false => self.recent.binary_search_by_key(&number, |frame| frame.number).ok()?,
        };
        self.recent.get_mut(index)
    }

    /// Hands over the frames that will not change again, oldest first.
    pub(crate) fn take_final_frames(&mut self) -> Vec<Frame> {
        let unfinished = self.recent.split_off(self.recent.iter().take_while(|frame| frame.is_final()).count());
        std::mem::replace(&mut self.recent, unfinished)
    }

    pub(crate) fn interrupt(&mut self) -> Option<Frame> {
        let frame = self.recent.last_mut().filter(|frame| frame.status == Status::Open)?;
        (frame.status, frame.sequel) = (Status::Interrupted, Sequel::Unknown);
        Some(*frame)
    }

    /// Starts the rules again from what sleep has folded. Every kept frame must then be folded in, in order.
    pub fn restart_rules(&mut self) {
        self.rules = self.folded.as_deref().cloned().unwrap_or_default();
    }

    /// Keeps what the oldest frames taught, as they are about to be deleted.
    pub fn fold_away(&mut self, genome: &Genome, lexicon: &Lexicon, oldest: &[Frame]) {
        for frame in oldest {
            let folded = self.folded.get_or_insert_default();
            folded.fold(genome, lexicon, frame);
            folded.drop_copy_of(frame);
            self.rules.drop_copy_of(frame);
        }
    }

    pub(crate) fn forget_folded(&mut self, genome: &Genome, unwanted: &impl Fn(Pair, Option<ActionId>) -> bool) {
        if let Some(folded) = &mut self.folded {
            folded.remove(genome, unwanted);
        }
    }

    /// Drops all that is tied to this clock.
    pub(crate) fn depart(&mut self) {
        self.interrupt();
        for frame in &mut self.recent {
            frame.early_reply |= frame.held && frame.is_complete();
            frame.held = false;
            if frame.sequel == Sequel::Awaited {
                frame.sequel = Sequel::Unknown;
            }
        }
        self.impacts_due = 0;
    }

    pub(crate) fn relabel(&mut self, labels: &Relabel) {
        self.recent.iter_mut().for_each(|frame| frame.relabel(labels));
        self.unfelt.iter_mut().for_each(|action| *action = labels.action(*action));
        self.rules.relabel(labels);
        self.folded.iter_mut().for_each(|folded| folded.relabel(labels));
    }
}
