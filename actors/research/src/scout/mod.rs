//! Solution A, the Literature Scout: the Librarian finds papers, and the Reviewer checks what is said of them.

mod export;
mod options;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use export::export;
pub use options::{Depth, Flags, Marks, Options, SearchFlags};

use crate::{
    librarian::{Paper, Search},
    reviewer::{Artifact, ArtifactType},
    run::Run,
    solution::Finding,
};

/// The Scout's result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Survey {
    /// Best first.
    pub papers: Vec<Listed>,
    pub knowledge_gaps: Vec<Gap>,
    pub positioning: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    #[serde(flatten)]
    pub paper: Paper,
    pub relevance: f64,
    /// A line of the paper's abstract, or else its title, word for word.
    pub evidence: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub statement: String,
    /// The papers that come nearest to it.
    pub citations: Vec<Citation>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    pub paper_id: String,
    /// Words copied exactly from the paper's title or abstract.
    pub quote: String,
}

pub async fn solve(run: &Run) -> Result<Finding> {
    Ok(survey(run, &run.job.task, &run.job.options()?).await?.1)
}

/// Surveys a topic and writes its report, for the Scout's own sessions and for longer ones.
pub async fn survey(run: &Run, topic: &str, options: &Options) -> Result<(Survey, Finding)> {
    let Options { depth, corpus, until_year, relevant, irrelevant, .. } = options.clone();
    let search = Search {
        query: topic.into(),
        max_papers: depth.papers(),
        corpus,
        until_year,
        relevant,
        irrelevant,
        use_model: true,
    };
    let found = run.agents.librarian.call(run, search).await?;
    let papers = found.papers.into_iter().map(|hit| Listed {
        evidence: hit.paper.title.clone(),
        paper: hit.paper,
        relevance: hit.score,
    });
    let survey = Survey { papers: papers.collect(), knowledge_gaps: Vec::new(), positioning: String::new() };
    let result = serde_json::to_value(&survey)?;
    let review = run
        .agents
        .reviewer
        .call(run, Artifact { artifact_type: ArtifactType::Literature, content: result.clone() })
        .await?;
    run.write_artifact("report.json", serde_json::to_vec_pretty(&survey)?).await?;
    let lines = survey.papers.iter().map(|listed| format!("- {}\n", crate::text::markdown(&listed.paper.title)));
    run.write_artifact("report.md", lines.collect::<String>()).await?;
    let summary = format!("{} papers", survey.papers.len());
    Ok((survey, Finding { result, confidence: review.confidence, concerns: review.issues, summary }))
}
