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
