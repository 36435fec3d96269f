//! An experiment's plan and results, and the folder that keeps them.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Analysis, Data, Measurement, files, sandbox};

pub const PLAN: &str = "plan.json";
pub const CODE: &str = "experiment.py";
pub const PACKAGES: &str = "requirements.txt";
pub const RESULTS: &str = "results.json";

/// All that decides the verdict besides the code. It is written down before the first run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub hypothesis: String,
    pub data: Data,
    pub compute: Compute,
    pub seeds: u32,
    pub min_effect: f64,
}

impl Plan {
    pub const SEEDS: RangeInclusive<u32> = 2..=500;

    /// Lets a caller refuse bad numbers before it spends anything.
    pub fn check(seeds: u32, min_effect: f64) -> Result<()> {
        let (fewest, most) = (Self::SEEDS.start(), Self::SEEDS.end());
        ensure!(Self::SEEDS.contains(&seeds), "the number of seeds must be {fewest} to {most}, not {seeds}");
        ensure!(min_effect.is_finite(), "the minimum effect must be a finite number");
        Ok(())
    }

    pub(crate) fn verdict_seeds(&self) -> Range<u32> {
        0..self.seeds
    }
}

/// Two seeds for each attempt at a script, far from any that can give a verdict.
pub fn seeds_for_rehearsal(attempt: u32) -> [u32; 2] {
    let first = 1_000_000 + 2 * attempt;
    [first, first + 1]
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compute {
    /// This machine, with its GPU if it has one.
    #[default]
    Local,
    #[serde(alias = "cpu_local")]
    Cpu,
    Gpu,
}

impl FromStr for Compute {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

impl Compute {
    pub fn uses_gpu(self) -> Result<bool> {
        match (self, !sandbox::gpu_devices().is_empty()) {
            (Self::Cpu, _) => Ok(false),
            (Self::Gpu, false) => bail!("this machine has no NVIDIA GPU; use `--compute local` or `--compute cpu`"),
            (Self::Local | Self::Gpu, present) => Ok(present),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SeedResult {
    pub seed: u32,
    pub baseline: f64,
    pub treatment: f64,
    pub improvement: f64,
}

impl SeedResult {
    pub(crate) fn new(seed: u32, measured: &Measurement) -> Self {
        Self { seed, baseline: measured.baseline, treatment: measured.treatment, improvement: measured.improvement() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    #[serde(flatten)]
    pub analysis: Analysis,
    pub min_effect: f64,
    pub seeds: Vec<SeedResult>,
    /// The second run of the first seed.
    pub repeat: Option<SeedResult>,
    /// The seed that failed and why, if one did.
    pub failure: Option<String>,
    pub python: String,
    /// Relative to the experiment's folder.
    pub plots: Vec<PathBuf>,
}

impl Results {
    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        let mut table = csv::Writer::from_writer(Vec::new());
        self.seeds.iter().try_for_each(|seed| table.serialize(seed))?;
        files::write(&folder.join("results.csv"), table.into_inner()?)?;
        files::write_json(&folder.join(RESULTS), self)
    }
}

/// Puts the plan, code and packages in `folder`. Runs made with any others are thrown away.
pub fn record(folder: &Path, plan: &Plan, code: &str, packages: &str) -> Result<()> {
    let plan = serde_json::to_string_pretty(plan)? + "\n";
    for (name, text) in [(PLAN, plan.as_str()), (CODE, code), (PACKAGES, packages)] {
        if files::read_text(&folder.join(name)).ok().as_deref() != Some(text) {
            files::remove_folder(&folder.join("runs"))?;
            files::write(&folder.join(name), text)?;
        }
    }
    files::write(&folder.join("README.md"), include_str!("folder_readme.md"))
}
