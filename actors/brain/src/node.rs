//! A leaf of the perception tree: a state, then a sorted set of contexts.

use serde::{Deserialize, Serialize};

use crate::lexicon::{Lexicon, NodeId, SEPARATOR};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Bad,
    Normal,
    Good,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Normal => "normal",
            Self::Good => "good",
        }
    }
}

impl std::str::FromStr for State {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let state = [Self::Bad, Self::Normal, Self::Good].into_iter().find(|state| state.name() == name);
        state.ok_or_else(|| format!("`{name:.64}` is not a state; expected `bad`, `normal` or `good`"))
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a>(&'a str);

impl<'a> Node<'a> {
    pub fn of(lexicon: &'a Lexicon, id: NodeId) -> Self {
        Self(lexicon.nodes.name(id))
    }

    /// Writes the entry in `Lexicon::nodes` for a state and its sorted contexts.
    pub fn spell(name: &mut String, state: State, contexts: &[&str]) {
        name.clear();
        name.push_str(state.name());
        for context in contexts {
            name.push(SEPARATOR);
            name.push_str(context);
        }
    }

    /// As users write it: `bad/feeding`.
    pub fn path(self) -> String {
        self.0.replace(SEPARATOR, "/")
    }

    /// The node at a path, with its contexts in any order.
    pub fn find(lexicon: &Lexicon, path: &str) -> Result<Option<NodeId>, String> {
        let mut parts = path.split('/');
        let (state, mut contexts, mut name) =
            (parts.next().unwrap_or_default().parse()?, Vec::from_iter(parts), String::new());
        contexts.sort_unstable();
        Self::spell(&mut name, state, &contexts);
        Ok(lexicon.nodes.find(&name))
    }

    pub fn is(self, state: State) -> bool {
        self.0.starts_with(state.name())
    }

    pub fn state(self) -> &'a str {
        self.0.split(SEPARATOR).next().unwrap_or_default()
    }

    pub fn contexts(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.split(SEPARATOR).skip(1)
    }

    pub fn has(self, context: &str) -> bool {
        self.contexts().any(|active| active == context)
    }

    /// One for another state, and one for each context that only one of the two has.
    pub fn distance(self, other: Self) -> usize {
        let missing = |from: Self, to: Self| from.contexts().filter(|context| !to.has(context)).count();
        usize::from(self.state() != other.state()) + missing(self, other) + missing(other, self)
    }
}
