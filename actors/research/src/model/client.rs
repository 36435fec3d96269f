//! One call to a model service: reserved before it is sent, retried when that can help, and settled afterwards.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use super::{
    NoAnswer, Reply, Request, Tier, Usage, anthropic, openai,
    settings::{Model, ModelSettings, Provider},
};
use crate::{http, run::Run, settings::variable, text};

const RETRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 8 << 20;
/// For the tokens that a service adds around a prompt.
const FRAMING_TOKENS: u64 = 1000;

pub struct Models {
    settings: ModelSettings,
    url: Url,
    key: Option<String>,
    client: OnceCell<Client>,
}

struct Failure {
    error: anyhow::Error,
    retry_in: Option<Duration>,
    /// The service may have done the work although no answer arrived.
    maybe_billed: bool,
}

impl Models {
    pub fn new(settings: &ModelSettings) -> Result<Self> {
        let url = match (&settings.url, settings.provider()) {
            (Some(url), _) => url,
            (None, Provider::Anthropic) => "https://api.anthropic.com",
            (None, Provider::OpenAi) => bail!("research.model.provider is openai, so research.model.url must be set"),
        };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("research.model.url must start with http:// or https://")?;
        let key = variable(key_variable(settings.provider()));
        Ok(Self { settings: settings.clone(), url, key, client: OnceCell::new() })
    }

    pub fn is_set_up(&self) -> bool {
        self.settings.url.is_some() || self.key.is_some()
    }

    /// What is set up, without any key.
    pub fn describe(&self) -> Result<String> {
        ensure!(self.is_set_up(), "none, so research works without one; set ANTHROPIC_API_KEY or research.model.url");
        for tier in [Tier::Main, Tier::Cheap] {
            self.settings.model(tier, http::is_private_url(&self.url))?;
        }
        let key = self.key.as_ref().map_or(String::new(), |_| format!(", with the key in {}", self.key_variable()));
        Ok(format!("set up at {}{key}", self.url.host_str().unwrap_or_default()))
    }

    pub(super) async fn complete(&self, run: &Run, tier: Tier, request: &Request<'_>) -> Result<Reply> {
        let model = self.settings.model(tier, http::is_private_url(&self.url))?;
        let body = match self.settings.provider() {
            Provider::Anthropic => anthropic::body(model.id, self.settings.max_tokens, request),
            Provider::OpenAi => openai::body(model.id, self.settings.max_tokens, request),
        };
        // No token is shorter than a byte, so this is a true ceiling.
        let input = body.to_string().len() as u64 + FRAMING_TOKENS;
        let ceiling = model.cost(Usage { input, output: self.settings.max_tokens.into(), ..Usage::default() });

        let mut attempt = 0;
        loop {
            let post = self.post(&body).await?;
            let reservation = run.reserve(ceiling).await?;
            let started = Timestamp::now();
            let reply = self.send(post, &model, attempt).await;
            let billed = match &reply {
                Ok(reply) => reply.usage.map_or(ceiling, |usage| model.cost(usage)),
                Err(failure) if failure.maybe_billed => ceiling,
                Err(_) => 0.0,
            };
            run.settle(reservation, billed).await?;
            let error = reply.as_ref().err().map(|failure| format!("{:#}", failure.error));
            run.trace.record(request.name, started, error, || generation(&model, request, reply.as_ref().ok(), billed));

            match reply {
                Ok(reply) => return Ok(reply),
                Err(Failure { retry_in: Some(wait), error, .. }) if attempt < RETRIES && wait <= LONGEST_WAIT => {
                    run.progress(format!("{error:#}; trying again in {wait:.1?}"));
                    tokio::time::sleep(wait).await;
                }
                Err(Failure { retry_in: Some(_), error, .. }) => bail!(NoAnswer(format!("{error:#}"))),
                Err(failure) => return Err(failure.error),
            }
            attempt += 1;
        }
    }

