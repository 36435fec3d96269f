//! The Scout's result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    citation::Citation,
    librarian::{Paper, Searched},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Survey {
    pub topic: String,
    /// Best first.
    pub papers: Vec<Listed>,
    /// The names of the groups that the papers fall into.
    pub themes: Vec<String>,
    pub knowledge_gaps: Vec<Claim>,
    /// Where the topic stands among the papers: `positioning_claims` as one text.
    pub positioning: String,
    pub positioning_claims: Vec<Claim>,
    /// How many distinct papers were ranked.
    pub candidates: usize,
    pub judged_by_model: usize,
    pub searched: Vec<Searched>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    #[serde(flatten)]
    pub paper: Paper,
    /// From 0 to 1, where 1 is this survey's best paper.
    pub relevance: f64,
    /// An index into `themes`.
    pub theme: usize,
    /// A line of the paper's abstract, or else its title, word for word.
    pub evidence: String,
    /// The saved copy, relative to the session's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pdf: Option<String>,
}

/// Something said about the literature, with the papers that it rests on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub statement: String,
    pub citations: Vec<Citation>,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Counted from the listed papers.
    RetrievedSet,
    /// Written by a language model from the listed papers.
    Model,
}

impl Listed {
    pub fn citation(&self) -> Citation {
        Citation { paper_id: self.paper.id.clone(), quote: self.evidence.clone() }
    }
}

impl Survey {
    pub fn set_positioning(&mut self, claims: Vec<Claim>) {
        self.positioning = claims.iter().map(|claim| claim.statement.as_str()).collect::<Vec<_>>().join(" ");
        self.positioning_claims = claims;
    }

    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.knowledge_gaps.iter().chain(&self.positioning_claims)
    }

    /// A theme's papers with their places in the list, best first.
    pub fn in_theme(&self, theme: usize) -> impl Iterator<Item = (usize, &Listed)> {
        self.papers.iter().enumerate().filter(move |(_, listed)| listed.theme == theme)
    }
}
