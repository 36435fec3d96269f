//! Spending limits. A session's own cap is kept by its [`Run`](crate::run::Run); the daemon's daily one is here.

use std::{fs, io::ErrorKind, path::PathBuf, sync::Mutex};

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::files;

/// Stops a session in a way that a larger budget, or the next day, can continue.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OutOfBudget(pub String);

/// What all sessions have spent today. It is on disk, so that a restart does not reset it.
pub struct DailyCap {
    limit_usd: f64,
    file: Mutex<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct DailySpend {
    day: Date,
    cost_usd: f64,
}

pub fn utc_today() -> Date {
    Timestamp::now().to_zoned(TimeZone::UTC).date()
}

impl DailyCap {
    pub fn new(limit_usd: f64, file: PathBuf) -> Self {
        Self { limit_usd, file: Mutex::new(file) }
    }

    /// Reserves money on a day if there is room, or corrects a reservation to what was billed.
    pub fn add(&self, day: Date, cost_usd: f64, reserving: bool) -> Result<()> {
        let file = self.file.lock().expect("nothing panics while holding it");
        let earlier: DailySpend = match fs::read(&*file) {
            Ok(json) => serde_json::from_slice(&json).with_context(|| format!("{} is damaged", file.display()))?,
            Err(error) if error.kind() == ErrorKind::NotFound => DailySpend { day, cost_usd: 0.0 },
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", file.display())),
        };
        if earlier.day > day && !reserving {
            return Ok(());
        }
        let spent = if earlier.day < day { 0.0 } else { earlier.cost_usd };
        ensure!(
            !reserving || spent + cost_usd <= self.limit_usd,
            OutOfBudget(format!(
                "the next model call could cost ${cost_usd:.4}, and ${spent:.4} of the daily ${} is spent; \
                 raise research.daily_cost_usd or continue tomorrow",
                self.limit_usd
            ))
        );
        let now = DailySpend { day: day.max(earlier.day), cost_usd: spent + cost_usd };
        files::write_atomically(&file, &serde_json::to_vec(&now)?)
    }
}
