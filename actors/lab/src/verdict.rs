//! From measurements to a verdict, by arithmetic alone.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::Measurement;

/// A difference this small, relative to the values compared, is floating-point rounding and counts as none.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Confirmed,
    Rejected,
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Means over the seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub metric_name: String,
    pub higher_is_better: bool,
    pub baseline: f64,
    pub treatment: f64,
    /// Positive when the treatment is better.
    pub improvement: f64,
    /// Student's 95% interval of the paired improvement.
    pub interval: [f64; 2],
    /// The standard deviation of the improvement from seed to seed.
    pub spread: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Analysis {
    pub verdict: Verdict,
    pub reason: String,
    /// False when the runs cannot be trusted, whatever their numbers.
    pub valid: bool,
    pub estimate: Option<Estimate>,
}

impl Analysis {
    pub(crate) fn invalid(reason: impl Into<String>, estimate: Option<Estimate>) -> Self {
        Self { verdict: Verdict::Inconclusive, reason: reason.into(), valid: false, estimate }
    }
}

/// `repeat` is a second run of the first seed.
pub fn analyse(seeds: &[Measurement], repeat: &Measurement, min_effect: f64) -> Analysis {
    let [first, _, ..] = seeds else {
        return Analysis::invalid("an interval needs at least two seeds", None);
    };
    if seeds.iter().any(|seed| (&seed.metric, seed.higher_is_better) != (&first.metric, first.higher_is_better)) {
        return Analysis::invalid("the metric or its direction changed from seed to seed", None);
    }
    let estimate = estimate(seeds);
    if repeat != first {
        let reason = "the same seed gave two different results, so some randomness does not come from NEULER_SEED";
        return Analysis::invalid(reason, Some(estimate));
    }
    if seeds.iter().all(|seed| seed == first) {
        let reason = "every seed gave the same result, so the script ignores NEULER_SEED or its task is too easy";
        return Analysis::invalid(reason, Some(estimate));
    }
    let (verdict, position) = match estimate.interval {
        [low, _] if low > min_effect => (Verdict::Confirmed, "lies wholly above"),
        [_, high] if high <= min_effect => (Verdict::Rejected, "lies wholly at or below"),
        _ => (Verdict::Inconclusive, "includes"),
    };
    let reason = format!("the 95% interval of the improvement {position} the minimum effect of {min_effect}");
    Analysis { verdict, reason, valid: true, estimate: Some(estimate) }
}

fn estimate(seeds: &[Measurement]) -> Estimate {
    let beyond_rounding = |seed: &Measurement| {
        if seed.improvement().abs() > ROUNDING * seed.baseline.abs() { seed.improvement() } else { 0.0 }
    };
    let improvements: Vec<f64> = seeds.iter().map(beyond_rounding).collect();
    let (improvement, spread) = ((&improvements).mean(), (&improvements).std_dev());
    let count = seeds.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0).expect("there are two seeds or more").inverse_cdf(0.975);
    let margin = t * spread / count.sqrt();
    Estimate {
        metric_name: seeds[0].metric.clone(),
        higher_is_better: seeds[0].higher_is_better,
        baseline: seeds.iter().map(|seed| seed.baseline).mean(),
        treatment: seeds.iter().map(|seed| seed.treatment).mean(),
        improvement,
        interval: [improvement - margin, improvement + margin],
        spread,
    }
}
