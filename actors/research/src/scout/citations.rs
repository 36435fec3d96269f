//! Checks in code that what a survey cites was retrieved, and that what it quotes was written.

use serde::{Deserialize, Serialize};

use super::{Basis, Citation, Claim, Survey};
use crate::{
    librarian::{Found, Hit, Paper},
    reviewer::Sources,
    text,
};

/// A survey beside what the Librarian really retrieved.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub survey: Survey,
    pub found: Found,
}

pub struct Retrieved<'a>(pub &'a [Hit]);

impl Retrieved<'_> {
    /// What is wrong with a claim. Nothing that it invented is repeated, since faults are printed in the report.
    pub fn fault(&self, claim: &Claim) -> Option<String> {
        if claim.basis == Basis::Model {
            if claim.statement.is_empty() || claim.citations.is_empty() {
                return Some("cites no paper".into());
            } else if self.names_another_source(&claim.statement, &claim.citations) {
                return Some("names a source that was not retrieved".into());
            }
        }
        claim.citations.iter().find_map(|citation| {
            let paper = self.paper(&citation.paper_id);
            let as_evidence = Sources { papers: paper.map_or(&[], std::slice::from_ref), citations: &[] };
            let too_short = claim.basis == Basis::Model && as_evidence.fault(citation).is_some();
            (self.misquotation(citation)).or(too_short.then(|| "quotes too few words to be evidence".into())).or(paper
                .filter(|paper| paper.retracted)
                .map(|paper| format!("rests on the retracted paper {}", paper.id)))
        })
    }

    pub fn misquotation(&self, Citation { paper_id, quote }: &Citation) -> Option<String> {
        let Some(paper) = self.paper(paper_id) else { return Some("cites a paper that was not retrieved".into()) };
        let stands_in = |source: &String| source == quote || text::is_quoted_from(quote, source);
        (![&paper.title, &paper.r#abstract].into_iter().any(stands_in))
            .then(|| format!("quotes words that are not in {}", paper.id))
    }

    /// Whether prose links, names or quotes a source other than those that it cites.
    pub fn names_another_source(&self, prose: &str, citations: &[Citation]) -> bool {
        let papers: Vec<Paper> =
            citations.iter().filter_map(|citation| self.paper(&citation.paper_id)).cloned().collect();
        let sources = Sources { papers: &papers, citations };
        let true_ones = citations.iter().filter(|citation| sources.fault(citation).is_none());
        let marks: String = true_ones.map(|citation| format!(" [@{}]", citation.paper_id)).collect();
        !sources.invented_sources(&format!("{prose}{marks}")).is_empty()
    }

    fn paper(&self, id: &str) -> Option<&Paper> {
        self.0.iter().map(|hit| &hit.paper).find(|paper| paper.id == id)
    }
}

impl Draft {
    /// The survey less every claim that failed a check.
    pub fn without_faults(self) -> Survey {
        let Self { mut survey, found } = self;
        let sound = |claim: &Claim| Retrieved(&found.papers).fault(claim).is_none();
        survey.knowledge_gaps.retain(sound);
        survey.set_positioning(survey.positioning_claims.iter().filter(|claim| sound(claim)).cloned().collect());
        survey
    }
}
