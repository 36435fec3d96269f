//! Learning from papers marked relevant or not: a logistic regression that corrects the ranker's own scores.

use super::{
    Collection,
    keywords::{Sparse, add_sparse, sparse_dot},
};

/// How far each kind of likeness may move a score, as the variance of its weights before any mark is seen.
const WORDS: f32 = 20.0;
const MEANING: f32 = 2.0;
const LINKS: f32 = 6.0;
const BASE_RATE: f32 = 10.0;
/// Common words count more than in search, because they tell a trial from a review or a case report.
const RARITY_POWER: f32 = 0.5;
/// Most papers are irrelevant, often for a reason that says little about the others.
const IRRELEVANT_WEIGHT: f32 = 0.3;
const PASSES: usize = 200;

pub struct Mark {
    pub paper: usize,
    pub relevant: bool,
    /// 1 for the user's own mark.
    pub trust: f32,
}

pub fn corrected(collection: &Collection, scores: &[f32], marks: &[Mark]) -> Vec<f32> {
    if marks.is_empty() {
        return scores.to_vec();
    }
    let features = Features::new(collection);
    let level = marks.iter().map(|mark| scores[mark.paper]).sum::<f32>() / marks.len() as f32;
    let mut examples: Vec<_> = marks.iter().map(|mark| (mark, features.of(mark.paper), 0.0)).collect();
    let mut weights = vec![0.0; features.count()];
    // Dual coordinate ascent: each example's pull on the weights comes to equal its error.
    for _ in 0..PASSES {
        for (mark, features, pull) in &mut examples {
            let chance = 1.0 / (1.0 + (level - scores[mark.paper] - sparse_dot(features, &weights)).exp());
            let importance = mark.trust * if mark.relevant { 1.0 } else { IRRELEVANT_WEIGHT };
            let steepest = 1.0 + importance * (WORDS + MEANING + LINKS + BASE_RATE) / 4.0;
            let step = (importance * (f32::from(mark.relevant) - chance) - *pull) / steepest;
            *pull += step;
            add_sparse(&mut weights, features, step);
        }
    }
    scores.iter().enumerate().map(|(paper, score)| score + sparse_dot(&features.of(paper), &weights)).collect()
}

/// One vector for a paper: its words, then its neighbours, then a constant, then its embedding.
struct Features<'a> {
    collection: &'a Collection,
    words: Vec<Sparse>,
    links_start: usize,
    constant: usize,
}

impl<'a> Features<'a> {
    fn new(collection: &'a Collection) -> Self {
        let links_start = collection.keywords.vocabulary_size();
        let words = collection.keywords.unit_vectors(RARITY_POWER);
        Self { collection, words, links_start, constant: links_start + collection.papers.len() }
    }

    fn count(&self) -> usize {
        self.constant + 1 + self.collection.meanings.mean.len()
    }

    fn of(&self, paper: usize) -> Sparse {
        let Collection { links, meanings, .. } = self.collection;
        let words = self.words[paper].iter().map(|&(term, value)| (term, value * WORDS.sqrt()));
        let link = (LINKS / (links.degree(paper) + 1) as f32).sqrt();
        let neighbours = links.neighbours(paper).chain([paper]).map(|other| ((self.links_start + other) as u32, link));
        let meaning =
            meanings.vectors[paper].iter().zip(&meanings.mean).map(|(own, mean)| (own - mean) * MEANING.sqrt());
        words
            .chain(neighbours)
            .chain([(self.constant as u32, BASE_RATE.sqrt())])
            .chain((self.constant as u32 + 1..).zip(meaning))
            .collect()
    }
}
