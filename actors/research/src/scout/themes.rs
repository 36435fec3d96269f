//! Grouping the listed papers by the words that they share.

use foldhash::HashSet;

use super::phrases::Phrases;
use crate::librarian::{
    Hit, Paper,
    query::Query,
    rank::{
        keywords::{Keywords, Sparse, add_sparse, sparse_dot},
        links::Links,
        scores::{best_first, dot},
    },
    terms,
};

const MAX_THEMES: usize = 8;
const REFINEMENTS: usize = 10;
const PHRASES_IN_A_NAME: usize = 2;

/// The listed papers, indexed among themselves.
pub struct Set<'a> {
    papers: Vec<&'a Paper>,
    pub keywords: Keywords,
    pub links: Links,
}

impl<'a> Set<'a> {
    pub fn new(hits: &'a [Hit]) -> Self {
        let papers: Vec<&Paper> = hits.iter().map(|hit| &hit.paper).collect();
        Self { keywords: Keywords::new(papers.iter().copied()), links: Links::new(papers.iter().copied()), papers }
    }

    /// The themes' names, the best paper's theme first, and each paper's theme.
    pub fn themes(&self, query: &Query) -> (Vec<String>, Vec<usize>) {
        let clusters = self.clusters();
        let mut order: Vec<usize> = Vec::new();
        let number = |cluster: &usize| {
            order.iter().position(|seen| seen == cluster).unwrap_or_else(|| {
                order.push(*cluster);
                order.len() - 1
            })
        };
        let theme_of: Vec<usize> = clusters.iter().map(number).collect();

        let phrases = Phrases::new(self.papers.iter().copied());
        let mut taken: HashSet<String> = HashSet::default();
        let name = |theme: usize| {
            let members: Vec<usize> = (0..theme_of.len()).filter(|&paper| theme_of[paper] == theme).collect();
            // The topic's own words fit every theme, so a phrase must bring a word that the name does not have yet.
            let mut said: HashSet<String> = terms::stems(&query.subject).into_iter().collect();
            let mut own: HashSet<String> = HashSet::default();
            let tells_more = |phrase: &String| {
                let stems = terms::stems(phrase);
                let new = stems.iter().any(|stem| !said.contains(stem)) && !stems.iter().any(|stem| own.contains(stem));
                let pairs = || stems.windows(2).map(|pair| pair.join(" "));
                let chosen = new && !pairs().any(|pair| taken.contains(&pair));
                if chosen {
                    taken.extend(pairs());
                    said.extend(stems.clone());
                    own.extend(stems);
                }
                chosen
            };
            let chosen: Vec<String> =
                phrases.typical_of(&members).into_iter().filter(tells_more).take(PHRASES_IN_A_NAME).collect();
            if chosen.is_empty() {
                format!("around \"{}\"", crate::text::clip(&self.papers[members[0]].title, 60))
            } else {
                chosen.join(", ")
            }
        };
        ((0..order.len()).map(name).collect(), theme_of)
    }

    /// Spherical k-means, started from the papers that best stand for the rest so that it needs no randomness.
    fn clusters(&self) -> Vec<usize> {
        let vectors = self.keywords.unit_vectors(1.0);
        let count = ((vectors.len() as f32 / 4.0).sqrt().round() as usize).clamp(1, MAX_THEMES).min(vectors.len());
        let centre = |members: &mut dyn Iterator<Item = &Sparse>| {
            let mut centre = vec![0.0; self.keywords.vocabulary_size()];
            members.for_each(|member| add_sparse(&mut centre, member, 1.0));
            let length = dot(&centre, &centre).sqrt().max(f32::EPSILON);
            centre.into_iter().map(|value| value / length).collect::<Vec<f32>>()
        };
        let likeness = |centre: &[f32]| vectors.iter().map(|vector| sparse_dot(vector, centre)).collect::<Vec<f32>>();
        let nearest = |likenesses: &[Vec<f32>]| -> Vec<usize> {
            let of =
                |paper: usize| best_first(&likenesses.iter().map(|likeness| likeness[paper]).collect::<Vec<_>>())[0];
            (0..vectors.len()).map(of).collect()
        };

        let pairs: Vec<Vec<f32>> = vectors.iter().map(|vector| likeness(&centre(&mut [vector].into_iter()))).collect();
        let (mut covered, mut likenesses) = (vec![0.0_f32; vectors.len()], Vec::new());
        for _ in 0..count {
            let gain = |row: &Vec<f32>| {
                row.iter().zip(&covered).map(|(likeness, covered)| (likeness - covered).max(0.0)).sum()
            };
            let chosen = &pairs[best_first(&pairs.iter().map(gain).collect::<Vec<f32>>())[0]];
            covered.iter_mut().zip(chosen).for_each(|(covered, likeness)| *covered = covered.max(*likeness));
            likenesses.push(chosen.clone());
        }
        (0..REFINEMENTS).fold(nearest(&likenesses), |clusters, _| {
            let members = |cluster| {
                vectors.iter().zip(&clusters).filter(move |(_, own)| **own == cluster).map(|(vector, _)| vector)
            };
            nearest(&(0..count).map(|cluster| likeness(&centre(&mut members(cluster)))).collect::<Vec<_>>())
        })
    }
}
