//! Who cites whom among a set of papers.

use foldhash::HashMap;

use crate::librarian::{Paper, paper::plain_doi};

const WALK_STEPS: usize = 8;

pub struct Links {
    by_id: HashMap<String, usize>,
    pub references: Vec<Vec<usize>>,
    pub citers: Vec<Vec<usize>>,
}

impl Links {
    pub fn new<'a>(papers: impl Iterator<Item = &'a Paper> + Clone) -> Self {
        let ids =
            papers.clone().enumerate().flat_map(|(index, paper)| paper.ids().map(move |id| (id.to_owned(), index)));
        let mut links =
            Self { by_id: ids.collect(), references: Vec::new(), citers: vec![Vec::new(); papers.clone().count()] };
        for (citing, paper) in papers.enumerate() {
            let mut cited: Vec<usize> = paper.references.iter().filter_map(|id| links.find(id)).collect();
            cited.retain(|&cited| cited != citing);
            cited.sort_unstable();
            cited.dedup();
            cited.iter().for_each(|&cited| links.citers[cited].push(citing));
            links.references.push(cited);
        }
        links
    }

    /// The paper that answers to an id or a DOI.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).or_else(|| self.by_id.get(&plain_doi(id)?)).copied()
    }

    pub fn neighbours(&self, paper: usize) -> impl Iterator<Item = usize> {
        self.references[paper].iter().chain(&self.citers[paper]).copied()
    }

    pub fn degree(&self, paper: usize) -> usize {
        self.references[paper].len() + self.citers[paper].len()
    }

    /// For each paper, the total weight of the papers that cite it.
    pub fn cited_by(&self, weights: &[f32]) -> Vec<f32> {
        sum_over(&self.citers, weights)
    }

    /// For each paper, the total weight of the papers that it cites.
    pub fn citing(&self, weights: &[f32]) -> Vec<f32> {
        sum_over(&self.references, weights)
    }

    /// How often each paper stands beside the seeds in reference lists, short lists counting more.
    pub fn cited_with(&self, seeds: &[f32]) -> Vec<f32> {
        let on_topic =
            self.citing(seeds).into_iter().zip(&self.references).map(|(weight, list)| weight / (list.len() + 2) as f32);
        self.cited_by(&on_topic.collect::<Vec<_>>())
    }

    /// Personalised PageRank: where a reader ends up who follows links either way, and goes back to a seed half the time.
    pub fn walk_from(&self, seeds: &[f32]) -> Vec<f32> {
        (0..WALK_STEPS).fold(seeds.to_vec(), |visits, _| {
            let leaving: Vec<f32> =
                visits.iter().enumerate().map(|(paper, visits)| visits / self.degree(paper).max(1) as f32).collect();
            let arriving = |paper| self.neighbours(paper).map(|neighbour| leaving[neighbour]).sum::<f32>();
            seeds.iter().enumerate().map(|(paper, seed)| (seed + arriving(paper)) / 2.0).collect()
        })
    }
}

fn sum_over(lists: &[Vec<usize>], weights: &[f32]) -> Vec<f32> {
    lists.iter().map(|list| list.iter().map(|&paper| weights[paper]).sum()).collect()
}
