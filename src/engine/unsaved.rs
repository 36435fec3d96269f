//! Which beasts have changed since they were saved, oldest change first.

use std::collections::VecDeque;

use neuler_brain::BeastId;

/// How much work a beast may lag behind its save, counted in messages. It bounds the log, the frames held in memory,
/// and the time that recovery takes. Many beasts get the most, so that each save is worth its cost.
const LAG_ALLOWED: [u64; 2] = [300_000, 800_000];
const LAG_PER_BEAST: u64 = 1000;

#[derive(Default)]
pub struct Unsaved {
    /// Holds stale entries for beasts that were saved out of turn.
    queue: VecDeque<Change>,
    /// By beast: the entry of its first unsaved change, or 0.
    since: Vec<u64>,
    work: u64,
}

struct Change {
    beast: BeastId,
    seq: u64,
    work: u64,
}

impl Unsaved {
    pub fn note(&mut self, seq: u64, touched: &[BeastId], extra_work: u64) {
        for &beast in touched {
            let index = usize::from(beast);
            if index >= self.since.len() {
                self.since.resize(index + 1, 0);
            }
            self.work += 1;
            if self.since[index] == 0 {
                self.since[index] = seq;
                self.queue.push_back(Change { beast, seq, work: self.work });
            }
        }
        self.work += extra_work;
    }

    pub fn holds(&self, beast: BeastId) -> bool {
        self.since.get(usize::from(beast)).is_some_and(|&since| since > 0)
    }

    pub fn mark_saved(&mut self, beast: BeastId) {
        if let Some(since) = self.since.get_mut(usize::from(beast)) {
            *since = 0;
        }
    }

    pub fn oldest_seq(&mut self) -> Option<u64> {
        self.oldest().map(|change| change.seq)
    }

    /// The share of the overdue beasts that a batch of `messages` should save. Taking them at twice the pace at which
    /// they fall due keeps up, and lets the store work beside the brain instead of holding it up all at once.
    pub fn take_overdue(&mut self, messages: usize) -> Vec<BeastId> {
        let lag = (LAG_PER_BEAST * self.queue.len() as u64).clamp(LAG_ALLOWED[0], LAG_ALLOWED[1]);
        let pace = 2 * self.queue.len() * messages / lag as usize;
        self.take(4 + pace.min(messages / 4), lag)
    }

    pub fn take_any(&mut self, most: usize) -> Vec<BeastId> {
        self.take(most, 0)
    }

    fn take(&mut self, most: usize, lag: u64) -> Vec<BeastId> {
        let (mut taken, work) = (Vec::new(), self.work);
        while taken.len() < most
            && let Some(beast) = self.oldest().filter(|change| work - change.work >= lag).map(|change| change.beast)
        {
            self.mark_saved(beast);
            taken.push(beast);
        }
        taken
    }

    fn oldest(&mut self) -> Option<&Change> {
        while self.queue.front().is_some_and(|change| self.since[usize::from(change.beast)] != change.seq) {
            self.queue.pop_front();
        }
        self.queue.front()
    }
}
