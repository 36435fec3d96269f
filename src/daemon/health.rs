//! Whether this daemon is alive, for `/healthz`, the metrics and systemd's watchdog.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use crate::api;
use crate::fleet::Fleet;

/// A pulse that is later than this has stopped. A busy disk or a large import stays well within it.
const PULSE_PATIENCE: Duration = Duration::from_secs(10);
const CENSUS_PATIENCE: Duration = Duration::from_secs(2);

/// A pulse counts once it has been through the brain and the store, so either one that hangs shows here.
pub fn pulse_beats(fleet: &Fleet) -> bool {
    let mut last_pulses = fleet.held().into_iter().filter_map(|engine| engine.counters.last_pulse());
    let patience = (fleet.settings.pulse + PULSE_PATIENCE).as_secs_f64();
    last_pulses.all(|last| Timestamp::now().duration_since(last).as_secs_f64() <= patience)
}

pub fn pulse(fleet: &Fleet) -> u64 {
    fleet.held().iter().map(|engine| engine.pulse()).max().unwrap_or(0)
}

/// The counts that only the brain knows, over the partitions held here.
#[derive(Default, Deserialize)]
pub struct Census {
    pub beasts: u64,
    pub waiting: u64,
    pub delayed: u64,
    pub rebuilds: u64,
}

impl Census {
    /// Nothing, if a brain does not answer in time.
    pub async fn take(fleet: &Fleet) -> Option<Self> {
        let mut all = Self::default();
        for engine in fleet.held() {
            let status = tokio::time::timeout(CENSUS_PATIENCE, api::answer(fleet, &engine, "status", &[])).await;
            let part: Self = api::parse(&status.ok()?.ok()?).ok()?;
            all.beasts += part.beasts;
            all.waiting += part.waiting;
            all.delayed += part.delayed;
            all.rebuilds += part.rebuilds;
        }
        Some(all)
    }
}
