//! The Librarian: finds papers in the user's library or the public indexes, and ranks them.

mod advice;
mod embed;
mod expansion;
mod gather;
pub mod library;
mod paper;
pub(crate) mod pdfs;
pub(crate) mod query;
pub(crate) mod rank;
mod ranker;
mod scope;
mod search;
mod settings;
mod sources;
pub(crate) mod terms;
mod verify;
mod versions;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use paper::Paper;
pub use scope::{Scope, ScopeFlags};
pub use settings::LibrarianSettings;

use crate::{agent::Agent, run::Run};

const MAX_PAPERS: usize = 2000;

/// The Librarian's input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    pub query: String,
    pub max_papers: usize,
    #[serde(flatten)]
    pub scope: Scope,
    /// Ids of papers that the user marked.
    pub relevant: Vec<String>,
    pub irrelevant: Vec<String>,
    /// Follow citations to all that a review would cite. Otherwise the papers nearest to the query's own text are listed.
    pub snowball: bool,
    /// Let a model rewrite the query and judge the borderline papers, if the session has one.
    pub use_model: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            query: String::new(),
            max_papers: 20,
            scope: Scope::default(),
            relevant: Vec::new(),
            irrelevant: Vec::new(),
            snowball: false,
            use_model: false,
        }
    }
}

/// The Librarian's output.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    /// Best first.
    pub papers: Vec<Hit>,
    /// How many distinct papers were ranked, and how many of them a model judged.
    pub candidates: usize,
    pub judged: usize,
    pub searched: Vec<Searched>,
    /// The registries that the listed papers were checked with.
    pub checked: Vec<Searched>,
    /// What else went otherwise than planned.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    #[serde(flatten)]
    pub paper: Paper,
    /// From 0 to 1. It orders the papers of one search, and does not compare across searches.
    pub score: f64,
    /// The share of the query's words that the paper holds, rare words counting more.
    pub word_match: f64,
    /// The cosine between the embeddings of query and paper, when there is an embedding model.
    pub similarity: Option<f64>,
}

/// What one source was asked, and how that went.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Searched {
    pub source: String,
    pub queries: Vec<String>,
    /// How many records it gave.
    pub papers: usize,
    /// Why it gave less than it should have.
    pub problem: Option<String>,
}

pub(crate) struct Librarian;

impl Agent for Librarian {
    const NAME: &'static str = "librarian";
    type Input = Search;
    type Output = Found;

    async fn work(&self, run: &Run, search: Search) -> Result<Found> {
        ensure!((1..=MAX_PAPERS).contains(&search.max_papers), "max_papers must be from 1 to {MAX_PAPERS}");
        run.step(Self::NAME, "search", &search, Box::pin(search::find(run, &search))).await
    }
}
