//! The Reviewer. Its verdicts rest on checks in code; a model's opinion can only add issues.

mod code;
mod findings;
mod hypothesis;
mod literature;
mod opinion;
mod paper;
mod quantities;
mod sourcing;
mod survey;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use code::Script;
pub use hypothesis::Claim;
pub use paper::falsehoods;
pub use sourcing::Sources;
pub use survey::{Retrieved, SurveyDraft};

use crate::{agent::Agent, contracts::Job, experiment::LONGEST_SCRIPT, files, run::Run, solution::Finding, text};

/// Some checks take quadratic time on prose that is no prose.
const LONGEST_PROSE: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ArtifactType {
    Hypothesis,
    Code,
    Paper,
    Literature,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub artifact_type: ArtifactType,
    pub content: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    #[schemars(range(min = 0, max = 10))]
    pub score: f64,
    pub issues: Vec<String>,
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
    pub approved: bool,
    /// Scores from 0 to 10 that make up `score`, where an artifact has several.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub criteria: BTreeMap<String, f64>,
}

pub struct Reviewer;

impl Agent for Reviewer {
    const NAME: &'static str = "reviewer";
    type Input = Artifact;
    type Output = Review;

    async fn work(&self, run: &Run, Artifact { artifact_type, content }: Artifact) -> Result<Review> {
        // Earlier steps hold the content already, so its digest stands for it.
        let input = json!({"artifact_type": artifact_type, "content_digest": files::digest(content.to_string())});
        let review = async {
            match artifact_type {
                ArtifactType::Literature => literature::review(run, read(content)?).await,
                ArtifactType::Hypothesis => hypothesis::review(run, read(content)?).await,
                ArtifactType::Code => code::review(run, read(content)?).await,
                ArtifactType::Paper => paper::review(run, read(content)?).await,
            }
        };
        run.step(Self::NAME, "review", &input, review).await
    }
}

fn read<T: DeserializeOwned>(content: Value) -> Result<T> {
    serde_json::from_value(content).context("the artifact's content is not as `neuler schemas` describes it")
}

impl Run {
    pub async fn review(&self, artifact_type: ArtifactType, content: &impl Serialize) -> Result<Review> {
        self.agents.reviewer.call(self, Artifact { artifact_type, content: serde_json::to_value(content)? }).await
    }
}

pub fn check(job: &Job) -> Result<()> {
    // An artifact's own file may carry other fields, but a job's would be mistaken for the session's.
    if let Some(name) = job.options.keys().find(|name| !["artifact_type", "content"].contains(&name.as_str())) {
        bail!("unknown field `{name}`, expected `artifact_type` or `content`");
    }
    let Artifact { content, .. } = job.options()?;
    for (part, most) in [("draft", LONGEST_PROSE), ("hypothesis", LONGEST_PROSE), ("code", LONGEST_SCRIPT)] {
        let length = content[part].as_str().map_or_else(|| content[part].to_string().len(), str::len);
        ensure!(length <= most, "the artifact's {part} is longer than {most} bytes");
    }
    Ok(())
}

/// A session that only reviews the artifact in its job.
pub async fn solve(run: &Run) -> Result<Finding> {
    let review = run.agents.reviewer.call(run, run.job.options()?).await?;
    let verdict = if review.approved { "Approved" } else { "Not approved" };
    let issues: String = review.issues.iter().map(|issue| format!("\n  - {}", text::one_line(issue))).collect();
    let summary = format!("{verdict}, with a score of {:.1} of 10.{issues}", review.score);
    Ok(Finding {
        result: serde_json::to_value(&review)?,
        confidence: review.confidence,
        concerns: review.issues,
        summary,
    })
}
