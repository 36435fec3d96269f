//! A whole beast as a value: what is stored, corrected and moved.

use serde::{Deserialize, Serialize};

use crate::Pulse;
use crate::episodic::Memory;
use crate::genome::Genome;
use crate::lexicon::{ActionId, Pair};
use crate::orientation::Attention;
use crate::perception::Body;
use crate::reflexes::Arcs;
use crate::relabel::Relabel;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Beast {
    pub body: Body,
    pub attention: Attention,
    pub arcs: Arcs,
    pub memory: Memory,
}

impl Beast {
    pub fn is_born(&self) -> bool {
        self.body.node.is_some()
    }

    /// Readies the beast for a genome other than `old`.
    pub fn settle(&mut self, old: &Genome, now: Pulse) {
        self.body.settle(old, now);
    }

    /// Erases everything but the counters, so that no frame number or action id comes again.
    pub fn erase(&mut self) {
        let old = std::mem::take(self);
        self.number_after(&old);
    }

    pub fn number_after(&mut self, other: &Self) {
        self.attention.frames_opened = self.attention.frames_opened.max(other.attention.frames_opened);
        self.memory.actions_fired = self.memory.actions_fired.max(other.memory.actions_fired);
    }

    /// The pair gets attention again, as one of its frames was changed or deleted.
    pub fn unsettle(&mut self, pair: Pair) {
        self.attention.unsettle(pair);
    }

    /// Removes what is left of some rules once their frames are gone.
    pub fn forget_rules(&mut self, genome: &Genome, unwanted: impl Fn(Pair, Option<ActionId>) -> bool) {
        let mut affected = Vec::new();
        for (&image, known) in &self.memory.rules.stimuli {
            for situation in &known.situations {
                let pair = Pair { node: situation.node, image };
                affected.extend(situation.rules.iter().any(|rule| unwanted(pair, rule.action)).then_some(pair));
            }
        }
        affected.into_iter().for_each(|pair| self.unsettle(pair));
        self.memory.forget_folded(genome, &unwanted);
        for (&pair, links) in &mut self.arcs.links {
            links.retain(|link| !unwanted(pair, Some(link.action)));
        }
    }

    /// Readies a copy for another store. Its open frame is interrupted, and held reflexes stay with the original.
    pub fn depart(&mut self, genome: &Genome, now: Pulse) {
        self.body.settle(genome, now);
        self.leave_clock();
    }

    /// Takes a departed beast onto this store's clock.
    pub fn arrive(&mut self, now: Pulse) {
        self.leave_clock();
        self.body.move_clock(now);
    }

    fn leave_clock(&mut self) {
        self.attention.depart();
        self.arcs.depart();
        self.memory.depart();
    }

    /// Only for a beast that has departed.
    pub fn relabel(&mut self, labels: &Relabel) {
        self.body.relabel(labels);
        self.attention.relabel(labels);
        self.arcs.relabel(labels);
        self.memory.relabel(labels);
    }
}
