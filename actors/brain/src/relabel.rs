//! Carries ids from one lexicon to another, for a beast that moves between stores.

use std::cell::Cell;

use crate::lexicon::{ActionId, ImageId, Lexicon, NodeId, Pair, Table, VitalId};

pub struct Relabel<'a> {
    from: &'a Lexicon,
    to: &'a Lexicon,
    complete: Cell<bool>,
}

impl<'a> Relabel<'a> {
    pub fn new(from: &'a Lexicon, to: &'a Lexicon) -> Self {
        Self { from, to, complete: Cell::new(true) }
    }

    /// False once an id had no name, after which the result must be thrown away.
    pub fn is_complete(&self) -> bool {
        self.complete.get()
    }

    pub(crate) fn node(&self, id: NodeId) -> NodeId {
        self.carry(id, &self.from.nodes, &self.to.nodes)
    }

    pub(crate) fn image(&self, id: ImageId) -> ImageId {
        self.carry(id, &self.from.images, &self.to.images)
    }

    pub(crate) fn action(&self, id: ActionId) -> ActionId {
        self.carry(id, &self.from.actions, &self.to.actions)
    }

    pub(crate) fn vital(&self, id: VitalId) -> VitalId {
        self.carry(id, &self.from.vitals, &self.to.vitals)
    }

    pub(crate) fn pair(&self, pair: Pair) -> Pair {
        Pair { node: self.node(pair.node), image: self.image(pair.image) }
    }

    fn carry<Id: Copy + From<u32> + Into<usize>>(&self, id: Id, from: &Table<Id>, to: &Table<Id>) -> Id {
        let carried = from.get(id).map(|name| to.intern(name));
        self.complete.set(self.complete.get() && carried.is_some());
        carried.unwrap_or(id)
    }
}
