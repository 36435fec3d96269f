//! The ranked hypotheses, for people.

use std::fmt::{Error, Write};

use super::{Hypothesis, Ranking};
use crate::{
    paper::reference,
    prose::markdown_list,
    text::{markdown as plain, one_line},
};

pub fn summary(ranking: &Ranking) -> String {
    let line = |(number, Hypothesis { proposal, review, nearest_papers, .. }): (usize, &Hypothesis)| {
        let nearest = nearest_papers.first().map_or("none found".into(), |hit| one_line(&hit.paper.title));
        format!(
            "{number}. {}\n   score {:.1} of 10; nearest paper: {nearest}",
            one_line(&proposal.statement),
            review.score
        )
    };
    let lines: Vec<_> = (1..).zip(&ranking.hypotheses).map(line).collect();
    if lines.is_empty() { ranking.rationale.clone() } else { lines.join("\n") }
}

pub fn markdown(gap: &str, ranking: &Ranking) -> Result<String, Error> {
    let mut page = format!("# Hypotheses\n\nGap: {}\n", plain(gap));
    for (number, Hypothesis { proposal, review, nearest_papers, .. }) in (1..).zip(&ranking.hypotheses) {
        writeln!(page, "\n## {number}. {}\n\n{}\n", plain(&proposal.statement), plain(&proposal.rationale))?;
        let marks: String = review.criteria.iter().map(|(name, mark)| format!("{name} {mark}, ")).collect();
        writeln!(page, "The model's marks out of 10: {marks}feasibility {:.0}.", 10.0 * proposal.feasibility)?;
        writeln!(page, "\nRefuted if: {}", plain(&proposal.refuted_if))?;
        page += &markdown_list("Tests", &proposal.tests);
        page += &markdown_list(
            "Evidence",
            proposal.evidence.iter().map(|cited| format!("{}: \"{}\"", cited.paper_id, cited.quote)),
        );
        page += &markdown_list("Nearest prior work", nearest_papers.iter().map(|hit| reference(&hit.paper)));
        page += &markdown_list("The Reviewer's issues", &review.issues);
    }
    page += &markdown_list("Why the Reviewer refused other proposals", &ranking.refusals);
    Ok(page)
}
