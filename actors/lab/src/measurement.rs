//! What a script writes to `results.json`.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sandbox::Run;

const LONGEST_METRIC: usize = 80;
/// Far beyond any real metric, and small enough that a sum of squares cannot overflow.
const LARGEST_VALUE: f64 = 1e100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    pub metric: String,
    pub higher_is_better: bool,
    pub baseline: f64,
    pub treatment: f64,
}

impl Measurement {
    /// Positive when the treatment is better, whichever way the metric points.
    pub fn improvement(&self) -> f64 {
        if self.higher_is_better { self.treatment - self.baseline } else { self.baseline - self.treatment }
    }

    /// The error is worded for whoever has to mend the script.
    pub(crate) fn of(run: &Run) -> Result<Self, String> {
        if let Some(failure) = run.failure() {
            return Err(failure);
        }
        let written = run.files.get(Path::new("results.json"));
        let written = written.ok_or("the script left no regular file named results.json in its working folder")?;
        let measured: Self = serde_json::from_slice(written).map_err(|error| {
            format!(
                "results.json must hold \"metric\" (text), \"higher_is_better\" (true or false), \"baseline\" and \
                 \"treatment\" (numbers; NaN and Infinity are not): {error:.300}",
                error = error.to_string()
            )
        })?;
        let name = measured.metric.trim();
        if name.is_empty() || name.chars().count() > LONGEST_METRIC || measured.metric.contains(char::is_control) {
            return Err(format!("\"metric\" in results.json must be one line of 1 to {LONGEST_METRIC} characters"));
        }
        if measured.baseline.abs().max(measured.treatment.abs()) > LARGEST_VALUE {
            return Err(format!("a value in results.json is beyond {LARGEST_VALUE:e}; the computation has diverged"));
        }
        Ok(measured)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{analyse, sandbox::Ending};

    #[test]
    fn whatever_a_script_writes_is_refused_or_gives_a_finite_interval() {
        const SCRAPS: [&str; 10] = ["e99", "e308", "e-320", "-", "9", "NaN", "\"", "\\n", "[", "null"];
        let mut accepted = Vec::new();
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut written = r#"{"metric":"m","higher_is_better":true,"baseline":1,"treatment":2}"#.to_owned();
            for _ in 0..random.usize(1..3) {
                written.insert_str(random.usize(..written.len()), random.choice(SCRAPS).unwrap());
            }
            let files = [("results.json".into(), written.into())].into();
            accepted.extend(Measurement::of(&Run { ending: Ending::Exited(0), output: String::new(), files }));
        }
        accepted.retain(|measured| measured.metric == "m");
        assert!(accepted.len() > 100);
        for seeds in accepted.windows(3) {
            let estimate = analyse(seeds, &seeds[0], 0.0).estimate.unwrap();
            assert!(estimate.interval.iter().all(|end| end.is_finite()), "{seeds:?}");
        }
    }
}
