//! What an engine has done since it started.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Duration;

use jiff::Timestamp;

#[derive(Default)]
pub struct Counter {
    total: AtomicU64,
    reported: AtomicU64,
}

impl Counter {
    pub fn add(&self, count: u64) {
        self.total.fetch_add(count, Relaxed);
    }

    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    /// The count since the last call.
    pub fn take_news(&self) -> u64 {
        let total = self.total();
        total - self.reported.swap(total, Relaxed)
    }
}

#[derive(Default)]
pub struct Counters {
    pub stimuli: Counter,
    pub actions: Counter,
    pub frames: Counter,
    /// Refused as bad.
    pub rejected: Counter,
    /// Refused for want of room.
    pub dropped: Counter,
    lag_us: AtomicU64,
    last_pulse_ms: AtomicI64,
}

impl Counters {
    pub fn note_pulse(&self, lag: Duration) {
        self.lag_us.store(lag.as_micros() as u64, Relaxed);
        self.last_pulse_ms.store(Timestamp::now().as_millisecond(), Relaxed);
    }

    pub fn lag_ms(&self) -> f64 {
        self.lag_us.load(Relaxed) as f64 / 1000.0
    }

    pub fn last_pulse(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.last_pulse_ms.load(Relaxed)).ok().filter(|time| time.as_second() > 0)
    }
}
