//! Language models: a question in, a checked and typed answer out, paid for once.

mod anthropic;
mod client;
mod openai;
mod schema;
mod settings;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use client::Models;
pub use settings::ModelSettings;

use crate::{run::Run, text};

/// How much of a bad reply is shown to the model again when it is asked to repair it.
const ECHOED_CHARS: usize = 6000;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Main,
    Cheap,
}

#[derive(Debug, Serialize)]
pub struct Question<'a> {
    #[serde(skip)]
    pub agent: &'a str,
    /// Names the step and the schema: letters, digits and underscores.
    #[serde(skip)]
    pub name: &'a str,
    pub tier: Tier,
    pub instructions: &'a str,
    pub prompt: String,
}

/// The model was busy, or gave nothing usable even after repairs. Unlike a wrong setting, work may go on without it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoAnswer(pub String);

#[derive(Clone, Serialize)]
struct Message {
    role: &'static str,
    content: String,
}

struct Request<'a> {
    name: &'a str,
    system: String,
    messages: Vec<Message>,
    schema: &'a Value,
}

struct Reply {
    text: String,
    ending: Ending,
    usage: Option<Usage>,
}

enum Ending {
    Complete,
    CutOff,
    Refused,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    input: u64,
    output: u64,
    cache_write: u64,
    cache_read: u64,
}

impl Run {
    pub fn has_model(&self) -> bool {
        !self.job.no_llm && self.services.models.is_set_up()
    }

    pub fn require_model(&self) -> Result<()> {
        if !self.has_model() {
            bail!(
                "this needs a language model: set ANTHROPIC_API_KEY, or set research.model.url \
                 (NEULER_RESEARCH__MODEL__URL) to an OpenAI-compatible server such as http://127.0.0.1:8080"
            );
        }
        Ok(())
    }

    /// Asks a model for a `T` that fits its schema and passes `check`, whose complaint the model gets to repair.
    /// The answer is a step, so the same question is never paid for twice.
    pub async fn ask<T>(&self, question: Question<'_>, check: impl Fn(&T) -> Result<(), String>) -> Result<T>
    where
        T: JsonSchema + Serialize + DeserializeOwned,
    {
        self.step(question.agent, question.name, &question, self.ask_and_repair(&question, check)).await
    }

    async fn ask_and_repair<T>(&self, question: &Question<'_>, check: impl Fn(&T) -> Result<(), String>) -> Result<T>
    where
        T: JsonSchema + DeserializeOwned,
    {
        self.require_model()?;
        let schema = schema::of::<T>();
        let asked = Message { role: "user", content: question.prompt.clone() };
        let mut request = Request {
            name: question.name,
            // Some servers never show the schema to the model.
            system: format!(
                "{}\n\nReply with one JSON object and nothing else. Its schema:\n{schema}",
                question.instructions
            ),
            messages: vec![asked.clone()],
            schema: &schema,
        };
        let mut repairs_left = self.services.settings.model.repairs;
        loop {
            let reply = self.services.models.complete(self, question.tier, &request).await?;
            let problem = match reply.ending {
                Ending::Refused => bail!(NoAnswer(format!("the model refused the question {:?}", question.name))),
                Ending::CutOff => "it was cut off, so it must be shorter".to_owned(),
                Ending::Complete => match schema::extract(&reply.text, &schema, &check) {
                    Ok(answer) => return Ok(answer),
                    Err(problem) => problem,
                },
            };
            if repairs_left == 0 {
                bail!(NoAnswer(format!("the model gave no usable answer to {:?}: {problem}", question.name)));
            }
            repairs_left -= 1;
            self.progress(format!("{}: asking the model to repair its reply ({problem})", question.agent));
            // An empty turn is an error on some services.
            let said = Some(text::clip(reply.text.trim(), ECHOED_CHARS)).filter(|said| !said.is_empty());
            request.messages = vec![
                asked.clone(),
                Message { role: "assistant", content: said.unwrap_or("(nothing)").to_owned() },
                Message {
                    role: "user",
                    content: format!("That reply cannot be used: {problem}. Send the corrected JSON alone."),
                },
            ];
        }
    }

    /// Like [`Run::ask`], for work that can do without: a model's failure to answer is itself saved as the answer.
    pub async fn ask_or_explain<T>(
        &self,
        question: Question<'_>,
        check: impl Fn(&T) -> Result<(), String>,
    ) -> Result<Result<T, String>>
    where
        T: JsonSchema + Serialize + DeserializeOwned,
    {
        let answer = async {
            match self.ask_and_repair(&question, check).await {
                Ok(answer) => Ok(Ok(answer)),
                Err(error) => Ok(Err(error.downcast::<NoAnswer>()?.0)),
            }
        };
        self.step(question.agent, question.name, &question, answer).await
    }
}

impl Request<'_> {
    fn conversation(&self) -> Vec<Value> {
        let system = json!({"role": "system", "content": self.system});
        std::iter::once(system).chain(self.messages.iter().map(|message| json!(message))).collect()
    }
}
