use neuler_lab::{Analysis, Measurement, Verdict, analyse};

use crate::assert_says;

fn measured(pairs: impl IntoIterator<Item = (f64, f64)>, higher_is_better: bool) -> Vec<Measurement> {
    let one = |(baseline, treatment)| Measurement { metric: "m".into(), higher_is_better, baseline, treatment };
    pairs.into_iter().map(one).collect()
}

fn judge(seeds: &[Measurement], min_effect: f64) -> Analysis {
    analyse(seeds, &seeds[0], min_effect)
}

fn noise(rng: &mut fastrand::Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

#[test]
fn the_interval_is_students_for_his_sleep_data() {
    let first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
    let second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];
    let seeds = measured(first.into_iter().zip(second), true);
    let [low, high] = judge(&seeds, 0.0).estimate.unwrap().interval;
    assert!((low - 0.7001142).abs() < 1e-6 && (high - 2.4598858).abs() < 1e-6, "{low} to {high}");

    let verdicts = [0.0, low, 2.0, high].map(|min_effect| judge(&seeds, min_effect).verdict);
    assert_eq!(verdicts, [Verdict::Confirmed, Verdict::Inconclusive, Verdict::Inconclusive, Verdict::Rejected]);
}

#[test]
fn noise_is_confirmed_once_in_forty_at_any_number_of_seeds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for count in [2, 5, 10, 50] {
        let mut trial = || judge(&measured((0..count).map(|_| (noise(&mut rng), noise(&mut rng))), true), 0.0).verdict;
        let confirmed = (0..4000).filter(|_| trial() == Verdict::Confirmed).count();
        assert!((70..=130).contains(&confirmed), "{confirmed} of 4000 with {count} seeds");
    }
}

#[test]
fn negating_a_metric_and_its_direction_changes_nothing() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let effect = noise(&mut rng);
        let pairs: Vec<_> = (0..rng.usize(2..20)).map(|_| (noise(&mut rng), noise(&mut rng) + effect)).collect();
        let scores = judge(&measured(pairs.clone(), true), 0.1);
        let losses = judge(&measured(pairs.iter().map(|(a, b)| (-a, -b)), false), 0.1);
        assert_eq!(scores.verdict, losses.verdict);
        assert_eq!(scores.estimate.unwrap().interval, losses.estimate.unwrap().interval);
    }
}

#[test]
fn rounding_is_no_improvement() {
    let seeds = measured((1..10).map(|n| f64::from(n) / 7.0).map(|value| (value, value.next_up())), true);
    assert_eq!(judge(&seeds, 0.0).verdict, Verdict::Rejected);
}

#[test]
fn a_metric_that_changes_direction_gives_no_verdict() {
    let seeds = [measured([(0.0, 1.0), (0.0, 1.1)], true), measured([(1.0, 0.0)], false)].concat();
    let analysis = judge(&seeds, 0.0);
    assert_eq!((analysis.verdict, analysis.valid), (Verdict::Inconclusive, false));
    assert_says(analysis.reason, "direction changed");
}
