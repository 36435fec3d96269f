//! Stimuli over HTTP. Each is answered once it is stored, as a NATS request is.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use bytes::Bytes;
use neuler_brain::check_name;
use neuler_brain::view::Named;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::oneshot;

use super::{Json, Site, guard};
use crate::api::{self, Answer, ApiError};
use crate::daemon::Daemon;
use crate::engine::{Envelope, Sender};
use crate::fleet::partition_of;
use crate::intake::Stimulus;
use crate::limits::MESSAGE_BYTES;
use crate::nats::refusals::{Rejection, Sent};

/// The body is what `neuler.stimulus.<beast>` takes.
pub async fn message(
    State(site): State<Arc<Site>>,
    Path(beast): Path<String>,
    request: Request,
) -> Result<Json, ApiError> {
    let body = admit(&site, &beast, request).await?;
    deliver(&site.daemon, &beast, body).await.map(Json)
}

/// For a sender whose body cannot be chosen: the path names the stimuli, and the body becomes their `data`.
pub async fn foreign(
    State(site): State<Arc<Site>>,
    Path((beast, names)): Path<(String, String)>,
    request: Request,
) -> Result<Json, ApiError> {
    let body = admit(&site, &beast, request).await?;
    let data =
        serde_json::from_slice::<Box<RawValue>>(&body).or_else(|_| to_raw_value(&String::from_utf8_lossy(&body)))?;
    let stimuli = Some(Stimulus::names_in(&names));
    let message = api::json(&Stimulus { stimuli, vitals: None, data: (!body.is_empty()).then_some(&data) })?;
    deliver(&site.daemon, &beast, message).await.map(Json)
}

/// Only the lesser token may be in the URL, where proxies log it.
async fn admit(site: &Site, beast: &str, request: Request) -> Answer {
    let (keys, bearer) = (&site.keys, guard::bearer(request.headers()));
    let in_url = request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    if !(keys.webhook.is(bearer) || keys.webhook.is(in_url) || keys.operator.is(bearer)) {
        return Err(guard::unauthorized("webhook-token"));
    }
    guard::read_body(request.into_body(), MESSAGE_BYTES)
        .await
        .map_err(|error| refuse(&site.daemon, sent(beast, &[]), error))
}

async fn deliver(daemon: &Daemon, beast: &str, body: Bytes) -> Answer {
    let Daemon { fleet, bus, refusals, .. } = daemon;
    let engines = fleet.engines();
    let Some(engine) = &engines[partition_of(beast, engines.len())] else {
        check_name(beast)
            .map_err(|cause| refuse(daemon, sent(beast, &body), ApiError::bad(format!("beast: {cause}"))))?;
        return bus.ask(bus.subjects.of_beast("stimulus", beast).to_string(), body).await;
    };
    let world = engine.world();
    let message = refusals.screen(engine, &world, sent(beast, &body)).map_err(ApiError::bad)?;
    let (sender, stored) = oneshot::channel();
    // A message that finds no room is dropped here, and its sender with it.
    drop(engine.submit(vec![Envelope { message, sender: Sender::Local(sender) }]));
    let receipt = stored.await.map_err(|_| ApiError::unavailable(Rejection::overload(engine.pulse(), 1).cause))?;
    api::json(&Named(&world.lexicon, &receipt))
}

fn sent<'a>(beast: &'a str, body: &'a [u8]) -> Sent<'a> {
    Sent { beast: Ok(beast), body, subject: None, reply: None }
}

/// For a refusal that is no one engine's.
fn refuse(daemon: &Daemon, sent: Sent, error: ApiError) -> ApiError {
    daemon.refusals.refuse(daemon.fleet.held().first().map(Arc::as_ref), sent, &error.message);
    error
}
