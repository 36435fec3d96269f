//! The Literature Scout, and the sessions, budgets and models under it.

mod embeddings;
pub mod libraries;
mod models;
mod pdfs;
mod ranking;
mod recorded;
mod report;
mod sessions;
pub mod sources;

use serde_json::{Value, json};

use crate::support::{
    User, model,
    server::{Reply, Request, Server},
    text,
};

const TOPIC: &str = "operator splitting";
pub const SCOUT: [&str; 5] = ["scout", "--topic", TOPIC, "--corpus", "papers.jsonl"];
pub const SCOUT_ONLINE: [&str; 5] = ["scout", "--topic", TOPIC, "--depth", "S"];
const SPLITTING_CLAIM: &str = "We show that operator splitting speeds up";

/// Eight papers on splitting (`s0`…), four of each kind; the classic that they cite in other words; and eight on reefs.
pub fn papers() -> Vec<Value> {
    let splitting = (0..8).map(|number| {
        let kind =
            ["stochastic gradient training of neural networks", "reaction diffusion solvers in combustion chemistry"]
                [number % 2];
        json!({
            "id": format!("s{number}"),
            "title": format!("Operator splitting, part {number}: {kind}"),
            "abstract": format!("Time stepping is costly. {SPLITTING_CLAIM} {kind}. Code is available."),
            "year": 2015 + number,
            "doi": format!("10.1000/s{number}"),
            "authors": [format!("Author Number{number}")],
            "references": ["classic"],
        })
    });
    let classic =
        json!({"id": "classic", "title": "On the construction and comparison of difference schemes", "year": 1968});
    let reefs = (0..8).map(|number| {
        json!({"id": format!("r{number}"), "title": format!("Coral reef bleaching, dive {number}"), "abstract": "Warm water harms coral.", "year": 2020})
    });
    splitting.chain([classic]).chain(reefs).collect()
}

pub fn user_with(papers: &[Value]) -> User {
    let user = User::new();
    user.write("papers.jsonl", papers.iter().map(|paper| format!("{paper}\n")).collect::<String>());
    user
}

pub fn user() -> User {
    user_with(&papers())
}

fn with<'a>(command: &[&'a str], more: &[&'a str]) -> Vec<&'a str> {
    [command, more].concat()
}

fn listed(outcome: &Value) -> &Vec<Value> {
    outcome["result"]["papers"].as_array().unwrap()
}

fn ids(outcome: &Value) -> Vec<&str> {
    listed(outcome).iter().map(|paper| text(&paper["id"])).collect()
}

fn paper<'a>(outcome: &'a Value, id: &str) -> &'a Value {
    listed(outcome)
        .iter()
        .find(|paper| paper["id"] == id)
        .unwrap_or_else(|| panic!("{id} is not in {:?}", ids(outcome)))
}

fn searched<'a>(outcome: &'a Value, source: &str) -> &'a Value {
    outcome["result"]["searched"].as_array().unwrap().iter().find(|report| report["source"] == source).unwrap()
}

fn artifact(outcome: &Value, name: &str) -> String {
    let path = outcome["artifacts"].as_array().unwrap().iter().map(text).find(|path| path.ends_with(name));
    std::fs::read_to_string(path.unwrap_or_else(|| panic!("there is no {name}"))).unwrap()
}

fn statement(statement: &str, paper_id: &str, quote: &str) -> Value {
    json!({"statement": statement, "citations": [{"paper_id": paper_id, "quote": quote}]})
}

/// A sound answer to each of the Scout's questions.
pub fn sound_answer(question: &str) -> Value {
    match question {
        "rewrite_query" => json!({"queries": ["fractional step"]}),
        "judge_papers" => json!({"relevant": [1, 2, 3]}),
        "survey" => json!({
            "theme_names": ["Learning", "Combustion"],
            "knowledge_gaps": [statement("Nobody has bounded the error.", "s0", SPLITTING_CLAIM)],
            "positioning": [statement("Speed is well studied.", "s1", SPLITTING_CLAIM)],
        }),
        "check_survey" => json!({"unsupported": []}),
        other => panic!("the Scout does not ask {other}"),
    }
}

fn sound_reply(request: &Request) -> Reply {
    model::says(sound_answer(request.question()))
}

/// Turns a service on, at a stand-in and at a pace that keeps tests quick.
pub fn with_service(user: User, name: &str, server: &Server) -> User {
    let setting = |key| format!("librarian.{name}.{key}");
    user.set(&setting("url"), &server.url).set(&setting("enabled"), "true").set(&setting("requests_per_second"), "500")
}

/// A work as OpenAlex sends it.
pub fn work(number: u32, title: &str, references: &[u32]) -> Value {
    let id = |number: &u32| format!("https://openalex.org/W{number}");
    json!({
        "id": id(&number),
        "doi": format!("https://doi.org/10.1000/w{number}"),
        "title": title,
        "publication_year": 2020,
        "authorships": [{"author": {"id": null, "display_name": "First Author"}}],
        "abstract_inverted_index": null,
        "referenced_works": references.iter().map(id).collect::<Vec<_>>(),
    })
}

fn page(works: &[Value]) -> Reply {
    Reply::json(200, json!({"meta": {"count": works.len(), "next_cursor": null}, "results": works}))
}

/// An OpenAlex that finds these works for any keyword search, and nothing else.
fn openalex_finding(works: Vec<Value>) -> Server {
    Server::start(move |request| page(if request.query.contains_key("search") { &works } else { &[] }))
}
