//! Anthropic's Messages format.

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{Ending, Reply, Request, Usage, schema};

pub fn post(client: &Client, base: &str, key: Option<&str>) -> RequestBuilder {
    let post = client.post(format!("{base}/v1/messages")).header("anthropic-version", "2023-06-01");
    post.header("x-api-key", key.unwrap_or_default())
}

/// No sampling settings, thinking budget, prefill or forced tool: newer models refuse each of them.
pub fn body(model: &str, max_tokens: u32, request: &Request) -> Value {
    json!({
        "model": model,
        "max_tokens": max_tokens,
        "system": request.system,
        "messages": request.messages,
        "output_config": {"format": {"type": "json_schema", "schema": schema::portable(request.schema, &["maxItems", "maxLength"])}},
    })
}

pub fn reply(body: &Value) -> Option<Reply> {
    let text = body["content"].as_array()?.iter().filter_map(|block| match block["type"].as_str()? {
        "text" => block["text"].as_str().map(str::to_owned),
        "tool_use" => Some(block["input"].to_string()),
        _ => None,
    });
    let ending = match body["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded") => Ending::CutOff,
        Some("refusal") => Ending::Refused,
        _ => Ending::Complete,
    };
    let count = |name| body["usage"][name].as_u64();
    let usage = count("input_tokens").zip(count("output_tokens")).map(|(input, output)| Usage {
        input,
        output,
        cache_write: count("cache_creation_input_tokens").unwrap_or(0),
        cache_read: count("cache_read_input_tokens").unwrap_or(0),
    });
    Some(Reply { text: text.collect(), ending, usage })
}
