//! The MLE Runner's input, as JSON and as flags.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use neuler_lab::{Compute, Dataset, Plan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    contracts::{Job, SolutionType},
    files,
};

pub const LONGEST_SCRIPT: usize = 256 * 1024;

/// What an experiment runs on and how it is judged.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setup {
    /// synthetic, mnist, or your own file or folder
    #[arg(long, default_value_t = Setup::default().dataset)]
    pub dataset: String,
    /// local (with the GPU, if there is one), cpu or gpu
    #[arg(long, default_value = "local")]
    pub compute: Compute,
    /// How many seeds give the verdict
    #[arg(long, default_value_t = Setup::default().seeds)]
    pub seeds: u32,
    /// The improvement that the interval must exceed, in the metric's units
    #[arg(long, default_value_t = Setup::default().min_effect, allow_negative_numbers = true, value_parser = finite)]
    pub min_effect: f64,
}

/// JSON has no NaN, so one would reach the job as a puzzling null.
fn finite(number: &str) -> Result<f64> {
    number.parse().ok().filter(|number: &f64| number.is_finite()).context("it must be a finite number")
}

impl Default for Setup {
    fn default() -> Self {
        Self { dataset: "synthetic".into(), compute: Compute::Local, seeds: 10, min_effect: 0.0 }
    }
}

impl Setup {
    pub fn check(&self) -> Result<()> {
        if let Some(name) = self.input_name() {
            files::check_relative(name)
                .context("a job's data set is synthetic, mnist or a name in <data>/research/inputs")?;
        }
        self.compute.uses_gpu()?;
        Plan::check(self.seeds, self.min_effect)
    }

    /// The session's input that is the data set, unless it is a built-in one.
    pub fn input_name(&self) -> Option<&str> {
        matches!(Dataset::from(self.dataset.as_str()), Dataset::Files(_)).then(|| self.dataset.trim_start_matches("./"))
    }
}

impl Job {
    /// The data set as the job names it.
    pub fn dataset_mut(&mut self) -> Option<&mut String> {
        match self.options.get_mut("dataset")? {
            serde_json::Value::String(name) => Some(name),
            _ => None,
        }
    }

    /// Treats the job's data set as a path on this machine, to be copied into the session. JSON alone cannot ask for
    /// that, so call this only for a path that the local user or the program itself chose.
    pub fn attach_dataset(&mut self, settings: &neuler_lab::Settings) -> Result<()> {
        let Some(dataset) = self.dataset_mut().map(|name| Dataset::from(name.as_str())) else { return Ok(()) };
        dataset.check(settings)?;
        if let Dataset::Files(path) = dataset {
            // With the prefix, a file that is named `mnist` stays a file.
            let name = format!("./{}", self.attach(&path)?);
            self.options.insert("dataset".into(), name.into());
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    #[serde(flatten)]
    pub setup: Setup,
    /// How the experiment should be designed.
    pub experiment_spec: String,
    /// The source of a script to run, instead of one that a model writes.
    pub code: Option<String>,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        for text in [self.code.as_deref().unwrap_or_default(), &self.experiment_spec] {
            ensure!(text.len() <= LONGEST_SCRIPT, "the script or its design is longer than {LONGEST_SCRIPT} bytes");
        }
        self.setup.check()
    }
}

#[derive(Debug, Args)]
pub struct Flags {
    /// The claim to test: that some treatment is better than some baseline
    #[arg(long)]
    hypothesis: String,
    #[command(flatten)]
    pub setup: Setup,
    /// How the model should design the experiment
    #[arg(long, conflicts_with = "code")]
    spec: Option<String>,
    /// Run this Python script of yours; no model is used
    #[arg(long, value_name = "FILE")]
    code: Option<PathBuf>,
}

impl Flags {
    pub fn job(self) -> Result<Job> {
        let code = self.code.map(|file| files::read_bounded(&file, LONGEST_SCRIPT)).transpose()?;
        let mut job = Job { no_llm: code.is_some(), ..Job::new(SolutionType::C, &self.hypothesis) };
        job.set_options(&Options { setup: self.setup, experiment_spec: self.spec.unwrap_or_default(), code })?;
        Ok(job)
    }
}
