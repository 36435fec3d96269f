//! Papers as bags of stemmed words, weighted by BM25.

use foldhash::HashMap;

use crate::librarian::{Paper, terms};

const TITLE_WEIGHT: f32 = 2.0;
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;

/// The non-zero entries of a vector. These are most of a search's memory, so they are narrow and have no spare room.
pub type Sparse = Box<[(u32, f32)]>;

pub fn sparse_dot(sparse: &[(u32, f32)], dense: &[f32]) -> f32 {
    sparse.iter().map(|&(index, value)| value * dense[index as usize]).sum()
}

pub fn add_sparse(dense: &mut [f32], sparse: &[(u32, f32)], times: f32) {
    sparse.iter().for_each(|&(index, value)| dense[index as usize] += times * value);
}

/// A copy, because the allocator may keep the spare room of a vector that is shrunk.
fn exact(entries: impl Iterator<Item = (u32, f32)>) -> Sparse {
    entries.collect::<Vec<_>>().as_slice().into()
}

pub struct Keywords {
    terms: HashMap<String, u32>,
    papers_with: Vec<u32>,
    /// For each paper, how much it uses each term, with repeats counting ever less.
    usage: Vec<Sparse>,
}

impl Keywords {
    pub fn new<'a>(papers: impl IntoIterator<Item = &'a Paper>) -> Self {
        let mut terms: HashMap<String, u32> = HashMap::default();
        // Stemming is the slow part, so each distinct word is stemmed once.
        let mut stemmed: HashMap<String, Option<u32>> = HashMap::default();
        let mut term_of = |word: &str| match stemmed.get(word) {
            Some(&term) => term,
            None => {
                let next = terms.len() as u32;
                let term = (!terms::is_stop_word(word)).then(|| *terms.entry(terms::stem(word)).or_insert(next));
                *stemmed.entry(word.to_owned()).or_insert(term)
            }
        };
        let count = |paper: &Paper| {
            let mut uses = Vec::new();
            for (text, weight) in [(&paper.title, TITLE_WEIGHT), (&paper.r#abstract, 1.0)] {
                uses.extend(terms::words(&terms::fold(text)).filter_map(&mut term_of).map(|term| (term, weight)));
            }
            uses.sort_unstable_by_key(|&(term, _)| term);
            let same_term = uses.chunk_by(|a, b| a.0 == b.0);
            exact(same_term.map(|uses| (uses[0].0, uses.iter().map(|(_, weight)| weight).sum())))
        };
        let mut usage: Vec<Sparse> = papers.into_iter().map(count).collect();

        let length = |counts: &Sparse| counts.iter().map(|(_, count)| count).sum::<f32>();
        let usual_length = usage.iter().map(length).sum::<f32>() / usage.len() as f32;
        let mut papers_with = vec![0; terms.len()];
        for counts in &mut usage {
            let half_way = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length(counts) / usual_length);
            for (term, count) in counts.iter_mut() {
                papers_with[*term as usize] += 1;
                *count /= *count + half_way;
            }
        }
        Self { terms, papers_with, usage }
    }

    pub fn vocabulary_size(&self) -> usize {
        self.terms.len()
    }

    /// The inverse document frequency of a stem, which is highest for one that no paper has.
    pub fn rarity(&self, stem: &str) -> f32 {
        self.rarity_of(self.terms.get(stem).map_or(0, |&term| self.papers_with[term as usize]))
    }

    fn rarity_of(&self, papers_with: u32) -> f32 {
        let papers_with = papers_with as f32;
        ((self.usage.len() as f32 - papers_with + 0.5) / (papers_with + 0.5)).ln_1p()
    }

    /// Each paper's BM25 score for weighted stems.
    pub fn scores(&self, query: &[(String, f32)]) -> Vec<f32> {
        let mut weights = vec![0.0; self.terms.len()];
        for (stem, weight) in query {
            if let Some(&term) = self.terms.get(stem) {
                weights[term as usize] = f32::max(weights[term as usize], weight * self.rarity(stem));
            }
        }
        self.usage.iter().map(|usage| sparse_dot(usage, &weights)).collect()
    }

    pub fn papers_with_all(&self, stems: &[String]) -> impl Iterator<Item = usize> + use<'_> {
        let terms: Option<Vec<u32>> = stems.iter().map(|stem| self.terms.get(stem).copied()).collect();
        let papers = 0..if terms.is_some() { self.usage.len() } else { 0 };
        papers.filter(move |&paper| terms.iter().flatten().all(|&term| self.uses(paper, term)))
    }

    fn uses(&self, paper: usize, term: u32) -> bool {
        self.usage[paper].binary_search_by_key(&term, |&(term, _)| term).is_ok()
    }

    /// The share of the stems that a paper holds, rare ones counting more.
    pub fn share_held(&self, paper: usize, stems: &[String]) -> f32 {
        // In a small library on one topic its words are in every paper, and must still count.
        let weight = |stem: &String| 1.0 + self.rarity(stem);
        let held: f32 = stems
            .iter()
            .filter(|stem| self.terms.get(*stem).is_some_and(|&term| self.uses(paper, term)))
            .map(weight)
            .sum();
        held / stems.iter().map(weight).sum::<f32>().max(1.0)
    }

    /// A unit vector for each paper, for comparing papers. The power says how much more rare words count.
    pub fn unit_vectors(&self, rarity_power: f32) -> Vec<Sparse> {
        let weights: Vec<f32> =
            self.papers_with.iter().map(|&count| self.rarity_of(count).powf(rarity_power)).collect();
        let unit = |usage: &Sparse| {
            let shared = usage.iter().filter(|&&(term, _)| self.papers_with[term as usize] > 1);
            let mut vector = exact(shared.map(|&(term, usage)| (term, usage * weights[term as usize])));
            let length = vector.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
            vector.iter_mut().for_each(|(_, value)| *value /= length);
            vector
        };
        self.usage.iter().map(unit).collect()
    }
}
