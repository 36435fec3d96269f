//! The review of a Scout's survey.

use anyhow::Result;

use super::Review;
use crate::{run::Run, scout::Survey, text};

pub async fn review(_: &Run, survey: Survey) -> Result<Review> {
    let misquoted = survey.papers.iter().filter(|listed| !text::is_quoted_from(&listed.evidence, &listed.paper.text()));
    let issues: Vec<String> = misquoted.map(|listed| format!("{} is misquoted", listed.paper.id)).collect();
    let confidence = if issues.is_empty() { survey.papers.first().map_or(0.0, |best| best.relevance) } else { 0.0 };
    Ok(Review { score: 10.0 * confidence, approved: issues.is_empty(), issues, confidence, criteria: Default::default() })
}
