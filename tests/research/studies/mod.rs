//! Hypotheses, experiments and papers, with a scripted model and a real sandbox.

pub mod cycle;
mod experiments;
mod hypotheses;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{User, text};

pub const GAP: &str = "regularisation of linear regression with few rows";

/// A user with a small library, whose Python environment is shared with the other tests.
pub fn researcher() -> User {
    let for_pip =
        |name: &str| name.starts_with("PIP_") || name.starts_with("SSL_") || name.to_uppercase().ends_with("_PROXY");
    let user = std::env::vars()
        .filter(|(name, _)| for_pip(name))
        .fold(User::new(), |user, (name, value)| user.env(&name, &value));
    user.write("library.jsonl", include_str!("../../../bench/review/bases/library.jsonl"));
    user.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
}

/// A real experiment in which a ridge penalty beats least squares.
pub const RIDGE: &str = include_str!("../../../bench/review/bases/ridge.py");

/// The same with its arms swapped, so that the treatment harms.
fn reversed() -> String {
    RIDGE.replace(r#""baseline": baseline, "treatment": treatment"#, r#""baseline": treatment, "treatment": baseline"#)
}

fn draft(code: &str) -> Value {
    json!({"design": "Least squares against ridge.", "code": code})
}

fn proposal(statement: &str, paper_id: &str, quote: &str) -> Value {
    json!({
        "statement": statement,
        "rationale": format!("Few rows make least squares unstable [@{paper_id}]."),
        "evidence": [{"paper_id": paper_id, "quote": quote}],
        "tests": ["Compare both fits by their error on held-out rows."],
        "refuted_if": "The error is the same or higher.",
        "feasibility": 0.9,
    })
}

pub fn sound_proposal(statement: &str) -> Value {
    proposal(statement, "shrinkage", "The benefit vanishes as the sample grows")
}

pub fn proposals(hypotheses: &[Value]) -> Value {
    json!({"reasoning": "These differ in mechanism.", "hypotheses": hypotheses})
}

pub fn rating(novelty: u8) -> Value {
    json!({"objections": [], "already_shown_by": null, "novelty": novelty, "testability": 9, "value": 7})
}

/// The text of the artifact whose path ends like this.
fn artifact(output: &Value, name: &str) -> String {
    let mut paths = output["artifacts"].as_array().unwrap().iter().map(text);
    std::fs::read_to_string(paths.find(|path| Path::new(path).ends_with(name)).unwrap()).unwrap()
}

#[track_caller]
fn assert_says(said: impl ToString, words: &str) {
    let said = said.to_string();
    assert!(said.contains(words), "expected {words:?} in: {said}");
}
