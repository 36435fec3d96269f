//! Arithmetic on a score for each paper.

/// Ranks in a smaller collection are spread out, or its first and last paper would look almost alike.
const USUAL_COLLECTION: f32 = 2000.0;
/// Keeps the very first ranks from counting far more than the next ones.
const RANK_OFFSET: f32 = 20.0;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Eight running sums let the compiler use vector instructions.
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a_lanes
        .iter()
        .zip(b_lanes)
        .fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]));
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

pub fn add(sum: &mut [f32], term: &[f32], times: f32) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += times * term);
}

/// Indexes from the highest score down; equal scores keep their order.
pub fn best_first(scores: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order
}

/// Standard deviations above the mean.
pub fn standardised(scores: &[f32]) -> Vec<f32> {
    let mean = scores.iter().sum::<f32>() / scores.len() as f32;
    let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f32>() / scores.len() as f32;
    scores.iter().map(|score| (score - mean) / variance.sqrt().max(1e-6)).collect()
}

/// Each paper's place from 0, with equal scores sharing the last of their places.
fn ranks(scores: &[f32]) -> Vec<f32> {
    let spread = (USUAL_COLLECTION / scores.len() as f32).max(1.0).sqrt();
    let (mut ranks, mut passed) = (vec![0.0; scores.len()], 0);
    for tied in best_first(scores).chunk_by(|&a, &b| scores[a] == scores[b]) {
        passed += tied.len();
        tied.iter().for_each(|&paper| ranks[paper] = (passed - 1) as f32 * spread);
    }
    ranks
}

/// Puts scores of any kind on one scale, on which halving the rank always adds the same.
pub fn by_rank(scores: &[f32]) -> Vec<f32> {
    ranks(scores).into_iter().map(|rank| (1000.0 / (rank + RANK_OFFSET)).ln()).collect()
}

/// Weights that fall from 1 with rank and add up to about `count`. Papers that are not eligible get none.
pub fn seeds(scores: &[f32], count: f32, eligible: &[bool]) -> Vec<f32> {
    let ranks = ranks(scores);
    let eligible_ranks = ranks.iter().zip(eligible).filter(|(_, eligible)| **eligible);
    let first = eligible_ranks.fold(f32::MAX, |first, (rank, _)| first.min(*rank));
    let weight = |(rank, &eligible): (&f32, &bool)| {
        let depth = (rank - first) / count;
        if eligible && depth < 5.0 { (-depth).exp() } else { 0.0 }
    };
    ranks.iter().zip(eligible).map(weight).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_score_never_ranks_or_seeds_lower() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let scores: Vec<f32> = (0..random.usize(1..60)).map(|_| f32::from(random.u8(..12))).collect();
            let eligible: Vec<bool> = scores.iter().map(|_| random.bool()).collect();
            let (ranked, weights) = (by_rank(&scores), seeds(&scores, 5.0, &eligible));
            assert_eq!(weights.contains(&1.0), eligible.contains(&true), "seed {seed}");
            for (a, b) in (0..scores.len()).flat_map(|a| (0..scores.len()).map(move |b| (a, b))) {
                assert_eq!(scores[a].total_cmp(&scores[b]), ranked[a].total_cmp(&ranked[b]), "seed {seed}");
                assert!(eligible[a] || weights[a] == 0.0, "seed {seed}");
                assert!(!eligible[a] || scores[a] < scores[b] || weights[a] >= weights[b], "seed {seed}");
            }
        }
    }
}
