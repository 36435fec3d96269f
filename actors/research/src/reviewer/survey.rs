//! Which of a survey's statements may stand.

use serde::{Deserialize, Serialize};

use super::Sources;
use crate::{
    citation::{Citation, Miscitation},
    librarian::{Found, Hit, Paper},
    scout::{Basis, Claim, Survey},
};

/// A survey beside what the Librarian really retrieved.
#[derive(Serialize, Deserialize)]
pub struct SurveyDraft {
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
        claim.citations.iter().find_map(|citation| match citation.check(self.papers()) {
            Ok(paper) => paper.retracted.then(|| format!("rests on the retracted paper {}", paper.id)),
            Err(Miscitation::TooShort) if claim.basis == Basis::Model => {
                Some("quotes too few words to be evidence".into())
            }
            Err(_) => self.misquotation(citation),
        })
    }

    pub fn misquotation(&self, citation: &Citation) -> Option<String> {
        match citation.check(self.papers()).err()? {
            Miscitation::NotRetrieved => Some("cites a paper that was not retrieved".into()),
            Miscitation::Misquoted => Some(format!("quotes words that are not in {}", citation.paper_id)),
            Miscitation::TooShort => None,
        }
    }

    /// Whether prose links, names or quotes a source other than those that it cites.
    pub fn names_another_source(&self, prose: &str, citations: &[Citation]) -> bool {
        let papers: Vec<Paper> =
            citations.iter().filter_map(|cited| cited.check(self.papers()).ok()).cloned().collect();
        let marks: String = papers.iter().map(|paper| format!(" [@{}]", paper.id)).collect();
        !Sources { papers: &papers, citations }.invented_sources(&format!("{prose}{marks}")).is_empty()
    }

    fn papers(&self) -> impl Iterator<Item = &Paper> {
        self.0.iter().map(|hit| &hit.paper)
    }
}

impl SurveyDraft {
    /// The survey less every claim that failed a check.
    pub fn without_faults(self) -> Survey {
        let Self { mut survey, found } = self;
        let sound = |claim: &Claim| Retrieved(&found.papers).fault(claim).is_none();
        survey.knowledge_gaps.retain(sound);
        survey.set_positioning(survey.positioning_claims.iter().filter(|claim| sound(claim)).cloned().collect());
        survey
    }
}
