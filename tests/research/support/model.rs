//! A scripted model behind the OpenAI-compatible protocol.

use serde_json::json;

use super::{
    User,
    server::{Reply, Request, Server},
    text,
};

/// Serves `script`, which gets each request and answers with [`says`], an error or a hang.
pub fn scripted(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Server {
    Server::start(script)
}

/// A complete reply that used 1,000 tokens in and 100 out. A JSON value is sent as its text.
pub fn says(content: impl ToString) -> Reply {
    let choice = json!({"message": {"role": "assistant", "content": content.to_string()}, "finish_reason": "stop"});
    Reply::json(200, json!({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}))
}

impl Request {
    /// The name of the question that the model is asked.
    pub fn question(&self) -> &str {
        text(&self.json["response_format"]["json_schema"]["name"])
    }

    pub fn prompt(&self) -> &str {
        text(&self.json["messages"][1]["content"])
    }

    /// What was wrong with the last reply, when this asks for a repair.
    pub fn complaint(&self) -> Option<&str> {
        self.json["messages"][3]["content"].as_str()
    }
}

impl Server {
    pub fn questions(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.question().to_owned()).collect()
    }
}

impl User {
    pub fn with_model(self, model: &Server) -> Self {
        self.set("model.url", &model.url)
    }
}
