//! A teacher rule: how the operator replies to one action or one stimulus.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::foresight::fetch;
use crate::lexicon::ImageId;
use crate::relabel::Relabel;

/// Past this many kinds of reply, a new one takes the place of the rarest.
const MOST_KEPT: usize = 32;

/// The first is the most frequent, and the rest are in no order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replies(Vec<(ImageId, u32)>);

impl Replies {
    pub fn expected(&self) -> Option<ImageId> {
        self.0.first().map(|&(reply, _)| reply)
    }

    /// The most frequent first.
    pub fn counts(&self) -> Vec<(ImageId, u32)> {
        let mut counts = self.0.clone();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts
    }

    pub(super) fn foresee(&self) {
        self.0.first().into_iter().chain(self.0.get(self.0.len() / 2)).chain(self.0.last()).for_each(fetch);
    }

    pub(super) fn add(&mut self, reply: ImageId) {
        let at = self.0.iter().position(|&(known, _)| known == reply).unwrap_or_else(|| {
            if self.0.len() == MOST_KEPT {
                self.0 = self.counts();
                self.0.pop();
            }
            self.0.push((reply, 0));
            self.0.len() - 1
        });
        self.0[at].1 = self.0[at].1.saturating_add(1);
        // A tie goes to the latest.
        if self.0[at].1 >= self.0[0].1 {
            self.0.swap(0, at);
        }
    }

    pub(super) fn remove(&mut self, unwanted: impl Fn(ImageId) -> bool) {
        self.0 = self.counts().into_iter().filter(|&(reply, _)| !unwanted(reply)).collect();
    }

    pub(super) fn relabel(&mut self, labels: &Relabel) {
        self.0.iter_mut().for_each(|(reply, _)| *reply = labels.image(*reply));
    }
}
