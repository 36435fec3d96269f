//! The Librarian: finds papers in the user's library or the public indexes, and ranks them.

mod advice;
pub mod library;
mod paper;
mod settings;
pub(crate) mod terms;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use paper::Paper;
pub use settings::LibrarianSettings;

use crate::{agent::Agent, run::Run};

/// The Librarian's input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    pub query: String,
    pub max_papers: usize,
    /// One of the session's input files, searched instead of the public indexes.
    pub corpus: Option<String>,
    pub until_year: Option<i32>,
    /// Ids of papers that the user marked.
    pub relevant: Vec<String>,
    pub irrelevant: Vec<String>,
    /// Let a model rewrite the query and judge the borderline papers, if the session has one.
    pub use_model: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            query: String::new(),
            max_papers: 20,
            corpus: None,
            until_year: None,
            relevant: Vec::new(),
            irrelevant: Vec::new(),
            use_model: false,
        }
    }
}

/// The Librarian's output.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    /// Best first.
    pub papers: Vec<Hit>,
    pub searched: Vec<Searched>,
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

impl Librarian {
    pub fn new(_: &LibrarianSettings) -> Result<Self> {
        Ok(Self)
    }
}

impl Agent for Librarian {
    const NAME: &'static str = "librarian";
    type Input = Search;
    type Output = Found;

    async fn work(&self, run: &Run, search: Search) -> Result<Found> {
        let find = async {
            let name = search.corpus.clone().context("only a library file can be searched; give --corpus")?;
            let (file, mut search) = (run.input(&name).await?, search.clone());
            if search.use_model && run.has_model() {
                let rewrites = advice::rewrite(run, &search.query).await?.unwrap_or_default();
                search.query = format!("{} {}", search.query, rewrites.join(" "));
            }
            run.services.compute.run(move |_| Ok(by_shared_words(library::read(&file)?, &search, name))).await
        };
        run.step(Self::NAME, "search", &search, find).await
    }
}

fn by_shared_words(papers: Vec<Paper>, search: &Search, source: String) -> Found {
    let searched = vec![Searched { source, queries: vec![search.query.clone()], papers: papers.len(), problem: None }];
    let query = terms::stems(&search.query);
    let hit = |paper: Paper| {
        let stems = terms::stems(&paper.text());
        let score = query.iter().filter(|stem| stems.contains(stem)).count() as f64 / query.len().max(1) as f64;
        Hit { paper, score, word_match: score, similarity: None }
    };
    let in_time = |paper: &Paper| paper.year.zip(search.until_year).is_none_or(|(year, last)| year <= last);
    let mut papers: Vec<Hit> = papers.into_iter().filter(in_time).map(hit).filter(|hit| hit.score > 0.0).collect();
    papers.sort_by(|a, b| b.score.total_cmp(&a.score));
    papers.truncate(search.max_papers);
    Found { papers, searched }
}
