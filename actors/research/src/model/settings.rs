//! The `[research.model]` table.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Tier, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    /// Any server with OpenAI's chat completions: llama.cpp, Ollama, vLLM.
    OpenAi,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// `openai` when `url` is set, otherwise `anthropic`.
    pub provider: Option<Provider>,
    pub url: Option<String>,
    pub main: Option<String>,
    pub cheap: Option<String>,
    pub main_price: Option<Price>,
    pub cheap_price: Option<Price>,
    /// Room for a reply, thinking included.
    pub max_tokens: u32,
    /// How many times a bad reply is sent back.
    pub repairs: u32,
    pub timeout_s: u64,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            provider: None,
            url: None,
            main: None,
            cheap: None,
            main_price: None,
            cheap_price: None,
            max_tokens: 8192,
            repairs: 2,
            timeout_s: 300,
        }
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

const LIST_PRICES: [(&str, Price); 4] = [
    ("claude-sonnet-4-6", Price { input: 3.0, output: 15.0 }),
    ("claude-haiku-4-5", Price { input: 1.0, output: 5.0 }),
    ("claude-sonnet-5-5", Price { input: 2.0, output: 10.0 }),
    ("claude-haiku-5-5", Price { input: 0.1, output: 0.5 }),
];

/// Past this many tokens of input, this model costs this many times its list price.
const LONG_PROMPT: (f64, &str, f64) = (100_000.0, "claude-haiku-5-5", 5.0);

/// The model that serves a tier.
pub(super) struct Model<'a> {
    pub id: &'a str,
    /// The setting that names it, for messages.
    pub setting: &'static str,
    price: Price,
}

impl Model<'_> {
    pub fn cost(&self, Usage { input, output, cache_write, cache_read }: Usage) -> f64 {
        let [input, output, cache_write, cache_read] =
            [input, output, cache_write, cache_read].map(|count| count as f64);
        let (tokens, model, factor) = LONG_PROMPT;
        let is_dearer = self.id.starts_with(model) && input + cache_write + cache_read > tokens;
        let usual = (input + 1.25 * cache_write + 0.1 * cache_read) * self.price.input + output * self.price.output;
        usual / 1e6 * if is_dearer { factor } else { 1.0 }
    }
}

impl ModelSettings {
    pub(super) fn provider(&self) -> Provider {
        self.provider.unwrap_or(if self.url.is_some() { Provider::OpenAi } else { Provider::Anthropic })
    }

    pub(super) fn model(&self, tier: Tier, on_own_network: bool) -> Result<Model<'_>> {
        let anthropic = self.provider() == Provider::Anthropic;
        let (id, price, setting) = match tier {
            Tier::Cheap if anthropic || self.cheap.is_some() => {
                (self.cheap.as_deref().unwrap_or("claude-haiku-4-5-20251001"), self.cheap_price, "research.model.cheap")
            }
            _ => {
                let usual = if anthropic { "claude-sonnet-4-6" } else { "default" };
                (self.main.as_deref().unwrap_or(usual), self.main_price, "research.model.main")
            }
        };
        let listed = LIST_PRICES.iter().find(|(name, _)| id.starts_with(name)).map(|&(_, price)| price);
        let free = (on_own_network && !anthropic).then_some(Price { input: 0.0, output: 0.0 });
        let price = price.or(listed).or(free).filter(|price| price.input >= 0.0 && price.output >= 0.0);
        let price = price.with_context(|| {
            format!(
                "the budget cannot be kept without the price of {id}: set {setting}_price to \
                 {{ input = …, output = … }} in dollars per million tokens (0 for a server of your own)"
            )
        })?;
        Ok(Model { id, setting, price })
    }
}
