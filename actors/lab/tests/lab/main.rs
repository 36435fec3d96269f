//! The lab through its public interface, with a real sandbox and a real Python environment.

mod datasets;
mod runner;
mod sandbox;
mod verdict;

use std::path::{Path, PathBuf};

use neuler_lab::{Compute, Dataset, Lab, Plan, Results, Settings};
use tempfile::TempDir;

/// Shared by all tests and kept between runs, so the environment is installed once.
fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/neuler")
}

/// A script that reports the two Python expressions, with `seed` and a seeded `rng` in scope.
fn script(baseline: &str, treatment: &str) -> String {
    format!(
        "import json, os, random
seed = int(os.environ['NEULER_SEED'])
rng = random.Random(seed)
results = {{'metric': 'score', 'higher_is_better': True, 'baseline': {baseline}, 'treatment': {treatment}}}
json.dump(results, open('results.json', 'w'))"
    )
}

struct Experiment {
    lab: Lab,
    folder: TempDir,
    plan: Plan,
}

impl Experiment {
    async fn on(dataset: Dataset, settings: &Settings) -> anyhow::Result<Self> {
        let (lab, folder) = (Lab::open(settings, &cache(), &|_| {}).await?, TempDir::new()?);
        let data = lab.stage(&dataset, folder.path()).await?;
        let plan = Plan { hypothesis: "it helps".into(), data, compute: Compute::Cpu, seeds: 4, min_effect: 0.0 };
        Ok(Self { lab, folder, plan })
    }

    async fn synthetic() -> Self {
        Self::on(Dataset::Synthetic, &Settings::default()).await.unwrap()
    }

    async fn run(&self, code: &str) -> Results {
        self.lab.run(&self.plan, code, self.folder.path(), &|_| {}).await.unwrap()
    }

    async fn rehearse(&self, code: &str) -> Option<String> {
        self.lab.rehearse(&self.plan, code, self.folder.path(), 0).await.unwrap()
    }
}

#[track_caller]
fn assert_says(text: impl std::fmt::Display, words: &str) {
    let text = format!("{text:#}");
    assert!(text.contains(words), "expected {words:?} in: {text}");
}
