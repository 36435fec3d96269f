//! Deadlines by pulse, so that a pulse with nothing due costs nothing.

use std::collections::BTreeMap;

use crate::Pulse;
use crate::lexicon::BeastId;

/// Entries are never withdrawn: whoever takes one checks that the beast still has something due.
#[derive(Default)]
pub struct Agenda(BTreeMap<Pulse, Vec<BeastId>>);

impl Agenda {
    pub fn add(&mut self, due: Pulse, beast: BeastId) {
        self.0.entry(due).or_default().push(beast);
    }

    pub fn next(&self) -> Option<Pulse> {
        self.0.first_key_value().map(|(&due, _)| due)
    }

    pub fn take(&mut self, now: Pulse) -> Vec<BeastId> {
        let mut due = Vec::new();
        while let Some(entry) = self.0.first_entry().filter(|entry| *entry.key() <= now) {
            due.append(&mut entry.remove());
        }
        due
    }
}
