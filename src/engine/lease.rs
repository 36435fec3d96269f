//! An engine's right to store and to act, in a cluster.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::time::{Instant, sleep_until};

/// Once it has lapsed it stays so, because deliveries may have been dropped meanwhile.
pub struct Lease(Mutex<Instant>);

impl Lease {
    pub fn until(deadline: Instant) -> Self {
        Self(Mutex::new(deadline))
    }

    pub fn is_valid(&self) -> bool {
        let deadline = self.deadline();
        Instant::now() < *deadline
    }

    pub fn extend(&self, until: Instant) {
        let mut deadline = self.deadline();
        if Instant::now() < *deadline {
            *deadline = until;
        }
    }

    pub fn revoke(&self) {
        self.extend(Instant::now());
    }

    pub async fn lapsed(&self) {
        while self.is_valid() {
            let deadline = *self.deadline();
            sleep_until(deadline).await;
        }
    }

    fn deadline(&self) -> MutexGuard<'_, Instant> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
