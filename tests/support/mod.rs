//! Real brokers and daemons in scratch folders, for the tests and the benchmarks.
#![allow(dead_code)]

mod broker;
mod home;
pub mod random;

use std::time::{Duration, Instant};

use async_nats::{Client, Subscriber};
#[allow(unused_imports)]
pub use broker::{Broker, free_port};
use futures::StreamExt;
#[allow(unused_imports)]
pub use home::{Daemon, Home, Running};
use serde_json::Value;

/// Only ever reached by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn rows(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

pub fn of_kind(events: &[Value], kind: &str) -> Vec<Value> {
    events.iter().filter(|event| event["event"] == kind).cloned().collect()
}

pub fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

/// For runs that are long by hand and short in CI.
pub fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

pub async fn next(events: &mut Subscriber) -> Value {
    let message = tokio::time::timeout(PATIENCE, events.next()).await.expect("an event").unwrap();
    serde_json::from_slice(&message.payload).unwrap()
}

pub async fn next_where(events: &mut Subscriber, wanted: impl Fn(&Value) -> bool) -> Value {
    loop {
        let event = next(events).await;
        if wanted(&event) {
            return event;
        }
    }
}

/// Subscribed by the time it returns.
pub async fn listen(client: &Client, subject: &str) -> Subscriber {
    let subscriber = client.subscribe(subject.to_owned()).await.unwrap();
    client.request("nobody.listens.here", "".into()).await.ok();
    subscriber
}

pub async fn try_ask(client: &Client, subject: &str, body: impl ToString) -> Result<Value, String> {
    let answer =
        client.request(subject.to_owned(), body.to_string().into()).await.map_err(|error| error.to_string())?;
    match answer.headers.as_ref().and_then(|headers| headers.get("Nats-Service-Error")) {
        Some(error) => Err(error.to_string()),
        None => Ok(serde_json::from_slice(&answer.payload).unwrap()),
    }
}

pub async fn ask(client: &Client, subject: &str, body: impl ToString) -> Value {
    try_ask(client, subject, body).await.unwrap_or_else(|error| panic!("{subject}: {error}"))
}

pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = attempt().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
