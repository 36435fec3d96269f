//! Solution B, the Hypothesis Generator: propose, look for prior work, review, send back once, rank.

mod generator;
mod options;
mod report;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use generator::SentBack;
pub use generator::{Brief, Generator, Proposal, Proposals, shown};
pub use options::{Flags, Options};

use crate::{
    librarian::{Found, Hit, Paper, Scope, Search, terms::share_found_in},
    model::NoAnswer,
    reviewer::{ArtifactType, Claim, Review},
    run::Run,
    solution::Finding,
    text,
};

pub const CONTEXT_PAPERS: usize = 12;
const NEAREST_PAPERS: usize = 5;
/// Proposed beyond the number asked for, so that ranking has something to leave out.
const SPARE: usize = 2;
/// Statements that share this much of each other's words are one hypothesis.
const SAME: f64 = 0.85;
const REVIEWED_AT_ONCE: usize = 3;

/// The Hypothesis Generator's result.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ranking {
    /// Best first.
    pub hypotheses: Vec<Hypothesis>,
    /// Null when the Reviewer refused them all.
    pub top_hypothesis: Option<String>,
    pub rationale: String,
    /// Why the Reviewer refused those that are not listed.
    pub refusals: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Hypothesis {
    #[serde(flatten)]
    pub proposal: Proposal,
    /// The Reviewer's mark as a share, from 0 to 1. It is 0 when there is no mark.
    pub novelty: f64,
    pub review: Review,
    pub nearest_papers: Vec<Hit>,
}

pub async fn solve(run: &Run) -> Result<Finding> {
    run.require_model()?;
    Ok(rank(run, &run.job.task, &run.job.options()?, None).await?.1)
}

/// `means` says what a test can use, when the best hypothesis is going to be run.
pub async fn rank(run: &Run, gap: &str, options: &Options, means: Option<String>) -> Result<(Ranking, Finding)> {
    let context_papers = context(run, gap, options).await?;
    let brief = Brief { gap: gap.into(), context_papers, wanted: options.top + SPARE, means, sent_back: Vec::new() };
    let mut reviewed = propose(run, &brief, options).await?;

    if reviewed.iter().filter(|hypothesis| hypothesis.review.approved).count() < options.top {
        let weak = reviewed.iter().filter(|hypothesis| !hypothesis.review.approved);
        let sent_back: Vec<_> = weak
            .map(|weak| SentBack { statement: weak.proposal.statement.clone(), issues: weak.review.issues.clone() })
            .collect();
        if !sent_back.is_empty() {
            match propose(run, &Brief { wanted: sent_back.len(), sent_back, ..brief }, options).await {
                Ok(revised) => reviewed.extend(revised),
                Err(error) => run.progress(format!("keeping the first proposals: {}", error.downcast::<NoAnswer>()?)),
            }
        }
    }

    let ranking = best(reviewed, options.top);
    run.write_artifact("hypotheses.json", serde_json::to_vec_pretty(&ranking)?).await?;
    run.write_artifact("hypotheses.md", report::markdown(gap, &ranking)?).await?;
    let (confidence, concerns) = match ranking.hypotheses.first() {
        Some(top) => (top.review.confidence, top.review.issues.clone()),
        None => (0.0, ranking.refusals.clone()),
    };
    let finding =
        Finding { result: serde_json::to_value(&ranking)?, confidence, concerns, summary: report::summary(&ranking) };
    Ok((ranking, finding))
}

/// The papers that the model is shown and may cite. Retracted ones are left out.
async fn context(run: &Run, gap: &str, options: &Options) -> Result<Vec<Paper>> {
    let mut papers = options.context.clone();
    if papers.is_empty() || options.papers.is_some() {
        let corpus = options.papers.clone().or(options.scope.corpus.clone());
        let found = search(run, gap, Scope { corpus, ..options.scope }, CONTEXT_PAPERS).await?;
        papers.extend(found.papers.into_iter().map(|hit| hit.paper));
    }
    papers.retain(|paper| !paper.retracted);
    papers.truncate(CONTEXT_PAPERS);
    for (number, paper) in (1..).zip(&mut papers).filter(|(_, paper)| paper.id.is_empty()) {
        paper.id = paper.doi.clone().unwrap_or(format!("context-{number}"));
    }
    Ok(papers)
}

async fn search(run: &Run, query: &str, scope: Scope, max_papers: usize) -> Result<Found> {
    let search = Search { query: text::clip(query, 1000).into(), max_papers, scope, ..Search::default() };
    run.agents.librarian.call(run, search).await
}

async fn propose(run: &Run, brief: &Brief, options: &Options) -> Result<Vec<Hypothesis>> {
    let Proposals { hypotheses, .. } = run.agents.generator.call(run, brief.clone()).await?;
    stream::iter(hypotheses)
        .map(|proposal| review(run, brief, options, proposal))
        .buffered(REVIEWED_AT_ONCE)
        .try_collect()
        .await
}

async fn review(run: &Run, brief: &Brief, options: &Options, proposal: Proposal) -> Result<Hypothesis> {
    let Found { papers: nearest_papers, searched, .. } =
        search(run, &proposal.statement, options.scope.clone(), NEAREST_PAPERS).await?;
    let looked = !nearest_papers.is_empty() || searched.iter().any(|source| source.problem.is_none());
    let claim = Claim {
        gap: brief.gap.clone(),
        hypothesis: proposal.clone(),
        papers: brief.context_papers.clone(),
        prior_work: looked.then(|| nearest_papers.iter().map(|hit| hit.paper.clone()).collect()),
    };
    let review = run.review(ArtifactType::Hypothesis, &claim).await?;
    let novelty = review.criteria.get("novelty").map_or(0.0, |mark| mark / 10.0);
    Ok(Hypothesis { proposal, novelty, review, nearest_papers })
}

fn best(reviewed: Vec<Hypothesis>, top: usize) -> Ranking {
    let (refused, mut kept): (Vec<_>, Vec<_>) =
        reviewed.into_iter().partition(|hypothesis| hypothesis.review.refuses());
    // The Reviewer's score leads. The generator's own view of feasibility can at most halve it.
    let merit = |hypothesis: &Hypothesis| hypothesis.review.score * (1.0 + hypothesis.proposal.feasibility);
    kept.sort_by(|a, b| b.review.approved.cmp(&a.review.approved).then(merit(b).total_cmp(&merit(a))));
    let mut hypotheses: Vec<Hypothesis> = Vec::new();
    for next in kept {
        let repeats = |listed: &Hypothesis| {
            let (a, b) = (&listed.proposal.statement, &next.proposal.statement);
            share_found_in(a, b).min(share_found_in(b, a)) >= SAME
        };
        if hypotheses.len() < top && !hypotheses.iter().any(repeats) {
            hypotheses.push(next);
        }
    }
    let first = hypotheses.first().map(|first| &first.proposal);
    Ranking {
        top_hypothesis: first.map(|first| first.statement.clone()),
        rationale: first.map_or("The Reviewer refused every hypothesis.".into(), |first| first.rationale.clone()),
        refusals: refused.into_iter().filter_map(|refused| refused.review.issues.into_iter().next()).collect(),
        hypotheses,
    }
}
