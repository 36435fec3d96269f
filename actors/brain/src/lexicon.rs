//! Names and their small ids. Ids are never reused, so memory outlives any edit of the genome.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 200;

/// Joins the parts of an image or a node. No name can hold it.
pub(crate) const SEPARATOR: char = '\n';

pub fn check_name(name: &str) -> Result<(), String> {
    if name.len() > LONGEST_NAME {
        Err(format!("a name of {} bytes is over the limit of {LONGEST_NAME}", name.len()))
    } else if name.trim_start().is_empty() {
        Err("a name is empty".into())
    } else if name.contains(char::is_control) {
        Err(format!("the name {name:?} holds a control character"))
    } else {
        Ok(())
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $id(pub u32);

        impl From<u32> for $id {
            fn from(index: u32) -> Self {
                Self(index)
            }
        }

        impl From<$id> for usize {
            fn from(id: $id) -> usize {
                id.0 as usize
            }
        }
    )*};
}

ids!(
    BeastId,
    /// A sorted set of stimulus names. A lone stimulus is the image of one name.
    ImageId,
    /// A leaf of the perception tree.
    NodeId,
    ActionId,
    VitalId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub node: NodeId,
    pub image: ImageId,
}

/// An append-only list of names. Reading a name takes no lock.
pub struct Table<Id> {
    names: boxcar::Vec<Arc<str>>,
    ids: Mutex<HashMap<Arc<str>, u32>>,
    id: PhantomData<Id>,
}

impl<Id> Default for Table<Id> {
    fn default() -> Self {
        Self { names: boxcar::Vec::new(), ids: Mutex::default(), id: PhantomData }
    }
}

impl<Id: From<u32> + Into<usize>> Table<Id> {
    pub fn name(&self, id: Id) -> &str {
        &self.names[id.into()]
    }

    pub fn get(&self, id: Id) -> Option<&str> {
        self.names.get(id.into()).map(|name| &**name)
    }

    pub fn find(&self, name: &str) -> Option<Id> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner).get(name).map(|&index| index.into())
    }

    pub fn intern(&self, name: &str) -> Id {
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = ids.get(name) {
            return index.into();
        }
        let name = Arc::<str>::from(name);
        let index = self.names.push(name.clone()) as u32;
        ids.insert(name, index);
        index.into()
    }

    pub fn count(&self) -> u32 {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner).len() as u32
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &str)> {
        (0..self.count()).map(|index| (index.into(), self.name(index.into())))
    }

    fn since(&self, known: u32) -> Vec<Arc<str>> {
        (known..self.count()).map(|index| self.names[index as usize].clone()).collect()
    }

    fn extend(&self, names: &[Arc<str>]) {
        for name in names {
            self.intern(name);
        }
    }
}

#[derive(Default)]
pub struct Lexicon {
    pub beasts: Table<BeastId>,
    pub images: Table<ImageId>,
    pub nodes: Table<NodeId>,
    pub actions: Table<ActionId>,
    pub vitals: Table<VitalId>,
}

/// A stretch of each table, in the order of the fields of [`Lexicon`].
pub type Names = [Vec<Arc<str>>; 5];
pub type NameCounts = [u32; 5];

impl Lexicon {
    pub fn stimuli(&self, image: ImageId) -> impl Iterator<Item = &str> + Clone {
        self.images.name(image).split(SEPARATOR)
    }

    /// The entry in `images` for a set of names.
    pub fn image_name(names: &[impl AsRef<str>]) -> String {
        let mut names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        names.sort_unstable();
        names.dedup();
        names.join(SEPARATOR.encode_utf8(&mut [0]))
    }

    pub fn counts(&self) -> NameCounts {
        [self.beasts.count(), self.images.count(), self.nodes.count(), self.actions.count(), self.vitals.count()]
    }

    pub fn since(&self, [beasts, images, nodes, actions, vitals]: NameCounts) -> Names {
        [
            self.beasts.since(beasts),
            self.images.since(images),
            self.nodes.since(nodes),
            self.actions.since(actions),
            self.vitals.since(vitals),
        ]
    }

    pub fn extend(&self, [beasts, images, nodes, actions, vitals]: &Names) {
        self.beasts.extend(beasts);
        self.images.extend(images);
        self.nodes.extend(nodes);
        self.actions.extend(actions);
        self.vitals.extend(vitals);
    }
}
