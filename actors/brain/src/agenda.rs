//! Deadlines by pulse, so that a pulse with nothing due costs nothing.

use std::collections::BTreeMap;

use crate::Pulse;
use crate::lexicon::BeastId;

/// Whoever takes an entry checks that the beast still has something due.
#[derive(Default)]
pub struct Agenda(BTreeMap<Pulse, Vec<BeastId>>);

impl Agenda {
    pub fn add(&mut self, due: Pulse, beast: BeastId) {
        self.0.entry(due).or_default().push(beast);
    }

    pub fn next(&self) -> Option<Pulse> {
        self.0.first_key_value().map(|(&due, _)| due)
    }

    /// Drops the first entries for as long as they are moot, so that no pulse is spent on them.
    pub fn trim(&mut self, is_moot: impl Fn(Pulse, BeastId) -> bool) {
        while let Some(mut entry) = self.0.first_entry() {
            let due = *entry.key();
            while entry.get_mut().pop_if(|beast| is_moot(due, *beast)).is_some() {}
            if !entry.get().is_empty() {
                return;
            }
            entry.remove();
        }
    }

    pub fn take(&mut self, now: Pulse) -> Vec<BeastId> {
        let mut due = Vec::new();
        while let Some(entry) = self.0.first_entry().filter(|entry| *entry.key() <= now) {
            due.append(&mut entry.remove());
        }
        due
    }
}
