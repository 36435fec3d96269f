//! What a language model adds to a search. The search works without any of it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Librarian, terms};
use crate::{
    agent::Agent,
    model::{Question, Tier},
    run::Run,
    text,
};

const MAX_QUERIES: usize = 5;
const MAX_QUERY_CHARS: usize = 120;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rewrites {
    #[schemars(length(min = 1))]
    queries: Vec<String>,
}

/// Other ways to ask for the topic, or why there are none.
pub async fn rewrite(run: &Run, topic: &str) -> Result<Result<Vec<String>, String>> {
    let question = Question {
        agent: Librarian::NAME,
        name: "rewrite_query",
        tier: Tier::Cheap,
        instructions: "You help a researcher search scholarly indexes that require every word of a query. Write up to five \
            queries of two to four words each that together cover the topic: its usual technical terms, their synonyms, \
            spelled-out abbreviations, and its best-known methods. Use no operators or quotation marks.",
        prompt: format!("Topic: {topic}"),
    };
    let searchable = |query: &String| !terms::stems(query).is_empty();
    let check =
        |answer: &Rewrites| answer.queries.iter().any(searchable).then_some(()).ok_or("no query holds a word".into());
    let tidy = |query: String| text::one_line(text::clip(&query, MAX_QUERY_CHARS));
    let answer = run.ask_or_explain(question, check).await?;
    Ok(answer.map(|answer| answer.queries.into_iter().filter(searchable).take(MAX_QUERIES).map(tidy).collect()))
}
