//! Checks in code that what a survey cites was retrieved, and that what it quotes was written.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Basis, Citation, Claim, Survey};
use crate::{
    librarian::{Found, Hit, Paper, terms},
    text,
};

/// A word or two stands in almost any paper, and is evidence of nothing.
const MIN_QUOTED_WORDS: usize = 4;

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
            let too_short = |citation: &Citation| citation.quote.split_whitespace().count() < MIN_QUOTED_WORDS;
            let is_title =
                |citation: &Citation| self.paper(&citation.paper_id).is_some_and(|paper| paper.title == citation.quote);
            if claim.statement.is_empty() || claim.citations.is_empty() {
                return Some("cites no paper".into());
            } else if self.names_another_source(&claim.statement) {
                return Some("names a source that was not retrieved".into());
            } else if claim.citations.iter().any(|citation| too_short(citation) && !is_title(citation)) {
                return Some(format!("quotes fewer than {MIN_QUOTED_WORDS} words"));
            }
        }
        claim.citations.iter().find_map(|citation| {
            let retracted = self.paper(&citation.paper_id).filter(|paper| paper.retracted);
            self.misquotation(citation).or(retracted.map(|paper| format!("rests on the retracted paper {}", paper.id)))
        })
    }

    pub fn misquotation(&self, Citation { paper_id, quote }: &Citation) -> Option<String> {
        let Some(paper) = self.paper(paper_id) else { return Some("cites a paper that was not retrieved".into()) };
        let stands_in = |source: &String| source == quote || text::is_quoted_from(quote, source);
        (![&paper.title, &paper.r#abstract].into_iter().any(stands_in))
            .then(|| format!("quotes words that are not in {}", paper.id))
    }

    /// Whether prose holds a link, a DOI or an author and year that belong to no retrieved paper.
    pub fn names_another_source(&self, prose: &str) -> bool {
        static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?<doi>10\.\d{4,9}/[^\s]*[^\s.,;)\]])|https?://|www\.|arXiv:\s?\d|(?<author>\p{Lu}[\p{L}'-]+)(?: et al\b| \((?:19|20)\d\d\)|, (?:19|20)\d\d[;)])")
                .expect("the pattern is valid")
        });
        let wrote_one = |name: &str| {
            self.0
                .iter()
                .flat_map(|hit| &hit.paper.authors)
                .any(|author| terms::surname(author) == terms::surname(name))
        };
        SOURCE.captures_iter(prose).any(|source| {
            let known_doi = source.name("doi").is_some_and(|doi| self.paper(doi.as_str()).is_some());
            !known_doi && !source.name("author").is_some_and(|name| wrote_one(name.as_str()))
        })
    }

    fn paper(&self, id: &str) -> Option<&Paper> {
        let mut papers = self.0.iter().map(|hit| &hit.paper);
        papers.clone().find(|paper| paper.id == id).or_else(|| papers.find(|paper| paper.answers_to(id)))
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
