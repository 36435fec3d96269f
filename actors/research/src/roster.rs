//! The sessions that this process is working on or has queued.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::{Result, ensure};
use uuid::Uuid;

/// Each holds an open file and its steps in memory.
const MAX_UNFINISHED_SESSIONS: usize = 256;

#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<HashSet<Uuid>>>);

/// A session's place on the roster, given up when dropped.
pub struct Place(Roster, Uuid);

impl Roster {
    pub fn admit(&self, id: Uuid) -> Result<Place> {
        let mut ids = self.ids();
        ensure!(ids.len() < MAX_UNFINISHED_SESSIONS, "{MAX_UNFINISHED_SESSIONS} sessions are waiting; try again later");
        ensure!(ids.insert(id), "session {id} is running already");
        Ok(Place(self.clone(), id))
    }

    pub fn holds(&self, id: Uuid) -> bool {
        self.ids().contains(&id)
    }

    fn ids(&self) -> MutexGuard<'_, HashSet<Uuid>> {
        self.0.lock().expect("nothing panics while holding it")
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.ids().remove(&self.1);
    }
}