    async fn post(&self, body: &Value) -> Result<RequestBuilder> {
        let timeout = Duration::from_secs(self.settings.timeout_s);
        let build = || async { http::client_for(&self.url).timeout(timeout).build() };
        let client = self.client.get_or_try_init(build).await?;
        let base = self.url.as_str().trim_end_matches('/').trim_end_matches("/v1");
        let key = self.key.as_deref();
        ensure!(
            key.is_none_or(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
            "{} is not a key",
            self.key_variable()
        );
        let post = match self.settings.provider() {
            Provider::Anthropic => anthropic::post(client, base, key),
            Provider::OpenAi => openai::post(client, base, key),
        };
        Ok(post.json(body))
    }

    async fn send(&self, post: RequestBuilder, model: &Model<'_>, attempt: u32) -> Result<Reply, Failure> {
        let server = self.url.origin().ascii_serialization();
        let lost = |error: anyhow::Error, maybe_billed| {
            if maybe_billed && error.downcast_ref().is_some_and(reqwest::Error::is_timeout) {
                // Another try would take as long, and be paid for as well.
                let error = NoAnswer(format!("the model at {server} took longer than research.model.timeout_s"));
                return Failure { error: error.into(), retry_in: None, maybe_billed };
            }
            let error = error.context(format!("no answer from the model at {server}"));
            Failure { error, retry_in: Some(http::wait_before_retry(None, attempt)), maybe_billed }
        };
        let response = post.send().await.map_err(|error| {
            let connected = !error.is_connect();
            lost(error.without_url().into(), connected)
        })?;
        let (status, wait) = (response.status(), http::wait_before_retry(Some(&response), attempt));
        let should_retry: Option<bool> = http::header(&response, "x-should-retry");
        let body =
            http::read_at_most(response, MAX_REPLY_BYTES).await.map_err(|error| lost(error, status.is_success()))?;
        let body = String::from_utf8_lossy(&body);
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        if status.is_success() {
            let reply = match self.settings.provider() {
                Provider::Anthropic => anthropic::reply(&json),
                Provider::OpenAi => openai::reply(&json),
            };
            return reply.ok_or_else(|| lost(anyhow!("its reply is not a model's message"), true));
        }

        let said = json["error"]["message"].as_str().or(json["error"].as_str()).unwrap_or(&body);
        // Some services repeat the key in their complaints.
        let said = self.key.as_ref().map_or(said.to_owned(), |key| said.replace(key, "[key]"));
        let said = format!("{server} answered {}: {}", status.as_u16(), text::clip(&text::one_line(&said), 300));
        let spending_cap = json["error"]["details"]["error_code"] == "enforced_spend_limit_reached";
        let passing = matches!(status.as_u16(), 408 | 409 | 429 | 500..) && !spending_cap;
        let too_long = ["too long", "context size", "context length"].iter().any(|sign| said.contains(sign));
        let error = match status.as_u16() {
            401 | 403 => anyhow!("{said}; check {}", self.key_variable()),
            404 => {
                anyhow!("the model {} is unknown or retired; set {} to a current one ({said})", model.id, model.setting)
            }
            400 | 413 if too_long => NoAnswer(said).into(),
            _ => anyhow!(said),
        };
        Err(Failure { error, retry_in: should_retry.unwrap_or(passing).then_some(wait), maybe_billed: false })
    }

    fn key_variable(&self) -> &'static str {
        key_variable(self.settings.provider())
    }
}

fn key_variable(provider: Provider) -> &'static str {
    match provider {
        Provider::Anthropic => "ANTHROPIC_API_KEY",
        Provider::OpenAi => "OPENAI_API_KEY",
    }
}

fn generation(model: &Model, request: &Request, reply: Option<&Reply>, billed: f64) -> Value {
    let usage = reply.and_then(|reply| reply.usage).unwrap_or_default();
    json!({
        "langfuse.observation.type": "generation",
        "langfuse.observation.input": request.conversation(),
        "langfuse.observation.output": json!(reply.map(|reply| &reply.text)).to_string(),
        "gen_ai.request.model": model.id,
        "gen_ai.usage.input_tokens": usage.input + usage.cache_write + usage.cache_read,
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cost": billed,
    })
}
