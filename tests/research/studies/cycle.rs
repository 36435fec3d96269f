use std::{fs, path::PathBuf, process::Stdio, time::Duration};

use serde_json::{Value, json};

use super::{GAP, RIDGE, artifact, assert_says, draft, proposals, rating, researcher, reversed, sound_proposal};
use crate::support::{
    User,
    model::{says, scripted},
    server::Server,
    text,
};

const RESEARCH: [&str; 7] = ["research", "--task", GAP, "--corpus", "library.jsonl", "--seeds", "5"];
pub const STATEMENT: &str = "A fixed penalty gives linear regression on sixty rows a lower error than least squares.";

pub fn paper(results: &str) -> Value {
    json!({
        "title": "A penalty on <few> rows",
        "abstract": "We compare a penalised linear model with least squares on scarce data.",
        "introduction": "The gain from shrinkage depends on how many rows there are [@shrinkage].",
        "approach": "Both arms solve the normal equations on the same 60 rows of data.",
        "experiments": "Each of {{seeds}} seeds draws new features, weights and noise for both arms.",
        "results": results,
        "conclusion": "The verdict holds for this synthetic setting, and real data comes next.",
        "citations": [{"paper_id": "shrinkage", "quote": "The benefit vanishes as the sample grows"}],
    })
}

const HONEST: &str = "The mean {{metric}} went from {{baseline}} to {{treatment}} with the penalty in place.";

