//! Polite requests to one outside service: paced, cached, retried a little, and given up on when it is down.

use std::{
    fs::{self, File},
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use reqwest::{Client, RequestBuilder, Response, redirect};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use crate::{
    files, http,
    librarian::{LibrarianSettings, Searched, settings::ServiceSettings},
    settings::variable,
    text,
};

const RETRIES: u32 = 2;
const TIMEOUT: Duration = Duration::from_secs(30);
/// A service that asks for a longer wait is left out of the search instead.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_CLOSURE: Duration = Duration::from_secs(24 * 3600);
const MAX_REPLY_BYTES: usize = 32 << 20;

/// What a service publishes about itself.
pub struct Terms {
    pub name: &'static str,
    pub url: &'static str,
    pub requests_per_second: f64,
    pub key: Option<KeyTerms>,
}

pub struct KeyTerms {
    pub variable: &'static str,
    pub header: &'static str,
    pub prefix: &'static str,
    pub requests_per_second: f64,
}

#[derive(Default)]
pub struct Call {
    pub path: Vec<String>,
    pub query: Vec<(&'static str, String)>,
    pub body: Option<Value>,
    /// Of a kind that the service allows only once a second.
    pub slow: bool,
}

impl Call {
    pub fn get<const N: usize>(path: &[&str], query: [(&'static str, String); N]) -> Self {
        Self { path: path.iter().map(|part| part.to_string()).collect(), query: query.into(), ..Self::default() }
    }
}

/// One search's dealings with a service. Its calls go one at a time.
pub struct Service {
    pub report: Searched,
    pub url: Url,
    key: Option<(&'static KeyTerms, String)>,
    interval: Duration,
    slow_interval: Duration,
    client: Client,
    replies: PathBuf,
    reply_life: Duration,
    pace_file: PathBuf,
    given_up: bool,
}

/// Shared through a file by all of the user's processes, since a service counts them together.
#[derive(Default, Serialize, Deserialize)]
struct Pace {
    next_request: Timestamp,
    budget_spent_until: Timestamp,
}

impl Service {
    pub fn new(terms: &'static Terms, own: &ServiceSettings, all: &LibrarianSettings) -> Result<Option<Self>> {
        if !own.enabled {
            return Ok(None);
        }
        let name = terms.name;
        let url =
            Url::parse(own.url.as_deref().unwrap_or(terms.url)).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.with_context(|| format!("the url set for {name} must start with http:// or https://"))?;
        let key = terms.key.as_ref().and_then(|key| Some((key, variable(key.variable)?)));
        let published_rate = key.as_ref().map_or(terms.requests_per_second, |(key, _)| key.requests_per_second);
        let rate = own.requests_per_second.unwrap_or(published_rate);
        ensure!(rate >= 0.01, "requests_per_second for {name} must be at least 0.01");
        let interval = Duration::from_secs_f64(rate.recip());
        // Another host would be handed the key, and could be a private one.
        let same_host = redirect::Policy::custom(|hop| {
            let stays = hop.previous().len() < 5 && hop.previous()[0].origin() == hop.url().origin();
            if stays { hop.follow() } else { hop.stop() }
        });
        let account = files::digest(format!("{url} {:?}", key.as_ref().map(|(_, key)| key)));
        Ok(Some(Self {
            report: Searched { source: name.into(), ..Searched::default() },
            // The limit on slow calls is the service's own, so only a mirror or a stand-in can be asked faster.
            slow_interval: if own.url.as_ref().and(own.requests_per_second).is_some() {
                interval
            } else {
                interval.max(Duration::from_secs(1))
            },
            client: http::client().timeout(TIMEOUT).redirect(same_host).build()?,
            replies: all.cache()?.join("replies"),
            reply_life: all.reply_life(),
            pace_file: all.cache()?.join("pace").join(account),
            given_up: false,
            url,
            key,
            interval,
        }))
    }

    /// Nothing when the service has no such record or cannot answer; the report then says why.
    pub async fn call<T>(&mut self, call: Call, parse: impl Fn(&[u8]) -> Result<T>) -> Option<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let mut url = self.url.clone();
        url.path_segments_mut().ok()?.pop_if_empty().extend(&call.path);
        url.query_pairs_mut().extend_pairs(&call.query);
        let cached = self.replies.join(files::digest(format!("{url} {:?}", call.body)));
        if is_younger_than(&cached, self.reply_life)
            && let Ok(json) = tokio::fs::read(&cached).await
            && let Ok(answer) = serde_json::from_slice(&json)
        {
            return answer;
        }
        if self.given_up {
            return None;
        }
        match self.ask(&url, &call, parse).await {
            Ok(answer) => {
                // A cache that cannot be written only costs a request next time, and a torn file is never parsed.
                let _ = tokio::fs::create_dir_all(&self.replies).await;
                let _ = tokio::fs::write(&cached, serde_json::to_vec(&answer).ok()?).await;
                answer
            }
            Err(error) => {
                let problem = format!("{error:#}");
                let problem = self.key.as_ref().map_or(problem.clone(), |(_, key)| problem.replace(key, "[key]"));
                self.report.problem = Some(text::one_line(text::clip(&problem, 300)));
                None
            }
        }
    }

    async fn ask<T>(&mut self, url: &Url, call: &Call, parse: impl Fn(&[u8]) -> Result<T>) -> Result<Option<T>> {
        // Every way out but an answer, or a complaint about this one request, means that the service is of no use now.
        self.given_up = true;
        let mut attempt = 0;
        loop {
            self.wait_for_turn(call.slow).await?;
            let (error, wait) = match self.request(url, call).send().await {
                Err(error) if error.is_timeout() => bail!("it did not answer within {TIMEOUT:?}"),
                Err(error) => (
                    anyhow!(error.without_url()).context("it cannot be reached"),
                    http::wait_before_retry(None, attempt),
                ),
                Ok(response) => {
                    self.heed_limits(&response).await;
                    let (status, wait) =
                        (response.status().as_u16(), http::wait_before_retry(Some(&response), attempt));
                    let body = http::read_at_most(response, MAX_REPLY_BYTES).await?;
                    let error = match status {
                        200..300 => match parse(&body) {
                            Ok(answer) => return self.carry_on(Ok(Some(answer))),
                            Err(error) => error.context("its reply cannot be read"),
                        },
                        404 => return self.carry_on(Ok(None)),
                        _ => self.refusal(status, &body, wait).await?,
                    };
                    (error, wait)
                }
            };
            if attempt == RETRIES || wait > LONGEST_WAIT {
                return Err(error);
            }
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    fn carry_on<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.given_up = false;
        outcome
    }

    /// An error that another try may mend is returned as the value.
    async fn refusal(&mut self, status: u16, body: &[u8], wait: Duration) -> Result<anyhow::Error> {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let said =
            [&json["error"], &json["message"]].into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ");
        let error = anyhow!("it answered {}", format!("{status} {said}").trim_end());
        match (status, &self.key) {
            (409 | 429, _) if status == 409 || said.contains("Insufficient budget") => {
                self.close_for(wait).await;
                bail!("its daily budget is spent")
            }
            (429, _) if said.contains("Plan upgrade required") => self.carry_on(Err(error)),
            (400 | 414 | 422, _) => self.carry_on(Err(error)),
            (401 | 403, Some((key, _))) => Err(error.context(format!("it refused the key in {}", key.variable))),
            (406 | 408 | 429 | 500.., _) => Ok(error),
            _ => Err(error),
        }
    }

    fn request(&self, url: &Url, call: &Call) -> RequestBuilder {
        let request = match &call.body {
            Some(body) => self.client.post(url.clone()).json(body),
            None => self.client.get(url.clone()),
        };
        match &self.key {
            Some((terms, key)) => request.header(terms.header, format!("{}{key}", terms.prefix)),
            None => request,
        }
    }

    /// OpenAlex says how much of the day's budget is left, and Crossref how fast it may be asked.
    async fn heed_limits(&mut self, response: &Response) {
        if let (Some(0), Some(seconds)) =
            (http::header::<u64>(response, "x-ratelimit-remaining"), http::header(response, "x-ratelimit-reset"))
        {
            self.close_for(Duration::from_secs(seconds)).await;
        }
        if let Some(requests @ 1..) = http::header::<u32>(response, "x-rate-limit-limit") {
            let period = http::header::<String>(response, "x-rate-limit-interval");
            let seconds = period.and_then(|period| period.strip_suffix('s')?.parse().ok()).unwrap_or(1);
            self.interval = self.interval.max((Duration::from_secs(seconds) / requests).min(LONGEST_WAIT));
        }
    }

    async fn close_for(&self, wait: Duration) {
        self.with_pace(move |pace| pace.budget_spent_until = Timestamp::now() + wait.min(LONGEST_CLOSURE)).await;
    }

    pub async fn wait_for_turn(&self, slow: bool) -> Result<()> {
        let interval = if slow { self.slow_interval.max(self.interval) } else { self.interval };
        let take_turn = move |pace: &mut Pace| {
            let now = Timestamp::now();
            ensure!(pace.budget_spent_until <= now, "its daily budget is spent until {:.0}", pace.budget_spent_until);
            // The cap covers a clock that was set back.
            let turn = pace.next_request.clamp(now, now + SignedDuration::from_secs(120));
            pace.next_request = turn + interval;
            Ok(turn.duration_since(now).unsigned_abs())
        };
        tokio::time::sleep(self.with_pace(take_turn).await.unwrap_or(Ok(interval))?).await;
        Ok(())
    }

    async fn with_pace<T: Send + 'static>(&self, change: impl FnOnce(&mut Pace) -> T + Send + 'static) -> Option<T> {
        let path = self.pace_file.clone();
        let under_lock = move || -> Result<T> {
            fs::create_dir_all(path.parent().context("it has no folder")?)?;
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
            file.lock()?;
            let mut json = String::new();
            file.read_to_string(&mut json)?;
            let mut pace = serde_json::from_str(&json).unwrap_or_default();
            let output = change(&mut pace);
            file.rewind()?;
            file.set_len(0)?;
            file.write_all(&serde_json::to_vec(&pace)?)?;
            Ok(output)
        };
        tokio::task::spawn_blocking(under_lock).await.ok()?.ok()
    }
}

fn is_younger_than(file: &Path, life: Duration) -> bool {
    let modified = file.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|modified| modified.elapsed().unwrap_or_default() < life)
}

pub fn forget_old_replies(settings: &LibrarianSettings) -> Result<()> {
    for reply in fs::read_dir(settings.cache()?.join("replies")).into_iter().flatten().flatten() {
        if !is_younger_than(&reply.path(), settings.reply_life()) {
            // Another search may have removed it first.
            let _ = fs::remove_file(reply.path());
        }
    }
    Ok(())
}
