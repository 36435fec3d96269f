use serde_json::{Value, json};

use super::{GAP, artifact, assert_says, proposal, proposals, rating, researcher, sound_proposal};
use crate::support::{
    model::{says, scripted},
    server::Server,
    text,
};

const ARGUMENTS: [&str; 5] = ["hypothesize", "--gap", GAP, "--corpus", "library.jsonl"];
const DROPOUT: &str = "Dropping random columns gives linear regression a lower error than least squares.";
const PRUNING: &str = "Pruning small weights makes regression on few rows more accurate than keeping them.";

/// Proposes `first`, revises to `second`, and finds all but the pruning idea fairly novel.
fn generator(first: Vec<Value>, second: Vec<Value>) -> Server {
    scripted(move |request| match request.question() {
        "propose_hypotheses" => says(proposals(&first)),
        "revise_hypotheses" => says(proposals(&second)),
        _ => says(rating(if request.prompt().contains(PRUNING) { 10 } else { 7 })),
    })
}

#[test]
fn without_a_model_it_says_how_to_set_one() {
    let user = researcher();
    for arguments in [&ARGUMENTS[..], &["run", "--hypothesis", DROPOUT], &["research", "--task", GAP]] {
        assert_says(user.error(arguments), "set ANTHROPIC_API_KEY");
        assert_eq!(user.last_session()["steps"], json!([]));
    }
}

#[test]
fn hypotheses_are_ranked_without_repeats_and_shown_with_their_nearest_papers() {
    let reworded = "Dropping random columns gives linear regression lower error than does least squares <b>";
    let model = generator([DROPOUT, reworded, PRUNING].map(sound_proposal).into(), Vec::new());
    let user = researcher().with_model(&model);
    let output = user.json(&ARGUMENTS);

    let hypotheses = output["result"]["hypotheses"].as_array().unwrap();
    assert_eq!(hypotheses.iter().map(|one| text(&one["statement"])).collect::<Vec<_>>(), [PRUNING, DROPOUT]);
    assert_eq!((&output["result"]["top_hypothesis"], &hypotheses[1]["novelty"]), (&json!(PRUNING), &json!(0.7)));
    assert_says(&hypotheses[0]["nearest_papers"], "Shrinkage in linear regression");
    assert_says(artifact(&output, "hypotheses.md"), "Nearest prior work");
    assert_eq!(user.last_session()["status"], "completed");
    assert!(!model.requests()[0].prompt().contains("miracle"), "a retracted paper was offered as context");
}

#[test]
fn invented_and_misquoted_sources_go_back_once_and_are_never_listed() {
    let invented = proposal(DROPOUT, "ghost", "dropout always helps linear models");
    let misquoted = proposal(PRUNING, "shrinkage", "The benefit grows as the sample grows");
    let model = generator(vec![invented.clone(), misquoted], vec![invented, sound_proposal(PRUNING)]);
    let output = researcher().with_model(&model).json(&ARGUMENTS);

    let revisions: Vec<_> =
        model.requests().into_iter().filter(|request| request.question() == "revise_hypotheses").collect();
    assert_eq!(revisions.len(), 1);
    assert_says(revisions[0].prompt(), "ghost is cited, but no such paper was retrieved");
    assert_says(revisions[0].prompt(), "shrinkage does not contain the words");
    let listed = &output["result"]["hypotheses"];
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["evidence"]), (1, &sound_proposal(PRUNING)["evidence"]));
}

#[test]
fn known_work_is_not_novel_whatever_the_model_thinks() {
    let known = sound_proposal("Stopping gradient descent early traces the same path as ridge regression.");
    let model = generator(vec![known.clone()], vec![known]);
    let user = researcher().with_model(&model);
    let output = user.json(&ARGUMENTS);
    assert_eq!(output["result"]["hypotheses"][0]["novelty"], 0.2);
    assert_says(&user.last_session()["concerns"], "early-stopping has said so already");
    assert_eq!(user.last_session()["status"], "awaiting_review");
}

#[test]
fn a_models_objection_counts_only_if_it_quotes_the_work() {
    for (quote, status) in
        [("Few rows make least squares unstable", "awaiting_review"), ("words never written", "completed")]
    {
        let model = scripted(move |request| match request.question() {
            "rate_hypothesis" => {
                let mut rating = rating(8);
                rating["objections"] =
                    json!([{"quote": quote, "problem": "The source does not say so.", "serious": true}]);
                says(rating)
            }
            _ => says(proposals(&[sound_proposal(DROPOUT)])),
        });
        let user = researcher().with_model(&model);
        user.json(&ARGUMENTS);
        assert_eq!(user.last_session()["status"], status);
    }
}

#[test]
fn a_scouts_result_gives_the_context_and_a_failed_search_leaves_novelty_unchecked() {
    let model = generator(vec![sound_proposal(DROPOUT)], vec![sound_proposal(DROPOUT)]);
    let user = researcher().with_model(&model);
    let survey = user.json(&["scout", "--topic", GAP, "--corpus", "library.jsonl", "--no-llm"]);
    user.write("papers.json", survey.to_string());
    let output = user.json(&["hypothesize", "--gap", GAP, "--papers", "papers.json"]);
    assert_eq!(output["result"]["top_hypothesis"], DROPOUT);
    assert!(output["confidence"].as_f64().unwrap() < 0.7);
    assert_says(&user.last_session()["concerns"], "novelty is unchecked");
}
