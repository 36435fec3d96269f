//! The perception tree: vitals, state and contexts, and the image that wins attention.

mod body;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

pub use body::Body;

use crate::Pulse;
use crate::actor::Organ;
use crate::batch::{Batch, Cause, Move, Step};
use crate::genome::Genome;
use crate::herd::Herd;
use crate::input::Message;
use crate::lexicon::{BeastId, ImageId, Lexicon, NodeId};
use crate::node::Node;
use crate::world::World;

pub struct Perception {
    pub bodies: Herd<Body>,
    pub born: usize,
    /// Not an `Agenda`: these lie far ahead and move often, so old entries would pile up.
    wakes: BTreeSet<(Pulse, BeastId)>,
    node_name: String,
    world: Arc<World>,
}

impl Organ for Perception {
    const PLACE: usize = 0;
    type Part = Body;

    fn new(world: Arc<World>) -> Self {
        Self { bodies: Herd::default(), born: 0, wakes: BTreeSet::new(), node_name: String::new(), world }
    }

    fn process(&mut self, batch: &mut Batch) {
        let (world, now) = (self.world.clone(), batch.clock.pulse);
        for (beast, action) in batch.feedback.impacts.drain(..) {
            // Impacts come before this pulse's drift.
            let genome = world.genome(beast);
            self.bodies[beast].absorb(genome, genome.impact_of(action), now - 1);
            self.wake_at(beast, Some(now));
        }
        while let Some(&(_, beast)) = self.wakes.first().filter(|(due, _)| *due <= now) {
            let (node, moved) = self.locate(&world, beast, now, now - 1);
            batch.steps.push(Step { moved, ..Step::new(beast, Cause::Drift, node, 0.0) });
        }
        for beast in batch.feedback.timeouts.drain(..) {
            let body = &self.bodies[beast];
            let importance = body.importance(world.genome(beast), now);
            batch.steps.extend(body.node.map(|node| Step::new(beast, Cause::Timeout, node, importance)));
        }
        for beast in batch.interrupted.drain(..) {
            batch.steps.extend(self.bodies[beast].node.map(|node| Step::new(beast, Cause::Interruption, node, 0.0)));
        }
        for (index, message) in (0..).zip(&batch.messages) {
            batch.steps.push(self.feel(&world, message, Cause::Message(index), now));
        }
        batch.output.touched.extend(batch.steps.iter().map(|step| step.beast));
    }

    fn next_due(&self) -> Option<Pulse> {
        self.wakes.first().map(|&(due, _)| due)
    }

    fn part(&self, beast: BeastId) -> &Body {
        &self.bodies[beast]
    }

    fn put(&mut self, beast: BeastId, mut body: Body) {
        self.wake_at(beast, body.wake);
        if body.node.is_some() {
            body.fit(self.world.genome(beast));
        }
        self.born = self.born + usize::from(body.node.is_some()) - usize::from(self.bodies[beast].node.is_some());
        self.bodies[beast] = body;
    }
}

impl Perception {
    /// In order of birth.
    pub fn living(&self) -> Vec<BeastId> {
        self.bodies.iter().filter(|(_, body)| body.node.is_some()).map(|(id, _)| id).collect()
    }

    fn feel(&mut self, world: &World, message: &Message, cause: Cause, now: Pulse) -> Step {
        let genome = world.genome(message.beast);
        let body = &mut self.bodies[message.beast];
        if body.node.is_none() {
            body.be_born(genome, now);
            self.born += 1;
        }
        let importance_before = body.importance(genome, now);
        let mut vitals_changed = !message.vitals.is_empty();
        for &(vital, value) in &message.vitals {
            body.set(genome, vital, value, now);
        }
        let mut valence = 0.0;
        for &name in &message.stimuli {
            let stimulus = genome.stimulus(name);
            body.absorb(genome, &stimulus.impact, now);
            body.feel(stimulus.valence);
            vitals_changed |= !stimulus.impact.is_empty();
            valence += stimulus.valence;
        }
        let importance = body.importance(genome, now);
        let (node, moved) = match body.node {
            Some(node) if !vitals_changed => (node, None),
            _ => self.locate(world, message.beast, now, now),
        };
        let winner = winner(genome, &world.lexicon, &message.stimuli);
        Step { moved, winner, valence, importance_before, ..Step::new(message.beast, cause, node, importance) }
    }

    /// Works out the node, and when to look again.
    fn locate(&mut self, world: &World, beast: BeastId, now: Pulse, held_until: Pulse) -> (NodeId, Option<Box<Move>>) {
        let (genome, nodes) = (world.genome(beast), &world.lexicon.nodes);
        let body = &mut self.bodies[beast];
        let state = body.update_state(genome, now, held_until);
        Node::spell(&mut self.node_name, state, &body.contexts(genome, state, now));
        let located = match body.node {
            Some(node) if nodes.name(node) == self.node_name => (node, None),
            from => {
                let node = *body.node.insert(nodes.intern(&self.node_name));
                (node, Some(Box::new(Move { from, vitals: body.vitals(genome, now), drives: Vec::new() })))
            }
        };
        let wake = body.next_change(genome, now);
        self.wake_at(beast, wake);
        located
    }

    fn wake_at(&mut self, beast: BeastId, wake: Option<Pulse>) {
        let old = std::mem::replace(&mut self.bodies[beast].wake, wake);
        if old != wake {
            if let Some(old) = old {
                self.wakes.remove(&(old, beast));
            }
            self.wakes.extend(wake.map(|due| (due, beast)));
        }
    }
}

/// The most salient image on offer, then the one with most names, then the first by name.
fn winner(genome: &Genome, lexicon: &Lexicon, names: &[ImageId]) -> Option<ImageId> {
    let salience = |name: &ImageId| genome.stimulus(*name).salience;
    if let [name] = names {
        return (salience(name) > 0.0).then_some(*name);
    }
    let alone = names.iter().map(|name| (salience(name), 1, *name));
    let combined = (names.iter().filter_map(|name| genome.combinations.get(name)).flatten())
        .filter(|combination| combination.members.iter().all(|member| names.contains(member)))
        .map(|combination| {
            (combination.members.iter().map(salience).sum(), combination.members.len(), combination.image)
        });
    let rank = |a: &(f64, usize, ImageId), b: &(f64, usize, ImageId)| -> Ordering {
        a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)).then_with(|| lexicon.stimuli(b.2).cmp(lexicon.stimuli(a.2)))
    };
    alone.chain(combined).filter(|offer| offer.0 > 0.0).max_by(rank).map(|offer| offer.2)
}
