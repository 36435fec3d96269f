//! Genetic and conditioned reflexes, drives, and the queue of reflexes that attention holds back.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Pulse;
use crate::actor::Organ;
use crate::agenda::Agenda;
use crate::batch::{Batch, Cause};
use crate::event::{Choice, Role, Source};
use crate::genome::{Genome, Reflex};
use crate::herd::Herd;
use crate::lexicon::{ActionId, BeastId, Lexicon, NodeId, Pair};
use crate::node::Node;
use crate::relabel::Relabel;
use crate::world::World;

pub struct Reflexes {
    pub arcs: Herd<Arcs>,
    /// How many reflexes are in the delayed queue.
    pub held: usize,
    releases: Agenda,
    world: Arc<World>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Arcs {
    pub links: HashMap<Pair, Vec<Link>>,
    pub held: VecDeque<Held>,
    /// The previous winner, if a link may grow from it.
    cue: Option<(Pair, Pulse)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub action: ActionId,
    pub strength: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    pub due: Pulse,
    pub frame: u64,
    pub pair: Pair,
    /// With none, memory may still offer an action that it was shown.
    pub reflex: Option<Choice>,
    pub(crate) data: Option<Arc<str>>,
    pub(crate) test_mode: bool,
}

impl Organ for Reflexes {
    const PLACE: usize = 2;
    type Part = Arcs;

    fn new(world: Arc<World>) -> Self {
        Self { arcs: Herd::default(), held: 0, releases: Agenda::default(), world }
    }

    fn begin_pulse(&mut self, batch: &mut Batch) {
        let now = batch.clock.pulse;
        for beast in self.releases.take(now) {
            let queue = &mut self.arcs[beast].held;
            // Only after a genome has shortened the delay is the due one not in front.
            if let Some(held) = queue.iter().position(|held| held.due <= now).and_then(|due| queue.remove(due)) {
                self.held -= 1;
                batch.feedback.released.push((beast, held));
                batch.output.touched.push(beast);
            }
        }
    }

    fn process(&mut self, batch: &mut Batch) {
        let (lexicon, now) = (&*self.world.lexicon, batch.clock.pulse);
        for step in &mut batch.steps {
            let genome = self.world.genome(step.beast);
            if let Some(moved) = &mut step.moved {
                moved.drives = awakened_drives(genome, lexicon, moved.from, step.node);
            }
            let (Some(pair), Cause::Message(index)) = (step.pair(), step.cause) else { continue };
            let arcs = &mut self.arcs[step.beast];
            let genetic = genome.reflex(lexicon, pair).map(Reflex::action);
            step.reflex = match genetic {
                Some(action) => Some(Choice { action, source: Source::Genetic }),
                None => arcs.conditioned(genome, lexicon, pair),
            };
            if step.role == Role::Attended {
                let (due, data) = (now + genome.or_block_pulses, batch.messages[index as usize].data.clone());
                let held = Held { due, frame: step.frame, pair, reflex: step.reflex, data, test_mode: step.test_mode };
                if arcs.held.capacity() == 0 {
                    arcs.held.reserve_exact(1);
                }
                arcs.held.push_back(held);
                arcs.cue = None;
                self.held += 1;
                self.releases.add(due, step.beast);
            } else {
                arcs.condition(genome, pair, genetic, now);
            }
        }
    }

    fn next_due(&self) -> Option<Pulse> {
        self.releases.next()
    }

    fn part(&self, beast: BeastId) -> &Arcs {
        &self.arcs[beast]
    }

    fn put(&mut self, beast: BeastId, arcs: Arcs) {
        arcs.held.iter().for_each(|held| self.releases.add(held.due, beast));
        self.held += arcs.held.len();
        self.held -= std::mem::replace(&mut self.arcs[beast], arcs).held.len();
    }
}

fn awakened_drives(genome: &Genome, lexicon: &Lexicon, from: Option<NodeId>, to: NodeId) -> Vec<ActionId> {
    let holds = |drive: &Reflex, node| drive.holds(Node::of(lexicon, node));
    let awakened =
        genome.drives.iter().filter(|drive| holds(drive, to) && !from.is_some_and(|from| holds(drive, from)));
    awakened.map(Reflex::action).collect()
}

impl Arcs {
    fn conditioned(&self, genome: &Genome, lexicon: &Lexicon, pair: Pair) -> Option<Choice> {
        let name = |link: &Link| lexicon.actions.name(link.action);
        (self.links.get(&pair)?.iter())
            .filter(|link| link.strength >= genome.conditioning.threshold && genome.is_learnable(link.action))
            .max_by(|a, b| a.strength.total_cmp(&b.strength).then_with(|| name(b).cmp(name(a))))
            .map(|link| Choice { action: link.action, source: Source::Conditioned })
    }

    fn condition(&mut self, genome: &Genome, pair: Pair, genetic: Option<ActionId>, now: Pulse) {
        let conditioning = &genome.conditioning;
        let Some(action) = genetic else {
            self.links
                .get_mut(&pair)
                .into_iter()
                .flatten()
                .for_each(|link| link.strength *= 1.0 - conditioning.extinction);
            self.cue = Some((pair, now));
            return;
        };
        let Some((cue, at)) = self.cue.take() else { return };
        if cue.image != pair.image && now - at <= conditioning.window && genome.is_learnable(action) {
            let links = self.links.entry(cue).or_default();
            match links.iter_mut().find(|link| link.action == action) {
                Some(link) => link.strength += conditioning.rate * (1.0 - link.strength),
                None => links.push(Link { action, strength: conditioning.rate }),
            }
        }
    }

    /// Drops all that is tied to this clock.
    pub(crate) fn depart(&mut self) {
        self.held.clear();
        self.cue = None;
    }

    pub(crate) fn relabel(&mut self, labels: &Relabel) {
        self.links.values_mut().flatten().for_each(|link| link.action = labels.action(link.action));
        self.links = self.links.drain().map(|(pair, links)| (labels.pair(pair), links)).collect();
    }
}
