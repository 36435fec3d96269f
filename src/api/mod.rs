//! Questions and commands about the beasts. NATS, HTTP and the command line all come through here.

pub mod beasts;
pub mod correct;
pub mod filter;
pub mod frames;
mod gather;
mod pages;
pub mod portable;
pub mod rules;
pub mod sleep;
mod status;
pub mod why;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use neuler_brain::perception::Perception;
use neuler_brain::{BeastId, BrainFailure, hint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::{Engine, EngineError};
use crate::fleet::{Fleet, partition_of};
use crate::intake;
use crate::store::StoreError;

/// Each is `neuler.api.<name>`, and takes and gives JSON.
pub const CALLS: [&str; 17] = [
    "status",
    "beasts",
    "beast",
    "genome",
    "frames",
    "recall",
    "rules",
    "expect",
    "why",
    "test_mode",
    "forget",
    "edit",
    "sleep",
    "export",
    "import",
    "reload",
    "backup",
];

/// The code is that of HTTP.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: u16,
    pub message: String,
}

impl ApiError {
    pub fn bad(message: impl ToString) -> Self {
        Self { code: 400, message: message.to_string() }
    }

    pub fn missing(message: impl ToString) -> Self {
        Self { code: 404, message: message.to_string() }
    }

    pub fn failed(message: impl ToString) -> Self {
        Self { code: 500, message: message.to_string() }
    }

    pub fn unavailable(message: impl ToString) -> Self {
        Self { code: 503, message: message.to_string() }
    }
}

macro_rules! failures {
    ($($error:ty),*) => {$(
        impl From<$error> for ApiError {
            fn from(error: $error) -> Self {
                Self::failed(error)
            }
        }
    )*};
}

failures!(EngineError, StoreError, BrainFailure, serde_json::Error, std::io::Error);

pub type Answer = Result<Bytes, ApiError>;

/// Asks the partition that the call concerns, or all of them.
pub async fn call(fleet: &Fleet, name: &str, body: Bytes) -> Answer {
    #[derive(Deserialize)]
    struct Address {
        beast: Option<String>,
    }
    let partitions = fleet.partitions();
    if partitions == 1 {
        return call_partition(fleet, 0, name, body).await;
    }
    match parse::<Address>(&body)?.beast {
        Some(beast) => call_partition(fleet, partition_of(&beast, partitions), name, body).await,
        None => gather::from_all(fleet, name, body).await,
    }
}

pub async fn call_partition(fleet: &Fleet, partition: usize, name: &str, body: Bytes) -> Answer {
    let deadline = Instant::now() + 2 * fleet.settings.cluster.lease;
    loop {
        let answer = match (&fleet.engines()[partition], &fleet.peers) {
            (Some(engine), _) => return answer(fleet, engine, name, &body).await,
            (None, Some(peers)) => peers.ask(peers.subjects.partition(partition, name), body.clone()).await,
            (None, None) => return Err(ApiError::unavailable("the daemon is stopping")),
        };
        match answer {
            // Nobody heard it: the partition is between two holders.
            Err(ApiError { code: 503, .. }) if Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(50)).await
            }
            Err(ApiError { code: 503, .. }) => {
                return Err(ApiError::unavailable(format!("no daemon holds partition {partition}")));
            }
            answer => return answer,
        }
    }
}

pub async fn answer(fleet: &Fleet, engine: &Arc<Engine>, name: &str, body: &[u8]) -> Answer {
    match name {
        "status" => status::status(engine).await,
        "beasts" => beasts::list(engine, parse(body)?).await,
        "beast" => beasts::show(engine, parse(body)?).await,
        "genome" => beasts::genome(engine, parse(body)?),
        "test_mode" => beasts::set_test_mode(fleet, engine, parse(body)?).await,
        "frames" => frames::list(engine, parse(body)?).await,
        "recall" => frames::recall(engine, parse(body)?).await,
        "rules" => rules::list(engine, parse(body)?).await,
        "expect" => rules::expect(engine, parse(body)?).await,
        "why" => why::why(engine, parse(body)?).await,
        "forget" => correct::forget(engine, parse(body)?).await,
        "edit" => correct::edit(engine, parse(body)?).await,
        "sleep" => sleep::sleep(engine, parse(body)?, fleet.settings.sleep.retention()).await,
        "export" => portable::export(engine, parse(body)?).await,
        "import" => portable::import(fleet, engine, parse(body)?).await,
        "reload" => status::reload(fleet, engine).await,
        "backup" => status::backup(fleet, engine).await,
        _ => Err(ApiError::missing(format!("there is no call `{name:.64}`; {}", hint::instead_of(name, CALLS)))),
    }
}

/// An empty body is an empty object.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
    serde_json::from_slice(body).map_err(|error| ApiError::bad(intake::explain(error)))
}

pub fn json(value: &impl Serialize) -> Answer {
    Ok(serde_json::to_vec(value)?.into())
}

async fn living(engine: &Engine, name: &str) -> Result<BeastId, ApiError> {
    let missing = || ApiError::missing(format!("there is no beast `{name:.200}`"));
    let id = engine.world().lexicon.beasts.find(name).ok_or_else(missing)?;
    let is_born = move |perception: &mut Perception| perception.bodies[id].node.is_some();
    engine.core.lock().await.brain.visit(is_born).await?.then_some(id).ok_or_else(missing)
}

/// The one named, or all, in order of birth.
async fn chosen(engine: &Engine, name: Option<&str>) -> Result<Vec<BeastId>, ApiError> {
    match name {
        Some(name) => Ok(vec![living(engine, name).await?]),
        None => Ok(engine.core.lock().await.brain.visit(|perception: &mut Perception| perception.living()).await?),
    }
}

/// Makes room in the lexicon for a beast that no message has named yet.
fn admit(fleet: &Fleet, engine: &Engine, name: &str) -> Result<BeastId, ApiError> {
    let message = intake::Stimulus::default().into_message(name, &engine.world(), fleet.settings.limits);
    Ok(message.map_err(ApiError::bad)?.beast)
}
