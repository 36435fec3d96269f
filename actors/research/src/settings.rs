//! The `[research]` table of the settings.

use std::num::NonZeroU32;

use serde::Deserialize;

use crate::{librarian::LibrarianSettings, model::ModelSettings, trace::TraceSettings};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What all of a daemon's sessions together may spend in one UTC day.
    pub daily_cost_usd: f64,
    /// Sessions that work at once; the rest wait their turn.
    pub parallel_sessions: usize,
    /// How many scripts a model may write for one experiment before it is given up.
    pub script_attempts: NonZeroU32,
    pub model: ModelSettings,
    pub librarian: LibrarianSettings,
    pub lab: neuler_lab::Settings,
    pub trace: TraceSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            daily_cost_usd: 5.0,
            parallel_sessions: 2,
            script_attempts: const { NonZeroU32::new(5).unwrap() },
            model: ModelSettings::default(),
            librarian: LibrarianSettings::default(),
            lab: neuler_lab::Settings::default(),
            trace: TraceSettings::default(),
        }
    }
}

/// An environment variable, with an empty one counting as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
