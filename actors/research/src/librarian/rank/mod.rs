//! The one ranker, whatever the papers came from.
//!
//! Keywords and embeddings pick seed papers. Every paper is then measured against the seeds, by its text and by
//! citations. Those measures pick better seeds for a second round, and the score is a weighted sum of them all.

pub mod keywords;
pub mod links;
pub mod marks;
mod meanings;
pub mod scores;

use std::{collections::BTreeMap, sync::LazyLock};

use self::{
    keywords::{Keywords, Sparse, add_sparse, sparse_dot},
    links::Links,
    meanings::Meanings,
    scores::{add, by_rank, seeds, standardised},
};
use super::{Paper, query::Query};

/// Fitted by `bench/scout_fit.py`.
static WEIGHTS: LazyLock<BTreeMap<String, f32>> =
    LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("weights.json is valid"));

const FEW_SEEDS: f32 = 5.0;
const MANY_SEEDS: f32 = 25.0;
const SECOND_ROUND_SEEDS: f32 = 30.0;
const MEANING_OVER_KEYWORDS: f32 = 2.0;
/// A paper with none of the query's words is on the topic only with a cosine this high.
const SAME_TOPIC: f32 = 0.35;
/// Below this cosine, a paper is listed only for a word or a citation that ties it to the topic.
const RELATED: f32 = 0.15;
const OLDEST_AGE_YEARS: i32 = 20;

pub struct Collection {
    pub papers: Vec<Paper>,
    pub keywords: Keywords,
    pub links: Links,
    words: Vec<Sparse>,
    /// Vectors of no length when there is no embedding model, which makes every measure of meaning a constant.
    meanings: Meanings,
}

/// One measure of every paper, by name.
pub type Signals = Vec<(String, Vec<f32>)>;

pub struct Ranking {
    pub signals: Signals,
    pub scores: Vec<f32>,
    /// By the query's words and meaning alone.
    pub text_scores: Vec<f32>,
    pub similarity: Option<Vec<f32>>,
    /// Whether anything at all ties a paper to the topic.
    pub related: Vec<bool>,
}

impl Ranking {
    /// The related papers, from the highest of `scores` down.
    pub fn best_by(&self, scores: &[f32]) -> impl Iterator<Item = usize> {
        scores::best_first(scores).into_iter().filter(|&paper| self.related[paper])
    }
}

impl Collection {
    pub fn new(papers: Vec<Paper>, embeddings: Option<Vec<Vec<f32>>>) -> Self {
        let keywords = Keywords::new(&papers);
        Self {
            links: Links::new(papers.iter()),
            words: keywords.unit_vectors(1.0),
            meanings: Meanings::new(embeddings.unwrap_or_else(|| vec![Vec::new(); papers.len()])),
            keywords,
            papers,
        }
    }

    pub fn rank(&self, query: &Query, meaning: Option<&[f32]>) -> Ranking {
        let by_keywords = self.keywords.scores(&query.weighted_stems());
        let by_meaning = self.meanings.near_query(meaning.unwrap_or_default());
        let mut text_scores = standardised(&by_keywords);
        add(&mut text_scores, &standardised(&by_meaning), MEANING_OVER_KEYWORDS);

        let similarity = self.meanings.along(meaning.unwrap_or_default());
        let named = query.named_papers(&self.keywords);
        let matches = |paper: usize| named.contains(&paper) || similarity[paper] >= SAME_TOPIC;
        let everyone = 0..self.papers.len();
        let mut eligible: Vec<bool> =
            everyone.clone().map(|paper| matches(paper) && !self.papers[paper].retracted).collect();
        let many = seeds(&text_scores, MANY_SEEDS, &eligible);
        let mut signals = self.near("few", &seeds(&text_scores, FEW_SEEDS, &eligible));
        signals.extend(self.near("many", &many));

        let linked = |paper, seeds: &[f32]| self.links.neighbours(paper).any(|other| seeds[other] > 0.0);
        everyone.clone().for_each(|paper| eligible[paper] |= linked(paper, &many) && !self.papers[paper].retracted);
        let mut second_scores = standardised(&text_scores);
        add(&mut second_scores, &standardised(&self.sum(&signals, |_| 1.0)), 0.5);
        let second = seeds(&second_scores, SECOND_ROUND_SEEDS, &eligible);
        signals.extend(self.near("second", &second));

        signals.extend([("query.words".into(), by_rank(&by_keywords)), ("query.meaning".into(), by_rank(&by_meaning))]);
        signals.push(("query.match".into(), standardised(&text_scores)));
        signals.extend(self.standing());
        let any_match = everyone.clone().any(matches);
        let related = |paper| {
            matches(paper) || eligible[paper] || linked(paper, &second) || (any_match && similarity[paper] >= RELATED)
        };
        Ranking {
            scores: self.sum(&signals, |name| WEIGHTS[name]),
            related: everyone.map(related).collect(),
            similarity: meaning.is_some().then_some(similarity),
            signals,
            text_scores,
        }
    }

    /// How near each paper is to a set of seeds, in six ways.
    fn near(&self, round: &str, seeds: &[f32]) -> Signals {
        let mut typical_words = vec![0.0; self.keywords.vocabulary_size()];
        let background = seeds.iter().sum::<f32>() / (self.papers.len() + 100) as f32;
        self.words
            .iter()
            .zip(seeds)
            .for_each(|(words, weight)| add_sparse(&mut typical_words, words, weight - background));
        let by_words: Vec<f32> = self.words.iter().map(|words| sparse_dot(words, &typical_words)).collect();
        // The first link says most.
        let damped = |weights: Vec<f32>| weights.into_iter().map(|weight| (3.0 * weight).ln_1p()).collect();
        let signals = [
            ("words", by_rank(&by_words)),
            ("meaning", by_rank(&self.meanings.near_seeds(seeds))),
            ("cited_by", damped(self.links.cited_by(seeds))),
            ("cites", damped(self.links.citing(seeds))),
            ("cited_with", by_rank(&self.links.cited_with(seeds))),
            ("walk", by_rank(&self.links.walk_from(seeds))),
        ];
        signals.into_iter().map(|(name, values)| (format!("{round}.{name}"), values)).collect()
    }

    /// What holds whatever the topic. A new paper, or one whose links are unknown, has had less chance to score.
    fn standing(&self) -> Signals {
        let mut years: Vec<i32> = self.papers.iter().filter_map(|paper| paper.year).collect();
        years.sort_unstable();
        // Not the very last year, which one mistyped record could set.
        let now = years.get(years.len().saturating_sub(1 + years.len() / 200)).copied().unwrap_or(0);
        let usual = years.get(years.len() / 2).copied().unwrap_or(0);
        let decades =
            |paper: &Paper| now.saturating_sub(paper.year.unwrap_or(usual)).clamp(0, OLDEST_AGE_YEARS) as f32 / 10.0;
        let none_in = |lists: &[Vec<usize>]| lists.iter().map(|list| f32::from(list.is_empty())).collect();
        vec![
            ("paper.citers".into(), self.links.citers.iter().map(|citers| (citers.len() as f32).ln_1p()).collect()),
            ("paper.no_citers".into(), none_in(&self.links.citers)),
            ("paper.no_references".into(), none_in(&self.links.references)),
            ("paper.age".into(), self.papers.iter().map(decades).collect()),
        ]
    }

    fn sum(&self, signals: &Signals, weight: impl Fn(&str) -> f32) -> Vec<f32> {
        let mut sum = vec![0.0; self.papers.len()];
        signals.iter().for_each(|(name, values)| add(&mut sum, values, weight(name)));
        sum
    }
}
