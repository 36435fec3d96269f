//! The Hypothesis Generator's input, as JSON and as flags.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    contracts::{Job, SolutionType},
    files,
    librarian::{Paper, Scope, ScopeFlags},
};

const DEFAULT_TOP: usize = 3;
const MOST_HYPOTHESES: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Papers to build on, best first. With neither these nor `papers`, the Librarian finds some.
    pub context: Vec<Paper>,
    /// An input file of papers to build on.
    pub papers: Option<String>,
    /// Where to look for prior work.
    #[serde(flatten)]
    pub scope: Scope,
    pub top: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { context: Vec::new(), papers: None, scope: Scope::default(), top: DEFAULT_TOP }
    }
}

impl Options {
    pub fn check(&self) -> Result<()> {
        ensure!((1..=MOST_HYPOTHESES).contains(&self.top), "top must be 1 to {MOST_HYPOTHESES}, not {}", self.top);
        self.papers.as_deref().map_or(Ok(()), files::check_relative)?;
        self.scope.check()
    }
}

#[derive(Debug, Args)]
pub struct Flags {
    /// What is not known yet
    #[arg(long)]
    gap: String,
    /// Papers to build on: a Scout's JSON, or any library file [default: search for some]
    #[arg(long, value_name = "FILE")]
    papers: Option<PathBuf>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// How many hypotheses to list
    #[arg(long, default_value_t = DEFAULT_TOP)]
    top: usize,
}

impl Flags {
    pub fn job(self) -> Result<Job> {
        let mut job = Job::new(SolutionType::B, &self.gap);
        let papers = self.papers.map(|file| job.attach(&file)).transpose()?;
        let scope = self.scope.scope(&mut job)?;
        job.set_options(&Options { context: Vec::new(), papers, scope, top: self.top })?;
        Ok(job)
    }
}
