//! Solution C, the MLE Runner: a script, its seeds, a computed verdict and a review.

mod follow_up;
mod mle;
mod options;
pub mod report;

use std::path::{Path, PathBuf};

use anyhow::Result;
use neuler_lab::{Results, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use mle::{Bench, Done, Mle, Request};
pub use options::{Flags, LONGEST_SCRIPT, Options, Setup};

use crate::{
    reviewer::{ArtifactType, Review, Script},
    run::Run,
    solution::Finding,
};

/// Inside the session's folder.
pub const FOLDER: &str = "experiment";
const LISTED_FILES: [&str; 5] = ["experiment.py", "plan.json", "requirements.txt", "results.json", "results.csv"];

/// The MLE Runner's result.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub code: String,
    pub results: Measured,
    pub verdict: Verdict,
    pub next_experiments: Vec<String>,
    pub review: Review,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Measured {
    /// The treatment's mean.
    pub metric: Option<f64>,
    /// Here the plots are full paths.
    #[serde(flatten)]
    pub details: Results,
    /// What `neuler rerun` takes.
    pub folder: PathBuf,
}

pub async fn solve(run: &Run) -> Result<Finding> {
    let options: Options = run.job.options()?;
    if options.code.is_none() {
        run.require_model()?;
    }
    conduct(run, &run.job.task, options).await
}

/// Tests a hypothesis and writes its report, for the Runner's own sessions and for longer ones.
pub async fn conduct(run: &Run, hypothesis: &str, options: Options) -> Result<Finding> {
    let done = run.agents.mle.call(run, Request { hypothesis: hypothesis.into(), options }).await?;
    let Done { code, results, verdict, plan } = &done;
    let script = Script {
        hypothesis: hypothesis.into(),
        code: code.clone(),
        dataset: plan.data.name.clone(),
        results: Some(results.clone()),
    };
    let review = run.review(ArtifactType::Code, &script).await?;
    let next_experiments = follow_up::next_experiments(run, &done).await?;

    let folder = run.folder.join(FOLDER);
    let details = Results { plots: results.plots.iter().map(|plot| folder.join(plot)).collect(), ..results.clone() };
    let metric = results.analysis.estimate.as_ref().map(|estimate| estimate.treatment);
    let report = Report {
        code: code.clone(),
        results: Measured { metric, details, folder },
        verdict: *verdict,
        next_experiments,
        review,
    };

    run.write_artifact("experiment.md", report::markdown(hypothesis, results, &report)?).await?;
    for file in LISTED_FILES.map(Path::new).into_iter().chain(results.plots.iter().map(PathBuf::as_path)) {
        run.list_artifact(&Path::new(FOLDER).join(file))?;
    }
    let failure = results.failure.as_ref().map_or(String::new(), |failure| format!("\n{failure}"));
    Ok(Finding {
        summary: format!("{}{failure}\nNext: {}", report::finding(results), report.next_experiments[0]),
        result: serde_json::to_value(&report)?,
        confidence: report.review.confidence,
        concerns: report.review.issues,
    })
}
