//! OpenAI's chat completions format, as llama.cpp, Ollama and vLLM serve it.

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{Ending, Reply, Request, Usage, schema};

pub fn post(client: &Client, base: &str, key: Option<&str>) -> RequestBuilder {
    let post = client.post(format!("{base}/v1/chat/completions"));
    match key {
        Some(key) => post.bearer_auth(key),
        None => post,
    }
}

pub fn body(model: &str, max_tokens: u32, request: &Request) -> Value {
    // Upper bounds stay in: a grammar made from them stops a weak model from going on for ever.
    let schema = schema::portable(request.schema, &[]);
    json!({
        "model": model,
        "max_tokens": max_tokens,
        "messages": request.conversation(),
        "response_format": {"type": "json_schema", "json_schema": {"name": request.name, "schema": schema}},
    })
}

pub fn reply(body: &Value) -> Option<Reply> {
    let choice = body["choices"].get(0)?;
    let ending = match choice["finish_reason"].as_str() {
        Some("length") => Ending::CutOff,
        Some("content_filter") => Ending::Refused,
        _ => Ending::Complete,
    };
    let count = |name| body["usage"][name].as_u64();
    let usage = count("prompt_tokens").zip(count("completion_tokens"));
    let usage = usage.map(|(input, output)| Usage { input, output, ..Usage::default() });
    Some(Reply { text: choice["message"]["content"].as_str().unwrap_or_default().to_owned(), ending, usage })
}
