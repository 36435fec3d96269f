use std::sync::Mutex;

use neuler_lab::{Lab, Plan, Recorded, Settings, Verdict, seeds_for_rehearsal};

use crate::{Experiment, assert_says, cache, script};

fn helps() -> String {
    script("rng.random()", "rng.random() + 10")
}

#[tokio::test]
async fn a_folder_reruns_to_the_same_numbers_and_an_edited_one_does_not() {
    let experiment = Experiment::synthetic().await;
    let folder = experiment.folder.path();
    let results = experiment.run(&helps()).await;
    assert_eq!((results.analysis.verdict, results.seeds.len(), results.plots.len()), (Verdict::Confirmed, 4, 2));
    assert!(results.plots.iter().all(|plot| std::fs::read(folder.join(plot)).unwrap().starts_with(b"\x89PNG")));

    let rerun = async || Recorded::read(folder).unwrap().rerun(&experiment.lab, &|_| {}).await.unwrap();
    let same = rerun().await;
    assert!(same.differences.is_empty() && same.environment_changes.is_empty(), "{same:?}");

    let saved = std::fs::read_to_string(folder.join("results.json")).unwrap();
    std::fs::write(folder.join("results.json"), saved.replace(&results.seeds[2].treatment.to_string(), "99")).unwrap();
    std::fs::write(folder.join("requirements.txt"), "numpy==1.0\n").unwrap();
    let edited = rerun().await;
    assert_says(edited.differences.join("\n"), "seed 2");
    assert_eq!(edited.environment_changes, ["numpy==1.0 is not installed"]);

    std::fs::write(folder.join("requirements.txt"), "--requirement other.txt\n").unwrap();
    let refused = Recorded::read(folder).unwrap().own_lab(&Settings::default(), &cache(), &|_| {}).await;
    assert_says(refused.err().unwrap(), "only name==version");
}

#[tokio::test]
async fn a_script_that_ignores_its_seed_is_caught() {
    let experiment = Experiment::synthetic().await;
    let unseeded = (script("random.random()", "10"), "the same seed gave two different results");
    let fixed_seed = (script("random.Random(42).random()", "10"), "every seed gave the same result");
    for (code, reason) in [&unseeded, &fixed_seed] {
        let analysis = experiment.run(code).await.analysis;
        assert_eq!((analysis.verdict, analysis.valid), (Verdict::Inconclusive, false));
        assert_says(analysis.reason, reason);
    }
    assert_says(experiment.rehearse(&unseeded.0).await.unwrap(), unseeded.1);
    assert_says(
        experiment.rehearse(&fixed_seed.0.replace("os.environ['NEULER_SEED']", "1")).await.unwrap(),
        fixed_seed.1,
    );
}

#[tokio::test]
async fn a_seed_that_fails_is_not_left_out() {
    let results = Experiment::synthetic().await.run(&script("rng.random()", "10 if seed != 2 else 1 / 0")).await;
    assert_eq!((results.analysis.verdict, results.analysis.estimate), (Verdict::Inconclusive, None));
    let failure = results.failure.unwrap();
    assert!(failure.starts_with("seed 2") && failure.contains("ZeroDivisionError"), "{failure}");
}

#[tokio::test]
async fn a_rehearsal_uses_other_seeds_and_names_faults_but_not_bad_news() {
    let experiment = Experiment::synthetic().await;
    assert!(seeds_for_rehearsal(0)[0] > *Plan::SEEDS.end());
    assert_eq!(experiment.rehearse(&script("rng.random()", "-10 if seed > 500 else 1 / 0")).await, None);
    for (code, fault) in [
        ("print('done')".into(), "no regular file named results.json"),
        (script("1", "float('nan')"), "NaN and Infinity are not"),
        (script("1", "'high'"), "invalid type"),
        (script("1", "1e200"), "diverged"),
        (helps().replace("'score'", "''"), "one line of 1 to 80"),
        ("import pandas".into(), "No module named 'pandas'"),
    ] {
        assert_says(experiment.rehearse(&code).await.unwrap(), fault);
    }
}

#[tokio::test]
async fn finished_seeds_are_kept_until_the_code_changes() {
    let experiment = Experiment::synthetic().await;
    let code = script("random.random()", "seed + 1 / (3 - seed)");
    let [first, resumed] = [experiment.run(&code).await, experiment.run(&code).await];
    assert_eq!((first.seeds.len(), &first.seeds), (3, &resumed.seeds));
    assert_ne!(first.seeds, experiment.run(&(code + "\n")).await.seeds);
}

#[tokio::test]
async fn the_environment_is_installed_once_and_is_the_pinned_one() {
    Experiment::synthetic().await;
    let said = Mutex::new(Vec::new());
    let lab =
        Lab::open(&Settings::default(), &cache(), &|line| said.lock().unwrap().push(line.to_owned())).await.unwrap();
    assert!(said.lock().unwrap().is_empty());
    let pinned = include_str!("../../python/requirements.txt").lines().filter(|line| !line.starts_with('#'));
    assert_eq!(lab.packages().unwrap().lines().collect::<Vec<_>>(), pinned.collect::<Vec<_>>());
}
