//! Papers as embeddings, compared by what sets them apart from the rest of their collection.

use super::scores::{add, dot};

/// The mean of a collection this small says as much about the topic as about its field, so it counts half.
const SMALL_COLLECTION: f32 = 100.0;

pub struct Meanings {
    pub vectors: Vec<Vec<f32>>,
    pub mean: Vec<f32>,
    trust_in_mean: f32,
}

impl Meanings {
    pub fn new(vectors: Vec<Vec<f32>>) -> Self {
        let count = vectors.len() as f32;
        let mut mean = vec![0.0; vectors.first().map_or(0, Vec::len)];
        vectors.iter().for_each(|vector| add(&mut mean, vector, 1.0 / (count + SMALL_COLLECTION)));
        Self { vectors, mean, trust_in_mean: count / (count + SMALL_COLLECTION) }
    }

    pub fn along(&self, direction: &[f32]) -> Vec<f32> {
        self.vectors.iter().map(|vector| dot(vector, direction)).collect()
    }

    /// Closeness to a query, less the part that every paper shares: in a library on visualization, "visualization".
    pub fn near_query(&self, query: &[f32]) -> Vec<f32> {
        let mut direction = query.to_vec();
        let shared = dot(query, &self.mean) / dot(&self.mean, &self.mean).max(f32::EPSILON);
        add(&mut direction, &self.mean, -shared * self.trust_in_mean);
        self.along(&direction)
    }

    pub fn near_seeds(&self, seeds: &[f32]) -> Vec<f32> {
        let mut direction = vec![0.0; self.mean.len()];
        add(&mut direction, &self.mean, -seeds.iter().sum::<f32>());
        for (vector, &weight) in self.vectors.iter().zip(seeds).filter(|(_, weight)| **weight > 0.0) {
            add(&mut direction, vector, weight);
        }
        self.along(&direction)
    }
}
