//! What a search is about.

use foldhash::HashSet;

use super::{
    rank::{keywords::Keywords, scores::add},
    terms,
};
use crate::prose::pattern;

/// How much the model's rewrites count, all together, beside the user's own words.
const REWRITE_WEIGHT: f32 = 0.5;

#[derive(Clone)]
pub struct Query {
    pub subject: String,
    pub rewrites: Vec<String>,
}

impl Query {
    pub fn new(topic: &str) -> Self {
        Self { subject: subject_of(topic), rewrites: Vec::new() }
    }

    /// The subject, then its rewrites.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.subject].into_iter().chain(&self.rewrites)
    }

    /// The subject's words that are worth searching for, each once.
    pub fn words(&self) -> Vec<String> {
        terms::content_words(&self.subject)
    }

    pub fn weighted_stems(&self) -> Vec<(String, f32)> {
        let weights = [1.0].into_iter().chain(std::iter::repeat(REWRITE_WEIGHT));
        let stems = |(text, weight): (&String, f32)| terms::stems(text).into_iter().map(move |stem| (stem, weight));
        self.texts().zip(weights).flat_map(stems).collect()
    }

    /// The papers that hold a word of the subject, or the whole of a rewrite.
    pub fn named_papers(&self, keywords: &Keywords) -> HashSet<usize> {
        let mut papers = HashSet::default();
        for text in self.words().iter().chain(&self.rewrites) {
            papers.extend(keywords.papers_with_all(&terms::stems(text)));
        }
        papers
    }

    /// One unit vector from the embeddings of [`Query::texts`].
    pub fn meaning(&self, embeddings: &[Vec<f32>]) -> Vec<f32> {
        let mut meaning = embeddings[0].clone();
        embeddings[1..]
            .iter()
            .for_each(|rewrite| add(&mut meaning, rewrite, REWRITE_WEIGHT / self.rewrites.len() as f32));
        let length = meaning.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
        meaning.into_iter().map(|value| value / length).collect()
    }
}

/// Drops the framing of "A survey of X" or "X: a systematic review", which would find reviews of anything.
/// The same words stay where they are the subject, as in "galaxy surveys".
fn subject_of(topic: &str) -> String {
    let framing = pattern!(
        r"(?xi) ^ (?:
            (?: (?:an?|the|and|systematic|structured|literature|scoping|narrative|comprehensive|critical|brief|updated|recent) \s+ )*
            (?: state.of.the.art(?:\sreport)? | review | survey | meta.analysis | overview | taxonomy ) \s*
          )+ (?: (?:of|on|in|for)\s+ | $ )"
    );
    let clauses = pattern!(r"[:?]\s|\s[-‐–—]\s").split(topic).map(|clause| framing.replace(clause.trim(), ""));
    let clauses: Vec<_> = clauses.filter(|clause| !clause.is_empty()).collect();
    if clauses.is_empty() { topic.to_owned() } else { clauses.join(": ") }
}