/// Its first script crashes. `papers` are the results sections of its draft and of its revision.
fn scientist(script: String, papers: [&'static str; 2]) -> Server {
    scripted(move |request| match request.question() {
        "propose_hypotheses" => says(proposals(&[sound_proposal(STATEMENT)])),
        "rate_hypothesis" => says(rating(7)),
        "write_script" => says(draft("import torch")),
        "mend_script" => says(draft(&script)),
        "review_script" | "review_paper" => says(json!({"objections": []})),
        "next_experiments" => says(json!({"next_experiments": ["Try correlated features."]})),
        "write_paper" => says(paper(papers[0])),
        "revise_paper" => says(paper(papers[1])),
        _ => says("The Scout carries on without an answer."),
    })
}

#[test]
fn the_papers_numbers_come_from_the_results_file_after_an_invented_one_is_sent_back() {
    let model = scientist(RIDGE.into(), ["The penalty cut the error by 73.5% on the rows that were held out.", HONEST]);
    let user = researcher().with_model(&model);
    let output = user.json(&[&RESEARCH[..], &["--output", "out.md"]].concat());

    let page = artifact(&output, "paper.md");
    let headings: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(
        headings,
        ["Abstract", "Introduction", "Approach", "Experiments", "Results", "Conclusion", "References"]
    );
    let results: Value = serde_json::from_str(&artifact(&output, "experiment/results.json")).unwrap();
    let [baseline, treatment] =
        ["baseline", "treatment"].map(|arm| (results["estimate"][arm].as_f64().unwrap() * 1000.0).round() / 1000.0);
    assert_says(&page, &format!("The mean test error went from {baseline} to {treatment} "));
    assert_says(&page, "# A penalty on \\<few\\> rows\n");
    assert_says(&page, "rows there are \\[1\\].");
    assert_says(&page, "1. Shrinkage in linear regression with few rows. 2019.");
    assert!(!page.contains("73.5") && !page.contains("struck"), "{page}");
    assert_eq!(output["result"]["paper"]["review"]["approved"], true);

    let revision = model.requests().into_iter().find(|request| request.question() == "revise_paper").unwrap();
    assert_says(revision.prompt(), "no run or cited paper produced");
    assert_says(fs::read_to_string(user.path("out.md")).unwrap(), "(out-files/experiment/plots/seeds.png)");
    assert!(user.path("out-files/experiment/plots/seeds.png").is_file());
}

#[test]
fn a_negative_result_is_written_as_one_whatever_the_model_insists() {
    let boast = "The results confirm the hypothesis. Accuracy reached 99.1%, as in Doe et al. (2020). Both arms ran on every seed.";
    let model = scientist(reversed(), [boast, boast]);
    let user = researcher().with_model(&model);
    let page = artifact(&user.json(&RESEARCH), "paper.md");

    assert_says(page.lines().next().unwrap(), "(a negative result)");
    assert_says(&page, "This is a negative result. The hypothesis is rejected");
    assert_says(&page, "Both arms ran on every seed.");
    assert_eq!(page.matches("struck by the Reviewer").count(), 2);
    assert!(["results confirm", "99.1", "Doe"].iter().all(|words| !page.contains(words)), "{page}");
    assert_eq!(user.last_session()["status"], "awaiting_review");
}

#[test]
fn a_model_that_never_answers_in_json_ends_in_a_failure_that_keeps_the_survey() {
    let model = scripted(|_| says("As a language model, I think that this is a great idea!"));
    let user = researcher().with_model(&model);
    assert_says(user.error(&RESEARCH), "no usable answer to \"propose_hypotheses\"");
    let session = user.last_session();
    assert_eq!(session["status"], "failed");
    assert_says(&session["artifacts"], "report.md");
}

/// The only session's file, and how many seeds have finished.
fn state(user: &User) -> Option<(PathBuf, Value, usize)> {
    let folder = fs::read_dir(user.path("data/research/sessions")).ok()?.next()?.ok()?.path();
    let runs = fs::read_dir(folder.join("experiment/runs")).into_iter().flatten().flatten();
    let seeds = runs.filter(|run| run.path().join("measurement.json").exists()).count();
    let file = folder.join("session.json");
    let session = serde_json::from_slice(&fs::read(&file).ok()?).expect("the session file is always whole");
    Some((file, session, seeds))
}

#[test]
fn a_kill_after_each_step_and_seed_changes_nothing_and_repeats_no_finished_call() {
    let model = scientist(RIDGE.into(), [HONEST; 2]);
    let undisturbed = researcher().with_model(&model);
    let expected = artifact(&undisturbed.json(&RESEARCH), "paper.md");
    let all_steps = undisturbed.last_session()["steps"].as_array().unwrap().len();

    let user = researcher().with_model(&model);
    let (mut command, mut steps, mut seeds) = (user.command(&RESEARCH), Vec::new(), 0);
    let mut kills = 0;
    while steps.len() < all_steps {
        let asked_before = model.requests().len();
        let mut neuler = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let moved_on = |(_, session, done): (_, Value, usize)| {
            session["steps"].as_array().unwrap().len() > steps.len() || done > seeds
        };
        while !state(&user).is_some_and(moved_on) {
            assert!(neuler.try_wait().unwrap().is_none() || state(&user).is_some_and(moved_on), "it stopped short");
            std::thread::sleep(Duration::from_millis(2));
        }
        neuler.kill().unwrap();
        neuler.wait().unwrap();
        kills += 1;
        for request in &model.requests()[asked_before..] {
            let paid = |step: &Value| step["name"] == request.question() && step["input"]["prompt"] == request.prompt();
            assert!(!steps.iter().any(paid), "{} was asked again", request.question());
        }

        // Quick steps can slip in before the kill lands. Taking them back makes the next kill fall after the next step.
        let (file, mut session, done) = state(&user).unwrap();
        session["steps"].as_array_mut().unwrap().truncate(steps.len() + 1);
        session["status"] = json!("in_progress");
        fs::write(file, session.to_string()).unwrap();
        (steps, seeds) = (session["steps"].as_array().unwrap().clone(), done);
        command = user.command(&["session", "continue", text(&session["session_id"])]);
    }
    assert!(kills > all_steps, "no kill fell among the seeds");
    let finished = user.json(&["session", "continue", text(&user.last_session()["session_id"])]);
    assert_eq!(artifact(&finished, "paper.md"), expected);
}
