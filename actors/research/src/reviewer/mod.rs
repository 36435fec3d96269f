//! The Reviewer. Its verdicts rest on checks in code; a model's opinion can only add issues.

mod literature;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{agent::Agent, files, run::Run};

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
                ArtifactType::Literature => literature::review(run, serde_json::from_value(content)?).await,
                other => bail!("there is no review for {other:?}"),
            }
        };
        run.step(Self::NAME, "review", &input, review).await
    }
}
