//! A teacher rule: how the operator replies to one action or one stimulus.

use serde::{Deserialize, Serialize};

use crate::lexicon::ImageId;
use crate::relabel::Relabel;

/// Past this many kinds of reply, a new one takes the place of the rarest.
const MOST_KEPT: usize = 32;

/// The most frequent first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replies(Vec<(ImageId, u32)>);

impl Replies {
    pub fn expected(&self) -> Option<ImageId> {
        self.0.first().map(|&(reply, _)| reply)
    }

    pub fn counts(&self) -> &[(ImageId, u32)] {
        &self.0
    }

    pub(super) fn add(&mut self, reply: ImageId) {
        let mut at = self.0.iter().position(|&(known, _)| known == reply).unwrap_or_else(|| {
            self.0.truncate(MOST_KEPT - 1);
            self.0.push((reply, 0));
            self.0.len() - 1
        });
        self.0[at].1 = self.0[at].1.saturating_add(1);
        // A tie goes to the latest.
        while at > 0 && self.0[at - 1].1 <= self.0[at].1 {
            self.0.swap(at - 1, at);
            at -= 1;
        }
    }

    pub(super) fn remove(&mut self, unwanted: impl Fn(ImageId) -> bool) {
        self.0.retain(|&(reply, _)| !unwanted(reply));
    }

    pub(super) fn relabel(&mut self, labels: &Relabel) {
        self.0.iter_mut().for_each(|(reply, _)| *reply = labels.image(*reply));
    }
}
