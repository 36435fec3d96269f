//! How far one beast trusts a single outcome, judged over all its rules.

use serde::{Deserialize, Serialize};

/// The noise is judged over about this many frames.
const NOISE_SPAN: f32 = 200.0;
/// The share of failures is judged over about this many.
const FAILURE_SPAN: f32 = 4.0;
/// Failures this far above the noise are no longer chance.
const ALARMING: f32 = 0.4;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trust {
    /// How often an action's class flips from one frame to the next.
    flips: f32,
    weight: f32,
    /// How often, lately, an action that was believed good has not been.
    failures: f32,
}

impl Default for Trust {
    /// One reply in ten misleads, held as firmly as ten frames.
    fn default() -> Self {
        Self { flips: 0.18, weight: 10.0, failures: 0.0 }
    }
}

impl Trust {
    pub fn note_repeat(&mut self, flipped: bool) {
        self.weight = (self.weight + 1.0).min(NOISE_SPAN);
        self.flips += (f32::from(u8::from(flipped)) - self.flips) / self.weight;
    }

    pub fn note_trusted_action(&mut self, failed: bool) {
        self.failures += (f32::from(u8::from(failed)) - self.failures) / FAILURE_SPAN;
    }

    /// The share of outcomes that mislead. It solves `flips = 2 × noise × (1 − noise)`.
    pub fn noise(&self) -> f32 {
        ((1.0 - (1.0 - 2.0 * self.flips).max(0.0).sqrt()) / 2.0).clamp(0.02, 0.35)
    }

    /// The chance that the world has just changed, when trusted actions fail one after another.
    pub fn upheaval(&self) -> f32 {
        (2.0 * (self.failures - self.noise() - ALARMING)).clamp(0.0, 0.95)
    }
}
