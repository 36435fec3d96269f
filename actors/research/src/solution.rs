//! Which pipeline does which kind of job.

use anyhow::Result;
use serde_json::Value;

use crate::{
    contracts::{Job, SolutionType},
    cycle, experiment, hypothesis, reviewer,
    run::Run,
    scout,
};

/// What a pipeline hands back to the Manager.
pub struct Finding {
    pub result: Value,
    pub confidence: f64,
    /// What lowered the confidence, for the person who reviews it.
    pub concerns: Vec<String>,
    /// A few lines of plain text for the terminal.
    pub summary: String,
}

/// Refuses a job with bad options before it becomes a session.
pub fn check(job: &Job) -> Result<()> {
    match job.solution_type {
        SolutionType::A => job.options::<scout::Options>()?.check(),
        SolutionType::B => job.options::<hypothesis::Options>()?.check(),
        SolutionType::C => job.options::<experiment::Options>()?.check(),
        SolutionType::E2E => job.options::<cycle::Options>()?.check(),
        SolutionType::R => reviewer::check(job),
    }
}

/// Runs the job's pipeline from the top. Steps that the session holds already are not done again.
pub async fn solve(run: &Run) -> Result<Finding> {
    match run.job.solution_type {
        SolutionType::A => scout::solve(run).await,
        SolutionType::B => hypothesis::solve(run).await,
        SolutionType::C => experiment::solve(run).await,
        SolutionType::E2E => cycle::solve(run).await,
        SolutionType::R => reviewer::solve(run).await,
    }
}
