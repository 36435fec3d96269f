//! The Literature Scout, and the sessions, budgets and models under it.

use serde_json::json;

use crate::support::{User, model, server::Reply, text};

const SCOUT: [&str; 5] = ["scout", "--topic", "operator splitting", "--corpus", "papers.jsonl"];

fn user() -> User {
    let user = User::new();
    user.write("papers.jsonl", r#"{"id": "a", "title": "Operator splitting"}"#);
    user
}

#[test]
fn a_session_is_listed_forked_and_continued() {
    let user = user();
    let outcome = user.json(&SCOUT);
    assert_eq!(outcome["result"]["papers"][0]["id"], "a");
    let fork = user.json(&["session", "fork", text(&outcome["session_id"])]);
    assert_eq!(user.last_session()["status"], "forked");
    assert_eq!(user.json(&["session", "continue", text(&fork["session_id"])])["result"], outcome["result"]);
}

#[test]
fn prose_is_sent_back_for_repair() {
    let model = model::scripted(|request| match request.complaint() {
        None => model::says("Certainly!"),
        Some(_) => model::says(json!({"queries": ["splitting"]})),
    });
    user().with_model(&model).json(&SCOUT);
    assert_eq!(model.questions(), ["rewrite_query", "rewrite_query"]);
}

#[test]
fn the_time_budget_stops_a_model_that_hangs() {
    let model = model::scripted(|_| Reply::hang());
    let error = user().with_model(&model).error(&[&SCOUT[..], &["--time", "0.03"]].concat());
    assert!(error.contains("--time"), "{error}");
    model.wait_for(|request| request.prompt().contains("operator splitting"));
}
